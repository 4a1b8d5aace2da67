//! `polling`: waiting by asking for a command's status, where that costs time.
//!
//! It applies when the host naps between looks at an event for longer than the work lasts, or spins on one beside a
//! CPU device's kernels. Billed: the time from a command's end to the look that sees it; up to one core's part of
//! the kernels.

use crate::capture::{Poll, indirect_waits};
use crate::diagnose::study::{Bill, Draft, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::record::{DeviceKind, Nanos, Span};
use crate::units::duration;

/// Looks that follow each other more closely than this have no sleep between them.
const SPINNING_NS: Nanos = 30_000;

/// A wait by polling, and its first look.
#[derive(Clone, Copy)]
struct Wait<'a> {
    span: Span,
    poll: Poll,
    first: StudiedCall<'a>,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let mut waits = Vec::new();
    for frame in &study.frames {
        for wait in indirect_waits::indirect_waits(study.capture, frame.thread, frame.span) {
            let Some(poll) = wait.poll.filter(|poll| poll.span.start >= frame.span.start) else { continue };
            let first = StudiedCall::outside_frames(study.capture, poll.first);
            waits.extend(first.map(|first| Wait { span: wait.span, poll, first }));
        }
    }
    let spins = |wait: &Wait| wait.span.duration() / (wait.poll.looks as Nanos) < SPINNING_NS;
    let (spinning, napping): (Vec<_>, Vec<_>) = waits.into_iter().partition(spins);
    let findings = [naps(study, &napping), spins_beside_kernels(study, &spinning)];
    findings.into_iter().flatten().filter(|finding| finding.severity > Severity::Harmless).collect()
}

/// The time from a command's end to the look that noticed it.
fn naps(study: &mut Study, waits: &[Wait]) -> Option<Finding> {
    let overslept = waits.iter().filter_map(|wait| {
        let ended = study.capture.commands.get(wait.poll.command)?.run()?.end;
        Some(wait.first.piece(Span::new(ended.max(wait.span.start), wait.span.end)))
    });
    let overslept: Vec<_> = overslept.collect();
    let looks: u64 = waits.iter().map(|wait| wait.poll.looks).sum();
    let nap = waits.iter().map(|wait| wait.span.duration()).sum::<Nanos>().checked_div(looks as Nanos)?;
    let bill = study.bill(overslept, Under::Kernels);
    let summary = format!(
        "The host looks at a command's status about every {}, and so notices its end late.",
        duration(nap)
    );
    let evidence =
        format!("From the command's end to the look that sees it, {} pass.", study.each(bill.time));
    let title = "The host naps for longer than the work that it waits for";
    Some(describe(study, title, Cost::Measured(bill.time), &bill, waits, summary, evidence))
}

/// On a CPU device, the spinning thread takes one of the cores that the kernel would have had.
fn spins_beside_kernels(study: &mut Study, waits: &[Wait]) -> Option<Finding> {
    let cores =
        study.device.filter(|device| device.kind == DeviceKind::Cpu && !waits.is_empty())?.compute_units?;
    let mut lost = Vec::new();
    for wait in waits {
        let beside = study.kernel_runs.within(wait.span);
        lost.extend(beside.map(|span| wait.first.piece(span).last_part(1.0 / f64::from(cores.max(1)))));
    }
    let bill = study.bill(lost, Under::Nothing);
    let looks = study.how_often(waits.iter().map(|wait| wait.poll.looks as usize).sum(), "time");
    let summary = format!("The host asks for a command's status {looks}, without a pause.");
    let evidence =
        format!("The kernels run on the same processor, and lose up to one of its {cores} cores meanwhile.");
    let title = "The host spins on an event, and takes a core from the kernels";
    Some(describe(study, title, Cost::AtMost(bill.time), &bill, waits, summary, evidence))
}

fn describe(
    study: &Study,
    title: &str,
    cost: Cost,
    bill: &Bill,
    waits: &[Wait],
    summary: String,
    evidence: String,
) -> Finding {
    let calls: &Vec<_> = &waits.iter().map(|wait| wait.first).collect();
    let (rule, title, role, bill) = ("polling", title.into(), Role::Fault, Some(bill));
    study.advise(
        study.finding(Draft { rule, title, role, cost, bill, calls, summary, evidence }),
        Topic::Polling,
    )
}
