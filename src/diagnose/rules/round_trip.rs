//! `round-trip`: data that is read back and uploaded again within a frame, for a kernel.
//!
//! Samples of the bytes are compared; without them only sizes are, and the cost is an estimate. A trip inside one
//! OpenCV call is at most a note. Billed: from the kernel before to the kernel after, less the program's own code.
//! If the upload is a map, the time while that is open counts as the host's copy, and makes the cost an estimate.

use rustc_hash::FxHashMap;

use crate::capture::Share;
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Advice, Draft, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role};
use crate::libraries::{Topic, opencv};
use crate::record::{CommandKind, Object, ObjectId, Span};
use crate::units;

/// An upload is compared with this many of the latest downloads of its size.
const MOST_COMPARED: usize = 16;
/// The calls around a trip are searched this far for the kernels that it lies between.
const NEARBY: usize = 512;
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
    [false, true].into_iter().filter_map(|inside| price(study, inside)).collect()
}

/// The trips that the program makes itself, or those `inside` OpenCV's calls.
fn price(study: &mut Study, inside: bool) -> Option<Finding> {
    let (mut calls, mut pieces, mut bytes, mut certain) = (Vec::new(), Vec::new(), 0u64, true);
    let mut copies = Vec::new();
    for frame in study.by_frame() {
        let is_inside = |trip: &Trip| is_inside_opencv(study, &frame[trip.down], &frame[trip.up]);
        for trip in trips(study, frame).into_iter().filter(|trip| is_inside(trip) == inside) {
            let (down, up) = (frame[trip.down], frame[trip.up]);
            calls.extend([down, up]);
            for span in detour(frame, &trip).spans() {
                let turn = up.call.span.start.clamp(span.start, span.end);
                pieces.extend([down.piece(Span::new(span.start, turn)), up.piece(Span::new(turn, span.end))]);
            }
            (bytes, certain) = (bytes.saturating_add(trip.bytes), certain && trip.certain);
            copies.extend(copy_into_map(study, frame, &trip).map(|span| up.piece(span)));
        }
    }
    if !study.recur(&calls) {
        return None;
    }
    let timed = calls.iter().all(|seen| seen.command.is_none() || seen.run().is_some());
    let (moving, copying) = (study.bill(pieces, Under::Kernels), study.bill(copies, Under::Kernels));
    let (copying, bill) = (copying.time, moving.and(copying));
    let cost = match (timed && !inside, certain && copying == 0) {
        (true, true) => Cost::Measured(bill.time),
        (true, false) => Cost::Estimated(bill.time),
        (false, _) => Cost::AtMost(bill.time),
    };
    let who = if inside { "Inside an OpenCV call, data comes back" } else { "Data comes back" };
    let title = format!("{who} to the host only to be uploaded again");
    let summary = format!(
        "{title}, {}. That takes {}.",
        study.how_often(calls.len() / 2, "time"),
        study.part(bill.time)
    );
    let how = if certain {
        "samples of the bytes read and written agree"
    } else {
        "only the sizes could be compared, so this is an estimate"
    };
    let mut evidence = format!(
        "{} go each way; {how}. The cost is the transfers, their waits and the restart of the \
         device.",
        study.bytes_each(bytes)
    );
    if copying > 0 {
        let copying = units::duration(copying);
        evidence += &format!(
            " It includes {copying} with the destination mapped, which is taken to be the host's copy."
        );
    }
    let (role, topic) =
        if inside { (Role::Remark, Topic::InsideOneCall) } else { (Role::Fault, Topic::RoundTrip) };
    let (rule, bill, calls) = ("round-trip", Some(&bill), &calls);
    let finding = study.finding(Draft { rule, title, role, cost, bill, calls, summary, evidence });
    Some(study.advise(finding, Advice { switches: "residency=device", ..topic.into() }))
}

