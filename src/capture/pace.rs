//! What is usual in a run of frames, even if their results come in bursts.
//!
//! With three frames in flight, the host often waits long for one and then finds the next two ready. The
//! median of such frames is next to nothing, whatever the rate, so their times are evened out first.

use super::{Frame, Stats};
use crate::record::Nanos;

/// Means are taken over a multiple of the usual number of frames in flight…
const BURST_FRAMES: usize = 3;
/// …as long as a run holds this many of them, up to `LONGEST_WINDOW`.
const WINDOWS: usize = 8;
const LONGEST_WINDOW: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pace {
    /// Over how many neighbouring frames a time is evened out. 1 unless they are in flight together.
    pub window: usize,
}

impl Pace {
    /// `frames` follow each other.
    pub fn of<'a>(frames: impl IntoIterator<Item = &'a Frame>) -> Self {
        let (mut count, mut overlapping) = (0, 0);
        for frame in frames {
            // A trace's frames are cut at their calls, so there only the device's times show it.
            let outlasts_the_next = frame.latency.is_some_and(|latency| latency / 2 > frame.wall());
            overlapping += usize::from(frame.calls_span().start < frame.span.start || outlasts_the_next);
            count += 1;
        }
        let window = (count / WINDOWS / BURST_FRAMES * BURST_FRAMES).clamp(BURST_FRAMES, LONGEST_WINDOW);
        Self { window: if overlapping * 2 > count { window } else { 1 } }
    }

    /// The means of each stretch of `window` times.
    pub fn evened(self, times: impl IntoIterator<Item = Nanos>) -> Vec<Nanos> {
        let times: Vec<_> = times.into_iter().collect();
        let mean = |part: &[Nanos]| part.iter().copied().fold(0, Nanos::saturating_add) / part.len() as Nanos;
        times.windows(self.window.min(times.len()).max(1)).map(mean).collect()
    }

    /// None if there are no times.
    pub fn median(self, times: impl IntoIterator<Item = Nanos>) -> Option<Nanos> {
        Stats::median_of(self.evened(times))
    }
}
