//! Programs are written as strings, a letter for each step. `|` marks where a frame must begin.
//!
//! `U` uploads a picture, `V` a larger one and `u` a parameter. `D` downloads a picture and `d` a counter.
//! `.` waits, `+` sets an argument and `-` releases an event. Other letters launch kernels of that name.

use std::collections::HashMap;

use super::FrameOn;
use crate::capture::testing::{Script, US};
use crate::capture::{Capture, Recording};
use crate::record::*;

/// The stream in one piece for each step, and the times of the marks.
fn record(program: &str) -> (Vec<Vec<u8>>, Vec<Nanos>) {
    let mut script = Script::trace();
    let kernels: HashMap<_, _> =
        "abcxy".chars().map(|name| (name, script.kernel(&name.to_string(), (0, 0)))).collect();
    let (mut pieces, mut marks, mut now) = (Vec::new(), Vec::new(), 10);
    for step in program.chars() {
        let (during, queue) = ((now, now + 5), script.queue);
        let mut transfer = |api, kind, bytes| {
            let command = Command { blocking: true, bytes, ..Command::new(kind, queue) };
            script.call(api, during, |call| call.command = Some(command))
        };
        let command = match step {
            '|' => {
                marks.push(now * US);
                continue;
            }
            'U' => transfer(Api::EnqueueWriteBuffer, CommandKind::Write, 300_000),
            'V' => transfer(Api::EnqueueWriteBuffer, CommandKind::Write, 900_000),
            'u' => transfer(Api::EnqueueWriteBuffer, CommandKind::Write, 16),
            'D' => transfer(Api::EnqueueReadBuffer, CommandKind::Read, 300_000),
            'd' => transfer(Api::EnqueueReadBuffer, CommandKind::Read, 4),
            '.' => script.call(Api::Finish, during, |call| call.object = Some(queue)),
            '+' => script.call(Api::SetKernelArg, during, |_| {}),
            '-' => script.call(Api::ReleaseEvent, during, |_| {}),
            name => Some(script.launch(kernels[&name], during)),
        };
        if let Some(command) = command {
            script.ran(command, now, (now + 1, now + 4));
        }
        now += 10;
        pieces.push(script.encoder.take());
    }
    (pieces, marks)
}

fn load(pieces: &[Vec<u8>]) -> Capture {
    crate::capture::read(&pieces.concat()[..], |_| {}).unwrap()
}

fn starts(capture: &Capture) -> Vec<Nanos> {
    capture.frames().iter().skip(1).map(|frame| frame.span.start).collect()
}

#[test]
fn frames_begin_at_the_marks_live_and_from_the_file() {
    for (case, program) in [
        ("resident picture", "U++a-|++a-|++a-|++a-D"),
        ("upload in each frame", "+U+aD-|+U+aD-|+U+aD-"),
        ("parameter before the picture", "V.uUaD|uUaD|uUaD|uUaD"),
        ("kernel before the picture", "bUaD|bUaD|bUaD|bUaD"),
        ("inner loop of varying length", "UabdxdxdD|UabdD|UabdxdxdxdxdD|UabdxdD|UabdxdxdD"),
        ("round trips of one size", "UaDUbDUcD|UaDUbDUcD|UaDUbDUcD|UaDUbDUcD"),
        ("planes of one size", "UUUaaaDDD|UUUaaaDDD|UUUaaaDDD"),
        ("detector on every third frame", "UaVbD|UaD|UaD|UaVbD|UaD|UaD|UaVbD|UaD|UaD|UaVbD"),
        ("detect or track", "UbD|UaD|UaD|UaD|UbD|UaD|UaD|UaD|UbD|UaD|UaD|UaD"),
        ("weights at the start", "VcVcVcUaabD|UaabD|UaabD|UaabD|UaabD"),
        ("many launches and a wait", "u+a+a+a.|+a+a+a.|+a+a+a.|+a+a+a.d"),
        ("a wait after each kernel", "Ua.b.c.|a.b.c.|a.b.c.|a.b.c.D"),
        ("extra kernel at every third wait", "ab.|a.|a.|ab.|a.|a.|ab.|a.|a.|ab."),
        ("loop until converged", "badadc|badadadadc|badadadc|badadc"),
        ("a map before each launch", "U+uda-|+uda-|+uda-|+uda-D"),
        ("download only", "aabD|aabD|aaabD|aabD"),
    ] {
        let (pieces, marks) = record(program);
        let file = load(&pieces);
        assert_eq!(starts(&file), marks, "{case}: {:?}", file.framing_text());
        assert_eq!(
            file.frames().iter().map(|frame| frame.counts.launches).sum::<u64>(),
            file.totals.launches
        );

        let mut live = Recording::default();
        for piece in &pieces {
            live.feed(piece).unwrap();
            live.capture.refresh();
        }
        assert!(!live.capture.frames().is_empty(), "{case}: no frames while it ran");
        live.capture.close();
        assert_eq!(live.capture.frames(), file.frames(), "{case}");
    }
}

#[test]
fn without_a_pattern_the_run_is_one_frame() {
    for program in ["UaD", "Ua.b.c.x.y.D", "aaa.bbb.ccc.xxx.", "+"] {
        let capture = load(&record(program).0);
        assert_eq!(capture.frames().len(), 1, "{program}");
        assert!(capture.framing_text().unwrap().starts_with("No repeating pattern"));
    }
}

#[test]
fn the_choice_can_be_overridden_and_taken_back() {
    let mut capture = load(&record(&"Uaab.b.D".repeat(5)).0);
    for (on, frames) in
        [("kernel:a", 10), ("call:clFinish", 10), ("upload:300,000", 5), ("kernel:z", 1), ("auto", 5)]
    {
        capture.set_frame_on(on.parse().unwrap());
        assert_eq!((capture.frames().len(), capture.has_frames_found()), (frames, frames > 1), "{on}");
    }
    assert_eq!(capture.framing_text().unwrap(), "Frames are cut on each upload of 300000 bytes.");
    assert!(
        ["kernel", "kernel:", "upload:big", "frame:3"].iter().all(|text| text.parse::<FrameOn>().is_err())
    );
}

#[test]
fn frames_go_on_after_old_calls_have_left_memory() {
    let (pieces, marks) = record(&format!("U+aD{}", "|U+aD".repeat(400)));
    let mut live = Recording::default();
    for piece in &pieces {
        live.feed(piece).unwrap();
        live.capture.refresh();
        live.capture.trim_detail(20_000);
    }
    live.capture.close();
    assert!(live.capture.detail_from > 0);
    assert_eq!(starts(&live.capture), marks);
}

#[test]
fn kinds_are_named_by_the_kernels_that_set_them_apart() {
    let capture = load(&record(&"UabDUaDUaDUaaD".repeat(6)).0);
    let kinds: Vec<_> =
        capture.frame_kinds().into_iter().map(|kind| (kind.name, kind.frames.len())).collect();
    assert_eq!(kinds, [("only the shared kernels".into(), 18), ("with b".into(), 5)]);
    assert!(load(&record(&"UaD".repeat(9)).0).frame_kinds().is_empty());
}
