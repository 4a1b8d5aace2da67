//! Between integer time and pixels.

use crate::record::{Nanos, Span};

const LEAST_VIEW_NS: Nanos = 50;
/// Far beyond any recording, and far enough from overflow.
const MOST_VIEW_NS: Nanos = 1 << 56;
/// What lies further off screen than this is drawn there, since `f32` loses its precision beyond.
const OVERHANG_PX: f64 = 10_000.0;

#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub view: Span,
    left: f32,
    width: f32,
}

impl Scale {
    pub fn new(view: Span, left: f32, width: f32) -> Self {
        let length = view.duration().clamp(1, MOST_VIEW_NS);
        Self { view: Span::new(view.start, view.start + length), left, width: width.max(1.0) }
    }

    pub fn ns_per_px(self) -> f64 {
        self.view.duration() as f64 / f64::from(self.width)
    }

    pub fn x(self, time: Nanos) -> f32 {
        // Subtracting as integers keeps single nanoseconds apart, however late in the recording.
        let offset = time.saturating_sub(self.view.start) as f64 / self.ns_per_px();
        self.left + offset.clamp(-OVERHANG_PX, f64::from(self.width) + OVERHANG_PX) as f32
    }

    pub fn time(self, x: f32) -> Nanos {
        self.view.start + self.length(x - self.left)
    }

    pub fn length(self, px: f32) -> Nanos {
        (f64::from(px) * self.ns_per_px()).round() as Nanos
    }

    /// A view `factor` times as long, with the same time at `x`.
    pub fn zoomed(self, x: f32, factor: f64, longest: Nanos) -> Span {
        let longest = longest.max(self.view.duration()).clamp(LEAST_VIEW_NS, MOST_VIEW_NS);
        let length = ((self.view.duration() as f64 * factor).round() as Nanos).clamp(LEAST_VIEW_NS, longest);
        let before = f64::from(x - self.left) / f64::from(self.width);
        let start = self.view.start + (before * (self.view.duration() - length) as f64).round() as Nanos;
        Span::new(start, start + length)
    }

    pub fn panned(self, px: f32) -> Span {
        Span::new(self.view.start + self.length(px), self.view.end + self.length(px))
    }

    /// Round times at least `apart_px` apart, and a rounder one before them to count from.
    pub fn ticks(self, apart_px: f32) -> (Nanos, impl Iterator<Item = Nanos>) {
        let least = self.length(apart_px.min(self.width)).max(1);
        let decade = 10_i64.pow(least.ilog10());
        let step = [1, 2, 5]
            .map(|digit| digit * decade)
            .into_iter()
            .find(|&step| step >= least)
            .unwrap_or(10 * decade);
        let unit = 10_i64.pow(self.view.duration().ilog10() + 1);
        let first = (self.view.start.max(0) + step - 1) / step * step;
        let ticks = (0..).map(move |n| first + n * step).take_while(move |&tick| tick < self.view.end);
        (self.view.start.max(0) / unit * unit, ticks)
    }
}

/// Moves a view until its middle is within the recording.
pub fn keep_near(view: Span, end: Nanos) -> Span {
    let middle = view.start.midpoint(view.end);
    let shift = middle.clamp(0, end.max(0)) - middle;
    Span::new(view.start + shift, view.end + shift)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Views from 50 ns to over an hour long, up to a month into a recording.
    fn scales() -> impl Strategy<Value = Scale> {
        (0..1_i64 << 51, 6..43_u32, 0.8..1.0_f64, 120.0..4_000.0_f32).prop_map(
            |(start, bits, part, width)| {
                Scale::new(Span::new(start, start + ((1_i64 << bits) as f64 * part) as Nanos), 130.0, width)
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_pixel_maps_to_a_time_and_back(scale in scales(), part in 0.0..1.0_f32) {
            let x = scale.left + part * scale.width;
            let half_a_nanosecond = (0.5 / scale.ns_per_px()) as f32;
            prop_assert!((scale.x(scale.time(x)) - x).abs() <= half_a_nanosecond + 0.01);
        }

        #[test]
        fn later_is_never_further_left(scale in scales(), far: i64, near in 0..1_000_i64) {
            for early in [far, scale.view.start + near] {
                let late = early.saturating_add(near);
                prop_assert!(scale.x(early) <= scale.x(late) && scale.x(late).is_finite());
            }
        }

        #[test]
        fn zooming_keeps_the_time_under_the_pointer(
            scale in scales(),
            part in 0.0..1.0_f32,
            by in -4.0..4.0_f64,
        ) {
            let x = scale.left + part * scale.width;
            let zoomed = Scale { view: scale.zoomed(x, by.exp(), Nanos::MAX), ..scale };
            prop_assert!(zoomed.view.duration() >= LEAST_VIEW_NS);
            prop_assert!((zoomed.time(x) - scale.time(x)).abs() <= 2);
        }

        #[test]
        fn ticks_are_in_view_and_apart(scale in scales()) {
            let (base, ticks) = scale.ticks(40.0);
            let ticks: Vec<_> = ticks.collect();
            prop_assert!(!ticks.is_empty() && base <= ticks[0] && ticks[0] >= scale.view.start);
            prop_assert!(ticks.windows(2).all(|pair| pair[1] - pair[0] >= scale.length(40.0)));
        }
    }
}
