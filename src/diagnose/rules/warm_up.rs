//! `warm-up`: what the first frames pay once.

use itertools::Itertools;

use crate::capture::Share;
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{self, Advice, Seen, Study};
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::{Api, Nanos, Span};
use crate::units::{count, duration};

/// A pause that a person notices.
const NOTICEABLE_NS: Nanos = 100_000_000;

/// The time that a call spent in one kind of set-up.
type Place<'a> = &'a dyn Fn(&Seen) -> Option<Span>;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    if study.steady.is_empty()
        || study.warm_up.first().is_none_or(|first| first.span.start < capture.detail_from)
    {
        return Vec::new();
    }
    let calls = study.warm_up.iter().flat_map(|frame| study::read(capture, 0, frame)).collect_vec();
    let compiled = |seen: &Seen| seen.call.command().and_then(|id| capture.inferred_compile(id));
    let of_share =
        |share| move |seen: &Seen| (capture.call_share(seen.call) == share).then_some(seen.call.span);
    let loading = |seen: &Seen| {
        matches!(seen.call.api, Api::GetPlatformIDs | Api::GetDeviceIDs).then_some(seen.call.span)
    };
    let places: [(&str, Place); 4] = [
        ("loading drivers", &loading),
        ("creating objects", &of_share(Share::Objects)),
        ("building programs", &of_share(Share::Compile)),
        ("compiling at first launches", &compiled),
    ];
    // Only what goes beyond the steady frames' own share of these things is paid once.
    let once = |span: &dyn Fn(&Seen) -> Vec<Span>| {
        let time = |calls: &[Seen]| calls.iter().flat_map(span).collect::<SpanSet>();
        let recurring = study.time_of(&time(&study.calls)) * study.warm_up.len() as Nanos;
        time(&calls).spans().map(Span::duration).sum::<Nanos>() - recurring
    };
    let totals = places.map(|(place, span)| (place, once(&|seen| span(seen).into_iter().collect())));
    let totals =
        totals.into_iter().filter(|&(_, time)| time > 0).sorted_by_key(|&(_, time)| -time).collect_vec();
    let paid = once(&|seen| places.iter().filter_map(|(_, span)| span(seen)).collect());
    let Some((largest, _)) = totals.first().filter(|_| paid > study.frame_time / 2) else {
        return Vec::new();
    };
    let frames = count(study.warm_up.len() as u64, "frame");
    let summary = format!(
        "Warm-up ({frames}) pays {} to OpenCL that steady frames do not, mostly for {largest}.",
        duration(paid)
    );
    let evidence = totals.iter().map(|&(place, time)| format!("{} {place}", duration(time))).join(", ") + ".";
    let calls = calls
        .iter()
        .filter(|seen| places.iter().any(|(_, span)| span(seen).is_some()))
        .copied()
        .collect_vec();
    let severity = if paid < NOTICEABLE_NS { Severity::Harmless } else { Severity::Note };
    let advice = Advice {
        switches: "",
        opencl: "Leave the first frames out of benchmarks. If the delay matters, run one frame at start-up, \
                 and cache program binaries.",
        opencv: "Leave the first frames out of benchmarks. If the delay matters, run one frame at start-up, \
                 and keep OpenCV's disk cache on.",
    };
    vec![study.advise(
        Finding { severity, ..study.finding("warm-up", Cost::Nothing, &calls, summary, evidence) },
        advice,
    )]
}
