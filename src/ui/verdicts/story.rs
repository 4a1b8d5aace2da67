//! A scenario's or pipeline file's own words: its question, what to look at, its fix, and the measured answer.

use eframe::egui::{Label, ProgressBar, Ui};

use super::Experiments;

use crate::engine::Settings;
use crate::pipeline_file::PipelineFile;

use crate::ui::theme::palette;
use crate::ui::widgets::{self, Icon};
use crate::ui::{Action, Cx};

/// Returns whether it was closed.
pub fn show(
    ui: &mut Ui,
    cx: &mut Cx,
    file: &PipelineFile,
    current: &Settings,
    experiments: &Experiments,
) -> bool {
    let (palette, mut closed) = (palette(ui), false);
    let frame = widgets::card(ui)
        .fill(palette.tint(palette.accent, 0.12))
        .stroke((1.0, palette.tint(palette.accent, 0.4)));
    frame.show(ui, |ui| {
        widgets::heading(ui, file.title.as_deref().unwrap_or("Pipeline"), "", |ui| {
            closed = widgets::quiet_button(ui, Icon::Close, "Close the scenario's notes").clicked();
        });
        if let Some(question) = &file.question {
            ui.add(widgets::prose(ui, question, palette.strong));
        }
        let Some(fix) = &file.fix else {
            if let Some(about) = &file.about {
                ui.add(widgets::prose(ui, about, palette.text));
            }
            return;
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
        if let Some(fraction) = experiments.progress() {
            widgets::small(ui, "Measuring. The variants take turns, flat out, on the same frames.");
            ui.add(ProgressBar::new(fraction).desired_height(6.0).fill(palette.accent))
                .accessible_name("Progress of the measurement");
            return;
        }
        answer(ui, file, experiments);
        if is_fixed {
            if ui.button("Bring the fault back").clicked() {
                cx.actions.push(Action::UseSettings(faulty));
            }
        } else if widgets::primary_button(ui, "Apply the fix")
            .on_hover_text(fix.about.as_deref().unwrap_or("Use the file's fix"))
            .clicked()
        {
            cx.actions.extend([
                Action::MeasureFix(Box::new([*faulty, *fixed.clone()])),
                Action::UseSettings(fixed),
                Action::CompareLatest,
            ]);
        }
    });
    closed
}

fn answer(ui: &mut Ui, file: &PipelineFile, experiments: &Experiments) {
    match &experiments.fix_trial {
        Some(Ok(trial)) => {
            if file.question.is_some() {
                ui.add(Label::new(widgets::title(ui, format!("Answer: {}", trial.answer()))).wrap());
            }
            ui.add(widgets::prose(ui, &trial.evidence(), palette(ui).strong));
            widgets::small(ui, format!("Measured in turns and flat out, on {}.", trial.device));
        }
        Some(Err(reason)) => {
            ui.add(widgets::prose(
                ui,
                &format!("The fix could not be measured: {reason}"),
                palette(ui).problem,
            ));
        }
        None => {}
    }
}
