//! The text itself: colours, line numbers, and the compiler's complaints at their lines.

use eframe::egui::text::LayoutJob;
use eframe::egui::{
    Align, Align2, Button, Frame, Label, Margin, Panel, Rect, RichText, ScrollArea, Shape, TextBuffer,
    TextEdit, TextFormat, TextStyle, Ui, pos2,
};

use super::document::Document;
use crate::ops::user::{Class, Source, is_type, pieces};
use crate::ui::theme::palette;

const GUTTER_PX: i8 = 40;
const KEYWORDS: &str = "kernel global local constant private const restrict volatile static inline if else \
                        for while do switch case default break continue return typedef struct union enum \
                        sizeof read_only write_only read_write attribute";

/// A line of a compiler's log.
#[derive(Debug, PartialEq)]
struct Complaint<'a> {
    /// From 0. None if it names no line of this file.
    line: Option<usize>,
    text: &'a str,
}

fn complaints<'a>(log: &'a str, file: &str) -> Vec<Complaint<'a>> {
    let line_in = |text: &str| {
        let mut places = text
            .match_indices(file)
            .filter(|(at, _)| !text[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_'));
        places.find_map(|(at, _)| {
            text[at + file.len()..]
                .strip_prefix(':')?
                .split(':')
                .next()?
                .parse::<usize>()
                .ok()?
                .checked_sub(1)
        })
    };
    log.lines()
        .filter(|text| !text.trim().is_empty())
        .map(|text| Complaint { line: line_in(text), text })
        .collect()
}

fn highlighted(ui: &Ui, text: &str) -> LayoutJob {
    let (palette, font) = (palette(ui), TextStyle::Monospace.resolve(ui.style()));
    let (mut job, mut follows_hash) = (LayoutJob::default(), false);
    for (class, _, piece) in pieces(text) {
        let colour = match class {
            Class::Comment => palette.weak,
            Class::Number | Class::Quoted => palette.share(crate::capture::Share::Sync),
            Class::Word
                if follows_hash || KEYWORDS.split(' ').any(|word| word == piece.trim_matches('_')) =>
            {
                palette.accent
            }
            Class::Word if is_type(piece) => palette.good,
            _ if piece == "#" => palette.accent,
            _ => palette.text,
        };
        follows_hash = piece == "#";
        job.append(piece, 0.0, TextFormat::simple(font.clone(), colour));
    }
    job
}

/// `refusal` is why the file does not run. Returns whether the text has been changed.
pub fn show(ui: &mut Ui, document: &mut Document, refusal: Option<&str>) -> bool {
    let (palette, font) = (palette(ui), TextStyle::Monospace.resolve(ui.style()));
    let complaints = complaints(refusal.unwrap_or_default(), &Source::name_of(&document.path));
    // New complaints bring the first of them into view.
    let id = ui.make_persistent_id("refusal");
    let is_new = ui
        .data_mut(|data| std::mem::replace(data.get_temp_mut_or_default(id), refusal.map(String::from)))
        .as_deref()
        != refusal;
    let mut reveal = complaints.iter().find_map(|complaint| complaint.line).filter(|_| is_new);
    if !complaints.is_empty() {
        let frame =
            Frame::new().fill(palette.tint(palette.problem, 0.16)).inner_margin(Margin::symmetric(8, 4));
        let (font, width) = (TextStyle::Body.resolve(ui.style()), ui.available_width() - 30.0);
        let rows =
            |text: &str| ui.painter().layout(text.into(), font.clone(), palette.text, width).rows.len();
        let rows: usize = complaints.iter().map(|complaint| rows(complaint.text)).sum();
        let height = (12.0 + 18.0 * rows as f32).min(ui.available_height() / 3.0);
        Panel::bottom("complaints").frame(frame).resizable(false).exact_size(height).show(ui, |ui| {
            ScrollArea::vertical().auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
                (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (2.0, 16.0);
                for Complaint { line, text } in &complaints {
                    if line.is_none() {
                        ui.add(Label::new(*text).wrap().selectable(true));
                    } else if ui
                        .add(Button::new(RichText::new(*text).color(palette.strong)).frame(false).wrap())
                        .clicked()
                    {
                        reveal = *line;
                    }
                }
            });
        });
    }
    ui.painter().rect_filled(ui.available_rect_before_wrap(), 4, palette.canvas);
    let (room, area) = (
        ui.available_size(),
        ScrollArea::both().id_salt(&document.path).auto_shrink(false).min_scrolled_height(0.0),
    );
    let text = |ui: &mut Ui| {
        let backdrop = ui.painter().add(Shape::Noop);
        let mut layouter =
            |ui: &Ui, text: &dyn TextBuffer, _: f32| ui.painter().layout_job(highlighted(ui, text.as_str()));
        let frame = Frame::new().inner_margin(Margin { left: GUTTER_PX, right: 4, top: 4, bottom: 4 });
        let field =
            TextEdit::multiline(&mut document.text).id_salt(&document.path).code_editor().frame(frame);
        let shown = field.desired_width(room.x - 16.0).min_size(room * 0.95).layouter(&mut layouter).show(ui);
        let mut faults = Vec::new();
        for (line, row) in shown.galley.rows.iter().enumerate() {
            let rect = Rect::from_x_y_ranges(
                ui.clip_rect().x_range(),
                row.rect().translate(shown.galley_pos.to_vec2()).y_range(),
            );
            if reveal == Some(line) {
                ui.scroll_to_rect(rect, Some(Align::Center));
            }
            if ui.is_rect_visible(rect) {
                let is_faulty = complaints.iter().any(|complaint| complaint.line == Some(line));
                faults.extend(
                    is_faulty.then(|| Shape::rect_filled(rect, 0, palette.problem.gamma_multiply(0.22))),
                );
                let (at, colour) = (
                    pos2(shown.galley_pos.x - 10.0, rect.center().y),
                    if is_faulty { palette.problem } else { palette.weak },
                );
                ui.painter().text(at, Align2::RIGHT_CENTER, line + 1, font.clone(), colour);
            }
        }
        ui.painter().set(backdrop, faults);
        shown.response.response.clone().accessible_name("Kernel source").changed()
    };
    area.show(ui, text).inner
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complaints_are_placed_only_in_their_own_file() {
        let log = "refused `kernel:file=k.cl:n=3`\nerror: k.cl:12:5: undeclared\n\nk.cl:3:1: error: \
                   expected\nblock.cl:7:1: note";
        let lines: Vec<_> = complaints(log, "k.cl").iter().map(|complaint| complaint.line).collect();
        assert_eq!(lines, [None, Some(11), Some(2), None]);
    }
}
