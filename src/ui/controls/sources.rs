//! The source menu: the built-in scene, cameras and their formats, and files.

use eframe::egui::{Button, Label, RichText, ScrollArea, Ui};

use crate::engine::Settings;
use crate::picture::{Format, Layout};
use crate::source::{CameraInfo, SourceSpec};
use crate::ui::background::Survey;
use crate::ui::purpose::Purpose;
use crate::ui::theme::palette;
use crate::ui::{Action, format, widgets};

const PRELOADED: u32 = 8;
const SCENE_SIZES: [(u32, u32, &str); 5] = [
    (320, 240, "320x240"),
    (640, 480, "640x480"),
    (1280, 720, "720p"),
    (1920, 1080, "1080p"),
    (3840, 2160, "4K"),
];

pub fn menu(
    ui: &mut Ui,
    cameras: &mut Survey<Vec<CameraInfo>>,
    settings: &mut Settings,
    looping: &mut bool,
    actions: &mut Vec<Action>,
) {
    let Settings { source, preload, .. } = settings;
    let title = match &*source {
        SourceSpec::Scene(layout) => format!("Scene {layout}"),
        SourceSpec::Camera { index, .. } => format!("Camera {index}"),
        SourceSpec::Path(path) | SourceSpec::Raw { path, .. } => {
            format::shorten(&format::file_name(path), 20)
        }
    };
    let response = widgets::dropdown(ui, (RichText::new("Source").weak(), title), |ui| {
        ui.set_width(330.0);
        let picked = [scene(ui, source), camera(ui, cameras, source)];
        actions.extend(picked.into_iter().flatten().map(Action::UseSource));
        ui.separator();
        ui.label(widgets::title(ui, "Files"));
        for (text, keys, action) in [
            ("Image or video…", "Ctrl+O", Action::Ask(Purpose::Open)),
            ("Folder of images…", "", Action::Ask(Purpose::OpenFolder)),
            ("Type a path or a source…", "Ctrl+L", Action::Type(Purpose::Open)),
        ] {
            if widgets::entry(ui, text, keys, "Files can also be dropped on the window.") {
                actions.push(action);
            }
        }
        ui.checkbox(looping, "Loop").on_hover_text("Start a video or folder again at its end.");
        let mut is_preloaded = preload.is_some();
        let checkbox =
            ui.checkbox(&mut is_preloaded, format!("Preload {} frames", preload.unwrap_or(PRELOADED)));
        if checkbox
            .on_hover_text("Decode them once, into the transfer's own memory, and loop them.")
            .changed()
        {
            *preload = is_preloaded.then_some(PRELOADED);
        }
    });
    response.accessible_name("Source").on_hover_text(format!("Where frames come from: {source}"));
}

fn scene(ui: &mut Ui, source: &SourceSpec) -> Option<SourceSpec> {
    ui.label(widgets::title(ui, "Built-in scene"));
    let current = if let SourceSpec::Scene(layout) = source { Some(*layout) } else { None };
    let (sizes, formats) = (SCENE_SIZES.map(|(.., name)| name), Format::INPUTS.map(Format::name));
    let size_now = SCENE_SIZES.iter().position(|&(width, height, _)| {
        current.is_some_and(|now| (now.width, now.height) == (width, height))
    });
    let format_now =
        Format::INPUTS.iter().position(|&format| current.is_some_and(|now| now.format == format));
    ui.reset_style();
    let size = widgets::segmented(
        ui,
        &sizes.map(|name| (name, "For any other size, type a source such as scene:641x479.")),
        size_now,
        330.0,
    );
    let format = widgets::segmented(
        ui,
        &formats.map(|name| (name, "YUV goes to the device raw, and is converted there.")),
        format_now,
        330.0,
    );
    eframe::egui::menu::menu_style(ui.style_mut());
    size.or(format)?;
    let (width, height, _) = SCENE_SIZES[size.or(size_now).unwrap_or(2)];
    let format = Format::INPUTS[format.or(format_now).unwrap_or(0)];
    let kept =
        current.filter(|_| size.is_none()).and_then(|now| Layout::new(format, now.width, now.height).ok());
    Some(SourceSpec::Scene(kept.unwrap_or(Layout { format, width, height })))
}

fn camera(ui: &mut Ui, cameras: &mut Survey<Vec<CameraInfo>>, source: &SourceSpec) -> Option<SourceSpec> {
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
        ui.weak(if cameras.is_running() {
            "Looking…"
        } else {
            cameras.failure().map_or("None was found. Plug one in and rescan.", String::as_str)
        });
    }
    for camera in found {
        if let Some(problem) = &camera.problem {
            ui.add(
                Label::new(RichText::new(format!("{}: {problem}", camera.name)).color(palette(ui).caution))
                    .wrap(),
            );
            continue;
        }
        ui.menu_button(format!("{}: {}", camera.index, camera.name), |ui| {
            ScrollArea::vertical().max_height(420.0).show(ui, |ui| {
                for format in [None].into_iter().chain(camera.formats.iter().copied().map(Some)) {
                    let spec = SourceSpec::Camera { index: camera.index, format };
                    let text = format.map_or("Automatic format".into(), |format| {
                        let rate = format.fps.map_or(String::new(), |fps| format!(", {fps} fps"));
                        format!("{}x{} {}{rate}", format.width, format.height, format.pixels.name())
                    });
                    if ui.selectable_label(*source == spec, text).clicked() {
                        picked = Some(spec);
                        ui.close();
                    }
                }
            });
        });
    }
    picked
}
