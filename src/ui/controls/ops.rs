//! The chain of ops: add, remove, reorder and tune while it runs.

use eframe::egui::{
    Align, Align2, AtomExt, Button, DragValue, Label, Layout, Margin, RichText, ScrollArea, Ui,
};

use crate::engine::worker::StageInfo;
use crate::ops::{Chain, KINDS, OpSpec, Param, ParamKind, user};
use crate::ui::Action;
use crate::ui::editor::new_kernel;
use crate::ui::purpose::Purpose;
use crate::ui::widgets::{self, Icon, quiet_button};

#[derive(Default)]
pub struct OpsPanel {
    /// The op whose last change was refused, and why.
    refusal: Option<(usize, String)>,
    /// The op that cannot take what comes before it, and why.
    pub misplaced: Option<(usize, String)>,
}

enum Edit {
    Swap(usize),
    Remove(usize),
    Set(usize, String, String),
}

/// Draws the inside of a `kernel` op's card, and returns the parameter that was changed, with its value.
type KernelCard<'a> = &'a mut dyn FnMut(&mut Ui, usize, &OpSpec) -> Option<(String, String)>;

impl OpsPanel {
    /// Returns what it takes to add a kernel of the user's, if that is asked for.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        chain: &mut Chain,
        stages: &[StageInfo],
        kernel: KernelCard,
    ) -> Option<Action> {
        let mut asked = None;
        widgets::heading(ui, "Ops", "What is done to every frame, from top to bottom.", |ui| {
            add_menu(ui, chain, &mut asked)
        });
        if chain.0.is_empty() {
            ui.weak("Frames only go to the device and back. Add an op to give it work.");
        }
        let (mut edit, mut stages) = (None, stages.iter().peekable());
        for (index, op) in chain.0.iter().enumerate() {
            while let Some(stage) = stages.next_if(|stage| stage.inserted) {
                widgets::small(ui, format!("  + {} conversion", stage.label))
                    .on_hover_text("Put in because the next op needs that format.");
            }
            // A merged stage is named by its ops, and an op that changes nothing has no stage.
            stages.next_if(|stage| stage.label.ends_with(&op.label()));
            let complaint =
                self.refusal.iter().chain(&self.misplaced).find(|(refused, _)| *refused == index).cloned();
            ui.push_id(index, |ui| {
                let mut frame =
                    widgets::card(ui).inner_margin(Margin { left: 8, right: 5, top: 2, bottom: 3 });
                if complaint.is_some() {
                    frame.stroke.color = ui.visuals().error_fg_color;
                }
                frame.show(ui, |ui| {
                    ui.spacing_mut().item_spacing.y = 2.0;
                    edit = card(ui, index, op, chain.0.len(), kernel).or(edit.take());
                    if let Some((_, why)) = complaint {
                        ui.add(
                            Label::new(RichText::new(why).small().color(ui.visuals().error_fg_color)).wrap(),
                        );
                    }
                });
            });
        }
        let Some(edit) = edit else { return asked };
        self.refusal = None;
        match edit {
            Edit::Swap(first) => chain.0.swap(first, first + 1),
            Edit::Remove(index) => drop(chain.0.remove(index)),
            Edit::Set(index, name, value) => {
                self.refusal = chain.0[index].set(&name, &value).err().map(|error| (index, error.to_string()))
            }
        }
        asked
    }
}

fn add_menu(ui: &mut Ui, chain: &mut Chain, asked: &mut Option<Action>) {
    widgets::dropdown(ui, "Add op", |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        ScrollArea::vertical().max_height(ui.ctx().content_rect().height() - 140.0).show(ui, |ui| {
            if widgets::entry(ui, "New kernel", "", "Write your own, starting from one that copies its input")
            {
                *asked = Some(Action::Editor(new_kernel()));
            }
            if widgets::entry(ui, "Kernel from a file…", "", "Your own .cl file") {
                *asked = Some(Action::Ask(Purpose::OpenKernel));
            }
            ui.separator();
            for kind in KINDS {
                let name = kind.name.atom_size([88.0, 15.0].into()).atom_align(Align2::LEFT_CENTER);
                let button = Button::new((name, RichText::new(kind.summary).small().weak()));
                if ui.add(button).accessible_name(format!("Add {}", kind.name)).clicked() {
                    chain.0.push(OpSpec::new(kind));
                    ui.close();
                }
            }
        });
    });
}

