//! When to ask a traced program for pictures, so that it hardly notices.

use std::time::{Duration, Instant};

use crate::capture::StageKind;
use crate::ui::session::{Answer, Target, WantedPictures};

/// The program runs undisturbed for this many times as long as its last copies took…
const REST_FACTOR: u32 = 100;
const LEAST_REST: Duration = Duration::from_millis(100);
/// …and for this many frames after a copy from the device, whose whole cost is not known.
const REST_FRAMES: u32 = 8;
/// A request is given up when both of these have passed. The program's frames have then changed their steps.
const PATIENCE: Duration = Duration::from_secs(1);
const PATIENCE_FRAMES: u32 = 4;

/// The latest request, and how far it has been answered.
pub struct Asking {
    pub wish: WantedPictures,
    is_answered: Vec<bool>,
    cost: Duration,
    /// When it was made or last answered, and how many frames there were by then.
    since: (Instant, u32),
}

impl Asking {
    pub fn new(wish: WantedPictures, frames: u32) -> Self {
        let is_answered = vec![false; wish.targets.len()];
        Self { wish, is_answered, cost: Duration::ZERO, since: (Instant::now(), frames) }
    }

    /// What it is the answer to. None if that is an earlier request.
    pub fn take_in(&mut self, answer: &Answer, frames: u32) -> Option<Target> {
        let target = self.wish.targets.get(answer.pick).filter(|_| answer.request == self.wish.request.id)?;
        self.is_answered[answer.pick] = true;
        self.cost += Duration::from_nanos(answer.cost as u64);
        self.since = (Instant::now(), frames);
        Some(target.clone())
    }

    /// How long it is until the next request is due. None while that waits for more frames.
    pub fn due_in(&self, frames: u32, is_loop: bool) -> Option<Duration> {
        let uses_device = self.wish.targets.iter().any(|target| matches!(target.kind, StageKind::Launch(_)));
        let is_answered = match is_loop {
            true => self.is_answered.iter().all(|&it| it),
            false => self.is_answered.last().is_none_or(|&it| it),
        };
        let (rest, rest_frames) = match (is_answered, uses_device) {
            (false, _) => (PATIENCE, PATIENCE_FRAMES),
            (true, true) => (LEAST_REST, REST_FRAMES),
            (true, false) => (LEAST_REST, 0),
        };
        let (since, frames_then) = self.since;
        let rest = rest.max(self.cost * REST_FACTOR);
        (frames.abs_diff(frames_then) >= rest_frames).then(|| rest.saturating_sub(since.elapsed()))
    }
}
