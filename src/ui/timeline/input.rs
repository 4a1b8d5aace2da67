//! Zooming, panning and dragging a range, by pointer and by keys.

use eframe::egui::{CursorIcon, Key, PointerButton, Rect, Response, Ui};

use super::scale::{Scale, keep_near};
use crate::record::{Nanos, Span};
use crate::ui::Cx;

const ZOOM_PER_WHEEL_PX: f64 = 0.007;
const KEY_ZOOM_PER_S: f64 = 4.5;
const KEY_PAN_PX_PER_S: f32 = 900.0;

#[derive(Clone, Copy)]
pub enum Drag {
    /// The scale when the drag began. Measuring from it loses nothing to rounding.
    Pan(Scale),
    Range(Nanos),
}

/// `header` is the part in which a plain drag marks a range.
pub fn handle(ui: &Ui, cx: &mut Cx, response: &Response, header: Rect, drag: &mut Option<Drag>) {
    let rect = response.rect;
    let scale = Scale::new(cx.focus.view, rect.left(), rect.width());
    let origin = ui.input(|input| input.pointer.press_origin());
    if let Some(origin) = origin.filter(|_| response.drag_started()) {
        let marks = header.contains(origin) || ui.input(|input| input.modifiers.shift);
        let marks = marks && response.dragged_by(PointerButton::Primary);
        *drag = Some(if marks { Drag::Range(scale.time(origin.x)) } else { Drag::Pan(scale) });
    }
    let mut view = scale.view;
    match (drag.filter(|_| response.dragged()), origin.zip(response.interact_pointer_pos())) {
        (Some(Drag::Pan(start)), Some((origin, pointer))) => {
            view = start.panned(origin.x - pointer.x);
            ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
        }
        (Some(Drag::Range(anchor)), Some((_, pointer))) => {
            let time = scale.time(pointer.x);
            cx.focus.range =
                Some(Span::new(anchor.min(time).max(0), anchor.max(time))).filter(|range| !range.is_empty());
            cx.focus.following = false;
        }
        _ => *drag = None,
    }

    let (mut zoom, mut pan) = (0.0, 0.0);
    if response.contains_pointer() {
        let (wheel, pinch) =
            ui.input_mut(|input| (std::mem::take(&mut input.smooth_scroll_delta), input.zoom_delta()));
        (zoom, pan) = (f64::from(wheel.y) * ZOOM_PER_WHEEL_PX + f64::from(pinch).ln(), -wheel.x);
    }
    if !ui.ctx().text_edit_focused() {
        let (inwards, rightwards, elapsed_s) = ui.input(|input| {
            let held =
                |key| f32::from(input.modifiers.is_none() && (input.key_down(key) || input.key_pressed(key)));
            (held(Key::W) - held(Key::S), held(Key::D) - held(Key::A), input.stable_dt.min(0.1))
        });
        zoom += f64::from(inwards * elapsed_s) * KEY_ZOOM_PER_S;
        pan += rightwards * elapsed_s * KEY_PAN_PX_PER_S;
        if inwards != 0.0 || rightwards != 0.0 {
            ui.ctx().request_repaint();
        }
    }
    if zoom != 0.0 || pan != 0.0 {
        let x = response.hover_pos().map_or(rect.center().x, |pointer| pointer.x);
        view = scale.zoomed(x, (-zoom).exp(), cx.capture.now + cx.capture.now / 8);
        view = Scale::new(view, rect.left(), rect.width()).panned(pan);
    }
    if view != scale.view {
        cx.focus.look_at(keep_near(view, cx.capture.now));
    }
}
