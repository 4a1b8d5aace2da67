//! What differs between two sides of a comparison, by line and by finding.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Cost, Scope, Severity, Side, diagnose};
use crate::capture::{Basis, frame_set, sites};
use crate::record::{Nanos, Site, SiteId};

pub struct LineChange {
    /// As the later side has it, if it does.
    pub site: Site,
    /// Its cost in a frame, or in the run. None where it made no call.
    pub costs: [Option<Nanos>; 2],
}

pub struct FindingChange {
    pub title: String,
    /// None where it was not found, or was harmless.
    pub costs: [Option<Cost>; 2],
}

/// The largest change first. Empty if a side's calls have left memory.
///
/// Editing a program moves its lines. So a line is known by its file, the function that it calls, and how many
/// earlier lines of that file call the same.
pub fn line_changes(sides: [Side; 2], basis: Basis) -> Vec<LineChange> {
    let mut lines = BTreeMap::new();
    for (n, Side { capture, span }) in sides.into_iter().enumerate() {
        let set = if basis == Basis::Run {
            frame_set::as_one_run(capture, span)
        } else {
            frame_set::frame_set(capture, span)
        };
        let (spans, frames @ 1..) = set.calls_in_memory() else { return Vec::new() };
        let totals =
            (0..).map(SiteId).zip(sites::site_totals_over(capture, &spans)).filter(|(_, it)| it.calls > 0);
        let costs = totals.map(|(id, it)| (capture.site(id), it.cost(id) / frames as Nanos));
        for (name, mut alike) in
            costs.into_group_map_by(|(site, _)| (site.file.clone(), site.function.clone()))
        {
            alike.sort_by_key(|(site, _)| site.line);
            for (rank, (site, cost)) in alike.into_iter().enumerate() {
                let new = || LineChange { site: site.clone(), costs: [None; 2] };
                let line = lines.entry((name.clone(), rank)).or_insert_with(new);
                (line.site, line.costs[n]) = (site.clone(), Some(cost));
            }
        }
    }
    let change = |line: &LineChange| (line.costs[1].unwrap_or(0) - line.costs[0].unwrap_or(0)).abs();
    lines.into_values().sorted_by_key(|line| std::cmp::Reverse(change(line))).collect()
}

/// In the earlier side's order, and then those that are new.
pub fn finding_changes(sides: [Side; 2]) -> Vec<FindingChange> {
    let mut changes = Vec::<(&str, FindingChange)>::new();
    for (n, Side { capture, span }) in sides.into_iter().enumerate() {
        let findings = diagnose(capture, Scope { span, ..Scope::LIVE }).findings;
        for finding in findings.into_iter().filter(|finding| finding.severity != Severity::Harmless) {
            let known = changes.iter().position(|(rule, it)| *rule == finding.rule && it.costs[n].is_none());
            let position = known.unwrap_or_else(|| {
                changes.push((finding.rule, FindingChange { title: finding.title, costs: [None; 2] }));
                changes.len() - 1
            });
            changes[position].1.costs[n] = Some(finding.cost);
        }
    }
    changes.into_iter().map(|(_, change)| change).collect()
}
