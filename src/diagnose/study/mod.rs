//! The frames that the rules look at. `ledger` bills their time, and `wording` makes findings of it.
//!
//! A run without a loop is studied as one frame, so every rule serves both.

mod distortion;
mod faults;
mod host;
mod ledger;
mod seen;
mod wording;

use itertools::Itertools;

pub use distortion::is_tiny;
pub use ledger::{Bill, Piece, Under};
pub use seen::StudiedCall;
pub use wording::{Advice, Draft, lowercased};

use super::dialect::main_library;
use super::spans::SpanSet;
use crate::capture::{Basis, Capture, Frame, FrameSet, Share, indirect_waits};
use crate::libraries::Library;
use crate::record::{Api, Device, Nanos, Object, ObjectId, Producer, Site, Span};

/// Which part of a capture to diagnose, and how closely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scope {
    /// The frames within this, or this as one frame if a trace has none there.
    pub span: Span,
    /// Frames are read call by call, latest first, until this many calls have been. The work follows it.
    pub most_calls: usize,
}

impl Scope {
    pub const REPORT: Self = Self { span: Span::ALL, most_calls: 500_000 };
    /// Quick enough to repeat a few times a second.
    pub const LIVE: Self = Self { most_calls: 20_000, ..Self::REPORT };

    /// Whether the calls that have left memory would not have been read anyway.
    pub fn fits_in_memory(self, capture: &Capture) -> bool {
        let calls = capture.threads.iter().map(|lane| lane.slice(Span::ALL).1.len());
        capture.detail_from == 0 || (!capture.is_one_run() && calls.sum::<usize>() >= self.most_calls)
    }

    /// Its part in which the settings are those of its last frame.
    pub fn latest_stretch(self, capture: &Capture) -> Span {
        let mark = capture.frames_touching(self.span).last().and_then(|last| capture.mark_of(last.index));
        let start = mark.and_then(|mark| capture.frame(mark.frame)).map_or(0, |first| first.span.start);
        self.span.intersect(Span::new(start, Nanos::MAX))
    }
}

pub struct Study<'a> {
    pub capture: &'a Capture,
    pub basis: Basis,
    /// Of the program as a whole.
    pub library: Library,
    pub device: Option<&'a Device>,
    pub warm_up: Vec<&'a Frame>,
    /// All the steady frames, or the run. Empty if a pipeline has had only warm-up.
    pub steady: Vec<&'a Frame>,
    /// The latest of those, which are read call by call. Without steady frames, the warm-up.
    pub frames: Vec<&'a Frame>,
    /// Their calls, by frame and then by start.
    pub calls: Vec<StudiedCall<'a>>,
    /// The mean frame's wall time less `idle`, as every other part of a report gives it.
    pub frame_time: Nanos,
    /// The part of a run before its first OpenCL call.
    pub start_up: Nanos,
    /// One of the rules so far has found a problem.
    pub has_costly_fault: bool,
    /// What has been billed to a run's set-up.
    pub set_up_time: Nanos,
    /// The host never waits to speak of, so even its work under the device's holds up the next frame.
    pub host_sets_the_pace: bool,
    is_timed: bool,
    pub kernel_runs: SpanSet,
    pub device_runs: SpanSet,
    /// When the threads that drive the frames were not in OpenCL, waiting for the device, or hashing for us.
    pub own_code: SpanSet,
    pub host: host::HostSurvey,
    /// In order of their calls.
    pub faults: Vec<faults::Faults<'a>>,
    /// The time that is read call by call.
    read: SpanSet,
    /// How many frames `read` amounts to. A time in it, divided by this, is that of a mean frame.
    frames_read: f64,
    /// Kernels that kept the host from running: those on its own processor, and those that ran within their
    /// call.
    displacing_runs: SpanSet,
    distortion: distortion::Distortion,
    /// What the rules so far have billed in a frame.
    billed_time: Nanos,
    /// What all the rules billed, once they have been through.
    billed_in_the_end: Nanos,
    billed: SpanSet,
}

impl<'a> Study<'a> {
    pub fn new(capture: &'a Capture, set: &'a FrameSet, most_calls: usize) -> Self {
        let (frames, from) = readable(capture, set, most_calls);
        let mut calls = Vec::new();
        for (position, frame) in frames.iter().enumerate() {
            StudiedCall::read(capture, position, frame, from, &mut calls);
        }
        let read: SpanSet = frames.iter().map(|it| it.span.intersect(Span::new(from, Nanos::MAX))).collect();
        let idle: Nanos = frames.iter().map(|frame| frame.charged(Share::Idle)).sum();
        let frame_time = set.time().unwrap_or(0);
        let is_whole = frames.len() == set.count() && frames.iter().all(|frame| frame.span.start >= from);
        let frames_read = if is_whole {
            frames.len() as f64
        } else {
            (read.time() - idle) as f64 / set.time_with_timing().unwrap_or(0).max(1) as f64
        };

        // What a run does before its first call and after its last is no matter of OpenCL.
        let in_use = match (set.basis, calls.first(), calls.iter().map(|seen| seen.call.span.end).max()) {
            (Basis::Run, Some(first), Some(last)) => Span::new(first.call.span.start, last),
            _ => Span::ALL,
        };
        let from_the_start = frames.first().is_some_and(|run| run.span.start == 0 && from == 0);
        let runs = |keep: fn(Share) -> bool| {
            calls.iter().filter(|seen| seen.share().is_some_and(keep)).filter_map(StudiedCall::run).collect()
        };
        let device = frames.last().and_then(|last| capture.mark_of(last.index)?.device);
        let mut study = Self {
            capture,
            basis: set.basis,
            library: main_library(capture),
            device: device.map(|id| capture.device(id)).or(capture.main_device()),
            warm_up: set.warm_up().collect(),
            steady: set.frames().filter(|_| !set.is_warm_up).collect(),
            frame_time,
            start_up: if from_the_start { in_use.start } else { 0 },
            has_costly_fault: false,
            set_up_time: 0,
            host_sets_the_pace: false,
            is_timed: capture.traced.incomplete_from().is_none()
                && frames.iter().all(|frame| frame.hidden().is_some()),
            kernel_runs: runs(|share| share == Share::Kernel),
            device_runs: runs(|_| true),
            own_code: own_code(capture, &frames, in_use.intersect(Span::new(from, Nanos::MAX))),
            host: host::HostSurvey::default(),
            faults: Vec::new(),
            read,
            frames_read: frames_read.max(f64::MIN_POSITIVE),
            displacing_runs: calls.iter().filter_map(|seen| seen.displacing_run(capture)).collect(),
            distortion: distortion::Distortion::default(),
            billed_time: 0,
            billed_in_the_end: 0,
            billed: SpanSet::default(),
            frames,
            calls,
        };
        study.host_sets_the_pace = study.usual(|frame| frame.blocked) < frame_time / 30
            && study.time_of(&study.device_runs) < frame_time - frame_time / 10;
        study.distortion = study.measure_distortion(set);
        study.faults = study.find_faults();
        study
    }

