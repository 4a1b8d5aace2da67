//! Draws the frame plot and, on the same axis, the objects that each frame made.

use std::ops::RangeInclusive;

use eframe::egui::{Align2, Painter, Response, Shape, Stroke, Ui, pos2};
use egui_plot::{AxisHints, GridMark, Line, PlotTransform};

use super::columns::{BUSY, COUNTED, Column, ceiling};
use super::{Mode, PlotOptions};
use crate::capture::{Capture, Share};
use crate::record::Nanos;
use crate::ui::plots::{Bars, tag};
use crate::ui::theme::{Palette, palette, small_font};
use crate::ui::{format, plots};

const AXIS_PX: f32 = 84.0;
/// Room on the right for the last frame's counts.
const LATEST_PX: f32 = 30.0;
pub const COUNTS_PX: f32 = 48.0;

fn edges(column: &Column) -> [f64; 2] {
    [column.frames.start, column.frames.end].map(f64::from)
}

pub fn times(
    ui: &mut Ui,
    capture: &Capture,
    columns: &[Column],
    x: RangeInclusive<f64>,
    options: PlotOptions,
    height: f32,
) -> (Response, PlotTransform) {
    let palette = palette(ui);
    let height_of = |column: &Column| match options.mode {
        Mode::Shares => column.height_ms(options.show_idle),
        Mode::Busy => column.busy_ms.into_iter().fold(0.0, f64::max),
    };
    let top = ceiling(capture, columns, height_of);
    let labels = move |ms: f64| {
        if ms > 0.0 && ms < top * 0.97 {
            format::exact_time((ms * 1e6).round() as Nanos)
        } else {
            String::new()
        }
    };
    let plot = plots::fixed(ui, "frame times", height)
        .width(ui.available_width() - LATEST_PX)
        .show_axes([false, true])
        .custom_y_axes(plots::axis(ui, AxisHints::new_y().min_thickness(AXIS_PX), labels))
        .y_grid_spacer(move |input| plots::round_marks(input.bounds, (height / 18.0).clamp(3.0, 8.0), 0.0));
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds_x(x);
        plot.set_plot_bounds_y(0.0..=top);
        match options.mode {
            Mode::Shares => plot.add(stacks(columns, options.show_idle, top, palette)),
            Mode::Busy => busy_lines(columns, top, palette).for_each(|line| plot.line(line)),
        }
    });
    plots::name(&shown.response, "Frame times");
    let painter = ui.painter_at(*shown.transform.frame());
    let overflowing = columns.iter().filter(|column| height_of(column) > top);
    overflow(&painter, &shown.transform, overflowing.map(|column| (column, height_of(column))), palette);
    marks(&painter, &shown.transform, capture, palette);
    (shown.response, shown.transform)
}

fn stacks(columns: &[Column], show_idle: bool, top: f64, palette: &Palette) -> Bars {
    let mut bars = Bars::default();
    // Idle goes on top, so that showing it moves nothing else.
    let order =
        Share::ALL.into_iter().filter(|&share| share != Share::Idle).chain(show_idle.then_some(Share::Idle));
    for column in columns {
        let mut base = 0.0;
        for share in order.clone().filter(|&share| column.shares_ms[share as usize] > 0.0) {
            let end = base + column.shares_ms[share as usize];
            if base < top {
                bars.add(edges(column), [base, end.min(top)], palette.share(share));
            }
            base = end;
        }
        if column.frames.len() > 1 {
            bars.add(edges(column), [column.slowest_ms.min(top * 0.98); 2], palette.weak);
        }
    }
    bars
}

/// Busy times overlap, so they are not stacked. A missing one breaks its line.
fn busy_lines<'a>(
    columns: &'a [Column],
    top: f64,
    palette: &'a Palette,
) -> impl Iterator<Item = Line<'static>> + 'a {
    BUSY.into_iter().enumerate().flat_map(move |(index, share)| {
        columns.split(move |column| column.busy_ms[index].is_nan()).filter(|run| !run.is_empty()).map(
            move |run| {
                let middle = |column: &Column| {
                    [edges(column).iter().sum::<f64>() / 2.0, column.busy_ms[index].min(top * 2.0)]
                };
                Line::new(share.name(), run.iter().map(middle).collect::<Vec<_>>())
                    .color(palette.share(share))
                    .width(1.5)
                    .allow_hover(false)
            },
        )
    })
}

