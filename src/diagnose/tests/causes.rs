//! The causes that need more than times to be seen, the waits that must stay, and the order of findings.

use super::*;
use crate::diagnose::{Precedence, Role};

/// As [`diagnose`] for a traced program, whose frames begin at a flush. Each call has the line of `line`.
fn traced(mut frame: impl FnMut(&mut Script, ObjectId, Nanos)) -> Vec<Finding> {
    let mut script = Script::trace();
    let kernel = script.kernel("blur", (0, 0));
    for start in (0..24).map(|n| n * FRAME) {
        script.call(Api::Flush, (start, start), |_| {});
        frame(&mut script, kernel, start);
    }
    let mut capture = script.capture();
    capture.set_frame_on("call:clFlush".parse().unwrap());
    findings(&capture, Scope::REPORT)
}

pub fn line(script: &mut Script, function: &str, line: u32) -> SiteId {
    let site = Site { function: function.into(), caller: None, file: Some("app.c".into()), line: Some(line) };
    script.encoder.site(&site)
}

fn buffer(script: &mut Script, kind: MemoryKind, backing: HostBacking) -> ObjectId {
    script.create(
        Api::CreateBuffer,
        (0, 0),
        Object::Memory { kind, bytes: 1_000_000, backing, copied_in: false },
    )
}

/// A launch that uses one buffer, and runs from 10 µs later for `length`.
fn run_on(script: &mut Script, kernel: ObjectId, used: MemoryUse, at: Nanos, length: Nanos) {
    let command = Command { memory: smallvec![used], ..Command::new(CommandKind::Kernel, script.queue) };
    let launch = script.call(Api::EnqueueNDRangeKernel, (at, at + 2), |call| {
        (call.object, call.command) = (Some(kernel), Some(command))
    });
    script.ran(launch.unwrap(), at, (at + 10, at + 10 + length));
}

fn small_transfer(script: &mut Script, kind: CommandKind, blocking: bool, at: Nanos) {
    let id = script.transfer(kind, blocking, (at, at + if blocking { 18 } else { 2 }));
    script.ran(id, at, (at + 12, at + 14));
}

#[test]
fn many_small_transfers_are_blamed_at_their_own_line() {
    let in_pieces = |pieces: Nanos| {
        let mut lines = None;
        traced(|script, kernel, at| {
            let [write, launch] = *lines.get_or_insert_with(|| [7, 9].map(|n| line(script, "clEnqueue", n)));
            script.site = Some(write);
            for n in 0..pieces {
                small_transfer(script, CommandKind::Write, true, at + 20 * n);
            }
            script.site = Some(launch);
            run(script, kernel, at + 800, 100);
            script.finish((at + 802, at + 920));
        })
    };
    let first = &in_pieces(40)[0];
    assert_eq!((first.rule, first.places[0].site.line), ("tiny-transfers", Some(7)));
    assert_eq!(rule(&in_pieces(3), "tiny-transfers"), None);
}

#[test]
fn a_small_read_after_each_step_is_told_from_pieces() {
    let found = traced(|script, kernel, at| {
        for start in (0..20).map(|n| at + 40 * n) {
            run(script, kernel, start, 2);
            small_transfer(script, CommandKind::Read, true, start + 2);
        }
    });
    let tiny = found.iter().find(|finding| finding.rule == "tiny-transfers").unwrap();
    assert_eq!(tiny.title, "A small blocking read follows each step");
}

#[test]
fn an_upload_is_redundant_only_if_all_its_bytes_agree_and_no_kernel_wrote_them() {
    let uploading = |is_fresh: bool, is_written: bool, hash: fn(Nanos) -> Option<u64>| {
        let mut kept = None;
        let found = traced(|script, kernel, at| {
            let memory = Object::Memory {
                kind: MemoryKind::Buffer,
                bytes: 1_000_000,
                backing: HostBacking::None,
                copied_in: false,
            };
            let object = kept
                .filter(|_| !is_fresh)
                .unwrap_or_else(|| script.create(Api::CreateBuffer, (at, at), memory));
            kept = Some(object);
            transfer(script, CommandKind::Write, (at, at + 700), (at, at + 700), |call| {
                (call.content, call.full_hash) = (Some(1), hash(at / FRAME));
                call.command.as_mut().unwrap().memory.push(MemoryUse { object, written: true });
            });
            run_on(script, kernel, MemoryUse { object, written: is_written }, at + 700, 100);
            script.finish((at + 702, at + 820));
        });
        rule(&found, "redundant-upload")
    };
    for is_fresh in [false, true] {
        let (severity, cost) = uploading(is_fresh, false, |n| (n < 3).then_some(5)).unwrap();
        assert!(severity == Severity::Problem && cost.time() >= Some(700 * US));
        assert_eq!(uploading(is_fresh, true, |_| Some(5)), None);
        assert_eq!(uploading(is_fresh, false, |n| Some(n as u64)), None);
        assert_eq!(uploading(is_fresh, false, |_| None), None);
    }
}

