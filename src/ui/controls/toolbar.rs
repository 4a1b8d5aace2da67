//! The toolbar.

use eframe::egui::{Align, Label, Layout, Ui};

use super::{devices, sources, state};

use crate::engine::{Inventory, Playback};
use crate::export::Kind;
use crate::pipeline_file::{SCENARIOS, scenario};

use crate::source::CameraInfo;
use crate::ui::background::Survey;
use crate::ui::prefs::{Prefs, ThemeChoice};
use crate::ui::purpose::Purpose;
use crate::ui::session::{Earlier, Session, WantedPictures};
use crate::ui::widgets::{self, Icon, dropdown, entry, icon_button};
use crate::ui::{Action, Cx, format};

/// The width that the controls need on one line.
const ONE_LINE_PX: f32 = 1_250.0;

pub struct Toolbar<'a> {
    pub session: &'a Session,
    /// It changes only what concerns the view.
    pub prefs: &'a mut Prefs,
    pub playback: Playback,
    pub devices: &'a mut Survey<Inventory>,
    pub cameras: &'a mut Survey<Vec<CameraInfo>>,
    pub earlier: &'a [Earlier],
    /// Whether there is a change of settings to undo, and one to redo.
    pub can_undo: [bool; 2],
}

impl Toolbar<'_> {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let is_narrow = ui.available_width() < ONE_LINE_PX && cx.offers.editing;
        ui.horizontal(|ui| {
            self.open_menu(ui, cx.actions);
            self.producer(ui, cx);
            if !is_narrow {
                ui.separator();
                self.tools(ui, cx);
            }
        });
        if is_narrow {
            ui.horizontal(|ui| self.tools(ui, cx));
        }
    }

    fn producer(&mut self, ui: &mut Ui, cx: &mut Cx) {
        if cx.offers.editing {
            let mut playback = self.playback;
            cx.edit(&self.prefs.pipeline, |cx, settings| {
                devices::menu(ui, self.devices, &mut settings.device);
                sources::menu(ui, self.cameras, settings, &mut playback.looping, cx.actions);
            });
            let (icon, name) = if self.playback.paused {
                (Icon::Play, "Resume (Space)")
            } else {
                (Icon::Pause, "Pause (Space)")
            };
            if icon_button(ui, icon, name).clicked() {
                cx.actions.push(Action::TogglePause);
            }
            if icon_button(ui, Icon::Step, "One more frame (full stop)").clicked() {
                cx.actions.push(Action::Step);
            }
            let paces = [
                (true, "Paced", "Take frames at the source's own rate (P)"),
                (false, "Flat out", "Take frames as fast as the device can (P)"),
            ];
            widgets::choice(ui, &mut playback.paced, &paces);
            if playback != self.playback {
                cx.actions.push(Action::Play(playback));
            }
            self.undo_buttons(ui, cx);
            return;
        }
        if ui
            .button("Built-in pipeline")
            .on_hover_text("Run clscope's own ops. An unsaved recording stays in the Open menu.")
            .clicked()
        {
            cx.actions.push(Action::RunPipeline);
        }
        if self.session.program().is_none() {
            return;
        }
        if cx.live {
            if ui
                .button((Icon::Stop.atom(), "Stop"))
                .on_hover_text("Ask the program to end. A second click kills it.")
                .clicked()
            {
                cx.actions.push(Action::StopProgram);
            }
        } else if ui
            .button((Icon::Play.atom(), "Run again"))
            .on_hover_text("This recording stays, to compare with.")
            .clicked()
        {
            cx.actions.push(Action::RunAgain(WantedPictures::first()));
        }
    }

    fn undo_buttons(&self, ui: &mut Ui, cx: &mut Cx) {
        let buttons = [
            (Icon::Undo, "Undo a change of settings (Ctrl+Z)", Action::Undo),
            (Icon::Redo, "Redo it (Ctrl+Shift+Z)", Action::Redo),
        ];
        let spacing = std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 0.0);
        for ((icon, name, action), is_possible) in buttons.into_iter().zip(self.can_undo) {
            if ui.add_enabled_ui(is_possible, |ui| widgets::quiet_button(ui, icon, name)).inner.clicked() {
                cx.actions.push(action);
            }
        }
        ui.spacing_mut().item_spacing.x = spacing;
    }

    fn tools(&mut self, ui: &mut Ui, cx: &mut Cx) {
        dropdown(ui, "Scenario", |ui| scenario_menu(ui, cx.actions))
            .on_hover_text("Five real cases of slow OpenCL code, each with its fix");
        if ui
            .button("Trace program…")
            .on_hover_text("Measure any OpenCL program, unmodified and live (Ctrl+T)")
            .clicked()
        {
            cx.actions.push(Action::AskTrace);
        }
        dropdown(ui, "Export", |ui| export_menu(ui, cx));
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui
                .button("?")
                .accessible_name("Help")
                .on_hover_text("Keys, and what the shares mean (F1)")
                .clicked()
            {
                cx.actions.push(Action::Help);
            }
            dropdown(ui, "View", |ui| self.view_menu(ui));
            ui.add_space(4.0);
            if cx.live {
                let words = state::words(ui, cx, self.session, self.playback.paused && cx.offers.editing);
                ui.add(Label::new(widgets::title(ui, words)).truncate());
            }
        });
    }

    fn open_menu(&self, ui: &mut Ui, actions: &mut Vec<Action>) {
        dropdown(ui, "Open", |ui| {
            let mut offer = |ui: &mut Ui, text: &str, keys, help: &str, action| {
                if entry(ui, text, keys, help) {
                    actions.push(action);
                }
            };
            offer(ui, "File…", "Ctrl+O", "An image, video, pipeline or capture", Action::Ask(Purpose::Open));
            offer(ui, "Folder of images…", "", "", Action::Ask(Purpose::OpenFolder));
            offer(ui, "Type a path…", "Ctrl+L", "", Action::Type(Purpose::Open));
            if !self.earlier.is_empty() {
                ui.separator();
                widgets::small(ui, "Not saved, and kept until the window closes");
            }
            for Earlier { name, spool, .. } in self.earlier {
                offer(ui, name, "", "", Action::Reopen(name.clone(), spool.clone()));
            }
            if !self.prefs.recent.is_empty() {
                ui.separator();
                widgets::small(ui, "Recent");
            }
            for path in &self.prefs.recent {
                let name = format::shorten(&format::file_name(path), 44);
                offer(ui, &name, "", &path.display().to_string(), Action::Use(Purpose::Open, path.clone()));
            }
        });
    }

    fn view_menu(&mut self, ui: &mut Ui) {
        ui.set_width(210.0);
        ui.reset_style();
        let themes = [
            (ThemeChoice::System, "System", "Follow the desktop"),
            (ThemeChoice::Light, "Light", "Light theme"),
            (ThemeChoice::Dark, "Dark", "Dark theme"),
        ];
        widgets::small(ui, "Theme");
        widgets::choice(ui, &mut self.prefs.theme, &themes);
        widgets::small(ui, "Scale");
        let mut zoom = ui.ctx().zoom_factor();
        let scales = [(0.9, "90%"), (1.0, "100%"), (1.25, "125%"), (1.5, "150%"), (2.0, "200%")];
        widgets::choice(
            ui,
            &mut zoom,
            &scales.map(|(zoom, name)| (zoom, name, "Ctrl with plus or minus gives finer steps")),
        );
        ui.ctx().set_zoom_factor(zoom);
        widgets::small(ui, "Panels");
        let layout = &mut self.prefs.layout;
        ui.checkbox(&mut layout.show_controls, "Controls");
        ui.checkbox(&mut layout.show_picture, "Picture").on_hover_text("Without it, no picture is copied.");
        ui.checkbox(&mut layout.show_findings, "Findings and details");
        ui.checkbox(&mut self.prefs.welcome, "Welcome card at the start");
    }
}

