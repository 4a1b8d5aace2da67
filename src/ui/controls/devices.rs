//! The device menu. Devices are listed by a worker, never by this process.

use eframe::egui::text::LayoutJob;
use eframe::egui::{Button, Label, RichText, ScrollArea, TextFormat, TextStyle, Ui};

use crate::engine::{Inventory, REFERENCE, reference_device};
use crate::record::Device;
use crate::ui::background::Survey;
use crate::ui::theme::{palette, small_font};
use crate::ui::{format, widgets};

pub fn menu(ui: &mut Ui, devices: &mut Survey<Inventory>, wanted: &mut Option<String>) {
    let is_reference = wanted.as_deref().is_some_and(|name| name.trim().eq_ignore_ascii_case(REFERENCE));
    let inventory = devices.found().cloned().unwrap_or_default();
    let chosen = inventory.choose(wanted.as_deref()).ok().filter(|_| !is_reference);
    let title = match chosen {
        _ if is_reference => "CPU reference".into(),
        Some(index) => format::shorten(&inventory.devices[index].name, 22),
        None if devices.is_running() => "Finding devices…".into(),
        None => "No device".into(),
    };
    let response = widgets::dropdown(ui, (RichText::new("Device").weak(), title), |ui| {
        ui.set_max_width(560.0);
        ScrollArea::vertical().max_height(480.0).show(ui, |ui| {
            for (index, device) in inventory.devices.iter().enumerate() {
                if entry(ui, device, &device.name, chosen == Some(index)) {
                    // A name still means this device after a rescan or on another day, so it is preferred.
                    let by_name = inventory.choose(Some(&device.name)) == Ok(index);
                    *wanted = Some(if by_name { device.name.clone() } else { index.to_string() });
                }
            }
            if entry(ui, &reference_device(), "CPU reference", is_reference) {
                *wanted = Some(REFERENCE.into());
            }
            for problem in inventory.advice.iter().chain(&inventory.problems).chain(devices.failure()) {
                ui.add(
                    Label::new(RichText::new(format::sentence(problem)).small().color(palette(ui).caution))
                        .wrap(),
                );
            }
        });
        ui.separator();
        let rescan = Button::new(if devices.is_running() { "Scanning…" } else { "Rescan devices" });
        if ui.add_enabled(!devices.is_running(), rescan).clicked() {
            devices.start(ui.ctx());
        }
    });
    response
        .accessible_name("Device")
        .on_hover_text("The OpenCL device that runs the ops. It can be switched while streaming.");
}

fn entry(ui: &mut Ui, device: &Device, name: &str, is_chosen: bool) -> bool {
    let palette = palette(ui);
    let mut job = LayoutJob::single_section(
        name.into(),
        TextFormat::simple(TextStyle::Body.resolve(ui.style()), palette.strong),
    );
    let size = |bytes: Option<u64>, what: &str| bytes.map(|bytes| format!("{} {what}", format::bytes(bytes)));
    let limits = [
        device.compute_units.map(|units| format::counted(units as usize, "compute unit")),
        device.max_work_group.map(|most| format!("work-groups up to {most}")),
        size(
            device.global_memory_bytes,
            if device.shared_memory == Some(true) { "shared memory" } else { "memory" },
        ),
        size(device.local_memory_bytes, "local"),
        size(device.constant_memory_bytes, "constant"),
    ];
    let limits: Vec<_> = limits.into_iter().flatten().collect();
    let facts = format!(
        "\n{} · {} · driver {}\n{}",
        device.kind.name(),
        device.platform,
        device.driver,
        limits.join(" · ")
    );
    job.append(
        &facts,
        0.0,
        TextFormat::simple(small_font(), if is_chosen { palette.text } else { palette.weak }),
    );
    let clicked = ui.add(Button::selectable(is_chosen, job).wrap()).clicked();
    if clicked {
        ui.close();
    }
    clicked
}
