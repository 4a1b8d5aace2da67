//! `transfer-bound`, `slow-transfer` and `no-overlap`.

use itertools::Itertools;

use crate::capture::{Counts, Share};
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Advice, Seen, Study, Under};
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::{Nanos, Span};
use crate::units::{bytes, duration};

/// Below this, a transfer's time is latency, whatever memory it uses.
const LARGE_BYTES: u64 = 256 << 10;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let is_transfer = |seen: &&Seen| {
        matches!(
            seen.share().unwrap_or_else(|| study.capture.call_share(seen.call)),
            Share::Upload | Share::Download
        )
    };
    let transfers = study.calls.iter().filter(is_transfer).copied().collect_vec();
    if !study.recur(&transfers) || study.frames.iter().any(|frame| frame.hidden().is_none()) {
        return Vec::new();
    }
    let separate_memory = study.device.is_some_and(|device| device.shared_memory == Some(false));
    let mut findings = vec![transfer_bound(study, &transfers)];
    if separate_memory {
        findings.extend([slow_transfer(study, &transfers), no_overlap(study, &transfers)]);
    }
    findings.into_iter().flatten().filter(|finding| finding.severity > Severity::Harmless).collect()
}

/// When a transfer kept the device or the host busy.
fn occupied(study: &Study, seen: &Seen) -> impl Iterator<Item = Span> + use<> {
    let staging = study.capture.staging(seen.call).map(|(_, span)| span);
    [seen.run(), staging, seen.command.is_none().then_some(seen.call.span)].into_iter().flatten()
}

fn exposed(study: &Study, transfers: &[Seen]) -> Nanos {
    study.time_of(&study.unbilled(transfers.iter().flat_map(|seen| occupied(study, seen)), Under::Kernels))
}

fn transfer_bound(study: &Study, transfers: &[Seen]) -> Option<Finding> {
    let (time, kernels) = (exposed(study, transfers), study.time_of(&study.kernel_runs));
    if time <= kernels || time * 3 < study.frame_time {
        return None;
    }
    let moved = |count: fn(&Counts) -> u64| bytes(study.usual(|frame| count(&frame.counts) as Nanos) as u64);
    let summary =
        format!("Transfers outweigh kernels: {} against {} a frame.", duration(time), duration(kernels));
    let (up, down, mapped) =
        (moved(|c| c.upload_bytes), moved(|c| c.download_bytes), moved(|c| c.mapped_bytes));
    let evidence = format!("Each frame uploads {up}, downloads {down} and maps {mapped}.");
    let advice = Advice {
        switches: "",
        opencl: "Move fewer bytes (raw camera formats up, only the answer down), or do more of the work on \
                 the device for each trip.",
        opencv: "Do more calls on each UMat before fetching it, and fetch only what you need. For this \
                 little work, a Mat may be faster.",
    };
    Some(
        study.advise(
            study.finding("transfer-bound", Cost::AtMost(time), transfers, summary, evidence),
            advice,
        ),
    )
}

fn slow_transfer(study: &Study, transfers: &[Seen]) -> Option<Finding> {
    let pageable = |seen: &&Seen| {
        seen.command
            .is_some_and(|command| command.is_transfer() && !command.pinned && command.bytes() >= LARGE_BYTES)
    };
    let calls = transfers.iter().filter(pageable).copied().collect_vec();
    if !study.recur(&calls) {
        return None;
    }
    // The driver copies pageable memory through a buffer of its own, before the start or after the end.
    let whole = |seen: &Seen| {
        occupied(study, seen)
            .chain(seen.command.and_then(|command| study.capture.start_delay(command)))
            .collect_vec()
    };
    let time = study.time_of(&study.unbilled(calls.iter().flat_map(whole), Under::Kernels));
    let rate = |share, way| {
        let calls = calls.iter().filter(|seen| seen.share() == Some(share)).collect_vec();
        let moved: u64 = calls
            .iter()
            .filter_map(|seen| seen.command)
            .map(|command| command.bytes())
            .fold(0, u64::saturating_add);
        let took: Nanos =
            calls.iter().flat_map(|seen| whole(seen)).collect::<SpanSet>().spans().map(Span::duration).sum();
        (took > 0).then(|| format!("{:.1} GB/s {way}", moved as f64 / took as f64))
    };
    let rates =
        [rate(Share::Upload, "up"), rate(Share::Download, "down")].into_iter().flatten().join(" and ");
    let summary = format!(
        "Transfers use pageable memory and reach {rates}. They take {} of a frame.",
        study.percent(time)
    );
    let evidence = "The rates include the driver's staging copy. What pinned memory wins is unknown until \
                    it is measured."
        .into();
    let advice = Advice {
        switches: "transfer=pinned",
        opencl: "Keep frames in pinned memory: a CL_MEM_ALLOC_HOST_PTR buffer, mapped once, as the host \
                 side of reads and writes.",
        opencv: "OpenCV transfers from the memory of your Mat or array, which is pageable. Upload smaller \
                 images, and fetch less often.",
    };
    Some(study.advise(study.finding("slow-transfer", Cost::AtMost(time), &calls, summary, evidence), advice))
}

fn no_overlap(study: &Study, transfers: &[Seen]) -> Option<Finding> {
    let queued = transfers.iter().filter(|seen| seen.command.is_some()).collect_vec();
    let queues =
        study.calls.iter().filter_map(|seen| seen.command).map(|command| command.lane).unique().count();
    let way = |share| {
        let runs = queued.iter().filter(|seen| seen.share() == Some(share)).filter_map(|seen| seen.run());
        study.time_of(&study.unbilled(runs, Under::Nothing))
    };
    let parts = [way(Share::Upload), study.time_of(&study.kernel_runs), way(Share::Download)];
    let sum = study.usual_sum(&study.calls, |seen| {
        seen.run().filter(|_| seen.share().is_some()).map_or(0, Span::duration)
    });
    let overlaps = study.time_of(&study.device_runs) < sum - sum / 50;
    let gain = parts.iter().sum::<Nanos>() - parts.iter().max()?;
    // A program that keeps several queues fed and never waits has done all that it can.
    if overlaps || gain * 10 < study.frame_time || (queues > 1 && study.host_sets_the_pace()) {
        return None;
    }
    let summary = "Uploads, kernels and downloads take turns, on a device that can run them at once.".into();
    let [up, kernels, down] = parts.map(duration);
    let evidence = format!(
        "They take {up}, {kernels} and {down} a frame. At best, all but the longest could be hidden."
    );
    let advice = Advice {
        switches: "sync=pipelined",
        opencl: "Keep two or three frames in flight, with separate queues for uploads, kernels and \
                 downloads, and pinned memory.",
        opencv: "OpenCV has one queue for each thread. Process alternate frames on two threads, if they do \
                 not depend on each other.",
    };
    let finding = study.finding("no-overlap", Cost::AtMost(gain), transfers, summary, evidence);
    Some(study.advise(finding, advice))
}
