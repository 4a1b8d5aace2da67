//! The one judge: whether runs that took turns differ by more than chance.
//!
//! A busy machine stretches both runs of a pair by the same factor, so it judges the logarithms of their ratios.
//! A fifth of those is set aside at each end, so that one stall does not decide. What is left gives a mean and
//! its 98% interval (Yuen's method). A change is real if it lies outside that, and is at least 2%.

use crate::capture::Stats;
use crate::diagnose::{Difference, FLOOR_DIVISOR};
use crate::record::Nanos;

/// The 99th percentile of Student's t, from one degree of freedom on. The last serves for all that follow.
const T: [f64; 14] = [31.82, 6.96, 4.54, 3.75, 3.36, 3.143, 3.00, 2.90, 2.82, 2.76, 2.72, 2.68, 2.65, 2.62];

/// Each pair is a time of the original and one of the variant. None if there are none.
pub fn judge(pairs: &[(Nanos, Nanos)]) -> Option<Difference> {
    let before = Stats::median_of(pairs.iter().map(|pair| pair.0))?;
    let mut ratios: Vec<_> = pairs.iter().map(|&(a, b)| (b.max(1) as f64 / a.max(1) as f64).ln()).collect();
    ratios.sort_by(f64::total_cmp);
    let (count, aside) = (ratios.len(), ratios.len() / 5);
    let kept = &ratios[aside..count - aside];
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let after = (before as f64 * mean(kept).exp()).round() as Nanos;
    if count == 1 {
        return Some(Difference { before, after, spread: before.max(after) });
    }
    let pulled_in: Vec<_> = ratios.iter().map(|ratio| ratio.clamp(kept[0], kept[kept.len() - 1])).collect();
    let centre = mean(&pulled_in);
    let squares: f64 = pulled_in.iter().map(|ratio| (ratio - centre).powi(2)).sum();
    let error = (squares / (kept.len() * (kept.len() - 1)) as f64).sqrt();
    let half_width = T[(kept.len() - 2).min(T.len() - 1)] * error;
    // The two times lie further apart than this exactly if their ratio lies outside the interval.
    let spread = (before.min(after) as f64 * half_width.exp_m1()).min(before.max(after) as f64) as Nanos;
    Some(Difference { before, after, spread: spread.max(before / FLOOR_DIVISOR) })
}

#[cfg(test)]
mod tests {
    use super::judge;
    use crate::diagnose::Verdict;

    #[test]
    fn pairs_cancel_a_machine_that_wanders_and_excuse_one_stall() {
        let mut pairs = [1_000, 1_400, 900, 2_000, 1_100].map(|time| (time * 1_000, time * 900));
        pairs[0].1 *= 5;
        let gain = judge(&pairs).unwrap();
        assert_eq!((gain.verdict(), gain.change()), (Verdict::Faster, -110_000));
        assert_eq!(judge(&[(9_000_000, 1_000_000)]).unwrap().verdict(), Verdict::TooNoisy);
    }
}
