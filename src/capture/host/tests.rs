//! Sharing out host time, and the counters' sums. Times are microseconds.

use super::*;
use crate::capture::testing::{Script, US};
use crate::capture::{Capture, host};
use crate::record::{Api, Invocation, Site, State};

fn site(script: &mut Script, function: &str, line: u32) {
    let site = Site { function: function.into(), file: Some("app.c".into()), line: Some(line), caller: None };
    script.site = Some(script.encoder.site(&site));
}

fn time_of(capture: &Capture, end: Nanos) -> HostTime {
    host::host_time(capture, &[(capture.threads[0].id, Span::new(0, end * US))], 1.0)
}

fn in_us(time: Split) -> [Nanos; 4] {
    [time.cpu, time.asleep, time.waiting, time.unknown].map(|time| time / US)
}

#[test]
fn samples_share_out_the_exact_time_between_calls() {
    let mut script = Script::trace();
    let (work, nap) = (script.line(10, &[]), script.line(11, &["usleep"]));
    script.finish((9_000, 20_000));
    script.samples((0, 6_000), State::Running, Some(work));
    script.samples((6_000, 8_000), State::Sleeping, Some(nap));
    // What a thread does within a call is not host time.
    script.samples((10_000, 19_000), State::Lock, Some(work));
    let host = time_of(&script.capture(), 20_000);

    let lines: Vec<_> = host.lines.iter().map(|line| (line.site.line, in_us(line.time))).collect();
    assert_eq!(lines, [(Some(10), [6_750, 0, 0, 0]), (Some(11), [0, 2_250, 0, 0])]);
    assert_eq!((&*host.lines[0].site.function, host.lines[0].asleep_for), ("main", None));
    assert_eq!((&*host.lines[1].site.function, host.lines[1].asleep_for), ("usleep", Some(State::Sleeping)));
    assert_eq!((host.total.total(), host.unplaced), (9_000 * US, vec![]));
}

#[test]
fn time_that_no_sample_saw_is_unknown_and_lies_between_two_calls() {
    let mut script = Script::trace();
    let work = script.line(10, &[]);
    for (line, start) in [(20, 0), (30, 4_000), (40, 50_000)] {
        site(&mut script, "clFinish", line);
        script.finish((start, start));
    }
    script.samples((0, 4_000), State::Running, Some(work));
    let capture = script.capture();
    let host = time_of(&capture, 50_000);

    assert_eq!(in_us(host.lines[0].time), [4_000, 0, 0, 0]);
    assert_eq!(in_us(host.unplaced[0].time), [0, 0, 0, 46_000]);
    assert_eq!(crate::wording::where_unplaced(&host.unplaced[0], &capture), "between app.c:30 and 40");
}

#[test]
fn one_sample_does_not_speak_for_a_long_time() {
    let mut script = Script::trace();
    let work = script.line(10, &[]);
    script.finish((100_000, 100_000));
    script.samples((0, 1_000), State::Running, Some(work));
    assert_eq!(in_us(time_of(&script.capture(), 100_000).total), [2_000, 0, 0, 98_000]);
}

#[test]
fn probes_place_running_time_only_as_far_as_they_cover_it() {
    for (probed_until, placed, unplaced) in [(9_000, 10_000, 0), (3_000, 3_000, 7_000)] {
        let mut script = Script::trace();
        let work = script.line(10, &[]);
        script.finish((10_000, 10_000));
        for at in (0..10_000).step_by(1_000) {
            script.samples((at, at + 1_000), State::Running, None);
            script.samples((at, probed_until.min(at + 1_000)), State::Probed, Some(work));
        }
        let host = time_of(&script.capture(), 10_000);
        assert_eq!(in_us(host.lines[0].time), [placed, 0, 0, 0]);
        assert_eq!(host.unplaced.iter().map(|gap| gap.time.cpu / US).sum::<Nanos>(), unplaced);
    }
}

#[test]
fn the_hottest_function_is_the_deepest_that_holds_most_of_the_line() {
    let mut script = Script::trace();
    let paths: [&[&str]; 3] = [&["render", "compile", "lex"], &["render", "compile", "parse"], &["render"]];
    for (start, path) in (0..).step_by(3_000).zip(paths) {
        let place = script.line(10, path);
        script.samples((start, start + 3_000), State::Running, Some(place));
    }
    script.finish((9_000, 9_000));
    assert_eq!(time_of(&script.capture(), 9_000).lines[0].functions(), "render → compile");
}

#[test]
fn a_timed_library_call_names_the_function_and_the_line() {
    let mut script = Script::trace();
    site(&mut script, "cv2.medianBlur", 10);
    let (thread, site) = (script.thread, script.site.unwrap());
    script.encoder.invocation(Invocation { thread, site, span: Span::new(0, 4_000 * US) });
    script.samples((0, 4_000), State::Running, None);
    let host = time_of(&script.capture(), 4_000);
    assert_eq!(host.lines[0].site.to_string(), "cv2.medianBlur (app.c:10)");
    assert_eq!(in_us(host.lines[0].time), [4_000, 0, 0, 0]);
}

#[test]
fn only_time_that_others_took_from_a_waiting_program_is_lost() {
    let lost = |own: Nanos, waiting: Nanos, others: Nanos| {
        let mut script = Script::trace();
        script.watch();
        script.load((0, 1_000_000), own, others);
        script.usage(7, (0, 1_000_000), |usage| (usage.cpu, usage.waiting) = (own * US, waiting * US));
        let crowding = script.capture().host.crowding_in(Span::new(0, 500_000 * US)).unwrap();
        assert_eq!((crowding.own, crowding.others), (own * US / 2, others * US / 2));
        (crowding.lost_part().unwrap() * 100.0).round()
    };
    assert_eq!(lost(1_000_000, 1_000_000, 1_000_000), 50.0);
    // Its own threads crowd each other.
    assert_eq!(lost(2_000_000, 6_000_000, 0), 0.0);
    // Others run on a core that it has no use for.
    assert_eq!(lost(1_000_000, 0, 1_000_000), 0.0);
}

#[test]
fn samples_leave_memory_even_if_the_program_makes_no_calls() {
    let mut script = Script::trace();
    script.call(Api::Flush, (0, 1), |_| {});
    script.samples((0, 10_000_000), State::Sleeping, None);
    script.call(Api::Flush, (10_000_000, 10_000_001), |_| {});
    let mut capture = script.capture();
    let whole = capture.detail_bytes();
    capture.trim_detail(whole - 1);
    assert!((whole / 3..whole * 2 / 3).contains(&capture.detail_bytes()));
    assert_eq!(capture.host.samples_in(0, Span::ALL).len(), 5_000);
    assert_eq!(time_of(&capture, 10_000_000).total.unknown, 0);
}
