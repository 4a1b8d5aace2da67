//! The window's own dialogs: a typed path, a program to trace, a listing and the help.

mod trace;

use std::path::PathBuf;

use eframe::egui::{Align, Context, Frame, Id, Key, Layout, Modal, TextEdit, Ui};

pub use trace::TraceForm;

use super::listing::Listing;
use super::purpose::Purpose;
use super::{Action, keys, widgets};

const WIDTH_PX: f32 = 560.0;

pub enum Dialog {
    Path(Purpose, String),
    /// With the reason why the last try failed.
    Trace(Option<String>),
    Listing(Listing),
    Help,
}

impl Dialog {
    pub fn path(purpose: Purpose) -> Self {
        let suggestion = purpose.file_name().and_then(|name| std::path::absolute(name).ok());
        Self::Path(purpose, suggestion.map_or(String::new(), |path| path.display().to_string()))
    }

    /// Returns whether to close it.
    pub fn show(&mut self, ctx: &Context, form: &mut TraceForm, actions: &mut Vec<Action>) -> bool {
        let modal =
            Modal::new(Id::unique(std::mem::discriminant(self))).frame(Frame::window(&ctx.global_style()));
        let shown = modal.show(ctx, |ui| match self {
            Self::Path(purpose, text) => typed_path(ui, purpose, text, actions),
            Self::Trace(refusal) => form.show(ui, refusal, actions),
            Self::Listing(listing) => listing.dialog(ui, |purpose| actions.push(Action::Ask(purpose))),
            Self::Help => keys::help(ui),
        });
        shown.inner || shown.should_close()
    }
}

/// A field that takes the keyboard when nothing has it. Returns whether Enter was pressed in it.
fn field(ui: &mut Ui, name: &str, text: &mut String, hint: &str) -> bool {
    let response =
        ui.add(TextEdit::singleline(text).hint_text(hint).desired_width(f32::INFINITY)).accessible_name(name);
    let entered = response.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
    // After Enter it keeps the keyboard, so that a mistake can be mended at once.
    if entered || ui.memory(|memory| memory.focused().is_none()) {
        response.request_focus();
    }
    entered
}

/// Returns whether the main button, and whether Cancel, was clicked.
fn buttons(ui: &mut Ui, main: &str) -> (bool, bool) {
    ui.add_space(6.0);
    let both = |ui: &mut Ui| (widgets::primary_button(ui, main).clicked(), ui.button("Cancel").clicked());
    ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), both).inner).inner
}

fn typed_path(ui: &mut Ui, purpose: &Purpose, text: &mut String, actions: &mut Vec<Action>) -> bool {
    ui.set_width(WIDTH_PX);
    ui.heading(purpose.title());
    let hint = if matches!(purpose, Purpose::Open) {
        "A path, or a source such as scene:641x479:rgb or camera:0"
    } else {
        "A path"
    };
    let entered = field(ui, "Path", text, hint);
    let path = as_path(text);
    let verb = match purpose.file_name() {
        None => "Open",
        Some(_) if path.is_file() => "Replace",
        Some(_) => "Save",
    };
    let (clicked, cancelled) = buttons(ui, verb);
    let is_chosen = (entered || clicked) && !path.as_os_str().is_empty();
    actions.extend(is_chosen.then(|| Action::Use(purpose.clone(), path)));
    is_chosen || cancelled
}

/// As people paste paths: with spaces or quotes around them, or from the home folder.
fn as_path(text: &str) -> PathBuf {
    let text = text.trim();
    let text = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(text);
    let in_home = text.strip_prefix("~/").or((text == "~").then_some("")).zip(dirs::home_dir());
    in_home.map_or(text.into(), |(rest, home)| home.join(rest))
}
