//! `stuck`: a call that has not returned. It says where the program was, which need not be the cause.
//!
//! It applies when a call has been open for a second, or its process ended in it. It names the call, its line and
//! the commands that had not ended. If another thread's last call had just failed, that failure leads.

use itertools::Itertools;

use super::api_error::is_probe;
use crate::capture::{CallEntry, Capture};
use crate::diagnose::study::{Draft, StudiedCall, Study};
use crate::diagnose::{Cost, Finding, Place, Precedence, Role, Severity};
use crate::record::{Api, ExitStatus, Nanos, OpenCall, status_name};
use crate::units::{count, duration, listed};

const LONG: Nanos = 1_000_000_000;
/// This many of each thread's last calls are searched for commands that had not ended.
const MOST_CALLS: usize = 100_000;

fn exit_status(capture: &Capture) -> Option<i32> {
    capture.end.as_ref()?.exit_status
}

/// A thread that is still waiting when the program ends well is idle, not stuck.
fn stuck_calls(capture: &Capture) -> impl Iterator<Item = &OpenCall> {
    let status = exit_status(capture);
    let has_failed = status.is_some_and(|status| status != 0 && !ExitStatus(status).is_from_outside());
    capture
        .traced
        .open_calls(&capture.threads)
        .filter(move |call| status != Some(0) && (has_failed || call.at - call.start >= LONG))
}

pub fn is_stuck(capture: &Capture) -> bool {
    stuck_calls(capture).next().is_some()
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let calls = stuck_calls(capture).sorted_by_key(|call| call.start).collect_vec();
    let Some(first) = calls.first() else { return Vec::new() };
    let (name, time) = (&first.name, duration(first.at - first.start));
    let title = match exit_status(capture).map(ExitStatus) {
        Some(status) if let Some(cause) = status.cause() => {
            format!("The program was in {name} for {time} when {cause} ended it")
        }
        Some(status) => format!("The program was in {name} for {time} when it ended with status {status}"),
        None if first.process_ended => format!("A process was in {name} for {time} when it ended"),
        None if capture.is_cut_off() => format!("The program was in {name} for {time} when the capture ends"),
        None => format!("The program has been in {name} for {time}"),
    };
    let mut summary = format!("The call of {name} has not returned.");
    if calls.len() > 1 {
        let names = calls[1..].iter().map(|call| call.name.clone()).unique().collect_vec();
        summary += &format!(" Nor have {}: {}.", count(calls.len() as u64 - 1, "other call"), listed(&names));
    }
    let unfinished = unfinished_commands(capture, first);
    let mut evidence = describe(capture, &unfinished);
    if first.unset_user_events > 0 {
        evidence +=
            &format!(" The program had not set {}.", count(first.unset_user_events.into(), "user event"));
    }
    let has_kernel = unfinished.iter().any(|seen| capture.kernel_name(seen.call).is_some());
    let (precedence, fix) = match last_failure(capture, first) {
        Some(failed) => {
            evidence += &format!(
                " Another thread's last call, {}, had failed with {} {} before the end.",
                failed.api.name(),
                status_name(failed.status),
                duration(first.at - failed.span.end)
            );
            let fix =
                "Mend that failure first: the program may have ended over it while this thread only waited.";
            (Precedence::CutShort, fix)
        }
        None => (Precedence::Stuck, what_to_check(first, has_kernel)),
    };
    let draft = Draft {
        rule: "stuck",
        title,
        role: Role::Fault,
        cost: Cost::Unknown,
        bill: None,
        calls: &unfinished,
        summary,
        evidence,
    };
    let sites = calls.iter().filter_map(|call| call.site).unique();
    vec![Finding {
        severity: Severity::Problem,
        precedence,
        places: sites.map(|id| Place { site: capture.site(id).clone(), time: None }).collect(),
        fix: fix.into(),
        ..study.finding(draft)
    }]
}

/// Another thread's last call, if it failed during the open one or just before the program ended by itself.
fn last_failure<'a>(capture: &'a Capture, open: &OpenCall) -> Option<&'a CallEntry> {
    exit_status(capture).filter(|&status| !ExitStatus(status).is_from_outside())?;
    let pid = capture.threads[open.thread.index()].info.pid;
    let is_in_call = |thread| stuck_calls(capture).any(|call| call.thread == thread);
    let others = capture.threads.iter().filter(|lane| lane.info.pid == pid);
    others
        .flat_map(|lane| lane.latest_calls(1))
        .filter(|(at, call)| call.status < 0 && !is_probe(call.api, call.status) && !is_in_call(at.thread()))
        .map(|(_, call)| call)
        .filter(|call| (open.start.min(open.at - LONG)..=open.at).contains(&call.span.end))
        .max_by_key(|call| call.span.end)
}

/// The commands of the call's process that have no times, and that no wait has covered.
fn unfinished_commands<'a>(capture: &'a Capture, open: &OpenCall) -> Vec<StudiedCall<'a>> {
    let pid = capture.threads[open.thread.index()].info.pid;
    let mut commands = Vec::new();
    for lane in capture.threads.iter().filter(|lane| lane.info.pid == pid) {
        for (at, call) in lane.latest_calls(MOST_CALLS) {
            let command = capture.command_of(call).filter(|it| it.share().is_some());
            if command.is_some_and(|command| command.waited_by.is_none() && command.run().is_none()) {
                commands.extend(StudiedCall::outside_frames(capture, at));
            }
        }
    }
    commands.sort_by_key(|seen| seen.call.span.start);
    commands
}

fn describe(capture: &Capture, commands: &[StudiedCall]) -> String {
    let name = |seen: &StudiedCall| {
        let what =
            capture.kernel_name(seen.call).map_or(seen.call.api.name().into(), |name| format!("`{name}`"));
        match seen.call.site().map(|id| capture.site(id).place()).filter(|place| !place.is_empty()) {
            Some(place) => format!("{what} from {place}"),
            None => what,
        }
    };
    match commands.len() as u64 {
        0 => "Every command that was queued before it had ended.".into(),
        number => format!(
            "{} had not been seen to end, oldest first: {}.",
            count(number, "command"),
            listed(&commands.iter().map(name).unique().collect_vec())
        ),
    }
}

fn what_to_check(call: &OpenCall, has_kernel: bool) -> &'static str {
    if [Api::BuildProgram, Api::CompileProgram, Api::LinkProgram].iter().any(|api| api.name() == call.name) {
        "A large program can take the compiler this long. Otherwise try it with -cl-opt-disable, or on another device."
    } else if call.unset_user_events > 0 {
        "See that every user event gets clSetUserEventStatus, from a thread that is not itself waiting for it."
    } else if has_kernel {
        "Check those kernels' loops, barriers and indices. Oclgrind finds bad accesses and barriers that only some \
         work-items reach."
    } else {
        "Check this call's arguments: pointers, sizes, and objects that were released before. Run it in a debugger \
         to see the other threads."
    }
}
