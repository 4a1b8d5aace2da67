//! The ops, through the real binary: against OpenCV, against their references, and merged.

use crate::support::{CLSCOPE, Expect, POCL, Scratch, python};

/// The `.npy` file that a run saves.
fn result(scratch: &Scratch, arguments: &str) -> Vec<u8> {
    scratch.clscope(&format!("run --frames 2 --save-output result.npy {arguments}")).succeeds();
    scratch.read("result.npy")
}

#[test]
#[cfg_attr(windows, ignore = "it needs scikit-image")]
fn every_op_agrees_with_opencv_on_the_device_and_as_reference() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/opencv/conformance.py");
    let output =
        Scratch::new().command(python()).args(["-B", script, CLSCOPE, "--device", POCL]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{printed}");
}

#[test]
fn the_local_size_changes_no_result() {
    let scratch = Scratch::new();
    let pipeline = "--source scene:162x122:nv12 --ops equalize,median,dilate,canny,gaussian,fast";
    let expected = result(&scratch, &format!("{pipeline} --device reference"));
    assert!(expected.len() > 1_000, "the scene has corners");
    for local in ["driver", "1x1", "7x3"] {
        assert!(
            result(&scratch, &format!("{pipeline} --device {POCL} --set local={local}")) == expected,
            "{local}"
        );
    }
}

#[test]
fn fusing_saves_launches_and_changes_no_result() {
    let scratch = Scratch::new();
    let pipeline = "--source scene:162x122:yuyv --ops threshold:value=90,gray,threshold:value=140,rgb";
    let expected = result(&scratch, &format!("{pipeline} --device reference --set fuse=off"));
    assert!(result(&scratch, &format!("{pipeline} --device reference --set fuse=on")) == expected);
    for (fuse, launches, first_site) in
        [("off", 5, "yuv"), ("on", 1, "yuv+threshold:value=90+gray+threshold:value=140+rgb")]
    {
        let arguments = format!("{pipeline} --device {POCL} --set fuse={fuse} --events-csv events.csv");
        assert!(result(&scratch, &arguments) == expected, "{fuse}");
        let mut calls = scratch.csv("events.csv");
        calls.retain(|call| call.text("frame") == "1" && call.text("call") == "clEnqueueNDRangeKernel");
        assert_eq!((calls.len(), calls[0].text("site")), (launches, first_site));
    }
}

/// A faint line winds through the whole picture, and is strong only at its far end.
#[test]
fn canny_follows_an_edge_of_any_length() {
    const SIDE: usize = 400;
    let scratch = Scratch::new();
    let level = |x: usize, y: usize| {
        let turn = if (y / 16).is_multiple_of(2) { SIDE - 16..SIDE - 8 } else { 8..16 };
        let on_line =
            (8..SIDE - 8).contains(&x) && (8..SIDE - 8).contains(&y) && (y % 16 >= 8 || turn.contains(&x));
        u8::from(on_line) * 20
    };
    let mut picture: Vec<_> = (0..SIDE * SIDE).map(|at| level(at % SIDE, at / SIDE)).collect();
    let edge_pixels = |picture: &[u8], device: &str| {
        scratch.write("line.gray", picture);
        let arguments = format!(
            "--source raw:{SIDE}x{SIDE}:gray:line.gray --ops canny:low=40:high=200 --device {device}"
        );
        result(&scratch, &arguments).into_iter().filter(|&byte| byte == 255).count()
    };
    assert_eq!(edge_pixels(&picture, POCL), 0);
    picture[(SIDE - 24) * SIDE + SIDE / 2] = 120;
    let found = edge_pixels(&picture, POCL);
    assert!(found > 16_000, "{found}");
    assert_eq!(edge_pixels(&picture, "reference"), found);
}

#[test]
fn the_listing_gives_parameters_with_their_ranges() {
    let scratch = Scratch::new();
    assert!(scratch.clscope("ops").succeeds().contains("an odd number from 1 to 99"));
    let listed: Vec<serde_json::Value> =
        serde_json::from_str(&scratch.clscope("ops --json").succeeds()).unwrap();
    let median = listed.iter().find(|op| op["name"] == "median").unwrap();
    let size = serde_json::json!({
        "name": "size",
        "type": "int",
        "min": 3,
        "max": 5,
        "step": 2,
        "default": "3",
        "help": "The window's side in pixels",
    });
    assert_eq!(median["params"][0], size);
    let kernel = listed.iter().find(|op| op["name"] == "kernel").unwrap();
    let file = serde_json::json!({ "name": "file", "type": "text", "default": null, "help": "The .cl file" });
    assert_eq!(kernel["params"][0], file);
}

#[test]
fn a_chain_that_cannot_work_is_explained() {
    let scratch = Scratch::new();
    scratch.clscope("run --device reference --ops fast,gaussian").fails_with(&[
        "gaussian",
        "key points",
        "earlier",
    ]);
    scratch.clscope("run --device reference --ops yuv").fails_with(&["its input is rgb"]);
}
