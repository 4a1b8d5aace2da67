//! Programs are written as strings, a letter for each step. `|` marks where a frame must begin.
//!
//! | Step | Meaning |
//! | --- | --- |
//! | `U`, `V`, `Q`, `T`, `u` | Uploads a picture, a larger one, a quarter of one, a patch, a parameter |
//! | `P`, `B`, `K` | Uploads a picture of any size, the bytes that last came down, a constant one |
//! | `D`, `E`, `d` | Downloads a picture, one of the size of `P`, a counter |
//! | `R` | Reads a video |
//! | `.`, `+`, `-` | Waits, sets an argument, releases an event |
//! | `1` to `9` | Makes the next calls from that line |
//! | `/` | Goes on in a new process |
//! | `~` | Changes to the other of two threads |
//! | `L` | Launches a kernel that runs for long |
//! | `s`, `t`, `i` | Launch from one picture to the other and back, and always from the first to the second |
//! | other letters | Launch kernels of that name |

use std::collections::HashMap;

use super::FrameOn;
use crate::capture::framing::kinds;
use crate::capture::testing::{Script, US};
use crate::capture::{Basis, Capture, Recording, frame_set, kernels, outside_the_loop};
use crate::record::*;
use crate::wording;

/// The stream in one piece for each step, and the times of the marks.
fn record(program: &str) -> (Vec<Vec<u8>>, Vec<Nanos>) {
    let mut script = Script::trace();
    let kernels: HashMap<_, _> =
        "abcxyLsti".chars().map(|name| (name, script.kernel(&name.to_string(), (0, 0)))).collect();
    let picture = Object::Memory {
        kind: MemoryKind::Buffer,
        bytes: 300_000,
        backing: HostBacking::None,
        copied_in: false,
    };
    let pictures = [(); 2].map(|()| script.create(Api::CreateBuffer, (0, 0), picture));
    let (mut sites, mut other_thread) = (HashMap::new(), script.encoder.thread(&Thread::default()));
    let (mut pieces, mut marks, mut now) = (Vec::new(), Vec::new(), 10);
    let (mut any_size, mut came_down) = (0, 0);
    for step in program.chars() {
        let (during, queue) = ((now, now + 5), script.queue);
        let mut transfer = |kind, bytes, content| {
            let api =
                if kind == CommandKind::Read { Api::EnqueueReadBuffer } else { Api::EnqueueWriteBuffer };
            let command = Command { blocking: true, bytes, ..Command::new(kind, queue) };
            script.call(api, during, |call| (call.command, call.content) = (Some(command), Some(content)))
        };
        let fresh = now as u32;
        let command = match step {
            '|' => {
                marks.push(now * US);
                continue;
            }
            'U' => transfer(CommandKind::Write, 300_000, fresh),
            'V' => transfer(CommandKind::Write, 900_000, fresh),
            'Q' => transfer(CommandKind::Write, 75_000, fresh),
            'T' => transfer(CommandKind::Write, 4_000, fresh),
            'u' => transfer(CommandKind::Write, 16, fresh),
            'B' => transfer(CommandKind::Write, 300_000, came_down),
            'K' => transfer(CommandKind::Write, 300_000, 0),
            'P' => {
                any_size = 100_000 + 40_000 * (now * now / 700 % 7) as u64;
                transfer(CommandKind::Write, any_size, fresh)
            }
            'D' => {
                came_down = fresh;
                transfer(CommandKind::Read, 300_000, fresh)
            }
            'E' => transfer(CommandKind::Read, any_size, fresh),
            'd' => transfer(CommandKind::Read, 4, fresh),
            '.' => script.call(Api::Finish, during, |call| call.object = Some(queue)),
            '+' => script.call(Api::SetKernelArg, during, |_| {}),
            '-' => script.call(Api::ReleaseEvent, during, |_| {}),
            '~' => {
                std::mem::swap(&mut script.thread, &mut other_thread);
                continue;
            }
            '/' => {
                script.thread = script.encoder.thread(&Thread { pid: now as u32, ..Thread::default() });
                continue;
            }
            'R' | '1'..='9' => {
                let function = if step == 'R' { "cv2.VideoCapture.read" } else { "clCall" }.into();
                let site =
                    Site { function, caller: None, file: Some("/src/app.c".into()), line: step.to_digit(10) };
                let site = *sites.entry(step).or_insert_with(|| script.encoder.site(&site));
                if step != 'R' {
                    script.site = Some(site);
                    continue;
                }
                let span = Span::new(during.0 * US, during.1 * US);
                script.encoder.invocation(Invocation { thread: script.thread, site, span });
                None
            }
            's' | 't' | 'i' => {
                let used =
                    |n: usize| MemoryUse { object: pictures[n ^ usize::from(step == 't')], written: n == 1 };
                let command = Command {
                    memory: (0..2).map(used).collect(),
                    ..Command::new(CommandKind::Kernel, queue)
                };
                let kernel = kernels[if step == 'i' { &'i' } else { &'s' }];
                script.call(Api::EnqueueNDRangeKernel, during, |call| {
                    (call.object, call.command) = (Some(kernel), Some(command))
                })
            }
            name => Some(script.launch(kernels[&name], during)),
        };
        let length = if step == 'L' { 10_000 } else { 10 };
        if let Some(command) = command {
            script.ran(command, now, (now + 1, now + length - 6));
        }
        now += length;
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
        ("background for each clip", "QUaD|UaD|UaD|UaDQ|UaD|UaD|UaDQ|UaD|UaD|UaD"),
        ("background that is worked on", "1Ub2UaD|UaD|UaD|UaD1Ub|2UaD|UaD|UaD|UaD1Ub|2UaD|UaD|UaD"),
        ("larger key frame", "VUaD|UaD|UaD|UaDV|UaD|UaD|UaD|UaDV|UaD|UaD|UaD"),
        ("pictures of any size", "PaE|PaE|PaE|PaE|PaE|PaE|PaE|PaE|PaE|PaE|PaE|PaE"),
        ("planes from one line", "UaDQaDQaD|UaDQaDQaD|UaDQaDQaD|UaDQaDQaD"),
        ("planes from two lines", "1UaD2QaDQaD|1UaD2QaDQaD|1UaD2QaDQaD|1UaD2QaDQaD"),
        ("patches of a picture", "1Ub2TadTad|1Ub2TadTadTadTad|1Ub2Tad|1Ub2TadTadTad"),
        ("three library calls in a turn", "1UaD2UaD3UaD|1UaD2UaD3UaD|1UaD2UaD3UaD|1UaD2UaD3UaD"),
        ("one line for each branch", "1UaD|1UaD|2UaD|1UaD|2UaD|1UaD|1UaD|1UaD|2UaD|1UaD"),
        ("one kernel, by way of the host", "UaDBaDBaD|UaDBaDBaD|UaDBaDBaD|UaDBaDBaD"),
        ("a constant for each call", "1U2KaKaKaD|1U2KaKaKaD|1U2KaKaKaD|1U2KaKaKaD"),
        ("patches of a video", "RTadTadTad|RTadTadTad|RTadTadTad|RTadTadTad"),
        ("a thread that only fetches", "a~D~|a~D~|aa~D|D~|a~D~|a~D~|a~D~"),
        ("two threads side by side", "U~|U~a~a~D~D~|U~|U~a~a~D~D~|U~|U~a~a~D~D~"),
        ("a timing loop", "Ui|i|i|i|i|i|i|i|i|iD"),
    ] {
        let (pieces, marks) = record(program);
        let file = load(&pieces);
        assert_eq!(starts(&file), marks, "{case}: {:?}", wording::how_frames_are_cut(&file));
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
    for program in ["UaD", "UaDUaD", "Ua.a.D", "Ua.b.c.x.y.D", "aaa.bbb.ccc.xxx.", "+"] {
        let capture = load(&record(program).0);
        assert_eq!(capture.frames().len(), 1, "{program}");
        assert!(wording::how_frames_are_cut(&capture).unwrap().starts_with("No repeating pattern"));
        assert!(
            frame_set::frame_set(&capture, Span::ALL).basis == Basis::Run && !capture.frames()[0].warm_up
        );
    }
}

#[test]
fn passes_and_minor_loops_are_no_frames_but_are_offered() {
    for (program, why, other) in [
        (format!("U{}D", "sdtd".repeat(20)), "passes over one picture", 40),
        (format!("U{}D", "st".repeat(20)), "passes over one picture", 40),
        (format!("UL{}", "aD".repeat(12)), "outside the loop", 12),
    ] {
        let mut capture = load(&record(&program).0);
        assert_eq!(capture.frames().len(), 1, "{program}");
        assert!(wording::how_frames_are_cut(&capture).unwrap().contains(why), "{program}");
        capture.set_frame_on(capture.framing.other_cut().unwrap().on.clone());
        assert_eq!(capture.frames().len(), other, "{program}");
    }
}

#[test]
fn a_second_plausible_cut_is_named_by_a_flag_that_gives_it() {
    let mut capture = load(&record(&"1Q2UaDUaDUaDUaD".repeat(5)).0);
    let other = capture.framing.other_cut().unwrap().clone();
    assert_eq!(
        (capture.frames().len(), other.on.to_string(), other.frames),
        (20, "line:app.c:1".into(), Some(5))
    );
    capture.set_frame_on(other.on);
    assert_eq!(capture.frames().len(), 5);
    assert_eq!(load(&record(&"UaD".repeat(9)).0).framing.other_cut(), None);
}

#[test]
fn work_after_the_loop_is_no_part_of_its_last_frame_and_is_named() {
    for program in [format!("1Ub{}3xxxxD", "2UaD".repeat(8)), format!("1Ub{}R3xxxxD", "R2UaD".repeat(8))] {
        let capture = load(&record(&program).0);
        assert_eq!((capture.frames().len(), capture.frames()[7].counts.launches), (8, 1), "{program}");
        let outside = outside_the_loop(&kernels::kernel_table(&capture, Span::ALL));
        assert_eq!(
            outside.iter().map(|row| (&*row.kernel, row.launches)).collect::<Vec<_>>(),
            [("x", 4), ("b", 1)]
        );
    }
}

#[test]
fn processes_in_turn_each_have_their_set_up_and_warm_up() {
    let capture = load(&record(&format!("/1V{}", "2UaD".repeat(6)).repeat(3)).0);
    let warm_up = capture.frames().iter().filter(|frame| frame.warm_up);
    let warm_up: Vec<_> = warm_up.map(|frame| (frame.index, frame.counts.upload_bytes)).collect();
    assert_eq!((capture.frames().len(), warm_up), (18, [0, 6, 12].map(|n| (n, 1_200_000)).into()));
}

#[test]
fn a_line_is_visited_once_until_the_next_launch() {
    let mut capture = load(&record(&"1TTT2+++a3.".repeat(5)).0);
    for (on, frames) in [
        ("line:app.c:1", 5),
        ("line:src/app.c:2", 5),
        ("line:/src/app.c:3", 5),
        ("line:pp.c:1", 1),
        ("none", 1),
    ] {
        capture.set_frame_on(on.parse().unwrap());
        assert_eq!(capture.frames().len(), frames, "{on}");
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
    assert_eq!(
        wording::how_frames_are_cut(&capture).unwrap(),
        "Frames are cut on each upload of 300000 bytes."
    );
    assert!(
        ["kernel", "kernel:", "upload:big", "frame:3", "line:a.c", "line::3", "line:a.c:0"]
            .iter()
            .all(|text| text.parse::<FrameOn>().is_err())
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
fn a_run_or_a_table_that_outgrows_memory_stays_whole() {
    for program in [format!("U{}D", "sdtd".repeat(300)), "UabDUaDUaD".repeat(200)] {
        let pieces = record(&program).0;
        let mut live = Recording::default();
        for piece in &pieces {
            live.feed(piece).unwrap();
            live.capture.trim_detail(20_000);
        }
        live.capture.close();
        let (trimmed, whole) = (&live.capture, &load(&pieces));
        let figures = |capture: &Capture| {
            let kernels = kernels::kernel_table(capture, Span::ALL)
                .into_iter()
                .map(|row| (row.name, row.launches, row.times));
            let kinds = kinds::frame_kinds(capture).into_iter().map(|kind| kind.frames.len());
            let frames = capture.frames().iter().map(|it| (it.span, it.counts, it.charges));
            (kernels.collect::<Vec<_>>(), kinds.collect::<Vec<_>>(), frames.collect::<Vec<_>>())
        };
        assert!(trimmed.detail_from > 0);
        assert_eq!(figures(trimmed), figures(whole));
    }
}

#[test]
fn kinds_are_named_by_the_kernels_that_set_them_apart() {
    let capture = load(&record(&"UabDUaDUaDUaaD".repeat(6)).0);
    let kinds: Vec<_> = kinds::frame_kinds(&capture)
        .into_iter()
        .map(|kind| (wording::kind_of_frame(&kind.distinction), kind.frames.len()))
        .collect();
    assert_eq!(kinds, [("only the shared kernels".into(), 18), ("with b".into(), 5)]);
    assert!(kinds::frame_kinds(&load(&record(&"UaD".repeat(9)).0)).is_empty());
}
