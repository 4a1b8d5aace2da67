//! Draws what each frame made: kernel objects, builds and buffers. The frames' numbers stand below it.

use std::ops::RangeInclusive;

use eframe::egui::{Align2, Color32, Response, Shape, Stroke, Ui, pos2};
use egui_plot::{AxisHints, PlotPoint, PlotTransform};

use super::columns::{COUNTED, Column};
use super::draw::{AXIS_PX, edges};
use crate::capture::Share;
use crate::ui::theme::{Palette, palette, small_font};
use crate::ui::{format, plots, widgets};

pub const LEGEND_PX: f32 = 18.0;

/// In the order of [`COUNTED`]. Only builds are always costly, so only they get a loud colour. The dashes let
/// equal counts show through each other.
fn pens(palette: &Palette) -> [(Color32, Option<f32>); COUNTED.len()] {
    [
        (palette.share(Share::Objects), None),
        (palette.share(Share::Compile), Some(6.0)),
        (palette.weak, Some(2.5)),
    ]
}

/// With the counts of the latest frame in sight.
pub fn legend(ui: &mut Ui, columns: &[Column]) {
    let height = std::mem::replace(&mut ui.spacing_mut().interact_size.y, LEGEND_PX - 3.0);
    widgets::strip(ui, 330.0, |ui| {
        widgets::small(ui, "Made per frame").on_hover_text(
            "A kernel object is a handle to code that is already compiled, and is mostly cheap. A build compiles. \
             The findings say what each costs here.",
        );
        for (n, (colour, _)) in pens(palette(ui)).into_iter().enumerate() {
            let count = columns.last().map(|column| format::mean_count(column.counts[n])).unwrap_or_default();
            widgets::legend_entry(ui, colour, &format!("{}: {count}", COUNTED[n].0));
        }
    });
    ui.spacing_mut().interact_size.y = height;
}

pub fn plot(
    ui: &mut Ui,
    columns: &[Column],
    x: RangeInclusive<f64>,
    height: f32,
) -> (Response, PlotTransform) {
    let palette = palette(ui);
    let has_steady = columns.iter().any(|column| !column.warm_up);
    let scaled = columns.iter().filter(|column| !column.warm_up || !has_steady);
    let top = scaled.flat_map(|column| column.counts).fold(1.0, f64::max) * 1.35;
    let labels =
        move |count: f64| if count <= top * 0.93 { format::count(count as u64) } else { String::new() };
    let plot = plots::fixed(ui, "frame counts", height)
        .show_axes([false, true])
        .custom_y_axes(plots::axis(ui, AxisHints::new_y().min_thickness(AXIS_PX), labels))
        .y_grid_spacer(move |_| plots::round_marks((0.0, top), (height / 15.0).clamp(2.0, 5.0), 1.0));
    let bounds = (*x.start(), *x.end());
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds_x(x);
        plot.set_plot_bounds_y(-top * 0.16..=top);
    });
    let painter = ui.painter_at(*shown.transform.frame());
    for (n, (colour, dash_px)) in pens(palette).into_iter().enumerate() {
        let mut points = Vec::new();
        for run in columns.chunk_by(|a, b| a.counts[n] == b.counts[n]) {
            let count = run[0].counts[n].min(top * 1.1);
            let ends = [edges(&run[0])[0], edges(&run[run.len() - 1])[1]];
            points.extend(ends.map(|x| shown.transform.position_from_point(&PlotPoint::new(x, count))));
        }
        let stroke = Stroke::new(1.5, colour);
        match dash_px {
            Some(dash_px) => painter.extend(Shape::dashed_line(&points, stroke, dash_px, dash_px)),
            None => painter.extend(points.array_windows().map(|&ends| Shape::line_segment(ends, stroke))),
        }
    }
    plots::name(&shown.response, "Kernel objects, builds and buffers made in each frame");

    let frame = *shown.transform.frame();
    let label = |x, anchor, text: &str| {
        ui.painter().text(pos2(x, frame.bottom() + 2.0), anchor, text, small_font(), palette.weak);
    };
    label(frame.left() - 5.0, Align2::RIGHT_TOP, "frame");
    for mark in plots::round_marks(bounds, frame.width() / 70.0, 1.0) {
        let x = shown.transform.position_from_point_x(mark.value + 0.5);
        if frame.x_range().shrink(14.0).contains(x) {
            label(x, Align2::CENTER_TOP, &format::count(mark.value as u64));
        }
    }
    (shown.response, shown.transform)
}
