//! What a tracer can easily miss: extensions, calls that never return, and the time between bursts.

use crate::support::{Expect, Scratch};
use crate::trace_support::{counts, finding, line_of, says, site};

#[test]
fn the_launches_in_a_command_buffer_are_counted() {
    let scratch = Scratch::with_odd();
    for launches in [1, 3] {
        let said = scratch.trace("", &[&"./odd", &"command-buffer", &launches.to_string()]).succeeds();
        assert_eq!(said, format!("done {}\n", 1 + 30 * launches));
        let report = scratch.traced();
        assert_eq!(counts(&report), [30, 1, 1, 30 * launches, 2]);
        let kernel = &report["kernels"][0];
        assert_eq!((&kernel["name"], &kernel["launches"]), (&"add".into(), &(30 * launches).into()));
        assert_eq!(kernel["total_ms"].is_null(), launches > 1);
        let site = site(&report, "clEnqueueCommandBufferKHR", line_of("odd.c", "buffer"));
        assert!(site["device_ms"].is_number(), "{site}");
    }
}

#[test]
fn a_queued_free_ends_the_life_of_shared_memory() {
    let scratch = Scratch::with_odd();
    scratch.trace("", &[&"./odd", &"queued-free"]).succeeds();
    let report = scratch.traced();
    assert_eq!(report["totals"]["buffers_created"], 302);
    assert!(report["findings"].as_array().unwrap().iter().all(|finding| finding["rule"] != "leak"));
}

#[test]
fn a_hang_is_named_with_its_line_and_what_it_waits_for() {
    let scratch = Scratch::with_odd();
    scratch.trace("", &[&"./odd", &"hang"]).exits(128 + libc::SIGALRM);
    let report = scratch.traced();
    let first = &report["findings"][0];
    assert_eq!(
        (&first["rule"], &first["places"][0]["line"]),
        (&"stuck".into(), &line_of("odd.c", "hang").into())
    );
    assert!(says(&report, "verdict", "was in clFinish"), "{}", report["verdict"]);
    assert!(says(first, "evidence", "`add`") && says(first, "evidence", "1 user event"), "{first}");
}

#[test]
fn a_failure_that_ends_the_program_leads_over_another_threads_wait() {
    let scratch = Scratch::with_odd();
    scratch.trace("", &[&"./odd", &"give-up"]).exits(128 + libc::SIGABRT);
    let report = scratch.traced();
    let place = format!("odd.c:{}", line_of("odd.c", "give up"));
    assert!(
        says(&report, "verdict", "clCreateKernel failed") && says(&report, "verdict", &place),
        "{report}"
    );
    let waiting = &report["findings"][1];
    assert!(
        waiting["rule"] == "stuck" && says(waiting, "evidence", "last call, clCreateKernel"),
        "{waiting}"
    );
}

#[test]
fn a_crash_is_placed_in_its_call() {
    let scratch = Scratch::with_odd();
    scratch.trace("", &[&"./odd", &"crash"]).exits(128 + libc::SIGSEGV);
    let first = &scratch.traced()["findings"][0];
    assert!(says(first, "title", "was in clSetKernelArg"), "{first}");
    assert_eq!(first["places"][0]["line"], line_of("odd.c", "crash"));
}

#[test]
fn an_unrecorded_function_is_listed_and_one_that_enqueues_makes_waits_unknown() {
    let scratch = Scratch::with_odd();
    for (name, enqueues) in [("clSetContentSizeBufferPoCL", false), ("clEnqueueAcquireEGLObjectsKHR", true)] {
        scratch.trace("", &[&"./odd", &"extension", &name]).succeeds();
        let report = scratch.traced();
        let trace = &report["trace"];
        assert_eq!(
            (&trace["unrecorded_functions"][0], &trace["incomplete"]),
            (&name.into(), &enqueues.into())
        );
        assert_eq!(report["notes"].to_string().contains("The trace is incomplete"), enqueues);
        let total = |column| scratch.csv("f.csv").iter().map(|frame| frame.number(column)).sum::<f64>();
        assert_eq!((total("unknown_ms") > 0.0, total("sync_ms") > 0.0), (enqueues, !enqueues));
    }
}

#[test]
fn bursts_keep_counts_exact_and_time_some_frames_whole() {
    let scratch = Scratch::with_loops();
    scratch.trace("--time-every 10", &[&"./loops", &"table", &"2000"]).succeeds();
    let report = scratch.traced();
    assert_eq!(counts(&report), [2_000, 1, 1, 2_000, 2]);
    assert!((150..=220).contains(&report["trace"]["timed_frames"].as_u64().unwrap()), "{}", report["trace"]);
    assert_eq!(report["steady"]["unknown_ms"]["mean"], 0.0);
    assert!(
        finding(&report, "bad-timestamps").is_none()
            && report["notes"].to_string().contains("untimed frames")
    );
}
