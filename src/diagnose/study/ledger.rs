//! Bills each instant to one cause, and judges what a cost amounts to.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Study;
use crate::diagnose::Severity;
use crate::diagnose::spans::SpanSet;
use crate::record::{Nanos, SiteId, Span};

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

/// A stretch of time, and the line that is to blame for it.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub site: Option<SiteId>,
    pub span: Span,
}

impl Piece {
    /// This fraction of it, at its end.
    pub fn last_part(self, fraction: f64) -> Self {
        let length = (self.span.duration() as f64 * fraction.clamp(0.0, 1.0)).round() as Nanos;
        Self { span: Span::new(self.span.end - length, self.span.end), ..self }
    }

    /// Its parts that lie outside `holes`.
    pub fn without(self, holes: &SpanSet) -> SmallVec<[Self; 2]> {
        let (mut parts, mut start) = (SmallVec::new(), self.span.start);
        for hole in holes.within(self.span).chain([Span::new(self.span.end, self.span.end)]) {
            if start < hole.start {
                parts.push(Self { span: Span::new(start, hole.start), ..self });
            }
            start = hole.end;
        }
        parts
    }
}

impl From<Span> for Piece {
    fn from(span: Span) -> Self {
        Self { site: None, span }
    }
}

/// What some pieces come to in a frame. No instant counts twice, so it never exceeds the frame.
#[derive(Clone, Debug, Default)]
pub struct Bill {
    pub time: Nanos,
    /// The parts of `time` whose lines are known.
    pub by_site: FxHashMap<SiteId, Nanos>,
}

impl Bill {
    /// Joins two bills that share no instant.
    pub fn and(mut self, other: Self) -> Self {
        self.time += other.time;
        for (site, time) in other.by_site {
            *self.by_site.entry(site).or_default() += time;
        }
        self
    }
}

impl Study<'_> {
    /// A frame's part of `spans`.
    pub fn time_of(&self, spans: &SpanSet) -> Nanos {
        let parts = self.read.spans().flat_map(|span| spans.within(span));
        let total = parts.map(|part| self.distortion.corrected(part)).sum();
        self.in_a_frame(total).min(self.frame_time)
    }

    /// What the pieces that no earlier rule has billed come to. They stay open to later rules.
    pub fn measure(&self, pieces: impl IntoIterator<Item = Piece>, under: Under) -> Bill {
        self.add_up(pieces, under, |_| {})
    }

    /// The same, and no later rule can have them.
    pub fn bill(&mut self, pieces: impl IntoIterator<Item = Piece>, under: Under) -> Bill {
        let mut spans = Vec::new();
        let bill = self.add_up(pieces, under, |span| spans.push(span));
        self.billed = self.billed.with(&spans.into_iter().collect());
        self.billed_time += bill.time;
        bill
    }

    fn add_up(
        &self,
        pieces: impl IntoIterator<Item = Piece>,
        under: Under,
        mut take: impl FnMut(Span),
    ) -> Bill {
        let busy = match under {
            Under::AnyDeviceWork if !self.host_sets_the_pace => &self.device_runs,
            Under::AnyDeviceWork => &self.displacing_runs,
            Under::Kernels => &self.kernel_runs,
            Under::Nothing => &SpanSet::default(),
        };
        let open = self.read.without(&self.billed).without(busy);
        let mut pieces: Vec<_> = pieces.into_iter().collect();
        pieces.sort_unstable_by_key(|piece| (piece.span.start, piece.site));
        let (mut bill, mut reach) = (Bill::default(), Nanos::MIN);
        for Piece { site, span } in pieces {
            // Where two pieces overlap, the one that began first has the time.
            let own = Span::new(span.start.max(reach), span.end);
            reach = reach.max(span.end);
            for part in open.within(own).filter(|part| !part.is_empty()) {
                let time = self.distortion.corrected(part);
                bill.time += time;
                if let Some(site) = site {
                    *bill.by_site.entry(site).or_default() += time;
                }
                take(part);
            }
        }
        bill.time = self.in_a_frame(bill.time).min(self.frame_time);
        for time in bill.by_site.values_mut() {
            *time = (*time as f64 / self.frames_read) as Nanos;
        }
        bill
    }

    pub fn negligible(&self) -> Nanos {
        HARMLESS_NS.max(self.frame_time / HARMLESS_DIVISOR)
    }

    /// Empties the ledger, and remembers what it came to.
    pub fn start_over(&mut self) {
        (self.billed_in_the_end, self.billed_time) = (self.billed_time, 0);
        (self.billed, self.set_up_time) = (SpanSet::default(), 0);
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
