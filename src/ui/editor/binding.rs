//! The binding table, and the controls for a kernel's own numbers.

use eframe::egui::{DragValue, Label, RichText, TextEdit, Ui};

use super::Reading;
use crate::ops::OpSpec;
use crate::ops::user::{Origin, Row};
use crate::ui::theme::palette;
use crate::ui::{format, widgets};

const NAME_PX: f32 = 84.0;
const ORIGIN_PX: f32 = 62.0;

/// No value leaves the parameter to the file, or to inference.
pub fn assign(op: &mut OpSpec, key: &str, value: &str) {
    match op.params.iter().position(|(name, _)| name == key) {
        Some(at) if value.is_empty() => drop(op.params.remove(at)),
        Some(at) => op.params[at].1 = value.into(),
        None => op.params.extend((!value.is_empty()).then(|| (key.into(), value.into()))),
    }
}

pub fn table(ui: &mut Ui, reading: &Reading, op: &mut OpSpec) {
    (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (2.0, 19.0);
    let complain = |ui: &mut Ui, text: &str| {
        ui.add(Label::new(RichText::new(text).small().color(palette(ui).problem)).wrap())
    };
    if reading.kernels.len() > 1 || (reading.table.is_err() && op.get("name").is_some()) {
        ui.horizontal(|ui| {
            widgets::row_label(ui, "name", NAME_PX);
            let names: Vec<_> = reading.kernels.iter().map(String::as_str).collect();
            if let Some(name) = widgets::pick(
                ui,
                "Kernel",
                reading.table.as_ref().map_or("Choose a kernel", |table| &table.kernel),
                &names,
            )
            .0
            {
                op.params.retain(|(key, _)| key == "file" || key == "options");
                assign(op, "name", name);
            }
        });
    }
    let table = match &reading.table {
        Ok(table) => table,
        Err(error) => {
            complain(ui, &format::sentence(&error.to_string()));
            ui.horizontal(|ui| {
                widgets::row_label(ui, "options", NAME_PX);
                field(ui, "options", op.get("options").unwrap_or_default(), f32::INFINITY)
                    .map(|value| assign(op, "options", &value))
            });
            return;
        }
    };
    for key in table.strangers(&reading.op) {
        ui.horizontal(|ui| {
            ui.button(format!("Remove {key}")).clicked().then(|| assign(op, key, ""));
            complain(ui, "The kernel has no such argument.");
        });
    }
    for (title, rows, are_typed) in [
        (format!("Arguments of {}", table.kernel), &table.arguments, true),
        ("Launch".into(), &table.settings, false),
    ] {
        ui.label(widgets::title(ui, title));
        for row in rows {
            ui.horizontal(|ui| {
                widgets::row_label(ui, &row.key, NAME_PX).on_hover_text(&row.about);
                if are_typed {
                    widgets::row_label(ui, &row.about, ui.available_width() * 0.36);
                }
                if let Some(value) = field(ui, &row.key, &row.value, ui.available_width() - ORIGIN_PX) {
                    assign(op, &row.key, &value);
                }
                let (word, colour, help) = match row.origin {
                    Origin::Given => {
                        ("yours", palette(ui).accent, "Empty the field to have it inferred again.")
                    }
                    Origin::File => ("file", palette(ui).weak, "From a `// clscope:` comment in the file."),
                    Origin::Inferred => (
                        "inferred",
                        palette(ui).weak,
                        "From types, names and the kernel's code. Type to correct it.",
                    ),
                    Origin::Unset if row.value.is_empty() => return,
                    Origin::Unset => ("not set", palette(ui).caution, "Nothing says what this should be."),
                    Origin::Unclear(_) => {
                        ("needed", palette(ui).problem, "The kernel cannot run without it.")
                    }
                };
                ui.label(RichText::new(word).small().color(colour)).on_hover_text(help);
            });
            if let Origin::Unclear(question) = &row.origin {
                complain(ui, &format::sentence(question));
            }
        }
    }
}

/// Gives what was typed once the field is left, so that half a value is never run.
fn field(ui: &mut Ui, name: &str, value: &str, width: f32) -> Option<String> {
    let id = ui.make_persistent_id(("typed", name));
    let mut text = ui.data_mut(|data| data.remove_temp::<String>(id)).unwrap_or_else(|| value.into());
    let edit = TextEdit::singleline(&mut text).id_salt(name).desired_width(width);
    let response = ui.add(edit).accessible_name(format!("Value of {name}"));
    if response.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, text.clone()));
    }
    (response.lost_focus() && text != value).then(|| text.trim().into())
}

/// Returns the parameter that was changed, with its value.
pub fn controls(ui: &mut Ui, reading: &Reading) -> Option<(String, String)> {
    let mut changed = None;
    for Row { key, about, value, control, .. } in &reading.table.as_ref().ok()?.arguments {
        let Some((is_whole, mut number)) = control.zip(value.trim_end_matches('f').parse::<f64>().ok())
        else {
            continue;
        };
        ui.horizontal(|ui| {
            widgets::row_label(ui, key, 66.0).on_hover_text(about);
            let speed = if is_whole { 0.1 } else { (number.abs() * 0.01).max(0.001) };
            let spell =
                move |number: f64| if is_whole { number.round().to_string() } else { number.to_string() };
            let drag = DragValue::new(&mut number)
                .speed(speed)
                .update_while_editing(false)
                .custom_formatter(|number, _| spell(number));
            let drag = if is_whole { drag.fixed_decimals(0) } else { drag };
            if ui
                .add(drag.min_size([ui.available_width(), 0.0].into()))
                .accessible_name(format!("kernel {key}"))
                .changed()
            {
                changed = Some((key.clone(), spell(number)));
            }
        });
    }
    changed
}
