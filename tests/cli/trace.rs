//! What `trace` records, by each way into a program, and what it says when there is nothing.

use std::collections::HashSet;
use std::process::Stdio;

use serde_json::json;

use crate::promises::{assert_documented, documented};
use crate::support::{CLSCOPE, Expect, POCL, Scratch};
use crate::trace_support::{counts, loader_without_layers, site};

/// The counts of `frames.c`.
const FRAMES: [u64; 5] = [10, 1, 1, 20, 2];

#[test]
fn every_way_in_gives_the_same_counts_and_output() {
    let scratch = Scratch::with_frames();
    scratch.compile("opener.c", "opener", "-ldl");
    scratch.compile("frames.c", "frames.so", "-shared -fPIC -lOpenCL");
    scratch.compile("vendor.c", "libvendor.so", "-shared -fPIC -ldl");
    let vendor = "-L. -lvendor -Wl,--disable-new-dtags,-rpath,$ORIGIN -pthread";
    scratch.compile("frames.c", "on-board", vendor);
    scratch.compile("frames.c", "on-board.so", &format!("-shared -fPIC {vendor}"));
    let no_layers = format!("env LD_LIBRARY_PATH={}", loader_without_layers().unwrap_or_default().display());
    for script in [
        "./frames",
        &format!("{no_layers} ./frames"),
        "./opener ./frames.so",
        &format!("{no_layers} ./opener ./frames.so"),
        "./on-board",
        "./opener ./on-board.so",
        // Only the layer gets into these two.
        "./opener ./frames.so deep",
        "env -u LD_PRELOAD ./frames",
    ] {
        let untraced = scratch.command("sh").args(["-c", script]).succeeds();
        assert_eq!(scratch.trace("", &[&"sh", &"-c", &script]).succeeds(), untraced, "{script}");
        let report = scratch.traced();
        assert_eq!((counts(&report), &report["missing_times"]), (FRAMES, &json!([])), "{script}");
        assert_eq!(
            [scratch.calls_of("clGetDeviceIDs"), scratch.calls_of("clSetKernelArg")],
            [1, 2],
            "{script}"
        );
    }
}

#[test]
fn all_kinds_of_object_and_command_are_recorded_unnoticed() {
    let scratch = Scratch::new();
    scratch.compile("tour.c", "tour", "-lOpenCL");
    let untraced = scratch.command("./tour").env("POCL_DEVICES", "pthread pthread").succeeds();
    assert!(untraced.contains("profiling -7") && untraced.contains("sum 10"), "{untraced}");
    assert_eq!(scratch.trace("", &[&"./tour"]).env("POCL_DEVICES", "pthread pthread").succeeds(), untraced);

    let report = scratch.traced();
    let totals = json!({
        "builds": 4,
        "kernels_created": 3,
        "kernels_released": 1,
        "buffers_created": 6,
        "launches": 1,
        "syncs": 9,
        "upload_bytes": 4096 + 32 * 16 * 4 + 100, "download_bytes": 32 * 16, "mapped_bytes": 4096,
    });
    assert_eq!((&report["totals"], &report["missing_times"]), (&totals, &json!([])));
    let events = scratch.csv("e.csv");
    let failed = events
        .iter()
        .filter(|row| row.number("status") != 0.0)
        .map(|row| (row.text("call"), row.text("status")));
    assert_eq!(
        failed.filter(|(call, _)| *call != "clGetEventProfilingInfo").collect::<Vec<_>>(),
        [("clBuildProgram", "-11"), ("clCreateKernel", "-46"), ("clEnqueueNDRangeKernel", "-54")]
    );
    let row = |call| events.iter().find(|row| row.text("call") == call).unwrap();
    let (copy, launch) = (row("clEnqueueCopyBuffer"), row("clEnqueueNDRangeKernel"));
    assert_eq!(["name", "global_size", "local_size"].map(|it| launch.text(it)), ["add", "1024", "64"]);
    assert!(
        launch.number("start_ns") >= copy.number("start_ns")
            && copy.number("start_ns") > copy.number("host_end_ns")
    );
    assert_ne!(launch.text("queue"), row("clEnqueueMapBuffer").text("queue"));
    // The second of these is made by a callback, within the first.
    assert_eq!(scratch.calls_of("clReleaseMemObject"), 2);
}

