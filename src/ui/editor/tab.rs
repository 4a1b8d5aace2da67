//! The Editor tab's bar and its two halves.

use eframe::egui::{Align, Button, Frame, Label, Layout, Margin, Panel, RichText, ScrollArea, Ui};

use super::{Editor, Request, binding, code};
use crate::engine::Settings;
use crate::ops::OpSpec;
use crate::ops::user::{EXAMPLES, Source, copy_of_built_in};
use crate::picture::Format;
use crate::record::DeviceKind;
use crate::ui::purpose::Purpose;
use crate::ui::session::State;
use crate::ui::theme::palette;
use crate::ui::{Action, Cx, format, widgets};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Pane {
    #[default]
    Binding,
    Variants,
    Tune,
}

const PANES: [(Pane, &str, &str); 3] = [
    (Pane::Binding, "Binding", "What each argument gets, and how the kernel is launched"),
    (Pane::Variants, "Variants", "This op's time and resources, beside another's"),
    (Pane::Tune, "Tune", "Find the best work-group size and -D values"),
];

impl Editor {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, settings: &mut Settings) {
        let index = self.index(&settings.ops);
        widgets::strip(ui, 760.0, |ui| self.bar(ui, cx, settings, index));
        let Some(index) = index else {
            return widgets::empty_state(
                ui,
                "No op yet",
                "Drop a .cl file on the window, or add an example.",
            );
        };
        let frame = Frame::new().inner_margin(Margin { left: 10, ..Margin::ZERO });
        let width = (ui.available_width() * 0.42).min(620.0);
        let panel = Panel::right("pane").frame(frame).resizable(false).show_separator_line(false);
        let area = ScrollArea::vertical().id_salt(self.pane as usize).auto_shrink(false);
        panel.exact_size(width).show(ui, |ui| {
            area.min_scrolled_height(0.0).show(ui, |ui| {
                ui.set_max_width(width - 24.0);
                self.pane(ui, settings, index);
            })
        });
        let refusal = refusal(cx);
        match self.document(&settings.ops) {
            Some(document) => {
                if code::show(ui, document, refusal.as_deref())
                    && let Err(error) = document.keep_draft()
                {
                    cx.actions.push(Action::Done(format!(
                        "Cannot keep a draft of the text ({error}): save it before you close the window."
                    )));
                }
            }
            None if settings.ops.0[index].is_kernel() => {
                widgets::empty_state(ui, "The file cannot be read", "It is opened as soon as it can be.")
            }
            None => built_in(ui, cx, &settings.ops.0[index], index),
        }
    }

    fn pane(&mut self, ui: &mut Ui, settings: &mut Settings, index: usize) {
        let op = &mut settings.ops.0[index];
        match (self.pane, self.reading(op)) {
            (Pane::Binding, Some(reading)) => binding::table(ui, reading, op),
            (Pane::Binding, None) => {
                widgets::small(
                    ui,
                    "A built-in op binds its own arguments. Variants and Tune work on it too.",
                );
            }
            (Pane::Variants, _) => self.trials.variants(ui, settings, index),
            (Pane::Tune, _) => self.trials.tuning(ui, settings, index),
        }
    }

    fn bar(&mut self, ui: &mut Ui, cx: &mut Cx, settings: &Settings, index: Option<usize>) {
        let name = |op: &OpSpec| op.file().map_or(op.name.clone(), Source::name_of);
        let mut ask = |request| cx.actions.push(request);
        if let Some(op) = index.map(|index| &settings.ops.0[index]) {
            let shown =
                self.document(&settings.ops).map_or(name(op), |document| Source::name_of(&document.path));
            widgets::dropdown(ui, shown, |ui| {
                for (index, op) in settings.ops.0.iter().enumerate() {
                    let headers = self.reading(op).into_iter().flat_map(|reading| reading.files().skip(1));
                    let names: Vec<_> = [name(op)]
                        .into_iter()
                        .chain(headers.map(|file| format!("    {}", Source::name_of(file))))
                        .collect();
                    for (file, name) in names.into_iter().enumerate() {
                        widgets::entry(ui, &name, "", "").then(|| self.chosen = (Some(index), file));
                    }
                }
            })
            .on_hover_text(op.file().map_or("The op to work on".into(), |file| file.display().to_string()));
        }
        widgets::dropdown(ui, "Add kernel", |ui| {
            if widgets::entry(ui, "New kernel", "", "One that copies its input, to start from") {
                ask(Action::Editor(super::new_kernel()));
            }
            widgets::entry(ui, "From a file…", "", "").then(|| ask(Action::Ask(Purpose::OpenKernel)));
            ui.separator();
            for (name, text) in EXAMPLES {
                let about = text.split("\n//\n").next().unwrap_or_default();
                if widgets::entry(ui, name, "", &about.replace("// ", "").replace('\n', " ")) {
                    ask(Action::Editor(Request::Create {
                        name: name.into(),
                        text: text.into(),
                        replacing: None,
                    }));
                }
            }
        });
        let pane = self.pane;
        if let Some(document) = self.document(&settings.ops) {
            for (text, help, request) in [
                ("Save and run", "Ctrl+S", Request::Save),
                ("Revert", "Go back to what the file holds", Request::Revert),
            ] {
                ui.add_enabled(document.is_unsaved(), Button::new(text))
                    .on_hover_text(help)
                    .clicked()
                    .then(|| ask(Action::Editor(request)));
            }
            ui.button("Save as…").clicked().then(|| ask(Action::Ask(Purpose::SaveKernel)));
            if pane == Pane::Variants
                && ui
                    .button("Keep as B")
                    .on_hover_text("Keeps the saved kernel, to measure later edits against")
                    .clicked()
            {
                ask(Action::Editor(Request::Freeze));
            }
            let note = match (document.is_in_conflict, document.is_unsaved()) {
                (true, _) => "The file changed elsewhere: Save replaces it",
                (false, true) => "Not saved, so not running",
                (false, false) => "",
            };
            ui.add(Label::new(RichText::new(note).small().color(palette(ui).caution)));
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            widgets::choice(ui, &mut self.pane, &PANES)
        });
    }
}

