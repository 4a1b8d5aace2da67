//! `machine-busy`: other programs took cores that the program's threads were waiting for.
//!
//! It applies when they, or a hypervisor, took a tenth of the running time. The program's own threads and its
//! driver's do not count. Pipelines and experiments get this warning too. Billed: an estimate of the time lost.

use crate::capture::Share;
use crate::capture::host::Crowding;
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Draft, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::record::{Nanos, Span};
use crate::units::{count, duration};

/// From this part of its running time lost, a program's figures are not its own.
const MUCH: f64 = 0.1;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let whole = study.frames.iter().map(|frame| frame.span).reduce(Span::hull);
    let crowding = whole.and_then(|whole| study.capture.host.crowding_in(whole));
    let Some((crowding, part)) = crowding.and_then(|it| Some((it, it.lost_part()?))) else {
        return Vec::new();
    };

    // Waiting for a device of its own, or for a camera, takes no longer on a busy machine.
    let mut no_core_needed = Vec::new();
    for seen in &study.calls {
        let is_elsewhere = seen.command.is_some_and(|command| !study.capture.runs_on_cpu(command));
        no_core_needed.extend(seen.run().filter(|_| is_elsewhere));
        let is_idle = study.capture.call_share(seen.call) == Share::Idle;
        if is_idle {
            no_core_needed.push(seen.call.span);
        }
    }
    let no_core_needed = SpanSet::from_iter(no_core_needed).without(&study.own_code);
    let on_cores = study.frames.iter().map(|frame| frame.span).collect::<SpanSet>().without(&no_core_needed);
    let running = (study.time_of(&on_cores) - study.host.time.total.asleep).max(0);
    let kept_waiting = study.in_a_frame(crowding.waiting.unwrap_or(0).saturating_add(crowding.stolen));
    let lost = ((running as f64 * part) as Nanos).min(kept_waiting);
    if (lost as f64) < study.frame_time as f64 * MUCH || study.severity(lost) == Severity::Harmless {
        return Vec::new();
    }

    study.host.lost = lost;
    // Every cost has grown by that part. The faults keep theirs, and the limits get what is left without it.
    let kernels = study.calls.iter().filter(|seen| study.displaces_the_host(seen));
    let kernels = kernels.filter_map(|seen| Some(seen.piece(seen.run()?).last_part(part)));
    let in_kernels = study.measure(kernels, Under::Nothing);
    let in_calls = on_cores.without(&study.own_code);
    study.set_aside(&in_calls, (study.time_of(&study.unbilled(&in_calls)) as f64 * part) as Nanos);

    let (taker, topic) = taker(&crowding);
    let mut finding = study.finding(Draft {
        rule: "machine-busy",
        title: format!("{taker} keeps the program from its cores"),
        role: Role::Limit,
        cost: Cost::Estimated(lost),
        bill: Some(&in_kernels),
        calls: &[],
        summary: format!(
            "About {} goes to waiting for a core, so all other figures are too high.",
            study.part(lost)
        ),
        evidence: format!(
            "{} The program's threads ran for {}, and waited for {}.",
            who_had_the_cores(&crowding),
            study.each(study.in_a_frame(crowding.own)),
            duration(kept_waiting)
        ),
    });
    finding.places.extend(study.host_places(&study.host.time, |time| time.waiting));
    finding.places.sort_by_key(|place| std::cmp::Reverse(place.time));
    vec![study.advise(finding, topic)]
}

fn taker(crowding: &Crowding) -> (&'static str, Topic) {
    match crowding.others.max(crowding.clscope).max(crowding.stolen) {
        most if most == crowding.others => ("Other work on this machine", Topic::MachineBusy),
        most if most == crowding.clscope => ("clscope itself", Topic::WatcherBusy),
        _ => ("The hypervisor", Topic::MachineBusy),
    }
}

fn who_had_the_cores(crowding: &Crowding) -> String {
    let cores = count(crowding.cores.into(), "core");
    let mut text = format!("Of {cores}, other programs used {:.1}", crowding.cores_of(crowding.others));
    for (name, time) in [("clscope", crowding.clscope), ("the hypervisor", crowding.stolen)] {
        if crowding.cores_of(time) >= 0.2 {
            text += &format!(", {name} {:.1}", crowding.cores_of(time));
        }
    }
    text + "."
}

/// What an experiment has to say if the machine was busy during its runs.
pub fn remark(runs: impl IntoIterator<Item = Crowding>) -> Option<String> {
    let crowding = runs.into_iter().reduce(Crowding::and)?;
    let part = crowding.lost_part().filter(|&part| part >= MUCH)?;
    Some(format!(
        "The machine was busy (machine-busy): the runs lost about {:.0}% of their time on its cores. {} Measure \
         again when it is quiet.",
        part * 100.0,
        who_had_the_cores(&crowding)
    ))
}
