//! What is known of a recording that the window does not control: a trace, a stream or a file.

use eframe::egui::{Label, RichText, Ui};
use itertools::Itertools;

use super::framing::FramingPanel;
use crate::capture::COUNT_COLUMNS;
use crate::experiment::page::shell_word;
use crate::record::ExitStatus;
use crate::ui::session::Session;
use crate::ui::widgets::{self, fact};
use crate::ui::{Cx, format};

pub fn show(ui: &mut Ui, cx: &mut Cx, session: &Session, framing: &mut FramingPanel) {
    let capture = cx.capture;
    widgets::heading(ui, "Recording", "", |ui| {
        let status = capture.end.as_ref().and_then(|end| end.exit_status);
        ui.weak(if cx.live {
            "running".into()
        } else {
            status.map_or(String::new(), |status| format!("exit status {}", ExitStatus(status)))
        });
    });
    let command = capture.begin.command.iter().map(|word| shell_word(word)).join(" ");
    let text = if command.is_empty() {
        RichText::new(session.name())
    } else {
        RichText::new(format::shorten(&command, 300)).monospace()
    };
    widgets::card(ui).show(ui, |ui| {
        ui.take_available_width();
        ui.add(Label::new(text).wrap().selectable(true));
        if let Some(host) = session.program().and_then(|program| program.launch.host.as_ref()) {
            ui.weak(format!("on {host}"));
        }
    });
    framing.show(ui, cx);
    if let Some(device) = capture.main_device() {
        section(ui, "Device");
        ui.add(Label::new(&device.name).wrap());
        widgets::small(
            ui,
            format!("{} · {} · driver {}", device.kind.name(), device.platform, device.driver),
        );
    }
    if let Some(mark) =
        cx.focus.current_frame(capture).and_then(|frame| capture.pipeline_settings(Some(frame.index)))
    {
        section(ui, if capture.marks.len() > 1 { "Settings of the frame in view" } else { "Settings" });
        widgets::facts(ui, "settings", |ui| {
            fact(ui, "source", &mark.source);
            fact(ui, "input", &mark.input);
            fact(ui, "ops", mark.stages.join("\n"));
            for (name, value) in &mark.switches {
                fact(ui, name, value);
            }
        });
    }
    section(ui, "Totals");
    widgets::facts(ui, "totals", |ui| {
        if let Some(cost) = capture.end.as_ref().and_then(|end| end.tracer_cost) {
            fact(ui, "tracer's cost", format::time(cost))
                .on_hover_text("The time that tracing took in the program's threads.");
        }
        for (name, count) in COUNT_COLUMNS {
            match (name.strip_suffix("_bytes"), count(&capture.totals)) {
                (Some(name), bytes) => fact(ui, name, format::bytes(bytes)),
                (None, count) => fact(ui, &name.replace('_', " "), format::count(count)),
            };
        }
    });
}

fn section(ui: &mut Ui, title: &str) {
    ui.add_space(8.0);
    ui.label(widgets::title(ui, title));
}
