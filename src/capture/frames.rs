//! The list of frames: where they are cut, and which of them new records have made stale.

use rayon::prelude::*;

use super::account::Place;
use super::framing::{FrameOn, Framing};
use super::tail::Tail;
use super::{CallEntry, CallRef, Capture, CommandEntry, Frame, fixes, warm_up};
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
    /// Each frame's span as the host saw it, and its thread, accounted or not.
    cuts: Tail<(Span, ThreadId)>,
    /// When the calls that carry each frame's tag were made.
    tagged: Tail<Option<Span>>,
    accounted: Tail<Frame>,
    /// Frames that end after this time are stale.
    stale_from: Option<Nanos>,
    /// The first frames of processes that took over from another.
    pub(super) restarts: Vec<u32>,
    /// The part of a frame that filled the memory budget whose calls have left memory.
    carried: Option<Frame>,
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

    /// Where the oldest frame in memory ends.
    pub fn first_end(&self) -> Nanos {
        self.cuts.kept().first().map_or(0, |(span, _)| span.end)
    }

    pub fn last_cut(&self) -> Option<(Span, ThreadId)> {
        self.cuts.kept().last().copied()
    }

    /// Ends the last frame earlier, and starts warm-up again with the next.
    pub fn restart(&mut self, end: Nanos) {
        if let Some((span, _)) = self.cuts.kept_mut().last_mut() {
            span.end = end.clamp(span.start, span.end);
        }
        self.accounted.truncate(self.cuts.end().saturating_sub(1));
        self.restarts.push(self.cuts.end() as u32);
    }

    /// Forgets a trace's frames from number `first` on, so that they can be cut anew.
    pub fn drop_from(&mut self, first: u32) {
        self.cuts.truncate(first.into());
        self.accounted.truncate(first.into());
        self.restarts.retain(|&frame| frame < first);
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
        self.restarts.retain(|&frame| u64::from(frame) >= first);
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

    /// The frames that overlap `span`.
    pub fn frames_touching(&self, span: Span) -> &[Frame] {
        let frames = &self.frames()[self.frames().partition_point(|frame| frame.span.end <= span.start)..];
        &frames[..frames.partition_point(|frame| frame.span.start < span.end)]
    }

    /// How many frames have ended, accounted or not.
    pub fn frame_count(&self) -> u32 {
        self.frames.cuts.end() as u32
    }

    /// When the last of those did.
    pub fn frames_end(&self) -> Nanos {
        self.frames.end()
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
        let mut framing = std::mem::take(&mut self.framing);
        framing.find_frames(self);
        self.framing = framing;
        let stale_from = self.frames.stale_from.take().unwrap_or(Nanos::MAX);
        let mut accounted = std::mem::take(&mut self.frames.accounted);
        let cuts = &self.frames.cuts;
        let ending_by =
            |time| cuts.start() + cuts.kept().partition_point(|(span, _)| span.end <= time) as u64;
        let fresh =
            accounted.start() + accounted.kept().partition_point(|it| it.span.end <= stale_from) as u64;
        // Frames whose calls have left memory stay as they are.
        let first = fresh.min(ending_by(stale_from)).max(ending_by(self.detail_from)).min(accounted.end());
        let end = ending_by(self.unresolved_since().max(self.now - PATIENCE_NS)).max(accounted.end());
        accounted.truncate(first);
        let mut start = accounted.kept().last().map_or(0, |frame| frame.span.end);
        let mut places = Vec::with_capacity((end - first) as usize);
        for index in first..end {
            let place = self.place(index, start);
            start = place.span.end;
            places.push(place);
        }
        if places.len() >= PARALLEL_FROM {
            accounted.par_extend(places.into_par_iter().map(|place| self.account_whole(place)));
        } else {
            accounted.extend(places.into_iter().map(|place| self.account_whole(place)));
        }
        self.frames.accounted = accounted;

        fixes::mark_changes_of_fixes(self);
        let marks = self.marks.iter().map(|mark| mark.frame);
        let starts = marks.chain(self.frames.restarts.iter().copied());
        if self.is_one_run() {
            for frame in self.frames.accounted.kept_mut().iter_mut() {
                frame.warm_up = false;
            }
        } else {
            warm_up::flag(&mut self.frames.accounted, starts, first, self.begin.producer);
        }
    }

    /// Cuts a trace's frames anew, as far back as its calls are in memory. The engine's frames stay.
    pub fn set_frame_on(&mut self, on: FrameOn) {
        self.framing = Framing::new(on);
        self.refresh();
    }

    /// False if a trace is shown as one frame for lack of anything to cut on.
    pub fn has_frames_found(&self) -> bool {
        self.begin.producer == Producer::Engine || self.framing.has_found_frames()
    }

    /// Whether a trace has no loop, or none yet.
    pub fn is_one_run(&self) -> bool {
        self.begin.producer == Producer::Tracer && self.frame_count() <= u32::from(self.closed)
    }

    /// Where a frame that has been cut lies, if the one before ends at `start`.
    fn place(&self, index: u64, start: Nanos) -> Place {
        let &(span, thread) = self.frames.cuts.get(index).expect("the frame has been cut");
        let (span, calls) = match (self.begin.producer, self.frames.tagged.get(index)) {
            (Producer::Tracer, _) => {
                let start = start.max(span.start);
                (Span::new(start, self.paced_end(thread, span).max(start)), span)
            }
            // One nanosecond more takes in a last call that took no time.
            (Producer::Engine, Some(Some(calls))) => (span, Span::new(calls.start, calls.end + 1)),
            (Producer::Engine, _) => (span, Span::new(span.end, span.end)),
        };
        Place { index: index as u32, span, thread, calls }
    }

    /// A frame in which the host only enqueues lasts until its commands have ended. Otherwise a loop that
    /// waits once, at its end, would seem to take no time.
    fn paced_end(&self, thread: ThreadId, calls: Span) -> Nanos {
        let mut end = calls.end;
        for call in self.threads[thread.index()].slice(calls).1 {
            if call.is_sync() {
                return calls.end;
            }
            end = self.command_of(call).and_then(CommandEntry::run).map_or(end, |run| run.end.max(end));
        }
        end
    }

    /// Accounts for a frame, with the part of it whose calls have left memory.
    fn account_whole(&self, place: Place) -> Frame {
        let has_carried =
            |carried: &Frame| carried.span.start == place.span.start && carried.span.end <= place.span.end;
        let Some(mut frame) = self.frames.carried.filter(has_carried) else { return self.account(place) };
        let rest = |span: Span| Span::new(frame.span.end, span.end);
        frame.append(&self.account(Place { span: rest(place.span), calls: rest(place.calls), ..place }));
        frame
    }

    /// Accounts for the frame that is under way as far as `time`, before its calls until then leave memory.
    pub(super) fn carry_until(&mut self, time: Nanos) {
        let start = self.frames().last().map_or(0, |frame| frame.span.end);
        let busiest = self.threads.iter().max_by_key(|lane| lane.calls.end());
        let is_under_way = self.frames.accounted.end() == self.frames.cuts.end() && start < time;
        if let Some(lane) = busiest.filter(|_| is_under_way && self.begin.producer == Producer::Tracer) {
            let span = Span::new(start, time);
            let place = Place { index: self.frame_count(), span, thread: lane.id, calls: span };
            self.frames.carried = Some(self.account_whole(place));
        }
    }

    /// A part of a trace as if it were one frame. None if there is no thread, or no such part.
    pub(super) fn as_one_frame(&self, span: Span) -> Option<Frame> {
        let mut span = span.intersect(Span::new(0, self.now + 1));
        let thread = self.threads_during(span).max_by_key(|lane| lane.slice(span).1.len())?.id;
        let place = |span| Place { index: 0, span, thread, calls: span };
        if span.start >= self.detail_from {
            return (!span.is_empty()).then(|| self.account(place(span)));
        }
        let gone = self.frames_in(span.intersect(Span::new(0, self.detail_from)));
        let mut parts = gone.iter().copied();
        let Some(mut whole) = parts.next() else {
            let has_carried = self.frames.carried.is_some_and(|carried| carried.span.start == span.start);
            span.start = if has_carried { span.start } else { self.detail_from };
            return (!span.is_empty()).then(|| self.account_whole(place(span)));
        };
        for frame in parts {
            whole.append(&frame);
        }
        whole.append(&self.account_whole(place(Span::new(whole.span.end, span.end))));
        Some(Frame { warm_up: false, ..whole })
    }
}
