//! What the experiments on a pipeline found.

use eframe::egui::{Label, RichText, Ui};
use egui_plot::{AxisHints, GridMark, Line, Points};

use super::{figure, grid, verdict};
use crate::capture::Share;
use crate::diagnose::whatif::{Output, Report, SizePoint, Trial};
use crate::engine::{Limits, Settings};
use crate::record::Nanos;
use crate::ui::theme::palette;
use crate::ui::{Action, Cx, format, plots, widgets};

/// `measured` are the settings that the experiments started from, and `current` those that run now.
pub fn show(ui: &mut Ui, cx: &mut Cx, report: &Report, measured: &Settings, current: &Settings) {
    let width = ui.available_width();
    let mut apply = |ui: &mut Ui, trial: &Trial, is_best: bool| {
        if trial.settings == *current {
            ui.weak("in use");
            return;
        }
        let button = match is_best {
            true => widgets::primary_button(ui, "Apply the best"),
            false => ui.button("Apply").accessible_name(format!("Apply {}", trial.label)),
        };
        if button.clicked() {
            cx.actions.extend([Action::UseSettings(Box::new(trial.settings.clone())), Action::CompareLatest]);
        }
    };
    ui.horizontal_wrapped(|ui| {
        match report.best.as_ref().and_then(|best| Some((best, best.result.as_ref().ok()?))) {
            Some((best, result)) => {
                apply(ui, best, true);
                ui.label(widgets::title(
                    ui,
                    format!("{} → {}", format::time(result.before), format::time(result.after)),
                ));
                ui.label(format!("with {}:", best.label));
                ui.label(verdict(ui, result));
            }
            None => drop(ui.label(widgets::title(
                ui,
                format!("No change was measurably faster than {}.", format::time(report.baseline)),
            ))),
        }
    });
    let since = if measured == current { "" } else { " The settings have changed since." };
    widgets::small(
        ui,
        format!(
            "Measured flat out on {}, at {}, in alternating runs.{since}",
            report.device.name, report.input
        ),
    );
    let mut trials = |ui: &mut Ui| {
        grid(ui, &["Change", "Frame", "Measured", "Output"], 1, |ui| {
            for trial in report.trials.iter().chain(&report.cpu) {
                ui.label(format::shorten(&trial.label, 34)).on_hover_text(&trial.label);
                figure(ui, format::known_time(trial.result.as_ref().ok().map(|result| result.after)));
                match &trial.result {
                    Ok(result) => {
                        ui.label(verdict(ui, result));
                        ui.label(if trial.output == Output::Same {
                            RichText::new("same").weak()
                        } else {
                            RichText::new("differs").color(palette(ui).problem)
                        });
                        apply(ui, trial, false);
                    }
                    Err(reason) => drop(ui.weak("could not run").on_hover_text(reason)),
                }
                ui.end_row();
            }
        });
        report.skipped.iter().for_each(|reason| drop(widgets::small(ui, reason)));
    };
    let yardsticks = |ui: &mut Ui| {
        sizes(ui, report);
        report.limits.iter().for_each(|limits| against_limits(ui, report, limits));
    };
    if width < 980.0 {
        trials(ui);
        return yardsticks(ui);
    }
    ui.horizontal_top(|ui| {
        ui.vertical(|ui| {
            ui.set_width((width * 0.56).clamp(600.0, 720.0));
            trials(ui);
        });
        ui.add_space(10.0);
        ui.vertical(yardsticks);
    });
}

/// A line's name, the share whose colour it has, and its time at a size.
type Series = (&'static str, Share, fn(&SizePoint) -> Nanos);

/// Both axes are logarithmic.
fn sizes(ui: &mut Ui, report: &Report) {
    let Some(break_even) = report.break_even() else { return };
    let series: [Series; 2] =
        [("device", Share::Kernel, |point| point.device), ("CPU", Share::Host, |point| point.cpu)];
    let palette = palette(ui);
    ui.horizontal(|ui| {
        ui.label(widgets::title(ui, "Device against CPU")).on_hover_text(
            "Whole frames of the built-in scene: the device at its best, transfers included, against \
             clscope's own threaded CPU code.",
        );
        series
            .into_iter()
            .for_each(|(name, share, _)| drop(widgets::legend_entry(ui, palette.share(share), name)));
    });
    ui.add(Label::new(break_even.text()).wrap());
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
    shown.response.on_hover_ui_at_pointer(|ui| {
        grid(ui, &["Size", "Device", "CPU"], 2, |ui| {
            for point in &report.sizes {
                ui.label(format!("{}x{}", point.layout.width, point.layout.height));
                [point.device, point.cpu].into_iter().for_each(|time| drop(figure(ui, format::time(time))));
                ui.end_row();
            }
        });
    });
}

fn against_limits(ui: &mut Ui, report: &Report, limits: &Limits) {
    let rate = |rate: f64| format!("{} GB/s", format::number(rate));
    ui.add_space(6.0);
    ui.label(widgets::title(ui, "Against the device's limits"));
    let both = |pageable, pinned| {
        format!("{} pageable, {} pinned", rate(limits.rate(pageable)), rate(limits.rate(pinned)))
    };
    widgets::facts(ui, "limits", |ui| {
        widgets::fact(ui, "Empty launch and wait", format::time(limits.empty_launch));
        widgets::fact(ui, "Upload", both(limits.upload_pageable, limits.upload_pinned));
        widgets::fact(ui, "Download", both(limits.download_pageable, limits.download_pinned));
        widgets::fact(ui, "Copy kernel", limits.copy_rate().map_or(format::ABSENT.into(), rate));
    });
    grid(ui, &["As measured", "Time", "Rate"], 2, |ui| {
        for measured in &report.rates {
            ui.label(format::shorten(&measured.name, 18)).on_hover_text(&measured.name);
            figure(ui, format::time(measured.time));
            figure(ui, rate(measured.gb_s()));
            ui.weak(measured.against(limits));
            ui.end_row();
        }
    });
}
