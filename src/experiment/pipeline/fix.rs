//! Measures a scenario's fix against its fault, and so answers its question.

use super::rounds::VariantRunner;
use super::{PRELOADED_FRAMES, share_baseline};
use crate::diagnose::{Difference, Verdict};
use crate::engine::{REFERENCE, Settings};
use crate::experiment::{BatchError, Batches, Output, Watch};
use crate::record::{DeviceKind, Nanos};
use crate::units::duration;

#[derive(Clone, Debug, PartialEq)]
pub struct FixTrial {
    pub device: String,
    pub frame: Difference,
    pub output: Output,
    /// A frame of the CPU reference, unless that is the device.
    pub cpu: Option<Nanos>,
}

/// Runs the two in turn and flat out, on the same frames.
pub fn try_fix(faulty: &Settings, fixed: &Settings, watch: Watch) -> Result<FixTrial, BatchError> {
    let batches = Batches::start(faulty, faulty.preload.is_none(), watch.cancelled)?;
    let mut runner =
        VariantRunner::new(batches, faulty, faulty.preload.unwrap_or(PRELOADED_FRAMES), watch.progress);
    let device = runner.calibrate()?.device;
    let mut candidates = vec![("the fix".into(), fixed.clone())];
    if device.kind != DeviceKind::Reference {
        candidates
            .push(("the CPU reference".into(), Settings { device: Some(REFERENCE.into()), ..fixed.clone() }));
    }
    let mut trials = runner.trials(candidates, 0.0..1.0)?;
    share_baseline(&mut trials, runner.baseline());
    let fix = trials.remove(0);
    let cpu = trials.pop().and_then(|trial| trial.result.ok()).map(|result| result.after);
    Ok(FixTrial {
        device: device.name,
        frame: fix.result.map_err(BatchError::Refused)?,
        output: fix.output,
        cpu,
    })
}

impl FixTrial {
    /// To a question that asks whether the fault costs time.
    pub fn answer(&self) -> &'static str {
        match self.frame.verdict() {
            Verdict::Faster if self.frame.percent() > Some(-10.0) => "Only a little.",
            Verdict::Faster => "Yes.",
            Verdict::Slower | Verdict::NoDifference => "No, not on this device.",
            Verdict::TooNoisy => "Unknown: the machine was too noisy to tell.",
        }
    }

    pub fn evidence(&self) -> String {
        let [before, after] = [self.frame.before, self.frame.after].map(duration);
        let output =
            if self.output == Output::Same { "The output is the same" } else { "The output differs" };
        let cpu =
            self.cpu.map(|time| format!(" Plain CPU code takes {}.", duration(time))).unwrap_or_default();
        format!("{before} → {after} a frame with the fix: {}. {output}.{cpu}", self.frame.text())
    }
}
