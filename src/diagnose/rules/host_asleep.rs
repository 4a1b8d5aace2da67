//! `host-asleep`: the host sleeps or is blocked while the device has nothing to do.
//!
//! It applies from a twentieth of a frame spent asleep, or waiting for a lock, a file or a camera. It is a limit,
//! never a problem: it may be intended. Billed: up to that time.

use crate::capture::host::HostTime;
use crate::diagnose::study::{Draft, Study};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::record::{Nanos, State};
use crate::units::duration;

const RULE: &str = "host-asleep";
/// Less than this part of a frame is not worth a word.
const LEAST_DIVISOR: Nanos = 20;

/// Has no finding of its own. Its place among the rules is what matters: see [`Study::survey_host`].
pub fn survey(study: &mut Study) -> Vec<Finding> {
    study.survey_host();
    Vec::new()
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let (spans, sleep) = (study.host.alone_spans.clone(), study.host.unbilled_sleep);
    let Some(reason) = study.host.alone.asleep_for() else { return Vec::new() };
    let time = study.set_aside(&spans, sleep);
    if time * LEAST_DIVISOR < study.frame_time || study.severity(time) == Severity::Harmless {
        return Vec::new();
    }
    vec![if study.host.is_paced { paced(study, reason, time) } else { held_up(study, reason, time) }]
}

/// Its stake is the time that the program has to spare. No change to the program raises the rate.
fn paced(study: &Study, reason: State, time: Nanos) -> Finding {
    let source = if reason == State::Camera { "The camera" } else { "A clock or the input" };
    let rate = 1e9 / study.frame_time.max(1) as f64;
    let finding = study.finding(Draft {
        rule: RULE,
        title: format!("{source} sets the pace"),
        role: Role::Limit,
        cost: Cost::Nothing,
        bill: None,
        calls: &[],
        summary: format!(
            "Each frame is done in {}, and then the host {} for {}.",
            duration(study.frame_time - time),
            reason.doing(),
            duration(time)
        ),
        evidence: format!(
            "Frames come at a steady {rate:.1} a second, and the sleep fills what their work leaves."
        ),
    });
    let places = study.host_places(&study.host.alone, |time| time.asleep);
    let fix = "Nothing, if that rate is intended: the program keeps up with it.".into();
    Finding { stake: Some(time), places, fix, ..finding }
}

fn held_up(study: &Study, reason: State, time: Nanos) -> Finding {
    let mut places = study.host_places(&study.host.alone, |time| time.asleep);
    let idle = if study.is_timed() { " while the device is idle" } else { "" };
    let mut title = format!("The host {}{idle}", reason.doing());
    let mut evidence = format!("It is off its core for {}, and does no work then.", study.each(time));
    if !study.is_timed() {
        evidence += " Without device times, it is unknown whether the device works meanwhile.";
    }
    let mut topic = if reason == State::Lock { Topic::HostLocked } else { Topic::HostAsleep };

    // What the host waits for may be the program's own doing, in another thread or process.
    if matches!(reason, State::Lock | State::Input | State::Child) {
        let beside = study.beside_the_host();
        let working = study.host_places(&beside, |time| time.cpu);
        let sleeping = study.host_places(&without_waits_for_others(beside.clone()), |time| time.asleep);
        if (beside.total.cpu + beside.total.waiting) * 2 > time {
            title = format!("The host waits for the work of another thread{idle}");
            evidence += &format!(" Other threads run for {} meanwhile", duration(beside.total.cpu));
            evidence +=
                &if working.is_empty() { ".".into() } else { format!(": {}.", study.costliest(&working)) };
            places.splice(..0, working.into_iter().take(1));
            topic = Topic::HostBound;
        } else if sleeping.first().is_some_and(|place| place.time > Some(time / 2)) {
            evidence += &format!(" Another thread is asleep meanwhile: {}.", study.costliest(&sleeping));
        }
    }
    let finding = study.finding(Draft {
        rule: RULE,
        title,
        role: Role::Limit,
        cost: Cost::AtMost(time),
        bill: None,
        calls: &[],
        summary: format!("For {}, the host {}.", study.part(time), reason.doing()),
        evidence,
    });
    study.advise(Finding { places, ..finding }, topic)
}

/// A thread that waits for a lock or a child is not what the others wait for.
fn without_waits_for_others(mut time: HostTime) -> HostTime {
    time.lines.retain(|line| !matches!(line.asleep_for, Some(State::Lock | State::Child)));
    time.unplaced.clear();
    time
}
