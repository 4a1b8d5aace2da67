//! The figures that are kept of one run.

use std::collections::HashMap;
use std::sync::Arc;

use super::variants::device_used;
use crate::capture::{CallEntry, Capture, Counts, FrameOn, sites};
use crate::experiment::Timed;
use crate::libraries::opencv;
use crate::record::{CommandId, Nanos, Site, SiteId, Span};

/// How every run is divided, so that the same frames are compared.
pub struct Framing {
    on: FrameOn,
    pub frames: usize,
    pub warm_up_frames: usize,
    /// How many commands had been queued when each steady frame began, and when the last had ended.
    boundaries: Vec<u64>,
    commands: u64,
}

pub fn command_count(run: &Capture) -> u64 {
    run.commands.lanes.iter().map(|lane| lane.command_count).sum()
}

impl Framing {
    /// None if the run has no steady frames.
    pub fn of(run: &mut Capture) -> Option<Self> {
        let frames = run.frames().len();
        let warm_up_frames = frames - run.steady_frames().count();
        let first_command = |frame| run.calls_of(frame).filter_map(|(_, call)| call.command()).min();
        let mut boundaries: Vec<_> = run.steady_frames().filter_map(first_command).map(|id| id.0).collect();
        let last = run
            .frames()
            .last()
            .and_then(|last| run.calls_of(last).filter_map(|(_, call)| call.command()).max());
        boundaries.extend(last.map(|id| id.0 + 1));
        // A frame without commands, or the frames of another process in between, cannot be told by counting.
        if boundaries.len() != frames - warm_up_frames + 1
            || run.frames()[warm_up_frames..].iter().any(|it| it.warm_up)
        {
            boundaries.clear();
        }
        // A line of Python is run with OpenCL off too, when there is no upload to cut on.
        let line = run.framing.anchor_site(run).filter(|id| {
            opencv::is_from_python(run.site(*id))
                && run.site_totals[id.index()].calls.abs_diff(frames as u64) <= 1
        });
        if let Some(line) = line {
            run.set_frame_on(FrameOn::Site(run.site(line).clone()));
        }
        let frames = run.frames().len();
        let (on, commands) = (run.framing.on().clone(), command_count(run));
        (frames > warm_up_frames && !run.is_one_run()).then_some(Self {
            on,
            frames,
            warm_up_frames,
            boundaries,
            commands,
        })
    }

    /// Whether a run's frames can be told by counting its commands, so that it needs no call sites.
    pub fn fits(&self, run: &Capture) -> bool {
        self.boundaries.len() > 1 && command_count(run) == self.commands
    }

    /// How many steady frames this many commands complete. Within a frame it is a fraction.
    fn progress(&self, commands: u64) -> f64 {
        let next =
            self.boundaries.partition_point(|&start| start <= commands).clamp(1, self.boundaries.len() - 1);
        let (start, end) = (self.boundaries[next - 1], self.boundaries[next]);
        (next - 1) as f64 + (commands.clamp(start, end) - start) as f64 / (end - start).max(1) as f64
    }

    /// The steady part of a run and its frames, by its commands.
    ///
    /// Where a wait returns, it is known how many commands have ended. So it reaches from the first such moment in
    /// the loop to the last, and holds the device's time even where a fix has taken most waits away.
    fn by_commands(&self, run: &Capture) -> Option<(Span, f64)> {
        let (&first, &end) =
            self.boundaries.first().zip(self.boundaries.last()).filter(|_| self.fits(run))?;
        let wait_for = |n: u64| run.commands.get(CommandId(n))?.waited_by;
        let call_of = |n: u64| run.call(run.commands.get(CommandId(n))?.call);
        let moment = |count: u64| {
            let wait = wait_for(count.checked_sub(1)?)
                .filter(|&wait| count == end || wait_for(count) != Some(wait))?;
            Some((self.progress(count), run.call(wait)?.span.end))
        };
        let (from, to) = ((first..=end).find_map(moment), (first..=end).rev().find_map(moment));
        let (frames, start) = ((self.boundaries.len() - 1) as f64, |call: &CallEntry| call.span.start);
        let (from, to) = match (from, to) {
            (Some(from), Some(to)) if to.0 - from.0 >= frames / 2.0 => (from, to),
            // The loop only enqueues, and waits at its end.
            (_, Some(to)) if to.0 == frames => ((0.0, start(call_of(first)?)), to),
            // It waits by polling or by callbacks.
            _ => (
                (0.0, start(call_of(first)?)),
                (frames - 1.0, start(call_of(self.boundaries[self.boundaries.len() - 2])?)),
            ),
        };
        (to.0 > from.0 && to.1 > from.1).then(|| (Span::new(from.1, to.1), to.0 - from.0))
    }

