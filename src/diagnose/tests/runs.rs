//! Programs without a loop, and what they pay once.

use super::causes::line;
use super::*;
use crate::capture::Basis;
use crate::diagnose::{Diagnosis, Side, compare, diagnose};

/// Builds a program from this source, and makes a kernel of it.
fn build(script: &mut Script, source: &str, options: &str, name: &str, during: (Nanos, Nanos)) -> ObjectId {
    let [source, options, name] = [source, options, name].map(|text| script.encoder.text(text));
    let program =
        Object::Program { origin: ProgramOrigin::Source, source: Some(source), digest: source.0.into() };
    let program = script.create(Api::CreateProgramWithSource, (during.0, during.0), program);
    script.encoder.build(Build { options, log: None });
    script.call(Api::BuildProgram, during, |call| call.object = Some(program));
    script.create(
        Api::CreateKernel,
        (during.1, during.1),
        Object::Kernel { program, name, group_multiple: 32 },
    )
}

fn as_a_run(script: Script) -> Diagnosis {
    let mut capture = script.capture();
    capture.set_frame_on("none".parse().unwrap());
    diagnose(&capture, Scope::REPORT)
}

/// Builds `filters` programs for 10 ms each, and launches the first for `work`.
fn one_shot(filters: Nanos, work: Nanos) -> Capture {
    let mut script = Script::trace();
    script.site = Some(line(&mut script, "clBuildProgram", 3));
    let names = (0..filters).map(|n| (n, format!("filter_{}", char::from(b'a' + n as u8))));
    let kernels: Vec<_> =
        names.map(|(n, name)| script.kernel(&name, (n * 10_000, (n + 1) * 10_000))).collect();
    run(&mut script, kernels[0], filters * 10_000, work);
    script.finish((filters * 10_000 + 2, filters * 10_000 + work + 20));
    script.capture()
}

#[test]
fn set_up_is_set_against_the_work_and_names_what_was_never_launched() {
    let diagnosis = diagnose(&one_shot(3, 2_000), Scope::REPORT);
    let first = &diagnosis.findings[0];
    assert_eq!((diagnosis.basis, first.rule, first.cost), (Basis::Run, "set-up", Cost::AtMost(30_000 * US)));
    assert!(first.evidence.contains("2 programs (20.0 ms), with `filter_b` and `filter_c`"), "{first:?}");
    assert!(first.evidence.contains("`filter_a`, with 2.00 ms") && diagnosis.verdict.contains("app.c:3"));
    assert!(!format!("{:?}", diagnosis.findings).contains(" frame"), "{:?}", diagnosis.findings);

    let working = diagnose(&one_shot(1, 90_000), Scope::REPORT).findings;
    assert_eq!((working[0].rule, rule(&working, "set-up")), ("kernel-bound", None));
}

#[test]
fn a_verdict_led_by_a_failure_agrees_with_the_finding_on_set_up() {
    let mut script = Script::trace();
    script.call(Api::GetPlatformIDs, (0, 10_000), |_| {});
    let kernel = script.kernel("blur", (10_000, 20_000));
    run(&mut script, kernel, 20_000, 5_000);
    script.finish((20_002, 25_020));
    script.call(Api::CreateBuffer, (25_990, 26_000), |call| call.status = -61);
    let diagnosis = as_a_run(script);
    assert!(diagnosis.findings.iter().any(|finding| finding.title.starts_with("Set-up sets the pace")));
    assert_eq!(diagnosis.findings[0].rule, "api-error");
    let ending = "; set-up sets the pace; 20.0 ms of the 26.0 ms run go to set-up.";
    assert!(diagnosis.verdict.ends_with(ending), "{}", diagnosis.verdict);
}

#[test]
fn a_range_of_a_run_is_diagnosed_by_itself() {
    let span = Span::new(30_000 * US, 33_000 * US);
    let diagnosis = diagnose(&one_shot(3, 2_000), Scope { span, ..Scope::REPORT });
    assert_eq!((diagnosis.basis, diagnosis.findings[0].rule), (Basis::Run, "kernel-bound"));
}

#[test]
fn runs_are_compared_whole() {
    let captures = [one_shot(3, 2_000), one_shot(1, 2_000)];
    let comparison = compare(captures.each_ref().map(Side::whole)).unwrap();
    assert_eq!((comparison.basis, comparison.frame.change()), (Basis::Run, -20_000 * US));
}