/// Why the file on show does not run.
fn refusal(cx: &Cx) -> Option<String> {
    let live = cx.store.live();
    match (&live.refused, &live.state) {
        (Some(why), _) => Some(format!("The last good kernel keeps running, because {why}")),
        (None, State::Failed(why)) => Some(format::sentence(why)),
        (None, _) => None,
    }
}

fn built_in(ui: &mut Ui, cx: &mut Cx, op: &OpSpec, index: usize) {
    // A merged stage starts with its first op's input.
    let stages = cx.store.live().stages.clone();
    let stage = stages.iter().find(|stage| stage.label.split('+').any(|label| label == op.label()));
    let is_first = |stage: &&crate::engine::worker::StageInfo| stage.label.starts_with(&op.label());
    let format = stage.filter(is_first).map_or(Format::Rgb, |stage| stage.input.format);
    let is_gpu = cx.capture.main_device().is_some_and(|device| device.kind == DeviceKind::Gpu);
    widgets::empty_state(
        ui,
        &format!("{} is built in", op.name),
        "Drop a .cl file on the window, add an example, or start from this op's kernel.",
    );
    ui.vertical_centered(|ui| {
        if widgets::primary_button(ui, "Edit a copy").clicked() {
            cx.actions.push(match copy_of_built_in(op, format, is_gpu) {
                Ok(text) => Action::Editor(Request::Create {
                    name: format!("{}.cl", op.name),
                    text,
                    replacing: Some(index),
                }),
                Err(error) => Action::Done(format::sentence(&error.to_string())),
            });
        }
    });
}
