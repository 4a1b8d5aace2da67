//! An anchor is a landmark that comes once in each frame. This finds its occurrences and cuts there.

use super::landmarks::{Key, Landmark};
use crate::capture::Cut;
use crate::capture::tail::Tail;
use crate::record::{SiteId, TextId, ThreadId};

#[derive(Clone, Debug, PartialEq)]
pub struct Anchor {
    pub key: Key,
    /// Where a frame holds several of `key`, one of these two singles out the first.
    pub site: Option<SiteId>,
    pub next_kernel: Option<TextId>,
    /// The landmarks that lead up to it within a frame, nearest first.
    pub lead: Vec<Key>,
    /// Counts repeats too that have no work between them, such as the planes of one picture.
    pub literal: bool,
}

impl Anchor {
    pub fn on(key: Key) -> Self {
        Self { key, site: None, next_kernel: None, lead: Vec::new(), literal: false }
    }
}

/// Tells a landmark that follows work from one that only continues a burst of its own kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    launches: u64,
    uploads: u64,
    downloads: u64,
}

impl Progress {
    /// Counts `key`. The result is equal for two landmarks of one key if nothing happened between them.
    pub fn step(&mut self, key: Key) -> u64 {
        match key {
            Key::Launch(_) => self.launches += 1,
            Key::Upload(_) => self.uploads += 1,
            Key::Download(_) => self.downloads += 1,
            Key::Wait => {}
        }
        self.launches + if key.closes() { self.uploads } else { self.downloads }
    }
}

pub fn next_kernel(landmarks: &[Landmark]) -> Option<TextId> {
    landmarks.iter().find_map(|landmark| landmark.key.kernel())
}

/// Goes through the landmarks once, however they arrive.
pub struct Cutter {
    pub anchor: Anchor,
    position: u64,
    progress: Progress,
    last_occurrence: Option<u64>,
    /// The thread of the latest occurrence.
    pub thread: Option<ThreadId>,
    /// An anchor that ends frames has been seen, and the next frame has not begun.
    closing: bool,
}

impl Cutter {
    pub fn new(anchor: Anchor) -> Self {
        let progress = Progress::default();
        Self { anchor, position: 0, progress, last_occurrence: None, thread: None, closing: false }
    }

    /// The cuts that the landmarks since the last call give.
    pub fn advance(&mut self, list: &Tail<Landmark>) -> Vec<Cut> {
        let (landmarks, mut cuts) = (list.kept(), Vec::new());
        let first = self.position.saturating_sub(list.start()) as usize;
        let mut end = landmarks.len();
        if self.anchor.next_kernel.is_some() {
            end = first
                + landmarks[first..].iter().rposition(|at| at.key.kernel().is_some()).map_or(0, |at| at + 1);
        }
        for (at, landmark) in landmarks.iter().enumerate().take(end).skip(first) {
            let progress = self.progress.step(landmark.key);
            if self.closing && !landmark.key.closes() {
                self.closing = false;
                cuts.extend(self.thread.map(|thread| Cut { end: landmark.opens, thread }));
            }
            let anchor = &self.anchor;
            if landmark.key != anchor.key
                || (self.last_occurrence.replace(progress) == Some(progress) && !anchor.literal)
                || anchor.site.is_some_and(|site| landmark.site != Some(site))
                || anchor.next_kernel.is_some_and(|name| next_kernel(&landmarks[at..]) != Some(name))
            {
                continue;
            }
            let previous = self.thread.replace(landmark.thread);
            if anchor.key.closes() {
                self.closing = true;
            } else if let Some(thread) = previous {
                let lead = landmarks[..at]
                    .iter()
                    .rev()
                    .zip(&anchor.lead)
                    .take_while(|(seen, key)| seen.key == **key);
                cuts.push(Cut { end: lead.last().map_or(landmark, |(seen, _)| seen).opens, thread });
            }
        }
        self.position = list.start() + end as u64;
        cuts
    }
}
