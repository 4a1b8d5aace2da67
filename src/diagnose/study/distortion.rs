//! What timing the commands adds to a frame, and how prices are cleared of it.
//!
//! A driver charges for each command that has an event. That time falls in calls, in waits and between commands,
//! and not in the host's own code or in kernels of any size. With `--time-every` it is measured, as the
//! difference between timed and untimed frames, and is taken evenly out of that part of the frame.

use super::{StudiedCall, Study};
use crate::capture::{Basis, FrameSet, Share};
use crate::diagnose::spans::SpanSet;
use crate::record::{DeviceKind, Nanos, Span};
use crate::units::{count, duration};

/// A command of so few work-items or bytes that ends so soon is nearly all fixed cost.
const TINY_SIZE: u64 = 4_096;
const TINY_NS: Nanos = 20_000;
/// What NVIDIA's driver was measured to charge for timing a command. It stands in for other GPUs' too.
const GPU_EVENT_NS: Nanos = 9_000;
/// The tracer's own time counts up to this much for each command. The rest of it is start-up.
const MOST_OWN_NS: Nanos = 2_000;

#[derive(Default)]
pub struct Distortion {
    /// Where the cost of timing can lie.
    overhead: SpanSet,
    /// The fraction of that which is this cost.
    excess: f64,
}

impl Distortion {
    /// How long a span would have taken in a frame that is not timed.
    pub fn corrected(&self, span: Span) -> Nanos {
        span.duration() - (self.overhead.time_within(span) as f64 * self.excess) as Nanos
    }
}

/// Whether a command is nearly all fixed cost.
pub fn is_tiny(study: &Study, seen: &StudiedCall) -> bool {
    let Some((command, run)) = seen.command.zip(seen.run()) else { return false };
    let size = study.capture.commands.shape(command).map_or(command.bytes(), |shape| shape.items());
    size <= TINY_SIZE && run.duration() <= TINY_NS
}

impl Study<'_> {
    /// Calls and waits, as far as no work of any size goes on meanwhile.
    fn overhead(&self) -> SpanSet {
        let is_overhead =
            |seen: &&StudiedCall| matches!(self.capture.call_share(seen.call), Share::Api | Share::Sync);
        let calls: SpanSet = self.calls.iter().filter(is_overhead).map(|seen| seen.call.span).collect();
        calls.without(
            &self.calls.iter().filter(|seen| !is_tiny(self, seen)).filter_map(StudiedCall::run).collect(),
        )
    }

    pub(super) fn measure_distortion(&self, set: &FrameSet) -> Distortion {
        let added = set.time_with_timing().unwrap_or(0) - self.frame_time;
        if added <= 0 {
            return Distortion::default();
        }
        let overhead = self.overhead();
        let excess = added as f64 / self.in_a_frame(overhead.time()).max(added) as f64;
        Distortion { overhead, excess }
    }

    /// What is to be said of the cost of timing, if anything.
    pub fn timing_caveat(&self, set: &FrameSet) -> Option<String> {
        if self.is_pipeline() {
            return None;
        }
        match self.capture.begin.time_every {
            Some(_) if set.is_in_bursts => Some(format!(
                "The frame time is that of {}. Shares and findings rest on {} that were timed and took {}; \
                 prices are corrected for the difference.",
                count(set.undisturbed().count() as u64, "untimed frame"),
                set.count(),
                duration(set.time_with_timing()?)
            )),
            Some(every) if !self.is_timed() => Some(format!(
                "Only one part in {every} has device times, and no steady frame has them all. Run it for longer, \
                 or lower --time-every."
            )),
            _ => self.probable_distortion(),
        }
    }

    fn probable_distortion(&self) -> Option<String> {
        let capture = self.capture;
        let all_commands: u64 = capture.commands.lanes.iter().map(|lane| lane.command_count).sum();
        let own =
            capture.end.as_ref().and_then(|end| end.tracer_cost).unwrap_or(0) / all_commands.max(1) as Nanos;
        let drivers = if self.device?.kind == DeviceKind::Cpu { 0 } else { GPU_EVENT_NS };
        let timed = self.calls.iter().filter(|seen| seen.run().is_some()).count() as Nanos;
        // The tracer's time lies between the calls, and the driver's in them or between the commands.
        let own = (timed * own.min(MOST_OWN_NS)).min(self.own_code.without(&self.device_runs).time());
        let added = self.in_a_frame(own + (timed * drivers).min(self.overhead().time() / 2));
        let remedy = match self.basis {
            Basis::Frames => "--time-every 20 gives the true frame time, and corrects the prices",
            Basis::Run => "--host-only gives the true time, and --time-every 20 does so for a loop",
        };
        (added * 11 > self.frame_time).then(|| {
            format!("Timing so many small commands probably slows this program by over 10%. {remedy}.")
        })
    }
}
