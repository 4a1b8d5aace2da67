//! Finds frames, commands and compilation by time.

use super::{CallRef, Capture, CommandEntry, Frame, Interval, Share};
use crate::record::{Api, ApiClass, Nanos, Span};

pub fn frame_at(capture: &Capture, time: Nanos) -> Option<&Frame> {
    let frames = capture.frames();
    frames
        .get(frames.partition_point(|frame| frame.span.end <= time))
        .filter(|frame| frame.span.start <= time)
}

/// From a frame's first call that is not idling to its end. With frames in flight, that is before its
/// span.
pub fn extent(capture: &Capture, frame: &Frame) -> Span {
    let first_work = || {
        // What came before a pause only wound up the frame before.
        let pauses = capture.calls_of(frame).filter(|(_, call)| call.api == Api::Paused);
        let resumed = pauses.map(|(_, call)| call.span.end).max().unwrap_or(Nanos::MIN);
        let work = capture.calls_of(frame).filter(|(_, call)| call.api.class() != ApiClass::Idle);
        work.map(|(_, call)| call.span.start).find(|&start| start >= resumed)
    };
    let start = match frame.charged(Share::Idle) {
        0 => frame.span.start.min(frame.calls.start),
        _ => first_work().unwrap_or(frame.span.start),
    };
    Span::new(start, frame.span.end)
}

/// Builds on any thread and compilation inferred at first launches, in order of start, around `span`.
pub fn compiles_near(capture: &Capture, span: Span) -> &[Interval<()>] {
    capture.compiles.near(span)
}

/// When the device may have been running a command that has no times, in order of start, around `span`.
pub fn blind_spots_near(capture: &Capture, span: Span) -> &[Interval<()>] {
    capture.waits.blind_spots.near(span)
}

/// The wait that covered a command, unless the command had ended before that began.
pub fn held_up_by(capture: &Capture, command: &CommandEntry) -> Option<CallRef> {
    let began = capture.call(command.waited_by?)?.span.start;
    command.waited_by.filter(|_| command.run().is_none_or(|run| run.end > began))
}

/// The commands that held up a wait: those that it covered and that were still to end when it began.
pub fn awaited_by(capture: &Capture, wait: CallRef) -> impl Iterator<Item = &CommandEntry> {
    let span = capture.call(wait).filter(|call| call.is_sync()).map(|call| call.span);
    let runs = span.into_iter().flat_map(|span| capture.commands.runs_near(span));
    runs.filter_map(|run| capture.commands.get(run.item))
        .filter(move |command| command.waited_by == Some(wait))
}
