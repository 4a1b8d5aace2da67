//! Runs candidates in turn with the baseline, and checks their output against it.

use std::ops::Range;

use super::candidates::Candidate;
use super::{Report, rates};
use crate::capture::{Frame, Stats};
use crate::diagnose::Difference;
use crate::diagnose::batches::{BatchError, Batches};
use crate::engine::Settings;

use crate::record::Nanos;

const ROUNDS: usize = 5;
/// A difference this many times its spread is settled after `FEWEST_ROUNDS`.
const CLEAR: Nanos = 5;
const FEWEST_ROUNDS: usize = 3;
/// The baseline is run again after this many candidates.
const BETWEEN_BASELINES: usize = 4;
const RUN_NS: Nanos = 80_000_000;
/// Every run starts with this many frames, the last of which gives the output that is compared.
const LEAD_FRAMES: u32 = 3;
/// A pipeline fills and drains over this many frames at each end of a run.
const RAMP_FRAMES: usize = 2;
const MOST_FRAMES: Nanos = 1_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    /// Bit for bit, in every run.
    Same,
    Differs,
}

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

pub struct Lab<'a> {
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

impl<'a> Lab<'a> {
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
    pub fn calibrate(&mut self) -> Result<Report, BatchError> {
        (self.progress)(0.0, "the settings as they are");
        let run = self.run(self.base)?;
        self.baselines.push(run.time);
        let capture = self.batches.capture();
        Ok(Report {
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
        let mut pairs = vec![Vec::new(); candidates.len()];
        let start =
            |(label, settings)| Trial { label, settings, result: Err(String::new()), output: Output::Same };
        let mut trials: Vec<_> = candidates.into_iter().map(start).collect();
        let mut open: Vec<_> = (0..trials.len()).collect();
        for round in 0..ROUNDS {
            for (number, group) in open.chunks(BETWEEN_BASELINES).enumerate() {
                let baseline = self.run(self.base)?;
                self.baselines.push(baseline.time);
                for (position, &n) in group.iter().enumerate() {
                    let done = (round as f32
                        + (number * BETWEEN_BASELINES + position) as f32 / open.len() as f32)
                        / ROUNDS as f32;
                    (self.progress)(part.start + done * (part.end - part.start), &trials[n].label);
                    trials[n].result = match self.run(&trials[n].settings) {
                        Ok(run) => {
                            pairs[n].push((baseline.time, run.time));
                            if run.digest != baseline.digest {
                                trials[n].output = Output::Differs;
                            }
                            Difference::of_pairs(&pairs[n]).ok_or_else(String::new)
                        }
                        Err(BatchError::Refused(reason)) => Err(reason),
                        Err(other) => return Err(other),
                    };
                }
            }
            let settled = |result: &Difference| {
                round + 1 >= FEWEST_ROUNDS && result.change().abs() > CLEAR * result.spread
            };
            open.retain(|&n| trials[n].result.as_ref().is_ok_and(|result| !settled(result)));
        }
        Ok(trials)
    }
}
