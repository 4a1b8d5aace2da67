//! What the user is looking at: shared by the plot, the timeline, the tables and the findings.

use std::time::{Duration, Instant};

use super::format;
use super::spotlight::Spotlight;
use crate::capture::{CallRef, Capture, Frame, lookup};
use crate::record::{Nanos, ObjectId, Span};

/// While following a live run, the timeline moves to the newest frame this often: slowly enough to read.
const FOLLOW_INTERVAL: Duration = Duration::from_millis(700);
const NO_END: Nanos = Nanos::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Selection {
    Frame(u32),
    /// A call, and its command if it has one.
    Call(CallRef),
    Object(ObjectId),
}

#[derive(Default)]
pub struct Focus {
    /// The time that the timeline shows.
    pub view: Span,
    /// The plot and the timeline keep to the newest frames.
    pub following: bool,
    pub selection: Option<Selection>,
    /// Limits tables, findings and exports.
    pub range: Option<Span>,
    pub spotlight: Option<Spotlight>,
    /// Move this many matches on, once the spotlight's matches are known. 0 is the nearest.
    pub pending_step: Option<i64>,
    followed_at: Option<Instant>,
}

impl Focus {
    pub fn live() -> Self {
        Self { following: true, ..Self::default() }
    }

    /// Starts on a typical frame, so that the timeline is readable at once.
    pub fn over(capture: &Capture) -> Self {
        let mut steady: Vec<_> = capture.steady_frames().take(1_000).collect();
        steady.sort_by_key(|frame| frame.active());
        let typical = steady.get(steady.len() / 2).copied().or(capture.frames().first());
        let mut focus = Self::default();
        focus.fit(typical.map_or(Span::new(0, capture.now), |frame| lookup::extent(capture, frame)));
        focus
    }

    pub fn follow(&mut self) {
        let search = self.spotlight.take().filter(|spotlight| matches!(spotlight, Spotlight::Search(_)));
        *self = Self { view: self.view, spotlight: search, ..Self::live() };
    }

    /// Returns how soon to call again, if the view has yet to catch up.
    pub fn keep_up(&mut self, capture: &Capture) -> Option<Duration> {
        let newest =
            capture.frames().last().map_or(Span::new(0, capture.now), |frame| lookup::extent(capture, frame));
        if !self.following || self.view == padded(newest) {
            return None;
        }
        let wait = self.followed_at.and_then(|at| FOLLOW_INTERVAL.checked_sub(at.elapsed()));
        if wait.is_none() {
            (self.view, self.followed_at) = (padded(newest), Some(Instant::now()));
        }
        wait
    }

    pub fn look_at(&mut self, view: Span) {
        (self.view, self.following) = (view, false);
    }

    pub fn fit(&mut self, span: Span) {
        self.look_at(padded(span));
    }

    pub fn fit_selection(&mut self, capture: &Capture) {
        let frame = self.current_frame(capture).map(|frame| lookup::extent(capture, frame));
        if let Some(span) = self.selected_span(capture).or(self.range).or(frame) {
            self.fit(span);
        }
    }

    pub fn select(&mut self, selection: Selection) {
        (self.selection, self.following) = (Some(selection), false);
    }

    /// Selects it and brings it into view: a frame fills the view, and anything else is shown within its
    /// frame.
    pub fn reveal(&mut self, capture: &Capture, selection: Selection) {
        self.select(selection);
        let Some(span) = self.selected_span(capture) else { return };
        let is_visible = self.view.hull(span) == self.view && span.duration() >= self.view.duration() / 2_000;
        if matches!(selection, Selection::Frame(_)) {
            self.fit(span);
        } else if !is_visible {
            let reach = span.duration().max(1_000).saturating_mul(100);
            let nearby = Span::new(span.start.saturating_sub(reach), span.end.saturating_add(reach));
            let frame =
                lookup::frame_at(capture, span.start).map_or(span, |frame| lookup::extent(capture, frame));
            self.fit(frame.intersect(nearby).hull(span));
        }
    }

    pub fn selected_frame(&self) -> Option<u32> {
        if let Some(Selection::Frame(index)) = self.selection { Some(index) } else { None }
    }

    pub fn selected_span(&self, capture: &Capture) -> Option<Span> {
        match self.selection? {
            Selection::Frame(index) => capture.frame(index).map(|frame| lookup::extent(capture, frame)),
            Selection::Call(at) => {
                let call = capture.call(at)?;
                let run = capture.command_of(call).and_then(|command| command.run());
                Some(run.map_or(call.span, |run| run.hull(call.span)))
            }
            Selection::Object(id) => capture.objects.get(id).map(|entry| entry.created),
        }
    }

