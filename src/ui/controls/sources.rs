//! The source menu: the built-in scene, cameras and their formats, and files.

use eframe::egui::{RichText, Ui};

use crate::engine::Settings;
use crate::picture::{Format, Layout};
use crate::source::{CameraInfo, SourceSpec};
use crate::ui::background::Survey;
use crate::ui::purpose::Purpose;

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
        let picked = [scene(ui, source), super::cameras::list(ui, cameras, Some(source))];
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
