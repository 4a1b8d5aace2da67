//! Tracing on Windows. `scripts/test-windows` builds the programs, and runs this under Wine.

use std::os::windows::process::CommandExt;
use std::path::PathBuf;

use crate::support::{Expect, POCL, Scratch, python, wait_until};
use crate::trace_support::{LIBRARY_SETTINGS, counts, finding, line_of, program, says, site};

const TEN_FRAMES: [u64; 5] = [10, 1, 1, 20, 2];
const RESULT: &str = "result 20\r\n";

/// A scratch folder with these of the programs that have been built.
fn with(names: &[&str]) -> Scratch {
    let built = PathBuf::from(std::env::var_os("CLSCOPE_TEST_PROGRAMS").expect("run scripts/test-windows"));
    let scratch = Scratch::new();
    for name in names {
        std::fs::copy(built.join(name), scratch.path(name)).unwrap();
    }
    scratch
}

fn launches(scratch: &Scratch) -> u64 {
    counts(&scratch.traced())[3]
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_linked_program_has_exact_counts_and_keeps_its_output_and_status() {
    let scratch = with(&["windows.exe"]);
    let output = scratch.trace("", &[&"windows", &"fail"]).exits(70_000);
    assert_eq!((&output.stdout[..], counts(&scratch.traced())), (RESULT.as_bytes(), TEN_FRAMES));
    assert!(text(output.stderr).contains("threads are not sampled"));
    assert!(scratch.csv("f.csv")[5].number("kernel_ms") > 0.0);
    let left: Vec<_> =
        std::fs::read_dir(scratch.path("")).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(left, [".cache", "e.csv", "f.csv", "r.json", "windows.exe"]);
}

#[test]
fn a_dll_that_is_loaded_later_is_traced() {
    let scratch = with(&["windows_opener.exe", "frames.dll"]);
    let printed = scratch.trace("", &[&"windows_opener.exe", &"frames.dll"]).succeeds();
    assert_eq!(printed, format!("OpenCL is absent\r\nthe error is kept: 1\r\n{RESULT}"));
    assert_eq!(counts(&scratch.traced()), TEN_FRAMES);
}

#[test]
fn a_loader_with_layers_gives_each_call_once() {
    let scratch = with(&["layered.exe", "loader.dll"]);
    assert_eq!(scratch.trace("", &[&"layered.exe"]).succeeds(), RESULT);
    assert!(scratch.path("layered").exists());
    assert_eq!((counts(&scratch.traced()), scratch.calls_of("clGetPlatformIDs")), (TEN_FRAMES, 1));
}

#[test]
fn threads_fibers_and_children_are_all_recorded() {
    let scratch = with(&["windows.exe"]);
    for (how, expected) in [("threads", 20 + 4 * 20), ("fiber", 20 + 20), ("child", 3 * 20)] {
        scratch.trace("", &[&"windows.exe", &how]).succeeds();
        assert_eq!(launches(&scratch), expected, "{how}");
    }
}

#[test]
fn a_crash_keeps_every_earlier_call() {
    let scratch = with(&["windows.exe"]);
    let output = scratch.trace("", &[&"windows.exe", &"crash"]).exits(0xc000_0005_u32 as i32);
    assert_eq!(counts(&scratch.traced()), TEN_FRAMES);
    assert!(text(output.stderr).contains("status 0xC0000005, as from an access violation"));
}

#[test]
fn ctrl_c_ends_the_whole_tree_and_gives_the_report() {
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    let scratch = with(&["windows.exe"]);
    // A console of its own keeps the Ctrl-C from the other tests.
    let mut trace = scratch.trace("", &[&"windows.exe", &"interrupt"]);
    trace.creation_flags(CREATE_NO_WINDOW).exits(0xc000_013a_u32 as i32);
    assert_eq!(counts(&scratch.traced()), TEN_FRAMES);
    wait_until(|| std::fs::remove_file(scratch.path("held")).is_ok());
}

#[test]
fn paths_and_arguments_may_have_spaces_and_any_letters() {
    let scratch = with(&["windows.exe"]);
    let folder = scratch.path("Größe der 画像");
    std::fs::create_dir(&folder).unwrap();
    std::fs::rename(scratch.path("windows.exe"), folder.join("mein Ü.exe")).unwrap();
    let mut trace =
        scratch.trace("", &[&folder.join("mein Ü.exe"), &"arguments", &r#"a "b" \"#, &"", &"画像"]);
    assert_eq!(trace.env("TMP", &folder).succeeds(), format!(r#"{RESULT}[a "b" \][][画像]"#));
    assert_eq!(counts(&scratch.traced()), TEN_FRAMES);
    assert!(says(&scratch.traced()["sites"][0], "file", "common.h"));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "the tracer's files are gone");
}

#[test]
fn lines_come_from_dwarf_or_from_a_matching_pdb() {
    let scratch = with(&["wasteful.exe", "with_pdb.exe", "with_pdb.pdb", "other.pdb"]);
    for name in ["wasteful.exe", "with_pdb.exe"] {
        scratch.trace("", &[&name]).succeeds();
        let report = scratch.traced();
        let found = site(&report, "clBuildProgram", line_of("wasteful.c", "build"));
        assert!(says(found, "file", "wasteful.c") && found["caller"] == "main", "{name}: {found}");
    }
    std::fs::rename(scratch.path("other.pdb"), scratch.path("with_pdb.pdb")).unwrap();
    assert!(text(scratch.trace("", &[&"with_pdb.exe"]).exits(0).stderr).contains("keep its .pdb beside it"));
}

#[test]
fn opencv_in_a_virtual_environment_has_exact_counts_and_lines() {
    let scratch = Scratch::new();
    scratch
        .command(python())
        .args(["-m", "venv", "--without-pip", "--system-site-packages", "env"])
        .succeeds();
    let (python, script) = (scratch.path(r"env\Scripts\python.exe"), program("opencv_cases.py"));
    for (case, expected) in [("dilate", [10, 1, 10, 10, 21]), ("round_trip", [10, 3, 30, 30, 70])] {
        let plain =
            scratch.command(&python).arg(&script).args([case, "10"]).envs(LIBRARY_SETTINGS).succeeds();
        assert_eq!(scratch.trace("", &[&python, &script, &case, &"10"]).succeeds(), plain);
        let report = scratch.traced();
        assert_eq!(counts(&report), expected, "{case}");
        let sites = report["sites"].as_array().unwrap();
        assert!(sites.iter().any(|site| says(site, "function", "cv2.") && site["calls"] == 10), "{sites:#?}");
        assert!(sites.iter().all(|site| says(site, "file", "opencv_cases.py")), "{sites:#?}");
    }
}

#[test]
fn a_fix_is_found_and_proved_inside_the_program() {
    let scratch = with(&["wasteful.exe"]);
    scratch.trace("", &[&"wasteful.exe"]).succeeds();
    assert_eq!(finding(&scratch.traced(), "rebuild").unwrap()["try"], "builds");
    scratch.clscope("whatif --fix builds --runs 2 --json w.json -- wasteful.exe").succeeds();
    let report = scratch.json("w.json");
    let variant = report["variants"].as_array().unwrap().last().unwrap();
    assert_eq!((&variant["output"], &variant["applied"]), (&"same".into(), &7.into()), "{report:#}");
}

#[test]
fn a_launch_is_lifted_and_replayed() {
    let scratch = with(&["wasteful.exe"]);
    scratch.clscope("lift --to größe -- wasteful.exe").succeeds();
    scratch.clscope(&format!("replay größe --device {POCL} --json r.json")).succeeds();
    let report = scratch.json("r.json");
    assert_eq!((&report["kernel"], &report["output"]), (&"scale".into(), &"same".into()));
}

#[test]
fn what_cannot_be_traced_is_refused_with_the_cause() {
    let scratch = with(&["narrow.exe"]);
    scratch.write("app.py", "");
    for (name, cause) in [
        ("narrow.exe", "is a 32-bit program"),
        ("absent.exe", "Check its name"),
        (r".\app.py", "a script's interpreter first"),
    ] {
        let complaint = text(scratch.trace("", &[&name]).exits(125).stderr);
        assert!(complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn doctor_finds_the_loader_and_traces_a_run() {
    let report = Scratch::new().clscope("doctor").succeeds();
    assert!(
        report.contains(r"\OpenCL.dll") && report.contains("The tracer attached and saw all"),
        "{report}"
    );
}
