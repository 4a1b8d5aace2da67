//! Bad input and broken surroundings give one clear message, and lose nothing.

use std::io::Read;
use std::process::{Child, Stdio};

use crate::support::*;

const SMALL: &str = "--source scene:96x64 --ops gray";

#[test]
fn unknown_names_list_the_valid_ones() {
    let scratch = Scratch::new();
    for (arguments, parts) in [
        ("--ops blurr", ["blurr", "gaussian"]),
        ("--ops gaussian:radius=3", ["radius", "sigma"]),
        ("--device nonesuch", ["nonesuch", "Portable Computing Language"]),
        ("--strategy quick", ["quick", "naive, opencv, tuned"]),
        ("--set synch=per-op", ["synch", "residency"]),
        ("--set sync=never", ["never", "per-op, per-frame, pipelined"]),
        ("--set local=0x4", ["0x4", "WIDTHxHEIGHT"]),
        ("--device portable --set local=4096x4096", ["4096x4096", "local=auto"]),
        ("--device reference --source scene:256x256 --preload 30000", ["30000", "preload fewer"]),
    ] {
        scratch.clscope(&format!("run {arguments}")).fails_with(&parts);
    }
}

#[test]
fn without_a_driver_it_says_what_to_install_and_the_reference_works() {
    let scratch = Scratch::new();
    let bare = |arguments: &str| {
        let mut command = scratch.clscope(arguments);
        command.env("OCL_ICD_VENDORS", scratch.path("")).env_remove("OCL_ICD_FILENAMES");
        command
    };
    assert!(bare("devices").succeeds().contains("pocl-opencl-icd"));
    bare("run").fails_with(&["pocl-opencl-icd", "--device reference"]);
    bare(&format!("run {SMALL} --device reference --frames 2")).succeeds();
}

#[test]
fn a_driver_that_crashes_as_it_loads_hides_no_other() {
    let scratch = Scratch::new();
    scratch.write(
        "broken.c",
        "#include <stdlib.h>\n__attribute__((constructor)) static void load(void) { abort(); }\n",
    );
    scratch.command("cc").args(["-shared", "-fPIC", "-o", "broken.so", "broken.c"]).succeeds();
    scratch.write("broken.icd", scratch.path("broken.so").to_str().unwrap());
    std::fs::copy("/etc/OpenCL/vendors/pocl.icd", scratch.path("pocl.icd")).unwrap();
    for arguments in ["devices".to_owned(), format!("run {SMALL} --frames 2")] {
        let output = scratch.clscope(&arguments).env("OCL_ICD_VENDORS", scratch.path("")).succeeds();
        assert!(output.contains("pthread") && output.contains("broken.icd"), "{output}");
    }
}

#[test]
fn a_failed_build_shows_the_log() {
    let scratch = Scratch::new();
    let mut run = scratch.clscope(&format!("run --device {POCL} {SMALL} --capture c.clscope"));
    run.env("POCL_EXTRA_BUILD_FLAGS", "-Dget_global_id=+")
        .fails_with(&["refused `gray`", "Its log:\nerror: "]);
    assert!(scratch.clscope("report --details c.clscope").succeeds().contains("1 build"));
}

#[test]
fn outputs_are_checked_before_the_run() {
    let scratch = Scratch::new();
    scratch.clscope("run --csv missing/f.csv").fails_with(&["missing/f.csv", "folder that exists"]);
    scratch.clscope("run --csv same --json same").fails_with(&["two outputs"]);
    scratch.clscope("run --csv - --json -").fails_with(&["two outputs"]);
    scratch.write("c.clscope", "precious");
    scratch.clscope("report c.clscope --capture ./c.clscope").fails_with(&["overwritten"]);
    scratch.write("in.png", "precious");
    scratch.clscope("run --source in.png --save-output in.png").fails_with(&["overwritten"]);
    assert_eq!([scratch.read("c.clscope"), scratch.read("in.png")], [b"precious"; 2]);
}

#[test]
fn a_full_disk_costs_only_the_output_that_is_on_it() {
    let scratch = Scratch::new();
    for (full, frames) in [("--json", 5), ("--capture", 6)] {
        let run = format!("run --device reference {SMALL} --frames {frames} --csv f.csv {full} /dev/full");
        scratch.clscope(&run).fails_with(&["/dev/full", "No space left"]);
        assert_eq!(scratch.csv("f.csv").len(), frames);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scratch = Scratch::new();
    let mut run = scratch.clscope(&format!("run --device reference {SMALL} --frames 1000000000 --capture -"));
    let mut run = run.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    run.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = run.wait_with_output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"));
}

/// A run that has recorded some frames and will not end by itself, and its worker's process id.
fn endless(scratch: &Scratch, more: &str) -> (Child, u32) {
    let run =
        format!("run --device {POCL} {SMALL} --frames 1000000000 --capture c.clscope --csv f.csv {more}");
    let run = scratch.clscope(&run).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| scratch.path("c.clscope").metadata().is_ok_and(|file| file.len() > 50_000));
    let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", run.id())).unwrap();
    (run, children.trim().parse().unwrap())
}

fn signal(pid: u32, signal: i32) {
    // SAFETY: kill touches no memory, and the process is one that this test started.
    assert_eq!(unsafe { libc::kill(pid as i32, signal) }, 0);
}

