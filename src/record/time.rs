//! Integer time and half-open intervals.

/// Nanoseconds on the host's monotonic clock, since the recording began.
pub type Nanos = i64;

pub fn to_ms(time: Nanos) -> f64 {
    time as f64 / 1e6
}

/// The instants from `start` up to, but not including, `end`. Empty if `end <= start`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: Nanos,
    pub end: Nanos,
}

impl Span {
    /// The whole of any recording.
    pub const ALL: Self = Self::new(0, Nanos::MAX);

    pub const fn new(start: Nanos, end: Nanos) -> Self {
        Self { start, end }
    }

    pub fn duration(self) -> Nanos {
        (self.end - self.start).max(0)
    }

    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    pub fn intersect(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    /// The smallest span that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }
}
