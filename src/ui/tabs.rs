//! The tabs under the frame plot.

use eframe::egui::{Align, Button, Label, Layout, RichText, Ui};
use serde::{Deserialize, Serialize};

use super::app::App;
use super::layout::Enlarged;
use super::tables::Tables;
use super::theme::palette;
use super::timeline::Timeline;
use super::verdicts::{Compare, Experiments};
use super::widgets::{self, Icon};
use super::{Cx, log};
use crate::record::Producer;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tab {
    #[default]
    Timeline,
    Commands,
    Kernels,
    Calls,
    Lines,
    Objects,
    Compare,
    Experiments,
    Log,
    Editor,
}

impl Tab {
    pub const ALL: [(Self, &str, &str); 10] = [
        (Self::Timeline, "Timeline", "Host threads and device queues on one time axis"),
        (Self::Commands, "Commands", "When each command of a frame was queued, submitted, started and ended"),
        (Self::Kernels, "Kernels", "Device time by kernel"),
        (Self::Calls, "Calls", "Host time by OpenCL function"),
        (Self::Lines, "Lines", "What each line of the program, or each op, costs"),
        (Self::Objects, "Objects", "Kernel objects, memory and builds, with their costs and lifetimes"),
        (Self::Compare, "Compare", "Two stretches of this recording, or two recordings, side by side"),
        (Self::Experiments, "Experiments", "What each change would gain, measured"),
        (
            Self::Log,
            "Log",
            "What the program, its kernels and its driver printed, and notes on the recording",
        ),
        (Self::Editor, "Editor", "Edit, bind, compare and tune your own kernels"),
    ];

    /// Whether single things are selected in it, so that their details belong beside it.
    pub fn has_details(self) -> bool {
        matches!(self, Self::Timeline | Self::Commands | Self::Objects)
    }
}

#[derive(Default)]
pub struct Tabs {
    timeline: Timeline,
    tables: Tables,
    pub compare: Compare,
    pub experiments: Experiments,
}

impl App {
    pub fn tabs(&mut self, ui: &mut Ui, cx: &mut Cx) {
        bar(ui, cx, &mut self.prefs.tab);
        let subject = self.subject(cx.capture);
        let (Tabs { timeline, tables, compare, experiments }, tab) = (&mut self.views.tabs, self.prefs.tab);
        ui.push_id(tab as usize, |ui| match tab {
            Tab::Timeline => timeline.show(ui, cx),
            Tab::Commands => tables.commands(ui, cx),
            Tab::Kernels => tables.kernels.show(ui, cx),
            Tab::Calls => tables.calls.show(ui, cx),
            Tab::Lines => tables.lines.show(ui, cx),
            Tab::Objects => tables.objects(ui, cx),
            Tab::Compare => compare.show(ui, cx, &self.earlier),
            Tab::Experiments => experiments.show(ui, cx, subject.as_ref()),
            Tab::Log => log::show(ui, cx),
            Tab::Editor if self.session.is_pipeline() => self.editor.show(ui, cx, &mut self.prefs.pipeline),
            Tab::Editor => {
                let advice = "Kernels run in the built-in pipeline. To work on a traced one, select its \
                              launch, show its source, save it and open that file.";
                widgets::empty_state(ui, "No editor here", advice)
            }
        });
    }
}

fn bar(ui: &mut Ui, cx: &mut Cx, current: &mut Tab) {
    let palette = palette(ui);
    widgets::strip(ui, 660.0, |ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        ui.spacing_mut().button_padding.x = 6.0;
        let baseline = ui.cursor().top() + ui.spacing().interact_size.y + 2.5;
        ui.painter().hline(ui.max_rect().x_range(), baseline, (1.0, palette.line));
        for (number, (tab, name, help)) in (1..10).chain([0]).zip(Tab::ALL) {
            let name =
                if tab == Tab::Lines && cx.capture.begin.producer == Producer::Engine { "Ops" } else { name };
            let text = RichText::new(name).color(if tab == *current { palette.strong } else { palette.weak });
            let response = ui
                .add(Button::new(text).frame_when_inactive(false))
                .on_hover_text(format!("{help} ({number})"));
            if response.clicked() {
                *current = tab;
            }
            if tab == *current {
                ui.painter().hline(
                    response.rect.x_range().shrink(4.0),
                    baseline - 0.5,
                    (2.0, palette.accent),
                );
            }
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            Enlarged::Tabs.button(ui, cx);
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
