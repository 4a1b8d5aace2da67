//! The window's state, and one pass over it: take in, draw, act.

mod apply;
mod layout;
mod lifting;
mod paths;

use std::path::PathBuf;

use std::time::{Duration, Instant};

use eframe::egui::util::undoer::Undoer;
use eframe::egui::{Context, ThemePreference, Ui, ViewportCommand};

use crate::capture::{Capture, FrameOn};
use crate::engine::worker::{list_cameras, list_devices};
use crate::engine::{Inventory, Playback, Settings};
use crate::lifted::{Example, Lifted};
use crate::pipeline_file::PipelineFile;
use crate::source::{CameraInfo, SourceSpec};
use crate::tracer::{Console, Launch, Trace};
use crate::ui::action::BackgroundJob;
use crate::ui::background::Survey;
use crate::ui::controls::Controls;
use crate::ui::details::Details;
use crate::ui::dialogs::Dialog;
use crate::ui::editor::Editor;
use crate::ui::focus::Focus;
use crate::ui::frames::FramePlot;
use crate::ui::lifted::LiftedView;
use crate::ui::notices::Notice;
use crate::ui::panes::Enlarged;
use crate::ui::panes::Tab;
use crate::ui::picture::Pictures;
use crate::ui::prefs::{Places, Prefs, ThemeChoice};
use crate::ui::purpose::Purpose;
use crate::ui::session::{Earlier, Origin, Session, Spool, State, WantedPictures};
use crate::ui::tabs::Tabs;
use crate::ui::verdicts::{Findings, Subject};
use crate::ui::{Action, Cx, format, keys, theme};

/// Unsaved recordings that stay within reach after another has taken their place.
const MOST_EARLIER: usize = 5;
const SAVE_INTERVAL: Duration = Duration::from_secs(20);

/// What the window opens with.
pub enum Start {
    /// None is the pipeline that it last ran.
    Pipeline(Option<Box<PipelineFile>>),
    Capture(PathBuf),
    /// With the device to replay it on.
    Lifted(Box<Lifted>, Option<String>),
    Example(&'static Example),
    /// A record stream on standard input.
    Stdin,
    /// A program that has just been started with [`first_pictures`], how else it was, and what to cut its frames on.
    Trace(Trace, Box<Launch>, FrameOn),
}

pub fn first_pictures() -> crate::tracer::picture_request::Request {
    WantedPictures::first().request
}

/// The panels' own state. It starts afresh with every recording.
#[derive(Default)]
pub struct Views {
    pub focus: Focus,
    pub controls: Controls,
    pub pictures: Pictures,
    pub frames: FramePlot,
    pub tabs: Tabs,
    pub details: Details,
    pub findings: Findings,
}

pub struct App {
    pub session: Session,
    pub views: Views,
    pub editor: Editor,
    /// While there is one, it fills the window.
    pub lifted: Option<LiftedView>,
    pub prefs: Prefs,
    pub places: Places,
    pub enlarged: Option<Enlarged>,
    pub playback: Playback,
    /// The scenario or pipeline file whose notes are on show.
    pub story: Option<PipelineFile>,
    pub devices: Survey<Inventory>,
    pub cameras: Survey<Vec<CameraInfo>>,
    pub earlier: Vec<Earlier>,
    pub is_welcoming: bool,
    /// Of the pipeline's settings.
    history: Undoer<Settings>,
    /// The last source that gave a frame. Only that is remembered for the next start.
    working_source: SourceSpec,
    pub jobs: Vec<BackgroundJob>,
    pub notices: Vec<Notice>,
    pub message: Option<String>,
    pub dialog: Option<Dialog>,
    title: String,
    /// The settings on disk, and when they were last compared.
    saved: (Prefs, Instant),
}

impl App {
    pub fn new(ctx: &Context, places: Places, prefs: Prefs, start: Start) -> Self {
        theme::install(ctx);
        ctx.set_zoom_factor(prefs.zoom);
        let mut app = Self {
            session: Session::file(ctx, "No recording".into(), None, Capture::default()),
            views: Views::default(),
            editor: Editor::new(places.prefs.parent().map(Into::into).unwrap_or_default()),
            playback: Playback { paused: false, paced: true, looping: true },
            devices: Survey::new(list_devices),
            cameras: Survey::new(list_cameras),
            lifted: None,
            enlarged: None,
            story: None,
            earlier: Vec::new(),
            is_welcoming: false,
            history: Undoer::default(),
            working_source: prefs.pipeline.source.clone(),
            jobs: Vec::new(),
            notices: Spool::orphan(&places.spools).map(Notice::orphan).into_iter().collect(),
            message: None,
            dialog: None,
            title: String::new(),
            saved: (prefs.clone(), Instant::now()),
            prefs,
            places,
        };
        match start {
            Start::Pipeline(None) => {
                app.apply(Action::RunPipeline);
                if app.prefs.welcome {
                    (app.is_welcoming, app.prefs.tab) = (true, Tab::Overview);
                }
            }
            Start::Pipeline(Some(file)) => {
                app.prefs.pipeline.device = None;
                app.apply(Action::UsePipeline(file));
            }
            Start::Capture(path) => app.apply(Action::Use(Purpose::Open, path)),
            Start::Lifted(lifted, device) => app.show_lifted(*lifted, device),
            Start::Example(example) => app.apply(Action::OpenExample(example)),
            Start::Stdin => app.replace_session(Session::stream(ctx, &app.places.spools, std::io::stdin())),
            Start::Trace(trace, launch, on) => {
                app.replace_session(Session::trace(
                    ctx,
                    &app.places.spools,
                    trace,
                    Launch { console: Console::Captured, ..*launch },
                    WantedPictures::first(),
                ));
                app.apply(Action::CutOn(on));
            }
        }
        app
    }

