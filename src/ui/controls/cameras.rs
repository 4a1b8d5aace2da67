//! The cameras that were found, and the size, format and rate of the one in use.

use eframe::egui::{Button, Label, RichText, ScrollArea, Ui};
use itertools::Itertools;

use crate::source::{CameraFormat, CameraInfo, SourceSpec};
use crate::ui::background::Survey;
use crate::ui::theme::palette;
use crate::ui::widgets;

/// Returns the source that was picked.
pub fn list(
    ui: &mut Ui,
    cameras: &mut Survey<Vec<CameraInfo>>,
    source: Option<&SourceSpec>,
) -> Option<SourceSpec> {
    ui.separator();
    let mut rescan = cameras.is_untried();
    widgets::heading(ui, "Cameras", "", |ui| {
        rescan |= ui.add_enabled(!cameras.is_running(), Button::new("Rescan cameras")).clicked();
    });
    if rescan {
        cameras.start(ui.ctx());
    }
    let (found, mut picked) = (cameras.found().map_or(&[][..], Vec::as_slice), None);
    if found.is_empty() {
        let failure = cameras.failure().map_or("None was found. Plug one in and rescan.", String::as_str);
        ui.weak(if cameras.is_running() { "Looking…" } else { failure });
    }
    for CameraInfo { index, name, formats, problem } in found {
        if let Some(problem) = problem {
            ui.add(Label::new(RichText::new(format!("{name}: {problem}")).color(palette(ui).caution)).wrap());
            continue;
        }
        let in_use = match source {
            Some(SourceSpec::Camera { index: used, format }) if used == index => Some(*format),
            _ => None,
        };
        let button = Button::selectable(in_use.is_some(), format!("{index}: {name}"));
        if ui.add(button).on_hover_text("Use it, and let clscope choose its mode").clicked() {
            picked = Some(SourceSpec::Camera { index: *index, format: None });
        }
        if let Some(format) = in_use.and_then(|current| pickers(ui, formats, current)) {
            picked = Some(SourceSpec::Camera { index: *index, format: Some(format) });
        }
    }
    picked
}

fn size_of(mode: &CameraFormat) -> (u32, u32) {
    (mode.width, mode.height)
}

/// Each list offers what goes with the choices to its left. `current` is None while clscope chooses.
fn pickers(ui: &mut Ui, modes: &[CameraFormat], current: Option<CameraFormat>) -> Option<CameraFormat> {
    let of_size: Vec<_> =
        modes.iter().filter(|it| current.is_some_and(|now| size_of(&now) == size_of(it))).collect();
    let of_format = of_size.iter().copied().filter(|it| current.is_some_and(|now| now.pixels == it.pixels));
    // Of the modes that have a value, the one that keeps most of the current mode comes first.
    let likeness = |mode: &&CameraFormat| {
        let keeps = current.map(|now| (now.pixels == mode.pixels, now.fps == mode.fps));
        std::cmp::Reverse((keeps, mode.fps, std::cmp::Reverse(mode.pixels)))
    };
    let sizes = modes.iter().sorted_by_key(|mode| (size_of(mode), likeness(mode)));
    let formats = of_size.iter().copied().sorted_by_key(|mode| (mode.pixels, likeness(mode)));
    let rates = of_format.sorted_by_key(|mode| mode.fps);
    ui.columns_const(|[size, format, rate]| {
        let size = picker(size, "Size", sizes, current, |mode| format!("{}x{}", mode.width, mode.height));
        let format = picker(format, "Format", formats, current, |mode| mode.pixels.name().into());
        let text = |mode: &CameraFormat| mode.fps.map_or("highest".into(), |fps| format!("{fps} fps"));
        size.or(format).or(picker(rate, "Rate", rates, current, text))
    })
}

fn picker<'a>(
    ui: &mut Ui,
    title: &str,
    modes: impl Iterator<Item = &'a CameraFormat>,
    current: Option<CameraFormat>,
    text: fn(&CameraFormat) -> String,
) -> Option<CameraFormat> {
    widgets::small(ui, title);
    let mut picked = None;
    ScrollArea::vertical().id_salt(title).max_height(170.0).show(ui, |ui| {
        for mode in modes.unique_by(|mode| text(mode)) {
            if ui.selectable_label(current.is_some_and(|now| text(&now) == text(mode)), text(mode)).clicked()
            {
                picked = Some(*mode);
            }
        }
    });
    picked
}
