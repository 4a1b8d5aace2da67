//! Two captures, or two stretches of one, side by side.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Difference;
use crate::capture::{Basis, COUNT_COLUMNS, Capture, Frame, FrameSet, Share, Stats, frame_set};
use crate::record::{Nanos, Producer, Span};

/// Device times are placed on the host's clock no more exactly than this.
const RESOLUTION_NS: Nanos = 1_000;

/// The steady frames of a capture within a span, or else that span as one frame.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub capture: &'a Capture,
    pub span: Span,
}

impl<'a> Side<'a> {
    pub fn whole(capture: &'a Capture) -> Self {
        Self { capture, span: Span::ALL }
    }

    /// Each kernel's launch times, as far as the calls are still in memory.
    fn kernels(self, set: &FrameSet) -> BTreeMap<&'a str, Vec<Nanos>> {
        let (capture, mut kernels) = (self.capture, BTreeMap::<_, Vec<_>>::new());
        for (_, call) in set.frames().flat_map(|frame| capture.calls_of(frame)) {
            if let Some(name) = capture.kernel_name(call) {
                let run = capture.command_of(call).map_or(Some(call.span), |command| command.run());
                kernels.entry(name).or_default().extend(run.map(Span::duration));
            }
        }
        kernels
    }
}

/// A time on both sides.
#[derive(Clone, Debug, PartialEq)]
pub struct Compared {
    pub name: String,
    /// None where a side does not have it, or does not know it.
    pub times: [Option<Nanos>; 2],
    /// None also if a side has one value only, whose noise is unknown.
    pub difference: Option<Difference>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// Whole runs are compared unless both sides have frames.
    pub basis: Basis,
    /// A frame's wall time less `idle`, or a run's. For runs, its spread says nothing.
    pub frame: Difference,
    /// That time for every frame, for histograms.
    pub frame_times: [Vec<Nanos>; 2],
    /// Means, which add up to the frame.
    pub shares: Vec<Compared>,
    /// The median launch, the longest first.
    pub kernels: Vec<Compared>,
    /// Means per frame.
    pub counts: Vec<(&'static str, [f64; 2])>,
}

impl Comparison {
    /// What the change in the frame's or the run's time amounts to.
    pub fn text(&self) -> String {
        match (self.basis, self.frame.percent()) {
            (Basis::Run, Some(percent)) => {
                format!("{percent:+.0}%, but one run a side does not show the noise")
            }
            _ => self.frame.text(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("the {0} of the two has no steady frames, only warm-up: record or select more frames")]
pub struct NothingToCompare(&'static str);

pub fn compare(sides: [Side; 2]) -> Result<Comparison, NothingToCompare> {
    let mut sets = sides.map(|side| frame_set::frame_set(side.capture, side.span));
    for (set, which) in sets.iter().zip(["first", "second"]) {
        if set.is_warm_up || set.count() == 0 {
            return Err(NothingToCompare(which));
        }
    }
    let basis = if sets.iter().all(|set| set.basis == Basis::Frames) { Basis::Frames } else { Basis::Run };
    if basis == Basis::Run {
        // A pipeline's frames can stand beside a program that does the same to one picture.
        for (set, side) in
            sets.iter_mut().zip(sides).filter(|(_, it)| it.capture.begin.producer == Producer::Tracer)
        {
            *set = frame_set::as_one_run(side.capture, side.span);
        }
    }
    let series = |time: &dyn Fn(&Frame) -> Option<Nanos>| {
        sets.each_ref().map(|set| {
            let is_known = set.frames().any(|frame| time(frame).is_some());
            set.frames().filter(|_| is_known).map(|frame| time(frame).unwrap_or(0)).collect_vec()
        })
    };
    let frame_times = sets.each_ref().map(|set| set.undisturbed().map(Frame::active).collect_vec());
    let frame = Difference::of_series(&frame_times[0], &frame_times[1], Stats::mean);
    let frame = frame.ok_or(NothingToCompare(if frame_times[0].is_empty() { "first" } else { "second" }))?;
    let shares = Share::ALL.into_iter().filter(|&share| share != Share::Idle);
    let shares = shares.map(|share| compared(share.name(), series(&|frame| frame.share(share)), Stats::mean));

    let launches = [0, 1].map(|n| sides[n].kernels(&sets[n]));
    let kernels = launches.iter().flat_map(BTreeMap::keys).unique().map(|name| {
        let times = launches.each_ref().map(|side| side.get(name).cloned().unwrap_or_default());
        compared(name, times, |stats| stats.median)
    });
    let counts = COUNT_COLUMNS.map(|(name, count)| {
        let mean = |set: &FrameSet| {
            set.frames().map(|frame| count(&frame.counts) as f64).sum::<f64>() / set.count() as f64
        };
        (name, sets.each_ref().map(mean))
    });
    Ok(Comparison {
        basis,
        frame,
        shares: shares.filter(|share| share.times != [Some(0); 2]).collect(),
        kernels: kernels
            .sorted_by_key(|kernel| std::cmp::Reverse(kernel.times[0].max(kernel.times[1])))
            .collect(),
        counts: counts.into_iter().filter(|(_, means)| *means != [0.0; 2]).collect(),
        frame_times,
    })
}

fn compared(name: &str, series: [Vec<Nanos>; 2], centre: fn(&Stats) -> Nanos) -> Compared {
    let times = series.each_ref().map(|times| Stats::of(times.iter().copied()).as_ref().map(centre));
    let difference = Difference::of_series(&series[0], &series[1], centre)
        .filter(|_| series.iter().all(|times| times.len() > 1))
        .map(|difference| Difference { spread: difference.spread.max(RESOLUTION_NS), ..difference });
    Compared { name: name.into(), times, difference }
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
