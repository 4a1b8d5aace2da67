//! Tells the leading frames, whose costs do not recur, from the steady ones.
//!
//! It starts again when a setting changes, and when another process takes over the loop. The first frame always is
//! warm-up. Frames up to the eighth are too if they build, compile or create what no later frame does, or (up to
//! the third) take over twice the later frames' p95. So are the frames that were in flight behind those.

use super::tail::Tail;
use super::{Frame, Share, Stats};
use crate::record::{Nanos, Producer};

/// Warm-up is looked for in this many leading frames, which are compared with those up to `COMPARED`.
const LEADING: usize = 8;
const COMPARED: usize = 64;
/// Costs with no call of their own (page faults, lazy allocation) are believed only this early.
const UNEXPLAINED: usize = 3;
const NOTABLE_NS: Nanos = 100_000;

/// Flags warm-up in every stretch whose verdict the frames from `changed` on can alter.
///
/// `starts` are the frames, in order, at which the settings change or another process takes over.
pub fn flag(
    frames: &mut Tail<Frame>,
    starts: impl DoubleEndedIterator<Item = u32>,
    changed: u64,
    producer: Producer,
) {
    let mut end = frames.end();
    for start in starts.rev().map(u64::from).chain([0]) {
        if start + COMPARED as u64 <= changed || start < frames.start() {
            break;
        }
        if start < end {
            let offset = frames.start();
            let stretch = &mut frames.kept_mut()[(start - offset) as usize..(end - offset) as usize];
            let compared = stretch.len().min(COMPARED);
            let length = length(&stretch[..compared], producer);
            for (n, frame) in stretch[..compared].iter_mut().enumerate() {
                frame.warm_up = n < length;
            }
            end = start;
        }
    }
}

/// The first frame always is warm-up: it holds the set-up.
fn length(frames: &[Frame], producer: Producer) -> usize {
    // That a cost does not recur takes at least as many frames after it as before it.
    let candidates = 1..LEADING.min(frames.len() / 2);
    let last = candidates.rev().find(|&n| stands_out(n, &frames[n], &frames[n + 1..])).unwrap_or(0);
    if producer == Producer::Tracer {
        return last + 1;
    }
    // The engine's frames that were already in flight waited behind the warm-up.
    let over_at = frames[last].span.end;
    last + 1 + frames[last + 1..].iter().take_while(|frame| frame.calls.start < over_at).count()
}

fn stands_out(position: usize, frame: &Frame, later: &[Frame]) -> bool {
    let most = |value: fn(&Frame) -> u64| later.iter().map(value).max().unwrap_or(0);
    let only_here = |count: fn(&Frame) -> u64| count(frame) > 0 && most(count) == 0;
    let compile = |frame: &Frame| frame.busy(Share::Compile).unwrap_or(0);
    let usual = Stats::of(later.iter().map(Frame::active));
    frame.counts.builds > most(|frame| frame.counts.builds)
        || only_here(|frame| frame.counts.kernels_created)
        || only_here(|frame| frame.counts.buffers_created)
        || compile(frame) / 4 > later.iter().map(compile).max().unwrap_or(0) + NOTABLE_NS / 4
        || (position < UNEXPLAINED && usual.is_some_and(|usual| frame.active() / 2 > usual.p95 + NOTABLE_NS))
}
