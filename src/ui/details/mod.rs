//! The details of the selection or, with none, of the average frame.

mod call;
mod frame;
mod object;

use eframe::egui::{Label, ScrollArea, Ui};

use super::focus::Selection;
use super::widgets::{self, Icon};
use super::{Cx, names};

#[derive(Default)]
pub struct Details {
    frame: frame::FrameDetails,
}

impl Details {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let (capture, selection) = (cx.capture, cx.focus.selection);
        let title = match selection {
            None => "Average frame".into(),
            Some(Selection::Frame(index)) => format!("Frame {index}"),
            Some(Selection::Call(at)) => {
                capture.call(at).map_or("Call".into(), |call| names::command(capture, call).into_owned())
            }
            Some(Selection::Object(id)) => super::format::sentence(&names::object(capture, id)),
        };
        ui.horizontal(|ui| {
            ui.allocate_ui([ui.available_width() - 26.0, 22.0].into(), |ui| {
                ui.take_available_width();
                ui.add(Label::new(widgets::title(ui, title)).truncate());
            });
            if selection.is_some() && widgets::quiet_button(ui, Icon::Close, "Deselect (Esc)").clicked() {
                cx.focus.selection = None;
            }
        });
        ScrollArea::vertical().id_salt("details").auto_shrink(false).show(ui, |ui| {
            let shown = match selection {
                None => return self.frame.average(ui, cx),
                Some(Selection::Frame(index)) => {
                    capture.frame(index).map(|frame| self.frame.one(ui, cx, frame))
                }
                Some(Selection::Call(at)) => capture.call(at).map(|entry| call::show(ui, cx, at, entry)),
                Some(Selection::Object(id)) => {
                    capture.objects.get(id).map(|entry| object::show(ui, cx, id, entry))
                }
            };
            if shown.is_none() {
                ui.weak("This has left memory. Export the capture and open that to see it.");
            }
        });
    }
}
