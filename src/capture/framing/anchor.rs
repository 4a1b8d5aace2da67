//! An anchor is a landmark that comes once in each frame. This finds its occurrences and cuts there.

use rustc_hash::FxHashMap;

use super::landmarks::{Key, Landmark};
use crate::capture::Cut;
use crate::capture::tail::Tail;
use crate::record::{SiteId, TextId, ThreadId};

#[derive(Clone, Debug, PartialEq)]
pub struct Anchor {
    pub key: Key,
    /// Takes in the transfers that are larger than `key`'s too, since pictures can differ in size.
    pub or_larger: bool,
    /// Where a frame holds several of `key`, one of these two singles out the first.
    pub site: Option<SiteId>,
    pub next_kernel: Option<TextId>,
    /// Only every nth occurrence counts, as where one line sends each plane of a picture.
    pub stride: usize,
    /// The landmarks that lead up to it within a frame, nearest first.
    pub lead: Vec<Key>,
    /// Counts repeats too that have no work between them, such as the rows of one picture.
    pub literal: bool,
}

impl Anchor {
    pub fn on(key: Key) -> Self {
        Self {
            key,
            or_larger: false,
            site: None,
            next_kernel: None,
            stride: 1,
            lead: Vec::new(),
            literal: false,
        }
    }

    /// Whether a landmark is of its kind and from its place.
    pub fn fits(&self, landmark: &Landmark) -> bool {
        let is_larger = self.or_larger
            && landmark.key.without_size() == self.key.without_size()
            && landmark.key.bytes() > self.key.bytes();
        (landmark.key == self.key || is_larger) && self.site.is_none_or(|site| landmark.site == Some(site))
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Counts {
    launches: u64,
    uploads: u64,
    downloads: u64,
}

/// Tells a landmark that follows work from one that only continues a burst of its own kind.
#[derive(Debug, Default)]
pub struct Progress {
    all: Counts,
    by_thread: Vec<Counts>,
}

impl Progress {
    /// Counts a landmark. The result is equal for two of one kind and thread if nothing happened between them.
    ///
    /// A thread that launches has a loop of its own. One that only moves data serves the others' loop.
    pub fn step(&mut self, landmark: &Landmark) -> u64 {
        let thread = landmark.thread.index();
        if self.by_thread.len() <= thread {
            self.by_thread.resize(thread + 1, Counts::default());
        }
        for counts in [&mut self.all, &mut self.by_thread[thread]] {
            match landmark.key {
                Key::Launch(_) => counts.launches += 1,
                Key::Upload(_) => counts.uploads += 1,
                Key::Download(_) => counts.downloads += 1,
                Key::Input | Key::Wait => {}
            }
        }
        let own = self.by_thread[thread];
        let counts = if own.launches > 0 { own } else { self.all };
        let transfers = if landmark.key.closes() { counts.uploads } else { counts.downloads };
        // The lowest bit keeps the two ways of counting apart.
        (counts.launches + transfers) << 1 | u64::from(own.launches > 0)
    }
}

/// Where the last landmark of one kind stood in each thread's [`Progress`].
#[derive(Default)]
pub struct Bursts(FxHashMap<ThreadId, u64>);

impl Bursts {
    pub fn begins_one(&mut self, thread: ThreadId, progress: u64) -> bool {
        self.0.insert(thread, progress) != Some(progress)
    }
}

/// The kernel that the first landmark's thread launches next, if that is soon.
pub fn next_kernel(landmarks: &[Landmark]) -> Option<TextId> {
    const LOOK_AHEAD: usize = 4_096;
    let thread = landmarks.first()?.thread;
    let own = landmarks.iter().take(LOOK_AHEAD).filter(|landmark| landmark.thread == thread);
    own.filter_map(|landmark| landmark.key.kernel()).next()
}

/// Goes through the landmarks once, however they arrive.
pub struct Cutter {
    pub anchor: Anchor,
    position: u64,
    progress: Progress,
    bursts: Bursts,
    occurrences: usize,
    /// The thread of the latest occurrence.
    pub thread: Option<ThreadId>,
    /// An anchor that ends frames has been seen, and the next frame has not begun.
    closing: bool,
}

impl Cutter {
    pub fn new(anchor: Anchor) -> Self {
        let (progress, bursts) = Default::default();
        Self { anchor, position: 0, progress, bursts, occurrences: 0, thread: None, closing: false }
    }

    /// The cuts that the landmarks since the last call give.
    pub fn advance(&mut self, list: &Tail<Landmark>) -> Vec<Cut> {
        let (landmarks, mut cuts) = (list.kept(), Vec::new());
        let first = self.position.saturating_sub(list.start()) as usize;
        let mut end = landmarks.len();
        if self.anchor.next_kernel.is_some() {
            // What follows the last launch cannot be judged yet.
            let last_launch = landmarks[first..].iter().rposition(|at| at.key.kernel().is_some());
            end = first + last_launch.map_or(0, |at| at + 1);
        }
        for (at, landmark) in landmarks.iter().enumerate().take(end).skip(first) {
            let is_next = self.anchor.literal && self.anchor.fits(landmark);
            if self.closing && (!landmark.key.closes() || is_next) {
                self.closing = false;
                cuts.extend(self.thread.map(|thread| Cut { end: landmark.opens, thread }));
            }
            if !self.is_occurrence(&landmarks[at..]) {
                continue;
            }
            let previous = self.thread.replace(landmark.thread);
            if self.anchor.key.closes() {
                self.closing = true;
            } else if let Some(thread) = previous {
                let before = landmarks[..at].iter().rev();
                let lead = before.zip(&self.anchor.lead).take_while(|(seen, key)| seen.key == **key);
                cuts.push(Cut { end: lead.last().map_or(landmark, |(seen, _)| seen).opens, thread });
            }
        }
        self.position = list.start() + end as u64;
        cuts
    }

    /// Judges the first of `landmarks`.
    fn is_occurrence(&mut self, landmarks: &[Landmark]) -> bool {
        let (anchor, landmark) = (&self.anchor, &landmarks[0]);
        let progress = self.progress.step(landmark);
        if !anchor.fits(landmark)
            || !(self.bursts.begins_one(landmark.thread, progress) || anchor.literal)
            || anchor.next_kernel.is_some_and(|name| next_kernel(landmarks) != Some(name))
        {
            return false;
        }
        self.occurrences += 1;
        // An anchor that ends frames counts at the last of each stride.
        (self.occurrences - usize::from(!anchor.key.closes())).is_multiple_of(anchor.stride)
    }
}