    pub fn replace_session(&mut self, session: Session) {
        (self.views, self.lifted, self.is_welcoming) = (Views::default(), None, false);
        let old = std::mem::replace(&mut self.session, session);
        if let Some(spool) = old.spool.clone().filter(|_| !old.store.read().capture.threads.is_empty()) {
            self.earlier
                .insert(0, Earlier { name: old.describe(), spool, is_trace: old.program().is_some() });
        }
        self.earlier.retain(|earlier| self.session.path() != Some(&earlier.spool.path));
        self.earlier.truncate(MOST_EARLIER);
        self.message = None;
        self.refocus();
    }

    /// What experiments would run.
    fn subject(&self, capture: &Capture) -> Option<Subject> {
        if self.session.is_pipeline() {
            return Some(Subject::Pipeline(self.prefs.pipeline.clone()));
        }
        let program = self.session.program().filter(|_| !self.session.is_live())?;
        Some(Subject::program(program.launch.clone(), capture.framing.on().clone()))
    }

    pub fn refocus(&mut self) {
        let (live, recording) = (self.session.is_live(), self.session.store.read());
        self.views.focus = if live { Focus::live() } else { Focus::over(&recording.capture) };
        self.views.frames = FramePlot::default();
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let mut actions = self.take_in(ui.ctx());
        let (store, before) = (self.session.store.clone(), self.prefs.pipeline.clone());
        // The panels' state is lent out, so that they can be drawn with the rest of the app in reach.
        let mut focus = std::mem::take(&mut self.views.focus);
        let recording = store.read();
        let mut cx = Cx {
            capture: &recording.capture,
            store: &store,
            live: self.session.is_live(),
            offers: self.session.offers(),
            focus: &mut focus,
            actions: &mut actions,
        };
        if let Some(wait) = cx.focus.keep_up(cx.capture) {
            ui.ctx().request_repaint_after(wait);
        }
        if self.dialog.is_none() && self.lifted.is_none() {
            let edits = self.prefs.tab == Tab::Editor
                && cx.offers.editing
                && self.editor.has_document(&self.prefs.pipeline.ops);
            keys::shortcuts(ui.ctx(), &mut cx, self.playback, edits);
        }
        let preview = self.views.pictures.take_preview(&mut cx, self.playback.paused);
        if let Some(program) = self.session.program() {
            let is_on_show = self.lifted.is_none() && self.shows_picture();
            self.views.pictures.follow_program(&mut cx, program, is_on_show);
        }
        match &mut self.lifted {
            Some(lifted) => lifted.show(ui, cx.actions, cx.live && cx.offers.fixes),
            None => self.panels(ui, &mut cx, &recording),
        }
        self.dialog.take_if(|dialog| dialog.show(ui.ctx(), &mut self.prefs.trace, cx.actions));
        drop(recording);
        self.views.focus = focus;

        if !actions.is_empty() {
            ui.ctx().request_repaint();
        }
        for action in actions {
            self.apply(action);
        }
        if self.prefs.pipeline != before {
            self.views.focus.follow();
        }
        let experiments = &mut self.views.tabs.experiments;
        let machine_is_free =
            !matches!(&self.session.origin, Origin::Pipeline(pipeline) if !pipeline.is_gone());
        if let Some(lifted) = &mut self.lifted {
            lifted.tick(ui.ctx(), machine_is_free && !experiments.is_busy());
        }
        experiments.tick(ui.ctx(), machine_is_free && !self.editor.trials.is_running());
        self.editor.trials.tick(
            ui.ctx(),
            machine_is_free && !experiments.is_busy(),
            &mut self.prefs.pipeline,
        );
        if let Origin::Pipeline(pipeline) = &mut self.session.origin {
            pipeline.hold(experiments.is_busy() || self.editor.trials.is_busy() || self.lifted.is_some());
            if self.editor.tick(ui.ctx(), &mut self.prefs.pipeline.ops) {
                pipeline.reload();
                self.views.focus.follow();
            }
            self.editor.take_in(&store.live().described);
            // A value that is being dragged is sent when it is let go, since each change compiles.
            pipeline
                .tick(Some(&self.prefs.pipeline).filter(|_| ui.ctx().dragged_id().is_none()), self.playback);
            if self.prefs.layout.show_picture || self.views.pictures.save_to.is_some() {
                pipeline.want_preview(preview);
            }
            self.note_settings(ui.ctx());
        }
        self.remember(ui.ctx());
    }

