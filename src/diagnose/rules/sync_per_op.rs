//! `sync-per-op`: waits between commands that the queue orders anyway.

use std::collections::HashMap;

use itertools::Itertools;

use crate::capture::{CallRef, Share};
use crate::diagnose::dialect::Dialect;
use crate::diagnose::study::{Advice, Seen, Study, Under};
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::{CommandKind, Span};
use crate::units::duration;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let (waits, gaps): (Vec<_>, Vec<_>) = study.by_frame().flat_map(needless_waits).unzip();
    // A lone wait in a frame, such as a blocking upload, is not a wait after every op.
    if !study.recur(&waits) || waits.iter().all(|wait| wait.command.is_some()) {
        return Vec::new();
    }

    let count = study.per_frame(waits.len(), "time");
    let what = format!("The host waits between commands that the queue orders anyway, {count} in each frame");
    let (cost, summary, evidence) = match gaps.into_iter().collect::<Option<Vec<_>>>() {
        Some(gaps) => {
            let time = study.bill(gaps, Under::Kernels);
            let blocked = duration(study.usual_sum(&waits, |wait| wait.call.span.duration()));
            let evidence = format!(
                "The host is blocked in them for {blocked} a frame. The cost is the device's idle time \
                 after them."
            );
            (
                Cost::Measured(time),
                format!("{what}. That idles the device for {} of the frame.", study.percent(time)),
                evidence,
            )
        }
        None => (
            Cost::Unknown,
            format!("{what}."),
            "Without device times, the idle time after them is unknown.".into(),
        ),
    };
    let own = waits
        .iter()
        .filter_map(|wait| wait.call.site())
        .any(|site| study.capture.site(site).function.ends_with("finish"));
    let advice = Advice {
        switches: "sync=pipelined",
        opencl: "Queue the whole chain, and wait once, for the result. An in-order queue keeps the order by \
                 itself.",
        opencv: match own {
            true => {
                "Remove your calls of ocl.finish(): OpenCV's queue keeps the order, and fetching a result \
                 waits by itself."
            }
            false => {
                "These waits are inside OpenCV, and cannot be removed. Make fewer, larger calls, or pass a \
                 Mat where the work is small."
            }
        },
    };
    let mut finding = study.finding("sync-per-op", cost, &waits, summary, evidence);
    if !own && study.dialect.at(study.capture, waits.iter().map(|wait| wait.call)) == Dialect::OpenCv {
        finding.severity = finding.severity.min(Severity::Note);
    }
    vec![study.advise(finding, advice)]
}

/// A frame's needless waits, each with the time for which it left the device idle, if that is known.
fn needless_waits<'a>(frame: &[Seen<'a>]) -> Vec<(Seen<'a>, Option<Span>)> {
    let (covered, mut waits) = (covered_by_wait(frame), Vec::new());
    let is_work = |seen: &&Seen| {
        seen.on_host
            && seen.share().is_some()
            && seen.command.is_some_and(|it| it.kind != CommandKind::UnmapRead)
    };
    // How far ahead of the device the host would be without these waits. Only that much idle time is their
    // doing.
    let mut lead = 0;
    for (position, wait) in frame.iter().enumerate().filter(|(_, seen)| seen.on_host) {
        let Some(commands) = covered.get(&wait.at) else { continue };
        let Some(next) =
            frame[position + 1..].iter().find(is_work).filter(|next| is_needless(commands, next))
        else {
            lead = 0;
            continue;
        };
        lead += wait.call.span.duration();
        let ended = commands.iter().try_fold(0, |end, seen| Some(seen.run()?.end.max(end)));
        let gap = ended.zip(next.run()).map(|(end, run)| Span::new(end, run.start.clamp(end, end + lead)));
        lead -= gap.map_or(0, Span::duration);
        waits.push((*wait, gap));
    }
    waits
}

/// For each wait, the frame's commands that it was the first to wait for.
fn covered_by_wait<'a>(frame: &[Seen<'a>]) -> HashMap<CallRef, Vec<Seen<'a>>> {
    let waited = frame
        .iter()
        .filter(|seen| seen.share().is_some())
        .filter_map(|seen| Some((seen.command?.waited_by?, *seen)));
    waited.into_group_map()
}

/// The wait gave the host no data, and the next command goes to the queue that it waited for.
fn is_needless(commands: &[Seen], next: &Seen) -> bool {
    let gives_data = |seen: &Seen| {
        seen.command.is_some_and(|command| {
            matches!(command.kind, CommandKind::Read | CommandKind::MapRead | CommandKind::MapWrite)
        })
    };
    let queue = |seen: &Seen| seen.command.map(|command| command.queue);
    let is_work = commands.iter().any(|seen| matches!(seen.share(), Some(Share::Kernel | Share::Upload)));
    is_work && !commands.iter().any(gives_data) && commands.iter().all(|seen| queue(seen) == queue(next))
}