#[test]
fn a_wait_that_something_may_depend_on_is_never_called_needless() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Why {
        Nothing,
        OutOfOrder,
        HostMemoryIsReused,
        SharedMemory,
        HostPointer,
        SecondQueue,
    }
    use Why::*;
    for why in [Nothing, OutOfOrder, HostMemoryIsReused, SharedMemory, HostPointer, SecondQueue] {
        let mut objects = None;
        let found = traced(|script, kernel, at| {
            let (object, queues) = *objects.get_or_insert_with(|| {
                let queue =
                    Object::Queue { device: script.device, out_of_order: why == OutOfOrder, label: None };
                let kind = if why == SharedMemory { MemoryKind::Svm } else { MemoryKind::Buffer };
                let backing = if why == HostPointer { HostBacking::Used } else { HostBacking::None };
                (buffer(script, kind, backing), [(); 2].map(|()| script.encoder.object(queue)))
            });
            for (n, start) in [at, at + 300, at + 600].into_iter().enumerate() {
                script.queue = queues[usize::from(why == SecondQueue && n == 2)];
                if why == HostMemoryIsReused {
                    small_transfer(script, CommandKind::Write, false, start);
                }
                run_on(script, kernel, MemoryUse { object, written: true }, start + 10, 200);
                script.finish((start + 12, start + 300));
            }
        });
        assert_eq!(rule(&found, "sync-per-op").is_some(), why == Nothing, "{why:?}");
    }
}

#[test]
fn naps_cost_the_time_from_the_end_to_the_look() {
    let looking_at = |second: Nanos| {
        let found = traced(|script, kernel, at| {
            let launch = script.launch(kernel, (at, at + 2));
            script.ran(launch, at, (at + 10, at + 200));
            for look in [at + 3, at + second] {
                script.call(Api::GetEventInfo, (look, look), |call| call.waits_for.push(launch));
            }
        });
        rule(&found, "polling")
    };
    assert_eq!(
        [looking_at(900), looking_at(205)],
        [Some((Severity::Problem, Cost::Measured(700 * US))), None]
    );
}

#[test]
fn an_unoptimised_kernel_takes_its_time_from_the_limit() {
    let built_with = |options: &str| {
        let mut built = None;
        let found = diagnose(|script, kernel, at| {
            built.get_or_insert_with(|| {
                let options = script.encoder.text(options);
                script.encoder.build(Build { options, log: None });
                script.call(Api::BuildProgram, (0, 0), |call| call.object = Some(ObjectId(kernel.0 - 1)))
            });
            run(script, kernel, at, 950);
            script.finish((at + 2, at + 970));
        });
        found.iter().map(|finding| finding.rule).collect::<Vec<_>>()
    };
    assert_eq!(built_with("-cl-mad-enable -cl-opt-disable"), ["build-options"]);
    assert_eq!(built_with("-D X=-g -gg"), ["kernel-bound"]);
}

#[test]
fn a_global_size_without_a_divisor_is_a_small_group() {
    let launching = |global| {
        let found = diagnose(|script, kernel, at| {
            let shape = Some(Shape { dims: 1, global: [global, 0, 0], ..Shape::default() });
            let command = Command { shape, ..Command::new(CommandKind::Kernel, script.queue) };
            let launch = script.call(Api::EnqueueNDRangeKernel, (at, at), |call| {
                (call.object, call.command) = (Some(kernel), Some(command))
            });
            script.ran(launch.unwrap(), at, (at, at + 900));
            script.finish((at, at + 910));
        });
        found[0].clone()
    };
    let rules = [1_000_003, 2 * 500_009, 1_000_000].map(|global| launching(global).rule);
    assert_eq!(rules, ["small-work-group", "small-work-group", "kernel-bound"]);
    assert!(launching(1_000_003).fix.contains("round the global size up"));
}

