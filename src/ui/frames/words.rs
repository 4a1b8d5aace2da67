//! The frame plot's controls, legend and tooltip.

use eframe::egui::{Align, Button, Layout, Ui};

use super::columns::{BUSY, COUNTED, Column};
use super::{Mode, PlotOptions};
use crate::capture::{Capture, Share};
use crate::record::Nanos;
use crate::ui::theme::palette;
use crate::ui::{Cx, format, widgets};
use crate::wording;

pub fn header(ui: &mut Ui, cx: &mut Cx, options: &mut PlotOptions, columns: &[Column]) {
    widgets::strip(ui, 370.0, |ui| {
        ui.label(widgets::title(ui, "Frames")).on_hover_text(
            "Click a frame to select it. Drag to mark a range, turn the wheel to zoom, and \
             drag with the right button to pan.",
        );
        let modes = [
            (
                Mode::Shares,
                "Stacked",
                "Where each frame's time went. Each instant counts once, so the parts add up.",
            ),
            (
                Mode::Busy,
                "Sums",
                "The plain sums of compile, upload, kernel and download times, overlapping or not.",
            ),
        ];
        widgets::choice(ui, &mut options.mode, &modes);
        if options.mode == Mode::Shares {
            ui.checkbox(&mut options.show_idle, "Idle")
                .on_hover_text(format!("Idle: {}.", wording::meaning_of(Share::Idle)));
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if cx.live {
                let text = if cx.focus.following { "Hold view" } else { "Back to live" };
                let button = ui.add(Button::new(text).selected(!cx.focus.following));
                if button
                    .on_hover_text("Whether the plot and the timeline keep to the newest frames (End)")
                    .clicked()
                {
                    if cx.focus.following { cx.focus.following = false } else { cx.focus.follow() }
                }
            }
        });
    });
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.y = 18.0;
        ui.horizontal_wrapped(|ui| {
            let occurs = |share: Share| columns.iter().any(|column| column.shares_ms[share as usize] > 0.0);
            let is_drawn = |&share: &Share| match (options.mode, share) {
                (Mode::Busy, _) => BUSY.contains(&share),
                (_, Share::Idle) => options.show_idle,
                _ => occurs(share),
            };
            for share in Share::ALL.into_iter().filter(is_drawn) {
                widgets::share_entry(ui, share);
            }
            if columns.iter().any(|column| column.disturbed) {
                widgets::legend_entry(
                    ui,
                    palette(ui).share(Share::Kernel).gamma_multiply(0.3),
                    "picture copied",
                )
                .on_hover_text(
                    "Faint frames were slowed by copying a picture for this window. No figure counts them.",
                );
            }
        });
    });
}

pub fn tooltip(ui: &mut Ui, capture: &Capture, column: &Column, mode: Mode) {
    let ms = |ms: f64| format::known_time((!ms.is_nan()).then_some((ms * 1e6).round() as Nanos));
    let warm_up = if column.warm_up { " (warm-up)" } else { "" };
    let title = match column.frames.len() {
        1 => format!("Frame {}{warm_up}: {}", column.slowest, ms(column.slowest_ms)),
        _ => format!(
            "Mean of frames {}–{}: {}",
            column.frames.start,
            column.frames.end - 1,
            ms(column.height_ms(false))
        ),
    };
    ui.label(widgets::title(ui, title));
    if column.disturbed {
        ui.weak("Copying a picture slowed it, so no figure counts it.");
    }
    if let Some(mark) = capture.mark_of(column.slowest).filter(|mark| !mark.change.is_empty()) {
        ui.weak(format!("Since frame {}: {}", mark.frame, mark.change));
    }
    let times: Vec<_> = match mode {
        Mode::Shares => Share::ALL
            .map(|share| (share, column.shares_ms[share as usize]))
            .into_iter()
            .filter(|&(_, time)| time > 0.0)
            .collect(),
        Mode::Busy => BUSY.into_iter().zip(column.busy_ms).collect(),
    };
    widgets::facts(ui, "column", |ui| {
        for (share, time) in times {
            widgets::share_entry(ui, share);
            ui.label(ms(time));
            ui.end_row();
        }
        for ((name, ..), count) in COUNTED.into_iter().zip(column.counts).filter(|&(_, count)| count > 0.0) {
            ui.weak(name);
            ui.label(format::mean_count(count));
            ui.end_row();
        }
    });
    if column.frames.len() > 1 {
        ui.weak(format!("The dash marks the slowest, frame {}: {}.", column.slowest, ms(column.slowest_ms)));
    }
}
