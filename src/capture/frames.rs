//! The list of frames: where they are cut, and which of them new records have made stale.

use rayon::prelude::*;

use super::tail::Tail;
use super::{CallEntry, CallRef, Capture, Frame, warm_up};
use crate::record::{Nanos, Producer, Span, ThreadId};

/// A frame waits this long for its commands' device times. It is worked out again if they come later.
const PATIENCE_NS: Nanos = 2_000_000_000;
/// More frames than the engine ever has in flight. A tag beyond that is not believed.
const MOST_IN_FLIGHT: u64 = 64;
/// Fewer frames than this are not worth waking other threads for.
const PARALLEL_FROM: usize = 2_048;

/// Where a frame ends, and the thread that drives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub end: Nanos,
    pub thread: ThreadId,
}

#[derive(Default)]
pub struct Frames {
    /// Each frame's span and thread, accounted or not.
    cuts: Tail<(Span, ThreadId)>,
    /// When the calls that carry each frame's tag were made.
    tagged: Tail<Option<Span>>,
    accounted: Tail<Frame>,
    /// Frames that end after this time are stale.
    stale_from: Option<Nanos>,
}

impl Frames {
    pub fn push_cut(&mut self, cut: Cut) {
        let start = self.end();
        self.cuts.push((Span::new(start, cut.end.max(start)), cut.thread));
    }

    /// Where the last frame ends.
    pub fn end(&self) -> Nanos {
        self.cuts.kept().last().map_or(0, |(span, _)| span.end)
    }

    /// Forgets a trace's frames from number `first` on, so that they can be cut anew.
    pub fn drop_from(&mut self, first: u32) {
        self.cuts.truncate(first.into());
        self.accounted.truncate(first.into());
    }

    /// Notes that something happened during `span`, on behalf of the frame `tag`.
    pub fn touch(&mut self, span: Span, tag: Option<u32>) {
        let mut from = span.start;
        if let Some(tag) = tag.map(u64::from).filter(|&tag| tag < self.cuts.end() + MOST_IN_FLIGHT) {
            while self.tagged.end() <= tag {
                self.tagged.push(None);
            }
            if let Some(calls) = self.tagged.get_mut(tag) {
                *calls = Some(calls.map_or(span, |calls| calls.hull(span)));
            }
            from = self.cuts.get(tag).map_or(from, |(frame, _)| from.min(frame.end - 1));
        }
        self.stale_from = Some(self.stale_from.map_or(from, |earlier| earlier.min(from)));
    }

    /// Keeps the last `count` accounted frames, which must be at least one.
    pub fn keep_last(&mut self, count: usize) {
        let first = self.accounted.end().saturating_sub(count as u64);
        self.accounted.drop_before(first);
        self.cuts.drop_before(first);
        self.tagged.drop_before(first);
    }
}

impl Capture {
    /// The accounted frames that are in memory, oldest first.
    pub fn frames(&self) -> &[Frame] {
        self.frames.accounted.kept()
    }

    pub fn frame(&self, index: u32) -> Option<&Frame> {
        self.frames.accounted.get(index.into())
    }

    /// The frames that lie wholly within `span`.
    pub fn frames_in(&self, span: Span) -> &[Frame] {
        let frames = &self.frames()[self.frames().partition_point(|frame| frame.span.start < span.start)..];
        &frames[..frames.partition_point(|frame| frame.span.end <= span.end)]
    }

    /// How many frames have ended, accounted or not.
    pub fn frame_count(&self) -> u32 {
        self.frames.cuts.end() as u32
    }

    pub fn steady_frames(&self) -> impl Iterator<Item = &Frame> + Clone {
        self.frames().iter().filter(|frame| !frame.warm_up)
    }

    /// The calls, on any thread, that count towards a frame.
    pub fn calls_of(&self, frame: &Frame) -> impl Iterator<Item = (CallRef, &CallEntry)> + use<'_> {
        let (index, calls, tagged) = (frame.index, frame.calls, self.begin.producer == Producer::Engine);
        self.threads_during(calls).flat_map(move |lane| lane.calls_in(calls)).filter(move |(_, call)| {
            if tagged { call.frame_tag() == Some(index) } else { call.span.start >= calls.start }
        })
    }

    /// The frame that a call counts towards. None for teardown, and for a frame that never ended.
    pub fn frame_of(&self, call: &CallEntry) -> Option<u32> {
        let cuts = &self.frames.cuts;
        let index = match self.begin.producer {
            Producer::Engine => call.frame_tag()?.into(),
            Producer::Tracer => {
                cuts.start() + cuts.kept().partition_point(|(span, _)| span.end <= call.span.start) as u64
            }
        };
        (index < cuts.end()).then_some(index as u32)
    }

    /// When the oldest command whose times have yet to arrive was queued.
    pub(super) fn unresolved_since(&self) -> Nanos {
        let oldest = self.commands.entries.get(self.commands.first_unresolved);
        oldest.and_then(|command| self.call(command.call)).map_or(Nanos::MAX, |call| call.span.start)
    }

    /// Brings the frames up to date with the records. The cost follows what has changed.
    pub fn refresh(&mut self) {
        self.find_frames();
        let stale_from = self.frames.stale_from.take().unwrap_or(Nanos::MAX);
        let mut accounted = std::mem::take(&mut self.frames.accounted);
        let Frames { cuts, tagged, .. } = &self.frames;
        let ending_by =
            |time| cuts.start() + cuts.kept().partition_point(|(span, _)| span.end <= time) as u64;
        // Frames whose calls have left memory stay as they are.
        let first = ending_by(stale_from.max(self.detail_from)).min(accounted.end());
        let end = ending_by(self.unresolved_since().max(self.now - PATIENCE_NS)).max(accounted.end());
        let account = |(offset, &(span, thread)): (usize, &(Span, ThreadId))| {
            let index = first + offset as u64;
            let calls = match self.begin.producer {
                Producer::Tracer => span,
                // One nanosecond more takes in a last call that took no time.
                Producer::Engine => match tagged.get(index) {
                    Some(Some(calls)) => Span::new(calls.start, calls.end + 1),
                    _ => Span::new(span.end, span.end),
                },
            };
            self.account(index as u32, span, thread, calls)
        };
        accounted.truncate(first);
        let fresh = &cuts.since(first)[..(end - first) as usize];
        if fresh.len() >= PARALLEL_FROM {
            accounted.par_extend(fresh.par_iter().enumerate().map(account));
        } else {
            accounted.extend(fresh.iter().enumerate().map(account));
        }
        self.frames.accounted = accounted;
        warm_up::flag(&mut self.frames.accounted, &self.marks, first);
    }
}
