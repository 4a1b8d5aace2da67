//! The Log tab: notes on the recording, and what the producer printed.

use eframe::egui::{Label, RichText, ScrollArea, TextStyle, Ui};

use super::theme::palette;
use super::{Cx, format, widgets};
use crate::record::Level;

pub fn show(ui: &mut Ui, cx: &Cx) {
    let (live, notes, palette) = (cx.store.live(), &cx.capture.notes, palette(ui));
    if notes.is_empty() && live.printed.is_empty() {
        return widgets::empty_state(
            ui,
            "Nothing to tell",
            "Warnings about the recording, and whatever the program or its driver prints, appear here.",
        );
    }
    if !notes.is_empty() {
        let height = ui.available_height() * if live.printed.is_empty() { 1.0 } else { 0.4 };
        ScrollArea::vertical()
            .id_salt("notes")
            .max_height(height)
            .stick_to_bottom(true)
            .auto_shrink([false, true])
            .show(ui, |ui| {
                for note in &notes[notes.len().saturating_sub(200)..] {
                    let colour = match note.level {
                        Level::Error => palette.problem,
                        Level::Warning => palette.caution,
                        Level::Info => palette.text,
                    };
                    ui.horizontal(|ui| {
                        widgets::row_label(ui, &format::time(note.at), 56.0);
                        ui.add(widgets::prose(ui, &format::sentence(&note.text), colour).selectable(true));
                    });
                }
            });
    }
    if !live.printed.is_empty() {
        widgets::heading(ui, "Output", "The latest lines of stdout and stderr.", |ui| {
            if ui.button("Copy").clicked() {
                ui.ctx().copy_text(live.printed.iter().flat_map(|line| [line, "\n"]).collect());
            }
        });
        ui.spacing_mut().item_spacing.y = 1.0;
        let (area, height) = (
            ScrollArea::both().id_salt("output").auto_shrink(false),
            ui.text_style_height(&TextStyle::Monospace),
        );
        area.stick_to_bottom(true).min_scrolled_height(0.0).show_rows(
            ui,
            height,
            live.printed.len(),
            |ui, rows| {
                for line in live.printed.range(rows) {
                    ui.add(Label::new(RichText::new(line).monospace()).extend().selectable(true));
                }
            },
        );
    }
}
