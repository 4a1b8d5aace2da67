//! Finds the frames of a traced program, which does not say where they are.
//!
//! While records arrive, the anchor is chosen again whenever the evidence has grown by a quarter. At the end
//! all is cut afresh, so a live view ends with the frames that its file gives.

mod anchor;
mod candidates;
mod choose;
mod edges;
mod frame_on;
mod kinds;
mod landmarks;
mod named;
mod objections;
#[cfg(test)]
mod tests;
mod words;

use rustc_hash::FxHashMap;

pub use frame_on::FrameOn;
pub(super) use kinds::KindsOfFrames;

use super::{Capture, Cut};
use crate::record::{Nanos, Producer, SiteId, ThreadId};
use anchor::{Anchor, Cutter};
use candidates::{Candidate, FEWEST_TURNS};
use choose::Objection;
use landmarks::{Key, Landmarks};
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
            Self::Anchored(cutter) => cutter.advance(&capture.framing.landmarks.list),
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
    pub(super) landmarks: Landmarks,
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

impl Capture {
    pub fn frame_on(&self) -> &FrameOn {
        &self.framing.on
    }

    /// Cuts a trace's frames anew, as far back as its calls are in memory. The engine's frames stay.
    pub fn set_frame_on(&mut self, on: FrameOn) {
        let landmarks = std::mem::take(&mut self.framing.landmarks);
        self.framing = Framing { landmarks, on, ..Framing::default() };
        self.refresh();
    }

    /// False if a trace is shown as one frame for lack of anything to cut on.
    pub fn has_frames_found(&self) -> bool {
        self.begin.producer == Producer::Engine || self.framing.method.thread().is_some()
    }

    /// Present only if the frames were chosen by clscope.
    pub fn other_cut(&self) -> Option<&OtherCut> {
        self.framing.other.as_ref()
    }

    /// The site of the call that frames are cut on, if it is always the same.
    pub fn anchor_site(&self) -> Option<SiteId> {
        let Method::Anchored(Cutter { anchor, .. }) = &self.framing.method else { return None };
        let landmarks = self.framing.landmarks.list.kept().iter().rev().take(EVIDENCE);
        // The first few may be set-up.
        let mut sites =
            landmarks.filter(|it| anchor.fits(it)).take(self.frames().len() / 2).map(|it| it.site);
        anchor.site.or_else(|| sites.next()?.filter(|&last| sites.all(|site| site == Some(last))))
    }

    /// Makes the next refresh choose from all the evidence, of which some is about to leave memory.
    pub(super) fn review_frames_soon(&mut self) {
        self.framing.review_at = 0;
    }

    pub(super) fn find_frames(&mut self) {
        if self.begin.producer != Producer::Tracer || (self.framing.finished && self.closed) {
            return;
        }
        let count = self.framing.landmarks.list.end();
        if self.closed || count >= self.framing.review_at {
            self.framing.review_at = count + count / 4 + 1;
            self.review_method();
        }
        let mut method = std::mem::take(&mut self.framing.method);
        let cuts = method.advance(self);
        self.framing.method = method;
        cuts.into_iter().for_each(|cut| self.add_found_cut(cut));
        if self.closed {
            self.last_cut().into_iter().for_each(|cut| self.add_found_cut(cut));
        }
        self.framing.finished = self.closed;
    }

    fn last_cut(&self) -> Option<Cut> {
        let Some(thread) = self.framing.method.thread() else {
            let busiest = self.threads.iter().max_by_key(|lane| lane.calls.end())?;
            // One nanosecond more takes in a last call that took no time.
            return Some(Cut { end: self.now + 1, thread: busiest.id });
        };
        let named = if let Method::Named(cutter) = &self.framing.method { cutter.end + 1 } else { 0 };
        let end = match self.last_frame_end(self.frames.end()) {
            Some(end) => end,
            None if self.framing.on == FrameOn::Auto => return None,
            // The user's choice is followed to the letter.
            None => self.work_end(),
        };
        Some(Cut { end: end.max(named), thread })
    }

