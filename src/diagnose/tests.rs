//! Rules on streams whose right answers are known: each has a case that fires it, and a near miss.

use smallvec::smallvec;

use super::{Cost, Finding, Scope, Severity, findings};
use crate::capture::testing::{Script, US};
use crate::record::*;

const FRAME: Nanos = 1_000;

/// Diagnoses 48 frames of 1 ms. `frame` gets each one's start, and a kernel that was built before the first.
fn diagnose(mut frame: impl FnMut(&mut Script, ObjectId, Nanos)) -> Vec<Finding> {
    let mut script = Script::new();
    let kernel = script.kernel("blur", (0, 0));
    for start in (0..48).map(|n| n * FRAME) {
        frame(&mut script, kernel, start);
        script.end_frame(start + FRAME);
    }
    findings(&script.capture(), Scope::REPORT)
}

fn rule(findings: &[Finding], name: &str) -> Option<(Severity, Cost)> {
    findings.iter().find(|finding| finding.rule == name).map(|finding| (finding.severity, finding.cost))
}

/// A launch at `at` that runs from 10 µs later for `length`.
fn run(script: &mut Script, kernel: ObjectId, at: Nanos, length: Nanos) {
    let launch = script.launch(kernel, (at, at + 2));
    script.ran(launch, at, (at + 10, at + 10 + length));
}

/// A blocking transfer of a megabyte whose command runs during `run`.
fn transfer(
    script: &mut Script,
    kind: CommandKind,
    call: (Nanos, Nanos),
    run: (Nanos, Nanos),
    edit: impl FnOnce(&mut Call),
) {
    let api = if kind == CommandKind::Write { Api::EnqueueWriteBuffer } else { Api::EnqueueReadBuffer };
    let command = Command { blocking: true, bytes: 1_000_000, ..Command::new(kind, script.queue) };
    let id = script.call(api, call, |call| {
        call.command = Some(command);
        edit(call);
    });
    script.ran(id.unwrap(), call.0, run);
}

fn release(script: &mut Script, api: Api, during: (Nanos, Nanos), id: ObjectId) {
    script.call(api, during, |call| (call.object, call.effect) = (Some(id), Effect::Destroys));
}

const BUFFER: Object =
    Object::Memory { kind: MemoryKind::Buffer, bytes: 4_096, backing: HostBacking::None, copied_in: false };

#[test]
fn a_well_written_program_is_only_kernel_bound() {
    let found = diagnose(|script, kernel, at| {
        run(script, kernel, at, 950);
        script.finish((at + 2, at + 970));
    });
    assert_eq!(
        found.iter().map(|finding| (finding.rule, finding.severity)).collect::<Vec<_>>(),
        [("kernel-bound", Severity::Note)]
    );
}

#[test]
fn a_kernel_under_longer_host_work_is_not_what_limits() {
    let found = diagnose(|script, kernel, at| run(script, kernel, at, 700));
    assert!(rule(&found, "host-bound").is_some() && rule(&found, "kernel-bound").is_none());
}

#[test]
fn many_tiny_launches_are_launch_bound() {
    let found = diagnose(|script, kernel, at| {
        for start in (0..50).map(|n| at + n * 20) {
            let launch = script.launch(kernel, (start, start + 18));
            script.ran(launch, start, (start + 10, start + 12));
        }
    });
    assert!(rule(&found, "launch-bound").is_some() && rule(&found, "host-bound").is_none());
}

/// Frames that each build a program with these options from this origin and digest, for 600 µs.
fn building(program: impl Fn(Nanos) -> (ProgramOrigin, u64, String)) -> Vec<Finding> {
    diagnose(|script, _, at| {
        let (origin, digest, options) = program(at / FRAME);
        let program = script.create(
            Api::CreateProgramWithSource,
            (at, at),
            Object::Program { origin, source: None, digest },
        );
        let (options, name) =
            (script.encoder.text(&options), script.encoder.text(&format!("k{}", digest / 1_000)));
        script.encoder.build(Build { options, log: None });
        script.call(Api::BuildProgram, (at, at + 600), |call| call.object = Some(program));
        let kernel = script.create(
            Api::CreateKernel,
            (at + 600, at + 610),
            Object::Kernel { program, name, group_multiple: 32 },
        );
        run(script, kernel, at + 610, 100);
        script.finish((at + 612, at + 730));
        release(script, Api::ReleaseKernel, (at + 730, at + 730), kernel);
    })
}

