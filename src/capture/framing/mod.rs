//! Finds the frames of a traced program, which does not say where they are.
//!
//! While records arrive, the anchor is chosen again whenever the evidence has grown by a quarter. At the end
//! all is cut afresh, so a live view ends with the frames that its file gives.

mod anchor;
mod candidates;
mod choices;
mod choose;
mod edges;
mod frame_on;
pub mod kinds;
mod landmarks;
mod named;
mod objections;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

pub use frame_on::FrameOn;
pub(super) use kinds::KindsOfFrames;

use super::{Capture, Cut};
use crate::record::{Nanos, Producer, SiteId, ThreadId};
pub use anchor::Anchor;
use anchor::Cutter;
use candidates::{Candidate, FEWEST_TURNS};
pub use choices::frame_on_choices;
pub use choose::Objection;
pub use landmarks::Key;
pub(super) use landmarks::{Landmarks, note_input, note_landmark};
use named::NamedCutter;

/// The anchor is chosen from this many landmarks at most.
const EVIDENCE: usize = 1 << 18;

#[derive(Default)]
enum Method {
    #[default]
    Whole,
    Anchored(Cutter),
    Named(NamedCutter),
}

impl Method {
    /// The cuts that the records since the last call give.
    fn advance(&mut self, capture: &Capture) -> Vec<Cut> {
        match self {
            Self::Whole => Vec::new(),
            Self::Anchored(cutter) => cutter.advance(&capture.landmarks.list),
            Self::Named(cutter) => cutter.advance(capture),
        }
    }

    /// The thread of the latest frame, once what frames are cut on has occurred.
    fn thread(&self) -> Option<ThreadId> {
        match self {
            Self::Whole => None,
            Self::Anchored(cutter) => cutter.thread,
            Self::Named(cutter) => cutter.thread,
        }
    }
}

/// Another way to cut a trace that is plausible too.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherCut {
    pub on: FrameOn,
    /// None if the run was too long to count them all.
    pub frames: Option<usize>,
}

#[derive(Default)]
pub struct Framing {
    on: FrameOn,
    method: Method,
    objection: Option<Objection>,
    other: Option<OtherCut>,
    /// The method is looked at again when there are this many landmarks.
    review_at: u64,
    /// The frames before this were cut in another way, and their calls have left memory.
    settled: Nanos,
    /// How many frames each process has driven.
    frames_of_process: FxHashMap<u32, usize>,
    /// The last frame has been cut.
    finished: bool,
}

impl Framing {
    pub fn new(on: FrameOn) -> Self {
        Self { on, ..Self::default() }
    }

    pub fn on(&self) -> &FrameOn {
        &self.on
    }

    /// What frames are cut on, unless that is a line or a call that the user has named.
    pub fn anchor(&self) -> Option<&Anchor> {
        if let Method::Anchored(cutter) = &self.method { Some(&cutter.anchor) } else { None }
    }

    pub fn objection(&self) -> Option<Objection> {
        self.objection
    }

    pub(super) fn has_found_frames(&self) -> bool {
        self.method.thread().is_some()
    }

    /// Present only if the frames were chosen by clscope.
    pub fn other_cut(&self) -> Option<&OtherCut> {
        self.other.as_ref()
    }

    /// The site of the call that frames are cut on, if it is always the same.
    pub fn anchor_site(&self, capture: &Capture) -> Option<SiteId> {
        let anchor = self.anchor()?;
        let landmarks = capture.landmarks.list.kept().iter().rev().take(EVIDENCE);
        // The first few may be set-up.
        let mut sites =
            landmarks.filter(|it| anchor.fits(it)).take(capture.frames().len() / 2).map(|it| it.site);
        anchor.site.or_else(|| sites.next()?.filter(|&last| sites.all(|site| site == Some(last))))
    }

    /// Makes the next refresh choose from all the evidence, of which some is about to leave memory.
    pub(super) fn review_frames_soon(&mut self) {
        self.review_at = 0;
    }

    pub(super) fn find_frames(&mut self, capture: &mut Capture) {
        if capture.begin.producer != Producer::Tracer || (self.finished && capture.closed) {
            return;
        }
        let count = capture.landmarks.list.end();
        if capture.closed || count >= self.review_at {
            self.review_at = count + count / 4 + 1;
            self.review_method(capture);
        }
        for cut in self.method.advance(capture) {
            self.add_found_cut(capture, cut);
        }
        if capture.closed
            && let Some(cut) = self.last_cut(capture)
        {
            self.add_found_cut(capture, cut);
        }
        self.finished = capture.closed;
    }

    fn last_cut(&self, capture: &Capture) -> Option<Cut> {
        let Some(thread) = self.method.thread() else {
            let busiest = capture.threads.iter().max_by_key(|lane| lane.calls.end())?;
            // One nanosecond more takes in a last call that took no time.
            return Some(Cut { end: capture.now + 1, thread: busiest.id });
        };
        let named = if let Method::Named(cutter) = &self.method { cutter.end + 1 } else { 0 };
        let end = match edges::last_frame_end(capture, capture.frames.end()) {
            Some(end) => end,
            None if self.on == FrameOn::Auto => return None,
            // The user's choice is followed to the letter.
            None => edges::work_end(capture),
        };
        Some(Cut { end: end.max(named), thread })
    }

