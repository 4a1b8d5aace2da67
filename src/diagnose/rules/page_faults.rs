//! `page-faults`: transfers and kernels that pay for touching the program's memory for the first time.
//!
//! Where fresh buffers are the cause, `buffer-churn` or `leak` carries the cost instead. Billed: an estimate, the
//! faults times what one costs on this machine.

use itertools::Itertools;

use crate::capture::Basis;
use crate::diagnose::study::{Draft, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::record::{CommandKind, Nanos};
use crate::units::duration;

/// In a run, a line must do it this often. Memory has to be touched once.
const FEWEST_IN_A_RUN: usize = 3;

/// The faults of new memory objects are left to the rules on what makes those.
pub fn check(study: &mut Study) -> Vec<Finding> {
    let mut faults = study.faults.clone();
    faults.retain(|faults| faults.fresh.is_empty() && faults.seen.command.is_some());
    if study.basis == Basis::Run {
        let counts = faults.iter().counts_by(|faults| faults.seen.call.site());
        faults.retain(|faults| counts[&faults.seen.call.site()] >= FEWEST_IN_A_RUN);
    }
    let calls = faults.iter().map(|faults| faults.seen).dedup_by(|a, b| a.at == b.at).collect_vec();
    let pieces = faults.iter().map(|faults| faults.piece).collect_vec();
    let time = study.measure(pieces.iter().copied(), Under::Nothing).time;
    if !study.recur(&calls) || study.severity(time) == Severity::Harmless {
        return Vec::new();
    }
    let bill = study.bill(pieces, Under::Nothing);
    let count: f64 = faults.iter().map(|faults| faults.count).sum();
    let count_of = |kinds: &[CommandKind]| -> f64 {
        faults.iter().filter(|it| kinds.iter().any(|&kind| it.seen.is(kind))).map(|it| it.count).sum()
    };
    let (title, who) = if count_of(&[CommandKind::Read, CommandKind::MapRead]) * 2.0 > count {
        ("Results are read into memory that has never been touched", "Downloads")
    } else if count_of(&[CommandKind::Kernel]) * 2.0 > count {
        ("Kernels work on memory that has never been touched", "Kernels")
    } else {
        ("Transfers use memory that has never been touched", "Transfers")
    };
    let each = bill.time as f64 / study.in_a_frame(count as Nanos).max(1) as f64;
    let finding = study.finding(Draft {
        rule: "page-faults",
        title: title.into(),
        role: Role::Fault,
        cost: Cost::Estimated(bill.time),
        bill: Some(&bill),
        calls: &calls,
        summary: format!("{who} take {}. That is about {}.", study.count_of(&faults), study.part(bill.time)),
        evidence: format!(
            "For each, the system has to find a page and clear it. They are priced at {} each, by the \
             threads' time in the system's kernel.",
            duration(each as Nanos)
        ),
    });
    vec![study.advise(finding, Topic::PageFaults)]
}
