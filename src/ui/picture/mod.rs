//! The picture panel: the built-in pipeline's input and output, or a traced program's.

mod asking;
mod forms;
mod pane;
mod pipeline;
mod pixels;
mod traced;
mod viewer;

use std::path::PathBuf;

use eframe::egui::{Button, Ui};

use self::pipeline::PipelinePictures;
use self::traced::TracedPictures;
use self::viewer::Viewer;
use super::panes::Enlarged;
use super::purpose::Purpose;
use super::{Action, Cx, widgets};

#[derive(Default)]
pub struct Pictures {
    pub pipeline: PipelinePictures,
    pub traced: TracedPictures,
    /// Where to save the output, as soon as it is there at full size.
    pub save_to: Option<PathBuf>,
    viewer: Viewer,
}

impl Pictures {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        if cx.offers.editing {
            self.pipeline.show(ui, cx, &mut self.viewer);
        } else {
            self.traced.show(ui, cx, &mut self.viewer);
        }
    }
}

fn title(ui: &mut Ui, viewer: &mut Viewer) {
    ui.label(widgets::title(ui, "Picture"))
        .on_hover_text("Turn the wheel to zoom in to pixel values, drag to pan, and double-click to fit.");
    viewer.mode_buttons(ui);
}

/// From the right.
fn last_buttons(ui: &mut Ui, cx: &mut Cx, viewer: &mut Viewer, is_roomy: bool, has_output: bool) {
    cx.enlarge_button(ui, Enlarged::Picture);
    if is_roomy {
        let save = ui.add_enabled(has_output, Button::new("Save…"));
        if save.on_hover_text("Save the output at full size, as PNG or exactly as .npy").clicked() {
            cx.actions.push(Action::Ask(Purpose::SavePicture));
        }
        viewer.fit_button(ui);
    }
}
