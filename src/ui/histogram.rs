//! How a set of times is spread, on a logarithmic axis so that outliers show beside the bulk.

use std::ops::Range;

use eframe::egui::{Align2, Color32, Response, Ui, pos2};

use super::format;
use super::plots::{self, Bars};
use super::theme::{palette, small_font};
use crate::record::Nanos;

const BINS: usize = 36;

/// Counts of one or two series in the same bins.
pub struct Histogram {
    /// Bin n holds the times from edge n up to edge n + 1.
    edges: Vec<Nanos>,
    counts: Vec<Vec<usize>>,
}

impl Histogram {
    pub fn of(series: &[&[Nanos]]) -> Option<Self> {
        let all = || series.iter().flat_map(|times| times.iter().copied());
        let (least, end) = (all().min()?, all().max()?.saturating_add(1));
        let ratio = end as f64 / least.max(1) as f64;
        let inner =
            (1..BINS).map(|bin| (least.max(1) as f64 * ratio.powf(bin as f64 / BINS as f64)) as Nanos);
        let mut edges: Vec<_> =
            [least].into_iter().chain(inner.map(|edge| edge.clamp(least, end))).chain([end]).collect();
        edges.dedup();
        let count = |times: &&[Nanos]| {
            let mut counts = vec![0; edges.len() - 1];
            for &time in *times {
                counts[edges.partition_point(|&edge| edge <= time) - 1] += 1;
            }
            counts
        };
        Some(Self { counts: series.iter().map(count).collect(), edges })
    }

    /// Each series is scaled to its own fullest bin, and the second is drawn narrower. Returns the bin under
    /// the pointer, with the first series' count.
    pub fn show(
        &self,
        ui: &mut Ui,
        name: &str,
        colours: &[Color32],
        height: f32,
    ) -> (Response, Option<(Range<Nanos>, usize)>) {
        let mut bars = Bars::default();
        for (counts, (&colour, inset)) in self.counts.iter().zip(colours.iter().zip([0.0, 0.22])) {
            let most = counts.iter().copied().max().unwrap_or(1) as f64;
            for (bin, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
                // A single slow one among a million must still show.
                bars.add(
                    [bin as f64 + inset, bin as f64 + 1.0 - inset],
                    [0.0, (count as f64 / most).max(0.04)],
                    colour,
                );
            }
        }
        let bins = self.edges.len() - 1;
        let shown =
            plots::fixed(ui, name, height - 18.0).show_axes(false).show_grid(false).show(ui, |plot| {
                plot.set_plot_bounds_x(-0.5..=bins as f64 + 0.5);
                plot.set_plot_bounds_y(0.0..=1.08);
                plot.add(bars);
            });
        plots::name(&shown.response, name);
        let frame = *shown.transform.frame();
        for (edge, anchor) in
            [(0, Align2::LEFT_TOP), (bins / 2, Align2::CENTER_TOP), (bins, Align2::RIGHT_TOP)]
        {
            let at = pos2(shown.transform.position_from_point_x(edge as f64), frame.bottom() + 2.0);
            if anchor != Align2::CENTER_TOP || bins > 3 {
                ui.painter().text(at, anchor, format::time(self.edges[edge]), small_font(), palette(ui).weak);
            }
        }
        ui.add_space(12.0);
        let bin = shown
            .response
            .hover_pos()
            .map(|pointer| (shown.transform.value_from_position(pointer).x as usize).min(bins - 1));
        (shown.response, bin.map(|bin| (self.edges[bin]..self.edges[bin + 1], self.counts[0][bin])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_time_lands_in_the_bin_that_names_it() {
        for times in [&[0, 0][..], &[5], &[0, 1, 2, 3], &[900, 1_000, 1_100, 40_000_000_000]] {
            let histogram = Histogram::of(&[times]).unwrap();
            let named = histogram
                .edges
                .windows(2)
                .map(|edge| times.iter().filter(|time| (edge[0]..edge[1]).contains(time)).count());
            assert_eq!(named.collect::<Vec<_>>(), histogram.counts[0]);
            assert_eq!(histogram.counts[0].iter().sum::<usize>(), times.len());
        }
    }
}
