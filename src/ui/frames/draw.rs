//! Draws the plot of the frames' times.

use std::ops::RangeInclusive;

use eframe::egui::{Align2, Painter, Response, Shape, Stroke, Ui, pos2};
use egui_plot::{AxisHints, Line, PlotTransform};

use super::columns::{BUSY, Column, ceiling};
use super::{Mode, PlotOptions};
use crate::capture::{Capture, Share};
use crate::record::Nanos;
use crate::ui::plots::{Bars, tag};
use crate::ui::theme::{Palette, palette, small_font};
use crate::ui::{format, plots};

pub const AXIS_PX: f32 = 52.0;
const MOST_MARK_CHARS: usize = 40;
const MARK_ROWS: usize = 2;

pub fn edges(column: &Column) -> [f64; 2] {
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
                let strength = if column.disturbed { 0.3 } else { 1.0 };
                bars.add(edges(column), [base, end.min(top)], palette.share(share).gamma_multiply(strength));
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
                pos2(right + 3.0, top + 34.0),
                Align2::LEFT_TOP,
                text,
                palette.weak,
                palette.canvas,
            )
            .right();
        }
    }
}

/// Whole changes, as many as are short enough. The tooltip has them all.
fn brief(change: &str) -> String {
    let parts: Vec<_> = change.split(", ").collect();
    let fitting = (1..=parts.len()).rfind(|&count| parts[..count].join(", ").len() <= MOST_MARK_CHARS);
    let text = match fitting {
        Some(count) => parts[..count].join(", "),
        // An op's name says more than the end of its parameters.
        None => parts[0].chars().take(MOST_MARK_CHARS).chain(['…']).collect(),
    };
    match parts.len() - fitting.unwrap_or(1) {
        0 => text,
        more => format!("{text} and {more} more"),
    }
}

/// A dashed line where settings changed, saying what did. Later labels win where they would collide.
fn marks(painter: &Painter, transform: &PlotTransform, capture: &Capture, palette: &Palette) {
    let frame = *transform.frame();
    let marks = capture.marks.iter().rev().filter(|mark| mark.frame > 0);
    let marks = marks.map(|mark| (transform.position_from_point_x(mark.frame.into()), &mark.change));
    let marks = marks.filter(|(x, _)| frame.x_range().contains(*x));
    for (x, _) in marks.clone() {
        let ends = [pos2(x, frame.top()), pos2(x, frame.bottom())];
        painter.extend(Shape::dashed_line(&ends, Stroke::new(1.0, palette.strong), 4.0, 3.0));
    }
    let mut free_until = [frame.right(); MARK_ROWS];
    for (x, change) in marks.filter(|(_, change)| !change.is_empty()) {
        let text = brief(change);
        let width = painter.layout_no_wrap(text.clone(), small_font(), palette.strong).size().x + 8.0;
        let fits = |&(left, row): &(f32, usize)| left >= frame.left() && left + width <= free_until[row];
        // It starts at its line or, for lack of room, ends there.
        let mut places = [x + 2.0, x - 2.0 - width]
            .into_iter()
            .flat_map(|left| (0..MARK_ROWS).map(move |row| (left, row)));
        if let Some((left, row)) = places.find(fits) {
            let at = pos2(left, frame.top() + 2.0 + 16.0 * row as f32);
            free_until[row] = tag(painter, at, Align2::LEFT_TOP, text, palette.strong, palette.canvas).left();
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_mark_keeps_its_words_whole() {
        let change = "context=per-frame, program=per-frame, transfer=pageable, local=driver";
        assert_eq!(super::brief(change), "context=per-frame, program=per-frame and 2 more");
        assert_eq!(super::brief("flat out"), "flat out");
    }
}
