//! Two pictures, side by side or under a wipe, zoomed down to pixel values.

use eframe::egui::{
    Align2, CursorIcon, Label, Painter, Pos2, Rect, Response, RichText, Role, Sense, Shape, Ui, UiBuilder,
    Vec2, WidgetInfo, pos2, vec2,
};

use super::pane::{self, Pane};
use super::pixels::Pixels;
use crate::picture::KeyPoint;
use crate::ui::theme::palette;
use crate::ui::{plots, widgets};

const MOST_PIXEL_PX: f32 = 72.0;
/// A narrower panel shows only the output, and few controls.
const ROOMY_PX: f32 = 560.0;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    SideBySide,
    Wipe,
    Output,
}

pub struct Side<'a> {
    pub pixels: &'a dyn Pixels,
    /// The picture's own size. If `pixels` has another, it is a preview whose values are not shown.
    pub size: [u32; 2],
    /// It must change when the pixels do.
    pub version: u64,
    pub caption: String,
    /// What follows a pixel's values in the caption.
    pub unit: &'static str,
    /// They are drawn over the pixels, which are then only their backdrop.
    pub points: Option<Vec<KeyPoint>>,
}

pub struct Viewer {
    mode: Mode,
    /// 1 fits the pane.
    zoom: f32,
    /// The point of the picture in the pane's middle, from 0 to 1.
    centre: Vec2,
    wipe: f32,
    /// The longest side that a pane can show, in device pixels.
    pub longest_side: u32,
    panes: [Pane; 2],
}

impl Default for Viewer {
    fn default() -> Self {
        let (mode, centre) = (Mode::SideBySide, Vec2::splat(0.5));
        Self { mode, zoom: 1.0, centre, wipe: 0.5, longest_side: 256, panes: Default::default() }
    }
}

pub fn is_roomy(ui: &Ui) -> bool {
    ui.max_rect().width() >= ROOMY_PX
}

impl Viewer {
    pub fn is_zoomed(&self) -> bool {
        self.zoom > 1.0
    }

    pub fn mode_buttons(&mut self, ui: &mut Ui) {
        let modes = [
            (Mode::SideBySide, "Both", "The input beside the output"),
            (Mode::Wipe, "Wipe", "The output over the input, with a line to drag"),
            (Mode::Output, "Output", "The output alone"),
        ];
        widgets::choice(ui, &mut self.mode, &modes);
    }

    pub fn fit_button(&mut self, ui: &mut Ui) {
        if self.is_zoomed() && ui.button("Fit picture").clicked() {
            self.zoom = 1.0;
        }
    }

    /// A side without a picture has the reason.
    pub fn show(&mut self, ui: &mut Ui, sides: [Result<Side, String>; 2]) {
        let mode = match self.mode {
            _ if !is_roomy(ui) => Mode::Output,
            Mode::Wipe if sides.iter().any(Result::is_err) => Mode::SideBySide,
            mode => mode,
        };
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Input and output pictures"));
        let (palette, (left, right)) = (palette(ui), rect.split_left_right_at_fraction(0.5));
        let panes = match mode {
            Mode::SideBySide => [left.with_max_x(left.right() - 3.0), right.with_min_x(right.left() + 3.0)],
            _ => [rect; 2],
        };
        // Gray, so that a white picture shows its edges in the light theme.
        let backdrop = if palette.dark { palette.canvas } else { palette.control };
        ui.painter().extend(panes.map(|pane| Shape::rect_filled(pane, 4, backdrop)));

        let sizes = sides.each_ref().map(|side| side.as_ref().map_or([1; 2], |side| side.size));
        let fitted = [0, 1].map(|n| fit(sizes[if mode == Mode::Wipe { 0 } else { n }], panes[n]));
        let longest = (fitted[1].max_elem() * ui.pixels_per_point()) as u32;
        self.longest_side = longest.next_multiple_of(128).clamp(128, 1_536);
        let pointer = response.hover_pos();
        let under = usize::from(mode == Mode::Output || pointer.is_some_and(|at| !panes[0].contains(at)));
        if sides[under].is_ok() {
            self.steer(ui, &response, panes[under], fitted[under], sizes[under][0]);
        }
        let places = [0, 1].map(|n| {
            let size = fitted[n] * self.zoom;
            Rect::from_min_size(panes[n].center() - self.centre * size, size)
        });
        let clips = match mode {
            Mode::Wipe => rect.split_left_right_at_x(self.wipe_handle(ui, places[0].intersect(rect))).into(),
            _ => panes,
        };

        for (n, side) in sides.iter().enumerate().skip(usize::from(mode == Mode::Output)) {
            let side = match side {
                Ok(side) => side,
                Err(reason) => {
                    absent(ui, clips[n], reason);
                    continue;
                }
            };
            let painter = ui.painter_at(clips[n]);
            let pointed = paint(&painter, &mut self.panes[n], side, places[n], pointer);
            let inside = clips[n].shrink(3.0);
            let (top, bottom) = match (mode, n) {
                (Mode::Wipe, 1) => (Align2::RIGHT_TOP, Align2::RIGHT_BOTTOM),
                _ => (Align2::LEFT_TOP, Align2::LEFT_BOTTOM),
            };
            for (text, corner) in [(Some(side.caption.clone()), top), (pointed, bottom)] {
                let Some(text) = text else { continue };
                let at = corner.pos_in_rect(&inside);
                let tag = plots::tag(&painter, at, corner, text.clone(), palette.text, palette.canvas);
                let label = ui.interact(tag, ui.make_persistent_id((n, corner)), Sense::empty());
                label.widget_info(|| WidgetInfo::labeled(Role::Label, true, &text));
            }
        }
        if mode == Mode::Wipe {
            ui.painter().vline(clips[0].right(), rect.y_range(), (2.0, palette.accent));
            ui.painter().circle(clips[0].right_center(), 6.0, palette.canvas, (2.0, palette.accent));
        }
    }

