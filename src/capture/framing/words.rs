//! Says what a trace's frames were cut on, and what else they could be cut on.

use rustc_hash::FxHashMap;

use super::anchor::Anchor;
use super::choose::Objection;
use super::landmarks::Key;
use super::{FrameOn, Method};
use crate::capture::Capture;
use crate::record::Producer;

impl Capture {
    /// A sentence that says what a trace's frames were cut on. None for the engine, which knows its frames.
    pub fn framing_text(&self) -> Option<String> {
        if self.begin.producer == Producer::Engine {
            return None;
        }
        if self.has_frames_found() {
            let cut_on = match (&self.framing.method, &self.framing.on) {
                (Method::Anchored(cutter), _) => self.describe_anchor(&cutter.anchor),
                (_, FrameOn::Line(file, line)) => format!("each visit to {file}:{line}"),
                (_, FrameOn::Call(name)) => format!("each call of {name}"),
                (_, on) => format!("each call of {on}"),
            };
            return Some(format!("Frames are cut on {cut_on}."));
        }
        let why = match (&self.framing.on, self.framing.objection) {
            (FrameOn::None, _) => return Some("The whole run is one frame, as asked.".into()),
            (_, None) if !self.closed => return Some("No frames have been found yet.".into()),
            (FrameOn::Auto, None) => "No repeating pattern was found".into(),
            (FrameOn::Auto, Some(Objection::Passes)) => "The loop makes passes over one picture".into(),
            (FrameOn::Auto, Some(Objection::MinorLoop)) => "Most of the work lies outside the loop".into(),
            (on, _) => format!("Nothing matches `{on}`"),
        };
        Some(format!("{why}, so the whole run is one frame."))
    }

    /// The lines, launches and uploads that frames could be cut on, with their counts, commonest first.
    pub fn frame_on_choices(&self) -> Vec<(FrameOn, u64)> {
        let mut counts = FxHashMap::<Key, u64>::default();
        for landmark in self.framing.landmarks.list.kept() {
            *counts.entry(landmark.key).or_default() += 1;
        }
        let mut choices = Vec::new();
        for (key, count) in counts {
            match key {
                Key::Launch(name) => choices.push((FrameOn::Kernel(self.text(name).into()), count)),
                Key::Upload(bytes) => choices.push((FrameOn::Upload(bytes), count)),
                _ => {}
            }
        }
        let mut lines = FxHashMap::default();
        for (site, totals) in self.sites.iter().zip(&self.site_totals) {
            let works = totals.is_invoked() || totals.counts != Default::default();
            if let Some(FrameOn::Line(file, line)) = FrameOn::line_of(site).filter(|_| works) {
                lines.entry((file, line)).or_insert(totals.calls);
            }
        }
        choices.extend(lines.into_iter().map(|((file, line), calls)| (FrameOn::Line(file, line), calls)));
        choices.sort_by_cached_key(|(on, count)| (std::cmp::Reverse(*count), on.to_string()));
        choices
    }

    fn describe_anchor(&self, anchor: &Anchor) -> String {
        let size = |bytes| if anchor.or_larger { "a picture".into() } else { format!("{bytes} bytes") };
        let what = match anchor.key {
            Key::Input => "picture read".into(),
            Key::Launch(name) => format!("launch of {}", self.text(name)),
            Key::Upload(bytes) => format!("upload of {}", size(bytes)),
            Key::Download(bytes) => format!("download of {}", size(bytes)),
            Key::Wait => "wait for the device".into(),
        };
        let mut text = format!("each {what}");
        if let Some(site) = self.anchor_site().map(|id| self.site(id)) {
            text += &format!(" by {}", site.short());
        }
        if let Some(name) = anchor.next_kernel {
            text += &format!(" before {}", self.text(name));
        }
        if anchor.stride > 1 {
            text += &format!(", taken {} at a time", anchor.stride);
        }
        text
    }
}
