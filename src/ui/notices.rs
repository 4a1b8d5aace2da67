//! Banners under the toolbar: what went wrong, and the buttons that put it right.

use std::path::PathBuf;

use eframe::egui::{Align, Frame, Layout, Margin, Panel, ScrollArea, Ui};

use super::panes::Tab;
use super::prefs::Prefs;
use super::session::{Origin, Session, State};
use super::theme::palette;
use super::widgets::{self, Icon};
use super::{Action, Cx, format};
use crate::engine::Inventory;

const MOST_SHOWN: usize = 3;
/// So much of a failed program's output is repeated in its banner.
const LAST_WORDS_LINES: usize = 3;

pub struct Notice {
    is_problem: bool,
    text: String,
    buttons: Vec<(&'static str, Action)>,
}

impl Notice {
    pub fn problem(text: String) -> Self {
        Self { is_problem: true, text, buttons: Vec::new() }
    }

    pub fn caution(text: String) -> Self {
        Self { is_problem: false, ..Self::problem(text) }
    }

    pub fn orphan(path: PathBuf) -> Self {
        let size = format::bytes(path.metadata().map_or(0, |file| file.len()));
        Self::caution(format!(
            "An earlier window ended without closing, and left a recording of {size} that was not saved."
        ))
        .with("Recover", Action::Recover(path.clone()))
        .with("Discard", Action::Discard(path))
    }

    fn with(mut self, button: &'static str, action: Action) -> Self {
        self.buttons.push((button, action));
        self
    }

    /// Returns whether it has been dealt with.
    fn show(&mut self, ui: &mut Ui, id: usize, can_dismiss: bool, actions: &mut Vec<Action>) -> bool {
        let colour = if self.is_problem { palette(ui).problem } else { palette(ui).caution };
        let frame = Frame::new().fill(palette(ui).tint(colour, 0.16)).inner_margin(Margin::symmetric(12, 6));
        let contents = |ui: &mut Ui| {
            let mut done = can_dismiss && widgets::quiet_button(ui, Icon::Close, "Dismiss").clicked();
            let clicked = self.buttons.iter().rposition(|(name, _)| ui.button(*name).clicked());
            actions.extend(clicked.map(|index| self.buttons.remove(index).1));
            done |= clicked.is_some();
            ui.with_layout(Layout::top_down(Align::Min), |ui| {
                ui.add_space(5.0);
                ui.set_max_height(110.0);
                ScrollArea::vertical().min_scrolled_height(0.0).auto_shrink([false, true]).show(ui, |ui| {
                    ui.add(widgets::prose(ui, &self.text, palette(ui).strong).selectable(true));
                });
            });
            done
        };
        let panel = Panel::top(("notice", id)).frame(frame).resizable(false);
        panel
            .show(ui, |ui| {
                ui.horizontal_top(|ui| ui.with_layout(Layout::right_to_left(Align::Min), contents).inner)
                    .inner
            })
            .inner
    }
}

/// Shows what is wrong just now, and then the notices that have yet to be dismissed.
pub fn banners(
    ui: &mut Ui,
    cx: &mut Cx,
    trouble: Option<Notice>,
    write_error: Option<&std::io::Error>,
    notices: &mut Vec<Notice>,
) {
    let unwritten = write_error.map(|error| {
        Notice::caution(format!(
            "The recording is no longer being written to disk ({error}). It goes on in memory, where \
                 old detail is dropped."
        ))
    });
    for (id, notice) in [trouble, unwritten].into_iter().enumerate() {
        notice.map(|mut notice| notice.show(ui, id, false, cx.actions));
    }
    notices.drain(..notices.len().saturating_sub(MOST_SHOWN));
    let mut ids = 2..;
    notices.retain_mut(|notice| !notice.show(ui, ids.next().unwrap_or_default(), true, cx.actions));
}

/// What is wrong with the producer right now.
pub fn trouble(cx: &Cx, session: &Session, prefs: &Prefs, devices: Option<&Inventory>) -> Option<Notice> {
    let state = cx.store.live().state.clone();
    let has_no_device = devices.is_some_and(|inventory| inventory.devices.is_empty());
    Some(match (&session.origin, state) {
        (Origin::Pipeline(_), State::Failed(reason)) => {
            let notice = Notice::problem(format::sentence(&reason)).with("Try again", Action::RestartWorker);
            if has_no_device && prefs.pipeline.device.as_deref() != Some(crate::engine::REFERENCE) {
                notice.with("Use the CPU reference", Action::UseReference)
            } else {
                notice.with("Reset the pipeline", Action::ResetPipeline)
            }
        }
        (Origin::Pipeline(_), State::Died(reason)) => {
            Notice::problem(format::sentence(&reason)).with("Restart the worker", Action::RestartWorker)
        }
        (Origin::Pipeline(_), State::SourceEnded) => Notice::caution(
            "The source has ended. Choose another, or switch on Loop in the Source menu.".into(),
        ),
        (Origin::Pipeline(_), State::Running)
            if prefs.tab != Tab::Editor && cx.store.live().refused.is_some() =>
        {
            Notice::caution("A kernel was refused, so the last chain that worked keeps running.".into())
                .with("Show why", Action::ShowTab(Tab::Editor))
        }
        (Origin::Pipeline(pipeline), _) => {
            let text = format!(
                "No frame has come for {} s. A compiler may be slow, or a kernel or the source may be \
                     stuck.",
                pipeline.stalled_for()?.as_secs()
            );
            let own = prefs.pipeline.ops.0.iter().filter(|op| op.is_kernel());
            let text = own.fold(text, |text, op| format!("{text} The chain runs your `{}`.", op.label()));
            Notice::caution(text).with("Restart the worker", Action::RestartWorker)
        }
        (Origin::Trace(_), State::Died(reason)) => {
            Notice::problem(format::sentence(&reason)).with("Change the command", Action::AskTrace)
        }
        (_, State::Died(reason)) => Notice::problem(format::sentence(&reason)),
        (_, State::Ended) if cx.capture.threads.is_empty() => {
            let why = cx.capture.notes.last().map(|note| format::sentence(&note.text));
            let mut text = why.unwrap_or("No OpenCL call was recorded.".into());
            let live = cx.store.live();
            if cx.capture.end.as_ref()?.exit_status.is_some_and(|status| status != 0) {
                for line in live.printed.range(live.printed.len().saturating_sub(LAST_WORDS_LINES)..) {
                    text += &format!("\n`{}`", line.replace('`', "'"));
                }
            }
            Notice::caution(text)
                .with("Show its output", Action::ShowTab(Tab::Log))
                .with("Change the command", Action::AskTrace)
        }
        _ => return None,
    })
}
