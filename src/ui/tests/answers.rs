//! From a finding to its line, and the keys and dialogs on the way.

use eframe::egui::{Key, Modifiers};
use egui_kittest::kittest::{NodeT, Queryable};

use super::Window;
use crate::record::Api;
use crate::ui::focus::Selection;
use crate::ui::testing::sample_trace;

fn with_source() -> Window {
    Window::on(|folder| {
        std::fs::write(folder.path().join("app.py"), "import cv2\nflow()\nmean()\n").unwrap();
        sample_trace(&folder.path().join("app.py"))
    })
}

#[test]
fn a_place_opens_its_line_from_a_finding_and_from_the_details() {
    let mut window = with_source();
    window.click("app.py:2  cv2.flow");
    window.wait_for("Line 2: flow()");
    window.click("Close");

    window.click("Show evidence");
    window.click("cv2.flow · app.py:2");
    window.wait_for("Line 2: flow()");
}

#[test]
fn evidence_starts_at_its_costliest_span() {
    let mut window = Window::new();
    window.drag(&[10.0, 15.0, 22.0].map(|frame| window.in_plot(frame)));
    window.wait_for("the mean of 13 frames");
    window.click("Show evidence");
    let Some(Selection::Call(at)) = window.focus().selection else { panic!("no call is selected") };
    let store = window.app().session.store.clone();
    let capture = &store.read().capture;
    let call = capture.call(at).unwrap();
    assert_eq!((call.api, capture.frame_of(call)), (Api::EnqueueNDRangeKernel, Some(17)));
}

#[test]
fn escape_closes_a_menu_and_leaves_the_range() {
    let mut window = Window::new();
    window.drag(&[10.0, 15.0, 22.0].map(|frame| window.in_plot(frame)));
    window.click("Export");
    assert!(window.shows("Frames as CSV…"));
    window.press(Modifiers::NONE, Key::Escape);
    assert!(!window.shows("Frames as CSV…") && window.focus().range.is_some());
    window.press(Modifiers::NONE, Key::Escape);
    assert_eq!(window.focus().range, None);
}

#[test]
fn a_refused_command_keeps_the_keyboard() {
    let mut window = Window::new();
    window.press(Modifiers::COMMAND, Key::T);
    window.enter("app 'unclosed");
    window.wait_for("quote");
    let has_focus = |node: egui_kittest::Node| node.accesskit_node().is_focused();
    assert!(window.harness.query_all_by_label("Command").any(has_focus));
}
