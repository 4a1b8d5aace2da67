//! Verdicts: findings from a capture's records, experiments that measure fixes, and comparison.

mod batches;
mod compare;
mod dialect;
mod difference;
mod finding;
mod rules;
mod spans;
mod spread;
mod study;
#[cfg(test)]
mod tests;

pub mod rerun;
pub mod tune;
pub mod whatif;

pub use batches::{BatchError, Batches};
pub use compare::{Compared, Comparison, Side, compare};
pub use difference::{Difference, Verdict};
pub use finding::{Cost, Finding, Severity};
pub use spread::Spread;
pub use study::Scope;

use crate::capture::Capture;

/// How an experiment reports, and is stopped.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    /// Gets the fraction that is done, and what is being run.
    pub progress: &'a dyn Fn(f32, &str),
    /// Is asked several times a second.
    pub cancelled: &'a dyn Fn() -> bool,
}

/// What is wrong in the latest stretch of equal settings within `scope`, costliest first.
pub fn findings(capture: &Capture, scope: Scope) -> Vec<Finding> {
    let mut study = study::Study::new(capture, scope);
    let apply_rules =
        |study: &mut study::Study| rules::ALL.iter().flat_map(|rule| rule(study)).collect::<Vec<_>>();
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
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.rank(study.negligible()), finding.severity)));
    findings
}
