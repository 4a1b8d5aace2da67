//! The status bar: tasks and their progress, the last thing done, and the state of the recording.

use eframe::egui::{Align, Label, Layout, ProgressBar, RichText, Ui};

use super::action::Chore;
use super::session::DETAIL_BUDGET_BYTES;
use super::tabs::Tab;
use super::theme::palette;
use super::widgets::{self, Icon};
use super::{Action, Cx, format};
use crate::record::Level;

pub fn bar(ui: &mut Ui, cx: &mut Cx, chores: &mut Vec<Chore>, message: Option<&str>) {
    let (capture, palette) = (cx.capture, palette(ui));
    let small = |text: String| RichText::new(text).small();
    ui.spacing_mut().interact_size.y = 20.0;
    ui.spacing_mut().button_padding.y = 0.0;
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.spacing_mut().item_spacing.x = 14.0;
            let (frames, memory) = (format::counted(capture.frame_count() as usize, "frame"), format::bytes(capture.detail_bytes() as u64));
            ui.label(small(format!("{frames} · {} · {memory} in memory", format::time(capture.now))).weak()).on_hover_text(format!(
                "A live recording keeps at most {} of calls and commands in memory, and all of them in a private file.",
                format::bytes(DETAIL_BUDGET_BYTES as u64)
            ));
            if capture.detail_from > 0 {
                ui.label(small(format!("Detail before {} has left memory", format::time(capture.detail_from))).weak())
                    .on_hover_text("Totals stay exact, and exports hold everything.");
            }
            if capture.lost_records > 0 {
                let text = format!("{} lost", format::counted(capture.lost_records as usize, "record"));
                ui.label(small(text).color(palette.problem)).on_hover_text("Records came faster than they could be kept, so counts are too low.");
            }
            if let Some((reason, &count)) = capture.missing.iter().max_by_key(|&(_, count)| count) {
                let text = format!("{} without device times", format::counted(count as usize, "command"));
                ui.label(small(text).color(palette.caution)).on_hover_text(format::sentence(reason.reason()));
            }
            if capture.is_cut_off() && !cx.live {
                ui.label(small("Cut off".into()).color(palette.caution)).on_hover_text("The recording stops without its producer having ended it.");
            }
            let warnings = capture.notes.iter().filter(|note| note.level != Level::Info).count();
            if warnings > 0 && ui.link(small(format::counted(warnings, "warning")).color(palette.caution)).clicked() {
                cx.actions.push(Action::ShowTab(Tab::Log));
            }
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.spacing_mut().item_spacing.x = 6.0;
                chores.retain(|chore| {
                    let Some(label) = &chore.label else { return true };
                    ui.label(small(label.clone()));
                    ui.add(ProgressBar::new(chore.task.fraction()).desired_width(140.0).desired_height(6.0).fill(palette.accent)).accessible_name(label);
                    !chore.is_cancellable || !widgets::quiet_button(ui, Icon::Close, "Cancel").clicked()
                });
                let hint = "Click a frame to see it on the timeline. Wheel zooms, drag pans, and F1 lists the keys.";
                let text = message.map_or(small(hint.into()).weak(), |message| small(message.into()).color(palette.strong));
                if chores.iter().all(|chore| chore.label.is_none()) {
                    ui.add(Label::new(text).truncate());
                }
            });
        });
    });
}
