//! `round-trip`: data that is read back and uploaded again within a frame.

use crate::capture::Share;
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Advice, Seen, Study, Under};
use crate::diagnose::{Cost, Finding};
use crate::record::{CommandKind, Object, Span};
use crate::units;

/// Smaller transfers are counters and parameters, whose equal sizes or contents mean nothing.
const SMALLEST_BYTES: u64 = 1_024;

/// A download and the upload that undoes it, by their positions among a frame's calls.
struct Trip {
    down: usize,
    up: usize,
    bytes: u64,
    /// The contents were compared, not only the sizes.
    certain: bool,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let (mut calls, mut spans, mut bytes, mut certain) = (Vec::new(), Vec::new(), 0, true);
    for frame in study.by_frame() {
        for trip in trips(study, frame) {
            calls.extend([frame[trip.down], frame[trip.up]]);
            spans.extend(detour(frame, &trip).spans());
            (bytes, certain) = (bytes + trip.bytes, certain && trip.certain);
        }
    }
    if !study.recur(&calls) {
        return Vec::new();
    }
    let timed = calls.iter().all(|seen| seen.command.is_none() || seen.run().is_some());
    let time = study.bill(spans, Under::Kernels);
    let cost = match (timed, certain) {
        (true, true) => Cost::Measured(time),
        (true, false) => Cost::Estimated(time),
        (false, _) => Cost::AtMost(time),
    };
    let trips = study.per_frame(calls.len() / 2, "time");
    let summary = format!(
        "Data comes back to the host only to be uploaded again, {trips} in each frame. That takes {} of the frame.",
        study.percent(time)
    );
    let how = if certain {
        "samples of the bytes read and written agree"
    } else {
        "only the sizes could be compared, so this is an estimate"
    };
    let evidence = format!(
        "{} a frame go each way; {how}. The cost is the transfers, their waits and the restart of the device.",
        units::bytes(bytes / study.frames.len() as u64)
    );
    let advice = Advice {
        switches: "residency=device",
        opencl: "Pass the first kernel's output buffer straight to the next kernel, and read back only the final result.",
        opencv: "Pass each UMat straight to the next call, without .get() or getMat() and a new UMat in between.",
    };
    vec![study.advise(study.finding("round-trip", cost, &calls, summary, evidence), advice)]
}

fn trips(study: &Study, frame: &[Seen]) -> Vec<Trip> {
    let memory = |seen: &Seen| {
        seen.command
            .and_then(|command| study.capture.commands.memory(command).next())
            .map(|memory| memory.object)
    };
    let (mut open, mut trips) = (Vec::<(usize, u64)>::new(), Vec::new());
    for (position, seen) in frame.iter().enumerate() {
        let (bytes, content) =
            match (seen.command, seen.call.created().next().and_then(|id| study.object(id))) {
                (Some(command), _) if matches!(command.kind, CommandKind::Read | CommandKind::MapRead) => {
                    open.extend((command.bytes >= SMALLEST_BYTES).then_some((position, command.bytes)));
                    continue;
                }
                (Some(command), _)
                    if matches!(command.kind, CommandKind::Write | CommandKind::UnmapWritten) =>
                {
                    (command.bytes, study.capture.content(seen.at))
                }
                (None, Some(Object::Memory { copied_in: true, bytes, .. })) => {
                    (bytes, study.capture.content(seen.at))
                }
                _ => continue,
            };
        let matches = |&(down, size): &(usize, u64)| {
            // Unmapping what was mapped is how a map ends, not an upload of the program's choosing.
            let own_unmap = seen.command.is_some_and(|command| command.kind == CommandKind::UnmapWritten)
                && memory(seen) == memory(&frame[down]);
            let fetched = study.capture.content(frame[down].at);
            let arrived = frame[down].call.is_sync()
                || frame[down].run().is_some_and(|run| run.end <= seen.call.span.start);
            size == bytes && !own_unmap && arrived && fetched.zip(content).is_none_or(|(a, b)| a == b)
        };
        if let Some(found) = open.iter().rposition(matches) {
            let (down, _) = open.remove(found);
            trips.push(Trip {
                down,
                up: position,
                bytes,
                certain: content.and(study.capture.content(frame[down].at)).is_some(),
            });
        }
    }
    // Data that no kernel goes on to use is a result that is passed along, not a detour.
    trips.retain(|trip| frame[trip.up..].iter().any(|seen| seen.share() == Some(Share::Kernel)));
    trips
}

/// From the end of the kernel before the trip to the start of the one after it, less the program's own code.
fn detour(frame: &[Seen], trip: &Trip) -> SpanSet {
    let is_kernel = |seen: &Seen| seen.share() == Some(Share::Kernel);
    let first = frame[..trip.down].iter().rposition(is_kernel).map_or(trip.down, |kernel| kernel + 1);
    let last = frame[trip.up..].iter().position(is_kernel).map_or(trip.up, |kernel| trip.up + kernel);
    // With other kernels in between, only the two transfers themselves are the trip's.
    let direct = !frame[trip.down..trip.up].iter().any(is_kernel);
    let involved = (first..=last).filter(|&n| direct || n == trip.down || n == trip.up).map(|n| &frame[n]);
    let until = frame[last].run().map_or(frame[last].call.span.end, |run| run.start);
    let spans = involved.filter(|seen| seen.on_host).flat_map(|seen| {
        let transfer = seen.run().filter(|_| !is_kernel(seen));
        let starting = seen.run().map(|run| Span::new(seen.call.span.start, run.start));
        [Some(seen.call.span), transfer, starting]
    });
    let since = frame[..first].last().and_then(Seen::run).map_or(0, |run| run.end);
    spans.flatten().map(|span| span.intersect(Span::new(since, until))).collect()
}
