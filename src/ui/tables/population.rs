//! How many objects, and how many bytes, were alive over time.

use eframe::egui::{Color32, Ui};
use egui_plot::{AxisHints, Line};

use super::objects::Family;
use crate::capture::{Capture, Share};
use crate::record::{MemoryKind, Nanos, Object, Span};
use crate::ui::background::Derived;
use crate::ui::theme::palette;
use crate::ui::{Cx, format, plots, widgets};

const BINS: usize = 120;

struct Peaks {
    span: Span,
    /// The most objects, and the most bytes, that were alive at once in each bin.
    bins: Vec<[f64; 2]>,
}

fn peaks(capture: &Capture, &(family, scope): &(Family, Span)) -> Peaks {
    let span = scope.intersect(Span::new(capture.detail_from, capture.now));
    let mut changes = Vec::new();
    for (_, entry) in family.members(capture, scope) {
        let bytes = match entry.object {
            Object::Memory { kind, bytes, .. } if kind != MemoryKind::View => bytes as f64,
            _ => 0.0,
        };
        changes.push((entry.created.start, [1.0, bytes]));
        changes.extend(entry.destroyed_at.map(|at| (at, [-1.0, -bytes])));
    }
    changes.sort_by_key(|&(at, _)| at);
    let (mut changes, mut alive) = (changes.into_iter().peekable(), [0.0; 2]);
    let mut peak_until = |end: Nanos| {
        let mut peak = alive;
        while let Some((_, change)) = changes.next_if(|&(at, _)| at <= end) {
            alive = [0, 1].map(|index| alive[index] + change[index]);
            peak = [0, 1].map(|index| peak[index].max(alive[index]));
        }
        peak
    };
    peak_until(span.start);
    let bins = (1..=BINS)
        .map(|bin| peak_until(span.start + span.duration() / BINS as Nanos * bin as Nanos))
        .collect();
    Peaks { span, bins }
}

#[derive(Default)]
pub struct Population(Derived<(Family, Span), Peaks>);

impl Population {
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx, family: Family) {
        let Some((_, peaks)) = self.0.get(cx.store, &(family, cx.focus.scope(cx.capture).span), peaks) else {
            return;
        };
        let palette = palette(ui);
        let has_bytes = family == Family::Memory;
        let height = (ui.available_height() / if has_bytes { 2.0 } else { 1.0 } - 28.0).min(260.0);
        chart(ui, peaks, 0, height, palette.share(Share::Objects), |count| format::count(count as u64));
        if has_bytes {
            chart(ui, peaks, 1, height, palette.share(Share::Upload), |bytes| format::bytes(bytes as u64));
        }
    }
}

fn chart(ui: &mut Ui, peaks: &Peaks, index: usize, height: f32, colour: Color32, text: fn(f64) -> String) {
    let name = ["Alive over time", "Bytes over time"][index];
    let most = peaks.bins.iter().map(|bin| bin[index]).fold(0.0, f64::max);
    widgets::heading(
        ui,
        name,
        "The most that were alive at once. A line that keeps rising is a leak.",
        |ui| {
            ui.weak(format!("peak {}", text(most)));
        },
    );
    let [start, end] = [peaks.span.start, peaks.span.end.max(peaks.span.start + 1)].map(|time| time as f64);
    let time_of = |bin: usize| start + (end - start) * bin as f64 / BINS as f64;
    let steps = peaks
        .bins
        .iter()
        .enumerate()
        .flat_map(|(bin, peak)| [[time_of(bin), peak[index]], [time_of(bin + 1), peak[index]]]);
    let plot = plots::fixed(ui, name, height)
        .show_axes([true, false])
        .show_grid(false)
        .custom_x_axes(plots::axis(ui, AxisHints::new_x(), |time| format::exact_time(time as Nanos)))
        .x_grid_spacer(|input| plots::round_marks(input.bounds, 4.0, 1.0));
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds_x(start..=end);
        plot.set_plot_bounds_y(0.0..=most.max(1.0) * 1.15);
        plot.line(
            Line::new(name, steps.collect::<Vec<_>>())
                .color(colour)
                .fill(0.0)
                .fill_alpha(0.2)
                .allow_hover(false),
        );
    });
    plots::name(&shown.response, name);
}
