//! The tabs that are tables: commands, kernels, calls, lines and objects.

mod commands;
mod groups;
mod host_lines;
mod lines;
mod objects;
mod population;
mod sheet;
mod source;
mod view;

use eframe::egui::{CursorIcon, Frame, Label, Margin, Panel, Ui};

use self::objects::Family;
use self::population::Population;
use self::sheet::Target;
use self::view::{Click, Kind, Table};
use super::background::Derived;
use super::focus::Selection;
use super::histogram::Histogram;
use super::panes::Tab;
use super::spotlight::{Group, Spotlight};
use super::theme::palette;
use super::{Action, Cx, format, widgets};
use crate::capture::{Capture, Share};
use crate::record::Span;

pub struct Tables {
    commands: Table,
    pub kernels: Groups,
    pub calls: Groups,
    pub lines: lines::Lines,
    family: Family,
    objects: [Table; Family::ALL.len()],
    population: Population,
}

impl Default for Tables {
    fn default() -> Self {
        Self {
            commands: Table::new(commands::COMMANDS),
            kernels: Groups::new(groups::KERNELS),
            calls: Groups::new(groups::CALLS),
            lines: lines::Lines::default(),
            family: Family::default(),
            objects: Family::ALL.map(|(family, ..)| Table::new(family.table())),
            population: Population::default(),
        }
    }
}

impl Tables {
    pub fn commands(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let frame =
            cx.focus.current_frame(cx.capture).filter(|_| cx.focus.range.is_none()).map(|frame| frame.index);
        let title = |ui: &mut Ui| {
            drop(ui.label(widgets::title(ui, frame.map_or("Range".into(), |frame| format!("Frame {frame}")))))
        };
        let click = self.commands.show(ui, cx, frame, &mut cx.focus.selection.map(Target::One), title);
        follow(cx, click);
    }

    pub fn objects(&mut self, ui: &mut Ui, cx: &mut Cx) {
        beside(ui, "population", 0.28, |ui| self.population.show(ui, cx, self.family));
        let (table, family) = (&mut self.objects[self.family as usize], &mut self.family);
        let click = table.show(ui, cx, None, &mut cx.focus.selection.map(Target::One), |ui| {
            widgets::choice(ui, family, &Family::ALL)
        });
        follow(cx, click);
    }
}

/// A click shows a row's details and its picture, and a double click shows it on the timeline.
fn follow(cx: &mut Cx, click: Option<Click>) {
    match click {
        Some(Click { target: Target::One(selection), double: false }) => {
            cx.focus.select(selection);
            if let Selection::Call(at) = selection {
                cx.actions.push(Action::ShowResultOfCall(at));
            }
        }
        Some(Click { target: Target::Group(group), double: false }) => {
            cx.actions.push(Action::ShowResultOfGroup(group))
        }
        Some(Click { target: Target::One(selection), double: true }) => {
            cx.focus.reveal(cx.capture, selection);
            cx.actions.push(Action::ShowTab(Tab::Timeline));
        }
        Some(Click { target: Target::Group(group), double: true }) => {
            let span = cx.focus.scope(cx.capture).span;
            cx.light_up(Spotlight::Occurrences { group, span, times: None });
        }
        _ => {}
    }
}

fn beside(ui: &mut Ui, id: &str, fraction: f32, contents: impl FnOnce(&mut Ui)) {
    let panel = Panel::right(id)
        .resizable(false)
        .show_separator_line(false)
        .exact_size((ui.available_width() * fraction).min(720.0));
    panel.frame(Frame::new().inner_margin(Margin { left: 12, ..Margin::ZERO })).show(ui, contents);
}

fn below(ui: &mut Ui, id: &str, contents: impl FnOnce(&mut Ui)) {
    let panel = Panel::bottom(id).resizable(false).show_separator_line(false);
    panel.frame(Frame::new().inner_margin(Margin { top: 4, ..Margin::ZERO })).show(ui, contents);
}

/// A table whose rows are groups of calls, with a histogram of the selected one.
pub struct Groups {
    table: Table,
    selected: Option<Target>,
    histogram: Derived<(Group, Span), Option<Histogram>>,
}

impl Groups {
    fn new(kind: Kind) -> Self {
        Self { table: Table::new(kind), selected: None, histogram: Derived::default() }
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        beside(ui, "histogram", 0.3, |ui| self.histogram(ui, cx));
        let click = self.table.show(ui, cx, None, &mut self.selected, |_| {});
        self.selected = click.as_ref().map(|click| click.target.clone()).or(self.selected.take());
        follow(cx, click);
    }

    fn histogram(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let Some(Target::Group(group)) = self.selected.clone() else { return };
        let count = |capture: &Capture, (group, span): &(Group, Span)| {
            let calls = capture.threads.iter().flat_map(|lane| lane.slice(*span).1);
            Histogram::of(&[&calls.filter_map(|call| group.time_of(capture, call)).collect::<Vec<_>>()])
        };
        let Some(((group, span), Some(histogram))) =
            self.histogram.get(cx.store, &(group, cx.focus.scope(cx.capture).span), count)
        else {
            return;
        };
        ui.add(Label::new(widgets::title(ui, group.name(cx.capture))).truncate());
        if matches!(group, Group::Kernel(_)) {
            cx.lift_button(ui, &group.name(cx.capture));
        }
        widgets::small(ui, "Click a bar to find those on the timeline.");
        let colour =
            palette(ui).share(if matches!(group, Group::Kernel(_)) { Share::Kernel } else { Share::Api });
        let (response, Some((times, count))) =
            histogram.show(ui, "Histogram of times", &[colour], ui.available_height().min(300.0))
        else {
            return;
        };
        let tip = format!(
            "{} took {} to {}",
            format::count(count as u64),
            format::time(times.start),
            format::time(times.end)
        );
        if response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text_at_pointer(tip).clicked()
            && count > 0
        {
            cx.light_up(Spotlight::Occurrences { group: group.clone(), span: *span, times: Some(times) });
        }
    }
}
