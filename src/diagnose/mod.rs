//! Verdicts: findings from a capture's records, and comparison. Nothing here runs anything.

mod changes;
mod compare;
mod dialect;
mod difference;
mod finding;
mod rules;
mod spans;
mod study;
#[cfg(test)]
mod tests;
mod trying;
mod verdict;

pub use changes::{FindingChange, LineChange, finding_changes, line_changes};
pub use compare::{Compared, Comparison, Side, compare};
pub use dialect::main_library;
pub use difference::{Difference, FLOOR_DIVISOR, Verdict};
pub use finding::{Cost, Finding, Place, Precedence, Role, Severity};
pub use rules::machine_busy::remark as busy_remark;
pub use study::{Scope, lowercased};
pub use trying::{Measurement, fix_calls};

use crate::capture::{Basis, Capture, FrameSet, frame_set};
use crate::record::Nanos;

#[derive(Clone)]
pub struct Diagnosis {
    /// One sentence: what sets the pace, the cause, the line, and what is at stake.
    pub verdict: String,
    /// What the costs are given for, and how long that takes.
    pub basis: Basis,
    pub frame_time: Nanos,
    /// Most at stake first.
    pub findings: Vec<Finding>,
    /// Sentences on what tracing has missed or changed.
    pub caveats: Vec<String>,
}

fn apply_rules(study: &mut study::Study) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in rules::ALL {
        findings.extend(rule(study));
        // What leads whatever it costs, such as a leak, counts only with a price.
        let is_costly = |it: &Finding| {
            it.severity == Severity::Problem
                && (it.precedence == Precedence::ByStake || it.stake > Some(study.frame_time / 4))
        };
        study.has_costly_fault = findings.iter().any(is_costly);
    }
    findings
}

/// What is wrong in the latest stretch of equal settings within `scope`.
pub fn diagnose(capture: &Capture, scope: Scope) -> Diagnosis {
    let stretch = scope.latest_stretch(capture);
    let set = frame_set::frame_set(capture, stretch);
    let mut study = study::Study::new(capture, &set, scope.most_calls);
    let mut findings = apply_rules(&mut study);
    // A cost that looked harmless beside a larger fault may be the next to mend, which only the whole bill
    // shows.
    let was_misjudged = |finding: &Finding| match (finding.severity, finding.cost) {
        (Severity::Harmless, Cost::Measured(cost) | Cost::Estimated(cost)) => {
            study.severity(cost) != Severity::Harmless
        }
        _ => false,
    };
    if findings.iter().any(was_misjudged) {
        study.start_over();
        findings = apply_rules(&mut study);
    }
    for finding in &mut findings {
        finding.to_try = trying::fix_for(capture, finding);
    }
    rank(&mut findings);
    let verdict = verdict::sentence(&study, &findings);
    let caveats = [
        trying::last_change(capture, stretch),
        incompleteness(capture),
        study.timing_caveat(&set),
        copying(capture, &set),
    ];
    let caveats = caveats.into_iter().flatten().collect();
    Diagnosis { verdict, basis: study.basis, frame_time: study.frame_time, findings, caveats }
}

fn rank(findings: &mut [Finding]) {
    findings.sort_by_key(|it| (it.precedence, std::cmp::Reverse((it.stake.unwrap_or(0), it.severity))));
}

/// Only where the frames that it slowed could not be left out.
fn copying(capture: &Capture, set: &FrameSet) -> Option<String> {
    set.frames().find(|frame| frame.disturbed)?;
    let time = crate::units::duration(set.mean(|frame| Some(capture.disturbances.time_in(frame.span)))?);
    Some(format!("The host's time holds {time} in which pictures were copied for the window."))
}

fn incompleteness(capture: &Capture) -> Option<String> {
    capture.traced.incomplete_from()?;
    let names: Vec<_> =
        capture.traced.extensions().filter(|it| it.can_enqueue).map(|it| it.name.clone()).collect();
    Some(format!(
        "The trace is incomplete: the program can queue work through {}, which is not recorded. Waits that no \
         recorded command explains count as unknown.",
        crate::units::listed(&names)
    ))
}
