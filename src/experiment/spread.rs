//! A time over several runs.

use crate::capture::Stats;
use crate::record::Nanos;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub median: Nanos,
    pub least: Nanos,
    pub most: Nanos,
    pub runs: usize,
}

impl Spread {
    /// None if there are no runs.
    pub(super) fn of(times: Vec<Nanos>) -> Option<Self> {
        let (least, most) = (*times.iter().min()?, *times.iter().max()?);
        Some(Self { least, most, runs: times.len(), median: Stats::median_of(times)? })
    }
}

/// A ratio to the digits that matter.
pub fn times(ratio: f64) -> String {
    let decimals = [10.0, 2.0].iter().position(|&from| ratio >= from).unwrap_or(2);
    format!("{ratio:.decimals$}")
}
