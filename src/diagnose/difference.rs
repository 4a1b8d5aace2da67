//! Tells a change from noise.
//!
//! Neighbouring frames are alike, so single frames would understate the noise. It is judged from how far the means
//! of eight parts of each side wander.

use crate::capture::Stats;
use crate::record::Nanos;
use crate::units::ms;

/// A difference below this part of the time is never trusted: machines wander by that much.
pub const FLOOR_DIVISOR: Nanos = 50;
/// Noise beyond this part of the time could hide a change that matters.
const TOO_NOISY_DIVISOR: Nanos = 10;
/// A series is cut into this many stretches, to see how far it wanders.
const STRETCHES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Faster,
    Slower,
    NoDifference,
    TooNoisy,
}

impl Verdict {
    /// For a change that lies within `noise`, of a time that is at least `least` on both sides.
    fn within_noise(noise: Nanos, least: Nanos) -> Self {
        // Device times are placed on the host's clock no more exactly than this.
        const RESOLUTION_NS: Nanos = 1_000;
        if noise > RESOLUTION_NS.max(least / TOO_NOISY_DIVISOR) { Self::TooNoisy } else { Self::NoDifference }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Faster => "faster",
            Self::Slower => "slower",
            Self::NoDifference => "no difference",
            Self::TooNoisy => "too noisy",
        }
    }
}

/// A time before and after something, each from several runs or stretches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub before: Nanos,
    pub after: Nanos,
    /// How far apart the two can be by chance.
    pub spread: Nanos,
}

impl Difference {
    /// From two series of times, each summed up by `centre`. Neighbours are alike, so the spread comes from
    /// longer stretches.
    pub fn of_series(before: &[Nanos], after: &[Nanos], centre: fn(&Stats) -> Nanos) -> Option<Self> {
        let centre = |times: &[Nanos]| Stats::of(times.iter().copied()).as_ref().map(centre);
        let wander = |series: &[Nanos]| {
            let stretches: Vec<_> =
                series.chunks(series.len().div_ceil(STRETCHES).max(1)).filter_map(centre).collect();
            let middle = Stats::median_of(stretches.iter().copied())?;
            // Twice the median distance is about the range that holds most stretches. One stall moves a mean
            // away from all of them, and that is noise too.
            let distance = Stats::median_of(stretches.iter().map(|time| (time - middle).abs()))?;
            Some((2 * distance).max((centre(series)? - middle).abs()) as f64)
        };
        let spread = wander(before)?.hypot(wander(after)?) as Nanos;
        let (before, after) = (centre(before)?, centre(after)?);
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

    pub fn verdict(&self) -> Verdict {
        match (self.is_real(), self.change() < 0) {
            (true, true) => Verdict::Faster,
            (true, false) => Verdict::Slower,
            (false, _) => Verdict::within_noise(self.spread, self.before.min(self.after)),
        }
    }

    /// None if there was no time before.
    pub fn percent(&self) -> Option<f64> {
        (self.before > 0).then(|| 100.0 * self.change() as f64 / self.before as f64)
    }

    /// Such as `faster by 1.20 ± 0.050 ms (34%)`, `no difference (± 0.050 ms)` or `too noisy (± 3.10 ms)`.
    pub fn text(&self) -> String {
        // One kernel on a GPU can differ by less than the microsecond to which milliseconds are shown.
        let (scale, unit) =
            if self.spread < 2_000 && self.before < 100_000 { (1_000, "µs") } else { (1, "ms") };
        let ms = |time| ms(time * scale);
        if !self.is_real() {
            return format!("{} (± {} {unit})", self.verdict().name(), ms(self.spread));
        }
        let (low, high) = (self.before.min(self.after), self.before.max(self.after));
        let size = match self.percent() {
            Some(_) if low > 0 && high / low >= 2 => format!(" ({:.1} times)", high as f64 / low as f64),
            Some(percent) => format!(" ({:.0}%)", percent.abs()),
            None => String::new(),
        };
        format!("{} by {} ± {} {unit}{size}", self.verdict().name(), ms(self.change().abs()), ms(self.spread))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shift_within_the_wandering_of_a_series_is_noise() {
        let series =
            |base: Nanos, swing: Nanos| (0..80).map(|n| base + (n / 10 % 4) * swing).collect::<Vec<_>>();
        let judged = |before, after, swing: Nanos| {
            let [before, after] = [before, after].map(|base: Nanos| series(base * 1_000, swing * 1_000));
            Difference::of_series(&before, &after, Stats::mean).unwrap().verdict()
        };
        assert_eq!(
            [
                judged(1_000, 1_100, 100),
                judged(1_000, 1_010, 5),
                judged(1_000, 1_100, 5),
                judged(1_100, 1_000, 5)
            ],
            [Verdict::TooNoisy, Verdict::NoDifference, Verdict::Slower, Verdict::Faster]
        );
        assert_eq!(Difference::of_series(&[], &[1], Stats::mean), None);
    }
}
