//! Text with line numbers: a kernel's source, a build log, or a file of the traced program.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use eframe::egui::{
    Align2, Label, Rect, RichText, Role, ScrollArea, Sense, TextStyle, Ui, WidgetInfo, pos2, vec2,
};

use unicode_width::UnicodeWidthChar;

use super::purpose::Purpose;
use super::theme::palette;
use super::widgets;
use crate::ops::user::DEFAULT_MARK;

const LINE_PX: f32 = 17.0;
const NUMBERS_PX: f32 = 44.0;

pub struct Listing {
    pub title: String,
    pub options: Option<String>,
    pub lines: Vec<String>,
    /// The line to pick out, from 0.
    pub line: Option<usize>,
    file_name: String,
    text: Arc<str>,
    /// The number of columns that it was last shown with, and its rows then.
    wrapped: Mutex<(usize, Vec<Row>)>,
}

/// A line's index, and the part of it that fits a row.
type Row = (usize, Range<usize>);

/// The columns before the rows in which a long line goes on.
fn indent(line: &str, columns: usize) -> usize {
    (line.len() - line.trim_start_matches(' ').len() + 2).min(columns / 3)
}

/// Breaks long lines, after a space where there is one in the second half of the row.
fn wrap(lines: &[String], columns: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let (mut start, mut used, mut after_space) = (0, 0, None);
        for (at, character) in line.char_indices() {
            used += character.width().unwrap_or(1);
            if used > columns {
                let (end, used_by_then) = after_space.take().unwrap_or((at, columns));
                rows.push((index, start..end));
                (start, used) = (end, indent(line, columns) + used - used_by_then);
            }
            if character == ' ' && used > columns / 2 {
                after_space = Some((at + 1, used));
            }
        }
        rows.push((index, start..line.len()));
    }
    rows
}

impl Listing {
    pub fn new(title: String, file_name: &str, text: &str) -> Self {
        let lines = text.lines().map(|line| line.replace('\t', "    ")).collect();
        Self {
            title,
            options: None,
            lines,
            line: None,
            file_name: file_name.into(),
            text: text.into(),
            wrapped: Mutex::default(),
        }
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
        let (left, character_px) =
            (margin_px + NUMBERS_PX, ui.fonts_mut(|fonts| fonts.glyph_width(&font, '0')));
        let columns = (((ui.available_width() - left - 10.0) / character_px) as usize).max(8);
        let (wrapped_to, rows) = &mut *self.wrapped.lock().unwrap_or_else(PoisonError::into_inner);
        if *wrapped_to != columns {
            (*wrapped_to, *rows) = (columns, wrap(&self.lines, columns));
        }

        let mut area =
            ScrollArea::vertical().id_salt(&self.title).auto_shrink(false).min_scrolled_height(0.0);
        let id = ui.make_persistent_id(&self.title);
        let is_new =
            ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(id), picked)) != picked;
        if let Some(line) = picked.filter(|_| is_new) {
            let top = rows.partition_point(|(index, _)| *index < line) as f32 * LINE_PX;
            area = area.vertical_scroll_offset((top - ui.available_height() / 3.0).max(0.0));
        }
        area.show_rows(ui, LINE_PX, rows.len(), |ui, shown| {
            for (index, part) in &rows[shown] {
                let (rect, response) =
                    ui.allocate_exact_size(vec2(ui.available_width(), LINE_PX), Sense::hover());
                let (line, y) = (&self.lines[*index], rect.center().y);
                if picked == Some(*index) {
                    ui.painter().rect_filled(rect, 0, palette.accent.gamma_multiply(0.18));
                }
                if part.start == 0 {
                    response.widget_info(|| {
                        WidgetInfo::labeled(Role::Label, true, format!("Line {}: {line}", index + 1))
                    });
                    annotate(ui, *index, rect.with_max_x(rect.left() + margin_px));
                    let at = pos2(rect.left() + left - 10.0, y);
                    ui.painter().text(at, Align2::RIGHT_CENTER, index + 1, font.clone(), palette.weak);
                }
                let indent = if part.start == 0 { 0 } else { indent(line, columns) };
                let at = pos2(rect.left() + left + indent as f32 * character_px, y);
                ui.painter().text(at, Align2::LEFT_CENTER, &line[part.clone()], font.clone(), palette.text);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_line_goes_on_in_the_next_rows_and_loses_nothing() {
        let lines = ["".to_owned(), "blur(image, 5, größe)".into(), "x".repeat(25)];
        let rows: Vec<_> =
            super::wrap(&lines, 12).into_iter().map(|(index, part)| &lines[index][part]).collect();
        assert_eq!(rows, ["", "blur(image, ", "5, größe)", "xxxxxxxxxxxx", "xxxxxxxxxx", "xxx"]);
    }
}
