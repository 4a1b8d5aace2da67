//! Summaries of a set of times.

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
    pub fn median_of(times: impl IntoIterator<Item = Nanos>) -> Option<Nanos> {
        Self::of(times).map(|stats| stats.median)
    }

    pub fn mean(&self) -> Nanos {
        self.total / self.count as Nanos
    }
}
