//! A camera as V4L2 shows one, played by `fake_camera.c`.

use std::process::Command;

use crate::support::{Expect, Scratch};

/// Returns what to preload.
pub fn plug_in(scratch: &Scratch) -> std::path::PathBuf {
    scratch.compile("fake_camera.c", "camera.so", "-shared -fPIC -w");
    std::fs::create_dir(scratch.path("dev")).unwrap();
    for name in ["dev/video-front", "dev/video", "dev/video0"] {
        scratch.write(name, "");
    }
    scratch.path("camera.so")
}

fn with_camera(scratch: &Scratch, arguments: &str) -> Command {
    let mut command = scratch.clscope(arguments);
    command.env("LD_PRELOAD", plug_in(scratch));
    command
}

#[test]
fn a_device_name_without_a_number_hides_no_camera() {
    let listed: serde_json::Value =
        serde_json::from_str(&with_camera(&Scratch::new(), "cameras --json").succeeds()).unwrap();
    let text = listed.to_string();
    assert!(text.matches("\"index\"").count() == 1 && text.contains("yuyv"), "{text}");
}

#[test]
fn a_short_frame_is_skipped_and_said_to_be() {
    let scratch = Scratch::new();
    let run = "run --device reference --source camera --ops null --frames 4 --json r.json";
    with_camera(&scratch, run).succeeds();
    assert!(
        scratch.json("r.json").to_string().contains("skipped a corrupt camera frame (it has 8 of 16 bytes)")
    );
}
