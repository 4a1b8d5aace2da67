//! The controls above the timeline: moving between frames, and searching.

use eframe::egui::{Align, Id, Key, Label, Layout, RichText, TextEdit, Ui};

use crate::record::Span;
use crate::ui::spotlight::{Matches, Spotlight};
use crate::ui::widgets::{self, Icon, icon_button, quiet_button};
use crate::ui::{Cx, format};

pub fn search_id() -> Id {
    Id::unique("timeline search")
}

pub fn show(ui: &mut Ui, cx: &mut Cx, matches: Option<&Matches>) {
    let (capture, focus) = (cx.capture, &mut *cx.focus);
    widgets::strip(ui, 560.0, |ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        for (icon, name, by) in [(Icon::Left, "Previous frame (←)", -1), (Icon::Right, "Next frame (→)", 1)]
        {
            if icon_button(ui, icon, name).clicked() {
                focus.step_frame(capture, by);
            }
        }
        if ui
            .button("Slowest")
            .on_hover_text("Jump to the slowest steady frame, and again to the next slowest (M)")
            .clicked()
        {
            focus.jump_to_slowest(capture);
        }
        if ui.button("Fit").on_hover_text("Fill the view with the selection or the range (F)").clicked() {
            focus.fit_selection(capture);
        }
        if ui.button("All").on_hover_text("Show the whole recording (Home)").clicked() {
            focus.fit(Span::new(0, capture.now));
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let mut text = match &focus.spotlight {
                Some(Spotlight::Search(text)) => text.clone(),
                _ => String::new(),
            };
            let field =
                TextEdit::singleline(&mut text).id(search_id()).hint_text("Search calls, kernels, lines");
            let response = ui.add(field.desired_width(180.0)).accessible_name("Search");
            if response.changed() {
                focus.spotlight = (!text.is_empty()).then_some(Spotlight::Search(text));
            }
            if response.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
                focus.pending_step = Some(1);
            }
            let Some(spotlight) = focus.spotlight.clone() else { return };
            if quiet_button(ui, Icon::Close, "Stop dimming (Esc)").clicked() {
                focus.spotlight = None;
            }
            for (icon, name, by) in
                [(Icon::Right, "Next match (N)", 1), (Icon::Left, "Previous match (Shift+N)", -1)]
            {
                if quiet_button(ui, icon, name).clicked() {
                    focus.pending_step = Some(by);
                }
            }
            ui.weak(matches.map_or("…".into(), |matches| format::counted(matches.count(), "match")));
            if !matches!(spotlight, Spotlight::Search(_)) {
                ui.add(Label::new(RichText::new(spotlight.title(capture)).strong()).truncate());
            }
        });
    });
}
