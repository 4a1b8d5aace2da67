//! The main views against their pictures in `tests/views`. `CLSCOPE_RETAKE_VIEWS=1` replaces those.

use std::path::Path;
use std::time::Duration;

use eframe::egui::{Key, Modifiers};

use super::Window;
use crate::ui::prefs::ThemeChoice;
use crate::ui::testing::sample_trace;

/// Rounding differs between processors. A word that has moved changes far more than this.
const MOST_DIFFERING_PIXELS: usize = 60;
const NOTABLE_LEVELS: u8 = 24;

fn assert_looks_like(window: &mut Window, name: &str) {
    window.harness.remove_cursor();
    window.until("rest", |window| {
        window.harness.output().viewport_output.values().all(|output| output.repaint_delay == Duration::MAX)
    });
    let (now, root) = (window.picture(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let stored = root.join(format!("tests/views/{name}.png"));
    if std::env::var_os("CLSCOPE_RETAKE_VIEWS").is_some() {
        now.save(&stored).unwrap();
    }
    let before = image::open(&stored).unwrap().into_rgb8();
    let pairs = now.pixels().zip(before.pixels());
    let differing = pairs.filter(|(a, b)| (0..3).any(|n| a[n].abs_diff(b[n]) > NOTABLE_LEVELS)).count();
    if differing > MOST_DIFFERING_PIXELS {
        let new = std::env::temp_dir().join(format!("clscope-view-{name}.png"));
        now.save(&new).unwrap();
        panic!("{differing} pixels differ: compare {} with {}", new.display(), stored.display());
    }
}

#[test]
fn a_recording_of_the_pipeline() {
    let mut window = Window::new();
    window.app().prefs.theme = ThemeChoice::Dark;
    window.wait_for("Where the time goes");
    assert_looks_like(&mut window, "overview");

    window.click("Changes");
    window.wait_for("1.09 ms → 800 µs");
    assert_looks_like(&mut window, "compare");

    window.click("Finding kernel-bound");
    window.wait_for("Ran for");
    window.wait_for(" matches");
    assert_looks_like(&mut window, "evidence");
}

#[test]
fn a_trace_in_the_light_theme() {
    let mut window = Window::on(|folder| {
        let source = "import cv2\nflow = cv2.flow(earlier_frame, later_frame, levels=3, window_size=15, iterations=3)\nmean = cv2.mean(flow)\n";
        std::fs::write(folder.path().join("app.py"), source).unwrap();
        sample_trace(&folder.path().join("app.py"))
    });
    window.app().prefs.theme = ThemeChoice::Light;
    window.click("Costs");
    window.wait_for("Line 2: flow");
    window.wait_for("Where the time goes");
    assert_looks_like(&mut window, "lines");

    window.app().prefs.trace.folder = "work".into();
    window.press(Modifiers::COMMAND, Key::T);
    assert_looks_like(&mut window, "trace-dialog");
}
