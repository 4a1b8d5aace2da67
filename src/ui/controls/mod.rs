//! The toolbar, and the panel on the left: the pipeline's controls, or what is known of a recording.

pub mod cameras;
mod devices;
mod fixes;
mod framing;
mod ops;
mod recording;
mod sources;
mod state;
mod strategy;
#[cfg(test)]
mod tests;
mod toolbar;

use eframe::egui::{ScrollArea, Ui};

pub use toolbar::Toolbar;

use super::editor::Editor;

use super::session::{Session, State};
use super::{Cx, format};
use crate::engine::Settings;
use crate::ops::misplaced;

#[derive(Default)]
pub struct Controls {
    fixes: fixes::FixesPanel,
    framing: framing::FramingPanel,
    ops: ops::OpsPanel,
    strategy: strategy::StrategyPanel,
}

impl Controls {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut Cx,
        session: &Session,
        settings: &Settings,
        editor: &Editor,
    ) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            if cx.offers.editing {
                return cx.edit(settings, |cx, settings| self.pipeline(ui, cx, settings, editor));
            }
            if let Some(program) = session.program() {
                ui.scope(|ui| self.fixes.show(ui, cx, &program.launch.fixes));
                ui.add_space(8.0);
            }
            recording::show(ui, cx, session, &mut self.framing);
        });
    }

    fn pipeline(&mut self, ui: &mut Ui, cx: &mut Cx, settings: &mut Settings, editor: &Editor) {
        let shared_memory = cx.capture.main_device().map(|device| device.shared_memory == Some(true));
        ui.scope(|ui| self.strategy.show(ui, &mut settings.strategy, shared_memory));
        ui.add_space(8.0);
        let (stages, input, has_failed) = {
            let live = cx.store.live();
            (
                live.stages.clone(),
                live.input,
                matches!(live.state, State::Failed(_)) || live.refused.is_some(),
            )
        };
        let misplaced = input.filter(|_| has_failed).and_then(|input| misplaced(&settings.ops, input));
        self.ops.misplaced = misplaced.map(|(index, error)| (index, format::sentence(&error.to_string())));
        let mut kernel = |ui: &mut Ui, index, op: &_| editor.card(ui, index, op, cx.actions);
        let asked = self.ops.show(ui, &mut settings.ops, &stages, &mut kernel);
        cx.actions.extend(asked);
    }
}