    fn by_frames(&self, run: &mut Capture) -> Option<(Span, f64)> {
        run.set_frame_on(self.on.clone());
        let frames = run.frames();
        let steady = frames.get(self.warm_up_frames..).filter(|_| frames.len().abs_diff(self.frames) <= 1)?;
        Some((steady.first()?.span.hull(steady.last()?.span), steady.len() as f64))
    }
}

#[derive(Default)]
pub struct Sample {
    pub device: Option<String>,
    /// None for a part of a run.
    pub total: Option<Nanos>,
    /// Warm-up included.
    pub frames: usize,
    /// The time before the first steady frame, and the mean of the steady ones. None if its frames differ.
    pub split: Option<(Nanos, Nanos)>,
    /// What each call of OpenCV from Python cost in a steady frame, or in all if there are none.
    /// In a run on a device, only the calls that used it.
    pub lines: HashMap<Site, Nanos>,
    pub lost_records: u64,
}

impl Sample {
    pub fn of(mut run: Capture, framing: Option<&Framing>) -> Self {
        let steady =
            framing.and_then(|framing| framing.by_commands(&run).or_else(|| framing.by_frames(&mut run)));
        let compared = if framing.is_some() { steady } else { Some((Span::new(0, run.now), 1.0)) };
        let each = |time: Nanos, frames: f64| (time as f64 / frames) as Nanos;
        let (mut lines, uses_device) = (HashMap::new(), device_used(&run).is_some());
        if let Some((span, frames)) = compared.filter(|_| run.detail_from == 0) {
            for ((id, site), totals) in
                (0..).map(SiteId).zip(&run.sites).zip(sites::site_totals_in(&run, span))
            {
                // Without its device times, the waits that a line caused cannot be moved to it.
                let is_comparable =
                    !uses_device || (totals.counts != Counts::default() && totals.device().is_some());
                if opencv::is_from_python(site) && totals.calls > 0 && is_comparable {
                    lines.insert(site.clone(), each(totals.cost(id), frames));
                }
            }
        }
        Self {
            device: device_used(&run).map(|device| device.name.clone()),
            total: Some(run.now),
            frames: framing.map_or(1, |framing| framing.frames),
            split: steady.map(|(span, frames)| (span.start, each(span.duration(), frames))),
            lines,
            lost_records: run.lost_records,
        }
    }

    pub fn frame(&self) -> Option<Nanos> {
        self.split.map(|(_, frame)| frame)
    }

    pub fn start_up(&self) -> Option<Nanos> {
        self.split.map(|(start_up, _)| start_up).filter(|_| self.total.is_some())
    }
}

/// A time of each pair, if all have it.
pub fn paired(
    pairs: &[(Arc<Sample>, Arc<Sample>)],
    time: impl Fn(&Sample) -> Option<Nanos>,
) -> Option<Vec<(Nanos, Nanos)>> {
    pairs.iter().map(|(before, after)| time(before).zip(time(after))).collect()
}

impl Timed for Arc<Sample> {
    fn times(pairs: &[(Self, Self)]) -> Vec<(Nanos, Nanos)> {
        paired(pairs, Sample::frame).or_else(|| paired(pairs, |run| run.total)).unwrap_or_default()
    }
}