#[test]
fn rebuilds_are_told_apart_by_their_options() {
    let priced = Some((Severity::Problem, Cost::Measured(610 * US)));
    let again = building(|_| (ProgramOrigin::Source, 7, "-D A=1".into()));
    assert_eq!(
        [rule(&again, "rebuild"), rule(&again, "rebuild-options"), rule(&again, "kernel-churn")],
        [priced, None, None]
    );
    for origin in [ProgramOrigin::Source, ProgramOrigin::Binary] {
        let digest = |n| if origin == ProgramOrigin::Source { 7 } else { n as u64 };
        let varied = building(|n| (origin, digest(n), format!("-D A=1 -DSIGMA={n} -cl-mad-enable")));
        assert_eq!([rule(&varied, "rebuild"), rule(&varied, "rebuild-options")], [None, priced]);
        assert!(varied[0].summary.contains("value of -D SIGMA builds"), "{}", varied[0].summary);
    }
    let all_new = building(|n| (ProgramOrigin::Source, 1_000 * n as u64, String::new()));
    assert_eq!([rule(&all_new, "rebuild"), rule(&all_new, "rebuild-options")], [None, None]);
}

#[test]
fn a_kernel_object_per_call_is_judged_by_its_price() {
    let churning = |cost: Nanos| {
        diagnose(|script, kernel, at| {
            let object = Object::Kernel {
                program: ObjectId(kernel.0 - 1),
                name: script.encoder.text("blur"),
                group_multiple: 32,
            };
            let kernel = script.create(Api::CreateKernel, (at, at + cost), object);
            run(script, kernel, at + cost, 50);
            release(script, Api::ReleaseKernel, (at + cost + 2, at + cost + 2), kernel);
            script.finish((at + cost + 2, at + cost + 70));
        })
    };
    assert_eq!(rule(&churning(1), "kernel-churn"), Some((Severity::Harmless, Cost::Measured(US))));
    assert_eq!((churning(900)[0].rule, churning(900)[0].severity), ("kernel-churn", Severity::Problem));
}

#[test]
fn a_new_buffer_is_billed_for_its_first_use_but_not_for_time_under_a_kernel() {
    let found = diagnose(|script, kernel, at| {
        let buffer = script.create(Api::CreateBuffer, (at, at + 5), BUFFER);
        let command = Command {
            memory: smallvec![MemoryUse { object: buffer, written: true }],
            ..Command::new(CommandKind::Kernel, script.queue)
        };
        let launch = script.call(Api::EnqueueNDRangeKernel, (at + 5, at + 210), |call| {
            (call.object, call.command) = (Some(kernel), Some(command))
        });
        script.ran(launch.unwrap(), at + 205, (at + 210, at + 900));
        release(script, Api::ReleaseMemObject, (at + 210, at + 500), buffer);
        script.finish((at + 500, at + 910));
    });
    assert_eq!(rule(&found, "buffer-churn"), Some((Severity::Problem, Cost::Measured(205 * US))));
    assert_eq!(rule(&found, "leak"), None);
}

#[test]
fn a_pool_that_fills_is_no_leak() {
    let keeping = |frames: Nanos| {
        let mut script = Script::new();
        for n in 0..48 {
            if n < frames {
                script.create(Api::CreateBuffer, (n * FRAME, n * FRAME), BUFFER);
            }
            script.end_frame((n + 1) * FRAME);
        }
        rule(&findings(&script.capture(), Scope::REPORT), "leak")
    };
    assert_eq!([keeping(48), keeping(20)], [Some((Severity::Problem, Cost::Unknown)), None]);
}

#[test]
fn buffers_left_by_callbacks_that_came_late_are_no_leak() {
    let mut kernels = Vec::new();
    let found = diagnose(|script, kernel, at| {
        script.create(Api::CreateBuffer, (at, at), BUFFER);
        let name = script.encoder.text("blur");
        kernels.push(script.create(
            Api::CreateKernel,
            (at, at),
            Object::Kernel { program: ObjectId(kernel.0 - 1), name, group_multiple: 32 },
        ));
        for &kernel in kernels.iter().filter(|_| at == 47 * FRAME) {
            release(script, Api::ReleaseKernel, (at, at), kernel);
        }
    });
    assert_eq!(rule(&found, "leak"), None);
}

#[test]
fn a_round_trip_inside_one_opencv_call_is_not_the_users_problem() {
    let mut script = Script::trace();
    let site = script.encoder.site(&Site { function: "cv2.GaussianBlur".into(), ..Site::default() });
    script.site = Some(site);
    let kernel = script.kernel("blur", (0, 0));
    for at in (0..12).map(|n| n * FRAME) {
        transfer(&mut script, CommandKind::Read, (at + 10, at + 300), (at + 20, at + 290), |call| {
            call.content = Some(1)
        });
        transfer(&mut script, CommandKind::Write, (at + 300, at + 600), (at + 310, at + 590), |call| {
            call.content = Some(1)
        });
        run(&mut script, kernel, at + 600, 100);
        script.encoder.invocation(Invocation {
            thread: script.thread,
            site,
            span: Span::new(at * US, (at + 700) * US),
        });
    }
    let mut capture = script.capture();
    capture.set_frame_on("call:clEnqueueReadBuffer".parse().unwrap());
    let found = findings(&capture, Scope::REPORT);
    assert_eq!(rule(&found, "round-trip"), Some((Severity::Note, Cost::AtMost(590 * US))));
    assert!(found.iter().any(|finding| finding.fix.contains("cannot be removed")));
}

