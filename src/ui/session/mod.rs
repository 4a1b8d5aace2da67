//! One recording, and whatever produces it: the built-in pipeline, a traced program, a pipe or a file.

mod pipeline;
mod snapshot;
mod spool;
mod store;
mod stream;
mod thumbnails;
mod traced;
mod wish;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use eframe::egui::Context;

use self::pipeline::Pipeline;
pub use self::traced::Traced;
pub use snapshot::Snapshot;
pub use spool::Spool;
pub use store::{DETAIL_BUDGET_BYTES, State, Store};
pub use wish::{Answer, Target, WantedPictures};

use super::format;
use crate::capture::{Capture, Recording};
use crate::engine::{Playback, Settings};
use crate::tracer::{Launch, Trace};

pub enum Origin {
    Pipeline(Box<Pipeline>),
    Trace(Box<Traced>),
    Stream,
    /// None before anything has been opened.
    File(Option<PathBuf>),
}

/// What can be done with a recording beyond looking at it.
#[derive(Clone, Copy)]
pub struct Offers {
    pub pictures: bool,
    /// Its settings and kernels can be changed, and it can be paused.
    pub editing: bool,
    pub fixes: bool,
}

/// A recording that has given way to another, and exists only in its spool.
pub struct Earlier {
    pub name: String,
    pub spool: Arc<Spool>,
    pub is_trace: bool,
}

pub struct Session {
    name: String,
    pub store: Arc<Store>,
    pub origin: Origin,
    pub spool: Option<Arc<Spool>>,
}

impl Session {
    pub fn pipeline(ctx: &Context, spools: &Path, settings: Settings, playback: Playback) -> Self {
        let mut session = Self::spooled(ctx, spools, "Built-in pipeline");
        session.origin = Origin::Pipeline(Box::new(Pipeline::new(session.store.clone(), settings, playback)));
        session
    }

    pub fn trace(ctx: &Context, spools: &Path, trace: Trace, launch: Launch, wish: WantedPictures) -> Self {
        let mut session = Self::spooled(ctx, spools, "Traced program");
        session.origin = Origin::Trace(Box::new(Traced::new(session.store.clone(), trace, launch, wish)));
        session
    }

    pub fn stream(ctx: &Context, spools: &Path, stream: impl Read + Send + 'static) -> Self {
        let session = Self::spooled(ctx, spools, "Standard input");
        let store = session.store.clone();
        thread::spawn(move || {
            let outcome = stream::follow(stream, &store);
            store.update(|live| live.state = outcome.map_or_else(State::Died, |()| State::Ended));
        });
        session
    }

    pub fn file(ctx: &Context, name: String, path: Option<PathBuf>, capture: Capture) -> Self {
        let mut recording = Recording::default();
        recording.capture = capture;
        let store = Store::new(ctx, recording);
        store.live().state = State::Ended;
        Self { name, store, origin: Origin::File(path), spool: None }
    }

    fn spooled(ctx: &Context, spools: &Path, name: &str) -> Self {
        let (spool, recording) = match Spool::create(spools) {
            Ok((spool, file)) => (Some(Arc::new(spool)), Recording::new(Some(Box::new(file)))),
            Err(error) => {
                let mut recording = Recording::default();
                recording.write_error = Some(io::Error::other(format!("{}: {error}", spools.display())));
                (None, recording)
            }
        };
        Self { name: name.into(), store: Store::new(ctx, recording), origin: Origin::Stream, spool }
    }

    /// The file that holds the whole recording, or as much as could be written.
    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(path) => path.as_deref(),
            _ => self.spool.as_ref().map(|spool| &*spool.path),
        }
    }

    /// A file's name, a traced program's command, or else what kind of producer this is.
    pub fn name(&self) -> String {
        let recording = self.store.read();
        let words = recording.capture.begin.command.iter().map(|word| format::file_name(Path::new(word)));
        match (&self.origin, words.collect::<Vec<_>>().join(" ")) {
            (Origin::Trace(_) | Origin::Stream, command) if !command.is_empty() => {
                format::shorten(&command, 48)
            }
            _ => self.name.clone(),
        }
    }

    pub fn describe(&self) -> String {
        let frames = format::counted(self.store.read().capture.frame_count() as usize, "frame");
        let name = self.name();
        if name.ends_with(&frames) { name } else { format!("{name}, {frames}") }
    }

    pub fn stop_and_wait(&mut self) {
        if let Origin::Trace(traced) = &mut self.origin {
            traced.stop_and_wait();
        }
    }

    pub fn offers(&self) -> Offers {
        let (editing, fixes) = (self.is_pipeline(), self.program().is_some());
        Offers { pictures: editing || fixes, editing, fixes }
    }

    /// The program that this window has started. A command that came in a capture is never run.
    pub fn program(&self) -> Option<&Traced> {
        if let Origin::Trace(traced) = &self.origin { Some(traced) } else { None }
    }

    pub fn is_pipeline(&self) -> bool {
        matches!(self.origin, Origin::Pipeline(_))
    }

    /// More records may come.
    pub fn is_live(&self) -> bool {
        self.is_pipeline() || matches!(self.store.live().state, State::Starting | State::Running)
    }
}
