//! What the experiments found.

use eframe::egui::Ui;
use egui_plot::{AxisHints, GridMark, Line, Points};

use super::page;
use crate::capture::Share;
use crate::engine::Settings;
use crate::experiment::pipeline::{PipelineReport, SizePoint};
use crate::experiment::program;
use crate::record::{Fix, Nanos};
use crate::ui::theme::palette;
use crate::ui::{Action, Cx, format, plots, widgets};

/// From this width on, a report has two columns.
const WIDE_PX: f32 = 980.0;

pub fn of_program(ui: &mut Ui, cx: &mut Cx, report: &program::ProgramReport, on: &[Fix]) {
    let mut offer = |ui: &mut Ui, choice: usize, _, _: &str| {
        let fixes = Fix::added(on, &report.outcomes[choice].variant.fixes);
        if fixes.len() == on.len() && fixes.iter().all(|fix| on.contains(fix)) {
            ui.weak("switched on");
        } else if widgets::primary_button(ui, "Switch on")
            .on_hover_text("For the next run from this window")
            .clicked()
        {
            cx.actions.push(Action::SetFixes(fixes));
        }
    };
    page::show(ui, &[report.answer_page(), report.details_page()].concat(), &mut offer);
    if ui.button("Run all experiments").clicked() {
        cx.actions.push(Action::Experiment(Vec::new()));
    }
}

/// `measured` are the settings that the experiments started from, and `current` those that run now.
pub fn of_pipeline(
    ui: &mut Ui,
    cx: &mut Cx,
    report: &PipelineReport,
    measured: &Settings,
    current: &Settings,
) {
    let mut offer = |ui: &mut Ui, choice, is_best, name: &str| {
        let Some(settings) = report.choice(choice).filter(|settings| *settings != current) else {
            ui.weak("in use");
            return;
        };
        let button = match is_best {
            true => widgets::primary_button(ui, "Apply the best"),
            false => ui.button("Apply").accessible_name(format!("Apply {name}")),
        };
        if button.clicked() {
            cx.actions.extend([Action::UseSettings(Box::new(settings.clone())), Action::CompareLatest]);
        }
    };
    if measured != current {
        widgets::small(ui, "The settings have changed since these were measured.");
    }
    let mut changes = |ui: &mut Ui| page::show(ui, &report.changes_page(), &mut offer);
    let yardsticks = |ui: &mut Ui| {
        page::show(ui, &report.sizes_page(), &mut |_, _, _, _| {});
        sizes(ui, report);
        page::show(ui, &report.limits_page(), &mut |_, _, _, _| {});
    };
    let width = ui.available_width();
    if width < WIDE_PX {
        changes(ui);
        return yardsticks(ui);
    }
    ui.horizontal_top(|ui| {
        ui.vertical(|ui| {
            ui.set_width((width * 0.56).clamp(600.0, 720.0));
            changes(ui);
        });
        ui.add_space(10.0);
        ui.vertical(yardsticks);
    });
}

/// A line's name, the share whose colour it has, and its time at a size.
type Series = (&'static str, Share, fn(&SizePoint) -> Nanos);

/// Both axes are logarithmic.
fn sizes(ui: &mut Ui, report: &PipelineReport) {
    if report.sizes.is_empty() {
        return;
    }
    let series: [Series; 2] =
        [("device", Share::Kernel, |point| point.device), ("CPU", Share::Host, |point| point.cpu)];
    let palette = palette(ui);
    ui.horizontal(|ui| {
        for (name, share, _) in series {
            widgets::legend_entry(ui, palette.share(share), name);
        }
    });
    let x = |point: &SizePoint| (point.layout.pixels() as f64).log10();
    let size_at = |value| {
        report
            .sizes
            .iter()
            .find(|point| x(point) == value)
            .map_or(String::new(), |point| format!("{}x{}", point.layout.width, point.layout.height))
    };
    let plot = plots::fixed(ui, "sizes", 160.0)
        .width(ui.available_width().min(620.0) - 14.0)
        .set_margin_fraction([0.1, 0.15].into())
        .reset()
        .custom_x_axes(plots::axis(ui, AxisHints::new_x(), size_at))
        .custom_y_axes(plots::axis(ui, AxisHints::new_y().min_thickness(46.0), |power| {
            format::exact_time(10_f64.powf(power).round() as Nanos)
        }))
        .x_grid_spacer(|_| {
            report
                .sizes
                .iter()
                .step_by(report.sizes.len().div_ceil(5))
                .map(|point| GridMark { value: x(point), step_size: 1.0 })
                .collect()
        })
        .y_grid_spacer(|input| plots::round_marks(input.bounds, 8.0, 1.0));
    let shown = plot.show(ui, |plot| {
        for (name, share, time) in series {
            let points: Vec<_> =
                report.sizes.iter().map(|point| [x(point), (time(point).max(1) as f64).log10()]).collect();
            plot.line(
                Line::new(name, points.clone()).color(palette.share(share)).width(2.0).allow_hover(false),
            );
            plot.points(Points::new(name, points).color(palette.share(share)).radius(3.0).allow_hover(false));
        }
    });
    plots::name(&shown.response, "Frame time on the device and on the CPU, by image size");
}
