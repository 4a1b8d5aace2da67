//! Rules on what the host's threads did: sleep, page faults, and a busy machine.

use super::*;

const MS: Nanos = 1_000;
/// The system's id of a thread of the driver's.
const DRIVER: u32 = 7;
const PAGES: u64 = 4_000;

/// Diagnoses 48 frames. `frame` gets each one's number and start, and returns its length.
fn frames(
    kind: DeviceKind,
    mut frame: impl FnMut(&mut Script, ObjectId, Nanos, Nanos) -> Nanos,
) -> Vec<Finding> {
    let mut script = Script::new();
    script.watch();
    let device = script.encoder.device(&Device { kind, compute_units: Some(2), ..Device::default() });
    script.queue = script.encoder.object(Object::Queue { device, out_of_order: false, label: None });
    let (kernel, mut now) = (script.kernel("blur", (0, 0)), 0);
    for number in 0..48 {
        now += frame(&mut script, kernel, number, now);
        script.end_frame(now);
    }
    findings(&script.capture(), Scope::REPORT)
}

fn run_and_wait(script: &mut Script, kernel: ObjectId, at: Nanos, length: Nanos) {
    run(script, kernel, at, length - 20);
    script.finish((at + 2, at + length));
}

fn at_line(script: &mut Script, line: u32) {
    let site = Site { function: "call".into(), file: Some("app.c".into()), line: Some(line), caller: None };
    script.site = Some(script.encoder.site(&site));
}

/// The rule, the stake in whole milliseconds, and the line of each finding that is not harmless.
fn notable(findings: &[Finding]) -> Vec<(&str, Nanos, Option<u32>)> {
    let notable = findings.iter().filter(|it| it.severity != Severity::Harmless && it.stake > Some(0));
    let line = |finding: &Finding| finding.places.first().and_then(|place| place.site.line);
    notable.map(|it| (it.rule, (it.stake.unwrap() / US + MS / 2) / MS, line(it))).collect()
}

#[test]
fn time_outside_opencl_is_work_or_sleep_as_the_samples_say() {
    let with = |state| {
        frames(DeviceKind::Gpu, |script, kernel, _, at| {
            run_and_wait(script, kernel, at, MS);
            let place = script.line(12, &["helper"]);
            script.samples((at + MS, at + 9 * MS), state, Some(place));
            9 * MS
        })
    };
    assert_eq!(notable(&with(State::Running)), [("host-bound", 8, Some(12))]);
    let asleep = with(State::File);
    assert_eq!(notable(&asleep), [("host-asleep", 8, Some(12))]);
    assert_eq!(asleep[0].title, "The host waits for a file while the device is idle");
    assert_eq!((asleep[0].severity, &*asleep[0].places[0].site.function), (Severity::Note, "helper"));
}

#[test]
fn host_bound_keeps_only_the_time_that_the_host_works() {
    let found = frames(DeviceKind::Gpu, |script, kernel, _, at| {
        run_and_wait(script, kernel, at, MS);
        let (work, nap) = (script.line(12, &[]), script.line(13, &["usleep"]));
        script.samples((at + MS, at + 8 * MS), State::Running, Some(work));
        script.samples((at + 8 * MS, at + 11 * MS), State::Sleeping, Some(nap));
        11 * MS
    });
    assert_eq!(notable(&found), [("host-bound", 7, Some(12)), ("host-asleep", 3, Some(13))]);
}

#[test]
fn sleep_while_the_device_works_costs_nothing() {
    let found = frames(DeviceKind::Gpu, |script, kernel, _, at| {
        run(script, kernel, at, 9 * MS - 20);
        script.samples((at, at + 8 * MS), State::Sleeping, None);
        script.finish((at + 8 * MS, at + 9 * MS));
        9 * MS
    });
    assert_eq!(notable(&found), [("kernel-bound", 9, None)]);
}

