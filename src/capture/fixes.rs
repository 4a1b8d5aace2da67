//! The fixes that were on in a trace, and the marks where they changed.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Capture;
use crate::record::{FixCalls, Mark, Nanos, Plan};

#[derive(Default)]
pub struct Fixes {
    /// In order of time.
    pub plans: Vec<Plan>,
    /// By the kind of fix.
    pub calls: BTreeMap<String, FixCalls>,
}

impl Fixes {
    pub(super) fn add_plan(&mut self, plan: Plan) {
        self.plans.truncate(self.plans.partition_point(|earlier| earlier.at < plan.at));
        self.plans.push(plan);
    }

    pub(super) fn add_calls(&mut self, calls: &FixCalls) {
        let new = || FixCalls { fix: calls.fix.clone(), ..FixCalls::default() };
        self.calls.entry(calls.fix.clone()).or_insert_with(new).add(calls);
    }

    /// Those that were on at a time.
    pub fn at(&self, time: Nanos) -> &[String] {
        self.plans.iter().rfind(|plan| plan.at <= time).map_or(&[], |plan| &plan.fixes)
    }

    /// What each fix that has ever been on has done, even if that is nothing.
    pub fn all_calls(&self) -> Vec<FixCalls> {
        let kinds = self.plans.iter().flat_map(|plan| &plan.fixes).filter_map(|fix| fix.split(':').next());
        let calls_of = |kind: &str| {
            self.calls
                .get(kind)
                .cloned()
                .unwrap_or_else(|| FixCalls { fix: kind.into(), ..FixCalls::default() })
        };
        kinds.unique().map(calls_of).collect()
    }
}

/// Such as `builds on, waits off`.
fn change(before: &[String], after: &[String]) -> String {
    let on = after.iter().filter(|fix| !before.contains(fix)).map(|fix| format!("{fix} on"));
    on.chain(before.iter().filter(|fix| !after.contains(fix)).map(|fix| format!("{fix} off"))).join(", ")
}

/// A trace's frames are found and may be cut anew, so its marks are worked out from them. A mark stands at the
/// first frame that began after the change.
pub(super) fn mark_changes_of_fixes(capture: &mut Capture) {
    if capture.fixes.plans.iter().all(|plan| plan.at == 0) {
        return;
    }
    let mut marks = vec![(0, capture.fixes.at(0))];
    for plan in capture.fixes.plans.iter().filter(|plan| plan.at > 0) {
        let next = capture.frames().partition_point(|frame| frame.calls.start < plan.at);
        if let Some(frame) = capture.frames().get(next) {
            marks.pop_if(|(last, _)| *last == frame.index);
            marks.push((frame.index, &plan.fixes));
        }
    }
    marks.dedup_by_key(|(_, fixes)| *fixes);
    let mark = |(n, &(frame, fixes)): (usize, &(u32, &[String]))| Mark {
        frame,
        change: n.checked_sub(1).map(|last| change(marks[last].1, fixes)).unwrap_or_default(),
        switches: vec![("fixes".into(), if fixes.is_empty() { "none".into() } else { fixes.join(", ") })],
        ..Mark::default()
    };
    capture.marks = marks.iter().enumerate().map(mark).collect();
}
