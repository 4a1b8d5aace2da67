//! Sets of instants, so that time can be billed once.

use itertools::Itertools;

use crate::record::{Nanos, Span};

/// Spans in order, none of them empty and no two touching.
#[derive(Clone, Debug, Default)]
pub struct SpanSet(Vec<Span>);

impl FromIterator<Span> for SpanSet {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut spans: Vec<_> = spans.into_iter().filter(|span| !span.is_empty()).collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        Self(spans)
    }
}

impl SpanSet {
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.0.iter().copied()
    }

    /// Its parts that lie in `span`.
    pub fn within(&self, span: Span) -> impl Iterator<Item = Span> {
        let rest = &self.0[self.0.partition_point(|own| own.end <= span.start)..];
        rest.iter().take_while(move |own| own.start < span.end).map(move |own| own.intersect(span))
    }

    pub fn time_within(&self, span: Span) -> Nanos {
        self.within(span).map(Span::duration).sum()
    }

    pub fn time(&self) -> Nanos {
        self.spans().map(Span::duration).sum()
    }

    pub fn with(&self, other: &Self) -> Self {
        self.spans().merge_by(other.spans(), |a, b| a.start <= b.start).collect()
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for span in self.spans() {
            let mut start = span.start;
            for hole in other.within(span) {
                left.push(Span::new(std::mem::replace(&mut start, hole.end), hole.start));
            }
            left.push(Span::new(start, span.end));
        }
        left.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(3),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn difference_agrees_with_judging_each_instant(
            sets in prop::array::uniform2(prop::collection::vec((0..50i64, 0..12i64), 0..8)),
        ) {
            let [a, b] = sets.each_ref().map(|spans| {
                spans.iter().map(|&(start, length)| Span::new(start, start + length)).collect::<SpanSet>()
            });
            let has = |set: usize, at| {
                sets[set].iter().any(|&(start, length)| (start..start + length).contains(&at))
            };
            prop_assert_eq!(
                a.without(&b).time_within(Span::new(5, 55)),
                (5..55).filter(|&at| has(0, at) && !has(1, at)).count() as Nanos
            );
        }
    }
}
