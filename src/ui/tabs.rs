//! The bar of groups, and the tab that is open.

use eframe::egui::{Align, Button, Label, Layout, RichText, Ui};

use super::editor::Editor;
use super::panes::{Enlarged, GROUPS, Tab};
use super::prefs::Prefs;
use super::session::Earlier;
use super::tables::Tables;
use super::theme::palette;
use super::timeline::Timeline;
use super::verdicts::{Compare, Experiments, Subject};
use super::widgets::{self, Icon};
use super::{Action, Cx, log};
use crate::record::Producer;

#[derive(Default)]
pub struct Tabs {
    timeline: Timeline,
    tables: Tables,
    pub compare: Compare,
    pub experiments: Experiments,
    /// The tab that each group last showed.
    latest: [Option<Tab>; GROUPS.len()],
}

impl Tabs {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut Cx,
        prefs: &Prefs,
        subject: Option<&Subject>,
        editor: &mut Editor,
        earlier: &[Earlier],
    ) {
        let (Self { timeline, tables, compare, experiments, .. }, tab) = (self, prefs.tab);
        if GROUPS[tab.group()].tabs.len() > 1 {
            tabs_of_group(ui, cx, tab);
        }
        ui.push_id(tab as usize, |ui| match tab {
            Tab::Overview | Tab::Timeline => timeline.show(ui, cx),
            Tab::Commands => tables.commands(ui, cx),
            Tab::Kernels => tables.kernels.show(ui, cx),
            Tab::Calls => tables.calls.show(ui, cx),
            Tab::Lines => tables.lines.show(ui, cx),
            Tab::Objects => tables.objects(ui, cx),
            Tab::Compare => compare.show(ui, cx, earlier),
            Tab::Experiments => experiments.show(ui, cx, subject),
            Tab::Log => log::show(ui, cx),
            Tab::Editor if cx.offers.editing => {
                cx.edit(&prefs.pipeline, |cx, settings| editor.show(ui, cx, settings))
            }
            Tab::Editor => {
                let advice = "To edit a traced kernel, select it under Costs and choose Lift this kernel.";
                widgets::empty_state(ui, "No editor here", advice)
            }
        });
    }
}

impl Tabs {
    pub fn bar(&mut self, ui: &mut Ui, cx: &mut Cx, current: Tab) {
        let palette = palette(ui);
        self.latest[current.group()] = Some(current);
        widgets::strip(ui, 420.0, |ui| {
            ui.spacing_mut().item_spacing.x = 0.0;
            for (number, group) in GROUPS.iter().enumerate() {
                let (is_open, tab) =
                    (number == current.group(), self.latest[number].unwrap_or(group.tabs[0]));
                if tab == Tab::Editor && !cx.offers.editing && !is_open {
                    continue;
                }
                let text =
                    widgets::title(ui, group.name).color(if is_open { palette.strong } else { palette.weak });
                let button = ui.add(Button::new(text).frame_when_inactive(false));
                let response = button.on_hover_text(format!("{} ({})", group.question, tab.words().2));
                if response.clicked() {
                    cx.actions.push(Action::ShowTab(tab));
                }
                if is_open {
                    let (across, y) = (response.rect.x_range().shrink(6.0), response.rect.bottom() + 1.5);
                    ui.painter().hline(across, y, (2.0, palette.accent));
                }
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if current != Tab::Overview {
                    cx.enlarge_button(ui, Enlarged::Tabs);
                }
                scope(ui, cx);
            });
        });
    }
}

fn scope(ui: &mut Ui, cx: &mut Cx) {
    let (scope, palette) = (cx.focus.scope(cx.capture), palette(ui));
    if scope.is_range && widgets::quiet_button(ui, Icon::Close, "Clear the range").clicked() {
        cx.focus.range = None;
    }
    let colour = if scope.is_range { palette.accent } else { palette.weak };
    ui.add(Label::new(RichText::new(scope.describe(cx.capture)).small().color(colour)).truncate()).on_hover_text(
"What tables and findings cover. Drag across the frame plot or the timeline's ruler to choose a range.",
);
}

fn tabs_of_group(ui: &mut Ui, cx: &mut Cx, current: Tab) {
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        for &tab in GROUPS[current.group()].tabs {
            let (name, help, key) = tab.words();
            let name =
                if tab == Tab::Lines && cx.capture.begin.producer == Producer::Engine { "Ops" } else { name };
            if ui.selectable_label(tab == current, name).on_hover_text(format!("{help} ({key})")).clicked() {
                cx.actions.push(Action::ShowTab(tab));
            }
        }
    });
}
