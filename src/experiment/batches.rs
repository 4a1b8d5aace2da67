//! A paused worker that runs batches of frames on request: the footing of every experiment and benchmark.

use std::time::{Duration, Instant};

use crate::capture::{Capture, Frame, Recording};
use crate::engine::worker::{
    Job, Launches, Message, Order, Received, StageInfo, Worker, WorkerError, WorkerEvent,
};
use crate::engine::{Playback, Settings};
use crate::picture::{Layout, Picture};
use crate::record::{Span, StreamError};

/// Cold builds on a small board take long, but not this long.
const PATIENCE: Duration = Duration::from_secs(300);
const DETAIL_BUDGET_BYTES: usize = 256 << 20;
const MOST_FRAMES: usize = 200_000;

#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    #[error(transparent)]
    Worker(#[from] WorkerError),
    #[error(transparent)]
    Stream(#[from] StreamError),
    /// The settings could not be run. The worker can go on with others.
    #[error("{0}")]
    Refused(String),
    #[error(
        "no call has returned for {} s: a kernel may never end. Try it with `clscope run`",
        PATIENCE.as_secs()
    )]
    Silent,
    #[error("the experiment was cancelled")]
    Cancelled,
}

pub struct Batches<'a> {
    worker: Worker,
    recording: Recording,
    cancelled: &'a dyn Fn() -> bool,
    /// Of the settings that ran last.
    pub stages: Vec<StageInfo>,
    pub input: Option<Layout>,
    /// The answers to [`Order::Trial`] and [`Order::WantPreview`].
    pub launches: Option<Launches>,
    pub output: Option<Picture>,
    pub has_driver_failed: bool,
}

impl<'a> Batches<'a> {
    /// With `copy_preloaded`, preloaded frames cost what a decoder's would to copy in.
    pub fn start(
        settings: &Settings,
        copy_preloaded: bool,
        cancelled: &'a dyn Fn() -> bool,
    ) -> Result<Self, BatchError> {
        let playback = Playback { paused: true, looping: true, paced: false };
        let worker =
            Worker::start(Job { settings: settings.clone(), playback, copy_preloaded, ..Job::default() })?;
        Ok(Self {
            worker,
            recording: Recording::default(),
            cancelled,
            has_driver_failed: false,
            stages: Vec::new(),
            input: None,
            launches: None,
            output: None,
        })
    }

    pub fn capture(&self) -> &Capture {
        &self.recording.capture
    }

    /// What to say if other programs have been taking the cores.
    pub fn busy_remark(&self) -> Option<String> {
        crate::diagnose::busy_remark(self.capture().host.crowding_in(Span::ALL))
    }

    pub fn send(&self, order: Order) {
        self.worker.remote().send(order);
    }

    /// Also goes back to the first preloaded frame.
    pub fn configure(&self, settings: &Settings) {
        self.send(Order::Configure(Box::new(settings.clone())));
    }

    /// Returns the batch's frames, and the digest of its last result.
    pub fn run(&mut self, frames: u32) -> Result<(&[Frame], u32), BatchError> {
        self.recording.capture.trim_detail(DETAIL_BUDGET_BYTES);
        self.recording.capture.trim_frames(MOST_FRAMES);
        self.send(Order::Batch(frames));
        let mut heard_at = Instant::now();
        let digest = loop {
            if (self.cancelled)() {
                return Err(BatchError::Cancelled);
            }
            if heard_at.elapsed() > PATIENCE {
                return Err(BatchError::Silent);
            }
            match self.worker.next(Duration::from_millis(50)) {
                Received::Message(Message::Records(bytes)) => {
                    if self.recording.feed_progress(&bytes)? {
                        heard_at = Instant::now();
                    }
                }
                Received::Message(Message::Event(WorkerEvent::Running { stages, input, .. })) => {
                    (self.stages, self.input) = (stages, Some(input))
                }
                Received::Message(Message::Event(WorkerEvent::Launches(launches))) => {
                    self.launches = Some(launches)
                }
                Received::Message(Message::Preview(preview)) => self.output = Some(preview.output),
                Received::Message(Message::Event(WorkerEvent::BatchDone { digest })) => break digest,
                Received::Message(Message::Event(WorkerEvent::DriverFailed)) => self.has_driver_failed = true,
                Received::Message(Message::Event(WorkerEvent::Failed(text))) => {
                    return Err(BatchError::Refused(text));
                }
                Received::Message(_) | Received::Nothing => {}
                Received::Ended(outcome) => {
                    return Err(outcome
                        .err()
                        .unwrap_or(WorkerError::Failed("the worker ended early".into()))
                        .into());
                }
            }
        };
        // Accounting waits until now, so that it takes no CPU from the batch.
        self.recording.capture.refresh();
        let all = self.capture().frames();
        Ok((&all[all.len().saturating_sub(frames as usize)..], digest))
    }
}
