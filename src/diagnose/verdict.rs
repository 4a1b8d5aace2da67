//! The one sentence that heads a diagnosis.

use super::study::{Study, lowercased};
use super::{Cost, Finding, Precedence, Role, Severity};
use crate::capture::{Basis, Share};
use crate::units::duration;

const LARGEST_FAULT: &str = "the largest fault with a known fix is that";
const NO_PACE: &str = "No one thing sets the pace";

pub fn sentence(study: &Study, findings: &[Finding]) -> String {
    let mut notable = findings.iter().filter(|finding| finding.severity != Severity::Harmless);
    let has_stake = |finding: &&Finding| finding.stake.is_some_and(|stake| stake > 0);
    let is_most = |finding: &Finding| finding.stake.is_some_and(|stake| stake * 2 > study.frame_time);
    let fault = notable.clone().filter(has_stake).find(|finding| finding.role == Role::Fault);
    let first = notable.clone().find(|it| it.precedence != Precedence::ByStake || has_stake(it));
    let text = match first {
        Some(stuck) if stuck.precedence == Precedence::Stuck => {
            return format!("{}{}.", stuck.title, at(stuck));
        }
        Some(first) if first.precedence != Precedence::ByStake => {
            let consequence =
                notable.find(|it| it.precedence == Precedence::NothingLaunched && it.rule != first.rule);
            match (consequence, first.precedence) {
                (Some(next), _) => format!("{}{}, and {}", first.title, at(first), lowercased(&next.title)),
                (None, Precedence::NothingLaunched) => first.title.clone(),
                (None, _) => format!("{}{}; {}", first.title, at(first), lowercased(&pace(study))),
            }
        }
        Some(limit) if limit.role == Role::Limit => {
            let text = format!("{}{}: {}", limit.title, at(limit), stake(study, limit));
            match fault {
                Some(fault) => {
                    let title = lowercased(&fault.title);
                    format!("{text}; {LARGEST_FAULT} {title}{}, with {}", at(fault), fault.cost.text())
                }
                None => text,
            }
        }
        // Its cost is spread over several shares.
        Some(cause) if is_most(cause) && pace(study) == NO_PACE => {
            format!("{}{}, and {}", cause.title, at(cause), stake(study, cause))
        }
        Some(cause) => {
            let link = match cause.role {
                _ if is_most(cause) => ":".into(),
                Role::Fault => format!("; {LARGEST_FAULT}"),
                _ => "; the largest cost that has a cause is that".into(),
            };
            format!(
                "{}{link} {}{}, and {}",
                pace(study),
                lowercased(&cause.title),
                at(cause),
                stake(study, cause)
            )
        }
        None if study.frames.is_empty() => "Nothing has been recorded that could be judged".into(),
        None => {
            let what = if study.basis == Basis::Run { "the run" } else { "a frame" };
            format!("{}; {what} takes {}, and no fault was found", pace(study), duration(study.frame_time))
        }
    };
    text + &paid_once(study, findings, first) + "."
}

/// Such as `, at app.py:9 (gputools.gaussian_filter)`.
fn at(finding: &Finding) -> String {
    let Some(site) = finding.places.first().map(|place| &place.site) else { return String::new() };
    match site.place() {
        place if place.is_empty() => format!(", in {}", site.function),
        place if site.line.is_none() => format!(", in {place} ({})", site.function),
        place => format!(", at {place} ({})", site.function),
    }
}

fn stake(study: &Study, finding: &Finding) -> String {
    let whole = duration(study.frame_time);
    let of = match study.basis {
        Basis::Frames => format!("each {whole} frame"),
        Basis::Run => format!("the {whole} run"),
    };
    match finding.cost {
        // Its stake is not a part of a steady frame, and its summary has the figures.
        Cost::Nothing | Cost::Unknown => lowercased(finding.summary.trim_end_matches('.')),
        cost => format!("{} of {of} is at stake", cost.text()),
    }
}

/// What holds most of the time, by the shares.
fn pace(study: &Study) -> String {
    use Share::*;
    if study.is_paced() {
        return "The source sets the pace".into();
    }
    let groups: [(&[Share], &str); 8] = [
        (&[Kernel], "Kernels set the pace"),
        (&[Upload, Download], "Transfers set the pace"),
        (&[Compile], "Compiling sets the pace"),
        (&[Objects], "Making and releasing objects sets the pace"),
        (&[Sync, Api], "The cost of calling and waiting sets the pace"),
        (&[Source], "The source sets the pace"),
        (&[Host], "The host sets the pace"),
        (&[Unknown], "Most of the time goes to waits that have no device times"),
    ];
    let holds_most = |(shares, _): &(&[Share], _)| {
        2 * study.usual(|frame| shares.iter().map(|&share| frame.charged(share)).sum()) > study.frame_time
    };
    match groups.into_iter().find(holds_most) {
        Some((_, text)) => text.into(),
        // Set-up is spread over several shares.
        None if 2 * study.set_up_time > study.frame_time => "Set-up sets the pace".into(),
        None => NO_PACE.into(),
    }
}

/// Time that is paid once, if there is much of it and it does not lead.
fn paid_once(study: &Study, findings: &[Finding], first: Option<&Finding>) -> String {
    let is_set_up = |finding: &Finding| finding.rule == "set-up";
    let mut text = String::new();
    if !first.is_some_and(is_set_up) {
        if 3 * study.set_up_time > study.frame_time {
            let (set_up, run) = (duration(study.set_up_time), duration(study.frame_time));
            text += &format!("; {set_up} of the {run} run go to set-up");
        } else if study.basis == Basis::Frames && findings.iter().any(is_set_up) {
            text += "; a run this short is mostly set-up";
        }
    }
    // No rule bills this.
    if 3 * study.start_up > study.frame_time {
        text += &format!("; {} pass before the first OpenCL call", duration(study.start_up));
    }
    text
}
