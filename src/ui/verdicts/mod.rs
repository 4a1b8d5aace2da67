//! What is wrong and what would mend it: findings, a scenario's story, experiments and comparison.

mod compare;
mod experiments;
mod findings;
mod report;
mod story;

use eframe::egui::{Align, Grid, Layout, RichText, ScrollArea, Ui};

pub use compare::{Compare, Other};
pub use experiments::Experiments;
pub use findings::Findings;

use super::app::App;
use super::tabs::Tab;
use super::theme::palette;
use super::{Action, Cx, widgets};
use crate::diagnose::Difference;

impl App {
    pub fn verdicts(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let is_pipeline = self.session.is_pipeline();
        widgets::heading(
            ui,
            "Findings",
            "What the records show, costliest first. Costs are per steady frame.",
            |ui| {
                let help = "Measure what each change would gain, on these frames and this device";
                if is_pipeline && ui.button("Run experiments").on_hover_text(help).clicked() {
                    cx.actions.extend([Action::Experiment, Action::ShowTab(Tab::Experiments)]);
                }
            },
        );
        ScrollArea::vertical().id_salt("findings").auto_shrink(false).show(ui, |ui| {
            if let Some(file) = self.story.as_ref().filter(|_| is_pipeline)
                && story::show(ui, cx, file, &self.prefs.pipeline)
            {
                self.story = None;
            }
            self.views.findings.show(ui, cx, is_pipeline.then_some(&self.prefs.pipeline));
        });
    }
}

/// A difference in words, in a colour that says whether it is a gain, a loss or noise.
fn verdict(ui: &Ui, difference: &Difference) -> RichText {
    let palette = palette(ui);
    let colour = match (difference.is_real(), difference.is_gain()) {
        (false, _) => palette.weak,
        (true, true) => palette.good,
        (true, false) => palette.caution,
    };
    RichText::new(difference.text()).color(colour)
}

/// A small table whose first column is followed by this many columns of [`figure`]s.
fn grid(ui: &mut Ui, headings: &[&str], figures: usize, rows: impl FnOnce(&mut Ui)) {
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 18.0;
        ui.spacing_mut().button_padding.y = 1.0;
        Grid::new(headings).striped(true).spacing([14.0, 2.0]).show(ui, |ui| {
            for (column, &heading) in headings.iter().enumerate() {
                let heading = RichText::new(heading).weak();
                if (1..=figures).contains(&column) { figure(ui, heading) } else { drop(ui.label(heading)) }
            }
            ui.end_row();
            rows(ui);
        });
    });
}

/// A cell of a column of numbers.
fn figure(ui: &mut Ui, text: impl Into<RichText>) {
    let size = [62.0, ui.spacing().interact_size.y].into();
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
        ui.set_min_size(size);
        ui.label(text.into());
    });
}
