//! Folds spans that are too small to see, so that the cost of a lane follows the screen's width.

use std::ops::Range;

use crate::capture::{CallEntry, Frame, Interval, leading};
use crate::record::{Invocation, Nanos, Span};

/// An item of a lane. Lanes are in order of start.
pub trait Timed {
    fn span(&self) -> Span;

    /// The latest end of this item and all before it.
    fn reach(&self) -> Nanos {
        self.span().end
    }
}

impl Timed for CallEntry {
    fn span(&self) -> Span {
        self.span
    }
}

impl Timed for Invocation {
    fn span(&self) -> Span {
        self.span
    }
}

impl Timed for Frame {
    fn span(&self) -> Span {
        self.span
    }
}

impl<T> Timed for Interval<T> {
    fn span(&self) -> Span {
        self.span
    }

    fn reach(&self) -> Nanos {
        self.reach
    }
}

/// One item, or a fold of several.
#[derive(Debug)]
pub struct Piece {
    pub items: Range<usize>,
    pub span: Span,
}

/// Small items that start in the same cell of a fixed grid make one piece, so panning changes no fold.
///
/// An item as long as two cells is in no fold, unless it runs entirely alongside an earlier one.
pub fn fold<T: Timed>(items: &[T], cell: Nanos) -> impl Iterator<Item = Piece> {
    let (cell, mut next) = (cell.max(1), 0);
    std::iter::from_fn(move || {
        let (start, first) = (next, items.get(next)?);
        let cell_end = (first.span().start.div_euclid(cell) + 1) * cell;
        let is_small = |item: &T| item.span().duration() < cell;
        let mut count = 1;
        if is_small(first) {
            let limit = first.reach().max(cell_end + cell - 1);
            count = leading(&items[start..], |item| item.span().start < cell_end && item.reach() <= limit);
            count -= usize::from(!is_small(&items[start + count - 1]));
        }
        next += count;
        let last = &items[next - 1];
        let end = if count > 1 && last.reach() < cell_end + cell { last.reach() } else { last.span().end };
        Some(Piece { items: start..next, span: Span::new(first.span().start, end) })
    })
}

/// All of a small fold's items, or a run of a large one's. Neighbours share cache lines and cover a short
/// loop. The run starts at an irrational part of the fold, so that it does not beat with a longer loop.
pub fn samples(items: &Range<usize>, most: usize) -> Range<usize> {
    const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let (start, count) = (items.start, items.len());
    let offset = ((start as f64 * GOLDEN_RATIO).fract() * count.saturating_sub(most) as f64) as usize;
    start + offset..start + offset + count.min(most)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn lane(steps: &[(Nanos, Nanos)], overlapping: bool) -> Vec<Interval<()>> {
        let (mut at, mut reach) = (0, 0);
        let item = |&(gap, length): &(Nanos, Nanos)| {
            let span = Span::new(at + gap, at + gap + length);
            (at, reach) = (if overlapping { span.start } else { span.end }, span.end.max(reach));
            Interval { span, reach, item: () }
        };
        steps.iter().map(item).collect()
    }

    fn steps() -> impl Strategy<Value = Vec<(Nanos, Nanos)>> {
        let size = || prop_oneof![8 => 0..20_i64, 1 => 0..3_000_i64];
        prop::collection::vec((size(), size()), 0..200)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

        #[test]
        fn every_item_is_in_exactly_one_piece(steps in steps(), cell in 1..2_000_i64, overlapping: bool) {
            let items = lane(&steps, overlapping);
            let covered: Vec<_> = fold(&items, cell).flat_map(|piece| piece.items).collect();
            prop_assert_eq!(covered, (0..items.len()).collect::<Vec<_>>());
        }

        #[test]
        fn folds_are_few_and_hide_nothing_wide(steps in steps(), cell in 1..2_000_i64) {
            let items = lane(&steps, false);
            let pieces: Vec<_> = fold(&items, cell).collect();
            let cells = items.last().map_or(0, |last| last.reach / cell + 1);
            prop_assert!(pieces.len() as Nanos <= 2 * cells);
            for piece in pieces {
                let inside = &items[piece.items.clone()];
                prop_assert!(inside.iter().all(|item| piece.span.hull(item.span) == piece.span));
                prop_assert!(inside.len() == 1 || inside.iter().all(|item| item.span.duration() < cell));
                prop_assert!(samples(&piece.items, 8).all(|index| piece.items.contains(&index)));
            }
        }

        #[test]
        fn overlap_hides_only_what_a_longer_item_covers(steps in steps(), cell in 1..2_000_i64) {
            let items = lane(&steps, true);
            for piece in fold(&items, cell).filter(|piece| piece.items.len() > 1) {
                let covered_until = items[piece.items.start].reach;
                let mut wide = items[piece.items].iter().filter(|item| item.span.duration() >= 2 * cell);
                prop_assert!(wide.all(|item| item.span.end <= covered_until));
            }
        }
    }
}