#[test]
fn tracing_the_engine_gives_the_counts_that_it_reports() {
    let scratch = Scratch::new();
    for strategy in ["naive", "opencv", "tuned", "tuned --set transfer=mapped"] {
        let run = format!(
            "run --device {POCL} --source scene:96x64 --frames 12 --json own.json --strategy {strategy}"
        );
        scratch.trace("--sites off", &[&CLSCOPE]).args(run.split(' ')).succeeds();
        let (traced, own) = (scratch.traced(), scratch.json("own.json"));
        assert_eq!((&traced["totals"], &traced["sites"]), (&own["totals"], &json!([])), "{strategy}");
        assert!(counts(&traced)[0].abs_diff(12) <= 1, "{strategy}: {}", traced["trace"]);
    }
}

#[test]
fn a_storm_of_launches_has_its_frames_its_line_and_a_small_capture() {
    let scratch = Scratch::new();
    scratch.compile("launch_storm.c", "storm", "-lOpenCL");
    scratch.trace("--capture s.clscope", &[&"./storm", &"100"]).succeeds();
    let report = scratch.traced();
    assert_eq!(counts(&report), [100, 1, 1, 10_000, 1]);
    assert_eq!(site(&report, "clEnqueueNDRangeKernel", 57)["caller"], "main");
    assert!(scratch.read("s.clscope").len() <= 64 * 10_000);

    scratch.clscope("report s.clscope --json again.json").succeeds();
    assert_eq!(scratch.json("again.json"), report);
    scratch.clscope("report s.clscope --frame-on kernel:tick --json again.json").succeeds();
    assert_eq!(scratch.json("again.json")["frames"], 10_000);
    scratch.clscope("report s.clscope --frame-on kernel:tock").fails_with(&["kernel:tock", "kernel:tick"]);
}

#[test]
fn the_report_has_the_promised_fields() {
    let scratch = Scratch::with_frames();
    let report = |arguments: &str| {
        scratch.clscope(arguments).succeeds();
        scratch.json("r.json")
    };
    scratch.compile("lifting.c", "lifting", "-lOpenCL");
    let reports = [
        report("trace --json r.json -- ./lifting plain"),
        report("run --device reference --source scene:8x8 --frames 3 --json r.json"),
        report("trace --json r.json -- true"),
        report("trace --json r.json --host-only --fix local:add=7 -- ./frames"),
        // Its frames differ in kind, and its reads wait for its launches.
        report("trace --json r.json --frame-on call:clSetKernelArg -- ./frames again"),
    ];
    assert_documented("JSON report", &reports.each_ref(), &documented("Frame CSV", 0));
}

#[test]
fn host_only_has_the_counts_and_says_why_times_are_missing() {
    let scratch = Scratch::with_frames();
    scratch.trace("--host-only", &[&"./frames"]).succeeds();
    let report = scratch.traced();
    assert_eq!(counts(&report), FRAMES);
    assert_eq!(
        report["missing_times"],
        json!([{"commands": 40, "reason": "device times were switched off"}])
    );
    assert!(scratch.csv("f.csv").iter().all(|frame| frame.text("kernel_ms").is_empty()));
}

#[test]
fn threads_and_children_get_lanes_of_their_own() {
    let scratch = Scratch::with_frames();
    for (how, launches, processes, threads) in
        [("threads", 420, 1, 5), ("fork", 40, 2, 2), ("exec", 40, 2, 2)]
    {
        // With a cold cache, PoCL starts children of its own.
        scratch.trace("", &[&"./frames", &how]).env("POCL_CACHE_DIR", scratch.path(how)).succeeds();
        let (report, events) = (scratch.traced(), scratch.csv("e.csv"));
        let distinct = |column| events.iter().map(|row| row.text(column)).collect::<HashSet<_>>().len();
        assert_eq!(
            (counts(&report)[3], distinct("process"), distinct("thread")),
            (launches, processes, threads),
            "{how}"
        );
        assert_eq!(report["totals"]["kernels_released"], report["totals"]["kernels_created"], "{how}");
        assert_eq!(report["missing_times"], json!([]), "{how}");
    }
}

