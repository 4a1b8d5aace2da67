//! The one place where actions are applied.

use std::sync::Arc;

use super::App;
use crate::engine::Settings;
use crate::ui::action::{Action, Chore, Request};
use crate::ui::background::Task;
use crate::ui::dialogs::Dialog;
use crate::ui::notices::Notice;
use crate::ui::panes::{Enlarged, Tab};
use crate::ui::session::{Origin, Session, Spool};
use crate::ui::{files, format};

impl App {
    pub fn apply(&mut self, action: Action) {
        let ctx = self.session.store.ctx.clone();
        match action {
            Action::Ask(purpose) => self.chores.push(files::ask(&ctx, purpose)),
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
            Action::UsePipeline(file) => {
                let device = file.settings.device.clone().or(self.prefs.pipeline.device.clone());
                self.apply(Action::UseSettings(Box::new(Settings { device, ..file.settings.clone() })));
                self.story = Some(*file).filter(|file| file.about.is_some() || file.fix.is_some());
                self.prefs.layout.show_findings |= self.story.is_some();
            }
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
            Action::Play(playback) => self.playback = playback,
            Action::Lift(kernel) => self.lift(kernel),
            Action::OpenLifted(lifted) => self.show_lifted(*lifted, None),
            Action::OpenExample(example) => self.show_example(example),
            Action::CloseLifted => self.close_lifted(),
            Action::CloseStory => self.story = None,
            Action::Editor(request) => self.obey_editor(request),
            Action::CompareLatest => self.views.tabs.compare = Default::default(),
            Action::CompareWith(side, other) => self.views.tabs.compare.set(side, other),
            Action::Reopen(name, spool) => {
                self.chores.push(files::load(&ctx, name, spool.path.clone(), Some(spool)))
            }
            Action::Recover(path) => match Spool::adopt(path) {
                Ok(spool) => self.apply(Action::Reopen("Recovered recording".into(), Arc::new(spool))),
                Err(error) => {
                    self.notices.push(Notice::problem(format!("Cannot recover the recording: {error}")))
                }
            },
            Action::Discard(path) => drop(Spool::adopt(path)),
            Action::Show(session) => self.replace_session(*session),
            Action::SavePicture(preview, path) => self.chores.push(files::save_picture(&ctx, preview, path)),
            Action::RunPipeline if self.session.is_pipeline() => {}
            Action::RunPipeline => {
                self.playback.paused = false;
                let settings = self.prefs.pipeline.clone();
                self.replace_session(Session::pipeline(&ctx, &self.places.spools, settings, self.playback));
            }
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
            Action::Trace(launch) => match launch.start() {
                Ok(trace) => {
                    self.dialog = None;
                    self.replace_session(Session::trace(&ctx, &self.places.spools, trace, *launch));
                }
                Err(error) => self.dialog = Some(Dialog::Trace(Some(format::sentence(&error.to_string())))),
            },
            Action::CutOn(on) => {
                let store = self.session.store.clone();
                let task = Task::spawn(&ctx, move |_| {
                    store.write(|recording| recording.capture.set_frame_on(on));
                    Ok(Some(Action::Refocus))
                });
                self.chores.push(Chore { label: Some("Cutting frames".into()), is_cancellable: false, task });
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
