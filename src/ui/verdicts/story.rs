//! A scenario's or pipeline file's own words: what to look at, and its fix.

use eframe::egui::Ui;

use crate::engine::Settings;
use crate::pipeline_file::PipelineFile;
use crate::ui::panes::Tab;
use crate::ui::theme::palette;
use crate::ui::widgets::{self, Icon};
use crate::ui::{Action, Cx};

/// Returns whether it was closed.
pub fn show(ui: &mut Ui, cx: &mut Cx, file: &PipelineFile, current: &Settings) -> bool {
    let (palette, mut closed) = (palette(ui), false);
    let frame = widgets::card(ui)
        .fill(palette.tint(palette.accent, 0.12))
        .stroke((1.0, palette.tint(palette.accent, 0.4)));
    frame.show(ui, |ui| {
        widgets::heading(ui, file.title.as_deref().unwrap_or("Pipeline"), "", |ui| {
            closed = widgets::quiet_button(ui, Icon::Close, "Close the scenario's notes").clicked();
        });
        let Some(fix) = &file.fix else {
            return file.about.iter().for_each(|about| drop(ui.add(widgets::prose(ui, about, palette.text))));
        };
        // The user's own choice of device and source stays, unless that is what the fix is about.
        let keeping_choices = |settings: &Settings| {
            let mut settings = settings.clone();
            if fix.settings.device == file.settings.device {
                settings.device = current.device.clone();
            }
            if fix.settings.source == file.settings.source {
                (settings.source, settings.preload) = (current.source.clone(), current.preload);
            }
            Box::new(settings)
        };
        let (faulty, fixed) = (keeping_choices(&file.settings), keeping_choices(&fix.settings));
        let is_fixed = *current == *fixed;
        if let Some(text) = if is_fixed { &fix.about } else { &file.about } {
            ui.add(widgets::prose(ui, text, palette.text));
        }
        if is_fixed {
            if ui.button("Bring the fault back").clicked() {
                cx.actions.push(Action::UseSettings(faulty));
            }
        } else if widgets::primary_button(ui, "Apply the fix")
            .on_hover_text(fix.about.as_deref().unwrap_or("Use the file's fix"))
            .clicked()
        {
            cx.actions.extend([
                Action::UseSettings(fixed),
                Action::CompareLatest,
                Action::ShowTab(Tab::Compare),
            ]);
        }
    });
    closed
}
