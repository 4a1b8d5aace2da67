//! Joins a selected command's enqueue call, its run, and the wait that it held up.

use eframe::egui::epaint::CubicBezierShape;
use eframe::egui::{Pos2, Rangef, Rect, Shape, Stroke, pos2, vec2};

use super::paint::Brush;
use super::rows::Row;
use crate::capture::{CallRef, CommandEntry, lookup};

const MOST_OUTLINES: usize = 256;

pub fn draw(brush: &Brush, at: CallRef, band: impl Fn(Row) -> Option<Rangef>) {
    let capture = brush.capture;
    let call_rect = |at: CallRef| Some(brush.rect(capture.call(at)?.span, band(Row::Calls(at.thread()))?));
    let run_rect =
        |command: &CommandEntry| Some(brush.rect(command.run()?, band(Row::Queue(command.lane.into()))?));
    let link_wait = |run: Rect, wait: Rect| {
        arrow(brush, run.right_top(), pos2(wait.x_range().clamp(run.right()), wait.bottom()))
    };
    let Some((call, rect)) = capture.call(at).zip(call_rect(at)) else { return };
    brush.outline(rect, 1.5);
    if let Some((command, run)) =
        capture.command_of(call).and_then(|command| Some((command, run_rect(command)?)))
    {
        brush.outline(run, 1.5);
        arrow(brush, rect.left_bottom(), run.left_top());
        if let Some(wait) =
            lookup::held_up_by(capture, command).filter(|&wait| wait != at).and_then(call_rect)
        {
            brush.outline(wait, 1.0);
            link_wait(run, wait);
        }
    }
    let awaited: Vec<_> = lookup::awaited_by(capture, at).filter_map(run_rect).take(MOST_OUTLINES).collect();
    for &run in &awaited {
        brush.outline(run, 1.0);
    }
    if let Some(&last) = awaited.iter().max_by(|a, b| a.right().total_cmp(&b.right())) {
        link_wait(last, rect);
    }
}

fn arrow(brush: &Brush, from: Pos2, to: Pos2) {
    let colour = brush.palette.strong;
    let (bend, head) = (vec2(0.0, (to.y - from.y) * 0.6), vec2(0.0, 6.0 * (to.y - from.y).signum()));
    let points = [from, from + bend, to - bend - head, to - head];
    brush.painter.add(CubicBezierShape::from_points_stroke(points, false, Default::default(), (1.2, colour)));
    let wing = head.rot90() * 0.55;
    brush.painter.add(Shape::convex_polygon(
        vec![to, to - head + wing, to - head - wing],
        colour,
        Stroke::NONE,
    ));
}
