//! One call and, if it queued a command, that command's times and what it is tied to.

use eframe::egui::Ui;

use crate::capture::{CallEntry, CallRef, Capture, CommandEntry, first_launch, lookup};
use crate::record::{CommandKind, Stamps, status_name};
use crate::ui::focus::Selection;
use crate::ui::widgets::{self, fact, linked_fact};
use crate::ui::{Cx, format, names};

const MOST_LINKS: usize = 8;

/// How it relates to the call, its name, and where a click leads.
type Link = (&'static str, String, Selection);

/// What explains its time comes first, since a small window shows only the top.
pub fn show(ui: &mut Ui, cx: &mut Cx, at: CallRef, call: &CallEntry) {
    let (capture, command) = (cx.capture, cx.capture.command_of(call));
    if let Some(kernel) = capture.kernel_name(call) {
        cx.lift_button(ui, kernel);
    }
    widgets::facts(ui, "call", |ui| {
        if call.status != 0 {
            ui.weak("Failed with");
            ui.colored_label(ui.visuals().error_fg_color, status_name(call.status));
            ui.end_row();
        }
        command.inspect(|command| run_facts(ui, capture, call, command));
        fact(ui, "Call", format!("{}, {}", call.api.name(), format::time(call.span.duration())));
        show_links(ui, cx, waits(capture, at, command));
        if let Some(site) = call.site() {
            ui.weak("From");
            cx.place_link(ui, capture.site(site), &names::site(capture.site(site)));
            ui.end_row();
        }
        fact(ui, "Called at", format::exact_time(call.span.start));
        if let Some(Ok(stamps)) = command.map(CommandEntry::stamps) {
            stamp_facts(ui, call, stamps);
        }
        show_links(ui, cx, surroundings(capture, call));
    });
}

fn show_links(ui: &mut Ui, cx: &mut Cx, links: Vec<Link>) {
    let mut last = "";
    for (name, text, selection) in links {
        if linked_fact(ui, if std::mem::replace(&mut last, name) == name { "" } else { name }, text) {
            match selection {
                Selection::Object(_) => cx.focus.select(selection),
                _ => cx.focus.reveal(cx.capture, selection),
            }
        }
    }
}

/// The commands that this call waited for, and the wait that its own command held up.
fn waits(capture: &Capture, at: CallRef, command: Option<&CommandEntry>) -> Vec<Link> {
    let awaited =
        lookup::awaited_by(capture, at).filter(|command| command.call != at).filter_map(|command| {
            let (name, time) =
                (names::command(capture, capture.call(command.call)?), command.run()?.duration());
            Some(("Waited for", format!("{name}, {}", format::time(time)), Selection::Call(command.call)))
        });
    let held_up = command.and_then(|command| lookup::held_up_by(capture, command)).filter(|&wait| wait != at);
    let held_up = held_up.and_then(|wait| {
        let call = capture.call(wait)?;
        let text = format!("{}, {}", call.api.name(), format::time(call.span.duration()));
        Some(("Held up", text, Selection::Call(wait)))
    });
    awaited.take(MOST_LINKS).chain(held_up).collect()
}

/// Its objects and its frame.
fn surroundings(capture: &Capture, call: &CallEntry) -> Vec<Link> {
    let command = capture.command_of(call);
    let own = command.and_then(CommandEntry::kernel).or(call.object()).map(|id| ("Object", id));
    let memory = command.into_iter().flat_map(|command| {
        let relation = |written| match (command.kind, written) {
            (CommandKind::Kernel | CommandKind::Copy, false) => "Reads",
            (CommandKind::Kernel, true) => "May write",
            (CommandKind::Copy, true) => "Writes",
            _ => "Memory",
        };
        capture
            .commands
            .memory(command)
            .take(MOST_LINKS)
            .map(move |used| (relation(used.written), used.object))
    });
    let objects = own.into_iter().chain(memory);
    let frame = capture.frame_of(call).map(|at| ("Part of", format!("frame {at}"), Selection::Frame(at)));
    objects.map(|(name, id)| (name, names::object(capture, id), Selection::Object(id))).chain(frame).collect()
}

fn run_facts(ui: &mut Ui, capture: &Capture, call: &CallEntry, command: &CommandEntry) {
    match command.stamps() {
        Ok(stamps) => fact(ui, "Ran for", format::time(stamps.run.duration())),
        Err(missing) => fact(ui, "No device times", missing.reason()),
    };
    if let Some(compile) = call.command().and_then(|id| first_launch::inferred_compile(capture, id)) {
        fact(ui, "Compiled for", format!("{} (inferred)", format::time(compile.duration())))
            .on_hover_text("This first launch started that much later than launches usually do.");
    }
    if let Some(shape) = capture.commands.shape(command) {
        fact(ui, "Global size", shape.global_text());
        fact(ui, "Local size", shape.local_text().unwrap_or("the driver's choice".into()));
    }
    for scalar in capture
        .kernel_name(call)
        .and_then(|kernel| capture.traced.scalars(kernel, call))
        .into_iter()
        .flatten()
    {
        fact(ui, &scalar.label(), &scalar.value);
    }
    if command.is_transfer() {
        let time = command.run().map(|run| run.duration()).filter(|&time| time > 0);
        let rate = time.map_or(format::ABSENT.into(), |time| {
            format!("{} GB/s", format::number(command.bytes() as f64 / time as f64))
        });
        fact(ui, "Rate", format!("{rate}, {} memory", if command.pinned { "pinned" } else { "pageable" }));
    }
}

fn stamp_facts(ui: &mut Ui, call: &CallEntry, Stamps { queued, submit, run }: Stamps) {
    for (name, time) in [
        ("Queued", Some(queued)),
        ("Submitted", submit),
        ("Started", Some(run.start)),
        ("Ended", Some(run.end)),
    ] {
        let after = |time| format!("{} after the call began", format::time(time - call.span.start));
        fact(ui, name, time.map_or(format::ABSENT.into(), after));
    }
}
