//! The Experiments tab: starting and stopping them, and their progress.

use eframe::egui::{Context, Label, ProgressBar, RichText, ScrollArea, Ui};

use super::report;
use crate::diagnose::whatif::{Plan, Report, what_if};
use crate::engine::Settings;
use crate::ui::background::Task;
use crate::ui::theme::palette;
use crate::ui::{Action, Cx, format, widgets};

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    /// The live stream is letting go of the device and the source.
    Queued(Box<Plan>),
    Running(Box<Settings>, Task<Report>),
    Done(Box<(Settings, Report)>),
    Failed(String),
}

#[derive(Default)]
pub struct Experiments(Stage);

impl Experiments {
    pub fn queue(&mut self, plan: Plan) {
        if !self.is_busy() {
            self.0 = Stage::Queued(Box::new(plan));
        }
    }

    /// The live stream must stand still meanwhile, or it would be measured too.
    pub fn is_busy(&self) -> bool {
        matches!(self.0, Stage::Queued(_) | Stage::Running(..))
    }

    pub fn tick(&mut self, ctx: &Context, machine_is_free: bool) {
        self.0 = match std::mem::take(&mut self.0) {
            Stage::Queued(plan) if machine_is_free => Stage::Running(
                Box::new(plan.settings.clone()),
                Task::spawn(ctx, move |progress| {
                    Ok(what_if(&plan, &|fraction, doing| progress.tell(fraction, doing), &|| {
                        progress.is_cancelled()
                    })?)
                }),
            ),
            Stage::Running(settings, task) => match task.poll() {
                None => Stage::Running(settings, task),
                Some(Ok(report)) => Stage::Done(Box::new((*settings, report))),
                Some(Err(error)) => Stage::Failed(format::sentence(&format!("{error:#}"))),
            },
            other => other,
        };
    }

    /// `settings` are the running pipeline's, if there is one.
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, settings: Option<&Settings>) {
        let Some(settings) = settings else {
            let advice =
                "They run the built-in pipeline or a traced program again, and a recording cannot be run.";
            return widgets::empty_state(ui, "No experiments here", advice);
        };
        match &self.0 {
            Stage::Queued(_) => self.progress(ui, 0.0, "the start".into()),
            Stage::Running(_, task) => self.progress(ui, task.fraction(), task.doing()),
            Stage::Done(done) => {
                ScrollArea::both()
                    .auto_shrink(false)
                    .show(ui, |ui| report::show(ui, cx, &done.1, &done.0, settings));
            }
            Stage::Idle | Stage::Failed(_) => {
                let advice = "Each switch is changed in turn, on these frames and this device, and its gain and output are checked. \
                              You also get the CPU's time and the device's limits. The live stream stands still meanwhile.";
                widgets::empty_state(ui, "Measure before you change", advice);
                ui.vertical_centered(|ui| {
                    if let Stage::Failed(reason) = &self.0 {
                        ui.add(Label::new(RichText::new(reason).color(palette(ui).problem)).wrap());
                    }
                    cx.actions
                        .extend(widgets::primary_button(ui, "Start").clicked().then_some(Action::Experiment));
                });
            }
        }
    }

    fn progress(&mut self, ui: &mut Ui, fraction: f32, doing: String) {
        widgets::empty_state(
            ui,
            "Experiments are running",
            &format!("Now: {}", if doing.is_empty() { "the start" } else { &doing }),
        );
        ui.vertical_centered(|ui| {
            let bar =
                ProgressBar::new(fraction).desired_width(360.0).desired_height(8.0).fill(palette(ui).accent);
            ui.add(bar).accessible_name("Progress of the experiments");
            if ui.button("Cancel").clicked() {
                self.0 = Stage::Idle;
            }
        });
    }
}
