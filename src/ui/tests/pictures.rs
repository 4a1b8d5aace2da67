//! Pictures of a program that really runs.

use std::process::Command;

use eframe::egui::{Key, Modifiers};
use egui_kittest::kittest::Queryable;

use super::Window;
use crate::capture::frame_set;
use crate::picture::npy;
use crate::tracer::{Console, Launch};
use crate::ui::Action;
use crate::ui::purpose::Purpose;

const WIDTH: usize = 120;
const FOR_LONG: &str = "100000";

fn trace(window: &mut Window, command: &[&str]) {
    let command = command.iter().map(Into::into).collect();
    let environment = vec![("POCL_CACHE_DIR".into(), window.file("kernels").into())];
    let launch =
        Launch { command, environment, console: Console::Captured, may_fix_later: true, ..Launch::default() };
    window.app().apply(Action::Trace(Box::new(launch)));
}

fn tracing(mode: &str, frames: &str) -> Window {
    let mut window = Window::new();
    let (source, program) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/pictures.c"), window.file("app"));
    assert!(
        Command::new("cc").args([source, "-g", "-lOpenCL", "-o"]).arg(&program).status().unwrap().success()
    );
    trace(&mut window, &[program.to_str().unwrap(), mode, frames]);
    window
}

/// The bytes of the output's picture.
fn saved(window: &mut Window) -> Vec<u8> {
    let path = window.file("output.npy");
    std::fs::remove_file(&path).ok();
    window.app().apply(Action::Use(Purpose::SavePicture, path.clone()));
    window.until("the file", |_| path.exists());
    let file = std::fs::read(path).unwrap();
    file[npy::data_start(&file).unwrap()..].to_vec()
}

fn red(pixel: usize) -> u8 {
    (pixel % WIDTH + pixel / WIDTH) as u8
}

fn assert_is_the_floats(bytes: &[u8]) {
    let floats: Vec<f32> = bytemuck::pod_collect_to_vec(bytes);
    assert!(floats[0].is_nan() && floats.len() == WIDTH * 80);
    assert!((1..floats.len()).all(|n| floats[n] == f32::from(red(n)) / 4.0));
}

#[test]
fn what_is_uploaded_and_read_back_is_shown_however_it_is_read() {
    for mode in ["block", "event", "map", "image"] {
        let mut window = tracing(mode, FOR_LONG);
        window.wait_for("120x80, 3 × uchar");
        window.wait_for("120x80 uchar");
        assert!(window.shows("Uploaded, pictures.c:") && window.shows("Read back, pictures.c:"), "{mode}");
        assert!(!window.shows("guessed"), "{mode}");
        let expected: Vec<_> = (0..WIDTH * 80).map(|n| if n == 0 { 0 } else { 255 - red(n) }).collect();
        assert!(saved(&mut window) == expected, "{mode}");
    }
}

#[test]
fn a_kernels_result_is_copied_on_request_and_its_frames_are_left_out() {
    let mut window = tracing("block", FOR_LONG);
    window.wait_for("after warm-up");
    window.until("the stages", |window| window.harness.query_by_value("4 of 4: Read back").is_some());
    window.click("Costs");
    window.click("Kernels");
    window.wait_for("2 kernels");
    // The histogram's title can have the same name, and comes first.
    window.harness.query_all_by_label("scale").last().unwrap().click();
    window.harness.run_steps(2);
    window.click("Overview");
    window.wait_for("120x80 float, 0.25 to 49.5");
    assert_is_the_floats(&saved(&mut window));
    window.wait_for("picture copied");

    window.click("Format");
    window.click("Output as ushort");
    window.wait_for("120x160 ushort");
    window.press(Modifiers::NONE, Key::Escape);
    window.click("The next stage");
    window.wait_for("After invert");

    window.click("Stop");
    window.until("the end", |window| !window.app().session.is_live());
    let path = window.file("run.clscope");
    window.save(Purpose::SaveCapture, &path);
    let capture = crate::capture::load(&path, |_| {}).unwrap();
    assert_eq!(capture.end.as_ref().unwrap().exit_status, Some(128 + libc::SIGTERM), "its own checks held");
    assert!(capture.frames().iter().any(|frame| frame.disturbed));
    assert!(frame_set::frame_set(&capture, crate::record::Span::ALL).frames().all(|frame| !frame.disturbed));
    assert!(
        capture.frames().iter().all(|frame| frame.counts.download_bytes <= 120 * 80),
        "our reads are not its"
    );
    let row: Vec<_> = (WIDTH..2 * WIDTH).map(|n| 255 - red(n)).collect();
    assert!(
        !std::fs::read(path).unwrap().windows(WIDTH).any(|bytes| bytes == row),
        "a capture has no pixels"
    );
}

#[test]
fn a_copy_that_could_mislead_is_refused_by_name() {
    let mut window = tracing("unordered", FOR_LONG);
    window.until("the stages", |window| window.harness.query_by_value("4 of 4: Read back").is_some());
    window.click("The stage before");
    window.wait_for("its queue is out of order");
}

#[test]
fn a_program_that_has_ended_is_run_again_for_a_stage_and_compared_with_that_run() {
    let mut window = tracing("block", "1");
    window.until("the end", |window| !window.app().session.is_live());
    window.wait_for("120x80 uchar");
    window.until("the stages", |window| window.harness.query_by_value("4 of 4: Read back").is_some());
    window.click("The stage before");
    window.click("The stage before");
    window.click("Run again to see it");
    window.wait_for("120x80 float");
    assert_is_the_floats(&saved(&mut window));

    window.click("Changes");
    window.wait_for("one run a side");
    assert!(window.shows("pictures.c:"));
}

#[test]
fn a_program_that_fails_at_once_is_given_its_own_words() {
    let mut window = Window::new();
    trace(&mut window, &["sh", "-c", "echo cannot open nothere.py >&2; exit 2"]);
    window.wait_for("failed with status 2");
    assert!(window.shows("cannot open nothere.py") && !window.shows("container"));
}
