//! Rules on programs, kernel objects and buffers.

use super::*;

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
fn a_rebuild_is_not_harmless_for_standing_beside_a_larger_fault() {
    let rebuild_beside = |has_context| {
        let (mut script, length) = (Script::new(), 100 * FRAME);
        for at in (0..24).map(|n| n * length) {
            if has_context {
                let context = Object::Context { device: Some(script.device) };
                let context = script.create(Api::CreateContext, (at, at + 97_000), context);
                release(&mut script, Api::ReleaseContext, (at + 97_000, at + 97_000), context);
            }
            let kernel = script.kernel("blur", (at + 97_000, at + 98_500));
            run(&mut script, kernel, at + 98_600, 500);
            script.finish((at + 98_700, at + 99_200));
            script.end_frame(at + length);
        }
        rule(&findings(&script.capture(), Scope::REPORT), "rebuild").map(|(severity, _)| severity)
    };
    assert_eq!([false, true].map(rebuild_beside), [Some(Severity::Harmless), Some(Severity::Note)]);
}
