//! `api-error`: calls and commands that failed.
//!
//! Queries and device probes do not count. An error that did not change what ran, such as a failed release or a
//! surplus argument, is at most a note.

use opencl3::error_codes::*;

use crate::capture::{BuildEntry, CallRef, Capture};
use crate::diagnose::study::{Advice, Draft, StudiedCall, Study};
use crate::diagnose::{Cost, Finding, Precedence, Role, Severity};
use crate::libraries::Topic;
use crate::record::{Api, ApiClass, Missing, Object, Span, status_name};
use crate::units::count;

const RULE: &str = "api-error";

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    // A failure under earlier settings says nothing about the present ones.
    let first = study.warm_up.first().or(study.frames.first()).filter(|_| capture.marks.len() > 1);
    let since = first.map_or(0, |frame| frame.span.start);
    let is_current =
        |at: CallRef| since == 0 || capture.call(at).is_some_and(|call| call.span.start >= since);
    let mut findings = Vec::new();
    for (&(api, status), &(times, at)) in &capture.failures {
        if !is_probe(api, status) && is_current(at) {
            findings.push(failed_call(study, api, status, times, at));
        }
    }
    if let Some(&commands) = capture.missing.get(&Missing::CommandFailed) {
        let finding = study.finding(Draft {
            rule: RULE,
            title: "Commands failed on the device".into(),
            role: Role::Fault,
            cost: Cost::Unknown,
            bill: None,
            calls: &[],
            summary: format!("{} failed on the device.", count(commands, "command")),
            evidence: "They were queued without an error, and their events then reported one.".into(),
        });
        findings.push(problem(study, finding, Precedence::FailedCall, CL_OUT_OF_RESOURCES));
    }
    findings
}

fn failed_call(study: &Study, api: Api, status: i32, times: u64, at: CallRef) -> Finding {
    let capture = study.capture;
    let build = capture.objects.builds.iter().rfind(|build| build.call == at);
    let log = build.and_then(|build| build.details.log).map(|log| capture.text(log));
    let excuse = excuse(capture, api, status, at, build);
    let evidence = match (log.and_then(|log| log.lines().find(|line| line.contains("error"))), excuse) {
        (_, Some(excuse)) => excuse.into(),
        (Some(line), None) => format!("The build log says: {}.", line.trim_end_matches('.')),
        (None, None) => "What it was asked to do was not done.".into(),
    };
    let is_build = api.class() == ApiClass::Build;
    let finding = study.finding(Draft {
        rule: RULE,
        title: match is_build {
            true => "A program failed to build".into(),
            false => format!("{} failed with {}", api.name(), status_name(status)),
        },
        role: if excuse.is_some() { Role::Remark } else { Role::Fault },
        cost: if excuse.is_some() { Cost::Nothing } else { Cost::Unknown },
        bill: None,
        calls: StudiedCall::outside_frames(capture, at).as_slice(),
        summary: format!("{} failed with {}, {}.", api.name(), status_name(status), count(times, "time")),
        evidence,
    });
    match (excuse, is_build) {
        (Some(_), _) => {
            Finding { fix: "Nothing is needed for speed: it did not change what ran.".into(), ..finding }
        }
        (None, true) => problem(study, finding, Precedence::FailedBuild, status),
        (None, false) => problem(study, finding, Precedence::FailedCall, status),
    }
}

fn problem(study: &Study, finding: Finding, precedence: Precedence, status: i32) -> Finding {
    let advice = Advice { subject: remedy(status), ..Topic::FailedCall.into() };
    study.advise(Finding { severity: Severity::Problem, precedence, ..finding }, advice)
}

/// Why a failure did not change what ran, if it did not.
fn excuse(
    capture: &Capture,
    api: Api,
    status: i32,
    at: CallRef,
    build: Option<&BuildEntry>,
) -> Option<&'static str> {
    let counts_references = api.name().starts_with("clRelease") || api.name().starts_with("clRetain");
    if counts_references || matches!(api, Api::SVMFree | Api::UnloadCompiler | Api::UnloadPlatformCompiler) {
        return Some("It only concerns an object's life, and queues no work.");
    }
    if api == Api::SetKernelArg && status == CL_INVALID_ARG_INDEX {
        let later = capture.threads[at.thread().index()]
            .slice(Span::new(capture.call(at)?.span.end, capture.now + 1));
        let launch =
            later.1.iter().find(|call| matches!(call.api, Api::EnqueueNDRangeKernel | Api::EnqueueTask))?;
        return (launch.status == 0)
            .then_some("The kernel has no such argument, and the launch after it succeeded.");
    }
    let digest = |build: &BuildEntry| match capture.objects.get(build.program)?.object {
        Object::Program { digest, .. } => Some(digest),
        _ => None,
    };
    let failed = build?;
    let mut later = capture.objects.builds.iter().filter(|other| other.span.start >= failed.span.end);
    later
        .any(|other| other.status == 0 && digest(other).is_some() && digest(other) == digest(failed))
        .then_some("The same program was built successfully afterwards.")
}

/// Asking for something that may not be there is how programs find out.
pub fn is_probe(api: Api, status: i32) -> bool {
    api.name().starts_with("clGet") || (api == Api::CreateContextFromType && status == CL_DEVICE_NOT_FOUND)
}

fn remedy(status: i32) -> &'static str {
    match status {
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE => {
            "Mend what the build log names."
        }
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
            "The local size must divide the global size, and be within the kernel's and the device's limits."
        }
        CL_INVALID_KERNEL_ARGS | CL_INVALID_ARG_INDEX | CL_INVALID_ARG_SIZE | CL_INVALID_ARG_VALUE => {
            "Set every argument, in the order and with the sizes of the kernel's signature."
        }
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_INVALID_BUFFER_SIZE => {
            "Use smaller or fewer buffers; `clscope devices` shows the limits."
        }
        CL_OUT_OF_RESOURCES => {
            "Look for a kernel that goes outside its buffers, or asks for too much local or constant memory."
        }
        _ => {
            "Check this call's arguments, and handle its status: the program may be going on without its \
             result."
        }
    }
}