#[test]
fn advice_follows_who_made_the_calls_not_what_the_program_has_loaded() {
    let waiting_in = |function: &str| {
        let mut script = Script::trace();
        script.encoder.site(&Site { function: "cv::imread".into(), ..Site::default() });
        script.site = Some(script.encoder.site(&Site { function: function.into(), ..Site::default() }));
        let kernel = script.kernel("blur", (0, 0));
        for at in (0..12).map(|n| n * FRAME) {
            script.call(Api::Flush, (at, at), |_| {});
            for start in [at, at + 300, at + 600] {
                run(&mut script, kernel, start, 200);
                script.finish((start + 2, start + 300));
            }
        }
        let mut capture = script.capture();
        capture.set_frame_on("call:clFlush".parse().unwrap());
        findings(&capture, Scope::REPORT).into_iter().find(|finding| finding.rule == "sync-per-op").unwrap()
    };
    let (own, opencvs) = (waiting_in("clFinish"), waiting_in("cv::Canny"));
    assert!(own.severity == Severity::Problem && own.fix.starts_with("Queue the whole chain"), "{own:?}");
    assert!(opencvs.severity == Severity::Note && opencvs.fix.contains("cannot be removed"), "{opencvs:?}");
}

#[test]
fn waits_between_kernels_cost_the_idle_time_after_them() {
    let found = diagnose(|script, kernel, at| {
        for start in [at, at + 300, at + 600] {
            run(script, kernel, start, 200);
            script.finish((start + 2, start + 300));
        }
    });
    assert_eq!(rule(&found, "sync-per-op"), Some((Severity::Problem, Cost::Measured(200 * US))));
}

#[test]
fn a_round_trip_needs_the_same_bytes() {
    let uploading = |content| {
        diagnose(|script, kernel, at| {
            run(script, kernel, at, 190);
            transfer(script, CommandKind::Read, (at + 2, at + 300), (at + 210, at + 290), |call| {
                call.content = Some(1)
            });
            transfer(script, CommandKind::Write, (at + 400, at + 500), (at + 410, at + 490), |call| {
                call.content = Some(content)
            });
            run(script, kernel, at + 500, 190);
            script.finish((at + 502, at + 710));
        })
    };
    assert_eq!(rule(&uploading(1), "round-trip"), Some((Severity::Problem, Cost::Measured(210 * US))));
    assert_eq!([rule(&uploading(2), "round-trip"), rule(&uploading(2), "sync-per-op")], [None, None]);
}

#[test]
fn a_read_that_waits_for_a_kernel_is_explained_and_bills_nothing() {
    let reading_after = |length: Nanos| {
        diagnose(|script, kernel, at| {
            run(script, kernel, at, length);
            transfer(script, CommandKind::Read, (at + 2, at + 990), (at + 20 + length, at + 980), |_| {});
        })
    };
    let found = reading_after(900);
    assert_eq!(rule(&found, "hidden-wait"), Some((Severity::Note, Cost::Nothing)));
    assert!(found.iter().any(|finding| finding.summary.contains("waits for the kernel `blur`")));
    assert_eq!([rule(&found, "transfer-bound"), rule(&reading_after(50), "hidden-wait")], [None, None]);
    assert!(rule(&reading_after(50), "transfer-bound").is_some());
}

#[test]
fn transfers_are_judged_by_their_memory_and_their_overlap() {
    let taking_turns = |pinned| {
        diagnose(|script, kernel, at| {
            let pin = |call: &mut Call| call.command.iter_mut().for_each(|command| command.pinned = pinned);
            transfer(script, CommandKind::Write, (at, at + 250), (at, at + 250), pin);
            run(script, kernel, at + 250, 400);
            transfer(script, CommandKind::Read, (at + 252, at + 910), (at + 660, at + 910), pin);
        })
    };
    let pageable = taking_turns(false);
    assert!(
        pageable
            .iter()
            .any(|finding| finding.rule == "slow-transfer" && finding.summary.contains("4.0 GB/s up"))
    );
    assert_eq!(rule(&pageable, "no-overlap"), Some((Severity::Note, Cost::AtMost(500 * US))));
    assert_eq!(rule(&taking_turns(true), "slow-transfer"), None);

    let mut side_queue = None;
    let overlapping = diagnose(|script, kernel, at| {
        run(script, kernel, at, 600);
        let queue = Object::Queue { device: script.device, out_of_order: false, label: None };
        let side = *side_queue.get_or_insert_with(|| script.encoder.object(queue));
        let main = std::mem::replace(&mut script.queue, side);
        transfer(script, CommandKind::Write, (at + 2, at + 900), (at + 300, at + 900), |_| {});
        script.queue = main;
    });
    assert_eq!(rule(&overlapping, "no-overlap"), None);
}

