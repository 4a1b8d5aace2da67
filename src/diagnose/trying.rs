//! What can be tried inside a traced program, and what a diagnosis makes of the results.

use itertools::Itertools;

use super::{Cost, Diagnosis, Difference, Finding, Verdict};
use crate::capture::{Basis, Capture, Frame, Stats};
use crate::record::fix::OPTIMISED;
use crate::record::{Fix, FixCalls, Nanos, Producer, Span};
use crate::units::{count, duration};

/// The fix that goes with a finding, unless it is on already.
pub(super) fn fix_for(capture: &Capture, finding: &Finding) -> Option<Fix> {
    // The costliest kernel among its calls, and whether its launches give a local size.
    let costliest = || {
        let launches = finding.calls.iter().filter_map(|&at| {
            let (call, command) = (capture.call(at)?, capture.command_of(capture.call(at)?)?);
            let has_size = capture.commands.shape(command)?.group_items() > 0;
            Some(((capture.kernel_name(call)?, has_size), command.run().map_or(1, Span::duration)))
        });
        launches
            .into_grouping_map()
            .sum()
            .into_iter()
            .max_by_key(|&(kernel, time)| (time, kernel))
            .map(|it| it.0)
    };
    let fix = match finding.rule {
        _ if capture.begin.producer != Producer::Tracer => return None,
        "rebuild" => Fix::Builds,
        "context-churn" => Fix::Contexts,
        "kernel-churn" => Fix::Kernels,
        "buffer-churn" => Fix::Buffers,
        "sync-per-op" => Fix::Waits,
        "small-work-group" => {
            let (kernel, _) = costliest().filter(|&(_, has_size)| has_size)?;
            Fix::Local { kernel: kernel.into(), size: Vec::new() }
        }
        "build-options" => Fix::Options { kernel: costliest()?.0.into(), text: OPTIMISED.into() },
        _ => return None,
    };
    (!capture.fixes.at(capture.now).contains(&fix.to_string())).then_some(fix)
}

/// Such as `The fix builds applied to 30 calls, and left 2 alone: an included file has changed (2).`
pub fn fix_calls(calls: &FixCalls) -> String {
    let reasons = calls.refused.iter().sorted_by_key(|(_, calls)| std::cmp::Reverse(**calls));
    let reasons = reasons.map(|(reason, calls)| format!("{reason} ({calls})")).join("; ");
    let (fix, applied, refused) = (&calls.fix, count(calls.applied, "call"), calls.refused_calls());
    match (calls.applied, refused) {
        (0, 0) => format!("The fix `{fix}` never applied: no call came up that it could change."),
        (0, _) => {
            format!("The fix `{fix}` never applied. It left {} alone: {reasons}.", count(refused, "call"))
        }
        (_, 0) => format!("The fix `{fix}` applied to {applied}."),
        _ => format!("The fix `{fix}` applied to {applied}, and left {refused} alone: {reasons}."),
    }
}

/// What the last change of fixes in a running program did to its frames.
pub(super) fn last_change(capture: &Capture, stretch: Span) -> Option<String> {
    let last = capture.frames_touching(stretch).last()?.index;
    let [.., before, after] = &capture.marks[..capture.marks.partition_point(|mark| mark.frame <= last)]
    else {
        return None;
    };
    let times = |frames: std::ops::Range<u32>| {
        let steady = frames
            .filter_map(|index| capture.frame(index))
            .filter(|frame| !frame.warm_up && !frame.disturbed);
        Some(steady.map(Frame::active).collect_vec()).filter(|times| times.len() > 1)
    };
    // The change fell within the last frame before its mark.
    let (old, new) = (times(before.frame..after.frame - 1)?, times(after.frame..last + 1)?);
    let difference = Difference::of_series(&old, &new, Stats::mean)?;
    let [old, new] = [difference.before, difference.after].map(duration);
    let text = format!(
        "With {}: {old} → {new} a frame, {}; output unchecked.",
        after.change,
        difference.verdict().name()
    );
    (capture.begin.producer == Producer::Tracer).then_some(text)
}

/// What an experiment has shown of a change.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    /// Empty for a change to the environment.
    pub fixes: Vec<Fix>,
    /// It is made of several that were measured alone.
    pub is_combined: bool,
    pub difference: Difference,
    pub basis: Basis,
    /// Its output is the same, or close.
    pub is_proven: bool,
    /// Its output is known to differ.
    pub is_wrong: bool,
    /// Such as `Keeping built programs: 161 → 27 ms a frame, same output.`
    pub sentence: String,
}

impl Measurement {
    /// The part of the time that it wins.
    fn gain(&self) -> f64 {
        -self.difference.percent().unwrap_or(0.0) / 100.0
    }
}

impl Diagnosis {
    /// Puts measured gains in place of the findings' estimates, and the largest into the verdict.
    pub fn take_in(&mut self, measurements: &[Measurement]) {
        let sound =
            || measurements.iter().filter(|it| !it.is_wrong && it.difference.verdict() != Verdict::TooNoisy);
        for finding in &mut self.findings {
            let Some(fix) = &finding.to_try else { continue };
            let is_its = |it: &&Measurement| {
                it.basis == self.basis
                    && it.fixes.contains(fix)
                    && (!it.is_combined || it.fixes.len() == fix.with_companions().len())
            };
            let Some(measured) = sound().filter(is_its).max_by_key(|it| it.fixes.len()) else { continue };
            let gain = if measured.difference.is_gain() { measured.gain() } else { 0.0 };
            finding.cost = Cost::Measured((gain * self.frame_time as f64) as Nanos);
            finding.stake = finding.cost.stake();
            finding.evidence = format!("Measured by trying it. {}", measured.sentence);
        }
        super::rank(&mut self.findings);
        let gains =
            || sound().filter(|it| it.difference.is_gain()).sorted_by(|a, b| b.gain().total_cmp(&a.gain()));
        let largest = gains().next().into_iter().chain(gains().find(|it| it.is_proven)).dedup();
        let proofs = largest.map(|it| &it.sentence).join(" ");
        if !proofs.is_empty() {
            self.verdict = format!("{proofs} {}", self.verdict);
        }
    }
}