fn card(ui: &mut Ui, index: usize, op: &OpSpec, count: usize, kernel: KernelCard) -> Option<Edit> {
    let (kind, mut edit) = (op.kind().ok(), None);
    ui.horizontal(|ui| {
        ui.label(widgets::title(ui, &op.name)).on_hover_text(kind.map_or(user::SUMMARY, |kind| kind.summary));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            let buttons = [
                (Icon::Close, format!("Remove {}", op.name), Some(Edit::Remove(index))),
                (
                    Icon::Down,
                    format!("Move {} down", op.name),
                    (index + 1 < count).then_some(Edit::Swap(index)),
                ),
                (Icon::Up, format!("Move {} up", op.name), index.checked_sub(1).map(Edit::Swap)),
            ];
            for (icon, name, change) in buttons {
                if ui.add_enabled_ui(change.is_some(), |ui| quiet_button(ui, icon, &name)).inner.clicked() {
                    edit = change;
                }
            }
        });
    });
    ui.spacing_mut().interact_size.y = 20.0;
    ui.spacing_mut().button_padding.y = 1.0;
    let Some(kind) = kind else {
        return kernel(ui, index, op).map(|(name, value)| Edit::Set(index, name, value)).or(edit);
    };
    for param in kind.params {
        ui.horizontal(|ui| {
            widgets::row_label(ui, param.name, 66.0)
                .on_hover_text(format!("{} Use {}.", param.help, param.kind));
            if let Some(value) = control(ui, kind.name, param, op.get(param.name).unwrap_or(param.default)) {
                edit = Some(Edit::Set(index, param.name.into(), value));
            }
        });
    }
    edit
}

/// Returns the new value, as a chain would spell it.
fn control(ui: &mut Ui, op: &str, param: &Param, value: &str) -> Option<String> {
    let name = format!("{op} {}", param.name);
    let drag = |ui: &mut Ui, field: DragValue, name: &str, width: f32| {
        let field = field.update_while_editing(false).min_size([width, 0.0].into());
        ui.add(field)
            .accessible_name(name)
            .on_hover_text(format!("{} Drag, or click and type.", param.help))
            .changed()
    };
    let width = ui.available_width();
    match param.kind {
        ParamKind::Int { min, max, step } => {
            // The field counts steps, so that it never lands between valid values.
            let mut steps = (value.parse::<i32>().ok()? - min) / step;
            let field = DragValue::new(&mut steps)
                .range(0..=(max - min) / step)
                .speed((f64::from(max - min) / 600.0).clamp(0.08, 4.0));
            let field = field.custom_formatter(|steps, _| (min + steps as i32 * step).to_string());
            let field = field.custom_parser(|text| {
                Some(((text.trim().parse::<f64>().ok()? - f64::from(min)) / f64::from(step)).round())
            });
            drag(ui, field, &name, width).then(|| (min + steps * step).to_string())
        }
        ParamKind::Float { min, max } => {
            let mut number: f64 = value.parse().ok()?;
            let speed = if number > min { number.abs() * 0.01 } else { 0.02 };
            let field = DragValue::new(&mut number)
                .range(min..=max)
                .speed(speed)
                .custom_formatter(|number, _| number.to_string());
            drag(ui, field, &name, width).then(|| number.to_string())
        }
        ParamKind::Choice { choices } => widgets::pick(ui, &name, value, choices).0.map(String::from),
        ParamKind::Bool => {
            let mut on = ParamKind::parse_bool(value)?;
            ui.checkbox(&mut on, "")
                .accessible_name(name)
                .on_hover_text(param.help)
                .changed()
                .then(|| on.to_string())
        }
        ParamKind::Pair { min, max } => {
            let mut pair = ParamKind::parse_pair(value)?;
            let mut changed = false;
            for (number, axis) in pair.iter_mut().zip(["x", "y"]) {
                let field = DragValue::new(number).range(min..=max).speed(0.08).prefix(format!("{axis} "));
                changed |=
                    drag(ui, field, &format!("{name} {axis}"), (width - ui.spacing().item_spacing.x) / 2.0);
            }
            changed.then(|| format!("{}x{}", pair[0], pair[1]))
        }
    }
}
