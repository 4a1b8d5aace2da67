//! The tabs under the frame plot.

use std::sync::Arc;

use eframe::egui::{Align, Button, Label, Layout, RichText, Ui};

use super::editor::Editor;
use super::panes::{Enlarged, Tab};
use super::prefs::Prefs;
use super::session::Spool;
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
}

impl Tabs {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut Cx,
        prefs: &Prefs,
        subject: Option<&Subject>,
        editor: &mut Editor,
        earlier: &[(String, Arc<Spool>)],
    ) {
        let (Self { timeline, tables, compare, experiments }, tab) = (self, prefs.tab);
        bar(ui, cx, tab);
        ui.push_id(tab as usize, |ui| match tab {
            Tab::Timeline => timeline.show(ui, cx),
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
                let advice = "Kernels run in the built-in pipeline. To work on a traced one, select its \
                              launch, show its source, save it and open that file.";
                widgets::empty_state(ui, "No editor here", advice)
            }
        });
    }
}

fn bar(ui: &mut Ui, cx: &mut Cx, current: Tab) {
    let palette = palette(ui);
    widgets::strip(ui, 660.0, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        ui.spacing_mut().button_padding.x = 6.0;
        let baseline = ui.cursor().top() + ui.spacing().interact_size.y + 2.5;
        ui.painter().hline(ui.max_rect().x_range(), baseline, (1.0, palette.line));
        for (number, (tab, name, help)) in (1..10).chain([0]).zip(Tab::ALL) {
            let name =
                if tab == Tab::Lines && cx.capture.begin.producer == Producer::Engine { "Ops" } else { name };
            let text = RichText::new(name).color(if tab == current { palette.strong } else { palette.weak });
            let response = ui
                .add(Button::new(text).frame_when_inactive(false))
                .on_hover_text(format!("{help} ({number})"));
            if response.clicked() {
                cx.actions.push(Action::ShowTab(tab));
            }
            if tab == current {
                ui.painter().hline(
                    response.rect.x_range().shrink(4.0),
                    baseline - 0.5,
                    (2.0, palette.accent),
                );
            }
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            cx.enlarge_button(ui, Enlarged::Tabs);
            let scope = cx.focus.scope(cx.capture);
            if scope.is_range && widgets::quiet_button(ui, Icon::Close, "Clear the range").clicked() {
                cx.focus.range = None;
            }
            let text = RichText::new(scope.describe(cx.capture)).small().color(if scope.is_range {
                palette.accent
            } else {
                palette.weak
            });
            ui.add(Label::new(text).truncate()).on_hover_text(
                "What tables and findings cover. Drag across the frame plot or the timeline's ruler to \
                 choose a range.",
            );
        });
    });
    ui.add_space(3.0);
}