fn ends_with(run: Child, status: i32, message: &str) {
    let output = run.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && stderr.contains(message), "{}: {stderr}", output.status);
}

#[test]
fn ctrl_c_finishes_in_order() {
    let scratch = Scratch::new();
    let (run, _) = endless(&scratch, "--json r.json");
    signal(run.id(), libc::SIGINT);
    ends_with(run, 0, "");
    let report = scratch.json("r.json");
    assert_eq!(report["frames"], scratch.csv("f.csv").len());
    assert_eq!(report["totals"]["kernels_created"], report["totals"]["kernels_released"]);
    assert_eq!(report["cut_off"], false);
}

#[test]
fn a_dead_or_stuck_worker_leaves_the_recording() {
    for (fate, more, message) in
        [(libc::SIGKILL, "", "was killed"), (libc::SIGSTOP, "--timeout 10", "raise --timeout")]
    {
        let scratch = Scratch::new();
        let (run, worker) = endless(&scratch, more);
        signal(worker, fate);
        ends_with(run, 2, message);
        let frames = scratch.csv("f.csv");
        assert_accounted(&frames);
        assert!(frames.len() > 10);
        assert!(scratch.clscope("report c.clscope").succeeds().contains(message));
    }
}

#[test]
fn the_worker_ends_with_its_parent() {
    let scratch = Scratch::new();
    let (mut run, worker) = endless(&scratch, "");
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until(|| {
        std::fs::read_to_string(format!("/proc/{worker}/stat")).map_or(true, |stat| stat.contains(") Z "))
    });
    assert!(scratch.clscope("report c.clscope").succeeds().contains("cut off"));
}

#[test]
fn broken_captures_open_as_far_as_they_can() {
    let scratch = Scratch::new();
    scratch
        .clscope(&format!("run --device reference {SMALL} --frames 30 --paced --capture c.clscope"))
        .succeeds();
    let whole = scratch.read("c.clscope");
    let report = |bytes: &[u8]| {
        scratch.write("broken.clscope", bytes);
        scratch.clscope("report broken.clscope --csv f.csv")
    };
    assert!(report(&whole[..whole.len() - 300]).succeeds().contains("cut off"));
    assert!((1..30).contains(&scratch.csv("f.csv").len()));
    let mut damaged = whole.clone();
    damaged[whole.len() / 2..][..200].fill(0);
    assert!(report(&damaged).succeeds().contains("damaged"));
    report(b"").fails_with(&["empty"]);
    report(b"frame,start_ms\n").fails_with(&["not a clscope capture"]);
    report(&[&whole[..8], &[200]].concat()).fails_with(&["format 200", "update clscope"]);
}

#[test]
fn frames_that_the_device_has_no_room_for_are_refused() {
    let scratch = Scratch::new();
    let mut run = scratch.clscope(&format!(
        "run --device {POCL} --source scene:8x8 --ops resize:width=8192:height=8192,edge-weights"
    ));
    run.env("POCL_MEMORY_LIMIT", "1").fails_with(&["MiB", "smaller frames"]);
}

#[test]
fn two_instances_share_the_program_cache() {
    let scratch = Scratch::new();
    let run = format!("run --device {POCL} {SMALL} --frames 5 --set program=per-frame-binary");
    let runs =
        [(); 3].map(|()| scratch.clscope(&run).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    for run in runs {
        ends_with(run, 0, "");
    }
    assert_eq!(std::fs::read_dir(scratch.path(".cache/clscope/programs")).unwrap().count(), 1);
}

#[test]
fn no_message_passes_on_a_terminals_escapes() {
    let scratch = Scratch::new();
    scratch.write("p.toml", "\"\\u001b]0;title\\u0007\" = 1");
    for arguments in [
        "run --pipeline p.toml",
        "report \x1b[2Jabsent",
        "run --source \x1b[2J.png --device reference",
        "run --ops \x1b[2J",
        "run --frames \x1b]0;title\x07",
        "trace -- ./\x1b[2J",
    ] {
        let output = scratch.clscope(arguments).env("CLICOLOR_FORCE", "1").output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.starts_with("error: ") && !said.contains(['\x1b', '\x07']), "{said:?}");
    }
}

#[test]
fn a_reader_that_has_had_enough_of_a_copied_capture_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let capture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1/trace.clscope");
    Scratch::new().clscope("report --capture -").arg(capture).stdout(writer).exits(0);
}

#[test]
fn the_references_totals_agree_with_its_kernels() {
    let scratch = Scratch::new();
    scratch
        .clscope("run --device reference --source scene:16x16 --ops gray,sobel --frames 30 --json r.json")
        .succeeds();
    let report = scratch.json("r.json");
    let kernels = report["kernels"].as_array().unwrap().iter();
    let launches: u64 = kernels.map(|kernel| kernel["launches"].as_u64().unwrap()).sum();
    assert_eq!((launches, &report["totals"]["launches"]), (60, &60.into()));
}

#[test]
fn an_idle_rusticl_is_told_from_a_missing_driver() {
    let scratch = Scratch::new();
    let mut devices = scratch.clscope("devices");
    let output = devices.env("OCL_ICD_VENDORS", "rusticl.icd").env_remove("RUSTICL_ENABLE").output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(said.contains("RUSTICL_ENABLE") && !said.contains("Install"), "{said}");
}
