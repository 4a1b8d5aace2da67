//! The live input and the output of any stage: side by side or under a wipe, zoomed down to pixel values.

mod pane;

use std::path::PathBuf;
use std::sync::Arc;

use eframe::egui::{
    Align, Align2, Button, CursorIcon, Layout, Painter, Pos2, Rect, Response, Role, Sense, Shape, Ui, Vec2,
    WidgetInfo, pos2, vec2,
};

use self::pane::Pane;
use super::panes::Enlarged;
use super::purpose::Purpose;
use super::theme::palette;
use super::{Action, Cx, format, plots, widgets};
use crate::engine::worker::{Preview, PreviewRequest};
use crate::picture::{self, Format, key_points};

const MOST_PIXEL_PX: f32 = 72.0;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    SideBySide,
    Wipe,
    Output,
}

pub struct Pictures {
    mode: Mode,
    stage: Option<usize>,
    /// 1 fits the pane.
    zoom: f32,
    /// The point of the picture in the pane's middle, from 0 to 1.
    centre: Vec2,
    wipe: f32,
    /// The longest side that a pane can show, in device pixels.
    side: u32,
    preview: Option<Arc<Preview>>,
    version: u64,
    panes: [Pane; 2],
    /// Where to save the next exact preview.
    pub save_to: Option<PathBuf>,
}

impl Default for Pictures {
    fn default() -> Self {
        Self {
            mode: Mode::SideBySide,
            stage: None,
            zoom: 1.0,
            centre: Vec2::splat(0.5),
            wipe: 0.5,
            side: 256,
            preview: None,
            version: 0,
            panes: Default::default(),
            save_to: None,
        }
    }
}

impl Pictures {
    /// Takes in the latest preview. Returns what to ask for, and whether one has just arrived.
    pub fn update(&mut self, cx: &mut Cx, paused: bool) -> (PreviewRequest, bool) {
        let mut live = cx.store.live();
        self.stage = self.stage.filter(|&stage| stage < live.stages.len());
        let arrived = live.preview.take().map(|preview| self.preview = Some(preview)).is_some();
        self.version += u64::from(arrived);
        let is_exact = paused || self.zoom > 1.0 || self.save_to.is_some();
        let request = PreviewRequest { stage: self.stage, max_side: (!is_exact).then_some(self.side) };
        if let Some(preview) = self.preview.as_ref().filter(|preview| preview.header.request == request) {
            cx.actions.extend(self.save_to.take().map(|path| Action::SavePicture(preview.clone(), path)));
        }
        (request, arrived)
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        self.header(ui, cx);
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Input and output pictures"));
        let palette = palette(ui);
        let (left, right) = rect.split_left_right_at_fraction(0.5);
        let panes = match self.mode {
            Mode::SideBySide => [left.with_max_x(left.right() - 3.0), right.with_min_x(right.left() + 3.0)],
            _ => [rect; 2],
        };
        // Gray, so that a white picture shows its edges in the light theme.
        let backdrop = if palette.dark { palette.canvas } else { palette.control };
        ui.painter().extend(panes.map(|pane| Shape::rect_filled(pane, 4, backdrop)));
        let Some(preview) = self.preview.clone() else {
            for (pane, text) in
                panes.into_iter().zip(["Input", "Output"]).skip(usize::from(self.mode != Mode::SideBySide))
            {
                plots::tag(
                    ui.painter(),
                    pane.center(),
                    Align2::CENTER_CENTER,
                    format!("{text}: no frame yet"),
                    palette.weak,
                    palette.canvas,
                );
            }
            return;
        };
        let layouts = [preview.header.input, preview.header.output];
        let fitted =
            [0, 1].map(|index| fit(layouts[if self.mode == Mode::Wipe { 0 } else { index }], panes[index]));
        self.side =
            ((fitted[1].max_elem() * ui.pixels_per_point()) as u32).next_multiple_of(128).clamp(128, 1_536);

        let under = usize::from(
            self.mode == Mode::Output || response.hover_pos().is_some_and(|at| !panes[0].contains(at)),
        );
        self.steer(ui, &response, panes[under], fitted[under], layouts[under]);
        let places = [0, 1].map(|index| {
            let size = fitted[index] * self.zoom;
            Rect::from_min_size(panes[index].center() - self.centre * size, size)
        });
        let mut clips = panes;
        if self.mode == Mode::Wipe {
            clips = rect.split_left_right_at_x(self.wipe_handle(ui, places[0].intersect(rect))).into();
        }
        for index in usize::from(self.mode == Mode::Output)..2 {
            let (painter, pointer) = (ui.painter_at(clips[index]), response.hover_pos());
            let caption = self.paint(&painter, &preview, index, places[index], pointer);
            let (at, anchor) = match (self.mode, index) {
                (Mode::Wipe, 1) => (clips[1].right_top() + vec2(-3.0, 3.0), Align2::RIGHT_TOP),
                _ => (clips[index].min + vec2(3.0, 3.0), Align2::LEFT_TOP),
            };
            plots::tag(&painter, at, anchor, caption, palette.text, palette.canvas);
        }
        if self.mode == Mode::Wipe {
            ui.painter().vline(clips[0].right(), rect.y_range(), (2.0, palette.accent));
            ui.painter().circle(clips[0].right_center(), 6.0, palette.canvas, (2.0, palette.accent));
        }
    }