#[test]
fn drift_in_kernels_shows_under_a_noisy_host() {
    let mut script = Script::new();
    let (kernel, mut now) = (script.kernel("blur", (0, 0)), 0);
    for n in 0..80 {
        run(&mut script, kernel, now, 200 + 10 * n);
        script.finish((now + 2, now + 220 + 10 * n));
        now += 220 + 10 * n + n * 7_919 % 3_000 * (80 - n) / 80;
        script.end_frame(now);
    }
    assert!(rule(&findings(&script.capture(), Scope::REPORT), "drift").is_some());
}

#[test]
fn a_failure_is_a_problem_only_if_it_changed_what_ran() {
    let failing = |api, status| {
        let found = traced(|script, kernel, at| {
            script.call(api, (at, at), |call| call.status = status);
            run(script, kernel, at, 900);
            script.finish((at + 2, at + 920));
        });
        (found[0].rule, rule(&found, "api-error").unwrap().0)
    };
    assert_eq!(failing(Api::SetKernelArg, -51), ("api-error", Severity::Problem));
    assert_eq!(failing(Api::SetKernelArg, -49), ("kernel-bound", Severity::Note));
    assert_eq!(failing(Api::ReleaseMemObject, -38), ("kernel-bound", Severity::Note));
}

#[test]
fn a_failed_build_stands_before_its_consequences() {
    let mut script = Script::trace();
    script.site = Some(line(&mut script, "clBuildProgram", 12));
    script.call(Api::BuildProgram, (0, 900), |call| call.status = -11);
    script.call(Api::CreateKernel, (900, 901), |call| call.status = -45);
    let diagnosis = crate::diagnose::diagnose(&script.capture(), Scope::REPORT);
    let order: Vec<_> = diagnosis.findings.iter().take(3).map(|finding| finding.precedence).collect();
    assert_eq!(order, [Precedence::FailedBuild, Precedence::FailedCall, Precedence::NothingLaunched]);
    assert!(diagnosis.verdict.starts_with("A program failed to build, at app.c:12"), "{}", diagnosis.verdict);
}

#[test]
fn a_limit_that_leads_is_followed_by_the_largest_fault() {
    let mut script = Script::new();
    let kernel = script.kernel("blur", (0, 0));
    for at in (0..24).map(|n| n * FRAME) {
        let buffer = script.create(Api::CreateBuffer, (at, at + 200), BUFFER);
        run(&mut script, kernel, at + 200, 750);
        script.finish((at + 202, at + 970));
        release(&mut script, Api::ReleaseMemObject, (at + 970, at + 970), buffer);
        script.end_frame(at + FRAME);
    }
    let diagnosis = crate::diagnose::diagnose(&script.capture(), Scope::REPORT);
    let roles: Vec<_> = diagnosis.findings.iter().map(|it| (it.role, it.severity, it.stake)).collect();
    assert_eq!(
        roles,
        [(Role::Limit, Severity::Note, Some(750 * US)), (Role::Fault, Severity::Problem, Some(200 * US))]
    );
    assert_eq!(
        diagnosis.verdict,
        "The kernel `blur` sets the pace: up to 750 µs of each 1.00 ms frame is at stake; the largest fault \
         with a known fix is that buffers are made again and again, with 200 µs."
    );
}

#[test]
fn a_pipeline_that_keeps_up_with_its_camera_is_not_limited_by_its_kernels() {
    let found = diagnose(|script, kernel, at| {
        script.call(Api::AwaitCamera, (at, at + 400), |_| {});
        run(script, kernel, at + 400, 570);
        script.finish((at + 402, at + FRAME));
    });
    assert_eq!(found.iter().map(|finding| finding.rule).collect::<Vec<_>>(), ["source-bound"]);
}

#[test]
fn compiling_for_each_new_size_is_named() {
    let found = diagnose(|script, kernel, at| {
        let shape =
            Some(Shape { dims: 1, global: [64 * (100 + at / FRAME) as u64, 0, 0], ..Shape::default() });
        let command = Command { shape, ..Command::new(CommandKind::Kernel, script.queue) };
        let launch = script.call(Api::EnqueueNDRangeKernel, (at, at), |call| {
            (call.object, call.command) = (Some(kernel), Some(command))
        });
        script.ran(launch.unwrap(), at, (at + 800, at + 900));
        script.finish((at, at + 910));
    });
    assert_eq!((found[0].rule, found[0].cost), ("late-compile", Cost::Estimated(800 * US)));
}
