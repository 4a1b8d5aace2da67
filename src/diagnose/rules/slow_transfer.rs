//! `slow-transfer`: large transfers from pageable memory, on a device with memory of its own.
//!
//! It gives their GB/s. Billed: up to their time.

use itertools::Itertools;

use crate::capture::{Share, first_launch};
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Advice, Bill, Draft, Piece, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;

/// Below this, a transfer's time is latency, whatever memory it uses.
const LARGE_BYTES: u64 = 256 << 10;

/// The calls that move data between the host and the device.
pub fn transfers<'a>(study: &Study<'a>) -> Vec<StudiedCall<'a>> {
    let share = |seen: &StudiedCall| seen.share().unwrap_or_else(|| study.capture.call_share(seen.call));
    study.calls_where(|seen| matches!(share(seen), Share::Upload | Share::Download))
}

/// When a transfer kept the device or the host busy. The driver copies pageable memory through a buffer of its
/// own, before the start or after the end.
pub fn occupied(study: &Study, seen: &StudiedCall) -> impl Iterator<Item = Piece> + use<> {
    let staging = study.capture.staging(seen.call).map(|(_, span)| span);
    let pageable = seen.command.filter(|_| staging.is_some() && is_large_and_pageable(seen));
    let delay = pageable.and_then(|command| first_launch::start_delay(study.capture, command));
    let site = seen.call.site();
    let spans = [seen.run(), staging, delay, seen.command.is_none().then_some(seen.call.span)];
    spans.into_iter().flatten().map(move |span| Piece { site, span })
}

/// The time of transfers that no kernel hides.
pub fn exposed(study: &Study, transfers: &[StudiedCall]) -> Bill {
    study.measure(transfers.iter().flat_map(|seen| occupied(study, seen)), Under::Kernels)
}

fn is_large_and_pageable(seen: &StudiedCall) -> bool {
    seen.command
        .is_some_and(|command| command.is_transfer() && !command.pinned && command.bytes() >= LARGE_BYTES)
}

/// Pinned memory may win any part of these transfers' time. But the only part that it is known to explain, and
/// so takes from `transfer-bound` and is ranked by, is the driver's copying outside the commands' runs.
pub fn check(study: &mut Study) -> Vec<Finding> {
    let calls = study.calls_where(|seen| is_large_and_pageable(seen) && seen.run().is_some());
    if study.device.is_none_or(|device| device.shared_memory != Some(false)) || !study.recur(&calls) {
        return Vec::new();
    }
    let rate = |share, way| {
        let calls = calls.iter().filter(|seen| seen.share() == Some(share));
        let moved =
            calls.clone().filter_map(|seen| seen.command).map(|it| it.bytes()).fold(0, u64::saturating_add);
        let took = calls.flat_map(|seen| occupied(study, seen)).map(|it| it.span).collect::<SpanSet>().time();
        (took > 0).then(|| format!("{:.1} GB/s {way}", moved as f64 / took as f64))
    };
    let rates =
        [rate(Share::Upload, "up"), rate(Share::Download, "down")].into_iter().flatten().join(" and ");
    let bill = exposed(study, &calls);
    let copying =
        calls.iter().flat_map(|seen| occupied(study, seen)).flat_map(|it| it.without(&study.device_runs));
    let copying = study.bill(copying.collect_vec(), Under::Nothing).time;
    let finding = study.finding(Draft {
        rule: "slow-transfer",
        title: "Transfers use pageable memory".into(),
        role: Role::Fault,
        cost: Cost::AtMost(bill.time),
        bill: Some(&bill),
        calls: &calls,
        summary: format!(
            "Transfers use pageable memory and reach {rates}. They take {}.",
            study.part(bill.time)
        ),
        evidence:
            "The rates include the driver's staging copy. What pinned memory wins is unknown until it is \
                   measured."
                .into(),
    });
    if finding.severity == Severity::Harmless {
        return Vec::new();
    }
    let finding = Finding { stake: Some(copying), ..finding };
    vec![study.advise(finding, Advice { switches: "transfer=pinned", ..Topic::PageableMemory.into() })]
}