/// An arrowhead on each column that is taller than the plot. Warm-up gets its height too, where there is
/// room.
fn overflow<'a>(
    painter: &Painter,
    transform: &PlotTransform,
    columns: impl Iterator<Item = (&'a Column, f64)>,
    palette: &Palette,
) {
    let (top, mut free_from) = (transform.frame().top() + 1.0, f32::MIN);
    for (column, height_ms) in columns {
        let [left, right] = edges(column).map(|edge| transform.position_from_point_x(edge));
        let x = left.midpoint(right);
        let head = vec![pos2(x, top), pos2(x + 3.5, top + 5.0), pos2(x - 3.5, top + 5.0)];
        painter.add(Shape::convex_polygon(head, palette.strong, Stroke::NONE));
        if x > free_from && column.warm_up && column.frames.len() == 1 {
            let text = format!("warm-up {}", format::time((height_ms * 1e6) as Nanos));
            free_from = tag(
                painter,
                pos2(right + 3.0, top + 18.0),
                Align2::LEFT_TOP,
                text,
                palette.weak,
                palette.canvas,
            )
            .right();
        }
    }
}

/// A dashed line where settings changed, saying what did. Later labels win where they would collide.
fn marks(painter: &Painter, transform: &PlotTransform, capture: &Capture, palette: &Palette) {
    let frame = *transform.frame();
    let mut free_until = f32::MAX;
    for mark in capture.marks.iter().rev().filter(|mark| mark.frame > 0) {
        let x = transform.position_from_point_x(mark.frame.into());
        if !frame.x_range().contains(x) {
            continue;
        }
        painter.extend(Shape::dashed_line(
            &[pos2(x, frame.top()), pos2(x, frame.bottom())],
            Stroke::new(1.0, palette.strong),
            4.0,
            3.0,
        ));
        let text = format::shorten(&mark.change, 44);
        let width = painter.layout_no_wrap(text.clone(), small_font(), palette.strong).size().x + 8.0;
        let left = if x + 8.0 + width < frame.right().min(free_until) { x + 8.0 } else { x - 4.0 - width };
        if left + width < free_until && !text.is_empty() {
            free_until = tag(
                painter,
                pos2(left, frame.top() + 2.0),
                Align2::LEFT_TOP,
                text,
                palette.strong,
                palette.canvas,
            )
            .left();
        }
    }
}

/// A row for each count, each scaled to its own steady frames, and the frame numbers below.
pub fn counts(ui: &mut Ui, columns: &[Column], x: RangeInclusive<f64>) -> (Response, PlotTransform) {
    let (palette, rows) = (palette(ui), COUNTED.len());
    let mut bars = Bars::default();
    for (row, (_, share, _)) in COUNTED.into_iter().enumerate() {
        let steady = columns.iter().filter(|column| !column.warm_up).map(|column| column.counts[row]);
        let (most, base) = (steady.fold(f64::MIN_POSITIVE, f64::max), (rows - 1 - row) as f64);
        for column in columns.iter().filter(|column| column.counts[row] > 0.0) {
            bars.add(
                edges(column),
                [base + 0.06, base + 0.7 * (column.counts[row] / most).clamp(0.25, 1.0)],
                palette.share(share),
            );
        }
    }
    let plot = plots::fixed(ui, "frame counts", COUNTS_PX)
        .width(ui.available_width() - LATEST_PX)
        .show_axes([false, true])
        .custom_y_axes(plots::axis(ui, AxisHints::new_y().min_thickness(AXIS_PX), |_| String::new()))
        .y_grid_spacer(move |_| {
            (1..rows).map(|row| GridMark { value: row as f64, step_size: 1.0 }).collect()
        });
    let bounds = (*x.start(), *x.end());
    let shown = plot.show(ui, |plot| {
        plot.set_plot_bounds_x(x);
        plot.set_plot_bounds_y(0.0..=rows as f64);
        plot.add(bars);
    });
    plots::name(&shown.response, "Kernel objects, builds and buffers made in each frame");
    let (frame, painter) = (*shown.transform.frame(), ui.painter());
    let label = |at, anchor, text: &str| painter.text(at, anchor, text, small_font(), palette.weak);
    for (row, (name, ..)) in COUNTED.into_iter().enumerate() {
        let y = shown.transform.position_from_point_y((rows - row) as f64 - 0.5);
        label(pos2(frame.left() - 5.0, y), Align2::RIGHT_CENTER, name);
        if let Some(last) = columns.last() {
            let ink = if last.counts[row] > 0.0 { palette.strong } else { palette.weak };
            painter.text(
                pos2(frame.right() + 5.0, y),
                Align2::LEFT_CENTER,
                format::mean_count(last.counts[row]),
                small_font(),
                ink,
            );
        }
    }
    label(pos2(frame.left() - 5.0, frame.bottom() + 2.0), Align2::RIGHT_TOP, "frame");
    for mark in plots::round_marks(bounds, frame.width() / 70.0, 1.0) {
        let x = shown.transform.position_from_point_x(mark.value + 0.5);
        if frame.x_range().shrink(14.0).contains(x) {
            label(pos2(x, frame.bottom() + 2.0), Align2::CENTER_TOP, &format::count(mark.value as u64));
        }
    }
    (shown.response, shown.transform)
}
