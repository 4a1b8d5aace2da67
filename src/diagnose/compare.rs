//! Two captures, or two stretches of one, side by side.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Difference;
use crate::capture::{COUNT_COLUMNS, Capture, Frame, Pace, Share, Stats};
use crate::record::{Nanos, Span};

/// Device times are placed on the host's clock no more exactly than this.
const RESOLUTION_NS: Nanos = 1_000;

/// The steady frames of a capture that overlap a span.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub capture: &'a Capture,
    pub span: Span,
}

impl<'a> Side<'a> {
    pub fn whole(capture: &'a Capture) -> Self {
        Self { capture, span: Span::new(0, Nanos::MAX) }
    }

    fn frames(self) -> impl Iterator<Item = &'a Frame> + Clone {
        self.capture
            .steady_frames()
            .filter(move |frame| frame.span.start < self.span.end && frame.span.end > self.span.start)
    }

    /// Each kernel's launch times, in the frames whose calls are still in memory. None for a launch without
    /// times.
    fn kernels(self) -> BTreeMap<&'a str, Vec<Option<Nanos>>> {
        let (capture, mut kernels) = (self.capture, BTreeMap::<_, Vec<_>>::new());
        for (_, call) in self.frames().flat_map(|frame| capture.calls_of(frame)) {
            if let Some(name) = capture.kernel_name(call) {
                let run = capture.command_of(call).map_or(Some(call.span), |command| command.run());
                kernels.entry(name).or_default().push(run.map(Span::duration));
            }
        }
        kernels
    }
}

/// A time on both sides.
#[derive(Clone, Debug, PartialEq)]
pub struct Compared {
    pub name: String,
    /// The medians. None where a side does not have it, or does not know it.
    pub medians: [Option<Nanos>; 2],
    pub difference: Option<Difference>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// Wall time less `idle`.
    pub frame: Difference,
    /// That time for every steady frame, for histograms.
    pub frame_times: [Vec<Nanos>; 2],
    pub shares: Vec<Compared>,
    /// One launch's time, the longest first.
    pub kernels: Vec<Compared>,
    /// Means per frame.
    pub counts: Vec<(&'static str, [f64; 2])>,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("the {0} of the two has no steady frames, only warm-up: record or select more frames")]
pub struct NothingToCompare(&'static str);

pub fn compare(sides: [Side; 2]) -> Result<Comparison, NothingToCompare> {
    let frame_times = sides.map(|side| side.frames().map(Frame::active).collect_vec());
    // Means take in hiccups that a median leaves out, so both sides are evened alike.
    let [first, second] = sides.map(|side| Pace::of(side.frames()));
    let pace = first.max(second);
    let [before, after] = frame_times.each_ref().map(|times| pace.evened(times.iter().copied()));
    let frame = Difference::of_series(&before, &after);
    let frame = frame.ok_or(NothingToCompare(if frame_times[0].is_empty() { "first" } else { "second" }))?;
    let shares = Share::ALL.into_iter().filter(|&share| share != Share::Idle).map(|share| {
        compared(
            share.name(),
            sides.map(|side| pace.evened(side.frames().filter_map(|frame| frame.share(share)))),
        )
    });
    let launches = sides.map(Side::kernels);
    let kernels = launches.iter().flat_map(BTreeMap::keys).unique().map(|name| {
        compared(
            name,
            launches.each_ref().map(|side| side.get(name).into_iter().flatten().flatten().copied().collect()),
        )
    });
    let counts = COUNT_COLUMNS.map(|(name, count)| {
        let mean = |side: usize| {
            sides[side].frames().map(|frame| count(&frame.counts) as f64).sum::<f64>()
                / frame_times[side].len() as f64
        };
        (name, [mean(0), mean(1)])
    });
    Ok(Comparison {
        frame,
        shares: shares.filter(|share| share.medians != [Some(0); 2]).collect(),
        kernels: kernels
            .sorted_by_key(|kernel| std::cmp::Reverse(kernel.medians[0].max(kernel.medians[1])))
            .collect(),
        counts: counts.into_iter().filter(|(_, means)| *means != [0.0; 2]).collect(),
        frame_times,
    })
}

fn compared(name: &str, series: [Vec<Nanos>; 2]) -> Compared {
    let medians = series.each_ref().map(|times| Stats::median_of(times.iter().copied()));
    let difference = Difference::of_series(&series[0], &series[1]);
    let difference = difference
        .map(|difference| Difference { spread: difference.spread.max(RESOLUTION_NS), ..difference });
    Compared { name: name.into(), medians, difference }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::testing::{Script, US};
    use crate::record::Api;

    /// Three frames start together, and end 10 µs apart once `burst` has nearly passed.
    fn in_bursts(burst: Nanos) -> Capture {
        let mut script = Script::new();
        for first in (0..40).map(|n| 3 * n) {
            let start = Nanos::from(first / 3) * burst;
            for frame in first..first + 3 {
                script.frame = Some(frame);
                script.call(Api::Flush, (start, start), |_| {});
            }
            for (frame, early) in (first..).zip([20, 10, 0]) {
                script.frame = Some(frame);
                script.end_frame(start + burst - early);
            }
        }
        script.capture()
    }

    #[test]
    fn frames_that_end_in_bursts_are_compared_by_their_rate() {
        let captures = [in_bursts(900), in_bursts(1_800)];
        let frame = compare(captures.each_ref().map(Side::whole)).unwrap().frame;
        assert_eq!((frame.before, frame.after, frame.is_real()), (300 * US, 600 * US, true));
    }
}
