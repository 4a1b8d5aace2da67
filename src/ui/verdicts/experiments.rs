//! The Experiments tab: starting and stopping them, and their progress.

use eframe::egui::{Context, Label, ProgressBar, RichText, ScrollArea, Ui};

use super::{program_report, report};
use crate::capture::FrameOn;
use crate::diagnose::Watch;
use crate::diagnose::rerun::{self as program, USUAL_ROUNDS};
use crate::diagnose::whatif::{Plan, Report, what_if};
use crate::engine::Settings;

use crate::tracer::Launch;
use crate::ui::background::{Progress, Task};
use crate::ui::theme::palette;
use crate::ui::{Action, Cx, format, widgets};

/// What is experimented on.
pub enum Subject {
    Pipeline(Settings),
    Program(Launch, FrameOn),
}

enum Results {
    Pipeline(Box<(Settings, Report)>),
    Program(program::Report),
}

impl Subject {
    fn run(self, progress: &Progress) -> anyhow::Result<Results> {
        let watch = Watch {
            progress: &|fraction, doing| progress.tell(fraction, doing),
            cancelled: &|| progress.is_cancelled(),
        };
        Ok(match self {
            Self::Pipeline(settings) => {
                let plan = Plan { settings, extra: Vec::new() };
                let report = what_if(&plan, watch)?;
                Results::Pipeline(Box::new((plan.settings, report)))
            }
            Self::Program(launch, frame_on) => {
                let plan = program::Plan { launch, rounds: USUAL_ROUNDS, environment: Vec::new(), frame_on };
                Results::Program(program::run(&plan, watch)?)
            }
        })
    }
}

#[derive(Default)]
enum Stage {
    #[default]
    Idle,
    /// The live stream is letting go of the device and the source.
    Queued(Subject),
    Running(Task<Results>),
    Done(Results),
    Failed(String),
}

#[derive(Default)]
pub struct Experiments(Stage);

impl Experiments {
    pub fn queue(&mut self, subject: Subject) {
        if !self.is_busy() {
            self.0 = Stage::Queued(subject);
        }
    }

    /// The live stream must stand still meanwhile, or it would be measured too.
    pub fn is_busy(&self) -> bool {
        matches!(self.0, Stage::Queued(_) | Stage::Running(_))
    }

    pub fn tick(&mut self, ctx: &Context, machine_is_free: bool) {
        self.0 = match std::mem::take(&mut self.0) {
            Stage::Queued(subject) if machine_is_free => {
                Stage::Running(Task::spawn(ctx, |progress| subject.run(progress)))
            }
            Stage::Running(task) => match task.poll() {
                None => Stage::Running(task),
                Some(Ok(results)) => Stage::Done(results),
                Some(Err(_)) if task.is_cancelled() => Stage::Idle,
                Some(Err(error)) => Stage::Failed(format::sentence(&format!("{error:#}"))),
            },
            other => other,
        };
    }

    /// So that no run of the user's program outlives the window.
    pub fn stop_and_wait(&mut self) {
        if let Stage::Running(task) = std::mem::take(&mut self.0) {
            task.cancel();
            task.wait();
        }
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, subject: Option<&Subject>) {
        let area = ScrollArea::both().auto_shrink(false);
        match (&self.0, subject) {
            (_, None) => {
                let advice = "They need the built-in pipeline, or a program that was traced from this \
                              window and has ended.";
                widgets::empty_state(ui, "No experiments here", advice);
            }
            (Stage::Queued(_), _) => self.0 = if progress(ui, 0.0, "") { Stage::Idle } else { return },
            (Stage::Running(task), _) => {
                if progress(
                    ui,
                    task.fraction(),
                    &if task.is_cancelled() { "stopping".into() } else { task.doing() },
                ) {
                    task.cancel();
                }
            }
            (Stage::Done(Results::Pipeline(done)), Some(Subject::Pipeline(current))) => {
                area.show(ui, |ui| report::show(ui, cx, &done.1, &done.0, current));
            }
            (Stage::Done(Results::Program(report)), _) => {
                area.show(ui, |ui| program_report::show(ui, cx, report)).inner
            }
            (stage, Some(subject)) => {
                let advice = match subject {
                    Subject::Pipeline(_) => "Each switch is changed in turn, on these frames and this \
                                             device, and its gain and output are checked. You also get the \
                                             CPU's time and the device's limits. The live stream stands \
                                             still meanwhile."
                        .into(),
                    Subject::Program(..) => format!(
                        "This runs your program many times, without input: {USUAL_ROUNDS} times each as it \
                         is, without OpenCL, with other caches and pools, and on other devices, as far as \
                         those apply to it."
                    ),
                };
                widgets::empty_state(ui, "Measure before you change", &advice);
                ui.vertical_centered(|ui| {
                    if let Stage::Failed(reason) = stage {
                        ui.add(Label::new(RichText::new(reason).color(palette(ui).problem)).wrap());
                    }
                    cx.actions
                        .extend(widgets::primary_button(ui, "Start").clicked().then_some(Action::Experiment));
                });
            }
        }
    }
}

/// Returns whether to stop.
fn progress(ui: &mut Ui, fraction: f32, doing: &str) -> bool {
    widgets::empty_state(
        ui,
        "Experiments are running",
        &format!("Now: {}", if doing.is_empty() { "starting" } else { doing }),
    );
    let contents = |ui: &mut Ui| {
        let bar =
            ProgressBar::new(fraction).desired_width(360.0).desired_height(8.0).fill(palette(ui).accent);
        ui.add(bar).accessible_name("Progress of the experiments");
        ui.button("Cancel").clicked()
    };
    ui.vertical_centered(contents).inner
}
