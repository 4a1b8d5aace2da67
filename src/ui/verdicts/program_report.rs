//! What the experiments on a traced program found.

use eframe::egui::{RichText, Ui};

use super::{figure, grid, judged};
use crate::diagnose::Spread;
use crate::diagnose::rerun::Report;
use crate::ui::{Action, Cx, format, names, widgets};

const MOST_LINES: usize = 40;

fn median(ui: &mut Ui, time: Option<Spread>) {
    let response = figure(ui, format::known_time(time.map(|time| time.median)));
    if let Some(Spread { least, most, runs, .. }) = time {
        response.on_hover_text(format!(
            "{} to {} in {}",
            format::time(least),
            format::time(most),
            format::counted(runs, "run")
        ));
    }
}

pub fn show(ui: &mut Ui, cx: &mut Cx, report: &Report) {
    let Some(base) = report.outcomes.first() else { return };
    ui.horizontal(|ui| {
        cx.actions.extend(ui.button("Run them again").clicked().then_some(Action::Experiment));
        let runs = format::counted(base.total.runs, "run");
        ui.weak(format!(
            "Medians of {runs}, in alternation. As it is, the program uses {}.",
            base.device.as_deref().unwrap_or("no OpenCL device")
        ));
    });
    let headings = ["Variant", "Frame", "Start-up", "Whole run", "Change per frame", "Change per run"];
    grid(ui, &headings, 3, |ui| {
        for (index, outcome) in report.outcomes.iter().enumerate() {
            ui.label(format::shorten(&outcome.variant, 40))
                .on_hover_text(format!("{}\n{}", outcome.variant, outcome.settings.join("\n")).trim());
            [outcome.frame, outcome.start_up, Some(outcome.total)]
                .into_iter()
                .for_each(|time| median(ui, time));
            for pair in [outcome.frame.zip(base.frame), Some((outcome.total, base.total))] {
                ui.label(pair.filter(|_| index > 0).map_or(RichText::default(), |(time, base)| {
                    judged(ui, time.verdict_against(base), time.speed_up_over(base).map(|ratio| ratio > 1.0))
                }));
            }
            ui.end_row();
        }
    });
    if let Some(device) = report.lines_device.as_ref().filter(|_| !report.lines.is_empty()) {
        ui.add_space(6.0);
        let unit = if report.frames.is_some() { "a steady frame" } else { "the whole run" };
        ui.label(widgets::title(ui, format!("By line, for {unit} on {device}")));
        grid(ui, &["Call", "OpenCL", "Without", "Verdict"], 2, |ui| {
            for line in report.lines.iter().take(MOST_LINES) {
                ui.label(names::site(&line.site));
                [line.on_device, line.opencl_off].into_iter().for_each(|time| median(ui, Some(time)));
                ui.label(judged(
                    ui,
                    line.verdict(),
                    line.opencl_off.speed_up_over(line.on_device).map(|ratio| ratio < 1.0),
                ));
                ui.end_row();
            }
        });
        widgets::small(
            ui,
            "Moving one call to a Mat adds a download before it and an upload after it, unless its \
             neighbours move too.",
        );
    }
    report.remarks.iter().for_each(|remark| drop(widgets::small(ui, remark)));
}