#[test]
fn a_run_that_keeps_a_pace_is_not_limited_by_its_kernels() {
    // The kernels take most of each frame, and vary. The sleep either makes up for that, or adds to it.
    let with = |is_paced: bool| {
        frames(DeviceKind::Cpu, |script, kernel, number, at| {
            let work = (12 + number % 5) * MS;
            let length = if is_paced { 21 * MS } else { work + 7 * MS };
            run_and_wait(script, kernel, at, work);
            let nap = script.line(13, &["usleep"]);
            script.samples((at + work, at + length), State::Sleeping, Some(nap));
            length
        })
    };
    let paced = with(true);
    assert_eq!(notable(&paced), [("host-asleep", 7, Some(13))]);
    assert_eq!((&*paced[0].title, paced[0].cost), ("A clock or the input sets the pace", Cost::Nothing));
    assert!(notable(&with(false)).contains(&("no-overlap", 7, Some(13))), "{:?}", notable(&with(false)));
}

#[test]
fn a_wait_for_another_thread_names_what_that_does() {
    let beside = |state| {
        frames(DeviceKind::Gpu, |script, kernel, _, at| {
            run_and_wait(script, kernel, at, MS);
            let (wait, other) = (script.line(12, &["pthread_cond_wait"]), script.line(40, &[]));
            script.samples((at + MS, at + 9 * MS), State::Lock, Some(wait));
            script.samples_of(8, (at, at + 9 * MS), state, Some(other));
            9 * MS
        })
    };
    assert_eq!(notable(&beside(State::Running)), [("host-asleep", 8, Some(40))]);
    let sleeping = beside(State::Sleeping);
    assert_eq!(notable(&sleeping), [("host-asleep", 8, Some(12))]);
    assert!(sleeping[0].evidence.contains("8.00 ms at app.c:40"), "{}", sleeping[0].evidence);
}

/// A transfer of `PAGES` pages that takes 10 ms.
fn large_transfer(script: &mut Script, kind: CommandKind, object: ObjectId, at: Nanos) {
    transfer(script, kind, (at, at + 10 * MS), (at + 10, at + 10 * MS - 10), |call| {
        let command = call.command.as_mut().unwrap();
        command.bytes = PAGES * 4_096;
        command.memory.push(MemoryUse { object, written: kind == CommandKind::Write });
    });
}

fn large_buffer(script: &mut Script, at: Nanos) -> ObjectId {
    let bytes = PAGES * 4_096;
    let buffer =
        Object::Memory { kind: MemoryKind::Buffer, bytes, backing: HostBacking::None, copied_in: false };
    script.create(Api::CreateBuffer, (at, at), buffer)
}

/// `PAGES` faults of 2 µs each, read every 2 ms.
fn faults(script: &mut Script, tid: u32, start: Nanos) {
    for at in (0..5).map(|n| start + n * 2 * MS) {
        script.usage(tid, (at, at + 2 * MS), |usage| {
            (usage.cpu, usage.system, usage.faults) = (2 * MS * US, 1_600 * US, PAGES / 5);
        });
    }
}

#[test]
fn faults_go_to_the_work_that_they_came_in() {
    // Each frame has an upload at line 20, a download at line 21, and 10 ms of the host's own.
    let with_faults = |tid, start| {
        let mut buffer = None;
        let found = frames(DeviceKind::Cpu, |script, _, _, at| {
            let buffer = *buffer.get_or_insert_with(|| large_buffer(script, at));
            for (line, kind, at) in [(20, CommandKind::Write, at), (21, CommandKind::Read, at + 10 * MS)] {
                at_line(script, line);
                large_transfer(script, kind, buffer, at);
            }
            faults(script, tid, at + start);
            30 * MS
        });
        notable(&found).into_iter().find(|(rule, ..)| *rule == "page-faults").map(|(_, ms, line)| (ms, line))
    };
    assert_eq!(with_faults(DRIVER, 10 * MS), Some((8, Some(21))));
    assert_eq!(with_faults(0, 10 * MS), Some((8, Some(21))));
    assert_eq!(with_faults(DRIVER, 0), Some((8, Some(20))));
    assert_eq!(with_faults(0, 20 * MS), None, "the host's own faults are part of its work");
}

