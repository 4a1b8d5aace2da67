//! The presets and switches that decide how the host drives the device.

use eframe::egui::{Key, Label, RichText, TextEdit, Ui};

use crate::engine::{SWITCHES, Strategy, Switch};
use crate::ui::theme::palette;
use crate::ui::widgets;

const PRESET_HELP: [&str; Strategy::PRESETS.len()] = [
    "Everything is made anew in every frame, and every op is waited for: a first attempt at OpenCL.",
    "As OpenCV does it: programs are kept, while kernel objects and buffers are made for every call.",
    "The fast path: nothing is made twice, and transfers overlap kernels.",
];
const OTHER_SIZE: &str = "other size…";

#[derive(Default)]
pub struct StrategyPanel {
    /// A work-group size that is being typed, and why it was refused.
    typed: Option<(String, Option<String>)>,
}

impl StrategyPanel {
    /// `shared_memory` is whether the device works in the host's memory, once that is known.
    pub fn show(&mut self, ui: &mut Ui, strategy: &mut Strategy, shared_memory: Option<bool>) {
        let help = "How the host drives the device. Each switch changes what the code really does, and none \
                    changes the picture.";
        widgets::heading(ui, "Strategy", help, |ui| {
            if strategy.preset_name().is_none() {
                ui.weak("custom");
            }
        });
        let presets: Vec<_> =
            Strategy::PRESETS.iter().zip(PRESET_HELP).map(|(&(name, _), help)| (name, help)).collect();
        let current = Strategy::PRESETS.iter().position(|(_, preset)| preset == strategy);
        if let Some(index) = widgets::segmented(ui, &presets, current, ui.available_width()) {
            *strategy = Strategy::PRESETS[index].1;
        }
        ui.add_space(2.0);
        ui.spacing_mut().item_spacing.y = 3.0;
        let in_effect = shared_memory.map(|shared| strategy.in_effect(shared));
        for switch in SWITCHES {
            let value = switch.value(strategy);
            let effective =
                in_effect.map(|in_effect| switch.value(&in_effect)).filter(|effective| *effective != value);
            let picked = ui.horizontal(|ui| row(ui, &switch, &value, effective)).inner;
            match picked {
                Some(OTHER_SIZE) => self.typed = Some((String::new(), None)),
                Some(value) => strategy.set(switch.name, value).expect("a switch takes its own values"),
                None => {}
            }
            if switch.name == "local" {
                self.size_field(ui, strategy);
            }
        }
    }

    fn size_field(&mut self, ui: &mut Ui, strategy: &mut Strategy) {
        let Some((text, refusal)) = &mut self.typed else { return };
        let field =
            TextEdit::singleline(text).hint_text("WIDTHxHEIGHT, then Enter").desired_width(f32::INFINITY);
        let response = ui.add(field).accessible_name("Work-group size");
        if let Some(refusal) = refusal {
            ui.add(Label::new(RichText::new(&*refusal).small().color(palette(ui).problem)).wrap());
        }
        if response.lost_focus() {
            let entered = ui.input(|input| input.key_pressed(Key::Enter));
            *refusal =
                entered.then(|| strategy.set("local", text).err()).flatten().map(|error| error.to_string());
            if refusal.is_none() {
                self.typed = None;
                return;
            }
        }
        if !response.has_focus() {
            response.request_focus();
        }
    }
}

fn row(ui: &mut Ui, switch: &Switch, value: &str, effective: Option<String>) -> Option<&'static str> {
    widgets::row_label(ui, switch.name, 62.0).on_hover_text(switch.help);
    if let ([first, second], None) = (switch.values, &effective) {
        let current = switch.values.iter().position(|&option| option == value);
        let picked = ui.push_id(switch.name, |ui| {
            widgets::segmented(
                ui,
                &[(first, switch.help), (second, switch.help)],
                current,
                ui.available_width(),
            )
        });
        return picked.inner.map(|index| switch.values[index]);
    }
    let values = [switch.values, if switch.name == "local" { &[OTHER_SIZE] } else { &[] }].concat();
    let (shown, help) = match effective {
        Some(effective) => (
            format!("{value} → {effective}"),
            format!("{}\n\nWith the other settings on this device, {effective} is in effect.", switch.help),
        ),
        None => (value.into(), switch.help.into()),
    };
    let (picked, response) = widgets::pick(ui, switch.name, &shown, &values);
    response.on_hover_text(help);
    picked
}
