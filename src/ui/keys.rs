//! Keyboard shortcuts, and the help that lists them.

use eframe::egui::{Align, Context, Grid, Key, Label, Modifiers, Popup, RichText, ScrollArea, Ui};

use super::action::Request;
use super::panes::{Enlarged, GROUPS, Tab};
use super::purpose::Purpose;
use super::{Action, Cx, timeline, widgets};
use crate::capture::Share;
use crate::engine::Playback;
use crate::export::Kind;
use crate::record::Span;
use crate::wording;

const HELP: [(&str, &[(&str, &str)]); 3] = [
    (
        "Timeline",
        &[
            ("Wheel, W, S", "Zoom at the pointer"),
            ("Drag, Shift+wheel, A, D", "Pan"),
            ("Shift+drag, or drag the ruler", "Mark a range"),
            ("Double-click, F", "Fit the selection"),
            ("Home, End", "Show everything, follow the live run"),
            ("←, →", "Previous and next frame"),
            ("M", "Slowest frame, then the next slowest"),
            ("Ctrl+F", "Search"),
            ("N, Shift+N", "Next and previous match"),
            ("Esc", "Clear the search, selection or range"),
        ],
    ),
    (
        "Pipeline",
        &[
            ("Space", "Pause or resume"),
            ("Full stop", "One more frame"),
            ("P", "Paced or flat out"),
            ("Ctrl+Z, Ctrl+Shift+Z", "Undo and redo a change of settings"),
        ],
    ),
    (
        "Window",
        &[
            ("O, 1 to 9, 0", "The overview, and the other tabs"),
            ("Z", "Enlarge the tabs, or go back"),
            ("Ctrl+O, Ctrl+L", "Open a file, type its path"),
            ("Ctrl+T", "Trace a program"),
            ("Ctrl+S", "Save the capture or the kernel"),
            ("Ctrl+E", "Export the frames as CSV"),
            ("Ctrl+plus, minus, 0", "Scale the window"),
            ("F1", "This help"),
        ],
    ),
];

/// `edits` says that the Editor has a kernel on show.
pub fn shortcuts(ctx: &Context, cx: &mut Cx, playback: Playback, edits: bool) {
    let pressed = |modifiers, key| ctx.input_mut(|input| input.consume_key(modifiers, key));
    if edits && pressed(Modifiers::COMMAND, Key::S) {
        cx.actions.push(Action::Editor(Request::Save));
    }
    for (modifiers, key, action) in [
        (Modifiers::COMMAND, Key::O, Action::Ask(Purpose::Open)),
        (Modifiers::COMMAND, Key::L, Action::Type(Purpose::Open)),
        (Modifiers::COMMAND, Key::T, Action::AskTrace),
        (Modifiers::COMMAND, Key::S, Action::Ask(Purpose::SaveCapture)),
        (Modifiers::COMMAND, Key::E, Action::Ask(Purpose::Export(Kind::FramesCsv))),
        (Modifiers::NONE, Key::F1, Action::Help),
    ] {
        if pressed(modifiers, key) {
            cx.actions.push(action);
        }
    }
    if pressed(Modifiers::COMMAND, Key::F) {
        cx.actions.push(Action::ShowTab(Tab::Timeline));
        ctx.memory_mut(|memory| memory.request_focus(timeline::search_id()));
    }
    // A control that was reached with Tab keeps the plain keys for itself.
    if ctx.memory(|memory| memory.focused().is_some()) || Popup::is_any_open(ctx) {
        return;
    }
    let (capture, focus) = (cx.capture, &mut *cx.focus);
    let plain = |key| pressed(Modifiers::NONE, key);
    if cx.offers.editing {
        if plain(Key::Space) {
            cx.actions.push(Action::TogglePause);
        }
        if plain(Key::Period) {
            cx.actions.push(Action::Step);
        }
        // The one with Shift comes first, since the other would take it too.
        if pressed(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z) || pressed(Modifiers::COMMAND, Key::Y) {
            cx.actions.push(Action::Redo);
        }
        if pressed(Modifiers::COMMAND, Key::Z) {
            cx.actions.push(Action::Undo);
        }
        if plain(Key::P) {
            cx.actions.push(Action::Play(Playback { paced: !playback.paced, ..playback }));
        }
    }
    for (key, by) in [(Key::ArrowLeft, -1), (Key::ArrowRight, 1)] {
        plain(key).then(|| focus.step_frame(capture, by));
    }
    for (modifiers, by) in [(Modifiers::SHIFT, -1), (Modifiers::NONE, 1)] {
        (focus.spotlight.is_some() && pressed(modifiers, Key::N)).then(|| focus.pending_step = Some(by));
    }
    if plain(Key::Z) {
        cx.actions.push(Action::Enlarge(Enlarged::Tabs));
    }
    plain(Key::F).then(|| focus.fit_selection(capture));
    plain(Key::M).then(|| focus.jump_to_slowest(capture));
    plain(Key::Home).then(|| focus.fit(Span::new(0, capture.now)));
    (cx.live && plain(Key::End)).then(|| focus.follow());
    plain(Key::Escape).then(|| focus.back_out());
    for &tab in GROUPS.iter().flat_map(|group| group.tabs) {
        if Key::from_name(tab.words().2).is_some_and(plain) {
            cx.actions.push(Action::ShowTab(tab));
        }
    }
}

/// Returns whether to close it.
pub fn help(ui: &mut Ui) -> bool {
    ui.set_width(840.0_f32.min(ui.ctx().content_rect().width() - 60.0));
    let mut close = false;
    widgets::heading(ui, "Help", "", |ui| close = ui.button("Close").clicked());
    ui.spacing_mut().interact_size.y = 16.0;
    ScrollArea::vertical().max_height(ui.ctx().content_rect().height() - 120.0).show(ui, |ui| {
        ui.columns_const(|[keys, shares]| {
            Grid::new("keys").spacing([14.0, 3.0]).show(keys, |ui| {
                for (section, entries) in HELP {
                    ui.label(widgets::title(ui, section));
                    ui.end_row();
                    for (keys, meaning) in entries {
                        ui.weak(*keys);
                        ui.label(*meaning);
                        ui.end_row();
                    }
                }
            });
            shares.label(widgets::title(shares, "Where a frame's time goes"));
            shares.add(
                Label::new(
                    "Each instant of a frame counts once, in one of these shares, so they add up to the frame's \
                     time. It is the time in which:",
                )
                .halign(Align::Min),
            );
            widgets::facts(shares, "shares", |ui| {
                for share in Share::ALL {
                    widgets::share_entry(ui, share);
                    ui.label(RichText::new(wording::meaning_of(share)).weak());
                    ui.end_row();
                }
            });
        });
    });
    close
}
