//! The status bar: tasks and their progress, the last thing done, and the state of the recording.

use eframe::egui::{Align, Label, Layout, ProgressBar, RichText, Ui};

use super::action::BackgroundJob;
use super::panes::Tab;
use super::session::DETAIL_BUDGET_BYTES;
use super::theme::palette;
use super::widgets::{self, Icon};
use super::{Action, Cx, format};
use crate::capture::Capture;
use crate::record::Level;

const HINT: &str = "Click a frame for its details, and twice for its timeline. F1 lists the keys.";

/// `spooled_bytes` is the size of the file that a live recording is being written to.
pub fn bar(
    ui: &mut Ui,
    cx: &mut Cx,
    jobs: &mut Vec<BackgroundJob>,
    message: Option<&str>,
    spooled_bytes: u64,
) {
    ui.spacing_mut().interact_size.y = 20.0;
    ui.spacing_mut().button_padding.y = 0.0;
    ui.horizontal(|ui| {
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.spacing_mut().item_spacing.x = 14.0;
            size(ui, cx.capture, spooled_bytes);
            gaps(ui, cx);
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| tasks(ui, jobs, message));
        });
    });
}

fn small(text: impl Into<String>) -> RichText {
    RichText::new(text).small()
}

fn size(ui: &mut Ui, capture: &Capture, spooled_bytes: u64) {
    let mut parts = vec![
        format::counted(capture.frame_count() as usize, "frame"),
        format!("{:.1} s", capture.now as f64 / 1e9),
        format!("{} in memory", format::bytes(capture.detail_bytes() as u64)),
    ];
    parts.extend((spooled_bytes > 0).then(|| format!("{} on disk", format::bytes(spooled_bytes))));
    ui.label(small(parts.join(" · ")).weak()).on_hover_text(format!(
        "A live recording keeps at most {} of calls and commands in memory, and all of them in a private \
         file.",
        format::bytes(DETAIL_BUDGET_BYTES as u64)
    ));
    if capture.detail_from > 0 {
        let text = format!("Detail before {} has left memory", format::time(capture.detail_from));
        ui.label(small(text).weak()).on_hover_text("Totals stay exact, and exports hold everything.");
    }
}

/// What the recording lacks.
fn gaps(ui: &mut Ui, cx: &mut Cx) {
    let (capture, palette) = (cx.capture, palette(ui));
    if capture.lost_records > 0 {
        let text = format!("{} lost", format::counted(capture.lost_records as usize, "record"));
        ui.label(small(text).color(palette.problem))
            .on_hover_text("Records came faster than they could be kept, so counts are too low.");
    }
    if let Some((reason, _)) = capture.missing.iter().max_by_key(|&(_, count)| count) {
        let count: u64 = capture.missing.values().sum();
        let text = format!("{} without device times", format::counted(count as usize, "command"));
        ui.label(small(text).color(palette.caution)).on_hover_text(format::sentence(reason.reason()));
    }
    if capture.is_cut_off() && !cx.live {
        ui.label(small("Cut off").color(palette.caution))
            .on_hover_text("The recording stops without its producer having ended it.");
    }
    let warnings = capture.notes.iter().filter(|note| note.level != Level::Info).count();
    if warnings > 0 && ui.link(small(format::counted(warnings, "warning")).color(palette.caution)).clicked() {
        cx.actions.push(Action::ShowTab(Tab::Log));
    }
}

fn tasks(ui: &mut Ui, jobs: &mut Vec<BackgroundJob>, message: Option<&str>) {
    let palette = palette(ui);
    ui.spacing_mut().item_spacing.x = 6.0;
    jobs.retain(|job| {
        let Some(label) = &job.label else { return true };
        ui.label(small(label));
        let bar = ProgressBar::new(job.task.fraction()).desired_width(140.0).desired_height(6.0);
        ui.add(bar.fill(palette.accent)).accessible_name(label);
        !job.is_cancellable || !widgets::quiet_button(ui, Icon::Close, "Cancel").clicked()
    });
    if jobs.iter().all(|job| job.label.is_none()) {
        let text = message.map_or(small(HINT).weak(), |message| small(message).color(palette.strong));
        ui.add(Label::new(text).truncate());
    }
}
