//! However the program or clscope ends, the other comes to no harm.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{CLSCOPE, Expect, Scratch, wait_until};
use crate::trace_support::{ALL_FIVE, LIBRARY_SETTINGS, counts, line_of, site};

fn signal(name: &str, target: &str) {
    std::process::Command::new("sh").args(["-c", &format!("kill -s {name} -- {target}")]).succeeds();
}

/// Traces `frames flood` or `frames spin` in a process group of its own, until it waits for the file `go`.
fn start_flood(scratch: &Scratch, how: &str) -> Child {
    let mut trace = scratch.clscope(&format!("trace --json r.json -- ./frames {how}"));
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
        let mut trace = start_flood(&scratch, "flood");
        signal(name, &format!("{to_group}{}", trace.id()));
        assert_eq!(trace.wait().unwrap().code(), Some(status));
        assert_eq!(counts(&scratch.json("r.json")), [10, 1, 1, 20, 2]);
    }
}

/// The report of a flood during which clscope reads nothing.
fn stalled_during(how: &str) -> Value {
    let scratch = Scratch::with_frames();
    let mut trace = start_flood(&scratch, how);
    signal("STOP", &trace.id().to_string());
    scratch.write("go", "");
    wait_until(|| scratch.path("done").exists());
    signal("CONT", &trace.id().to_string());
    assert!(trace.wait().unwrap().success());
    scratch.json("r.json")
}

#[test]
fn spinning_on_an_event_crowds_out_no_other_call() {
    let report = stalled_during("spin");
    assert!((1..320_000).contains(&report["lost_records"].as_u64().unwrap()));
    assert_eq!(counts(&report), [20, 1, 2, 40, 4]);
}

#[test]
fn the_program_runs_on_when_clscope_stalls_and_the_loss_is_counted() {
    let report = stalled_during("flood");
    assert!((1..500_000).contains(&report["lost_records"].as_u64().unwrap()));
    // Objects have room in reserve, so that later records can still be understood.
    assert_eq!(report["totals"]["kernels_released"], 2);
}

#[test]
fn the_program_runs_on_when_clscope_dies() {
    let scratch = Scratch::with_frames();
    let mut trace = start_flood(&scratch, "flood");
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

#[test]
fn odd_programs_end_as_they_do_untraced() {
    let scratch = Scratch::with_odd();
    for arguments in ["submitted", "chain", "destructor 0", "destructor 1", "early-unmap", "fibers"] {
        let untraced = scratch.command("./odd").args(arguments.split(' ')).envs(LIBRARY_SETTINGS).succeeds();
        for options in ["--host-only", ""] {
            let traced = scratch.trace(options, &[&"./odd"]).args(arguments.split(' ')).succeeds();
            assert_eq!(traced, untraced, "{arguments} {options}");
        }
    }
    assert_eq!(site(&scratch.traced(), "clFinish", line_of("odd.c", "fiber"))["calls"], 2);
}

/// `CLSCOPE_TEST_SEEDS=1000` tries more.
#[test]
fn generated_programs_print_what_they_do_untraced() {
    let scratch = Scratch::new();
    scratch.compile("generated.c", "generated", "-lOpenCL -pthread");
    let seeds = std::env::var("CLSCOPE_TEST_SEEDS").map_or(16, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let options = ["", "--host-only", "", "--time-every 3", "--sites off"][seed % 5];
        let seed = seed.to_string();
        let untraced = scratch.command("./generated").arg(&seed).envs(LIBRARY_SETTINGS).succeeds();
        assert_eq!(scratch.trace(options, &[&"./generated", &seed]).succeeds(), untraced, "seed {seed}");
        let launches = format!("\n{} launches\n", scratch.traced()["totals"]["launches"]);
        assert!(untraced.ends_with(&launches), "seed {seed}: {launches} in {untraced}");
        let fixed = scratch.trace(&format!("{options} {ALL_FIVE}"), &[&"./generated", &seed]).succeeds();
        assert_eq!(fixed, untraced, "seed {seed}, with fixes");
    }
}

#[test]
fn a_weak_reference_is_null_unless_there_is_a_loader() {
    let scratch = Scratch::new();
    for (options, said) in
        [("", "none\n"), ("-Wl,-z,now", "none\n"), ("-Wl,--no-as-needed -lOpenCL", "OpenCL\n")]
    {
        scratch.compile("optional.c", "optional", options);
        assert_eq!(scratch.trace("", &[&"./optional"]).succeeds(), said, "{options}");
    }
}

#[test]
fn a_signal_that_tells_the_program_something_reaches_it() {
    let scratch = Scratch::with_odd();
    for number in [libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGRTMIN() + 1].map(|it| it.to_string())
    {
        let mut trace = scratch.trace("", &[&"./odd", &"signal", &number]);
        let trace = trace.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| std::fs::remove_file(scratch.path("ready")).is_ok());
        signal(&number, &trace.id().to_string());
        let output = trace.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout.starts_with(format!("signal {number}").as_bytes()));
        assert_eq!(scratch.traced()["totals"]["launches"], 1);
    }
}

#[test]
fn an_interrupt_ends_a_shells_loop_of_traces() {
    let scratch = Scratch::with_frames();
    let script =
        format!("for n in 1 2; do '{CLSCOPE}' trace --json r$n.json -- ./frames flood; touch go; done");
    let mut shell = scratch.command("env");
    shell.args(["--default-signal=INT", "bash", "-c", &script]).process_group(0);
    let mut shell = shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| scratch.path("ready").exists());
    signal("INT", &format!("-{}", shell.id()));
    assert_eq!(shell.wait().unwrap().signal(), Some(libc::SIGINT));
    assert!(scratch.path("r1.json").exists() && !scratch.path("r2.json").exists());
}
