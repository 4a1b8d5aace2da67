//! Drives the whole window without a display.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use eframe::egui::{Event, Key, Modifiers, PointerButton, Pos2, Rect};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use tempfile::TempDir;

use super::canvas::Canvas;
use crate::ui::focus::Focus;
use crate::ui::prefs::{Places, Prefs};
use crate::ui::purpose::Purpose;
use crate::ui::testing::{PANEL_WAITS, sample_stream};
use crate::ui::{Action, App, Start};

/// The harness panics if a control has no name for screen readers, or a character has no glyph.
pub struct Window {
    pub harness: Harness<'static, Option<App>>,
    canvas: Canvas,
    folder: TempDir,
}

impl Window {
    pub fn on(stream: impl FnOnce(&TempDir) -> Vec<u8>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sample.clscope");
        std::fs::write(&path, stream(&folder)).unwrap();
        let places =
            Places { prefs: folder.path().join("window.json"), spools: folder.path().join("spools") };
        let show = move |ui: &mut eframe::egui::Ui, app: &mut Option<App>| match app {
            Some(app) => app.show(ui),
            None => {
                *app =
                    Some(App::new(ui.ctx(), places.clone(), Prefs::default(), Start::Capture(path.clone())))
            }
        };
        let builder = Harness::builder().with_size([1280.0, 720.0]).with_step_dt(0.05).with_max_steps(100);
        let canvas = Canvas::default();
        let mut window =
            Self { harness: builder.renderer(canvas.clone()).build_ui_state(show, None), canvas, folder };
        window.until("the capture", |window| window.app().session.name() == "sample.clscope");
        window
    }

    pub fn new() -> Self {
        Self::on(|_| sample_stream())
    }

    pub fn app(&mut self) -> &mut App {
        self.harness.state_mut().as_mut().unwrap()
    }

    pub fn picture(&self) -> image::RgbImage {
        self.canvas.paint(&self.harness.ctx, self.harness.output())
    }

    pub fn focus(&mut self) -> &Focus {
        &self.app().views.focus
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Also waits for every panel of a finished recording: they are worked out apart, and come in any order.
    pub fn until(&mut self, what: &str, is_done: impl Fn(&mut Self) -> bool) {
        self.step_until(what, is_done);
        self.step_until("a panel's value", |window| {
            PANEL_WAITS.set(false);
            window.harness.run_steps(2);
            !PANEL_WAITS.get() || window.app().session.is_live()
        });
    }

    fn step_until(&mut self, what: &str, is_done: impl Fn(&mut Self) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(90);
        while !is_done(self) {
            if Instant::now() > deadline {
                let path = std::env::temp_dir().join("clscope-view-at-failure.png");
                self.picture().save(&path).unwrap();
                panic!("{what} never came: see {}", path.display());
            }
            std::thread::sleep(Duration::from_millis(2));
            self.harness.step();
        }
    }

    pub fn shows(&self, text: &str) -> bool {
        self.harness.query_all_by_label_contains(text).next().is_some()
    }

    pub fn wait_for(&mut self, text: &str) {
        self.until(text, |window| window.shows(text));
    }

    pub fn click(&mut self, label: &str) {
        self.until(label, |window| window.harness.query_all_by_label(label).next().is_some());
        self.harness.query_all_by_label(label).next().unwrap().click();
        self.harness.run_steps(2);
    }

    pub fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.harness.run_steps(3);
    }

    pub fn enter(&mut self, text: &str) {
        self.press(Modifiers::COMMAND, Key::A);
        self.harness.event(Event::Text(text.into()));
        self.press(Modifiers::NONE, Key::Enter);
    }

    pub fn rect(&self, label: &str) -> Rect {
        self.harness.get_by_label(label).rect()
    }

    /// With one point, a click.
    pub fn drag(&mut self, points: &[Pos2]) {
        let button = |pos, pressed| Event::PointerButton {
            pos,
            button: PointerButton::Primary,
            pressed,
            modifiers: Modifiers::NONE,
        };
        self.harness.hover_at(points[0]);
        self.harness.event(button(points[0], true));
        for &point in &points[1..] {
            self.harness.hover_at(point);
        }
        self.harness.event(button(points[points.len() - 1], false));
        self.harness.run_steps(2);
    }

    pub fn in_plot(&self, frame: f32) -> Pos2 {
        self.rect("Frame times").lerp_inside([(frame + 0.5) / 40.0, 0.8])
    }

    pub fn save(&mut self, purpose: Purpose, path: &Path) {
        self.app().apply(Action::Type(purpose));
        self.harness.run_steps(3);
        self.enter(path.to_str().unwrap());
        self.until("the end of the task", |window| window.app().jobs.is_empty());
    }
}