#[test]
fn tiny_groups_come_first_on_a_gpu_with_the_gain_unknown() {
    let launching = |global, local| {
        diagnose(|script, kernel, at| {
            let command = Command {
                shape: Some(Shape { dims: 2, global, local, offset: [0; 3] }),
                ..Command::new(CommandKind::Kernel, script.queue)
            };
            let launch = script.call(Api::EnqueueNDRangeKernel, (at, at), |call| {
                (call.object, call.command) = (Some(kernel), Some(command))
            });
            script.ran(launch.unwrap(), at, (at, at + 900));
            script.finish((at, at + 910));
        })
    };
    let first = &launching([640, 480, 0], [1, 1, 0])[0];
    assert_eq!(
        (first.rule, first.severity, first.cost),
        ("small-work-group", Severity::Problem, Cost::AtMost(900 * US))
    );
    for (global, local) in [([640, 480, 0], [32, 1, 0]), ([640, 480, 0], [0; 3]), ([1, 1, 0], [1, 1, 0])] {
        assert_eq!(rule(&launching(global, local), "small-work-group"), None);
    }
}

#[test]
fn a_failed_call_is_a_problem_and_a_failed_probe_is_not() {
    let failing =
        |api, status| diagnose(|script, _, at| _ = script.call(api, (at, at), |call| call.status = status));
    let first = &failing(Api::EnqueueNDRangeKernel, -54)[0];
    assert_eq!((first.rule, first.severity), ("api-error", Severity::Problem));
    assert_eq!(first.summary, "clEnqueueNDRangeKernel failed with CL_INVALID_WORK_GROUP_SIZE, 48 times.");
    assert_eq!(rule(&failing(Api::GetDeviceIDs, -1), "api-error"), None);
}

#[test]
fn false_timestamps_are_named_and_ones_not_asked_for_are_not() {
    let lacking = |why| {
        diagnose(|script, kernel, at| {
            let command = script.launch(kernel, (at, at));
            script.finish((at, at + 900));
            script.encoder.times(Times { command, stamps: Err(why) });
        })
    };
    assert_eq!(
        lacking(Missing::Placeholders).iter().map(|finding| finding.rule).collect::<Vec<_>>(),
        ["bad-timestamps"]
    );
    assert_eq!(lacking(Missing::NotRequested), []);
}

#[test]
fn drift_is_a_slowing_that_does_not_recover() {
    let lasting = |length: fn(Nanos) -> Nanos| {
        let mut script = Script::new();
        (0..100)
            .scan(0, |now, n| Some(std::mem::replace(now, *now + length(n)) + length(n)))
            .for_each(|end| script.end_frame(end));
        rule(&findings(&script.capture(), Scope::REPORT), "drift").is_some()
    };
    assert!(lasting(|n| 1_000 + 10 * n));
    assert!(!lasting(|n| if (40..70).contains(&n) { 2_000 } else { 1_000 }));
}

#[test]
fn a_cpu_device_beside_an_idle_gpu_is_pointed_out() {
    let on = |kind| {
        let mut script = Script::new();
        let device = Some(script.encoder.device(&Device { kind, ..Device::default() }));
        script.encoder.mark(&Mark { device, ..Mark::default() });
        script.end_frame(FRAME);
        rule(&findings(&script.capture(), Scope::REPORT), "no-device-work")
    };
    assert_eq!([on(DeviceKind::Cpu), on(DeviceKind::Gpu)], [Some((Severity::Note, Cost::Unknown)), None]);
}

#[test]
fn a_slow_decoder_limits_the_rate_unless_the_device_takes_longer() {
    let decoding_beside = |kernel_length: Nanos| {
        diagnose(|script, kernel, at| {
            run(script, kernel, at, kernel_length);
            script.call(Api::AwaitDecoder, (at + 2, at + 800), |_| {});
            script.finish((at + 800, at + FRAME));
        })
    };
    assert_eq!(rule(&decoding_beside(100), "source-bound"), Some((Severity::Note, Cost::AtMost(698 * US))));
    assert_eq!(rule(&decoding_beside(950), "source-bound"), None);
}
