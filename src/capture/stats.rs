//! Summaries of a set of times.

use rustc_hash::FxHashMap;

use crate::record::Nanos;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stats {
    pub count: usize,
    pub total: Nanos,
    pub median: Nanos,
    pub p95: Nanos,
}

impl Stats {
    /// None if there are no times. Quantiles interpolate between neighbours, as NumPy's and pandas' do.
    pub fn of(times: impl IntoIterator<Item = Nanos>) -> Option<Self> {
        let mut times: Vec<_> = times.into_iter().collect();
        let last = times.len().checked_sub(1)?;
        let mut quantile = |fraction: f64| {
            let rank = last as f64 * fraction;
            let (_, &mut low, above) = times.select_nth_unstable(rank as usize);
            low + ((above.iter().min().unwrap_or(&low) - low) as f64 * rank.fract()).round() as Nanos
        };
        let (median, p95) = (quantile(0.5), quantile(0.95));
        Some(Self { count: last + 1, total: times.into_iter().fold(0, Nanos::saturating_add), median, p95 })
    }

    /// None if there are no times.
    pub fn mean_of(times: impl Iterator<Item = Nanos>) -> Option<Nanos> {
        let (sum, count) = times.fold((0, 0), |(sum, count), time| (time.saturating_add(sum), count + 1));
        Nanos::checked_div(sum, count)
    }

    pub fn median_of(times: impl IntoIterator<Item = Nanos>) -> Option<Nanos> {
        Self::of(times).map(|stats| stats.median)
    }

    pub fn mean(&self) -> Nanos {
        self.total / self.count as Nanos
    }
}

/// Any number of times, by how often each occurred.
#[derive(Clone, Default)]
pub(super) struct Durations {
    counts: FxHashMap<Nanos, usize>,
    total: Nanos,
}

impl Durations {
    pub fn add(&mut self, time: Nanos) {
        *self.counts.entry(time).or_default() += 1;
        self.total = self.total.saturating_add(time);
    }

    pub fn add_all(&mut self, other: &Self) {
        for (&time, count) in &other.counts {
            *self.counts.entry(time).or_default() += count;
        }
        self.total = self.total.saturating_add(other.total);
    }

    /// Keeps four digits of each time, so that a run of any length has few distinct ones. The total stays exact.
    pub fn round(&mut self) {
        const KEPT_BITS: u32 = 13;
        for (time, count) in std::mem::take(&mut self.counts) {
            let dropped = (Nanos::BITS - time.leading_zeros()).saturating_sub(KEPT_BITS);
            *self.counts.entry(time >> dropped << dropped).or_default() += count;
        }
    }

    /// As [`Stats::of`].
    pub fn stats(&self) -> Option<Stats> {
        let mut sorted: Vec<_> = self.counts.iter().map(|(&time, &count)| (time, count)).collect();
        sorted.sort_unstable();
        let mut count = 0;
        for (_, up_to_here) in &mut sorted {
            count += *up_to_here;
            *up_to_here = count;
        }
        let last = count.checked_sub(1)?;
        let at =
            |rank: usize| sorted[sorted.partition_point(|&(_, up_to_here)| up_to_here <= rank.min(last))].0;
        let quantile = |fraction: f64| {
            let rank = last as f64 * fraction;
            let (low, high) = (at(rank as usize), at(rank as usize + 1));
            low + ((high - low) as f64 * rank.fract()).round() as Nanos
        };
        Some(Stats { count, total: self.total, median: quantile(0.5), p95: quantile(0.95) })
    }
}
