//! Frames reduced to what the plot draws: a column for each frame, or for each run of them.

use std::ops::Range;

use crate::capture::{Capture, Counts, Frame, Share};
use crate::record::to_ms;

pub const BUSY: [Share; 4] = [Share::Compile, Share::Upload, Share::Kernel, Share::Download];
/// A count's name, and how to get it.
type Counted = (&'static str, fn(&Counts) -> u64);

pub const COUNTED: [Counted; 3] = [
    ("kernel objects", |counts| counts.kernels_created),
    ("builds", |counts| counts.builds),
    ("buffers", |counts| counts.buffers_created),
];

/// Means over its frames.
#[derive(Clone, Debug, Default)]
pub struct Column {
    pub frames: Range<u32>,
    /// Indexed by `Share as usize`.
    pub shares_ms: [f64; Share::ALL.len()],
    /// In the order of `BUSY`. NaN if a frame lacks it.
    pub busy_ms: [f64; BUSY.len()],
    pub counts: [f64; COUNTED.len()],
    pub slowest: u32,
    pub slowest_ms: f64,
    pub warm_up: bool,
    /// All its frames were slowed by copying pictures. Where only some were, those are left out.
    pub disturbed: bool,
}

/// Which frames to reduce. `per_column` is a power of two, so that columns stay put while the plot moves.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub frames: Range<u32>,
    pub per_column: u32,
}

impl Request {
    pub fn new(first: f64, last: f64, most_columns: f32) -> Self {
        let per_column =
            (((last - first) / f64::from(most_columns.max(1.0))).ceil() as u32).next_power_of_two();
        let start = first as u32 / per_column * per_column;
        Self { frames: start..(last.ceil() as u32).next_multiple_of(per_column), per_column }
    }

    pub fn columns(&self, capture: &Capture) -> Vec<Column> {
        let all = capture.frames();
        let position = |index: u32| {
            (index.saturating_sub(all.first().map_or(0, |first| first.index)) as usize).min(all.len())
        };
        let starts = self.frames.clone().step_by(self.per_column as usize);
        starts
            .filter_map(|start| Column::of(&all[position(start)..position(start + self.per_column)]))
            .collect()
    }
}

impl Column {
    fn of(frames: &[Frame]) -> Option<Self> {
        let mut column = Self { frames: frames.first()?.index..frames.last()?.index + 1, ..Self::default() };
        column.disturbed = frames.iter().all(|frame| frame.disturbed);
        let is_disturbed = column.disturbed;
        let counted = frames.iter().filter(|frame| frame.disturbed == is_disturbed);
        let weight = 1.0 / counted.clone().count() as f64;
        for frame in counted {
            for share in Share::ALL {
                column.shares_ms[share as usize] += to_ms(frame.charged(share)) * weight;
            }
            for (mean, share) in column.busy_ms.iter_mut().zip(BUSY) {
                *mean += frame.busy(share).map_or(f64::NAN, to_ms) * weight;
            }
            for (mean, (.., count)) in column.counts.iter_mut().zip(COUNTED) {
                *mean += count(&frame.counts) as f64 * weight;
            }
            if to_ms(frame.active()) >= column.slowest_ms {
                (column.slowest, column.slowest_ms) = (frame.index, to_ms(frame.active()));
            }
            column.warm_up |= frame.warm_up;
        }
        Some(column)
    }

    pub fn height_ms(&self, with_idle: bool) -> f64 {
        self.shares_ms.iter().sum::<f64>()
            - if with_idle { 0.0 } else { self.shares_ms[Share::Idle as usize] }
    }
}

/// A round value with room for the usual columns of every stretch of settings. Warm-up and spikes overflow.
pub fn ceiling(capture: &Capture, columns: &[Column], height: impl Fn(&Column) -> f64) -> f64 {
    let stretch = |column: &Column| capture.marks.partition_point(|mark| mark.frame <= column.frames.start);
    let usual = |columns: &[Column]| {
        let mut heights: Vec<_> =
            columns.iter().filter(|column| !column.warm_up && !column.disturbed).map(&height).collect();
        let rank = heights.len().checked_sub(1)? * 9 / 10;
        Some(*heights.select_nth_unstable_by(rank, f64::total_cmp).1)
    };
    let steady = columns.chunk_by(|a, b| stretch(a) == stretch(b)).filter_map(usual).reduce(f64::max);
    let wanted = (steady.unwrap_or_else(|| columns.iter().map(&height).fold(0.0, f64::max)) * 1.3).max(1e-4);
    let decade = 10_f64.powf(wanted.log10().floor());
    [1.5, 2.0, 3.0, 4.0, 6.0, 8.0].into_iter().find(|step| step * decade >= wanted).unwrap_or(10.0) * decade
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::testing::sample_capture;

    #[test]
    fn a_huge_first_frame_does_not_flatten_the_rest() {
        let capture = sample_capture();
        let columns = Request::new(0.0, 40.0, 400.0).columns(&capture);
        let top = ceiling(&capture, &columns, |column| column.height_ms(false));
        assert!(columns[0].height_ms(false) > 10.0 * top);
        assert!((top / 3.0..top).contains(&columns[5].height_ms(false)));
    }

    #[test]
    fn a_folded_column_keeps_the_mean_and_names_its_slowest_frame() {
        let capture = sample_capture();
        let columns = Request::new(0.0, 40.0, 5.0).columns(&capture);
        let total_ms: f64 =
            columns.iter().map(|column| column.height_ms(true) * column.frames.len() as f64).sum();
        assert!((total_ms - to_ms(capture.frames()[39].span.end)).abs() < 1e-9);
        assert_eq!((columns[2].frames.clone(), columns[2].slowest), (16..24, 17));
    }
}
