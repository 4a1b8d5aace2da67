//! However the program or clscope ends, the other comes to no harm.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use serde_json::json;

use crate::support::{CLSCOPE, Expect, Scratch, wait_until};
use crate::trace_support::counts;

fn signal(name: &str, target: &str) {
    std::process::Command::new("sh").args(["-c", &format!("kill -s {name} -- {target}")]).succeeds();
}

/// Traces `frames flood` in a process group of its own, until it waits for the file `go`.
fn start_flood(scratch: &Scratch) -> Child {
    let mut trace = scratch.clscope("trace --json r.json -- ./frames flood");
    let trace = trace.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| scratch.path("ready").exists());
    trace
}

#[test]
fn a_crash_keeps_every_call_and_passes_on_the_status() {
    let scratch = Scratch::with_frames();
    scratch.trace("", &[&"./frames", &"fail"]).exits(7);
    scratch
        .command("env")
        .args(["--ignore-signal=CHLD", CLSCOPE, "trace", "--", "./frames", "fail"])
        .exits(7);
    for (how, status) in [("abort", 134), ("kill", 137)] {
        scratch.trace("", &[&"./frames", &how]).exits(status);
        let report = scratch.traced();
        assert_eq!((counts(&report)[3], &report["trace"]["exit_status"]), (23, &json!(status)));
        let missing = json!([{"commands": 3, "reason": "the recording ended before they were collected"}]);
        assert_eq!(report["missing_times"], missing);
    }
}

#[test]
fn a_signal_ends_the_program_and_the_report_is_still_written() {
    for (name, to_group, status) in [("INT", "-", 130), ("TERM", "", 143)] {
        let scratch = Scratch::with_frames();
        let mut trace = start_flood(&scratch);
        signal(name, &format!("{to_group}{}", trace.id()));
        assert_eq!(trace.wait().unwrap().code(), Some(status));
        assert_eq!(counts(&scratch.json("r.json")), [10, 1, 1, 20, 2]);
    }
}

#[test]
fn the_program_runs_on_when_clscope_stalls_and_the_loss_is_counted() {
    let scratch = Scratch::with_frames();
    let mut trace = start_flood(&scratch);
    signal("STOP", &trace.id().to_string());
    scratch.write("go", "");
    wait_until(|| scratch.path("done").exists());
    signal("CONT", &trace.id().to_string());
    assert!(trace.wait().unwrap().success());
    let report = scratch.json("r.json");
    assert!((1..500_000).contains(&report["lost_records"].as_u64().unwrap()));
    // Objects have room in reserve, so that later records can still be understood.
    assert_eq!(report["totals"]["kernels_released"], 2);
}

#[test]
fn the_program_runs_on_when_clscope_dies() {
    let scratch = Scratch::with_frames();
    let mut trace = start_flood(&scratch);
    trace.kill().unwrap();
    trace.wait().unwrap();
    scratch.write("go", "");
    wait_until(|| scratch.path("done").exists());
}

#[test]
fn input_output_and_the_users_own_preload_are_kept() {
    let scratch = Scratch::new();
    scratch.write("input", "typed\n");
    let mut trace = scratch.trace("", &[&"sh", &"-c", &"cat; echo \"$LD_PRELOAD\""]);
    let said = trace
        .env("LD_PRELOAD", "libm.so.6")
        .stdin(std::fs::File::open(scratch.path("input")).unwrap())
        .succeeds();
    assert!(said.starts_with("typed\n") && said.ends_with(":libm.so.6\n"), "{said}");
}
