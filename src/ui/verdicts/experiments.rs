//! The Experiments tab: starting and stopping them, and their progress.

use eframe::egui::{Context, Label, ProgressBar, RichText, ScrollArea, Ui};

use super::report;
use crate::capture::FrameOn;
use crate::diagnose::Measurement;
use crate::engine::Settings;
use crate::experiment::Watch;
use crate::experiment::pipeline::{FixTrial, PipelineReport, Plan, try_fix, what_if};
use crate::experiment::program::{self, USUAL_ROUNDS};
use crate::record::Fix;
use crate::tracer::Launch;
use crate::ui::background::Task;
use crate::ui::theme::palette;
use crate::ui::{Action, Cx, format, widgets};

/// What is experimented on.
pub enum Subject {
    Pipeline(Settings),
    Program(Box<program::Plan>),
    /// A scenario's faulty settings, and its fixed ones.
    Fix(Box<[Settings; 2]>),
}

enum Results {
    Pipeline(Box<(Settings, PipelineReport)>),
    Program(Box<program::ProgramReport>),
    Fix(Result<FixTrial, String>),
}

impl Subject {
    pub fn program(launch: Launch, frame_on: FrameOn) -> Self {
        let (environment, fixes) = Default::default();
        Self::Program(Box::new(program::Plan {
            launch,
            rounds: USUAL_ROUNDS,
            environment,
            fixes,
            frame_on,
            within_one_run: None,
        }))
    }

    /// Only these fixes are tried, if there are any.
    pub fn trying(mut self, fixes: Vec<Fix>) -> Self {
        if let Self::Program(plan) = &mut self {
            plan.launch.fixes.retain(|fix| !fixes.contains(fix));
            plan.fixes = fixes;
        }
        self
    }

    fn run(self, watch: Watch) -> anyhow::Result<Results> {
        Ok(match self {
            Self::Pipeline(settings) => {
                let plan = Plan { settings, extra: Vec::new() };
                let report = what_if(&plan, watch)?;
                Results::Pipeline(Box::new((plan.settings, report)))
            }
            Self::Program(plan) => Results::Program(Box::new(program::run(&plan, watch)?)),
            Self::Fix(sides) => match try_fix(&sides[0], &sides[1], watch) {
                Err(error) if (watch.cancelled)() => return Err(error.into()),
                trial => Results::Fix(trial.map_err(|error| error.to_string())),
            },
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
pub struct Experiments {
    stage: Stage,
    /// What they have shown of a program, latest first.
    pub measurements: Vec<Measurement>,
    /// What they have shown of a scenario's fix.
    pub fix_trial: Option<Result<FixTrial, String>>,
}

impl Experiments {
    pub fn queue(&mut self, subject: Subject) {
        if !self.is_busy() {
            self.stage = Stage::Queued(subject);
        }
    }

    /// The live stream must stand still meanwhile, or it would be measured too.
    pub fn is_busy(&self) -> bool {
        matches!(self.stage, Stage::Queued(_) | Stage::Running(_))
    }

    /// None unless they are under way.
    pub fn progress(&self) -> Option<f32> {
        if let Stage::Running(task) = &self.stage {
            Some(task.fraction())
        } else {
            self.is_busy().then_some(0.0)
        }
    }

    pub fn tick(&mut self, ctx: &Context, machine_is_free: bool) {
        self.stage = match std::mem::take(&mut self.stage) {
            Stage::Queued(subject) if machine_is_free => {
                Stage::Running(Task::spawn(ctx, |progress| progress.watched(|watch| subject.run(watch))))
            }
            Stage::Running(task) => match task.poll() {
                None => Stage::Running(task),
                Some(Ok(Results::Fix(trial))) => {
                    self.fix_trial = Some(trial);
                    Stage::Idle
                }
                Some(Ok(results)) => {
                    if let Results::Program(report) = &results {
                        let new = report.measurements();
                        self.measurements.retain(|old| new.iter().all(|it| it.fixes != old.fixes));
                        self.measurements.splice(..0, new);
                    }
                    Stage::Done(results)
                }
                Some(Err(_)) if task.is_cancelled() => Stage::Idle,
                Some(Err(error)) => Stage::Failed(format::sentence(&format!("{error:#}"))),
            },
            other => other,
        };
    }

    /// So that no run of the user's program outlives the window.
    pub fn stop_and_wait(&mut self) {
        if let Stage::Running(task) = std::mem::take(&mut self.stage) {
            task.cancel();
            task.wait();
        }
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, subject: Option<&Subject>) {
        let area = ScrollArea::vertical().auto_shrink(false);
        match (&self.stage, subject) {
            (_, None) => {
                let advice = "They need the built-in pipeline, or a program that was traced from this \
                              window and has ended.";
                widgets::empty_state(ui, "No experiments here", advice);
            }
            (Stage::Queued(_), _) => self.stage = if progress(ui, 0.0, "") { Stage::Idle } else { return },
            (Stage::Running(task), _) => {
                if progress(
                    ui,
                    task.fraction(),
                    &if task.is_cancelled() { "stopping".into() } else { task.doing() },
                ) {
                    task.cancel();
                }
                area.show(ui, |ui| {
                    for result in task.results() {
                        ui.add(widgets::prose(ui, &result, palette(ui).text));
                    }
                });
            }
            (Stage::Done(Results::Pipeline(done)), Some(Subject::Pipeline(current))) => {
                area.show(ui, |ui| report::of_pipeline(ui, cx, &done.1, &done.0, current));
            }
            (Stage::Done(Results::Program(report)), Some(Subject::Program(plan))) => {
                area.show(ui, |ui| report::of_program(ui, cx, report, &plan.launch.fixes));
            }
            (stage, Some(subject)) => {
                let advice = match subject {
                    Subject::Pipeline(_) | Subject::Fix(_) => {
                        "Each switch is changed in turn, on these frames and this \
                                             device, and its gain and output are checked. You also get the \
                                             CPU's time and the device's limits. The live stream stands \
                                             still meanwhile."
                    }
                    Subject::Program(..) => {
                        "This runs your program many times, without input: as it is, with each fix \
                                             that its findings suggest, with other local sizes, and under other \
                                             settings of its libraries. Each result's output is checked."
                    }
                };
                widgets::empty_state(ui, "Measure before you change", advice);
                ui.vertical_centered(|ui| {
                    if let Stage::Failed(reason) = stage {
                        ui.add(Label::new(RichText::new(reason).color(palette(ui).problem)).wrap());
                    }
                    if widgets::primary_button(ui, "Start").clicked() {
                        cx.actions.push(Action::Experiment(Vec::new()));
                    }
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