fn trips(study: &Study, frame: &[StudiedCall]) -> Vec<Trip> {
    // The downloads that have not been undone, by their size.
    let (mut open, mut trips) = (FxHashMap::<u64, Vec<usize>>::default(), Vec::new());
    for (position, seen) in frame.iter().enumerate() {
        let (bytes, content) =
            match (seen.command, seen.call.created().next().and_then(|id| study.object(id))) {
                (Some(command), _) if matches!(command.kind, CommandKind::Read | CommandKind::MapRead) => {
                    if command.bytes() >= SMALLEST_BYTES {
                        open.entry(command.bytes()).or_default().push(position);
                    }
                    continue;
                }
                (Some(command), _)
                    if matches!(command.kind, CommandKind::Write | CommandKind::UnmapWritten) =>
                {
                    (command.bytes(), study.capture.content(seen.at))
                }
                (None, Some(Object::Memory { copied_in: true, bytes, .. })) => {
                    (bytes, study.capture.content(seen.at))
                }
                _ => continue,
            };
        let matches = |&down: &usize| {
            // Unmapping what was mapped is how a map ends, not an upload of the program's choosing.
            let own_unmap = seen.command.is_some_and(|command| command.kind == CommandKind::UnmapWritten)
                && memory(study, seen) == memory(study, &frame[down]);
            let fetched = study.capture.content(frame[down].at);
            let arrived = frame[down].call.is_sync()
                || frame[down].run().is_some_and(|run| run.end <= seen.call.span.start);
            !own_unmap && arrived && fetched.zip(content).is_none_or(|(a, b)| a == b)
        };
        let Some(open) = open.get_mut(&bytes) else { continue };
        if let Some(from_the_end) = open.iter().rev().take(MOST_COMPARED).position(matches) {
            let down = open.remove(open.len() - 1 - from_the_end);
            trips.push(Trip {
                down,
                up: position,
                bytes,
                certain: content.and(study.capture.content(frame[down].at)).is_some(),
            });
        }
    }
    // Data that no kernel goes on to use is a result that is passed along, not a detour.
    let last_kernel = frame.iter().rposition(|seen| seen.share() == Some(Share::Kernel));
    trips.retain(|trip| Some(trip.up) < last_kernel);
    trips
}

/// The two transfers and the calls between them. Between two kernels, also the wait for the first and the
/// start of the second. The program's own code is left out.
fn detour(frame: &[StudiedCall], trip: &Trip) -> SpanSet {
    let is_kernel = |seen: &StudiedCall| seen.share() == Some(Share::Kernel);
    let (down, up, between) = (&frame[trip.down], &frame[trip.up], &frame[trip.down..trip.up]);
    let before = (trip.down.saturating_sub(NEARBY)..trip.down).rfind(|&at| is_kernel(&frame[at]));
    let mut spans = vec![Some(down.call.span), down.run(), Some(up.call.span), up.run()];
    if between.len() <= NEARBY && !between.iter().any(is_kernel) {
        spans.extend(
            between.iter().filter(|seen| seen.on_host).flat_map(|seen| [Some(seen.call.span), seen.run()]),
        );
        if let Some((before, after)) =
            before.zip(frame[trip.up..].iter().take(NEARBY).find(|seen| is_kernel(seen)))
        {
            let waits = frame[before..trip.down]
                .iter()
                .filter(|seen| seen.on_host && seen.command.is_none() && seen.call.is_sync());
            spans.extend(waits.map(|wait| Some(wait.call.span)));
            let queued = after.before_queued().map_or(after.call.span.start, |span| span.end);
            spans.push(after.run().map(|run| Span::new(queued, run.start)));
        }
    }
    let since = before.and_then(|kernel| frame[kernel].run()).map_or(0, |run| run.end);
    spans.into_iter().flatten().map(|span| Span::new(span.start.max(since), span.end)).collect()
}

/// An upload through a map has no transfer: the host copies the bytes itself, between the map and the unmap.
///
/// None unless they are the very bytes that came down, since the host may otherwise be computing them.
fn copy_into_map(study: &Study, frame: &[StudiedCall], trip: &Trip) -> Option<Span> {
    let (down, up) = (&frame[trip.down], &frame[trip.up]);
    if !trip.certain || !up.is(CommandKind::UnmapWritten) {
        return None;
    }
    let opens =
        |seen: &&StudiedCall| seen.is(CommandKind::MapWrite) && memory(study, seen) == memory(study, up);
    let map = frame[..trip.up].iter().rev().take(NEARBY).find(opens)?;
    Some(Span::new(map.call.span.end.max(down.call.span.end), up.call.span.start))
}

fn memory(study: &Study, seen: &StudiedCall) -> Option<ObjectId> {
    study.capture.commands.memory(seen.command?).next().map(|memory| memory.object)
}

/// Both ends lie in one call of OpenCV, so the program has no say in it.
fn is_inside_opencv(study: &Study, down: &StudiedCall, up: &StudiedCall) -> bool {
    let around = study.capture.threads[down.at.thread().index()].invocations_in(down.call.span);
    around.iter().any(|call| call.span.end >= up.call.span.end && opencv::made(study.capture.site(call.site)))
}