    /// A process that takes over from one with a loop of its own gets its set-up, and a warm-up.
    fn add_found_cut(&mut self, capture: &mut Capture, cut: Cut) {
        if cut.end <= self.settled {
            return;
        }
        let process = |thread: ThreadId| capture.threads[thread.index()].info.pid;
        let (pid, counts) = (process(cut.thread), &self.frames_of_process);
        if let Some((span, thread)) = capture.frames.last_cut()
            && !counts.contains_key(&pid)
            && counts.get(&process(thread)).is_some_and(|&frames| frames >= FEWEST_TURNS)
        {
            let end = edges::last_work_in(capture, thread, span).unwrap_or(span.end);
            capture.frames.restart(end);
        }
        *self.frames_of_process.entry(pid).or_default() += 1;
        capture.frames.push_cut(cut);
    }

    /// Starts over if there is a better way to cut than the present one, and always at the end.
    fn review_method(&mut self, capture: &mut Capture) {
        let trimmed =
            capture.detail_from > 0 || capture.frames().first().is_some_and(|frame| frame.index > 0);
        let new = match (&self.method, &self.on) {
            (Method::Anchored(_) | Method::Named(_), _) if trimmed => return,
            (Method::Named(_), _) if !capture.closed => return,
            (_, FrameOn::Auto) => self.choose_method(capture),
            (_, on) => self.method_for(capture, on),
        };
        match (&new, &self.method) {
            (Method::Anchored(new), Method::Anchored(old)) if new.anchor == old.anchor && !capture.closed => {
                return;
            }
            _ => self.method = new,
        }
        let gone = capture.frames().partition_point(|frame| frame.calls.start < capture.detail_from);
        let last_kept = capture.frames().get(gone.saturating_sub(1)).filter(|_| trimmed);
        capture.frames.drop_from(last_kept.map_or(0, |frame| frame.index + 1));
        self.frames_of_process.clear();
        self.settled = capture.frames.end().max(capture.detail_from);
    }

    fn choose_method(&mut self, capture: &Capture) -> Method {
        let all = capture.landmarks.list.kept();
        let choice = choose::choose(capture, &all[..all.len().min(EVIDENCE)]);
        self.other = choice.rival.and_then(|rival| self.spell(capture, &rival));
        self.objection = choice.objection;
        choice.anchor.map_or(Method::Whole, |anchor| Method::Anchored(Cutter::new(anchor)))
    }

    fn method_for(&self, capture: &Capture, on: &FrameOn) -> Method {
        let key = match on {
            FrameOn::Auto | FrameOn::None => None,
            FrameOn::Upload(bytes) => Some(Key::Upload(*bytes)),
            FrameOn::Kernel(wanted) => (capture.landmarks.list.kept().iter().map(|landmark| landmark.key))
                .find(|key| key.kernel().is_some_and(|name| capture.text(name) == wanted)),
            FrameOn::Call(_) | FrameOn::Line(..) | FrameOn::Site(_) => {
                return Method::Named(NamedCutter::new(on.clone()));
            }
        };
        key.map_or(Method::Whole, |key| {
            Method::Anchored(Cutter::new(Anchor { literal: true, ..Anchor::on(key) }))
        })
    }

    /// A value of `--frame-on` that is found to give a candidate's frames.
    fn spell(&self, capture: &Capture, candidate: &Candidate) -> Option<OtherCut> {
        let all = capture.landmarks.list.kept();
        let (&second, &last) = (candidate.positions.get(1)?, candidate.positions.last()?);
        let site = all[second].site.map(|id| capture.site(id));
        let call = all[second].call.and_then(|at| capture.call(at));
        let mut spellings: Vec<_> = site.and_then(FrameOn::line_of).into_iter().collect();
        if let Key::Upload(bytes) = candidate.anchor.key {
            spellings.push(FrameOn::Upload(bytes));
        }
        let kernel = all[second..].iter().find_map(|landmark| landmark.key.kernel());
        spellings.extend(kernel.map(|name| FrameOn::Kernel(capture.text(name).into())));
        spellings.extend(site.map(|site| FrameOn::Call(site.function.clone())));
        spellings.extend(call.map(|call| FrameOn::Call(call.api.name().into())));

        let judged_until =
            all.get(last + 1).filter(|_| all.len() > EVIDENCE).map_or(Nanos::MAX, |it| it.opens);
        spellings.into_iter().find_map(|on| {
            let cuts = self.method_for(capture, &on).advance(capture);
            let judged = 1 + cuts.iter().filter(|cut| cut.end < judged_until).count();
            let frames = (capture.closed && capture.detail_from == 0).then_some(1 + cuts.len());
            (judged.abs_diff(candidate.count()) <= 1 + judged / 20).then_some(OtherCut { on, frames })
        })
    }
}
