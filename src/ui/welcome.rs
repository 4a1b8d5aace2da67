//! The card that offers a newcomer three ways in.

use eframe::egui::{Button, Popup, PopupCloseBehavior, Response, Ui};

use super::background::Survey;
use super::controls::cameras;
use super::purpose::Purpose;
use super::theme::palette;
use super::widgets::{self, Icon};
use super::{Action, Cx};
use crate::pipeline_file::scenario;
use crate::source::CameraInfo;

/// Its fault costs time on every kind of device.
const FIRST_SCENARIO: &str = "slow-yuv";

pub fn show(ui: &mut Ui, cx: &mut Cx, cameras: &mut Survey<Vec<CameraInfo>>) {
    let palette = palette(ui);
    let card = widgets::card(ui).fill(palette.tint(palette.accent, 0.12));
    card.stroke((1.0, palette.tint(palette.accent, 0.4))).show(ui, |ui| {
        widgets::heading(ui, "Why is my OpenCL code slow? Start here", "", |ui| {
            if widgets::quiet_button(ui, Icon::Close, "Do not show this again").clicked() {
                cx.actions.push(Action::CloseWelcome(true));
            }
        });
        ui.columns_const(|[mistake, own, program]| {
            let about = "Watch a real fault slow a pipeline down, and measure its fix.";
            if way_in(mistake, "See a classic mistake", about).clicked()
                && let Ok(file) = scenario(FIRST_SCENARIO)
            {
                cx.actions.push(Action::UsePipeline(Box::new(file)));
            }

            let button =
                way_in(own, "Use my camera or video", "Run these ops on your own pictures, and change them.");
            let menu = Popup::menu(&button).close_behavior(PopupCloseBehavior::CloseOnClickOutside);
            menu.show(|ui| own_source(ui, cx, cameras));

            if way_in(program, "Trace my program", "Find the cause at your own line. It runs as it is.")
                .clicked()
            {
                cx.actions.push(Action::AskTrace);
            }
        });
    });
}

fn way_in(ui: &mut Ui, name: &str, about: &str) -> Response {
    let button = ui.add_sized([ui.available_width(), 26.0], Button::new(name).selected(true));
    ui.vertical(|ui| widgets::small(ui, about));
    button
}

fn own_source(ui: &mut Ui, cx: &mut Cx, cameras: &mut Survey<Vec<CameraInfo>>) {
    ui.set_width(300.0);
    if widgets::entry(ui, "A video or an image…", "Ctrl+O", "") {
        cx.actions.extend([Action::Ask(Purpose::Open), Action::CloseWelcome(false)]);
    }
    if let Some(source) = cameras::list(ui, cameras, None) {
        cx.actions.extend([Action::UseSource(source), Action::CloseWelcome(false)]);
    }
}