#[test]
fn a_stream_on_stdout_can_be_piped_into_report() {
    let scratch = Scratch::with_frames();
    let mut trace = scratch.clscope("trace --capture - -- ./frames");
    let mut trace = trace.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    scratch.clscope("report - --json r.json").stdin(trace.stdout.take().unwrap()).succeeds();
    assert!(String::from_utf8_lossy(&trace.wait_with_output().unwrap().stderr).contains("result 20"));
    assert_eq!(counts(&scratch.json("r.json")), FRAMES);
}

#[test]
fn an_empty_trace_says_why() {
    let scratch = Scratch::with_frames();
    scratch.write("static.c", "int main(void) { return 0; }");
    scratch.command("cc").args(["-static", "static.c", "-o", "static"]).succeeds();
    std::fs::create_dir(scratch.path("no-drivers")).unwrap();
    for (program, status, why) in [
        ("./static", 0, "never attached"),
        ("true", 0, "made no OpenCL call"),
        ("./frames", 99, "used no device"),
    ] {
        let said = scratch.trace("", &[&program]).env("OCL_ICD_VENDORS", "no-drivers").exits(status).stderr;
        assert!(String::from_utf8_lossy(&said).contains(why), "{program}");
        // Only a program whose calls were seen is known to have launched nothing.
        let summary = scratch.json("r.json")["findings"][0]["summary"].to_string();
        assert_eq!(summary.contains("No kernel was launched"), program == "./frames", "{summary}");
    }
}

#[test]
fn our_own_failures_have_their_own_status() {
    let scratch = Scratch::new();
    scratch.write("app.py", "precious");
    for (arguments, cause) in [
        ("trace -- no-such-program", "no-such-program"),
        ("trace -- ./app.py", "interpreter"),
        ("trace --frame-on nonsense -- true", "kernel:NAME"),
        ("trace --csv absent/f.csv -- true", "absent"),
        ("trace --capture app.py -- python app.py", "overwritten"),
    ] {
        assert!(
            String::from_utf8_lossy(&scratch.clscope(arguments).exits(125).stderr).contains(cause),
            "{arguments}"
        );
    }
    assert_eq!(scratch.read("app.py"), b"precious");
}

#[test]
fn doctor_proves_attachment_or_says_what_is_missing() {
    let scratch = Scratch::new();
    let said = scratch.clscope("doctor").succeeds();
    assert!(
        ["libOpenCL.so.1", "pocl.icd", "saw all 5 launches, with device times"]
            .iter()
            .all(|it| said.contains(it)),
        "{said}"
    );
    std::fs::create_dir(scratch.path("drivers")).unwrap();
    scratch.write("drivers/gone.icd", "libgone.so\n");
    let said = scratch.clscope("doctor").env("OCL_ICD_VENDORS", "drivers").exits(2).stdout;
    assert!(String::from_utf8_lossy(&said).contains("libgone.so  NOT FOUND"));
}

#[test]
fn the_log_says_how_the_tracer_attached_and_why_frames_were_cut() {
    let scratch = Scratch::with_frames();
    for line in ["trace --debug -- ./frames", "--debug trace -- ./frames"] {
        let log = String::from_utf8(scratch.clscope(line).exits(0).stderr).unwrap();
        for part in
            ["links: yes", "libOpenCL.so", "Upload(2048) at ", "10 times", "as the transfer of a picture"]
        {
            assert!(log.contains(part), "{part} in {log}");
        }
    }
    assert!(
        !String::from_utf8(scratch.clscope("trace -- ./frames").exits(0).stderr).unwrap().contains("debug:")
    );
}
