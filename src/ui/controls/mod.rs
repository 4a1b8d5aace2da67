//! The toolbar, and the panel on the left: the pipeline's controls, or what is known of a recording.

mod devices;
mod framing;
mod ops;
mod recording;
mod sources;
mod strategy;
#[cfg(test)]
mod tests;
mod toolbar;

use eframe::egui::{ScrollArea, Ui};

use super::Cx;
use super::app::App;

#[derive(Default)]
pub struct Controls {
    framing: framing::FramingPanel,
    ops: ops::OpsPanel,
    strategy: strategy::StrategyPanel,
}

impl App {
    pub fn controls(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let (controls, settings) = (&mut self.views.controls, &mut self.prefs.pipeline);
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            if !self.session.is_pipeline() {
                return recording::show(ui, cx, &self.session, &mut controls.framing);
            }
            let shared_memory = cx.capture.main_device().map(|device| device.shared_memory == Some(true));
            ui.scope(|ui| controls.strategy.show(ui, &mut settings.strategy, shared_memory));
            ui.add_space(8.0);
            let stages = cx.store.live().stages.clone();
            let mut kernel = |ui: &mut Ui, index, op: &_| self.editor.card(ui, index, op, cx.actions);
            if controls.ops.show(ui, &mut settings.ops, &stages, &mut kernel) {
                cx.actions.push(super::Action::Ask(super::files::Purpose::OpenKernel));
            }
        });
    }
}
