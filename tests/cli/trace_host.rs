//! The host's lines and counters in real traces. How true their times are is for `scripts/check_host.py`.

use std::ffi::OsStr;

use serde_json::Value;

use crate::promises::assert_documented;
use crate::support::*;
use crate::trace_support::*;

/// Enough for each line to be sampled, also on a busy machine.
const FRAMES: &str = "150";

fn with_split(options: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("host_split.c", "split", &format!("{options} -lOpenCL -pthread"));
    scratch
}

fn texts<'a>(list: &'a Value, field: Option<&str>) -> Vec<&'a str> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| field.map_or(item, |field| &item[field]).as_str().unwrap()).collect()
}

fn ms(row: &Value, field: &str) -> f64 {
    row[field].as_f64().unwrap_or(0.0)
}

/// The row of the line with this comment. None only if the report says that such lines cannot be sampled.
#[track_caller]
fn host_line<'a>(report: &'a Value, file: &str, comment: &str) -> Option<&'a Value> {
    let (lines, line) = (report["host_lines"].as_array().unwrap(), line_of(file, comment));
    let found = lines.iter().find(|row| row["line"] == line && row["file"].as_str().unwrap().ends_with(file));
    let is_refused = texts(&report["notes"], Some("text")).iter().any(|it| it.contains("cannot be sampled"));
    assert!(found.is_some() || is_refused, "no line {line} in {lines:#?}\n{:#}", report["host"]);
    found
}

#[test]
fn native_lines_are_found_running_and_asleep_in_any_thread_or_child() {
    // Unoptimised code needs the frame pointer, which the system does not give for a sleeping thread.
    for (options, how) in [("", ""), ("-O0", "thread"), ("-no-pie", "child")] {
        let scratch = with_split(options);
        scratch.trace("", &[&"./split", &FRAMES, &how]).succeeds();
        let report = scratch.traced();
        if let Some(long) = host_line(&report, "host_split.c", "long") {
            assert_eq!([&long["function"], &long["caller"]], ["loop", "loop"]);
            assert!(ms(long, "cpu_ms") > 0.0, "{long}");
        }
        if cfg!(target_arch = "x86_64")
            && let Some(nap) = host_line(&report, "host_split.c", "nap")
        {
            assert_eq!([&nap["function"], &nap["asleep_for"]], ["usleep", "sleep"]);
            // The C library's copying functions have no names of their own.
            let library = host_line(&report, "host_split.c", "library");
            assert!(
                library.is_none_or(|line| line["function"].as_str().unwrap().contains("memmove")),
                "{library:?}"
            );
        }
    }
}

#[test]
fn python_lines_are_found_with_the_library_function_under_them() {
    for how in ["", "thread", "child"] {
        let scratch = Scratch::new();
        scratch.trace("", &[&python(), &program("host_split.py"), &FRAMES, &how]).succeeds();
        let report = scratch.traced();
        if let Some(library) = host_line(&report, "host_split.py", "library") {
            assert!(library["called"].as_str().unwrap().starts_with("fractions."), "{library}");
            assert_eq!(host_line(&report, "host_split.py", "nap").unwrap()["asleep_for"], "sleep");
        }
    }
}

#[test]
fn the_parts_add_up_and_are_documented() {
    let scratch = with_split("");
    let output = scratch.trace("--details", &[&"./split", &FRAMES]).exits(0);
    let report = scratch.traced();
    let (host, lines) = (&report["host"], report["host_lines"].as_array().unwrap());
    let rows = lines.iter().chain(host["unplaced"].as_array().unwrap());
    for field in ["cpu_ms", "asleep_ms", "waiting_ms", "unknown_ms"] {
        let sum: f64 = rows.clone().map(|row| ms(row, field)).sum();
        assert!((sum - ms(host, field)).abs() < 1e-6, "{field}: {host:#}");
    }
    assert!(String::from_utf8_lossy(&output.stderr).contains("Outside OpenCL the host spends"));

    scratch.trace("--sites off", &[&"./split", &"20"]).succeeds();
    let without = scratch.traced();
    assert_eq!(without["host_lines"], Value::Array(Vec::new()));
    assert!(ms(&without["host"], "unknown_ms") > 0.0 && ms(&without["host"]["threads"][0], "cpu_ms") > 0.0);
    if !lines.is_empty() && host["machine"].is_object() {
        assert_documented("The host", &[&report["host_lines"], host, &without["host"]], &[]);
    }
}

#[test]
fn where_sampling_is_forbidden_the_report_says_so_and_keeps_the_rest() {
    let scratch = with_split("");
    scratch.compile("forbid.c", "forbid", "");
    let (python, script) = (python(), program("host_split.py"));
    let programs: [(&[&dyn AsRef<OsStr>], _); 2] =
        [(&[&"./split", &"40"], "running native code"), (&[&python, &script, &"40"], "Python's lines")];
    for (command, missing) in programs {
        let mut forbid = scratch.command(scratch.path("forbid"));
        forbid.arg(CLSCOPE).args(scratch.trace("", command).get_args()).envs(LIBRARY_SETTINGS).succeeds();
        let report = scratch.traced();
        assert_eq!(report["frames"], 40);
        for said in [texts(&report["notes"], Some("text")), texts(&report["host"]["limits"], None)] {
            assert!(said.iter().any(|text| text.contains(missing)), "{said:?}");
        }
        let longest = &report["host"]["unplaced"][0];
        assert!(ms(longest, "cpu_ms") > 0.0 && longest["after"]["line"].is_u64(), "{:#}", report["host"]);
    }
}

#[test]
fn sampling_interrupts_no_system_call() {
    let scratch = Scratch::new();
    scratch.compile("undisturbed.c", "undisturbed", "-lOpenCL");
    assert_eq!(scratch.trace("", &[&"./undisturbed"]).succeeds(), "0 calls failed\n");
    assert!(ms(&scratch.traced()["host"], "asleep_ms") > 0.0);
}

#[test]
fn the_pipelines_threads_are_metered_too() {
    let scratch = Scratch::new();
    scratch.clscope(&format!("run --device {POCL} --ops gaussian --frames 150 --json r.json")).succeeds();
    let host = &scratch.json("r.json")["host"];
    assert!(ms(&host["threads"][0], "cpu_ms") > 0.0, "{host:#}");
}

#[test]
fn hashing_an_upload_that_repeats_is_set_apart_from_the_programs_time() {
    let scratch = Scratch::new();
    scratch.write(
        "again.py",
        "import pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
table = bytes(1 << 23)
buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, len(table))
for _ in range(12):
    cl.enqueue_copy(queue, buffer, table)
    queue.finish()",
    );
    scratch.trace("--frame-on call:clEnqueueWriteBuffer", &[&python(), &"again.py"]).succeeds();
    scratch.traced();
    let frames = scratch.csv("f.csv");
    let hashed: Vec<_> = (0..frames.len()).filter(|&n| frames[n].number("idle_ms") > 0.0).collect();
    assert_eq!(hashed, [1, 2, 3, 4, 8]);
}
