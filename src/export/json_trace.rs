//! The JSON report's `sites` and `trace`.

use super::json::{Ordered, Quantiles};
use super::json_kernels::Shape;
use crate::capture::framing::kinds;
use crate::capture::{
    COUNT_COLUMNS, Capture, FrameSet, KernelRow, SiteTotals, Stats, TIME_COLUMNS, outside_the_loop,
};
use crate::record::{self, SiteId, to_ms};
use crate::wording;

#[derive(serde::Serialize)]
pub struct Trace<'a> {
    command: &'a [String],
    exit_status: Option<i32>,
    framing: String,
    frames_found: bool,
    other_frame_on: Option<String>,
    frame_kinds: Vec<Kind>,
    outside_loop: Vec<Shape>,
    tracer_ms: Option<f64>,
    tracer_sites_ms: Option<f64>,
    time_every: Option<u32>,
    timed_frames: Option<usize>,
    timed_frame_ms: Option<f64>,
    unrecorded_functions: Vec<&'a str>,
    incomplete: bool,
    fixes: &'a [String],
    fix_calls: Vec<FixCalls>,
}

#[derive(serde::Serialize)]
struct FixCalls {
    fix: String,
    applied: u64,
    refused: u64,
    refusals: Vec<Refusal>,
}

#[derive(serde::Serialize)]
struct Refusal {
    reason: String,
    calls: u64,
}

impl From<record::FixCalls> for FixCalls {
    fn from(calls: record::FixCalls) -> Self {
        Self {
            applied: calls.applied,
            refused: calls.refused_calls(),
            refusals: calls.refused.into_iter().map(|(reason, calls)| Refusal { reason, calls }).collect(),
            fix: calls.fix,
        }
    }
}

#[derive(serde::Serialize)]
struct Kind {
    name: String,
    frames: usize,
    steady: Ordered<&'static str, Quantiles>,
}

#[derive(serde::Serialize)]
struct Place<'a> {
    function: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    caller: Option<&'a str>,
}

#[derive(serde::Serialize)]
pub struct Site<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    calls: u64,
    device_ms: Option<f64>,
    blocked_ms: f64,
    host_ms: f64,
    cost_ms: f64,
    compile_ms: f64,
    #[serde(flatten)]
    counts: Ordered<&'static str, u64>,
    blocked_for: Vec<Cause<'a>>,
    inside: Vec<Inside>,
}

#[derive(serde::Serialize)]
struct Inside {
    function: String,
    file: Option<String>,
    line: Option<u32>,
    caller: Option<String>,
    calls: u64,
    ms: f64,
}

impl From<record::Inside> for Inside {
    fn from(record::Inside { place, calls, time, .. }: record::Inside) -> Self {
        let record::Site { function, file, line, caller } = place;
        Self { function, file, line, caller, calls, ms: to_ms(time) }
    }
}

#[derive(serde::Serialize)]
struct Cause<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    blocked_ms: f64,
}

impl<'a> From<&'a record::Site> for Place<'a> {
    fn from(site: &'a record::Site) -> Self {
        Self {
            function: &site.function,
            file: site.file.as_deref(),
            line: site.line,
            caller: site.caller.as_deref(),
        }
    }
}

/// None for the engine's recordings.
pub fn trace<'a>(capture: &'a Capture, set: &FrameSet, kernels: &[KernelRow]) -> Option<Trace<'a>> {
    let (framing, end) = (wording::how_frames_are_cut(capture)?, capture.end.clone().unwrap_or_default());
    let kinds = kinds::frame_kinds(capture).into_iter().map(|kind| {
        let columns = TIME_COLUMNS
            .map(|(name, time)| (name, Stats::of(kind.frames.iter().filter_map(|it| time(it))).into()));
        Kind {
            name: wording::kind_of_frame(&kind.distinction),
            frames: kind.frames.len(),
            steady: Ordered(columns.into()),
        }
    });
    Some(Trace {
        command: &capture.begin.command,
        exit_status: end.exit_status,
        framing,
        frames_found: capture.has_frames_found(),
        other_frame_on: capture.framing.other_cut().map(|other| other.on.to_string()),
        frame_kinds: kinds.collect(),
        outside_loop: outside_the_loop(kernels).iter().map(Shape::from).collect(),
        tracer_ms: end.tracer_cost.map(to_ms),
        tracer_sites_ms: end.sites_cost.map(to_ms),
        time_every: capture.begin.time_every,
        timed_frames: set.is_in_bursts.then(|| set.count()),
        timed_frame_ms: set.time_with_timing().filter(|_| set.is_in_bursts).map(to_ms),
        unrecorded_functions: capture.traced.extensions().map(|extension| &*extension.name).collect(),
        incomplete: capture.traced.incomplete_from().is_some(),
        fixes: capture.fixes.at(capture.now),
        fix_calls: capture.fixes.all_calls().into_iter().map(FixCalls::from).collect(),
    })
}

pub fn sites<'a>(capture: &'a Capture, totals: &[SiteTotals]) -> Vec<Site<'a>> {
    let mut sites: Vec<_> = (0..).map(SiteId).zip(totals).collect();
    sites.sort_by_key(|(_, totals)| std::cmp::Reverse((totals.device(), totals.blocked)));
    let rows = sites.into_iter().map(|(id, totals)| {
        let mut causes = totals.blocked_for.clone();
        causes.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
        let cause = |(site, time)| Cause { place: capture.site(site).into(), blocked_ms: to_ms(time) };
        Site {
            place: capture.site(id).into(),
            calls: totals.calls,
            device_ms: totals.device().map(to_ms),
            blocked_ms: to_ms(totals.blocked),
            host_ms: to_ms(totals.host),
            cost_ms: to_ms(totals.cost(id)),
            compile_ms: to_ms(totals.compile),
            counts: Ordered(COUNT_COLUMNS.map(|(name, count)| (name, count(&totals.counts))).into()),
            blocked_for: causes.into_iter().map(cause).collect(),
            inside: capture.traced.inside(id).into_iter().map(Inside::from).collect(),
        }
    });
    rows.collect()
}
