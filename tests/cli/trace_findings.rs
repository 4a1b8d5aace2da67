//! Findings on real OpenCV programs.

use serde_json::Value;

use crate::support::{Expect, Scratch, python};
use crate::trace_support::{finding, first_finding, program, says};

fn case(scratch: &Scratch, options: &str, name: &str, variable: (&str, &str)) -> Value {
    scratch
        .trace(options, &[&python(), &program("opencv_cases.py"), &name, &"4"])
        .env(variable.0, variable.1)
        .succeeds();
    scratch.traced()
}

const NO_CACHE: (&str, &str) = ("OPENCV_OPENCL_CACHE_ENABLE", "0");

#[test]
fn a_kernel_object_for_each_dilate_is_harmless() {
    let report = case(&Scratch::new(), "", "dilate", NO_CACHE);
    assert_eq!(finding(&report, "kernel-churn").unwrap()["severity"], "harmless");
    for absent in
        ["rebuild", "rebuild-options", "round-trip", "leak", "cpu-fallback", "api-error", "no-device-work"]
    {
        assert_eq!(finding(&report, absent), None);
    }
}

#[test]
fn a_sweep_of_sigma_rebuilds_with_a_cold_and_a_warm_disk_cache() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path(".cache")).unwrap();
    for origin in ["from source", "from binaries"] {
        let report = case(&scratch, "", "blur_sweep", ("OPENCV_OPENCL_CACHE_ENABLE", "1"));
        let found = finding(&report, "rebuild-options").unwrap();
        assert!(says(found, "summary", "-D COEFF") && says(found, "evidence", origin), "{found}");
        assert!(says(found, "evidence", "cv2.GaussianBlur") && says(found, "fix", "Mat"), "{found}");
    }
}

#[test]
fn fetching_between_calls_is_a_round_trip_and_no_fallback() {
    let report = case(&Scratch::new(), "", "round_trip", NO_CACHE);
    assert!(says(finding(&report, "round-trip").unwrap(), "summary", "2 times in each frame"));
    assert_eq!(finding(&report, "cpu-fallback"), None);
}

#[test]
fn waits_inside_opencv_are_never_the_users_to_remove() {
    for options in ["", "--sites off"] {
        let report = case(&Scratch::new(), options, "fast", NO_CACHE);
        let waits = finding(&report, "sync-per-op").unwrap();
        assert!(waits["severity"] != "problem" && !says(waits, "fix", "Queue the whole chain"), "{waits}");
    }
}

#[test]
fn opencv_without_a_device_does_no_device_work() {
    for device in ["nonesuch:GPU:", "disabled"] {
        let report = case(&Scratch::new(), "", "dilate", ("OPENCV_OPENCL_DEVICE", device));
        let first = first_finding(&report);
        assert_eq!([&first["rule"], &first["severity"]], ["no-device-work", "problem"]);
        assert!(
            says(first, "fix", "OPENCV_OPENCL_DEVICE") && finding(&report, "api-error").is_none(),
            "{first}"
        );
    }
}

#[test]
fn calls_that_fall_back_and_umats_that_are_kept_are_placed() {
    let scratch = Scratch::new();
    let script = "import cv2, numpy as np
kept, image = [], np.ones((240, 320), np.uint8)
contour = cv2.UMat(np.array([[[0, 0]], [[9, 0]], [[9, 9]]], np.int32))
for _ in range(20):
    kept.append(cv2.flip(cv2.UMat(image), 0))
    cv2.contourArea(contour)
    kept[-1].get()
import os; os._exit(0)";
    scratch.write("app.py", script);
    scratch.trace("", &[&python(), &"app.py"]).succeeds();
    let report = scratch.traced();
    let fallback = finding(&report, "cpu-fallback").unwrap();
    assert!(
        says(fallback, "summary", "by cv2.contourArea.") && says(fallback, "evidence", "app.py:6"),
        "{fallback}"
    );
    let leak = finding(&report, "leak").unwrap();
    assert!(says(leak, "summary", "live buffers rises") && says(leak, "evidence", "app.py:5"), "{leak}");
}

#[test]
fn a_program_that_only_borrows_opencv_gets_advice_for_its_own_calls() {
    let scratch = Scratch::new();
    let script = "import cv2, numpy as np, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
twice = cl.Program(queue.context, 'kernel void twice(global uchar *p) { p[get_global_id(0)] *= 2; }').build().twice
buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 64 * 64)
for _ in range(12):
    image = cv2.flip(np.ones((64, 64), np.uint8), 0)
    cl.enqueue_copy(queue, buffer, image)
    for _ in range(2):
        twice(queue, (image.size,), None, buffer).wait()
    cl.enqueue_copy(queue, image, buffer)";
    scratch.write("app.py", script);
    scratch.trace("", &[&python(), &"app.py"]).succeeds();
    let report = scratch.traced();
    assert!(finding(&report, "sync-per-op").is_some() && finding(&report, "cpu-fallback").is_none());
    assert!(!report["findings"].to_string().contains("OpenCV"), "{}", report["findings"]);
}
