//! The recording and the producer's state, shared between the window and the threads that feed it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, TryLockError};
use std::thread;
use std::time::Duration;

use eframe::egui::Context;

use super::thumbnails::Thumbnails;
use super::wish::Answer;
use crate::capture::Recording;
use crate::engine::worker::{Preview, StageInfo};
use crate::picture::Layout;
use crate::record::StreamError;

/// What a live recording may keep in memory. Its file keeps everything.
pub const DETAIL_BUDGET_BYTES: usize = 256_000_000;
const MOST_FRAMES: usize = 200_000;
const MOST_PRINTED_LINES: usize = 5_000;
/// The window waits for the lock while one piece of this size is taken in.
const PIECE_BYTES: usize = 64 << 10;
/// New data repaints the window no more often than this.
const REPAINT_INTERVAL: Duration = Duration::from_millis(40);

#[derive(Clone, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Starting,
    Running,
    SourceEnded,
    /// The worker lives, and waits for other settings.
    Failed(String),
    /// The producer is gone, for this reason.
    Died(String),
    /// The worker is being ended on purpose.
    Dismissed,
    Ended,
}

/// What the producer has said besides its records.
#[derive(Default)]
pub struct Live {
    pub state: State,
    pub stages: Vec<StageInfo>,
    /// What the source gives, once it has given something.
    pub input: Option<Layout>,
    /// New settings have got their first frame, and have yet to get it through.
    pub is_building: bool,
    /// Why the last good kernel runs, and not the one that was asked for.
    pub refused: Option<String>,
    /// The last good kernels, for the next worker.
    pub proven: Option<crate::engine::Proven>,
    /// The sources of its kernels, with what the driver says of them.
    pub described: Vec<Arc<crate::ops::user::Source>>,
    pub preview: Option<Arc<Preview>>,
    /// A traced program's pictures, until they are shown.
    pub answers: Vec<Answer>,
    pub thumbnails: Thumbnails,
    pub printed: VecDeque<String>,
}

pub struct Store {
    pub ctx: Context,
    recording: RwLock<Recording>,
    revision: AtomicU64,
    live: Mutex<Live>,
}

impl Store {
    pub fn new(ctx: &Context, recording: Recording) -> Arc<Self> {
        Arc::new(Self {
            ctx: ctx.clone(),
            recording: recording.into(),
            revision: 0.into(),
            live: Mutex::default(),
        })
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Recording> {
        self.recording.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes whenever the recording does.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    /// Not for the window's thread. It polls, because a writer that queued behind a slow query would make
    /// the window queue too.
    pub fn write<T>(&self, change: impl FnOnce(&mut Recording) -> T) -> T {
        let mut recording = loop {
            match self.recording.try_write() {
                Ok(recording) => break recording,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(1)),
            }
        };
        self.revision.fetch_add(1, Ordering::Release);
        self.ctx.request_repaint_after(REPAINT_INTERVAL);
        change(&mut recording)
    }

    pub fn feed(&self, bytes: &[u8]) -> Result<(), StreamError> {
        bytes.chunks(PIECE_BYTES).try_for_each(|piece| {
            self.write(|recording| {
                recording.feed(piece)?;
                recording.capture.refresh();
                recording.capture.trim_detail(DETAIL_BUDGET_BYTES);
                recording.capture.trim_frames(MOST_FRAMES);
                Ok(())
            })
        })
    }

    /// Hold this only for a moment.
    pub fn live(&self) -> MutexGuard<'_, Live> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn update(&self, change: impl FnOnce(&mut Live)) {
        change(&mut self.live());
        self.ctx.request_repaint_after(REPAINT_INTERVAL);
    }

    pub fn print(&self, line: String) {
        self.update(|live| {
            if live.printed.len() == MOST_PRINTED_LINES {
                live.printed.pop_front();
            }
            live.printed.push_back(line);
        });
    }
}
