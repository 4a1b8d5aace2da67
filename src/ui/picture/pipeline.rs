//! The built-in pipeline's input, and the output of any of its stages.

use std::sync::Arc;

use eframe::egui::{Align, Layout, Ui};

use super::Pictures;
use super::viewer::{self, Side, Viewer};
use crate::engine::worker::{Preview, PreviewRequest};
use crate::picture::{Format, key_points};
use crate::ui::session::State;
use crate::ui::{Action, Cx, format, widgets};

#[derive(Default)]
pub struct PipelinePictures {
    stage: Option<usize>,
    preview: Option<Arc<Preview>>,
    version: u64,
}

impl Pictures {
    /// Takes in the latest preview. Returns what to ask for, and whether one has just arrived.
    pub fn take_preview(&mut self, cx: &mut Cx, paused: bool) -> (PreviewRequest, bool) {
        let (own, mut live) = (&mut self.pipeline, cx.store.live());
        own.stage = own.stage.filter(|&stage| stage < live.stages.len());
        let has_arrived = live.preview.is_some();
        if has_arrived {
            (own.preview, own.version) = (live.preview.take(), own.version + 1);
        }
        let is_exact = paused || self.viewer.is_zoomed() || self.save_to.is_some();
        let request =
            PreviewRequest { stage: own.stage, max_side: (!is_exact).then_some(self.viewer.longest_side) };
        if let Some(preview) = own.preview.as_ref().filter(|preview| preview.header.request == request)
            && let Some(path) = self.save_to.take()
        {
            cx.actions.push(Action::SavePicture(preview.clone(), path));
        }
        (request, has_arrived)
    }
}

impl PipelinePictures {
    pub(super) fn show(&mut self, ui: &mut Ui, cx: &mut Cx, viewer: &mut Viewer) {
        let is_roomy = viewer::is_roomy(ui);
        ui.horizontal(|ui| {
            if is_roomy {
                super::title(ui, viewer);
            }
            self.stage_list(ui, cx);
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                super::last_buttons(ui, cx, viewer, is_roomy, self.preview.is_some());
            });
        });
        let Some(preview) = &self.preview else {
            let live = cx.store.live();
            let reason = match live.state {
                State::Starting | State::Running if live.is_building => "Building the kernels…",
                State::Starting => "Starting the device and the source…",
                _ => "No frame yet",
            };
            drop(live);
            return viewer.show(ui, [(); 2].map(|()| Err(reason.into())));
        };
        let views = [preview.input.view(), preview.output.view()];
        let side = |n: usize| {
            let (name, layout) = [("Input", preview.header.input), ("Output", preview.header.output)][n];
            let points = (layout.format == Format::Points).then(|| key_points(views[n].data));
            let content =
                points.as_ref().map_or(layout.to_string(), |it| format::counted(it.len(), "key point"));
            Ok(Side {
                pixels: &views[if points.is_some() { 0 } else { n }],
                size: [layout.width, layout.height],
                version: self.version,
                caption: format!("{name}: {content}"),
                unit: if layout.format.is_yuv() { " as RGB" } else { "" },
                points,
            })
        };
        viewer.show(ui, [0, 1].map(side));
    }

    fn stage_list(&mut self, ui: &mut Ui, cx: &Cx) {
        let stages = cx.store.live().stages.clone();
        let name = |stage: Option<usize>| match stage.and_then(|stage| stages.get(stage)) {
            Some(stage) => format!("After {}", format::shorten(&stage.label, 24)),
            None => "After the last op".into(),
        };
        let list = widgets::combo_box("stage").selected_text(name(self.stage)).show_ui(ui, |ui| {
            for stage in (0..stages.len().saturating_sub(1)).map(Some).chain([None]) {
                ui.selectable_value(&mut self.stage, stage, name(stage));
            }
        });
        list.response.accessible_name("Stage to show").on_hover_text("Which stage's output to show");
    }
}
