//! Where a loop's last frame ends: at the end of the run, or where another process takes over.

use rustc_hash::FxHashSet;

use super::landmarks::Landmark;
use crate::capture::{CallEntry, Capture};
use crate::libraries::opencv;
use crate::record::{Nanos, Span, ThreadId};

/// What the loop does is learned from this many landmarks before its last frame.
const REMEMBERED: usize = 1 << 16;

/// The end of the last frame, which begins at `start`. What follows is outside the loop, or teardown.
///
/// None if the loop's kernels do not come again, as after the read that finds the end of a video.
pub(super) fn last_frame_end(capture: &Capture, start: Nanos) -> Option<Nanos> {
    let all = capture.landmarks.list.kept();
    let (earlier, last) = all.split_at(all.iter().rposition(|it| it.opens < start).map_or(0, |at| at + 1));
    // The first frame holds set-up, which is no part of the loop.
    let looping_from = capture.frames.first_end();
    let earlier = earlier.iter().rev().take(REMEMBERED).take_while(|it| it.opens >= looping_from);
    let Some(ending) = earlier.clone().next().map(Landmark::step) else { return Some(work_end(capture)) };
    let known: FxHashSet<_> = earlier.map(Landmark::step).collect();

    let (mut own, mut is_complete) = (Vec::new(), false);
    let mut goes_on_otherwise = false;
    for landmark in last {
        if known.contains(&landmark.step()) {
            is_complete |= landmark.step() == ending;
            own.push(landmark);
        } else if is_complete {
            goes_on_otherwise = true;
            break;
        }
    }
    let launches = known.iter().any(|(key, _)| key.kernel().is_some());
    if launches && !own.iter().any(|landmark| landmark.key.kernel().is_some()) {
        return None;
    }
    let calls = own.into_iter().filter_map(|landmark| capture.call(landmark.call?));
    let end = calls.map(|call| end_of_work(capture, call)).max().filter(|_| goes_on_otherwise);
    Some(end.map_or_else(|| work_end(capture), |end| end + 1))
}

/// When a call's command had ended, or the call itself.
fn end_of_work(capture: &Capture, call: &CallEntry) -> Nanos {
    let end = capture.command_of(call).and_then(|command| match command.run() {
        Some(run) => Some(run.end),
        None => Some(capture.call(command.waited_by?)?.span.end),
    });
    end.unwrap_or(0).max(call.span.end)
}

/// The end of all work on the device, and of the library calls that belong to the loop.
pub(super) fn work_end(capture: &Capture) -> Nanos {
    let device = capture.commands.lanes.iter().filter_map(|lane| lane.runs.reach());
    let end = device.fold(capture.landmarks.work_end, Nanos::max);
    let later = capture.threads.iter().flat_map(|lane| lane.invocations_in(Span::new(end, Nanos::MAX)));
    // A call of OpenCV from Python is recorded even if it stays on the CPU. Others end with their OpenCL calls,
    // which may be teardown.
    let in_the_loop = later.filter(|it| {
        let recurs =
            2 * capture.site_totals[it.site.index()].calls >= u64::from(capture.frame_count()).max(3);
        opencv::is_from_python(capture.site(it.site)) && (it.span.start < end || recurs)
    });
    // One nanosecond more takes in a last call that took no time.
    in_the_loop.map(|invocation| invocation.span.end).fold(end, Nanos::max) + 1
}

/// When a thread's last work that was begun during `span` had ended.
pub(super) fn last_work_in(capture: &Capture, thread: ThreadId, span: Span) -> Option<Nanos> {
    let calls = capture.threads[thread.index()].slice(span).1;
    let last = calls.iter().rfind(|call| call.command().is_some() || call.asks_to_wait())?;
    Some(last.span.end + 1)
}