fn scenario_menu(ui: &mut Ui, actions: &mut Vec<Action>) {
    for (name, file) in SCENARIOS.into_iter().filter_map(|(name, _)| Some((name, scenario(name).ok()?))) {
        if entry(ui, file.title.as_deref().unwrap_or(name), name, file.about.as_deref().unwrap_or_default()) {
            actions.push(Action::UsePipeline(Box::new(file)));
        }
    }
    ui.separator();
    for example in &crate::lifted::EXAMPLES {
        if entry(ui, example.title, "lifted launch", "One launch, to replay, edit and tune") {
            actions.push(Action::OpenExample(example));
        }
    }
    ui.separator();
    if entry(ui, "Back to the default pipeline", "", "") {
        actions.extend([Action::ResetPipeline, Action::RunPipeline]);
    }
}

fn export_menu(ui: &mut Ui, cx: &mut Cx) {
    widgets::small(
        ui,
        if cx.focus.range.is_some() {
            cx.focus.scope(cx.capture).describe(cx.capture)
        } else {
            "The whole recording".into()
        },
    );
    for (kind, text, keys, help) in [
        (Kind::FramesCsv, "Frames as CSV…", "Ctrl+E", "A row for each frame, with its shares and counts"),
        (Kind::EventsCsv, "Events as CSV…", "", "A row for each call, with its command's device times"),
        (Kind::Json, "Report as JSON…", "", "Statistics and findings"),
        (Kind::Perfetto, "Trace for Perfetto…", "", "Chrome trace JSON, for ui.perfetto.dev"),
    ] {
        if entry(ui, text, keys, help) {
            cx.actions.push(Action::Ask(Purpose::Export(kind)));
        }
    }
    ui.separator();
    let help = "Everything that was recorded, to open again or compare with";
    if entry(ui, "Whole capture…", "Ctrl+S", help) {
        cx.actions.push(Action::Ask(Purpose::SaveCapture));
    }
    if cx.offers.editing
        && entry(
            ui,
            "Pipeline…",
            "",
            "The source, ops and strategy, to open again or give to `clscope run --pipeline`",
        )
    {
        cx.actions.push(Action::Ask(Purpose::SavePipeline));
    }
}