    /// A process that takes over from one with a loop of its own gets its set-up, and a warm-up.
    fn add_found_cut(&mut self, cut: Cut) {
        if cut.end <= self.framing.settled {
            return;
        }
        let process = |thread: ThreadId| self.threads[thread.index()].info.pid;
        let (pid, counts) = (process(cut.thread), &self.framing.frames_of_process);
        if let Some((span, thread)) = self.frames.last_cut()
            && !counts.contains_key(&pid)
            && counts.get(&process(thread)).is_some_and(|&frames| frames >= FEWEST_TURNS)
        {
            let end = self.last_work_in(thread, span).unwrap_or(span.end);
            self.frames.restart(end);
        }
        *self.framing.frames_of_process.entry(pid).or_default() += 1;
        self.frames.push_cut(cut);
    }

    /// Starts over if there is a better way to cut than the present one, and always at the end.
    fn review_method(&mut self) {
        let trimmed = self.detail_from > 0 || self.frames().first().is_some_and(|frame| frame.index > 0);
        let new = match (&self.framing.method, &self.framing.on) {
            (Method::Anchored(_) | Method::Named(_), _) if trimmed => return,
            (Method::Named(_), _) if !self.closed => return,
            (_, FrameOn::Auto) => self.choose_method(),
            (_, on) => self.method_for(on),
        };
        match (&new, &self.framing.method) {
            (Method::Anchored(new), Method::Anchored(old)) if new.anchor == old.anchor && !self.closed => {
                return;
            }
            _ => self.framing.method = new,
        }
        let gone = self.frames().partition_point(|frame| frame.calls.start < self.detail_from);
        let last_kept = self.frames().get(gone.saturating_sub(1)).filter(|_| trimmed);
        self.frames.drop_from(last_kept.map_or(0, |frame| frame.index + 1));
        self.framing.frames_of_process.clear();
        self.framing.settled = self.frames.end().max(self.detail_from);
    }

    fn choose_method(&mut self) -> Method {
        let all = self.framing.landmarks.list.kept();
        let choice = choose::choose(self, &all[..all.len().min(EVIDENCE)]);
        self.framing.other = choice.rival.and_then(|rival| self.spell(&rival));
        self.framing.objection = choice.objection;
        choice.anchor.map_or(Method::Whole, |anchor| Method::Anchored(Cutter::new(anchor)))
    }

    fn method_for(&self, on: &FrameOn) -> Method {
        let key = match on {
            FrameOn::Auto | FrameOn::None => None,
            FrameOn::Upload(bytes) => Some(Key::Upload(*bytes)),
            FrameOn::Kernel(wanted) => {
                (self.framing.landmarks.list.kept().iter().map(|landmark| landmark.key))
                    .find(|key| key.kernel().is_some_and(|name| self.text(name) == wanted))
            }
            FrameOn::Call(_) | FrameOn::Line(..) | FrameOn::Site(_) => {
                return Method::Named(NamedCutter::new(on.clone()));
            }
        };
        key.map_or(Method::Whole, |key| {
            Method::Anchored(Cutter::new(Anchor { literal: true, ..Anchor::on(key) }))
        })
    }

    /// A value of `--frame-on` that is found to give a candidate's frames.
    fn spell(&self, candidate: &Candidate) -> Option<OtherCut> {
        let all = self.framing.landmarks.list.kept();
        let (&second, &last) = (candidate.positions.get(1)?, candidate.positions.last()?);
        let site = all[second].site.map(|id| self.site(id));
        let call = all[second].call.and_then(|at| self.call(at));
        let mut spellings: Vec<_> = site.and_then(FrameOn::line_of).into_iter().collect();
        if let Key::Upload(bytes) = candidate.anchor.key {
            spellings.push(FrameOn::Upload(bytes));
        }
        let kernel = all[second..].iter().find_map(|landmark| landmark.key.kernel());
        spellings.extend(kernel.map(|name| FrameOn::Kernel(self.text(name).into())));
        spellings.extend(site.map(|site| FrameOn::Call(site.function.clone())));
        spellings.extend(call.map(|call| FrameOn::Call(call.api.name().into())));

        let judged_until =
            all.get(last + 1).filter(|_| all.len() > EVIDENCE).map_or(Nanos::MAX, |it| it.opens);
        spellings.into_iter().find_map(|on| {
            let cuts = self.method_for(&on).advance(self);
            let judged = 1 + cuts.iter().filter(|cut| cut.end < judged_until).count();
            let frames = (self.closed && self.detail_from == 0).then_some(1 + cuts.len());
            (judged.abs_diff(candidate.count()) <= 1 + judged / 20).then_some(OtherCut { on, frames })
        })
    }
}
