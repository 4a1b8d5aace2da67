//! Tells a change from noise.

use crate::capture::Stats;
use crate::record::Nanos;
use crate::units::ms;

/// A difference below this part of the time is never trusted: machines wander by that much.
const FLOOR_DIVISOR: Nanos = 50;

/// A time before and after something, each from several runs or stretches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub before: Nanos,
    pub after: Nanos,
    /// How far apart the two can be by chance.
    pub spread: Nanos,
}

impl Difference {
    /// From runs that took turns, so that each pair saw the machine in the same state.
    pub fn of_pairs(pairs: &[(Nanos, Nanos)]) -> Option<Self> {
        let before = Stats::median_of(pairs.iter().map(|pair| pair.0))?;
        // Ratios, because a busy machine stretches both runs of a pair by the same factor.
        let scaled: Vec<_> =
            pairs.iter().map(|&(a, b)| (b as f64 * before as f64 / a.max(1) as f64) as Nanos).collect();
        let after = Stats::median_of(scaled.iter().copied())?;
        let mut distances: Vec<_> = scaled.iter().map(|time| (time - after).abs()).collect();
        distances.sort_unstable();
        // The range that holds every pair, or all but one if there are enough to excuse a hiccup.
        let spread = distances[distances.len() - if distances.len() > 4 { 2 } else { 1 }];
        Some(Self { before, after, spread: spread.max(before / FLOOR_DIVISOR) })
    }

    /// From two series of frames. Neighbouring frames are alike, so the spread comes from longer stretches.
    pub fn of_series(before: &[Nanos], after: &[Nanos]) -> Option<Self> {
        let wander = |series: &[Nanos]| {
            let stretches: Vec<_> = series
                .chunks(series.len().div_ceil(8).max(1))
                .filter_map(|part| Stats::median_of(part.iter().copied()))
                .collect();
            let centre = Stats::median_of(stretches.iter().copied())?;
            // Twice the median distance is about the range that holds most stretches.
            Stats::median_of(stretches.iter().map(|time| (time - centre).abs()))
                .map(|distance| 2.0 * distance as f64)
        };
        let spread = wander(before)?.hypot(wander(after)?) as Nanos;
        let (before, after) =
            (Stats::median_of(before.iter().copied())?, Stats::median_of(after.iter().copied())?);
        Some(Self { before, after, spread: spread.max(before / FLOOR_DIVISOR) })
    }

    /// The same ratios, against another time before.
    pub fn rescaled(self, before: Nanos) -> Self {
        let scale = |time: Nanos| (time as f64 * before as f64 / self.before.max(1) as f64) as Nanos;
        Self { before, after: scale(self.after), spread: scale(self.spread) }
    }

    /// Negative for a gain.
    pub fn change(&self) -> Nanos {
        self.after - self.before
    }

    pub fn is_real(&self) -> bool {
        self.change().abs() > self.spread
    }

    pub fn is_gain(&self) -> bool {
        self.is_real() && self.change() < 0
    }

    /// None if there was no time before.
    pub fn percent(&self) -> Option<f64> {
        (self.before > 0).then(|| 100.0 * self.change() as f64 / self.before as f64)
    }

    /// Such as `gains 1.20 ± 0.050 ms (34%)` or `no difference (± 0.050 ms)`.
    pub fn text(&self) -> String {
        // One kernel on a GPU can differ by less than the microsecond to which milliseconds are shown.
        let (scale, unit) =
            if self.spread < 2_000 && self.before < 100_000 { (1_000, "µs") } else { (1, "ms") };
        let ms = |time| ms(time * scale);
        if !self.is_real() {
            return format!("no difference (± {} {unit})", ms(self.spread));
        }
        let (low, high) = (self.before.min(self.after), self.before.max(self.after));
        let (verb, word) = if self.change() < 0 { ("gains", "faster") } else { ("loses", "slower") };
        let size = match self.percent() {
            Some(_) if low > 0 && high / low >= 2 => {
                format!(" ({:.1} times {word})", high as f64 / low as f64)
            }
            Some(percent) => format!(" ({:.0}%)", percent.abs()),
            None => String::new(),
        };
        format!("{verb} {} ± {} {unit}{size}", ms(self.change().abs()), ms(self.spread))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_cancel_a_machine_that_wanders() {
        let wandering = [1_000, 1_400, 900, 2_000, 1_100];
        let gain = Difference::of_pairs(&wandering.map(|time| (time, time / 10 * 9))).unwrap();
        assert!(gain.is_gain() && gain.change() == -110);
        let noise =
            Difference::of_pairs(&[(1_000, 900), (1_000, 1_100), (1_000, 940), (1_000, 1_050), (1_000, 950)]);
        assert!(!noise.unwrap().is_real());
    }

    #[test]
    fn a_shift_within_the_wandering_of_a_series_is_noise() {
        let series =
            |base: Nanos, swing: Nanos| (0..80).map(|n| base + (n / 10 % 4) * swing).collect::<Vec<_>>();
        assert!(!Difference::of_series(&series(1_000, 100), &series(1_100, 100)).unwrap().is_real());
        assert!(Difference::of_series(&series(1_000, 5), &series(1_100, 5)).unwrap().is_real());
        assert_eq!(Difference::of_series(&[], &[1]), None);
    }
}
