//! The tuner's times as a grid of work-group sizes.

use eframe::egui::{Align2, Sense, StrokeKind, Ui, vec2};

use crate::experiment::tune::{Cell, Outcome, Tuning};
use crate::ops::plan::LocalSize;
use crate::ui::theme::{ink_on, palette, small_font};
use crate::ui::{format, widgets};
use crate::units::{duration, ms};

const ROW_PX: f32 = 20.0;

/// Returns the cell that was clicked.
pub fn show<'a>(ui: &mut Ui, tuning: &'a Tuning) -> Option<&'a Cell> {
    let (palette, [widths, heights]) = (palette(ui), tuning.axes());
    let times = || tuning.cells.iter().filter_map(Cell::time).map(|time| time.max(1) as f32);
    let (least, most) = (times().fold(f32::MAX, f32::min), times().fold(1.0, f32::max));
    let size = vec2((ui.available_width() / (widths.len() + 1) as f32 - 2.0).min(64.0), ROW_PX);
    let caption = |ui: &mut Ui, text: String| {
        let centre = ui.allocate_space(size).1.center();
        ui.painter().text(centre, Align2::CENTER_CENTER, text, small_font(), palette.weak);
    };
    let mut clicked = None;
    let mut tile = |ui: &mut Ui, cells: &'a [Cell], local: LocalSize| {
        let Some(cell) = cells.iter().find(|cell| cell.local == local) else {
            ui.allocate_space(size);
            return;
        };
        let (fill, text, help) = match &cell.outcome {
            &Outcome::Time(time) => {
                // By ratio, and over at least a factor of two, so that noise does not look like a difference.
                let heat = (time as f32 / least).ln() / (most / least).max(2.0).ln();
                // One hue, fading as it gets slower, reads the same with any colour blindness.
                let fill = palette.tint(palette.accent, 0.08 + 0.92 * (1.0 - heat).powi(2));
                (fill, ms(time * 1_000), format!("{}. Click to use it.", duration(time)))
            }
            Outcome::ChangesOutput => {
                (palette.control, "wrong".into(), "Rejected: it changes the output.".into())
            }
            Outcome::Failed(why) => (palette.control, "fails".into(), format::sentence(why)),
        };
        let (rect, response) = ui.allocate_exact_size(size, Sense::click());
        ui.painter().rect_filled(rect, 2, fill);
        ui.painter().text(rect.center(), Align2::CENTER_CENTER, text, small_font(), ink_on(fill));
        if tuning.best.is_some_and(|(best, _)| std::ptr::eq(&tuning.cells[best], cell)) {
            ui.painter().rect_stroke(rect, 2, (2.0, palette.strong), StrokeKind::Outside);
        }
        if response.accessible_name(cell.name()).on_hover_text(format!("{}: {help}", cell.name())).clicked() {
            clicked = cell.time().map(|_| cell);
        }
    };
    (ui.spacing_mut().item_spacing, ui.spacing_mut().interact_size.y) = (vec2(2.0, 2.0), ROW_PX);
    for cells in tuning.maps() {
        if !cells[0].defines.is_empty() {
            ui.label(widgets::title(ui, &cells[0].defines));
        }
        ui.horizontal(|ui| {
            ["µs".into()]
                .into_iter()
                .chain(widths.iter().map(|x| format!("{x}x")))
                .for_each(|text| caption(ui, text))
        });
        for &y in &heights {
            ui.horizontal(|ui| {
                caption(ui, format!("x{y}"));
                for &x in &widths {
                    tile(ui, cells, LocalSize::Fixed([x, y]));
                }
            });
        }
        ui.horizontal(|ui| {
            caption(ui, "driver".into());
            tile(ui, cells, LocalSize::Driver);
        });
    }
    clicked
}