    pub fn is_pipeline(&self) -> bool {
        self.capture.begin.producer == Producer::Engine
    }

    pub fn by_frame(&self) -> impl Iterator<Item = &[StudiedCall<'a>]> {
        self.calls.chunk_by(|a, b| a.frame() == b.frame())
    }

    /// The calls that pass a test.
    pub fn calls_where(&self, test: impl Fn(&StudiedCall<'a>) -> bool) -> Vec<StudiedCall<'a>> {
        self.calls.iter().copied().filter(test).collect()
    }

    pub fn object(&self, id: ObjectId) -> Option<Object> {
        self.capture.objects.get(id).map(|entry| entry.object)
    }

    pub fn site(&self, seen: &StudiedCall) -> Option<&'a Site> {
        Some(self.capture.site(seen.call.site()?))
    }

    /// A frame's part of a total over the time that was read.
    pub fn in_a_frame(&self, total: Nanos) -> Nanos {
        (total as f64 / self.frames_read).round() as Nanos
    }

    /// The mean of a time that each frame has.
    pub fn usual(&self, time: impl Fn(&Frame) -> Nanos) -> Nanos {
        let total = self.frames.iter().map(|frame| time(frame)).fold(0, Nanos::saturating_add);
        if self.basis == Basis::Run { total } else { self.in_a_frame(total) }
    }

    /// Whether these calls come again and again, rather than once or twice among many frames. In a run, any do.
    pub fn recur(&self, calls: &[StudiedCall]) -> bool {
        let frames = calls.iter().map(StudiedCall::frame).unique().count();
        !self.steady.is_empty() && frames > 0 && (frames * 2 >= self.frames.len() || frames >= 3)
    }

    /// Whether the device times of all the work are known.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    pub fn displaces_the_host(&self, seen: &StudiedCall) -> bool {
        seen.displacing_run(self.capture).is_some()
    }

    /// A pipeline keeps up with its camera or clock, and has time to spare.
    pub fn is_paced(&self) -> bool {
        let waits = self.calls.iter().filter(|seen| matches!(seen.call.api, Api::Pacing | Api::AwaitCamera));
        let idle = self.usual(|frame| frame.charged(Share::Idle));
        self.in_a_frame(waits.map(|seen| seen.call.span.duration()).sum()).min(idle) > self.frame_time / 10
    }
}

/// The latest frames whose calls are in memory and within the budget, and the time from which a run's are.
fn readable<'a>(capture: &Capture, set: &'a FrameSet, most_calls: usize) -> (Vec<&'a Frame>, Nanos) {
    if let (Basis::Run, Some(run)) = (set.basis, set.frames().next()) {
        let first_affordable = capture.threads_during(run.span).filter_map(|lane| {
            let calls = lane.slice(run.span).1;
            Some(calls[calls.len().checked_sub(most_calls + 1)?].span.end)
        });
        return (vec![run], first_affordable.fold(capture.detail_from, Nanos::max));
    }
    let (mut frames, mut budget) = (Vec::new(), most_calls);
    for frame in set.frames().rev() {
        if budget == 0 || frame.calls_span().start < capture.detail_from {
            break;
        }
        budget = budget.saturating_sub(capture.calls_of(frame).count().max(1));
        frames.push(frame);
    }
    frames.reverse();
    (frames, 0)
}

/// By the clock, since the calls that go on during a frame need not be its own.
fn own_code(capture: &Capture, frames: &[&Frame], within: Span) -> SpanSet {
    let (mut gaps, mut not_own) = (Vec::new(), Vec::new());
    for frame in frames {
        let span = frame.span.intersect(within);
        let mut start = span.start;
        for call in capture.threads[frame.thread.index()].slice(span).1 {
            gaps.push(Span::new(start, call.span.start));
            start = call.span.end;
        }
        gaps.push(Span::new(start, span.end));
        not_own.extend(capture.traced.hashing_in(frame.thread, span));
        not_own.extend(
            indirect_waits::indirect_waits(capture, frame.thread, span)
                .iter()
                .map(|it| it.span.intersect(span)),
        );
    }
    SpanSet::from_iter(gaps).without(&SpanSet::from_iter(not_own))
}
