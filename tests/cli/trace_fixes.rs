//! Fixes inside a traced program.

use serde_json::Value;

use crate::support::*;
use crate::trace_support::*;

fn calls<'a>(report: &'a Value, fix: &str) -> &'a Value {
    report["trace"]["fix_calls"].as_array().unwrap().iter().find(|calls| calls["fix"] == fix).unwrap()
}

fn was_refused(calls: &Value, reason: &str) -> bool {
    calls["refusals"].as_array().unwrap().iter().any(|refusal| says(refusal, "reason", reason))
}

#[test]
fn programs_that_would_catch_a_careless_fix_print_what_they_do_untraced() {
    let scratch = Scratch::new();
    scratch.compile("careless.c", "careless", "-lOpenCL -pthread");
    for (case, fix, applies, reasons) in [
        ("builds", "builds", true, &["included file has changed", "callback"][..]),
        ("contexts", "contexts", true, &["object's end", "still holds objects"]),
        ("queues", "contexts", false, &["had not ended"]),
        ("kernels", "kernels", true, &[]),
        ("buffers", "buffers", true, &["had not ended", "view", "object's end", "host's own memory"]),
        ("transfers", "waits", true, &["non-blocking"]),
        ("host-memory", "waits", false, &["host can see"]),
        ("owed", "waits", true, &["first launch"]),
        ("prints", "waits", true, &["may print"]),
    ] {
        let untraced = scratch.command("./careless").arg(case).envs(LIBRARY_SETTINGS).succeeds();
        for options in [format!("--fix {fix}"), format!("--host-only {ALL_FIVE}"), ALL_FIVE.into()] {
            assert_eq!(
                scratch.trace(&options, &[&"./careless", &case]).succeeds(),
                untraced,
                "{case} {options}"
            );
            let report = scratch.traced();
            let calls = calls(&report, fix);
            assert_eq!(calls["applied"] != 0, applies, "{case} {options}: {calls}");
            assert!(reasons.iter().all(|reason| was_refused(calls, reason)), "{case} {options}: {calls}");
        }
    }
}

#[test]
fn the_trace_shows_what_the_program_asked_for_and_what_was_skipped() {
    let scratch = Scratch::with_wasteful();
    scratch.trace("", &[&"./wasteful"]).succeeds();
    let plain = scratch.traced();
    assert_eq!(
        (&finding(&plain, "rebuild").unwrap()["try"], &plain["trace"]["fix_calls"]),
        (&"builds".into(), &Value::Array(vec![]))
    );
    assert!(scratch.csv("e.csv").iter().all(|row| row.text("skipped") == "0"));

    scratch.trace(&format!("{ALL_FIVE} --capture c.clscope"), &[&"./wasteful"]).succeeds();
    let fixed = scratch.traced();
    assert_eq!(counts(&fixed), counts(&plain));
    assert_eq!([&calls(&fixed, "builds")["applied"], &calls(&fixed, "kernels")["applied"]], [7, 7]);
    let events = scratch.csv("e.csv");
    assert_eq!(
        events
            .iter()
            .filter(|row| row.text("call") == "clBuildProgram" && row.text("skipped") == "1")
            .count(),
        7
    );
    let said = scratch.clscope("report c.clscope").succeeds();
    assert!(
        said.contains("`builds` applied to 7 calls") && said.contains("`buffers` never applied"),
        "{said}"
    );
}

#[test]
fn sizes_options_and_source_are_replaced_where_they_can_be() {
    let scratch = Scratch::with_wasteful();
    scratch.write("other.cl", "kernel void scale(global float *a) { a[get_global_id(0)] = 5; }");
    scratch.write("broken.cl", "kernel void scale(global float *a) { nonsense; }");
    for (fix, printed, local, refusal) in [
        ("local:scale=64", "16\n", Some(64), None),
        ("local:scale=driver", "16\n", None, None),
        ("local:scale=7", "16\n", Some(4), Some("does not divide")),
        ("local:scale=8x8", "16\n", Some(4), Some("dimensions")),
        ("options:scale=-DGAIN=3", "24\n", Some(4), None),
        ("source:scale=other.cl", "5\n", Some(4), None),
        ("source:scale=broken.cl", "16\n", Some(4), Some("did not build")),
    ] {
        assert_eq!(scratch.trace(&format!("--fix {fix}"), &[&"./wasteful"]).succeeds(), printed, "{fix}");
        let report = scratch.traced();
        let calls = calls(&report, fix.split(':').next().unwrap());
        assert_eq!(calls["applied"], if refusal.is_some() { 0 } else { 8 }, "{fix}");
        assert!(refusal.is_none_or(|reason| was_refused(calls, reason)), "{fix}: {calls}");
        assert_eq!(report["kernels"][0]["shapes"][0]["local"][0].as_u64(), local, "{fix}");
    }
    assert!(scratch.traced()["notes"].to_string().contains("nonsense"));
    scratch.clscope("whatif --fix wait -- true").fails_with(&["builds, contexts"]);
    let stderr = |line| String::from_utf8(scratch.clscope(line).output().unwrap().stderr).unwrap();
    assert!(stderr("trace --fix source:k=absent.cl -- true").contains("cannot read absent.cl"));
    assert!(stderr("trace --fix local:k=8 --fix local:k=4 -- true").contains("cannot both hold"));
}

#[test]
fn real_libraries_give_the_same_output_with_all_five() {
    let scratch = Scratch::new();
    scratch.write(
        "opencv.py",
        "import cv2, hashlib, numpy as np
picture, digest = np.random.default_rng(1).integers(0, 255, (96, 128, 3), np.uint8), hashlib.md5()
for n in range(8):
    gray = cv2.cvtColor(cv2.UMat(np.roll(picture, n, 0)), cv2.COLOR_BGR2GRAY)
    digest.update(cv2.absdiff(cv2.dilate(gray, None), gray).get().tobytes())
print(digest.hexdigest())",
    );
    scratch.write(
        "arrays.py",
        "import numpy as np, pyopencl as cl, pyopencl.array as array
for n in range(4):
    queue = cl.CommandQueue(cl.create_some_context(False))
    a = array.to_device(queue, np.arange(999, dtype=np.float32) + n)
    for _ in range(4):
        a = a * 2 + a
        queue.finish()
    print(a.get().sum())",
    );
    let ffmpeg = "-v error -init_hw_device opencl=d:,device_type=cpu -filter_hw_device d -f lavfi -i \
                  testsrc=s=96x64:d=0.4 -vf format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p -f md5 -";
    for (program, arguments, fix) in [
        (python(), "opencv.py", Some("kernels")),
        (python(), "arrays.py", Some("buffers")),
        ("ffmpeg".into(), ffmpeg, None),
    ] {
        let untraced = scratch.command(&program).args(arguments.split(' ')).envs(LIBRARY_SETTINGS).succeeds();
        assert_eq!(scratch.trace(ALL_FIVE, &[&program]).args(arguments.split(' ')).succeeds(), untraced);
        let report = scratch.traced();
        assert!(
            report["totals"]["launches"] != 0 && fix.is_none_or(|fix| calls(&report, fix)["applied"] != 0),
            "{report}"
        );
    }
}
