//! The frames that the rules look at. `ledger` bills their time, and `wording` makes findings of it.

mod ledger;
mod wording;

use itertools::Itertools;

pub use crate::units::listed;
pub use ledger::Under;
pub use wording::Advice;

use super::dialect::Dialect;
use super::spans::SpanSet;
use crate::capture::{CallEntry, CallRef, Capture, CommandEntry, Frame, Share, Stats};
use crate::record::{Device, Nanos, Object, ObjectId, Span};

/// Which part of a capture to diagnose, and how closely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scope {
    /// The frames that overlap this.
    pub span: Span,
    /// Frames are read call by call, latest first, until this many calls have been. The work follows it.
    pub most_calls: usize,
}

impl Scope {
    pub const REPORT: Self = Self { span: Span::new(0, Nanos::MAX), most_calls: 1_000_000 };
    /// Quick enough to repeat a few times a second.
    pub const LIVE: Self = Self { most_calls: 20_000, ..Self::REPORT };

    /// Whether the calls that have left memory would not have been read anyway.
    pub fn fits_in_memory(self, capture: &Capture) -> bool {
        let calls = capture.threads.iter().map(|lane| lane.slice(Span::ALL).1.len());
        capture.detail_from == 0 || (!capture.is_one_run() && calls.sum::<usize>() >= self.most_calls)
    }
}

/// A call, with what rules keep asking about it.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub at: CallRef,
    pub call: &'a CallEntry,
    pub command: Option<&'a CommandEntry>,
    /// The position of its frame among the studied ones.
    pub frame: usize,
    /// It was made by the thread that drives the frame.
    pub on_host: bool,
}

impl Seen<'_> {
    pub fn share(&self) -> Option<Share> {
        self.command?.share()
    }

    pub fn run(&self) -> Option<Span> {
        self.command?.run()
    }

    fn displacing_run(&self, capture: &Capture) -> Option<Span> {
        let is_on_cpu = capture.runs_on_cpu(self.command?);
        self.run()
            .filter(|run| self.share() == Some(Share::Kernel) && (is_on_cpu || run.end <= self.call.span.end))
    }

    /// The part of an enqueue call before its command was queued. Drivers allocate and load things there.
    pub fn before_queued(&self) -> Option<Span> {
        Some(Span::new(self.call.span.start, self.command?.stamps().ok()?.queued))
    }
}

pub struct Study<'a> {
    pub capture: &'a Capture,
    /// Of the program as a whole.
    pub dialect: Dialect,
    pub device: Option<&'a Device>,
    pub warm_up: &'a [Frame],
    /// All the steady frames of the stretch.
    pub steady: &'a [Frame],
    /// The latest steady frames, read call by call. Without steady frames, the warm-up.
    pub frames: &'a [Frame],
    /// Their calls, by frame and then by start.
    pub calls: Vec<Seen<'a>>,
    /// A usual frame's wall time less `idle`.
    pub frame_time: Nanos,
    pub kernel_runs: SpanSet,
    pub device_runs: SpanSet,
    /// Kernels that kept the host from running: those on its own processor, and those that ran within their
    /// call.
    displacing_runs: SpanSet,
    /// What the rules so far have billed in a usual frame.
    billed_time: Nanos,
    /// What all the rules billed, once they have been through.
    billed_in_the_end: Nanos,
    billed: SpanSet,
}

impl<'a> Study<'a> {
    pub fn new(capture: &'a Capture, scope: Scope) -> Self {
        let all = capture.frames();
        let all = &all[..all.partition_point(|frame| frame.span.start < scope.span.end)];
        let stretch_start =
            all.last().and_then(|last| capture.mark_of(last.index)).map_or(0, |mark| mark.frame);
        let stretch = &all[all
            .partition_point(|frame| frame.index < stretch_start || frame.span.end <= scope.span.start)..];
        let (warm_up, steady) = stretch.split_at(stretch.partition_point(|frame| frame.warm_up));

        let candidates = if steady.is_empty() { warm_up } else { steady };
        let mut budget = scope.most_calls;
        let readable = candidates.iter().rev().take_while(|frame| {
            let affordable = budget > 0 && (frame.span.start >= capture.detail_from || candidates.len() == 1);
            budget = budget.saturating_sub(capture.calls_of(frame).count().max(1));
            affordable
        });
        let frames = &candidates[candidates.len() - readable.count()..];
        let calls: Vec<_> =
            frames.iter().enumerate().flat_map(|(n, frame)| read(capture, n, frame)).collect();
        let runs = |keep: fn(Share) -> bool| {
            calls.iter().filter(|seen| seen.share().is_some_and(keep)).filter_map(Seen::run).collect()
        };
        let device =
            stretch.last().and_then(|last| capture.mark_of(last.index)?.device).map(|id| capture.device(id));
        Self {
            capture,
            dialect: Dialect::of(capture),
            device: device.or(capture.main_device()),
            warm_up,
            steady,
            frames,
            frame_time: usual(frames.iter().map(Frame::active)),
            billed_time: 0,
            billed_in_the_end: 0,
            kernel_runs: runs(|share| share == Share::Kernel),
            device_runs: runs(|_| true),
            displacing_runs: calls.iter().filter_map(|seen| seen.displacing_run(capture)).collect(),
            calls,
            billed: SpanSet::default(),
        }
    }

    pub fn by_frame(&self) -> impl Iterator<Item = &[Seen<'a>]> {
        self.calls.chunk_by(|a, b| a.frame == b.frame)
    }

    pub fn object(&self, id: ObjectId) -> Option<Object> {
        self.capture.objects.get(id).map(|entry| entry.object)
    }

    /// The usual value in a frame, of a time that each frame has.
    pub fn usual(&self, time: impl Fn(&Frame) -> Nanos) -> Nanos {
        usual(self.frames.iter().map(time))
    }

    /// The usual sum in a frame, of a time that these calls have.
    pub fn usual_sum(&self, calls: &[Seen], time: impl Fn(&Seen) -> Nanos) -> Nanos {
        let mut sums = vec![0; self.frames.len()];
        calls.iter().for_each(|seen| sums[seen.frame] += time(seen));
        usual(sums)
    }

    /// Whether these calls come in frame after frame, rather than once or twice in a long run.
    pub fn recur(&self, calls: &[Seen]) -> bool {
        let frames = calls.iter().map(|seen| seen.frame).unique().count();
        !self.steady.is_empty()
            && frames > 0
            && (frames * 2 >= self.frames.len() || (frames >= 3 && frames * 20 >= self.frames.len()))
    }

    /// The host never waits to speak of, so even its work under the device's holds up the next frame.
    pub fn host_sets_the_pace(&self) -> bool {
        self.usual(|frame| frame.blocked) < self.frame_time / 30
    }
}

pub fn read<'a>(capture: &'a Capture, position: usize, frame: &Frame) -> Vec<Seen<'a>> {
    let thread = frame.thread;
    let seen = |(at, call): (CallRef, &'a CallEntry)| Seen {
        at,
        call,
        command: capture.command_of(call),
        frame: position,
        on_host: at.thread() == thread,
    };
    capture.calls_of(frame).map(seen).sorted_by_key(|seen| seen.call.span.start).collect()
}

fn usual(times: impl IntoIterator<Item = Nanos>) -> Nanos {
    Stats::of(times).map_or(0, |stats| stats.mean())
}
