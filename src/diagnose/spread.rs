//! A time over several whole runs, and whether two of them lie apart.

use super::Verdict;
use crate::capture::Stats;
use crate::record::Nanos;

/// With fewer runs a side, ranges lie apart by chance too often: one time in ten with three.
const FEWEST_RUNS: usize = 3;
/// Smaller differences are not worth acting on.
const SMALLEST_RATIO: f64 = 1.03;

/// A time over several runs.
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

    /// How many times faster this is than `other`: below 1 if it is slower, None if their runs overlap.
    pub fn speed_up_over(self, other: Self) -> Option<f64> {
        let ratio = other.median.max(1) as f64 / self.median.max(1) as f64;
        let apart = self.most < other.least || other.most < self.least;
        (apart && self.runs.min(other.runs) >= FEWEST_RUNS && ratio.max(1.0 / ratio) >= SMALLEST_RATIO)
            .then_some(ratio)
    }

    /// Such as `2.1 times faster`.
    pub fn verdict_against(self, other: Self) -> String {
        match self.speed_up_over(other) {
            None if self.runs.min(other.runs) < FEWEST_RUNS => "too few runs to say".into(),
            None => {
                let noise = (self.most - self.least).max(other.most - other.least) / 2;
                let noise = noise.max((self.median - other.median).abs());
                Verdict::within_noise(noise, self.median.min(other.median)).name().into()
            }
            Some(ratio @ 1.0..) => format!("{} times faster", times(ratio)),
            Some(ratio) => format!("{} times slower", times(1.0 / ratio)),
        }
    }
}

/// A ratio to the digits that matter.
pub(super) fn times(ratio: f64) -> String {
    let decimals = [10.0, 2.0].iter().position(|&from| ratio >= from).unwrap_or(2);
    format!("{ratio:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_difference_beyond_the_spread_gets_a_verdict() {
        let spread = |least: Nanos, median: Nanos, most: Nanos| Spread {
            median: median * 1_000,
            least: least * 1_000,
            most: most * 1_000,
            runs: 5,
        };
        let base = spread(850, 900, 1_000);
        for (other, verdict) in [
            (spread(90, 100, 400), "9.0 times faster"),
            (spread(1_001, 1_125, 1_200), "1.25 times slower"),
            (spread(400, 450, 860), "too noisy"),
            (spread(880, 910, 950), "no difference"),
            (Spread { runs: 2, ..spread(90, 100, 110) }, "too few runs to say"),
        ] {
            assert_eq!(other.verdict_against(base), verdict);
        }
    }
}