#[test]
fn a_run_with_frames_is_mostly_set_up_from_85_percent() {
    let with_frames = |frames: Nanos| {
        let mut script = Script::trace();
        let kernel = script.kernel("blur", (0, 100_000));
        for at in (0..frames).map(|n| 100_000 + n * FRAME) {
            transfer(&mut script, CommandKind::Write, (at, at + 50), (at, at + 50), |_| {});
            run(&mut script, kernel, at + 50, 900);
            script.finish((at + 52, at + FRAME));
        }
        let found = findings(&script.capture(), Scope::REPORT);
        found.iter().position(|finding| finding.rule == "set-up")
    };
    assert_eq!([5, 15, 20].map(with_frames), [Some(0), Some(1), None]);
}

#[test]
fn only_one_kernel_built_again_is_a_rebuild() {
    let building = |program: fn(Nanos) -> (String, String)| {
        let mut script = Script::trace();
        for n in 0..6 {
            let ((source, options), at) = (program(n), n * FRAME);
            let kernel = build(&mut script, &source, &options, "generated", (at, at + 800));
            run(&mut script, kernel, at + 800, 100);
            script.finish((at + 802, at + 920));
        }
        as_a_run(script).findings.swap_remove(0)
    };
    let again = building(|_| ("a = b;".into(), String::new()));
    assert!(again.rule == "rebuild" && again.summary.contains("5 builds in the run"), "{again:?}");
    assert_eq!(building(|n| ("a = N;".into(), format!("-D N={n}"))).rule, "rebuild-options");

    let printed = building(|n| (format!("a = b * {n}.5f;"), String::new()));
    assert!(printed.rule == "rebuild-options" && printed.evidence.contains("`a = b * 1.5f;`"), "{printed:?}");
    assert!(!printed.fix.contains("once"));

    const SIGNS: [&str; 6] = ["+", "*", "/", "&", "|", "^"];
    assert_eq!(building(|n| (format!("a = b {} c;", SIGNS[n as usize]), String::new())).rule, "set-up");
    assert_eq!(building(|n| ("a = b OP c;".into(), format!("-D OP={}", SIGNS[n as usize]))).rule, "set-up");
}

#[test]
fn a_run_leaks_what_one_line_keeps_making_and_churns_what_it_replaces() {
    let making = |is_released: bool| {
        let mut script = Script::trace();
        let kernel = script.kernel("step", (0, 0));
        for at in (0..40).map(|n| n * FRAME) {
            let buffer = script.create(Api::CreateBuffer, (at, at + 700), BUFFER);
            run(&mut script, kernel, at + 700, 200);
            script.finish((at + 702, at + 920));
            if is_released {
                release(&mut script, Api::ReleaseMemObject, (at + 920, at + 920), buffer);
            }
        }
        as_a_run(script).findings[0].rule
    };
    assert_eq!([false, true].map(making), ["leak", "buffer-churn"]);
}

#[test]
fn a_cache_of_programs_and_results_that_are_collected_are_no_leak() {
    let (mut script, mut kept) = (Script::trace(), Vec::new());
    for (n, at) in (0..24).map(|n| (n, n * FRAME)) {
        transfer(&mut script, CommandKind::Write, (at, at + 50), (at, at + 50), |_| {});
        let kernel = build(&mut script, &"x".repeat(n as usize), "", "generated", (at + 50, at + 800));
        kept.push(script.create(Api::CreateBuffer, (at + 800, at + 800), BUFFER));
        run(&mut script, kernel, at + 800, 100);
        script.finish((at + 802, at + 920));
    }
    let collect = script.kernel("collect", (24 * FRAME, 24 * FRAME));
    let memory = kept.into_iter().map(|object| MemoryUse { object, written: false }).collect();
    let command = Command { memory, ..Command::new(CommandKind::Kernel, script.queue) };
    let during = (24 * FRAME, 24 * FRAME);
    script.call(Api::EnqueueNDRangeKernel, during, |call| {
        (call.object, call.command) = (Some(collect), Some(command))
    });
    let found = findings(&script.capture(), Scope::REPORT);
    assert_eq!((found[0].rule, rule(&found, "leak")), ("late-compile", None));
}
