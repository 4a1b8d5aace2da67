//! The tables of kernels and of calls.

use std::collections::BTreeMap;

use super::sheet::{Cell, Query, Sheet, Target, number, text};
use super::view::Kind;
use crate::capture::{Capture, ShapeRow, Share, Stats, by_shape, kernels};
use crate::record::{Api, Nanos};
use crate::ui::spotlight::Group;

const MEDIAN: &str = "Half of them took less.";
const P95: &str = "95% of them took less.";

pub const KERNELS: Kind = Kind {
    noun: "kernel",
    absent: "Nothing was launched here.",
    sort_by: "Total",
    descending: true,
    build: kernels,
};
pub const CALLS: Kind = Kind {
    noun: "function",
    absent: "No call was made here.",
    sort_by: "Total",
    descending: true,
    build: calls,
};

fn kernels(capture: &Capture, query: &Query) -> Sheet {
    let columns = [
        text("Kernel", "", |_, row: &ShapeRow| Cell::text(&row.kernel)),
        number("Count", "Its launches in this shape.", |_, row| Cell::Count(row.launches)),
        number("Total", "Its time on the device, without compilation.", |_, row| {
            Cell::time(row.times.map(|times| times.total))
        }),
        number("Median", MEDIAN, |_, row| Cell::time(row.times.map(|times| times.median))),
        number("p95", P95, |_, row| Cell::time(row.times.map(|times| times.p95))),
        text("Global", "The global size. Each shape of a kernel has a row.", |_, row| {
            row.shape.map_or(Cell::Absent, |shape| Cell::Text(shape.global_text()))
        }),
        text("Local", "The work-group size.", |_, row| {
            row.shape.map_or(Cell::Absent, |shape| Cell::Text(shape.local_text().unwrap_or("driver".into())))
        }),
    ];
    let identify = |row: &ShapeRow| (Target::Group(Group::Kernel(row.kernel.as_str().into())), Share::Kernel);
    Sheet::build(capture, query, by_shape(kernels::kernel_table(capture, query.span)), &columns, identify)
}

struct CallRow {
    api: Api,
    share: Share,
    times: Stats,
    failed: u64,
}

fn calls(capture: &Capture, query: &Query) -> Sheet {
    let mut by_api = BTreeMap::<Api, (Share, Vec<Nanos>, u64)>::new();
    for call in capture.threads.iter().flat_map(|lane| lane.slice(query.span).1) {
        let (_, times, failed) =
            by_api.entry(call.api).or_insert_with(|| (capture.call_share(call), Vec::new(), 0));
        times.push(call.span.duration());
        *failed += u64::from(call.status != 0);
    }
    let rows = by_api.into_iter().filter(|(_, (share, ..))| *share != Share::Idle);
    let rows = rows.filter_map(|(api, (share, times, failed))| {
        Some(CallRow { api, share, times: Stats::of(times)?, failed })
    });
    let columns = [
        text("Call", "", |_, row: &CallRow| Cell::text(row.api.name())),
        number("Count", "", |_, row| Cell::Count(row.times.count as u64)),
        number("Total", "The host's time in these calls, waiting included.", |_, row| {
            Cell::Time(row.times.total)
        }),
        number("Median", MEDIAN, |_, row| Cell::Time(row.times.median)),
        number("p95", P95, |_, row| Cell::Time(row.times.p95)),
        number("Failed", "How many returned an error.", |_, row| Cell::Count(row.failed)),
    ];
    Sheet::build(capture, query, rows, &columns, |row| (Target::Group(Group::Api(row.api)), row.share))
}
