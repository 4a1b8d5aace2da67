//! The summary that is printed by default: the verdict, and as much of the rest as fits one screen.

use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::findings::{fix, headline, paragraph, places};
use super::table::{COLUMNS, printable, wrapped};
use super::{host_summary, summary, trace_summary};
use crate::capture::{Basis, Capture, FrameSet, Share, frame_set, kernels, outside_the_loop};
use crate::diagnose::{Scope, Severity, diagnose};
use crate::record::{Nanos, Span};
use crate::units::ms;

/// A terminal's usual height, less the prompt.
const SCREEN_LINES: usize = 23;
const MOST_PLACES: usize = 3;
const MOST_SHARES: usize = 5;

/// What is given up last comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Always,
    High,
    Middle,
    Low,
}

pub fn brief(capture: &Capture) -> String {
    let (set, diagnosis) = (frame_set::frame_set(capture, Span::ALL), diagnose(capture, Scope::REPORT));
    let plain = |text: &str| text.lines().map(|line| wrapped(line, "", "")).join("");
    let mut parts = vec![(Need::Always, plain(&diagnosis.verdict) + "\n")];

    let mut notable = diagnosis.findings.iter().filter(|finding| finding.severity != Severity::Harmless);
    if let Some(first) = notable.next() {
        parts.push((Need::Always, headline(first, diagnosis.basis)));
        parts.push((Need::Middle, paragraph(&first.summary)));
        parts.push((Need::Middle, paragraph(&first.evidence)));
        parts.push((Need::High, places(first, MOST_PLACES)));
        parts.push((Need::Always, fix(first)));
        for finding in notable {
            let is_priced = finding.stake.is_some_and(|stake| stake > 0);
            let need = match finding.severity {
                Severity::Problem => Need::High,
                _ if is_priced || finding.stake.is_none() => Need::Middle,
                _ => Need::Low,
            };
            parts.push((need, headline(finding, diagnosis.basis)));
        }
        parts.push((Need::Always, "\n".into()));
    }

    let device = capture.main_device().map(|device| format!("On {}: ", device.name)).unwrap_or_default();
    let frames = summary::frames(capture, &set);
    let frames = if device.is_empty() { frames } else { device + &crate::diagnose::lowercased(&frames) };
    parts.push((Need::Always, plain(&frames)));
    parts.push((Need::High, plain(&shares(&set))));
    let is_doubtful = capture.framing.other_cut().is_some() || !capture.has_frames_found();
    parts
        .push((if is_doubtful { Need::High } else { Need::Middle }, plain(&trace_summary::framing(capture))));
    let kernels = kernels::kernel_table(capture, Span::ALL);
    let outside: Nanos = outside_the_loop(&kernels).iter().filter_map(|row| Some(row.times?.total)).sum();
    let need = if Some(outside) > set.time() { Need::High } else { Need::Low };
    parts.push((need, plain(&summary::outside(capture, &set, &kernels))));
    parts.push((Need::Middle, plain(&host_summary::costliest_lines(capture))));
    // Warnings stay on one line each, so that a script can find them.
    parts.push((Need::Always, summary::caveats(capture, &diagnosis) + &trace_summary::exit_status(capture)));
    parts
        .push((Need::Always, "--details prints every finding, and the time by kernel and by line.\n".into()));
    printable(&fit(parts))
}

/// Joins the parts, without those that are least needed if they are too many.
fn fit(mut parts: Vec<(Need, String)>) -> String {
    let mut room = SCREEN_LINES;
    for at in (0..parts.len()).sorted_by_key(|&at| parts[at].0) {
        let (need, text) = &mut parts[at];
        let lines = text.lines().map(|line| line.width().div_ceil(COLUMNS).max(1)).sum();
        if *need == Need::Always || lines <= room {
            room = room.saturating_sub(lines);
        } else {
            text.clear();
        }
    }
    parts.into_iter().map(|(_, text)| text).collect()
}

/// Such as `In ms a frame: kernel 3.10, upload 0.402.`
fn shares(set: &FrameSet) -> String {
    let least = set.time().unwrap_or(0) / 100;
    let times = Share::ALL.into_iter().filter_map(|share| Some((set.mean(|it| it.share(share))?, share)));
    let largest = times.filter(|&(time, _)| time > least).sorted().rev().take(MOST_SHARES);
    match largest.map(|(time, share)| format!("{} {}", share.name(), ms(time))).join(", ") {
        list if list.is_empty() => list,
        list if set.basis == Basis::Run => format!("In ms: {list}."),
        list => format!("In ms a frame: {list}."),
    }
}
