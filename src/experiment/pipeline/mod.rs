//! Experiments on a pipeline: one change at a time, in alternating runs on the same frames.

mod candidates;
mod fix;
mod page;
mod rates;
mod rounds;
mod sizes;

pub use fix::{FixTrial, try_fix};
pub use rounds::Trial;
pub use sizes::{BreakEven, SizePoint};

use super::{BatchError, Batches, Watch};
use crate::engine::worker::measure_limits;
use crate::engine::{Limits, REFERENCE, Settings};
use crate::picture::Layout;
use crate::record::{Device, DeviceKind, Nanos};
use rates::Rate;
use rounds::VariantRunner;

/// How many of the user's frames the runs loop over.
const PRELOADED_FRAMES: u32 = 4;

/// What the experiments are asked to do.
#[derive(Clone, Debug)]
pub struct Plan {
    pub settings: Settings,
    /// Other settings to try, with a name for each, such as a scenario's fix.
    pub extra: Vec<(String, Settings)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PipelineReport {
    pub device: Device,
    pub input: Layout,
    /// The frame time of the settings as they are.
    pub baseline: Nanos,
    /// One change each, the largest gain first.
    pub trials: Vec<Trial>,
    /// What was not measured, each with the reason.
    pub skipped: Vec<String>,
    /// The fastest combination with the same output. None if nothing beats the settings as they are.
    pub best: Option<Trial>,
    /// The CPU reference.
    pub cpu: Option<Trial>,
    /// The best settings and the CPU reference on the built-in scene, smallest first.
    pub sizes: Vec<SizePoint>,
    pub limits: Option<Limits>,
    /// The stages and transfers of the settings as they are.
    pub rates: Vec<Rate>,
}

impl PipelineReport {
    pub fn break_even(&self) -> Option<BreakEven> {
        sizes::break_even(&self.sizes)
    }
}

/// Runs the experiments in a worker of their own.
pub fn what_if(plan: &Plan, Watch { progress, cancelled, .. }: Watch) -> Result<PipelineReport, BatchError> {
    let base = &plan.settings;
    let preload = base.preload.unwrap_or(PRELOADED_FRAMES);
    let mut runner =
        VariantRunner::new(Batches::start(base, base.preload.is_none(), cancelled)?, base, preload, progress);
    let mut report = runner.calibrate()?;
    let on_device = report.device.kind != DeviceKind::Reference;
    let shared_memory = report.device.shared_memory == Some(true);

    let mut changes = plan.extra.clone();
    changes.extend(candidates::op_variants(base, report.input));
    if on_device {
        let (switches, skipped) = candidates::single_switches(base, shared_memory);
        changes.extend(switches);
        changes
            .push(("the CPU reference".into(), Settings { device: Some(REFERENCE.into()), ..base.clone() }));
        report.skipped = skipped;
    }
    report.trials = runner.trials(changes, if on_device { 0.0..0.65 } else { 0.0..1.0 })?;
    report.baseline = runner.baseline();
    share_baseline(&mut report.trials, report.baseline);
    report.cpu = report.trials.pop_if(|_| on_device);
    report
        .trials
        .sort_by_key(|trial| trial.result.as_ref().map_or(Nanos::MAX, |difference| difference.change()));

    let combinations =
        if on_device { candidates::combinations(base, &report.trials, shared_memory) } else { Vec::new() };
    let mut combined = runner.trials(combinations, 0.65..0.8)?;
    share_baseline(&mut combined, report.baseline);
    let winners = combined.iter().chain(&report.trials).filter(|trial| trial.wins());
    report.best = winners.min_by_key(|trial| trial.result.as_ref().ok().map(|result| result.after)).cloned();
    report.skipped.extend(runner.batches.busy_remark());
    if on_device {
        let best = report.best.as_ref().map_or(base, |best| &best.settings);
        report.sizes = sizes::sweep(&mut runner, best, report.input, 0.8..0.97)?;
        drop(runner);
        progress(0.97, "the device's limits");
        match measure_limits(base.device.clone(), report.input.bytes()) {
            Ok(limits) => report.limits = Some(limits),
            Err(error) => report.skipped.push(format!("The device's limits could not be measured: {error}")),
        }
    }
    Ok(report)
}

/// Each trial was paired with other runs of the baseline. Their times can be compared only against one.
fn share_baseline(trials: &mut [Trial], baseline: Nanos) {
    for result in trials.iter_mut().filter_map(|trial| trial.result.as_mut().ok()) {
        *result = result.rescaled(baseline);
    }
}
