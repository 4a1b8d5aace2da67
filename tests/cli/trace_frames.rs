//! Frames and numbers of loops in many shapes, and of runs without one.

use crate::support::{Expect, Scratch};
use crate::trace_support::{finding, first_finding, line_of};

#[test]
fn every_shape_of_loop_has_its_frames() {
    let scratch = Scratch::with_loops();
    for shape in ["table", "threads", "queues", "sizes", "callback", "naps", "spins"] {
        scratch.trace("", &[&"./loops", &shape, &"60"]).succeeds();
        // A spinning thread can outrun clscope, which then drops some of its looks.
        let report = if shape == "spins" { scratch.json("r.json") } else { scratch.traced() };
        assert_eq!((&report["basis"], &report["frames"]), (&"frames".into(), &60.into()), "{shape}");
    }
}

#[test]
fn processes_in_turn_each_have_their_warm_up() {
    let scratch = Scratch::with_loops();
    scratch.trace("", &[&"sh", &"-c", &"for i in 1 2 3; do ./loops table 100; done"]).succeeds();
    let report = scratch.traced();
    assert_eq!((&report["frames"], finding(&report, "rebuild")), (&300.into(), None));
}

#[test]
fn a_cost_in_every_fifth_frame_fails_a_gate() {
    let scratch = Scratch::with_loops();
    for (capture, pause) in [("a.clscope", "1"), ("b.clscope", "200")] {
        scratch.trace(&format!("--capture {capture}"), &[&"./loops", &"fifth", &pause]).succeeds();
    }
    scratch.clscope("compare --fail-above 10 a.clscope b.clscope").exits(1);
    scratch.clscope("compare --fail-above 10 b.clscope a.clscope").succeeds();
}

#[test]
fn one_picture_is_a_run_that_is_mostly_set_up() {
    let scratch = Scratch::with_loops();
    let printed = scratch.trace("--capture a.clscope", &[&"./loops", &"table", &"1"]).exits(0).stderr;
    let (report, printed) = (scratch.traced(), String::from_utf8(printed).unwrap());
    assert_eq!((&report["basis"], &first_finding(&report)["rule"]), (&"run".into(), &"set-up".into()));
    let verdict = report["verdict"].as_str().unwrap();
    assert!(printed.replace('\n', " ").starts_with(verdict) && printed.lines().count() <= 24, "{printed}");
    assert!(scratch.clscope("compare a.clscope a.clscope").succeeds().contains("run"));
}

#[test]
fn frames_can_be_cut_on_a_line_or_not_at_all() {
    let scratch = Scratch::with_loops();
    scratch.trace("--capture a.clscope", &[&"./loops", &"table", &"30"]).succeeds();
    let line = format!("line:loops.c:{}", line_of("loops.c", "upload"));
    for (on, basis, frames) in [("none", "run", 1), (&line, "frames", 30)] {
        scratch.clscope(&format!("report a.clscope --json r.json --frame-on {on}")).succeeds();
        let report = scratch.json("r.json");
        assert_eq!((&report["basis"], &report["frames"]), (&basis.into(), &frames.into()), "{on}");
    }
    scratch
        .clscope("report a.clscope --frame-on line:loops.c:1")
        .fails_with(&["nothing in the capture matches"]);
}
