//! Following the advice for OpenCV and pyopencl removes the fault, and keeps the result.

use serde_json::Value;

use crate::support::{Expect, Scratch, python};
use crate::trace_support::{finding, program, says};

/// What the program prints, and its report.
fn run(scratch: &Scratch, script: &str, arguments: &[&str], variables: &[(&str, &str)]) -> (String, Value) {
    let mut trace = scratch.trace("", &[&python(), &program(script)]);
    (trace.args(arguments).envs(variables.iter().copied()).succeeds(), scratch.traced())
}

/// Each case has the rule that must fire, and a part of its advice.
fn assert_advice_holds(script: &str, cases: &[(&str, &str, &str)]) {
    let scratch = Scratch::new();
    for &(case, rule, advice) in cases {
        let (result, report) = run(&scratch, script, &[case], &[]);
        let found = finding(&report, rule).unwrap_or_else(|| panic!("{case}: {:#}", report["findings"]));
        assert!(found["severity"] == "harmless" || says(found, "fix", advice), "{case}: {found:#}");
        let (followed_result, followed) = run(&scratch, script, &[case, "followed"], &[]);
        assert_eq!((followed_result, finding(&followed, rule)), (result, None), "{case}");
    }
}

fn buffers(report: &Value) -> u64 {
    report["totals"]["buffers_created"].as_u64().unwrap()
}

#[test]
fn the_advice_for_opencv_holds() {
    let cases = [
        ("leak", "leak", ".get() copies"),
        ("changing_parameter", "rebuild-options", "pass a Mat"),
        ("fresh_results", "buffer-churn", "`dst`"),
        ("round_trip", "round-trip", "straight to the next call"),
        ("constant_operand", "redundant-upload", "Make a UMat of this array once"),
        ("patches", "tiny-transfers", "one call on the whole picture"),
        ("finishes", "sync-per-op", "ocl.finish()"),
        ("fallback", "cpu-fallback", "fetch the data once"),
    ];
    assert_advice_holds("advice_opencv.py", &cases);
}

#[test]
fn the_advice_for_pyopencl_holds() {
    let cases = [
        ("leak", "leak", "Drop it"),
        ("rebuild", "rebuild", "build() once"),
        ("kernel_objects", "kernel-churn", "Fetch it once"),
        ("fresh_arrays", "buffer-churn", "MemoryPool"),
        ("round_trip", "round-trip", "straight to the next kernel"),
        ("rows", "tiny-transfers", "one enqueue_copy"),
        ("polling", "polling", "event.wait()"),
    ];
    assert_advice_holds("advice_pyopencl.py", &cases);
}

#[test]
fn opencvs_pool_keeps_only_buffers_of_an_eighth_of_its_limit() {
    let scratch = Scratch::new();
    let with_limit =
        |limit| run(&scratch, "advice_opencv.py", &["plain"], &[("OPENCV_OPENCL_BUFFERPOOL_LIMIT", limit)]);
    let [none, too_small, advised] = ["0", "2MB", "256MB"].map(with_limit);
    assert_eq!(none.0, advised.0);
    assert!(buffers(&too_small.1) >= 2 * 12, "two pictures in each frame");
    assert!(buffers(&advised.1) * 3 <= buffers(&none.1));
}

#[test]
fn opencvs_threads_share_one_queue() {
    let scratch = Scratch::new();
    run(&scratch, "advice_opencv.py", &["threads"], &[]);
    assert_eq!(
        scratch.calls_of("clCreateCommandQueue") + scratch.calls_of("clCreateCommandQueueWithProperties"),
        1
    );
}

#[test]
fn opencv_does_not_throw_for_a_failed_build_and_a_mat_spares_the_attempt() {
    let scratch = Scratch::new();
    let broken =
        [("OPENCV_OPENCL_BUILD_EXTRA_OPTIONS", "-Dget_global_id=@"), ("OPENCV_OPENCL_RAISE_ERROR", "1")];
    let (result, report) = run(&scratch, "advice_opencv.py", &["failed_call"], &broken);
    let first = &report["findings"][0];
    assert!(first["rule"] == "api-error" && says(first, "fix", "Pass a Mat"), "{first:#}");
    let (followed_result, followed) =
        run(&scratch, "advice_opencv.py", &["failed_call", "followed"], &broken);
    assert_eq!(
        (followed_result.lines().last(), finding(&followed, "api-error")),
        (result.lines().last(), None)
    );
}

#[test]
fn opencvs_variables_choose_a_debug_build_and_a_device() {
    let scratch = Scratch::new();
    let debug = [("OPENCV_OPENCL_BUILD_EXTRA_OPTIONS", "-cl-opt-disable")];
    let report = run(&scratch, "advice_opencv.py", &["plain"], &debug).1;
    assert!(says(finding(&report, "build-options").unwrap(), "fix", debug[0].0));

    let report =
        run(&scratch, "advice_opencv.py", &["plain"], &[("OPENCV_OPENCL_DEVICE", "Portable:GPU:")]).1;
    assert!(says(&report["findings"][0], "fix", "OPENCV_OPENCL_DEVICE=:CPU:"));
    let report = run(&scratch, "advice_opencv.py", &["plain"], &[("OPENCV_OPENCL_DEVICE", ":CPU:")]).1;
    assert_eq!(report["totals"]["launches"], 12);
}
