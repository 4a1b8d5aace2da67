//! `cpu-fallback`: calls of OpenCV that were meant for the device, and launched nothing.
//!
//! It applies when an OpenCV call brings device data to the host and launches nothing, or a network with a target
//! on the device launches nothing. A plain `.get()` does not count, nor a call that maps and then launches. Billed:
//! the whole call: its transfers and its work on the CPU.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::capture::{ThreadLane, first_launch};
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Bill, Draft, Piece, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role};
use crate::libraries::{Topic, opencv};
use crate::record::{CommandKind, Invocation, SiteId, Span};
use crate::units::listed;

#[derive(Default)]
struct Tally<'a> {
    invocations: usize,
    fallbacks: Vec<Span>,
    calls: Vec<StudiedCall<'a>>,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let networks_want_device = networks_want_device(study);
    let mut sites = BTreeMap::<SiteId, Tally>::new();
    for frame in study.frames.iter().filter(|_| capture.sites.iter().any(opencv::made)) {
        let span = frame.calls_span();
        for lane in capture.threads_during(span) {
            // A library call begins before its first OpenCL call, where a frame may be cut.
            for invocation in lane.invocations_in(span).iter().filter(|it| it.span.end <= span.end) {
                let site = capture.site(invocation.site);
                if opencv::made(site) && !opencv::only_moves_data(site) {
                    let is_meant = networks_want_device && opencv::runs_network(site);
                    tally(study, lane, invocation, is_meant, sites.entry(invocation.site).or_default());
                }
            }
        }
    }
    sites.retain(|_, tally| !tally.fallbacks.is_empty());
    let (networks, others) =
        sites.into_iter().partition(|(site, _)| opencv::runs_network(capture.site(*site)));
    [(others, Topic::CpuFallback), (networks, Topic::NetworkOnCpu)]
        .into_iter()
        .filter_map(|(sites, topic)| price(study, sites, topic))
        .collect()
}

/// The program chose a target for its networks, and OpenCV then looked for a device on a network's behalf. For
/// the CPU target it does not.
fn networks_want_device(study: &Study) -> bool {
    let capture = study.capture;
    let is_networks = |site: SiteId| {
        opencv::runs_network(capture.site(site)) || opencv::sets_network_target(capture.site(site))
    };
    capture.sites.iter().any(opencv::sets_network_target)
        && (0..)
            .map(SiteId)
            .zip(&capture.site_totals)
            .any(|(id, totals)| is_networks(id) && totals.calls_opencl)
}

fn tally<'a>(
    study: &Study<'a>,
    lane: &ThreadLane,
    invocation: &Invocation,
    is_meant: bool,
    tally: &mut Tally<'a>,
) {
    let calls =
        lane.calls_in(invocation.span).filter_map(|(at, _)| StudiedCall::outside_frames(study.capture, at));
    let calls = calls.filter(|seen| seen.command.is_some()).collect_vec();
    let fetches = calls.iter().any(|seen| seen.is(CommandKind::Read) || seen.is(CommandKind::MapRead));
    tally.invocations += 1;
    if (fetches || is_meant) && !calls.iter().any(|seen| seen.is(CommandKind::Kernel)) {
        tally.fallbacks.push(invocation.span);
        tally.calls.extend(calls);
    }
}

fn price(study: &mut Study, sites: BTreeMap<SiteId, Tally>, topic: Topic) -> Option<Finding> {
    if sites.is_empty() {
        return None;
    }
    let capture = study.capture;
    // The wait for a compile, like that for a kernel, belongs to the call that launched it.
    let compiles: SpanSet = study
        .calls
        .iter()
        .filter_map(|seen| first_launch::inferred_compile(capture, seen.call.command()?))
        .collect();
    let mut pieces = Vec::new();
    for (&site, tally) in &sites {
        let spans = tally.fallbacks.iter().copied().chain(tally.calls.iter().filter_map(StudiedCall::run));
        pieces.extend(spans.flat_map(|span| Piece { site: Some(site), span }.without(&compiles)));
    }
    let bill: Bill = study.bill(pieces, Under::Kernels);
    let calls = sites.values().flat_map(|tally| &tally.calls).copied().sorted_by_key(|it| it.call.span.start);
    let calls = calls.collect_vec();
    let costliest_first =
        sites.iter().sorted_by_key(|(site, _)| std::cmp::Reverse(bill.by_site.get(site))).collect_vec();
    let functions =
        costliest_first.iter().map(|(site, _)| capture.site(**site).function.clone()).unique().collect_vec();
    let how_often = study.how_often(sites.values().map(|tally| tally.fallbacks.len()).sum(), "time");
    let counts = costliest_first.iter().take(6).map(|(site, tally)| {
        format!(
            "{} in {} of {} calls",
            capture.site(**site).short(),
            tally.fallbacks.len(),
            tally.invocations
        )
    });
    let what = match topic {
        Topic::NetworkOnCpu => "A network that was given a target on the device runs on the CPU",
        _ => "Device data is brought to the host and processed on the CPU",
    };
    let is_timed = calls.iter().all(|seen| seen.run().is_some());
    let finding = study.finding(Draft {
        rule: "cpu-fallback",
        title: format!("{} falls back to the CPU", functions[0]),
        role: Role::Fault,
        cost: if is_timed && topic == Topic::CpuFallback {
            Cost::Measured(bill.time)
        } else {
            Cost::AtMost(bill.time)
        },
        bill: Some(&bill),
        calls: &calls,
        summary: format!("{what}, {how_often}: by {}.", listed(&functions)),
        evidence: format!(
            "No kernel was launched by {}. The cost is their copies and their work on the CPU.",
            counts.format(", ")
        ),
    });
    Some(study.advise(finding, topic))
}
