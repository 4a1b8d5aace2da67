//! Finds the intervals that touch a span of time, by binary search, even when they overlap each other.
//!
//! The list is in order of start. That alone cannot find what began long before a span and still lasts, so each
//! entry also knows the latest end up to it. Both grow along the list, which makes each end of the answer one
//! binary search.

use crate::record::{Nanos, Span};

/// `partition_point` at a cost that follows the answer rather than the slice.
pub fn leading<T>(items: &[T], test: impl Fn(&T) -> bool) -> usize {
    let mut known = 0;
    while items.get(known * 4 + 1).is_some_and(&test) {
        known = known * 4 + 1;
    }
    known + items[known..items.len().min(known * 4 + 1)].partition_point(test)
}

/// `partition_point` at a cost that follows the number of items after the answer.
pub fn from_the_back<T>(items: &[T], test: impl Fn(&T) -> bool) -> usize {
    let mut reach = 1;
    while reach < items.len() && !test(&items[items.len() - reach]) {
        reach *= 4;
    }
    let first = items.len().saturating_sub(reach);
    first + items[first..].partition_point(test)
}

#[derive(Clone, Copy, Debug)]
pub struct Interval<T> {
    pub span: Span,
    /// The latest end of this interval and all before it. Unlike the ends, it never decreases.
    pub reach: Nanos,
    pub item: T,
}

/// Intervals in order of their start.
pub struct IntervalIndex<T>(Vec<Interval<T>>);

impl<T> Default for IntervalIndex<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl IntervalIndex<()> {
    /// Joins `span` with the intervals that it touches. An index that is filled only so has no overlaps.
    pub fn insert_joined(&mut self, span: Span) {
        let first = from_the_back(&self.0, |other| other.span.end < span.start);
        let end = first + leading(&self.0[first..], |other| other.span.start <= span.end);
        let span = self.0[first..end].iter().fold(span, |joined, other| joined.hull(other.span));
        self.0.splice(first..end, [Interval { span, reach: span.end, item: () }]);
    }
}

impl<T> IntervalIndex<T> {
    /// Quick when intervals arrive nearly in order, as they do.
    pub fn insert(&mut self, span: Span, item: T) {
        let at = from_the_back(&self.0, |other| other.span.start <= span.start);
        let reach = self.0[..at].last().map_or(span.end, |before| before.reach.max(span.end));
        self.0.insert(at, Interval { span, reach, item });
        for later in self.0[at + 1..].iter_mut().take_while(|later| later.reach < reach) {
            later.reach = reach;
        }
    }

    /// A run that holds every interval which overlaps `span`. Some in it may end before `span` starts.
    pub fn near(&self, span: Span) -> &[Interval<T>] {
        let rest = &self.0[self.0.partition_point(|interval| interval.reach <= span.start)..];
        &rest[..leading(rest, |interval| interval.span.start < span.end)]
    }

    /// The latest end.
    pub fn reach(&self) -> Option<Nanos> {
        self.0.last().map(|interval| interval.reach)
    }

    pub fn drop_before(&mut self, time: Nanos) {
        self.0.drain(..self.0.partition_point(|interval| interval.reach <= time));
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}
