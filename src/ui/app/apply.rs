//! The one place where actions are applied.

use std::sync::Arc;

use super::App;
use crate::engine::Settings;
use crate::picture::save_raster;
use crate::pipeline_file::PipelineFile;
use crate::tracer::Launch;
use crate::ui::action::{Action, BackgroundJob, Request};
use crate::ui::background::Task;
use crate::ui::dialogs::Dialog;
use crate::ui::notices::Notice;
use crate::ui::panes::{Enlarged, Tab};
use crate::ui::session::{Origin, Session, Spool, WantedPictures};
use crate::ui::verdicts::Subject;
use crate::ui::{files, format};

impl App {
    pub fn apply(&mut self, action: Action) {
        let ctx = self.session.store.ctx.clone();
        match action {
            Action::Ask(purpose) => self.jobs.push(files::ask(&ctx, purpose)),
            Action::Type(purpose) => self.dialog = Some(Dialog::path(purpose)),
            Action::Use(purpose, path) => self.use_path(purpose, path),
            Action::UseSource(source) => {
                self.apply(Action::UseSettings(Box::new(Settings {
                    source,
                    preload: None,
                    ..self.prefs.pipeline.clone()
                })));
            }
            Action::UseSettings(settings) => {
                (self.prefs.pipeline, self.playback.paused) = (*settings, false);
                self.apply(Action::RunPipeline);
            }
            Action::UsePipeline(file) => self.use_pipeline(*file),
            Action::MeasureFix(sides) => self.views.tabs.experiments.queue(Subject::Fix(sides)),
            Action::Experiment(fixes) => {
                if let Some(subject) = self.subject(&self.session.store.read().capture) {
                    self.views.tabs.experiments.queue(subject.trying(fixes));
                }
            }
            Action::SetFixes(fixes) => {
                let is_live = self.session.is_live();
                let Origin::Trace(traced) = &mut self.session.origin else { return };
                traced.switches.set(fixes.clone());
                traced.launch.fixes = fixes;
                if is_live {
                    self.views.focus.follow();
                    self.apply(Action::CompareLatest);
                }
            }
            Action::StopProgram => {
                if let Some(traced) = self.session.program() {
                    traced.stopper.stop();
                }
            }
            Action::Configure(settings) => self.prefs.pipeline = *settings,
            Action::Undo => {
                if let Some(settings) = self.history.undo(&self.prefs.pipeline) {
                    self.prefs.pipeline = settings.clone();
                }
            }
            Action::Redo => {
                if let Some(settings) = self.history.redo(&self.prefs.pipeline) {
                    self.prefs.pipeline = settings.clone();
                }
            }
            Action::Play(playback) => self.playback = playback,
            Action::Lift(kernel) => self.lift(kernel),
            Action::OpenLifted(lifted) => self.show_lifted(*lifted, None),
            Action::OpenExample(example) => self.show_example(example),
            Action::CloseLifted => self.close_lifted(),
            Action::CloseStory => self.story = None,
            Action::CloseWelcome(is_for_good) => {
                self.is_welcoming = false;
                self.prefs.welcome &= !is_for_good;
            }
            Action::Editor(request) => self.obey_editor(request),
            Action::CompareLatest => self.views.tabs.compare = Default::default(),
            Action::CompareWith(side, other) => self.views.tabs.compare.set(side, other),
            Action::Reopen(name, spool) => {
                self.jobs.push(files::load(&ctx, name, spool.path.clone(), Some(spool)))
            }
            Action::Recover(path) => match Spool::adopt(path) {
                Ok(spool) => self.apply(Action::Reopen("Recovered recording".into(), Arc::new(spool))),
                Err(error) => {
                    self.notices.push(Notice::problem(format!("Cannot recover the recording: {error}")))
                }
            },
            Action::Discard(path) => drop(Spool::adopt(path)),
            Action::Show(session) => self.replace_session(*session),
            Action::SavePicture(preview, path) => self.jobs.push(files::save_picture(&ctx, preview, path)),
            Action::SaveRaster(raster, path) => {
                self.jobs.push(files::save(&ctx, path, move |path, _| Ok(save_raster(&raster, path)?)));
            }
            Action::ShowResultOfGroup(group) => self.views.pictures.traced.choose_group(&group),
            Action::ShowResultOfCall(at) => {
                self.views.pictures.traced.choose_call(&self.session.store.read().capture, at)
            }
            Action::RunPipeline if self.session.is_pipeline() => {}
            Action::RunPipeline => self.start_pipeline(),
            Action::ResetPipeline => (self.prefs.pipeline, self.story) = Default::default(),
            Action::UseReference => self.prefs.pipeline.device = Some(crate::engine::REFERENCE.into()),
            Action::TogglePause => {
                self.playback.paused ^= true;
                if !self.playback.paused {
                    self.views.focus.follow();
                }
            }
            Action::Step => {
                let Origin::Pipeline(pipeline) = &self.session.origin else { return };
                self.views.focus.follow();
                if std::mem::replace(&mut self.playback.paused, true) {
                    pipeline.step();
                }
            }
            Action::RestartWorker => {
                let Origin::Pipeline(pipeline) = &mut self.session.origin else { return };
                self.views.focus.follow();
                self.devices.start(&ctx);
                pipeline.restart();
            }
            Action::AskTrace => self.dialog = Some(Dialog::Trace(None)),
            Action::Trace(launch) => self.trace(*launch, WantedPictures::first()),
            Action::RunAgain(wish) => {
                let Some(launch) = self.session.program().map(|program| program.launch.clone()) else {
                    return;
                };
                let on = self.session.store.read().capture.framing.on().clone();
                self.trace(launch, wish);
                self.apply(Action::CutOn(on));
            }
            Action::CutOn(on) => {
                let store = self.session.store.clone();
                let task = Task::spawn(&ctx, move |_| {
                    store.write(|recording| recording.capture.set_frame_on(on));
                    Ok(Some(Action::Refocus))
                });
                self.jobs.push(BackgroundJob {
                    label: Some("Cutting frames".into()),
                    is_cancellable: false,
                    task,
                });
            }
            Action::Refocus => self.refocus(),
            Action::ShowTab(tab) => {
                self.prefs.tab = tab;
                self.enlarged.take_if(|panel| *panel == Enlarged::Picture);
            }
            Action::Enlarge(panel) => self.enlarged = (self.enlarged != Some(panel)).then_some(panel),
            Action::List(listing) => self.dialog = Some(Dialog::Listing(listing)),
            Action::Help => self.dialog = Some(Dialog::Help),
            Action::Done(message) => self.message = Some(message),
            Action::Failed(reason) => self.notices.push(Notice::problem(reason)),
        }
    }