#[test]
fn fresh_buffers_carry_their_faults() {
    let with = |is_released: bool, has_faults: bool| {
        frames(DeviceKind::Cpu, |script, _, _, at| {
            at_line(script, 19);
            let buffer = large_buffer(script, at);
            at_line(script, 20);
            large_transfer(script, CommandKind::Write, buffer, at);
            if is_released {
                release(script, Api::ReleaseMemObject, (at + 10 * MS, at + 10 * MS), buffer);
            }
            if has_faults {
                faults(script, DRIVER, at);
            }
            10 * MS
        })
    };
    assert_eq!(notable(&with(true, true)), [("buffer-churn", 8, Some(19))]);
    assert_eq!(notable(&with(false, true)), [("leak", 8, Some(19))]);
    assert_eq!(rule(&with(true, false), "buffer-churn").unwrap().0, Severity::Harmless);
}

#[test]
fn a_machine_is_busy_if_others_had_the_cores_that_the_work_waited_for() {
    let with = |kind, waiting: Nanos, others: Nanos| {
        frames(kind, |script, kernel, _, at| {
            run_and_wait(script, kernel, at, 10 * MS);
            script.load((at, at + 10 * MS), 20 * MS - others, others);
            script.usage(DRIVER, (at, at + 10 * MS), |usage| usage.waiting = waiting * US);
            10 * MS
        })
    };
    let crowded = with(DeviceKind::Cpu, 12 * MS, 12 * MS);
    assert_eq!(notable(&crowded), [("machine-busy", 6, None), ("kernel-bound", 4, None)]);
    assert!(
        crowded[0].evidence.starts_with("Of 2 cores, other programs used 1.2."),
        "{}",
        crowded[0].evidence
    );
    // Its own threads crowd each other; others use a core that is spare; the time goes to a GPU.
    for (kind, waiting, others) in
        [(DeviceKind::Cpu, 40 * MS, 0), (DeviceKind::Cpu, 0, 12 * MS), (DeviceKind::Gpu, 12 * MS, 12 * MS)]
    {
        assert_eq!(notable(&with(kind, waiting, others)), [("kernel-bound", 10, None)]);
    }
}

#[test]
fn a_machine_that_gets_busier_is_not_the_programs_drift() {
    // Others take a growing part of the cores, until the frames are twice as long for that reason alone.
    let drifts = |kind, own_growth: Nanos| {
        let found = frames(kind, |script, kernel, number, at| {
            let work = 20 * MS + own_growth * number;
            let delay = work * number / 48;
            let length = work + delay;
            run_and_wait(script, kernel, at, length);
            script.load((at, at + length), 2 * work, 2 * delay);
            script.usage(DRIVER, (at, at + length), |usage| usage.waiting = 2 * delay * US);
            length
        });
        rule(&found, "drift").is_some()
    };
    assert!(!drifts(DeviceKind::Cpu, 0));
    assert!(drifts(DeviceKind::Cpu, MS / 2));
    assert!(drifts(DeviceKind::Gpu, 0));
}

#[test]
fn the_tracers_hashing_is_not_the_programs_time() {
    let with = |is_hashing: bool| {
        frames(DeviceKind::Gpu, |script, kernel, _, at| {
            run_and_wait(script, kernel, at, 2 * MS);
            let place = script.line(12, &[]);
            script.samples((at + 2 * MS, at + 9 * MS), State::Running, Some(place));
            if is_hashing {
                let (start, end) = ((at + 2 * MS) * US, (at + 9 * MS) * US);
                script.encoder.trace(&TraceRecord::Hashing(Hashing { thread: script.thread, start, end }));
            }
            9 * MS
        })
    };
    assert_eq!(notable(&with(false)), [("host-bound", 7, Some(12))]);
    assert_eq!(notable(&with(true)), [("kernel-bound", 2, None)]);
}
