//! `api-error`: calls and commands that failed.

use opencl3::error_codes::*;

use crate::capture::CallRef;
use crate::diagnose::study::{Advice, Seen, Study};
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::{Api, Missing, status_name};
use crate::units::count;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let since = study
        .warm_up
        .first()
        .or(study.steady.first())
        .filter(|_| capture.marks.len() > 1)
        .map_or(0, |frame| frame.span.start);
    // A failure under earlier settings says nothing about the present ones.
    let is_current =
        |at: CallRef| since == 0 || capture.call(at).is_some_and(|call| call.span.start >= since);
    let failures = capture
        .failures
        .iter()
        .filter(|&(&(api, status), &(_, latest))| !is_probe(api, status) && is_current(latest));
    let mut findings: Vec<_> = failures
        .map(|(&(api, status), &(times, at))| {
            let summary =
                format!("{} failed with {}, {}.", api.name(), status_name(status), count(times, "time"));
            let seen = capture.call(at).map(|call| Seen { at, call, command: None, frame: 0, on_host: true });
            let build = capture
                .objects
                .builds
                .iter()
                .rfind(|build| build.call == at)
                .and_then(|build| build.details.log);
            let log = build.and_then(|log| capture.text(log).lines().find(|line| line.contains("error")));
            let evidence = log.map_or("What it was asked to do was not done.".into(), |line| {
                format!("The build log says: {line}")
            });
            problem(study, seen.as_slice(), summary, evidence, remedy(status))
        })
        .collect();
    if let Some(&commands) = capture.missing.get(&Missing::CommandFailed) {
        let summary = format!("{} failed on the device.", count(commands, "command"));
        let evidence = "They were queued without an error, and their events then reported one.".into();
        findings.push(problem(study, &[], summary, evidence, remedy(CL_OUT_OF_RESOURCES)));
    }
    findings
}

fn problem(study: &Study, calls: &[Seen], summary: String, evidence: String, remedy: &str) -> Finding {
    let opencv = "OpenCV falls back to the CPU when this happens. OPENCV_OPENCL_RAISE_ERROR=1 makes it \
                  throw at the call instead.";
    let finding = Finding {
        severity: Severity::Problem,
        ..study.finding("api-error", Cost::Unknown, calls, summary, evidence)
    };
    study.advise(finding, Advice { switches: "", opencl: remedy, opencv })
}

/// Asking for something that may not be there is how programs find out.
fn is_probe(api: Api, status: i32) -> bool {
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
