//! `cpu-fallback`: calls of OpenCV that are handed device data, bring it to the host, and launch nothing.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use crate::capture::Share;

use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Advice, Seen, Study, Under, listed};
use crate::diagnose::{Cost, Finding};
use crate::record::{CommandKind, Site, SiteId, Span};
use crate::units::duration;

/// Functions whose purpose is to bring data to the host.
const FETCHERS: [&str; 6] = ["get", "getMat", "getMat_", "copyTo", "download", "release"];

#[derive(Default)]
struct Tally<'a> {
    invocations: usize,
    fallbacks: usize,
    calls: Vec<Seen<'a>>,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let has_opencv = capture.sites.iter().any(Site::is_opencv);
    let Some((first, last)) = study.frames.first().zip(study.frames.last()).filter(|_| has_opencv) else {
        return Vec::new();
    };
    let seen_at: HashMap<_, _> = study.calls.iter().map(|seen| (seen.at, *seen)).collect();
    let mut sites = BTreeMap::<SiteId, Tally>::new();
    for lane in &capture.threads {
        let invocations = lane.invocations_in(first.span.hull(last.span)).iter();
        for invocation in invocations.filter(|invocation| capture.site(invocation.site).is_opencv()) {
            let calls = || lane.calls_in(invocation.span);
            let has = |kinds: &[CommandKind]| {
                calls()
                    .filter_map(|(_, call)| capture.command_of(call))
                    .any(|command| kinds.contains(&command.kind))
            };
            let function =
                capture.site(invocation.site).function.rsplit(['.', ':']).next().unwrap_or_default();
            let tally = sites.entry(invocation.site).or_default();
            tally.invocations += 1;
            if has(&[CommandKind::Read, CommandKind::MapRead])
                && !has(&[CommandKind::Kernel])
                && !FETCHERS.contains(&function)
            {
                tally.fallbacks += 1;
                tally.calls.extend(
                    calls()
                        .filter_map(|(at, _)| seen_at.get(&at))
                        .filter(|seen| seen.command.is_some() || seen.call.is_sync()),
                );
            }
        }
    }
    sites.retain(|_, tally| tally.fallbacks > 0);
    let calls = sites
        .values()
        .flat_map(|tally| &tally.calls)
        .copied()
        .sorted_by_key(|seen| seen.call.span.start)
        .collect_vec();
    if calls.is_empty() {
        return Vec::new();
    }
    let timed = calls.iter().all(|seen| seen.command.is_none() || seen.run().is_some());
    let moving =
        |seen: &Seen| [Some(seen.call.span), seen.run().filter(|_| seen.share() != Some(Share::Kernel))];
    // The wait for a compile, like that for a kernel, belongs to the call that launched it.
    let compiles =
        study.calls.iter().filter_map(|seen| capture.inferred_compile(seen.call.command()?)).collect();
    let mut billed = Vec::new();
    for (&site, tally) in &sites {
        let spans: SpanSet = tally.calls.iter().flat_map(moving).flatten().collect();
        let spans: Vec<Span> = spans.without(&compiles).spans().collect();
        billed.push((study.bill(spans, Under::Kernels), site, tally));
    }
    billed.sort_by_key(|&(time, site, _)| (-time, site));
    let time = billed.iter().map(|(time, ..)| time).sum();
    let functions = listed(
        &billed.iter().map(|&(_, site, _)| capture.site(site).function.clone()).unique().collect_vec(),
    );
    let count = study.per_frame(sites.values().map(|tally| tally.fallbacks).sum(), "time");
    let summary = format!(
        "Device data is brought to the host and processed on the CPU, {count} in each frame: by {functions}."
    );
    let line = |&(time, site, tally): &(_, SiteId, &Tally)| {
        format!(
            "{}: {} of {} calls, {} a frame.",
            capture.site(site),
            tally.fallbacks,
            tally.invocations,
            duration(time)
        )
    };
    let evidence =
        billed.iter().take(6).map(line).join(" ") + " The cost is the maps and transfers, not the CPU work.";
    let finding = study.finding(
        "cpu-fallback",
        if timed { Cost::Measured(time) } else { Cost::AtMost(time) },
        &calls,
        summary,
        String::new(),
    );
    let fix = "Pass a Mat (in Python, an array) to these calls: fetch the data once with .get(), and use \
               that copy for all of them.";
    vec![study.advise(Finding { evidence, ..finding }, Advice::for_all(fix))]
}
