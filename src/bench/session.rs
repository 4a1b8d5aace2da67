//! One paused worker that runs batches of frames on request, and the times read from its records.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::BenchError;
use crate::capture::{CallEntry, Capture, Frame, Recording, Stats};
use crate::engine::worker::{Event, Heard, Job, Message, Order, StageInfo, Worker, WorkerError};
use crate::engine::{Playback, Settings};
use crate::record::{Api, Nanos};

/// Enough frames for every cost that does not recur.
const WARM_UP_FRAMES: u32 = 4;
/// A pipeline fills and drains over this many frames at each end of a batch.
const RAMP_FRAMES: usize = 3;
const BATCH_FRAMES: Range<u32> = 9..3_000;
/// Cold builds on a small board take long, but not this long.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Session {
    worker: Worker,
    recording: Recording,
    batch_time: Duration,
    batch_frames: u32,
    pub stages: Vec<StageInfo>,
}

/// The medians of one stage.
pub struct StageTimes {
    /// From the host's first call until its wait returns.
    pub wall: Option<Nanos>,
    pub device: Option<Nanos>,
}

impl Session {
    pub fn start(settings: &Settings, batch_time: Duration) -> Result<Self, BenchError> {
        let playback = Playback { paused: true, looping: true, paced: false };
        let worker = Worker::start(Job { settings: settings.clone(), playback, ..Job::default() })?;
        Ok(Self { worker, recording: Recording::default(), batch_time, batch_frames: 0, stages: Vec::new() })
    }

    pub fn capture(&self) -> &Capture {
        &self.recording.capture
    }

    /// Switches to `settings`, warms them up, and finds how many frames fill a batch.
    pub fn configure(&mut self, settings: Settings) -> Result<(), BenchError> {
        self.worker.remote().send(Order::Configure(Box::new(settings)));
        self.run(WARM_UP_FRAMES)?;
        let started = Instant::now();
        self.run(WARM_UP_FRAMES)?;
        let frames = self.batch_time.div_duration_f64(started.elapsed() / WARM_UP_FRAMES) as u32;
        self.batch_frames = frames.clamp(BATCH_FRAMES.start, BATCH_FRAMES.end);
        Ok(())
    }

    /// While muted, the engine still asks the driver for every time, and records only the ends of frames.
    pub fn mute(&self, muted: bool) {
        self.worker.remote().send(Order::Mute(muted));
    }

    pub fn batch(&mut self) -> Result<&[Frame], BenchError> {
        self.run(self.batch_frames)?;
        let frames = self.capture().frames();
        Ok(&frames[frames.len().saturating_sub(self.batch_frames as usize)..])
    }

    /// The mean time between results, over one batch.
    pub fn frame_time(&mut self) -> Result<Option<Nanos>, BenchError> {
        let frames = self.batch()?;
        let steady = frames.get(RAMP_FRAMES..frames.len().saturating_sub(RAMP_FRAMES)).unwrap_or_default();
        Ok(Stats::of(steady.iter().map(Frame::wall)).map(|stats| stats.mean()))
    }

    /// The chain's last stage over one batch. The strategy must wait after each op.
    pub fn last_stage(&mut self) -> Result<StageTimes, BenchError> {
        let frames = self.batch()?.to_vec();
        let capture = self.capture();
        let (mut walls, mut devices) = (Vec::new(), Vec::new());
        for frame in &frames {
            let calls: Vec<_> = capture.calls_of(frame).map(|(_, call)| call).collect();
            let stage = calls_of_last_stage(&calls);
            walls.extend(
                stage.first().zip(stage.last()).map(|(first, last)| last.span.end - first.span.start),
            );
            let commands = stage.iter().filter_map(|call| call.command());
            let runs = commands.map(|id| Some(capture.commands.get(id)?.run()?.duration()));
            devices.extend(runs.sum::<Option<Nanos>>());
        }
        Ok(StageTimes { wall: median(walls), device: median(devices) })
    }

    fn run(&mut self, frames: u32) -> Result<(), BenchError> {
        self.worker.remote().send(Order::Batch(frames));
        loop {
            match self.worker.next(PATIENCE) {
                Heard::Message(Message::Records(bytes)) => {
                    self.recording.feed(&bytes)?;
                    self.recording.capture.refresh();
                }
                Heard::Message(Message::Event(Event::Running { stages, .. })) => self.stages = stages,
                Heard::Message(Message::Event(Event::BatchDone { .. })) => return Ok(()),
                Heard::Message(Message::Event(Event::Failed(text))) => {
                    return Err(WorkerError::Failed(text).into());
                }
                Heard::Message(_) => {}
                Heard::Nothing => return Err(BenchError::Silent(PATIENCE)),
                Heard::Ended(outcome) => return Err(outcome.map_or_else(Into::into, |()| BenchError::Ended)),
            }
        }
    }
}

/// The last reference call, or the calls since the wait before the last finish.
fn calls_of_last_stage<'a>(calls: &'a [&'a CallEntry]) -> &'a [&'a CallEntry] {
    let Some(last) = calls.iter().rposition(|call| matches!(call.api, Api::Finish | Api::Reference)) else {
        return &[];
    };
    let before = calls[..last].iter().rposition(|call| call.is_sync() || calls[last].api == Api::Reference);
    &calls[before.map_or(0, |before| before + 1)..=last]
}

pub fn median(times: impl IntoIterator<Item = Nanos>) -> Option<Nanos> {
    Stats::of(times).map(|stats| stats.median)
}
