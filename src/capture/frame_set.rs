//! The frames that a figure refers to, and the one frame time that everything shows.
//!
//! A frame's time is the mean, because only the mean agrees with the rate: a median hides a cost that comes
//! in every nth frame, and says nothing at all of frames that end in bursts.

use itertools::Itertools;
use serde::Serialize;

use super::{Capture, Frame, Stats, Timing};
use crate::record::{Nanos, Producer, Span};

/// What a time or a price is given for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Frames,
    /// A whole run, or a part of one, as one frame.
    Run,
}

pub struct FrameSet<'a> {
    pub basis: Basis,
    capture: &'a Capture,
    /// With warm-up.
    all: &'a [Frame],
    /// Stands in for `all` where the run, or the part of it, is no frame of the capture's.
    made: Option<Box<Frame>>,
    /// It has nothing but warm-up.
    pub is_warm_up: bool,
    /// Its frames were all slowed by copies of pictures, or it is a run. Otherwise such frames are left out.
    pub keeps_disturbed: bool,
    /// A loop's last frame counts only if it took this long.
    least_last: Nanos,
    /// Some of its frames were timed whole and some not at all, as by `--time-every`.
    pub is_in_bursts: bool,
}

/// The steady frames within `span`. Where a trace has none there, `span` itself is the one frame.
pub fn frame_set(capture: &Capture, span: Span) -> FrameSet<'_> {
    let within = capture.frames_in(span);
    let has_steady = within.iter().any(|frame| !frame.warm_up);
    if capture.begin.producer == Producer::Tracer && (!has_steady || capture.is_one_run()) {
        return as_one_run(capture, span);
    }
    let all = if has_steady { within } else { capture.frames_touching(span) };
    let is_warm_up = all.iter().all(|frame| frame.warm_up);
    let mut set = FrameSet {
        basis: Basis::Frames,
        capture,
        all,
        made: None,
        is_warm_up,
        keeps_disturbed: all.iter().all(|frame| frame.disturbed || frame.warm_up != is_warm_up),
        least_last: Nanos::MAX,
        is_in_bursts: false,
    };
    let has = |timing| set.counted().any(|frame| frame.timing == timing);
    set.is_in_bursts = capture.begin.time_every.is_some() && has(Timing::Whole) && has(Timing::Skipped);
    set.least_last = set.time().unwrap_or(0);
    set
}

/// `span` as one frame, whatever frames it has.
pub fn as_one_run(capture: &Capture, span: Span) -> FrameSet<'_> {
    let all = if capture.is_one_run() { capture.frames_in(span) } else { &[] };
    let made = if all.is_empty() { capture.as_one_frame(span).map(Box::new) } else { None };
    FrameSet {
        basis: Basis::Run,
        capture,
        all,
        made,
        is_warm_up: false,
        keeps_disturbed: true,
        least_last: 0,
        is_in_bursts: false,
    }
}

/// Whether no frame of the same loop follows it, so that its end was not seen.
fn ends_its_loop(capture: &Capture, frame: &Frame) -> bool {
    let next = frame.index + 1;
    capture.begin.producer == Producer::Tracer
        && ((capture.closed && next == capture.frame_count())
            || capture.frames.restarts.binary_search(&next).is_ok())
}

impl FrameSet<'_> {
    /// The last frame of a traced loop lacks whatever the host does after its last call. Its time is only a
    /// lower bound, so it is left out unless it exceeds the mean of the others.
    fn counted(&self) -> impl DoubleEndedIterator<Item = &Frame> + Clone {
        let counts = |frame: &&Frame| {
            frame.warm_up == self.is_warm_up
                && (self.keeps_disturbed || !frame.disturbed)
                && (frame.active() >= self.least_last || !ends_its_loop(self.capture, frame))
        };
        self.all.iter().filter(counts).chain(self.made.as_deref())
    }

    /// The frames that shares and findings rest on, in order.
    pub fn frames(&self) -> impl DoubleEndedIterator<Item = &Frame> + Clone {
        self.counted().filter(|frame| !self.is_in_bursts || frame.timing == Timing::Whole)
    }

    /// The frames that give the frame time: those that timing has not slowed, if there are any.
    pub fn undisturbed(&self) -> impl Iterator<Item = &Frame> + Clone {
        self.counted().filter(|frame| !self.is_in_bursts || frame.timing == Timing::Skipped)
    }

    /// The frames that were left out as warm-up.
    pub fn warm_up(&self) -> impl Iterator<Item = &Frame> + Clone {
        self.all.iter().filter(|frame| frame.warm_up && !self.is_warm_up)
    }

    pub fn count(&self) -> usize {
        self.frames().count()
    }

    /// A frame's wall time less `idle`. None if there are no frames.
    pub fn time(&self) -> Option<Nanos> {
        Stats::mean_of(self.undisturbed().map(Frame::active))
    }

    /// The same for the frames that have shares. It differs only in bursts.
    pub fn time_with_timing(&self) -> Option<Nanos> {
        Stats::mean_of(self.frames().map(Frame::active))
    }

    /// Frames a second, by wall time.
    pub fn rate(&self) -> Option<f64> {
        Stats::mean_of(self.undisturbed().map(Frame::wall)).map(|wall| 1e9 / wall.max(1) as f64)
    }

    /// Over all the frames, so that parts add up to their whole. None if no frame knows the time.
    pub fn mean(&self, time: impl Fn(&Frame) -> Option<Nanos>) -> Option<Nanos> {
        let sum = self.frames().filter_map(time).reduce(Nanos::saturating_add)?;
        Some(sum / self.count() as Nanos)
    }

    /// When the frames made their calls, as far as those are in memory, and how many frames that is.
    pub fn calls_in_memory(&self) -> (Vec<Span>, usize) {
        let kept =
            self.frames().filter(|it| it.calls.start >= self.capture.detail_from || self.basis == Basis::Run);
        let join = |a: Span, b: Span| if b.start <= a.end { Ok(a.hull(b)) } else { Err((a, b)) };
        (kept.clone().map(Frame::calls_span).coalesce(join).collect(), kept.count())
    }
}
