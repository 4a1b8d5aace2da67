//! What is wrong and what would mend it: findings, a scenario's story, experiments and comparison.

mod compare;
mod experiments;
mod findings;
mod program_report;
mod report;
mod story;

use eframe::egui::{Align, Grid, Layout, Response, RichText, ScrollArea, Ui};

use super::session::Origin;
pub use compare::{Compare, Other};
pub use experiments::Experiments;
use experiments::Subject;
pub use findings::Findings;

use super::app::App;
use super::tabs::Tab;
use super::theme::palette;
use super::{Action, Cx, widgets};
use crate::capture::Capture;
use crate::diagnose::Difference;

impl App {
    /// What experiments would run. A command that came in a capture is never run.
    pub fn subject(&self, capture: &Capture) -> Option<Subject> {
        match &self.session.origin {
            Origin::Pipeline(_) => Some(Subject::Pipeline(self.prefs.pipeline.clone())),
            Origin::Trace(traced) if !self.session.is_live() => {
                Some(Subject::Program(traced.launch.clone(), capture.frame_on().clone()))
            }
            _ => None,
        }
    }

    pub fn verdicts(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let is_pipeline = self.session.is_pipeline();
        widgets::heading(
            ui,
            "Findings",
            "What the records show, most at stake first. Costs are for one frame, or for the run if it has none.",
            |ui| {
                // Running the user's program many times is explained first.
                let text = if is_pipeline { "Run experiments" } else { "Experiments…" };
                let help = "Measure what each change would gain, on these frames and this device";
                if self.subject(cx.capture).is_some() && ui.button(text).on_hover_text(help).clicked() {
                    cx.actions.extend(is_pipeline.then_some(Action::Experiment));
                    cx.actions.push(Action::ShowTab(Tab::Experiments));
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

fn verdict(ui: &Ui, difference: &Difference) -> RichText {
    judged(ui, difference.text(), difference.is_real().then_some(difference.is_gain()))
}

/// Text in a colour that says whether it tells of a gain, a loss or, with None, noise.
fn judged(ui: &Ui, text: String, is_gain: Option<bool>) -> RichText {
    let palette = palette(ui);
    RichText::new(text)
        .color(is_gain.map_or(palette.weak, |is_gain| if is_gain { palette.good } else { palette.caution }))
}

/// A small table whose first column is followed by this many columns of [`figure`]s.
fn grid(ui: &mut Ui, headings: &[&str], figures: usize, rows: impl FnOnce(&mut Ui)) {
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 18.0;
        ui.spacing_mut().button_padding.y = 1.0;
        Grid::new(headings).striped(true).spacing([14.0, 2.0]).show(ui, |ui| {
            for (column, &heading) in headings.iter().enumerate() {
                let heading = RichText::new(heading).weak();
                if (1..=figures).contains(&column) {
                    figure(ui, heading)
                } else {
                    ui.label(heading)
                };
            }
            ui.end_row();
            rows(ui);
        });
    });
}

/// A cell of a column of numbers.
fn figure(ui: &mut Ui, text: impl Into<RichText>) -> Response {
    let size = [64.0, ui.spacing().interact_size.y].into();
    let cell = |ui: &mut Ui| {
        ui.set_min_size(size);
        ui.label(text.into())
    };
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), cell).inner
}