    fn steer(&mut self, ui: &Ui, response: &Response, pane: Rect, fitted: Vec2, width: u32) {
        if let Some(pointer) = response.hover_pos() {
            let factor = ui.input(|input| (input.smooth_scroll_delta.y * 0.006).exp() * input.zoom_delta());
            let zoom = (self.zoom * factor).min(MOST_PIXEL_PX * width as f32 / fitted.x).max(1.0);
            self.centre += (pointer - pane.center()) / fitted * (1.0 / self.zoom - 1.0 / zoom);
            self.zoom = if response.double_clicked() { 1.0 } else { zoom };
        }
        self.centre -= response.drag_delta() / (fitted * self.zoom);
        let half = (pane.size() / (fitted * self.zoom) / 2.0).min(Vec2::splat(0.5));
        self.centre = self.centre.clamp(half, Vec2::splat(1.0) - half);
    }

    fn wipe_handle(&mut self, ui: &Ui, over: Rect) -> f32 {
        let middle = pos2(over.lerp_inside([self.wipe, 0.0]).x, over.center().y);
        let handle = Rect::from_center_size(middle, vec2(16.0, over.height()));
        let response = ui
            .interact(handle, ui.make_persistent_id("wipe"), Sense::DRAG)
            .on_hover_and_drag_cursor(CursorIcon::ResizeHorizontal);
        self.wipe = (self.wipe + response.drag_delta().x / over.width().max(1.0)).clamp(0.0, 1.0);
        handle.center().x
    }
}

fn absent(ui: &mut Ui, pane: Rect, reason: &str) {
    let room = Rect::from_center_size(pane.center(), vec2((pane.width() - 24.0).clamp(1.0, 320.0), 40.0));
    let label = |ui: &mut Ui| ui.add(Label::new(RichText::new(reason).weak()).wrap());
    ui.new_child(UiBuilder::new().max_rect(room)).vertical_centered(label);
}

/// Returns the place and the values of the pixel under the pointer.
fn paint(
    painter: &Painter,
    pane: &mut Pane,
    side: &Side,
    place: Rect,
    pointer: Option<Pos2>,
) -> Option<String> {
    pane.paint(painter, side.pixels, side.version, place);
    if let Some(points) = &side.points {
        pane::paint_points(painter, points, side.size, place);
        return None;
    }
    if side.pixels.size() != side.size {
        return None;
    }
    pane::paint_values(painter, side.pixels, place);
    let (pointer, [width, height]) =
        (pointer.filter(|&at| place.intersect(painter.clip_rect()).contains(at))?, side.size);
    let at = (pointer - place.min) / place.size() * vec2(width as f32, height as f32);
    let (x, y) = ((at.x as u32).min(width - 1), (at.y as u32).min(height - 1));
    Some(format!("({x}, {y}) = {}{}", side.pixels.values(x as usize, y as usize).join(", "), side.unit))
}

fn fit([width, height]: [u32; 2], pane: Rect) -> Vec2 {
    let size = vec2(width as f32, height as f32);
    size * (pane.size().max(Vec2::splat(1.0)) / size).min_elem()
}
