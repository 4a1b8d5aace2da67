//! Bills each instant to one cause, and judges what a cost amounts to.

use super::Study;
use crate::diagnose::Severity;
use crate::diagnose::spans::SpanSet;
use crate::record::{Nanos, Span};

/// A cost is harmless below this part of a frame, or below `HARMLESS_NS`.
const HARMLESS_DIVISOR: Nanos = 50;
const HARMLESS_NS: Nanos = 20_000;
/// A cost is a problem from this part of a frame, if it is also at least `PROBLEM_NS`.
const PROBLEM_DIVISOR: Nanos = 10;
const PROBLEM_NS: Nanos = 50_000;

/// What would have to go on during a billed span even without its cause, and so is not billed.
#[derive(Clone, Copy)]
pub enum Under {
    AnyDeviceWork,
    Kernels,
    Nothing,
}

impl Study<'_> {
    /// What is left of `spans` for a cause to be billed with.
    pub fn unbilled(&self, spans: impl IntoIterator<Item = Span>, under: Under) -> SpanSet {
        let spans = spans.into_iter().collect::<SpanSet>().without(&self.billed);
        match under {
            Under::AnyDeviceWork if !self.host_sets_the_pace() => spans.without(&self.device_runs),
            Under::AnyDeviceWork => spans.without(&self.displacing_runs),
            Under::Kernels => spans.without(&self.kernel_runs),
            Under::Nothing => spans,
        }
    }

    /// A usual frame's part of `spans`.
    pub fn time_of(&self, spans: &SpanSet) -> Nanos {
        self.usual(|frame| spans.time_within(frame.span))
    }

    /// Bills what is left of `spans`, and returns the cost in a usual frame.
    pub fn bill(&mut self, spans: impl IntoIterator<Item = Span>, under: Under) -> Nanos {
        let spans = self.unbilled(spans, under);
        self.billed = self.billed.spans().chain(spans.spans()).collect();
        let time = self.time_of(&spans);
        self.billed_time += time;
        time
    }

    pub fn negligible(&self) -> Nanos {
        HARMLESS_NS.max(self.frame_time / HARMLESS_DIVISOR)
    }

    /// Empties the ledger, and remembers what it came to.
    pub fn start_over(&mut self) {
        (self.billed_in_the_end, self.billed_time) = (self.billed_time, 0);
        self.billed = SpanSet::default();
    }

    /// Harmless means harmless even once the other faults are mended.
    pub fn severity(&self, cost: Nanos) -> Severity {
        let mendable = self.billed_time.max(self.billed_in_the_end);
        let rest = (self.frame_time - mendable + cost).min(self.frame_time);
        if cost < HARMLESS_NS.max(rest / HARMLESS_DIVISOR) {
            Severity::Harmless
        } else if cost < PROBLEM_NS.max(self.frame_time / PROBLEM_DIVISOR) {
            Severity::Note
        } else {
            Severity::Problem
        }
    }
}
