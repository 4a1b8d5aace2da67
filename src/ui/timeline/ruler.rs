//! The time axis and the frames along the top of the timeline, and what is shaded across all lanes.

use eframe::egui::{Align2, Mesh, Rangef, Rect, Shape, Stroke, pos2};

use super::fold::fold;
use super::paint::Brush;
use crate::record::{Nanos, Span};
use crate::ui::format;
use crate::ui::theme::small_font;

pub const AXIS_PX: f32 = 18.0;
pub const FRAMES_PX: f32 = 20.0;
/// Narrower frames get no line through the lanes.
const LEAST_BOUNDARY_PX: f32 = 16.0;

/// Returns the time that the ticks count from.
pub fn axis(brush: &Brush, rect: Rect) -> Nanos {
    let (base, ticks) = brush.scale.ticks(76.0);
    for tick in ticks {
        let x = brush.scale.x(tick);
        let text = format!("{}{}", if base == 0 { "" } else { "+" }, format::exact_time(tick - base));
        brush.painter.vline(
            x,
            rect.top() + 4.0..=rect.bottom(),
            (1.0, brush.palette.weak.gamma_multiply(0.5)),
        );
        brush.painter.text(
            pos2(x + 4.0, rect.center().y),
            Align2::LEFT_CENTER,
            text,
            small_font(),
            brush.palette.weak,
        );
    }
    base
}

/// The frames in `y`, and their boundaries down to `bottom`.
pub fn frames(brush: &Brush, y: Rangef, bottom: f32, selected: Option<u32>) {
    let (frames, palette) = (brush.capture.frames_touching(brush.scale.view), brush.palette);
    let has_boundaries = frames.len() as f32 * LEAST_BOUNDARY_PX <= brush.painter.clip_rect().width();
    let (mut mesh, mut labelled) = (Mesh::default(), Vec::new());
    for piece in fold(frames, brush.scale.length(super::CELL_PX)) {
        let (frame, mut rect) = (&frames[piece.items.start], brush.rect(piece.span, y.shrink(1.0)));
        let is_selected = selected
            .is_some_and(|index| (frame.index..frame.index + piece.items.len() as u32).contains(&index));
        if rect.width() >= LEAST_BOUNDARY_PX {
            for x in [rect.left() - 1.0, rect.right() - 1.0].into_iter().filter(|_| has_boundaries) {
                mesh.add_colored_rect(
                    Rect::from_x_y_ranges(x..=x + 1.0, y.max..=bottom),
                    palette.tint(palette.text, 0.2),
                );
            }
            labelled.push((frame, rect));
        }
        if piece.items.len() == 1 && rect.width() >= 3.0 {
            rect.max.x -= 1.0;
        }
        mesh.add_colored_rect(
            rect,
            if is_selected { palette.tint(palette.accent, 0.35) } else { palette.control },
        );
    }
    brush.painter.add(mesh);
    for (frame, rect) in labelled {
        let room = rect.intersect(brush.painter.clip_rect()).width();
        let name = if room > 90.0 { format!("Frame {}", frame.index) } else { frame.index.to_string() };
        if room > 12.0 + 7.0 * frame.index.to_string().len() as f32 {
            let warm_up = if frame.warm_up { ", warm-up" } else { "" };
            let idle = match frame.wall() - frame.active() {
                0 => String::new(),
                idle => format!(" + {} idle", format::time(idle)),
            };
            brush.label(
                rect,
                &name,
                Some(format!("{}{idle}{warm_up}", format::time(frame.active()))),
                palette.text,
            );
        }
    }
    let changes = brush.capture.marks.iter().skip(1).filter_map(|mark| brush.capture.frame(mark.frame));
    for frame in changes.filter(|frame| !frame.span.intersect(brush.scale.view).is_empty()) {
        let ends = [y.min, bottom].map(|y| pos2(brush.scale.x(frame.span.start), y));
        brush.painter.extend(Shape::dashed_line(&ends, Stroke::new(1.0, palette.text), 4.0, 3.0));
    }
}

/// Shades what lies outside the range.
pub fn range(brush: &Brush, range: Span, rect: Rect) {
    let (inside, palette) = (brush.rect(range, rect.y_range()), brush.palette);
    for outside in [rect.with_max_x(inside.left()), rect.with_min_x(inside.right())] {
        brush.painter.rect_filled(outside, 0, palette.canvas.gamma_multiply(0.55));
    }
    let header = inside.with_max_y(rect.top() + AXIS_PX);
    brush.painter.rect_filled(header, 0, palette.accent.gamma_multiply(0.22));
    for x in [inside.left(), inside.right()] {
        brush.painter.vline(x, rect.y_range(), (1.0, palette.accent));
    }
}

/// Says so where calls and commands have left memory.
pub fn forgotten(brush: &Brush, rect: Rect) {
    if brush.capture.detail_from > brush.scale.view.start.max(0) {
        let gone = brush.rect(Span::new(0, brush.capture.detail_from), rect.y_range()).intersect(rect);
        brush.painter.rect_filled(gone, 0, brush.palette.panel);
        brush.label(gone, "No longer in memory. Export the capture to see it.", None, brush.palette.weak);
    }
}
