//! Finds the frames of a traced program, which does not say where they are.
//!
//! While records arrive, the anchor is chosen again whenever the evidence has grown by a quarter. At the end
//! all is cut afresh, so a live view ends with the frames that its file gives.

mod anchor;
mod choose;
mod frame_on;
mod kinds;
mod landmarks;
mod named;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

pub use frame_on::FrameOn;

use super::{Capture, Cut};
use crate::record::{Nanos, Producer, SiteId, ThreadId};
use anchor::{Anchor, Cutter};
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

#[derive(Default)]
pub struct Framing {
    pub(super) landmarks: Landmarks,
    on: FrameOn,
    method: Method,
    /// The method is looked at again when there are this many landmarks.
    review_at: u64,
    /// The frames before this were cut in another way, and their calls have left memory.
    settled: Nanos,
    /// The last frame has been cut.
    finished: bool,
}

impl Framing {
    /// The thread of the latest frame, once what frames are cut on has occurred.
    fn thread(&self) -> Option<ThreadId> {
        match &self.method {
            Method::Whole => None,
            Method::Anchored(cutter) => cutter.thread,
            Method::Named(cutter) => cutter.thread,
        }
    }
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
        self.begin.producer == Producer::Engine || self.framing.thread().is_some()
    }

    /// A sentence that says what a trace's frames were cut on. None for the engine, which knows its frames.
    pub fn framing_text(&self) -> Option<String> {
        let cut_on = match (&self.framing.method, &self.framing.on) {
            _ if self.begin.producer == Producer::Engine => return None,
            _ if !self.has_frames_found() && !self.closed => {
                return Some("No frames have been found yet.".into());
            }
            (_, FrameOn::Auto) if !self.has_frames_found() => {
                return Some("No repeating pattern was found, so the whole run is one frame.".into());
            }
            (_, on) if !self.has_frames_found() => {
                return Some(format!("Nothing matches `{on}`, so the whole run is one frame."));
            }
            (Method::Anchored(cutter), _) => self.describe_anchor(&cutter.anchor),
            (_, FrameOn::Call(name)) => format!("each call of {name}"),
            (_, on) => format!("each call of {on}"),
        };
        Some(format!("Frames are cut on {cut_on}."))
    }

    /// The launches and uploads that frames could be cut on, with their counts, commonest first.
    pub fn frame_on_choices(&self) -> Vec<(FrameOn, u64)> {
        let mut counts = FxHashMap::<Key, u64>::default();
        self.framing.landmarks.list.kept().iter().for_each(|at| *counts.entry(at.key).or_default() += 1);
        let choice = |(key, count)| match key {
            Key::Launch(name) => Some((FrameOn::Kernel(self.text(name).into()), count)),
            Key::Upload(bytes) => Some((FrameOn::Upload(bytes), count)),
            _ => None,
        };
        let mut choices: Vec<_> = counts.into_iter().filter_map(choice).collect();
        choices.sort_by_cached_key(|(on, count)| (std::cmp::Reverse(*count), on.to_string()));
        choices
    }

    /// The site of the call that frames are cut on, if it is always the same.
    pub fn anchor_site(&self) -> Option<SiteId> {
        let Method::Anchored(Cutter { anchor, .. }) = &self.framing.method else { return None };
        let landmarks = self.framing.landmarks.list.kept().iter().rev();
        // The first few may be set-up.
        let mut sites =
            landmarks.filter(|at| at.key == anchor.key).take(self.frames().len() / 2).map(|at| at.site);
        anchor.site.or_else(|| sites.next()?.filter(|&last| sites.all(|site| site == Some(last))))
    }

    fn describe_anchor(&self, anchor: &Anchor) -> String {
        let what = match anchor.key {
            Key::Launch(name) => format!("each launch of {}", self.text(name)),
            Key::Upload(bytes) => format!("each upload of {bytes} bytes"),
            Key::Download(bytes) => format!("each download of {bytes} bytes"),
            Key::Wait => "each wait for the device".into(),
        };
        match (anchor.site, anchor.next_kernel) {
            (Some(site), _) => format!("{what} by {}", self.site(site)),
            (_, Some(name)) => format!("{what} before {}", self.text(name)),
            _ => what,
        }
    }

    pub(super) fn find_frames(&mut self) {
        if self.begin.producer != Producer::Tracer || (self.framing.finished && self.closed) {
            return;
        }
        let count = self.framing.landmarks.list.end();
        let review = self.closed || count >= self.framing.review_at;
        if review {
            self.framing.review_at = count + count / 4 + 1;
            self.review_method();
        }
        let mut method = std::mem::take(&mut self.framing.method);
        let mut cuts = match &mut method {
            Method::Whole => Vec::new(),
            Method::Anchored(cutter) => cutter.advance(&self.framing.landmarks.list),
            Method::Named(cutter) => cutter.advance(self),
        };
        self.framing.method = method;
        let busiest = || self.threads.iter().max_by_key(|lane| lane.calls.end()).map(|lane| lane.id);
        match self.framing.thread() {
            Some(thread) if self.closed => cuts.push(Cut { end: self.work_end(), thread }),
            None if self.closed => cuts.extend(busiest().map(|thread| Cut { end: self.now, thread })),
            _ => {}
        }
        let settled = self.framing.settled;
        cuts.into_iter().filter(|cut| cut.end > settled).for_each(|cut| self.frames.push_cut(cut));
        self.framing.finished = self.closed;
    }

    /// Starts over if there is a better way to cut than the present one, and always at the end.
    fn review_method(&mut self) {
        let Framing { landmarks, on, method, .. } = &self.framing;
        let landmarks = landmarks.list.kept();
        let trimmed = self.detail_from > 0 || self.frames().first().is_some_and(|frame| frame.index > 0);
        let literally = |key| Some(Anchor { literal: true, ..Anchor::on(key) });
        let anchor = match (on, method) {
            (_, Method::Anchored(_) | Method::Named(_)) if trimmed => return,
            (_, Method::Named(_)) if !self.closed => return,
            (FrameOn::Auto, _) => choose::choose(&landmarks[..landmarks.len().min(EVIDENCE)]),
            (FrameOn::Upload(bytes), _) => literally(Key::Upload(*bytes)),
            (FrameOn::Kernel(wanted), _) => (landmarks.iter().map(|landmark| landmark.key))
                .find(|key| key.kernel().is_some_and(|name| self.text(name) == wanted))
                .and_then(literally),
            (FrameOn::Call(_) | FrameOn::Site(_), _) => None,
        };
        self.framing.method = match (anchor, method) {
            (Some(anchor), Method::Anchored(cutter)) if anchor == cutter.anchor && !self.closed => return,
            (Some(anchor), _) => Method::Anchored(Cutter::new(anchor)),
            (None, _) if matches!(on, FrameOn::Call(_) | FrameOn::Site(_)) => {
                Method::Named(NamedCutter::default())
            }
            (None, _) => Method::Whole,
        };
        let gone = self.frames().partition_point(|frame| frame.span.start < self.detail_from);
        let kept =
            self.frames().get(gone.saturating_sub(1)).filter(|_| trimmed).map_or(0, |frame| frame.index + 1);
        self.frames.drop_from(kept);
        self.framing.settled = self.frames.end();
    }

    /// The last frame ends with the last work. What follows is teardown.
    fn work_end(&self) -> Nanos {
        let device = self.commands.lanes.iter().filter_map(|lane| lane.runs.reach());
        let library = self.threads.iter().filter_map(|lane| Some(lane.invocations.kept().last()?.span.end));
        let named = if let Method::Named(cutter) = &self.framing.method { cutter.end } else { 0 };
        // One nanosecond more takes in a last call that took no time.
        device.chain(library).fold(self.framing.landmarks.work_end.max(named), Nanos::max) + 1
    }
}
