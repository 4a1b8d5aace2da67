//! The details of the selection, and of the average frame.

mod call;
mod frame;
mod object;

use eframe::egui::{ScrollArea, Ui};

use super::focus::Selection;
use super::widgets::{self, Icon};
use super::{Cx, names};

#[derive(Default)]
pub struct Details {
    frame: frame::FrameDetails,
}

impl Details {
    pub fn average(&mut self, ui: &mut Ui, cx: &Cx) {
        self.frame.average(ui, cx);
    }

    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let (capture, Some(selection)) = (cx.capture, cx.focus.selection) else { return };
        let title = match selection {
            Selection::Frame(index) => format!("Frame {index}"),
            Selection::Call(at) => {
                capture.call(at).map_or("Call".into(), |call| names::command(capture, call).into_owned())
            }
            Selection::Object(id) => super::format::sentence(&names::object(capture, id)),
        };
        let with_source = match selection {
            Selection::Call(at) => capture.call(at).and_then(|call| capture.command_of(call)?.kernel()),
            Selection::Object(id) => Some(id),
            Selection::Frame(_) => None,
        };
        widgets::heading(ui, &title, "", |ui| {
            if widgets::quiet_button(ui, Icon::Close, "Deselect (Esc)").clicked() {
                cx.focus.selection = None;
            }
            if let Some(id) = with_source {
                object::source_button(ui, cx, id);
            }
        });
        ScrollArea::vertical().id_salt("details").auto_shrink(false).show(ui, |ui| {
            let shown = match selection {
                Selection::Frame(index) => capture.frame(index).map(|frame| self.frame.one(ui, cx, frame)),
                Selection::Call(at) => capture.call(at).map(|entry| call::show(ui, cx, at, entry)),
                Selection::Object(id) => capture.objects.get(id).map(|entry| object::show(ui, cx, id, entry)),
            };
            if shown.is_none() {
                ui.weak("This has left memory. Export the capture and open that to see it.");
            }
        });
    }
}
