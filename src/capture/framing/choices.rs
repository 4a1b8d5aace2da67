//! What else a trace's frames could be cut on.

use rustc_hash::FxHashMap;

use super::FrameOn;
use super::landmarks::Key;
use crate::capture::Capture;

/// The lines, launches and uploads that frames could be cut on, with their counts, commonest first.
pub fn frame_on_choices(capture: &Capture) -> Vec<(FrameOn, u64)> {
    let mut counts = FxHashMap::<Key, u64>::default();
    for landmark in capture.landmarks.list.kept() {
        *counts.entry(landmark.key).or_default() += 1;
    }
    let mut choices = Vec::new();
    for (key, count) in counts {
        match key {
            Key::Launch(name) => choices.push((FrameOn::Kernel(capture.text(name).into()), count)),
            Key::Upload(bytes) => choices.push((FrameOn::Upload(bytes), count)),
            _ => {}
        }
    }
    let mut lines = FxHashMap::default();
    for (site, totals) in capture.sites.iter().zip(&capture.site_totals) {
        let works = totals.is_invoked() || totals.counts != Default::default();
        if let Some(FrameOn::Line(file, line)) = FrameOn::line_of(site).filter(|_| works) {
            lines.entry((file, line)).or_insert(totals.calls);
        }
    }
    choices.extend(lines.into_iter().map(|((file, line), calls)| (FrameOn::Line(file, line), calls)));
    choices.sort_by_cached_key(|(on, count)| (std::cmp::Reverse(*count), on.to_string()));
    choices
}
