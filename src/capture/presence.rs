//! Finds the few threads or queues that were active during a span, among thousands that were not.
//!
//! Each activity is filed under the bucket in which it starts, at the level whose buckets are at least as wide
//! as it is long. Whatever overlaps a span then starts in one of that span's buckets or in the one before.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::record::{Nanos, Span};

/// The narrowest buckets are 2²² ns wide, about 4 ms.
const NARROWEST_BITS: u32 = 22;
const BITS_PER_LEVEL: u32 = 4;
/// Looking at this many is quicker than looking them up.
const FEW: usize = 8;

/// A level, and a bucket at that level.
type Bucket = (u32, Nanos);

#[derive(Default)]
pub struct Presence {
    entries: BTreeSet<(Bucket, u32)>,
    /// Where each was last filed.
    latest: Vec<Option<Bucket>>,
    highest_level: u32,
}

fn bucket(level: u32, time: Nanos) -> Bucket {
    (level, time >> (NARROWEST_BITS + level * BITS_PER_LEVEL))
}

impl Presence {
    pub fn note(&mut self, who: usize, span: Span) {
        let bits = Nanos::BITS - span.duration().leading_zeros();
        let level = bits.saturating_sub(NARROWEST_BITS).div_ceil(BITS_PER_LEVEL);
        let bucket = bucket(level, span.start);
        if self.latest.len() <= who {
            self.latest.resize(who + 1, None);
        }
        if self.latest[who].replace(bucket) != Some(bucket) {
            self.entries.insert((bucket, who as u32));
            self.highest_level = self.highest_level.max(level);
        }
    }

    /// All that were active during `span`, in order, and some that were active near it.
    pub fn during(&self, span: Span) -> SmallVec<[usize; FEW]> {
        if self.latest.len() <= FEW {
            return (0..self.latest.len()).collect();
        }
        let mut found = SmallVec::new();
        for level in 0..=self.highest_level {
            let (_, first) = bucket(level, span.start);
            let range = ((level, first - 1), 0)..=(bucket(level, span.end.max(span.start)), u32::MAX);
            found.extend(self.entries.range(range).map(|&(_, who)| who as usize));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    pub fn drop_before(&mut self, time: Nanos) {
        self.entries.retain(|&((level, start), _)| start + 1 >= bucket(level, time).1);
        self.latest.fill(None);
    }

    pub fn bytes(&self) -> usize {
        self.entries.len() * size_of::<(Bucket, u32)>()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::capture::testing::seeded(5))]

        #[test]
        fn whatever_overlaps_a_span_is_found(
            activities in prop::collection::vec((0..40usize, 0..1i64 << 32, 0..33u32), 0..80),
            from in 0..1i64 << 32,
        ) {
            let mut presence = Presence::default();
            for &(who, start, bits) in &activities {
                presence.note(who, Span::new(start, start + (1 << bits)));
            }
            presence.drop_before(from);
            let span = Span::new(from, from + (1 << 24));
            let found = presence.during(span);
            for &(who, start, bits) in &activities {
                let overlaps = !Span::new(start, start + (1 << bits)).intersect(span).is_empty();
                prop_assert!(found.contains(&who) || !overlaps);
            }
        }
    }

    #[test]
    fn threads_that_ended_long_ago_are_left_out() {
        let mut presence = Presence::default();
        for who in 0..1_000 {
            let start = who as Nanos * 100_000_000;
            presence.note(who, Span::new(start, start + 1_000));
        }
        assert_eq!(presence.during(Span::new(700_000_000, 700_001_000))[..], [7]);
    }
}
