//! One frame's numbers, and the names that they have in every export.

use super::Share;
use super::shares::Charges;
use crate::record::{Nanos, Span, ThreadId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub builds: u64,
    pub kernels_created: u64,
    pub kernels_released: u64,
    pub buffers_created: u64,
    pub launches: u64,
    pub syncs: u64,
    pub upload_bytes: u64,
    pub download_bytes: u64,
    pub mapped_bytes: u64,
}

impl Counts {
    pub fn add(&mut self, other: &Self) {
        for (sum, more) in [
            (&mut self.builds, other.builds),
            (&mut self.kernels_created, other.kernels_created),
            (&mut self.kernels_released, other.kernels_released),
            (&mut self.buffers_created, other.buffers_created),
            (&mut self.launches, other.launches),
            (&mut self.syncs, other.syncs),
            (&mut self.upload_bytes, other.upload_bytes),
            (&mut self.download_bytes, other.download_bytes),
            (&mut self.mapped_bytes, other.mapped_bytes),
        ] {
            *sum = sum.saturating_add(more);
        }
    }
}

/// The shares that have busy times, in the order of `Frame::busy`.
pub(super) const BUSY_SHARES: [Share; 4] = [Share::Kernel, Share::Upload, Share::Download, Share::Compile];

/// How many of a frame's commands fell into the bursts of `--time-every`. Without that, all do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Whole,
    Part,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    pub index: u32,
    /// From the end of the frame before to its own.
    pub span: Span,
    /// The thread that drives it.
    pub thread: ThreadId,
    pub warm_up: bool,
    /// Copying a picture for the window has slowed it.
    pub disturbed: bool,
    pub counts: Counts,
    /// From its first enqueue to the end of its last command.
    pub latency: Option<Nanos>,
    /// How long its calls waited for the device.
    pub blocked: Nanos,
    pub timing: Timing,
    pub(super) calls: Span,
    pub(super) charges: Charges,
    /// Indexed by `Share as usize`. None if one of its commands of that share has no device times.
    pub(super) busy: [Option<Nanos>; BUSY_SHARES.len()],
}

impl Frame {
    pub fn wall(&self) -> Nanos {
        self.span.duration()
    }

    /// When its own calls were made. With frames in flight, this starts before `span`.
    pub fn calls_span(&self) -> Span {
        self.calls
    }

    /// Wall time less `idle`: what comparisons use.
    pub fn active(&self) -> Nanos {
        self.wall() - self.charged(Share::Idle)
    }

    /// A share's part of the wall time, with what is unknown as zero.
    pub fn charged(&self, share: Share) -> Nanos {
        self.charges.shares[share as usize]
    }

    /// None if the frame had such work, and none of it could be timed.
    pub fn share(&self, share: Share) -> Option<Nanos> {
        let untimed = self.busy.get(share as usize).is_some_and(Option::is_none);
        Some(self.charged(share)).filter(|&time| time > 0 || !untimed)
    }

    /// The plain sum of its compile, upload, kernel or download times, overlapping or not.
    pub fn busy(&self, share: Share) -> Option<Nanos> {
        self.busy.get(share as usize).copied().flatten()
    }

    /// Device time during which the host was not waiting.
    pub fn hidden(&self) -> Option<Nanos> {
        self.busy.iter().all(Option::is_some).then_some(self.charges.hidden)
    }

    /// Takes in the frame that follows it.
    pub(super) fn append(&mut self, next: &Self) {
        (self.span.end, self.calls.end, self.latency) = (next.span.end, next.calls.end, None);
        self.counts.add(&next.counts);
        self.disturbed |= next.disturbed;
        if self.timing != next.timing {
            self.timing = Timing::Part;
        }
        self.blocked = self.blocked.saturating_add(next.blocked);
        self.charges.hidden += next.charges.hidden;
        for (time, more) in self.charges.shares.iter_mut().zip(next.charges.shares) {
            *time += more;
        }
        for (time, more) in self.busy.iter_mut().zip(next.busy) {
            *time = time.zip(more).map(|(time, more)| time.saturating_add(more));
        }
    }
}

/// A column's name, and how to get its value.
type Column<From, To> = (&'static str, fn(&From) -> To);

/// The frame CSV's columns after `frame` and `start_ms`, which are also the keys of the JSON's `steady`.
pub const TIME_COLUMNS: [Column<Frame, Option<Nanos>>; 19] = [
    ("wall_ms", |frame| Some(frame.wall())),
    ("latency_ms", |frame| frame.latency),
    ("compile_ms", |frame| frame.share(Share::Compile)),
    ("objects_ms", |frame| frame.share(Share::Objects)),
    ("upload_ms", |frame| frame.share(Share::Upload)),
    ("kernel_ms", |frame| frame.share(Share::Kernel)),
    ("download_ms", |frame| frame.share(Share::Download)),
    ("sync_ms", |frame| frame.share(Share::Sync)),
    ("api_ms", |frame| frame.share(Share::Api)),
    ("idle_ms", |frame| frame.share(Share::Idle)),
    ("source_ms", |frame| frame.share(Share::Source)),
    ("host_ms", |frame| frame.share(Share::Host)),
    ("unknown_ms", |frame| frame.share(Share::Unknown)),
    ("compile_busy_ms", |frame| frame.busy(Share::Compile)),
    ("upload_busy_ms", |frame| frame.busy(Share::Upload)),
    ("kernel_busy_ms", |frame| frame.busy(Share::Kernel)),
    ("download_busy_ms", |frame| frame.busy(Share::Download)),
    ("blocked_ms", |frame| Some(frame.blocked)),
    ("hidden_ms", Frame::hidden),
];

pub const COUNT_COLUMNS: [Column<Counts, u64>; 9] = [
    ("builds", |counts| counts.builds),
    ("kernels_created", |counts| counts.kernels_created),
    ("kernels_released", |counts| counts.kernels_released),
    ("buffers_created", |counts| counts.buffers_created),
    ("launches", |counts| counts.launches),
    ("syncs", |counts| counts.syncs),
    ("upload_bytes", |counts| counts.upload_bytes),
    ("download_bytes", |counts| counts.download_bytes),
    ("mapped_bytes", |counts| counts.mapped_bytes),
];