    /// Paints the input (0) or the output (1), and returns its caption.
    fn paint(
        &mut self,
        painter: &Painter,
        preview: &Preview,
        index: usize,
        place: Rect,
        pointer: Option<Pos2>,
    ) -> String {
        let (name, layout, picture) = [
            ("Input", preview.header.input, preview.input.view()),
            ("Output", preview.header.output, preview.output.view()),
        ][index];
        if layout.format == Format::Points {
            let points = key_points(picture.data);
            self.panes[index].paint(painter, preview.input.view(), self.version, place);
            pane::paint_points(painter, &points, layout, place);
            return format!("{name}: {}", format::counted(points.len(), "key point"));
        }
        self.panes[index].paint(painter, picture, self.version, place);
        // A scaled preview's values are not the picture's.
        if picture.layout != layout {
            return format!("{name}: {layout}");
        }
        pane::paint_values(painter, picture, place);
        let pointed = pointer.filter(|&at| place.intersect(painter.clip_rect()).contains(at)).map(|at| {
            let at = (at - place.min) / place.size() * vec2(layout.width as f32, layout.height as f32);
            let (x, y) = ((at.x as u32).min(layout.width - 1), (at.y as u32).min(layout.height - 1));
            let as_rgb = if layout.format.is_yuv() { " as RGB" } else { "" };
            format!("  ({x}, {y}) = {}{as_rgb}", pane::values(picture, x as usize, y as usize).join(", "))
        });
        format!("{name}: {layout}{}", pointed.unwrap_or_default())
    }

    fn steer(&mut self, ui: &Ui, response: &Response, pane: Rect, fitted: Vec2, layout: picture::Layout) {
        if let Some(pointer) = response.hover_pos() {
            let factor = ui.input(|input| (input.smooth_scroll_delta.y * 0.006).exp() * input.zoom_delta());
            let zoom = (self.zoom * factor).min(MOST_PIXEL_PX * layout.width as f32 / fitted.x).max(1.0);
            self.centre += (pointer - pane.center()) / fitted * (1.0 / self.zoom - 1.0 / zoom);
            self.zoom = if response.double_clicked() { 1.0 } else { zoom };
        }
        self.centre -= response.drag_delta() / (fitted * self.zoom);
        let half = (pane.size() / (fitted * self.zoom) / 2.0).min(Vec2::splat(0.5));
        self.centre = self.centre.clamp(half, Vec2::splat(1.0) - half);
    }

    fn wipe_handle(&mut self, ui: &Ui, over: Rect) -> f32 {
        let handle = Rect::from_center_size(
            pos2(over.lerp_inside([self.wipe, 0.0]).x, over.center().y),
            vec2(16.0, over.height()),
        );
        let response = ui
            .interact(handle, ui.make_persistent_id("wipe"), Sense::DRAG)
            .on_hover_and_drag_cursor(CursorIcon::ResizeHorizontal);
        self.wipe = (self.wipe + response.drag_delta().x / over.width().max(1.0)).clamp(0.0, 1.0);
        handle.center().x
    }

    fn header(&mut self, ui: &mut Ui, cx: &mut Cx) {
        widgets::strip(ui, 560.0, |ui| {
            ui.label(widgets::title(ui, "Picture")).on_hover_text(
                "Turn the wheel to zoom in to pixel values, drag to pan, and double-click to fit.",
            );
            let modes = [
                (Mode::SideBySide, "Side by side", "The input beside the output"),
                (Mode::Wipe, "Wipe", "The output over the input, with a line to drag"),
                (Mode::Output, "Output", "The output alone"),
            ];
            widgets::choice(ui, &mut self.mode, &modes);
            let stages = cx.store.live().stages.clone();
            let name = |stage: Option<usize>| match stage.and_then(|stage| stages.get(stage)) {
                Some(stage) => format!("After {}", format::shorten(&stage.label, 28)),
                None => "After the last op".into(),
            };
            let list = widgets::combo_box("stage").selected_text(name(self.stage)).show_ui(ui, |ui| {
                for stage in (0..stages.len().saturating_sub(1)).map(Some).chain([None]) {
                    ui.selectable_value(&mut self.stage, stage, name(stage));
                }
            });
            list.response.accessible_name("Stage to show").on_hover_text("Which stage's output to show");
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                cx.enlarge_button(ui, Enlarged::Picture);
                let save = ui.add_enabled(self.preview.is_some(), Button::new("Save…"));
                if save.on_hover_text("Save the output at full size, as PNG or exactly as .npy").clicked() {
                    cx.actions.push(Action::Ask(Purpose::SavePicture));
                }
                if self.zoom > 1.0 && ui.button("Fit picture").clicked() {
                    self.zoom = 1.0;
                }
            });
        });
    }
}

fn fit(layout: picture::Layout, pane: Rect) -> Vec2 {
    let size = vec2(layout.width as f32, layout.height as f32);
    size * (pane.size().max(Vec2::splat(1.0)) / size).min_elem()
}
