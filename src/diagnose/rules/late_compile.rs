//! `late-compile`: compiling in steady frames that is no rebuild, because the code or its launch shape is new.
//!
//! It applies when steady frames build code that is new, or the driver compiles for each new launch size. Billed:
//! the builds, or the inferred compiling.

use itertools::Itertools;

use crate::capture::{Basis, Share, first_launch};
use crate::diagnose::study::{Draft, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::units::listed;

pub fn check(study: &mut Study) -> Vec<Finding> {
    if study.basis == Basis::Run || study.steady.is_empty() {
        return Vec::new();
    }
    let capture = study.capture;
    let compiling = |seen: &StudiedCall| first_launch::inferred_compile(capture, seen.call.command()?);
    let builds = study.calls_where(|seen| capture.call_share(seen.call) == Share::Compile);
    let launches = study.calls_where(|seen| compiling(seen).is_some());
    let building = study.bill(builds.iter().map(|seen| seen.piece(seen.call.span)), Under::AnyDeviceWork);
    let at_launches = launches.iter().filter_map(|seen| Some(seen.piece(compiling(seen)?)));
    let launching = study.bill(at_launches, Under::AnyDeviceWork);

    let is_for_shapes = building.time < launching.time / 10;
    let bill = building.and(launching);
    let (title, topic, calls, noun) = match is_for_shapes {
        true => (
            "The driver compiles a kernel again for each new launch size",
            Topic::NewShapes,
            &launches,
            "launch",
        ),
        false => ("New programs are built long after the start", Topic::LateBuilds, &builds, "build"),
    };
    if calls.is_empty() || study.severity(bill.time) == Severity::Harmless {
        return Vec::new();
    }
    let kernels = launches.iter().filter_map(|seen| capture.kernel_name(seen.call)).unique();
    let evidence = match &kernels.map(|name| format!("`{name}`")).collect_vec()[..] {
        [] => "None of them repeats an earlier build.".into(),
        names => {
            format!("The first launches of {} start late, which is taken to be compiling.", listed(names))
        }
    };
    let finding = study.finding(Draft {
        rule: "late-compile",
        title: title.into(),
        role: Role::Fault,
        cost: if is_for_shapes { Cost::Estimated(bill.time) } else { Cost::Measured(bill.time) },
        bill: Some(&bill),
        calls,
        summary: format!(
            "Steady frames compile new code: {}. Shared out, that takes {}.",
            study.how_often(calls.len(), noun),
            study.part(bill.time)
        ),
        evidence,
    });
    // It ends once everything has been seen, so it is no problem of a long run unless it keeps coming.
    let last_third = calls.last().is_some_and(|seen| 3 * (seen.frame() + 1) > 2 * study.frames.len());
    let severity =
        if last_third && calls.len() >= 3 { finding.severity } else { finding.severity.min(Severity::Note) };
    vec![study.advise(Finding { severity, ..finding }, topic)]
}
