//! One call and, if it queued a command, that command's times and what it is tied to.

use eframe::egui::Ui;

use crate::capture::{CallEntry, CallRef, CommandEntry};
use crate::record::{Stamps, status_name};
use crate::ui::focus::Selection;
use crate::ui::widgets::{self, fact, linked_fact};
use crate::ui::{Cx, format, names};

const MOST_LINKS: usize = 8;

pub fn show(ui: &mut Ui, cx: &mut Cx, at: CallRef, call: &CallEntry) {
    let capture = cx.capture;
    let mut links = Vec::new();
    widgets::facts(ui, "call", |ui| {
        if let Some(command) = capture.command_of(call) {
            command_facts(ui, cx, call, command);
            links.extend(capture.held_up_by(command).filter(|&wait| wait != at).and_then(|wait| {
                let call = capture.call(wait)?;
                Some((
                    "Held up",
                    format!("{}, {}", call.api.name(), format::time(call.span.duration())),
                    Selection::Call(wait),
                ))
            }));
            let objects = command
                .kernel()
                .into_iter()
                .chain(capture.commands.memory(command).map(|memory| memory.object));
            links.extend(
                objects
                    .take(MOST_LINKS)
                    .map(|id| ("Uses", names::object(capture, id), Selection::Object(id))),
            );
        }
        fact(ui, "Call", call.api.name());
        fact(ui, "Call took", format::time(call.span.duration()));
        fact(ui, "Called at", format::exact_time(call.span.start));
        if call.status != 0 {
            ui.weak("Failed with");
            ui.colored_label(ui.visuals().error_fg_color, status_name(call.status));
            ui.end_row();
        }
        if let Some(site) = call.site() {
            fact(ui, "From", names::site(capture.site(site))).on_hover_text(capture.site(site).to_string());
        }
        let awaited = capture.awaited_by(at).filter(|command| command.call != at).take(MOST_LINKS);
        links.splice(
            ..0,
            awaited.filter_map(|command| {
                let name = names::command(capture, capture.call(command.call)?);
                Some((
                    "Waited for",
                    format!("{name}, {}", format::time(command.run()?.duration())),
                    Selection::Call(command.call),
                ))
            }),
        );
        links.extend(call.object().map(|id| ("Object", names::object(capture, id), Selection::Object(id))));
        links.extend(
            capture
                .frame_of(call)
                .map(|frame| ("Part of", format!("frame {frame}"), Selection::Frame(frame))),
        );
        let mut last = "";
        for (name, text, selection) in links {
            if linked_fact(ui, if std::mem::replace(&mut last, name) == name { "" } else { name }, text) {
                match selection {
                    Selection::Object(_) => cx.focus.select(selection),
                    _ => cx.focus.reveal(capture, selection),
                }
            }
        }
    });
    if let Some(kernel) = capture.command_of(call).and_then(CommandEntry::kernel) {
        super::object::source_button(ui, cx, kernel);
    }
}

fn command_facts(ui: &mut Ui, cx: &Cx, call: &CallEntry, command: &CommandEntry) {
    match command.stamps() {
        Ok(Stamps { queued, submit, run }) => {
            fact(ui, "Ran for", format::time(run.duration()));
            for (name, time) in [
                ("Queued", Some(queued)),
                ("Submitted", submit),
                ("Started", Some(run.start)),
                ("Ended", Some(run.end)),
            ] {
                let text = time.map_or(format::ABSENT.into(), |time| {
                    format!("{} after the call began", format::time(time - call.span.start))
                });
                fact(ui, name, text);
            }
        }
        Err(missing) => drop(fact(ui, "No device times", missing.reason())),
    }
    if let Some(compile) = call.command().and_then(|id| cx.capture.inferred_compile(id)) {
        fact(ui, "Compiled for", format!("{} (inferred)", format::time(compile.duration())))
            .on_hover_text("This first launch started that much later than launches usually do.");
    }
    if let Some(shape) = cx.capture.commands.shape(command) {
        fact(ui, "Global size", shape.global_text());
        fact(ui, "Local size", shape.local_text().unwrap_or("the driver's choice".into()));
    }
    if command.is_transfer() {
        let time = command.run().map(|run| run.duration()).filter(|&time| time > 0);
        let rate = time.map_or(format::ABSENT.into(), |time| {
            format!("{} GB/s", format::number(command.bytes() as f64 / time as f64))
        });
        fact(ui, "Rate", format!("{rate}, {} memory", if command.pinned { "pinned" } else { "pageable" }));
    }
}
