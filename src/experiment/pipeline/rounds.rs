//! Runs candidates in turn with the baseline, and checks their output against it.

use std::ops::Range;
use std::time::Duration;

use super::candidates::Candidate;
use super::{PipelineReport, rates};
use crate::capture::{Frame, Stats};
use crate::diagnose::Difference;
use crate::engine::Settings;
use crate::experiment::{BatchError, Batches, Output, Schedule, Turns};
use crate::record::Nanos;

const SCHEDULE: Schedule = Schedule { least_rounds: 3, most_rounds: 12, budget: Duration::from_secs(25) };
const AS_THEY_ARE: &str = "the settings as they are";
const RUN_NS: Nanos = 80_000_000;
/// Every run starts with this many frames, the last of which gives the output that is compared.
const LEAD_FRAMES: u32 = 3;
/// A pipeline fills and drains over this many frames at each end of a run.
const RAMP_FRAMES: usize = 2;
const MOST_FRAMES: Nanos = 1_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    pub label: String,
    /// The user's settings with the change made.
    pub settings: Settings,
    /// The frame time without and with the change, or why it could not be run.
    pub result: Result<Difference, String>,
    pub output: Output,
}

impl Trial {
    /// Really faster, with the same output.
    pub fn wins(&self) -> bool {
        self.output == Output::Same && self.result.as_ref().is_ok_and(Difference::is_gain)
    }
}

pub struct VariantRunner<'a> {
    pub batches: Batches<'a>,
    base: &'a Settings,
    preload: u32,
    pub progress: &'a dyn Fn(f32, &str),
    baselines: Vec<Nanos>,
}

/// One run's frame time, the digest of its output, and the frames that it timed.
pub struct Run {
    pub time: Nanos,
    digest: u32,
    frames: Vec<Frame>,
}

impl<'a> VariantRunner<'a> {
    pub fn new(
        batches: Batches<'a>,
        base: &'a Settings,
        preload: u32,
        progress: &'a dyn Fn(f32, &str),
    ) -> Self {
        Self { batches, base, preload, progress, baselines: Vec::new() }
    }

    pub fn baseline(&self) -> Nanos {
        Stats::median_of(self.baselines.iter().copied()).unwrap_or(0)
    }

    /// Warms the settings up, then times as many frames as fit a run.
    pub fn run(&mut self, settings: &Settings) -> Result<Run, BatchError> {
        self.batches.configure(&Settings { preload: Some(self.preload), ..settings.clone() });
        let (lead, digest) = self.batches.run(LEAD_FRAMES)?;
        // Frames that are in flight together cannot be told apart, so a guess from them is only a start.
        let in_flight = lead.windows(2).any(|pair| pair[1].calls_span().start < pair[0].span.end);
        let mut guess = lead.last().map_or(0, Frame::active);
        if in_flight {
            guess = self.batches.run(LEAD_FRAMES)?.0.iter().map(Frame::active).sum::<Nanos>()
                / Nanos::from(LEAD_FRAMES);
        }
        let ramp = if in_flight { RAMP_FRAMES } else { 0 };
        let count = (RUN_NS / guess.max(1)).clamp(if guess > RUN_NS { 1 } else { 3 }, MOST_FRAMES) as usize;
        let frames = self
            .batches
            .run((count + 2 * ramp) as u32)?
            .0
            .iter()
            .skip(ramp)
            .take(count)
            .copied()
            .collect::<Vec<_>>();
        // Results of frames in flight come in bursts, so only their mean is the rate.
        let time = Stats::of(frames.iter().map(Frame::active))
            .map_or(0, |stats| if in_flight { stats.mean() } else { stats.median });
        Ok(Run { time, digest, frames })
    }

    /// Runs the settings as they are, and starts the report with what that shows.
    pub fn calibrate(&mut self) -> Result<PipelineReport, BatchError> {
        (self.progress)(0.0, AS_THEY_ARE);
        let run = self.run(self.base)?;
        self.baselines.push(run.time);
        let capture = self.batches.capture();
        Ok(PipelineReport {
            device: capture.main_device().cloned().unwrap_or_default(),
            input: self
                .batches
                .input
                .ok_or_else(|| BatchError::Refused("the source has no frames".into()))?,
            baseline: run.time,
            trials: Vec::new(),
            skipped: Vec::new(),
            best: None,
            cpu: None,
            sizes: Vec::new(),
            limits: None,
            rates: rates::of_frames(capture, &run.frames, &self.batches.stages),
        })
    }

    /// Measures each candidate against the baseline, keeping their order. `part` is this step's share of the
    /// progress.
    pub fn trials(&mut self, candidates: Vec<Candidate>, part: Range<f32>) -> Result<Vec<Trial>, BatchError> {
        let turns = Turns::take_all(candidates.len(), SCHEDULE, |turn, done| {
            let (label, settings) =
                turn.map_or((AS_THEY_ARE, self.base), |n| (&candidates[n].0, &candidates[n].1));
            (self.progress)(part.start + done * (part.end - part.start), label);
            match self.run(settings) {
                Err(BatchError::Refused(reason)) if turn.is_some() => Ok(Err(reason)),
                other => other.map(|run| Ok((run.time, run.digest))),
            }
        })?;
        self.baselines.extend(turns.originals.iter().map(|&(time, _)| time));
        let trials = candidates.into_iter().zip(&turns.variants).map(|((label, settings), tally)| {
            let is_same = tally.pairs.iter().all(|((_, before), (_, after))| before == after);
            let output = if is_same { Output::Same } else { Output::Differs };
            Trial { label, settings, result: tally.difference(), output }
        });
        Ok(trials.collect())
    }
}