    fn start_pipeline(&mut self) {
        self.playback.paused = false;
        let (ctx, settings) = (self.session.store.ctx.clone(), self.prefs.pipeline.clone());
        self.replace_session(Session::pipeline(&ctx, &self.places.spools, settings, self.playback));
    }

    /// A scenario gets a recording of its own, so that nothing from before it is in its numbers.
    fn use_pipeline(&mut self, file: PipelineFile) {
        let device = file.settings.device.clone().or(self.prefs.pipeline.device.clone());
        let settings = Settings { device, ..file.settings.clone() };
        self.story = Some(file).filter(|file| file.about.is_some() || file.fix.is_some());
        let Some(story) = &self.story else { return self.apply(Action::UseSettings(Box::new(settings))) };
        // At the source's pace, one frame has ended before the next comes, and there is nothing to overlap.
        let overlaps = |settings: &Settings| settings.strategy.is_pipelined();
        self.playback.paced =
            overlaps(&settings) || !story.fix.as_ref().is_some_and(|fix| overlaps(&fix.settings));
        (self.prefs.pipeline, self.prefs.tab, self.prefs.layout.show_findings) =
            (settings, Tab::Timeline, true);
        self.start_pipeline();
    }

    fn trace(&mut self, launch: Launch, wish: WantedPictures) {
        let pictures =
            Some(if self.prefs.layout.show_picture { wish.request.clone() } else { Default::default() });
        match (Launch { pictures, ..launch.clone() }).start() {
            Ok(trace) => {
                let ctx = self.session.store.ctx.clone();
                self.dialog = None;
                self.replace_session(Session::trace(&ctx, &self.places.spools, trace, launch, wish));
                if self.prefs.tab == Tab::Editor {
                    self.prefs.tab = Tab::Overview;
                }
            }
            Err(error) => self.dialog = Some(Dialog::Trace(Some(format::sentence(&error.to_string())))),
        }
    }

    fn obey_editor(&mut self, request: Request) {
        match self.editor.obey(request, &mut self.prefs.pipeline.ops) {
            Ok(true) => self.show_editor(),
            Ok(false) => {}
            Err(error) => self.notices.push(Notice::problem(format!(
                "Cannot write the kernel: {error}. Its text is still here; Save as can put it elsewhere."
            ))),
        }
    }

    pub(super) fn show_editor(&mut self) {
        self.apply(Action::RunPipeline);
        self.prefs.tab = Tab::Editor;
    }
}
