//! What each line of a traced program takes outside OpenCL.

use std::collections::BTreeMap;

use super::sheet::{Cell, Query, Sheet, Target, number, text};
use super::view::Kind;
use crate::capture::host::{HostTime, Split};
use crate::capture::{Capture, Share, host};
use crate::record::{Nanos, Site, Span, State};

pub const HOST_LINES: Kind = Kind {
    noun: "line",
    absent: "The host spends no time outside OpenCL here.",
    sort_by: "Host",
    descending: true,
    build,
};

struct Row {
    /// For time without a line, that of the call before it.
    site: Site,
    line: String,
    functions: String,
    time: Split,
    asleep_for: Option<State>,
}

fn host_time(capture: &Capture, span: Span) -> HostTime {
    host::host_report(capture, span).map(|report| report.time).unwrap_or_default()
}

fn rows(capture: &Capture, span: Span) -> Vec<Row> {
    let (host, mut rows) = (host_time(capture, span), Vec::new());
    for line in host.lines {
        let (functions, time, asleep_for) = (line.functions(), line.time, line.asleep_for);
        // The hottest function can change from one moment to the next, and the selection must not.
        let site = Site { function: String::new(), ..line.site };
        rows.push(Row { line: site.place(), site, functions, time, asleep_for });
    }
    for gap in host.unplaced {
        let (functions, time, asleep_for) =
            (crate::wording::where_unplaced(&gap, capture), gap.time, gap.asleep_for);
        let site = gap.after.or(gap.before).map(|id| capture.site(id).clone()).unwrap_or_default();
        let site = Site { function: functions.clone(), ..site };
        rows.push(Row { site, line: "unknown".into(), functions, time, asleep_for });
    }
    rows
}

fn build(capture: &Capture, query: &Query) -> Sheet {
    let columns = [
        text("Line", "The program's own line.", |_, row: &Row| Cell::text(&row.line)),
        text(
            "Hottest function",
            "What the line calls, and the deepest function under it that holds most of its time.",
            |_, row| Cell::text(&row.functions),
        ),
        number("Host", "Its time outside OpenCL calls, shared out by samples.", |_, row| {
            Cell::Time(row.time.total())
        }),
        number("Running", "The part in which it ran on a core.", |_, row| Cell::Time(row.time.cpu)),
        number("Asleep", "The part in which it slept or was blocked.", |_, row| Cell::Time(row.time.asleep)),
        text("Mostly for", "What it was asleep for.", |_, row| {
            row.asleep_for.map_or(Cell::Absent, |state| Cell::text(state.name()))
        }),
        number("No core", "The part in which it could have run, and had no core.", |capture, row| {
            let is_known = capture.host.watch.as_ref().is_some_and(|watch| watch.knows_waiting);
            Cell::time(is_known.then_some(row.time.waiting))
        }),
        number("Not seen", "The part that no sample saw.", |_, row| Cell::Time(row.time.unknown)),
    ];
    Sheet::build(capture, query, rows(capture, query.span), &columns, |row| {
        (Target::Line(row.site.clone()), Share::Host)
    })
}

/// The time of each line of a file, by its number.
pub fn costs(capture: &Capture, file: &str, span: Span) -> BTreeMap<u32, Nanos> {
    let mut costs = BTreeMap::new();
    for line in host_time(capture, span).lines {
        if let Some(number) = line.site.line.filter(|_| line.site.file.as_deref() == Some(file)) {
            costs.insert(number, line.time.total());
        }
    }
    costs
}

/// Why some or all of the time has no line. Empty if nothing stood in the way.
pub fn limits(capture: &Capture) -> String {
    match &capture.host.watch {
        None => "This recording has no samples of the host, so only the gaps between calls are known.".into(),
        Some(_) if capture.sites.is_empty() => "A trace made with --sites off has no lines.".into(),
        Some(watch) => watch.limits.join(" "),
    }
}
