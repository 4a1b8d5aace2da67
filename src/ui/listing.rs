//! Text with line numbers: a kernel's source, a build log, or a file of the traced program.

use std::sync::Arc;

use eframe::egui::{
    Align2, Label, Rect, RichText, Role, ScrollArea, Sense, TextStyle, Ui, WidgetInfo, pos2, vec2,
};

use super::purpose::Purpose;
use super::theme::palette;
use super::{format, widgets};
use crate::ops::user::DEFAULT_MARK;

const LINE_PX: f32 = 17.0;
const LONGEST_LINE_CHARS: usize = 400;

pub struct Listing {
    pub title: String,
    pub options: Option<String>,
    pub lines: Vec<String>,
    /// The line to pick out, from 0.
    pub line: Option<usize>,
    file_name: String,
    text: Arc<str>,
}

impl Listing {
    pub fn new(title: String, file_name: &str, text: &str) -> Self {
        let line = |line: &str| format::shorten(&line.replace('\t', "    "), LONGEST_LINE_CHARS);
        let lines = text.lines().map(line).collect();
        Self { title, options: None, lines, line: None, file_name: file_name.into(), text: text.into() }
    }

    /// As a dialog's contents. Returns whether to close it.
    pub fn dialog(&self, ui: &mut Ui, save: impl FnOnce(Purpose)) -> bool {
        ui.set_max_size((ui.ctx().content_rect().size() * 0.75).min(vec2(960.0, 900.0)));
        let mut close = false;
        widgets::heading(ui, &self.title, "", |ui| {
            close = ui.button("Close").clicked();
            if ui.button("Save…").clicked() {
                // With its options in it, the file builds the same when it is opened as a kernel.
                let with_options = |options: &String| {
                    format!("{}\n{DEFAULT_MARK} options={}\n", self.text, options.replace('\n', " ")).into()
                };
                save(Purpose::SaveText {
                    name: self.file_name.clone(),
                    text: self.options.as_ref().map_or(self.text.clone(), with_options),
                });
            }
            if ui.button("Copy").clicked() {
                ui.ctx().copy_text(self.text.to_string());
            }
        });
        if let Some(options) = &self.options {
            ui.add(
                Label::new(RichText::new(format!("Options: {options}")).monospace().weak())
                    .wrap()
                    .selectable(true),
            );
        }
        self.show(ui, self.line, 0.0, |_, _, _| {});
        close
    }

    /// Scrolls to the `picked` line when that changes. `annotate` paints a line's margin, which is
    /// `margin_px` wide.
    pub fn show(
        &self,
        ui: &mut Ui,
        picked: Option<usize>,
        margin_px: f32,
        annotate: impl Fn(&Ui, usize, Rect),
    ) {
        let (palette, font) = (palette(ui), TextStyle::Monospace.resolve(ui.style()));
        ui.painter().rect_filled(ui.available_rect_before_wrap(), 4, palette.canvas);
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut area = ScrollArea::both().id_salt(&self.title).auto_shrink(false).min_scrolled_height(0.0);
        let id = ui.make_persistent_id(&self.title);
        let is_new =
            ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(id), picked)) != picked;
        if let Some(line) = picked.filter(|_| is_new) {
            area =
                area.vertical_scroll_offset((line as f32 * LINE_PX - ui.available_height() / 3.0).max(0.0));
        }
        area.show_rows(ui, LINE_PX, self.lines.len(), |ui, rows| {
            for index in rows {
                let text = ui.painter().layout_no_wrap(self.lines[index].clone(), font.clone(), palette.text);
                let left = margin_px + 44.0;
                let (rect, response) = ui.allocate_exact_size(
                    vec2((left + text.size().x).max(ui.available_width()), LINE_PX),
                    Sense::hover(),
                );
                let spoken = || format!("Line {}: {}", index + 1, self.lines[index]);
                response.widget_info(|| WidgetInfo::labeled(Role::Label, true, spoken()));
                if picked == Some(index) {
                    ui.painter().rect_filled(rect, 0, palette.accent.gamma_multiply(0.18));
                }
                annotate(ui, index, rect.with_max_x(rect.left() + margin_px));
                ui.painter().text(
                    pos2(rect.left() + left - 10.0, rect.center().y),
                    Align2::RIGHT_CENTER,
                    index + 1,
                    font.clone(),
                    palette.weak,
                );
                ui.painter().galley(
                    pos2(rect.left() + left, rect.center().y - text.size().y / 2.0),
                    text,
                    palette.text,
                );
            }
        });
    }
}