    fn note_settings(&mut self, ctx: &Context) {
        if ctx.dragged_id().is_some() {
            return;
        }
        // The first forgets what could be redone, if the settings have gone another way since.
        self.history.feed_state(0.0, &self.prefs.pipeline);
        self.history.add_undo(&self.prefs.pipeline);
        if self.session.store.live().state == State::Running {
            self.working_source = self.prefs.pipeline.source.clone();
        }
    }

    /// What tasks have finished, and what has been dropped on the window.
    fn take_in(&mut self, ctx: &Context) -> Vec<Action> {
        if self.session.is_pipeline() && self.devices.is_untried() {
            self.devices.start(ctx);
        }
        if self.views.focus.following && !self.session.is_live() {
            self.refocus();
        }
        self.devices.poll();
        self.cameras.poll();
        let dropped = ctx.input(|input| input.raw.dropped_files.first().map(|file| file.path().to_owned()));
        let mut actions = Vec::from_iter(dropped.map(|path| Action::Use(Purpose::Open, path)));
        self.jobs.retain(|job| {
            let Some(result) = job.task.poll() else { return true };
            match result {
                Ok(action) => actions.extend(action),
                Err(error) => self.notices.push(Notice::problem(format::sentence(&format!("{error:#}")))),
            }
            false
        });
        actions
    }

    fn remember(&mut self, ctx: &Context) {
        ctx.set_theme(match self.prefs.theme {
            ThemeChoice::System => ThemePreference::System,
            ThemeChoice::Light => ThemePreference::Light,
            ThemeChoice::Dark => ThemePreference::Dark,
        });
        self.prefs.zoom = ctx.zoom_factor();
        self.prefs.window_size = (ctx.content_rect().size() * self.prefs.zoom).into();
        let title = format!(
            "{} – clscope",
            self.lifted.as_ref().map_or(self.session.name(), |it| it.kernel().into())
        );
        if title != self.title {
            ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
        if self.saved.1.elapsed() > SAVE_INTERVAL
            && let Err(error) = self.save_prefs()
        {
            self.message = Some(error);
        }
    }

    fn save_prefs(&mut self) -> Result<(), String> {
        let mut prefs = self.prefs.clone();
        prefs.pipeline.source = self.working_source.clone();
        let (before, _) = std::mem::replace(&mut self.saved, (prefs.clone(), Instant::now()));
        let saved = if before == prefs { Ok(()) } else { prefs.save(&self.places.prefs) };
        saved.map_err(|error| {
            format!("Cannot remember the window's settings in {}: {error}", self.places.prefs.display())
        })
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        if let Err(error) = self.save_prefs() {
            eprintln!("{error}");
        }
        // An export that is under way is worth the wait, and so is a traced program's orderly end.
        for job in self.jobs.drain(..).filter(|job| !job.is_cancellable) {
            job.task.wait();
        }
        self.views.tabs.experiments.stop_and_wait();
        if let Some(lifted) = self.lifted.take() {
            lifted.stop_and_wait();
        }
        self.session.stop_and_wait();
    }
}
