//! `build-options`: a costly kernel that was built without optimisation, or for debugging.
//!
//! The options that count are `-cl-opt-disable`, `-O0` and `-g`. Billed: up to the kernel's time.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::diagnose::study::{Advice, Draft, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::record::Object;
use crate::record::fix::DEBUG_OPTIONS;
use crate::units::listed;

/// Some compilers optimise less for this, and others not.
const DEBUGGING: &str = "-g";

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let mut slow_options: FxHashMap<_, Vec<&str>> = FxHashMap::default();
    for build in capture.objects.builds.iter().filter(|build| build.status == 0) {
        let words = capture.text(build.details.options).split_whitespace();
        let inherited =
            capture.traced.linked_from(build.program).filter_map(|input| slow_options.get(&input));
        let slow = words
            .filter(|word| DEBUG_OPTIONS.contains(word))
            .chain(inherited.flatten().copied())
            .collect_vec();
        slow_options.insert(build.program, slow);
    }
    slow_options.retain(|_, options| !options.is_empty());
    let options_of = |seen: &StudiedCall| match study.object(seen.command?.kernel()?)? {
        Object::Kernel { program, .. } => slow_options.get(&program),
        _ => None,
    };
    let calls = study.calls_where(|seen| options_of(seen).is_some());
    let options =
        calls.iter().filter_map(options_of).flatten().unique().map(|it| it.to_string()).collect_vec();
    if options.is_empty() {
        return Vec::new();
    }
    let names = calls.iter().filter_map(|seen| capture.kernel_name(seen.call)).unique();
    let kernels = listed(&names.map(|name| format!("`{name}`")).collect_vec());
    let is_timed = calls.iter().all(|seen| seen.run().is_some());
    let bill = study.bill(calls.iter().filter_map(|seen| Some(seen.piece(seen.run()?))), Under::Nothing);
    let time = if is_timed { format!(", and runs for {}", study.part(bill.time)) } else { String::new() };
    let (is_unoptimised, options) = (options != [DEBUGGING], &listed(&options));
    let finding = study.finding(Draft {
        rule: "build-options",
        title: format!(
            "A kernel is built {}",
            if is_unoptimised { "without optimisation" } else { "for debugging" }
        ),
        role: Role::Fault,
        cost: if is_timed { Cost::AtMost(bill.time) } else { Cost::Unknown },
        bill: Some(&bill),
        calls: &calls,
        summary: format!("The program of {kernels} is built with {options}{time}."),
        evidence: "What the compiler would win without that is unknown until it is measured.".into(),
    });
    if finding.severity == Severity::Harmless {
        return Vec::new();
    }
    let severity = if is_unoptimised && is_timed { study.severity(bill.time) } else { finding.severity };
    vec![
        study
            .advise(Finding { severity, ..finding }, Advice { subject: options, ..Topic::DebugBuild.into() }),
    ]
}
