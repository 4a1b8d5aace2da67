//! What all plots have in common.

use std::ops::RangeInclusive;

use eframe::egui::emath::GuiRounding;
use eframe::egui::{Align2, Color32, Mesh, Painter, Pos2, Rect, Response, Role, Shape, Ui, WidgetInfo, vec2};
use egui_plot::{
    AxisHints, GridMark, Plot, PlotBounds, PlotGeometry, PlotItem, PlotItemBase, PlotPoint, PlotTransform,
};

use super::theme::{palette, small_font};

/// A plot that moves only when told to, with quiet axes.
pub fn fixed<'a>(ui: &Ui, id: &str, height: f32) -> Plot<'a> {
    Plot::new(id)
        .height(height)
        .min_size(vec2(16.0, 16.0))
        .allow_zoom(false)
        .allow_scroll(false)
        .allow_drag(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .allow_double_click_reset(false)
        .show_crosshair(false)
        .show_x(false)
        .show_y(false)
        .show_grid([false, true])
        .grid_color(palette(ui).line)
        .grid_fade(0.0)
}

pub fn axis<'a>(ui: &Ui, hints: AxisHints<'a>, text: impl Fn(f64) -> String + 'a) -> Vec<AxisHints<'a>> {
    let hints = hints.formatter(move |mark, _| text(mark.value)).label_spacing(1.0..=2.0);
    vec![hints.tick_label_font(small_font()).tick_label_color(palette(ui).weak)]
}

/// At most about `most` round values between the bounds, at least `least_step` apart.
pub fn round_marks((from, to): (f64, f64), most: f32, least_step: f64) -> Vec<GridMark> {
    let least = ((to - from) / f64::from(most.max(1.0))).max(least_step).max(f64::MIN_POSITIVE);
    let decade = 10_f64.powf(least.log10().floor());
    let step_size =
        [1.0, 2.0, 5.0].into_iter().find(|digit| digit * decade >= least).unwrap_or(10.0) * decade;
    let steps = (from / step_size).ceil() as i64..=(to / step_size).floor() as i64;
    steps.take(100).map(|step| GridMark { value: step as f64 * step_size, step_size }).collect()
}

pub fn name(response: &Response, name: &str) {
    response.widget_info(|| WidgetInfo::labeled(Role::Figure, true, name));
}

/// Text on a patch of canvas, so that it reads over anything.
pub fn tag(painter: &Painter, at: Pos2, anchor: Align2, text: String, ink: Color32, canvas: Color32) -> Rect {
    let galley = painter.layout_no_wrap(text, small_font(), ink);
    let rect = anchor.anchor_size(at, galley.size() + vec2(8.0, 1.0));
    painter.rect_filled(rect, 3, canvas.gamma_multiply(0.88));
    painter.galley(rect.min + vec2(4.0, 0.0), galley, ink);
    rect
}

/// A plot item of many plain rectangles. It is one mesh, where a bar chart would be thousands of shapes.
pub struct Bars {
    base: PlotItemBase,
    bars: Vec<([PlotPoint; 2], Color32)>,
}

impl Default for Bars {
    fn default() -> Self {
        Self { base: PlotItemBase::new(String::new()), bars: Vec::new() }
    }
}

impl Bars {
    /// One of no height is drawn as a dash.
    pub fn add(&mut self, x: [f64; 2], y: [f64; 2], colour: Color32) {
        self.bars.push(([0, 1].map(|corner| PlotPoint::new(x[corner], y[corner])), colour));
    }
}

impl PlotItem for Bars {
    fn shapes(&self, ui: &Ui, transform: &PlotTransform, shapes: &mut Vec<Shape>) {
        let (mut mesh, density) = (Mesh::default(), ui.pixels_per_point());
        for ([from, to], colour) in &self.bars {
            let exact = transform.rect_from_values(from, to);
            let mut rect = exact.round_to_pixels(density);
            if exact.width() >= 7.0 {
                rect.max.x -= 1.0;
            }
            if from.y == to.y {
                rect.min.y -= 1.0;
            }
            if rect.is_positive() {
                mesh.add_colored_rect(rect, *colour);
            }
        }
        shapes.push(mesh.into());
    }

    fn initialize(&mut self, _: RangeInclusive<f64>) {}

    fn color(&self) -> Color32 {
        Color32::TRANSPARENT
    }

    fn geometry(&self) -> PlotGeometry<'_> {
        PlotGeometry::None
    }

    fn bounds(&self) -> PlotBounds {
        PlotBounds::NOTHING
    }

    fn base(&self) -> &PlotItemBase {
        &self.base
    }

    fn base_mut(&mut self) -> &mut PlotItemBase {
        &mut self.base
    }
}
