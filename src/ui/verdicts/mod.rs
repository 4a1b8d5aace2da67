//! What is wrong and what would mend it: findings, a scenario's story, experiments and comparison.

mod changes;
mod compare;
mod experiments;
mod findings;
pub mod page;
mod report;
mod story;

use eframe::egui::{
    Align, Grid, Layout, Response, RichText, ScrollArea, TextStyle, TextWrapMode, Ui, WidgetText,
};

pub use compare::Compare;
pub use experiments::{Experiments, Subject};
pub use findings::Findings;

use super::panes::Tab;
use super::theme::palette;
use super::{Action, Cx, widgets};
use crate::diagnose::Difference;
use crate::engine::Settings;
use crate::pipeline_file::PipelineFile;
use crate::record::Fix;

/// What findings can be mended in, and what has been measured of that.
#[derive(Clone, Copy)]
pub struct Means<'a> {
    /// Of the pipeline, if that is open.
    pub settings: Option<&'a Settings>,
    pub story: Option<&'a PipelineFile>,
    /// Those that are switched on in a traced program.
    pub fixes: &'a [Fix],
    pub can_experiment: bool,
    pub experiments: &'a Experiments,
}

/// `below` draws what follows the findings.
pub fn panel(
    ui: &mut Ui,
    cx: &mut Cx,
    findings: &mut Findings,
    means: Means,
    below: impl FnOnce(&mut Ui, &mut Cx),
) {
    let help =
        "What the records show, most at stake first. Costs are for one frame, or for the run if it has none.";
    widgets::heading(ui, "Findings", help, |ui| {
        // Running the user's program many times is explained first.
        let text = if cx.offers.editing { "Run experiments" } else { "Experiments…" };
        let help = "Measure what each change would gain, on these frames and this device";
        if means.can_experiment && ui.button(text).on_hover_text(help).clicked() {
            if cx.offers.editing {
                cx.actions.push(Action::Experiment(Vec::new()));
            }
            cx.actions.push(Action::ShowTab(Tab::Experiments));
        }
    });
    ScrollArea::vertical().id_salt("findings").auto_shrink(false).show(ui, |ui| {
        if let Some((file, settings)) = means.story.zip(means.settings)
            && story::show(ui, cx, file, settings, means.experiments)
        {
            cx.actions.push(Action::CloseStory);
        }
        findings.show(ui, cx, means);
        below(ui, cx);
    });
}

fn verdict(ui: &Ui, difference: &Difference) -> RichText {
    judged(ui, difference.text(), difference.is_real().then_some(difference.is_gain()))
}

/// Text in a colour that says whether it tells of a gain, a loss or, with None, noise.
fn judged(ui: &Ui, text: String, is_gain: Option<bool>) -> RichText {
    let palette = palette(ui);
    RichText::new(text)
        .color(is_gain.map_or(palette.weak, |is_gain| if is_gain { palette.good } else { palette.problem }))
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
    let text = WidgetText::from(text.into()).into_galley(
        ui,
        Some(TextWrapMode::Extend),
        f32::INFINITY,
        TextStyle::Body,
    );
    let size = [text.size().x.max(64.0), ui.spacing().interact_size.y].into();
    let cell = |ui: &mut Ui| {
        ui.set_min_size(size);
        ui.label(text)
    };
    ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), cell).inner
}
