//! The Editor's own state and its binding table, without a worker.

use std::time::{Duration, Instant};

use eframe::egui::{Event, Key};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

use super::*;

#[test]
fn a_header_that_is_saved_by_rename_reloads_the_kernel() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    std::fs::write(file("k.cl"), "#include \"k.h\"").unwrap();
    std::fs::write(file("k.h"), "// one").unwrap();
    let (ctx, mut editor) = (Context::default(), Editor::new(file("own")));
    let mut chain = Chain(vec![op_for(&file("k.cl")).unwrap()]);
    assert!(!editor.tick(&ctx, &mut chain));
    std::fs::write(file("new"), "// two").unwrap();
    std::fs::rename(file("new"), file("k.h")).unwrap();
    let deadline = Instant::now() + Duration::from_secs(30);
    while !editor.tick(&ctx, &mut chain) {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(editor.documents[1].text, "// two");
}

#[test]
fn an_open_question_is_answered_in_the_table() {
    let folder = tempfile::tempdir().unwrap();
    let editor = Editor::new(folder.path().into());
    let text = "kernel void k(global uchar *src, global uchar *dst, constant int *mask, float gain) { \
                dst[get_global_id(0)] = 0; }";
    let path = editor.create("k.cl", text).unwrap();
    assert_ne!(editor.create("k.cl", "another").unwrap(), path);
    let mut has_fonts = false;
    let show = move |ui: &mut Ui, op: &mut OpSpec| {
        if !std::mem::replace(&mut has_fonts, true) {
            return crate::ui::theme::install(ui.ctx());
        }
        let reading = Reading::of(op);
        binding::table(ui, &reading, op);
        assert_eq!(binding::controls(ui, &reading), None);
    };
    let mut harness = Harness::new_ui_state(show, op_for(&path).unwrap());
    harness.run_steps(2);
    harness.get_by_label("kernel gain");
    harness.get_by_label_contains("list its numbers");
    harness.get_by_label("Value of mask").focus();
    harness.run_steps(2);
    harness.event(Event::Text("1 2 1".into()));
    harness.run_steps(2);
    assert_eq!(harness.state().get("mask"), None);
    harness.key_press(Key::Enter);
    harness.run_steps(3);
    assert_eq!(harness.state().get("mask"), Some("1 2 1"));
    assert!(harness.query_by_label("needed").is_none());
}