    fn frame_of_selection(&self, capture: &Capture) -> Option<u32> {
        match self.selection? {
            Selection::Frame(index) => Some(index),
            Selection::Call(at) => capture.frame_of(capture.call(at)?),
            Selection::Object(_) => None,
        }
    }

    /// The selection's frame if it is in view, or else the one in the middle of the view.
    pub fn current_frame<'a>(&self, capture: &'a Capture) -> Option<&'a Frame> {
        let selected = self.frame_of_selection(capture).and_then(|index| capture.frame(index));
        let in_view =
            selected.filter(|frame| !lookup::extent(capture, frame).intersect(self.view).is_empty());
        in_view
            .or_else(|| lookup::frame_at(capture, self.view.start.midpoint(self.view.end)))
            .or(capture.frames().last())
    }

    pub fn step_frame(&mut self, capture: &Capture, by: i32) {
        let next =
            self.current_frame(capture).and_then(|frame| capture.frame(frame.index.checked_add_signed(by)?));
        if let Some(frame) = next {
            self.reveal(capture, Selection::Frame(frame.index));
        }
    }

    /// The slowest steady frame in scope. From there, the next slowest.
    pub fn jump_to_slowest(&mut self, capture: &Capture) {
        let frames = capture.frames_in(self.scope(capture).span);
        let rank = |frame: &Frame| (!frame.warm_up && !frame.disturbed, frame.active(), frame.index);
        let slower_than = |limit| frames.iter().map(rank).filter(|&other| other > limit).count();
        let current =
            self.current_frame(capture).filter(|frame| self.selection == Some(Selection::Frame(frame.index)));
        // Only one of the slowest few counts as an earlier jump.
        let below = current
            .map(rank)
            .filter(|&current| slower_than(current) < 10.min(frames.len().saturating_sub(1)));
        let next = frames.iter().map(rank).filter(|&other| below.is_none_or(|below| other < below)).max();
        if let Some((.., index)) = next {
            self.reveal(capture, Selection::Frame(index));
        }
    }

    /// Escape: lets go of one thing at a time.
    pub fn back_out(&mut self) {
        if self.spotlight.take().is_none() && self.selection.take().is_none() {
            self.range = None;
        }
    }

    /// The dragged range, or else the stretch of equal settings that holds the selection or is the newest.
    pub fn scope(&self, capture: &Capture) -> Scope {
        if let Some(span) = self.range {
            return Scope { span, is_range: true };
        }
        let newest = capture.frames().last().map_or(0, |frame| frame.index);
        Scope::of_stretch(capture, self.frame_of_selection(capture).unwrap_or(newest))
    }
}

fn padded(span: Span) -> Span {
    let margin = (span.duration() / 25).max(100);
    Span::new(span.start - margin, span.end.max(span.start) + margin)
}

/// The part of the recording that tables and findings are about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scope {
    pub span: Span,
    pub is_range: bool,
}

impl Scope {
    /// The frames that ran under the same settings as this one.
    pub fn of_stretch(capture: &Capture, frame: u32) -> Self {
        let next = capture.marks.partition_point(|mark| mark.frame <= frame);
        let start_of = |mark: usize| Some(capture.frame(capture.marks.get(mark)?.frame)?.span.start);
        let start = next.checked_sub(1).and_then(start_of).unwrap_or(0);
        Self { span: Span::new(start, start_of(next).unwrap_or(NO_END)), is_range: false }
    }

    pub fn describe(self, capture: &Capture) -> String {
        let frames = match capture.frames_in(self.span) {
            [] => "No whole frame".into(),
            [only] => format!("Frame {}", only.index),
            [first, .., last] => format!("Frames {}–{}", first.index, last.index),
        };
        match (self.is_range, self.span.start, self.span.end) {
            (true, ..) => format!("{frames}, a range of {}", format::time(self.span.duration())),
            (false, ..) if capture.is_one_run() => "The whole run".into(),
            (false, ..) if capture.frames().is_empty() => String::new(),
            (false, 0, NO_END) => format!("All {}", format::counted(capture.frames().len(), "frame")),
            (false, _, NO_END) => format!("{frames}, the latest settings"),
            (false, ..) => format!("{frames}, earlier settings"),
        }
    }
}
