//! One object: what it cost, how long it lived, and a program's source, options and log.

use eframe::egui::{Button, Ui};

use crate::capture::ObjectEntry;
use crate::record::{Object, ObjectId, ProgramOrigin, status_name};
use crate::ui::focus::Selection;
use crate::ui::listing::Listing;
use crate::ui::widgets::{self, fact, linked_fact};
use crate::ui::{Action, Cx, format, names};

const NO_SOURCE: &str = "The recording has no source for this program, as when it is made from a binary. \
                         OpenCV builds from source if OPENCV_OPENCL_CACHE_ENABLE=0 is set.";

pub fn show(ui: &mut Ui, cx: &mut Cx, id: ObjectId, entry: &ObjectEntry) {
    let capture = cx.capture;
    widgets::facts(ui, "object", |ui| {
        match entry.object {
            Object::Kernel { program, name, group_multiple } => {
                fact(ui, "Name", capture.text(name));
                if linked_fact(ui, "From", names::object(capture, program)) {
                    cx.focus.select(Selection::Object(program));
                }
                fact(ui, "Launches", format::count(entry.uses));
                if group_multiple > 0 {
                    fact(ui, "Group multiple", group_multiple.to_string())
                        .on_hover_text("The driver prefers work-groups of a multiple of this size.");
                }
            }
            Object::Memory { bytes, backing, copied_in, .. } => {
                fact(ui, "Size", format::bytes(bytes));
                fact(ui, "Host memory", names::backing(backing, copied_in));
                fact(ui, "Used by", format::counted(entry.uses as usize, "command"));
            }
            Object::Program { origin, .. } => {
                let origin = match origin {
                    ProgramOrigin::Source => "source",
                    ProgramOrigin::Binary => "a binary",
                    ProgramOrigin::Intermediate => "intermediate code",
                    ProgramOrigin::BuiltIn => "built-in kernels",
                    ProgramOrigin::Linked => "other programs",
                    ProgramOrigin::Unknown => format::ABSENT,
                };
                fact(ui, "Made from", origin);
                for build in capture.objects.builds.iter().filter(|build| build.program == id).take(4) {
                    let failure = if build.status == 0 {
                        String::new()
                    } else {
                        format!(", {}", status_name(build.status))
                    };
                    if linked_fact(ui, "Build", format::time(build.span.duration()) + &failure) {
                        cx.focus.reveal(capture, Selection::Call(build.call));
                    }
                    fact(
                        ui,
                        "Options",
                        Some(capture.text(build.details.options).trim())
                            .filter(|text| !text.is_empty())
                            .unwrap_or("none"),
                    );
                    let log =
                        build.details.log.map(|log| capture.text(log)).filter(|log| !log.trim().is_empty());
                    if let Some(log) =
                        log.filter(|log| linked_fact(ui, "Log", format::counted(log.lines().count(), "line")))
                    {
                        cx.actions.push(Action::List(Listing::new(
                            format!("Build log of program #{}", id.0),
                            "build.log",
                            log,
                        )));
                    }
                }
            }
            Object::Queue { device, out_of_order, .. } => {
                fact(ui, "Device", &capture.device(device).name);
                fact(ui, "Order", if out_of_order { "out of order" } else { "in order" });
            }
            Object::Unknown => {}
            Object::Context { device } => {
                drop(fact(ui, "Device", device.map_or(format::ABSENT, |id| &capture.device(id).name)))
            }
        }
        fact(ui, "Creation", format::time(entry.created.duration()));
        fact(ui, "Created at", format::time(entry.created.start));
        fact(ui, "Lifetime", entry.lifetime().map_or("still alive".into(), format::time));
    });
}

/// For a program or one of its kernels.
pub fn source_button(ui: &mut Ui, cx: &mut Cx, id: ObjectId) {
    let object = |id| cx.capture.objects.get(id).map(|entry| entry.object);
    let (program, kernel) = match object(id) {
        Some(Object::Kernel { program, name, .. }) => (program, Some(cx.capture.text(name))),
        _ => (id, None),
    };
    let Some(Object::Program { source, .. }) = object(program) else { return };
    let button = ui
        .add_enabled(source.is_some(), Button::new("Show source"))
        .on_hover_text("The OpenCL C that the program was built from, and its options")
        .on_disabled_hover_text(NO_SOURCE);
    if let Some(source) = source.filter(|_| button.clicked()) {
        let file_name =
            format!("{}.cl", kernel.unwrap_or("program").replace(|c: char| !c.is_alphanumeric(), "_"));
        let mut listing =
            Listing::new(format!("Source of program #{}", program.0), &file_name, cx.capture.text(source));
        let build = cx.capture.objects.builds.iter().rfind(|build| build.program == program);
        listing.options = build
            .map(|build| cx.capture.text(build.details.options).trim().to_owned())
            .filter(|text| !text.is_empty());
        listing.line = kernel
            .and_then(|kernel| listing.lines.iter().position(|line| line.contains(&format!(" {kernel}("))));
        cx.actions.push(Action::List(listing));
    }
}
