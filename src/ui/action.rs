//! What panels and finished tasks ask of the app. Actions are applied after drawing.

use std::path::PathBuf;
use std::sync::Arc;

use super::app::App;
use super::background::Task;
use super::dialogs::Dialog;
use super::files::{self, Purpose};
use super::format;
use super::layout::Enlarged;
use super::listing::Listing;
use super::notices::Notice;
use super::session::{Origin, Session, Spool};
use super::tabs::Tab;
use super::verdicts::Other;
use crate::capture::FrameOn;
use crate::engine::Settings;
use crate::engine::worker::Preview;
use crate::pipeline_file::PipelineFile;
use crate::source::SourceSpec;
use crate::tracer::Launch;

pub enum Action {
    /// Asks for a path with the system's dialog.
    Ask(Purpose),
    /// Asks for a path with a text field.
    Type(Purpose),
    Use(Purpose, PathBuf),
    UseSource(SourceSpec),
    UseSettings(Box<Settings>),
    UsePipeline(Box<PipelineFile>),
    Experiment,
    Editor(super::editor::Request),
    /// Compare goes back to following the last change of settings.
    CompareLatest,
    CompareWith(usize, Other),
    /// Opens a recording that exists only in its spool.
    Reopen(String, Arc<Spool>),
    Recover(PathBuf),
    Discard(PathBuf),
    /// A capture has been loaded.
    Show(Box<Session>),
    SavePicture(Arc<Preview>, PathBuf),
    RunPipeline,
    ResetPipeline,
    UseReference,
    TogglePause,
    Step,
    RestartWorker,
    AskTrace,
    Trace(Box<Launch>),
    CutOn(FrameOn),
    /// The frames have been cut anew.
    Refocus,
    ShowTab(Tab),
    /// Enlarges a panel or, if it is already, goes back.
    Enlarge(Enlarged),
    List(Listing),
    Help,
    /// Something went well, and the status bar says so.
    Done(String),
}

/// A task that the status bar shows, unless it has no label.
pub struct Chore {
    pub label: Option<String>,
    /// A file that is being written is always finished.
    pub is_cancellable: bool,
    pub task: Task<Option<Action>>,
}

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
            Action::Experiment => {
                let subject = self.subject(&self.session.store.read().capture);
                subject.into_iter().for_each(|subject| self.views.tabs.experiments.queue(subject));
            }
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
}
