//! Batches of frames of a steady length, and the times read from their records.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::capture::{CallEntry, Frame, Stats};
use crate::engine::Settings;
use crate::engine::worker::StageInfo;
use crate::experiment::{BatchError, Batches};
use crate::record::{Api, Nanos};

/// Enough frames for every cost that does not recur.
const WARM_UP_FRAMES: u32 = 4;
/// A pipeline fills and drains over this many frames at each end of a batch.
const RAMP_FRAMES: usize = 3;
const ROUNDS: usize = 5;
const BATCH_FRAMES: Range<u32> = 9..3_000;

pub struct Session {
    pub batches: Batches<'static>,
    batch_time: Duration,
    batch_frames: u32,
}

/// The medians of one stage.
pub struct StageTimes {
    pub stage: StageInfo,
    /// From the host's first call until its wait returns.
    pub wall: Option<Nanos>,
    pub device: Option<Nanos>,
}

impl Session {
    pub fn start(
        settings: &Settings,
        copy_preloaded: bool,
        batch_time: Duration,
    ) -> Result<Self, BatchError> {
        Ok(Self {
            batches: Batches::start(settings, copy_preloaded, &|| false)?,
            batch_time,
            batch_frames: 0,
        })
    }

    /// Switches to `settings`, warms them up, and finds how many frames fill a batch.
    pub fn configure(&mut self, settings: &Settings) -> Result<(), BatchError> {
        self.batches.configure(settings);
        self.batches.run(WARM_UP_FRAMES)?;
        let started = Instant::now();
        self.batches.run(WARM_UP_FRAMES)?;
        let frames = self.batch_time.div_duration_f64(started.elapsed() / WARM_UP_FRAMES) as u32;
        self.batch_frames = frames.clamp(BATCH_FRAMES.start, BATCH_FRAMES.end);
        Ok(())
    }

    /// The mean time between results, over one batch.
    pub fn frame_time(&mut self) -> Result<Option<Nanos>, BatchError> {
        let frames = self.batches.run(self.batch_frames)?.0;
        let steady = frames.get(RAMP_FRAMES..frames.len().saturating_sub(RAMP_FRAMES)).unwrap_or_default();
        Ok(Stats::of(steady.iter().map(Frame::wall)).map(|stats| stats.mean()))
    }

    /// The median of several batches' frame times.
    pub fn steady_frame_time(&mut self, settings: &Settings) -> Result<Option<Nanos>, BatchError> {
        self.configure(settings)?;
        let rounds: Vec<_> = (0..ROUNDS).map(|_| self.frame_time()).collect::<Result<_, _>>()?;
        Ok(Stats::median_of(rounds.into_iter().flatten()))
    }

    /// The chain's last stage over one batch, if it has one. The strategy must wait after each op.
    pub fn last_stage(&mut self) -> Result<Option<StageTimes>, BatchError> {
        let frames = self.batches.run(self.batch_frames)?.0.to_vec();
        let capture = self.batches.capture();
        let (mut walls, mut devices) = (Vec::new(), Vec::new());
        for frame in &frames {
            let calls: Vec<_> = capture.calls_of(frame).map(|(_, call)| call).collect();
            let stage = calls_of_last_stage(&calls);
            walls.extend(
                stage.first().zip(stage.last()).map(|(first, last)| last.span.end - first.span.start),
            );
            let commands = stage.iter().filter_map(|call| capture.command_of(call));
            devices.extend(commands.map(|command| Some(command.run()?.duration())).sum::<Option<Nanos>>());
        }
        let stage = self.batches.stages.last().cloned();
        Ok(stage.map(|stage| StageTimes {
            stage,
            wall: Stats::median_of(walls),
            device: Stats::median_of(devices),
        }))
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
