//! Rules on what limits the rate, and on faults that have no price.

use super::*;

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
fn the_hosts_work_is_set_beside_all_of_the_kernels_even_if_a_fault_holds_them() {
    let found = diagnose(|script, kernel, at| {
        run(script, kernel, at, 320);
        script.finish((at + 2, at + 330));
    });
    let host = found.iter().find(|finding| finding.rule == "host-bound").unwrap();
    assert!(
        rule(&found, "no-overlap").is_some() && host.evidence.contains("Kernels take 320 µs"),
        "{found:?}"
    );
}

#[test]
fn a_fault_that_takes_most_of_the_time_leads_the_verdict_though_no_share_does() {
    let mut script = Script::new();
    for at in (0..48).map(|n| n * FRAME) {
        let kernel = script.kernel("blur", (at, at + 400));
        release(&mut script, Api::ReleaseKernel, (at + 400, at + 800), kernel);
        script.end_frame(at + FRAME);
    }
    let verdict = crate::diagnose::diagnose(&script.capture(), Scope::REPORT).verdict;
    assert!(verdict.starts_with("The same program is built again"), "{verdict}");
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
    assert!(
        found[0].evidence.contains("50 commands in each frame, and leaves the device idle for 90%"),
        "{found:?}"
    );
}

#[test]
fn a_kernel_that_runs_within_its_call_is_not_the_cost_of_calling() {
    let found = diagnose(|script, kernel, at| {
        let launch = script.launch(kernel, (at, at + 900));
        script.ran(launch, at, (at + 20, at + 890));
    });
    assert!(rule(&found, "kernel-bound").is_some() && rule(&found, "launch-bound").is_none());
}

#[test]
fn a_kernel_that_takes_the_hosts_processor_is_not_the_cost_of_calling() {
    let limit_on = |kind| {
        let mut queue = None;
        let found = diagnose(|script, kernel, at| {
            script.queue = *queue.get_or_insert_with(|| {
                let device = script.encoder.device(&Device { kind, ..Device::default() });
                script.encoder.object(Object::Queue { device, out_of_order: false, label: None })
            });
            run(script, kernel, at, 700);
            script.call(Api::Flush, (at + 3, at + 900), |_| {});
        });
        found.iter().map(|finding| finding.rule).find(|rule| rule.ends_with("-bound")).unwrap()
    };
    assert_eq!([DeviceKind::Cpu, DeviceKind::Gpu].map(limit_on), ["kernel-bound", "launch-bound"]);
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
        for end in (0..100).scan(0, |now, n| Some(std::mem::replace(now, *now + length(n)) + length(n))) {
            script.end_frame(end);
        }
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
