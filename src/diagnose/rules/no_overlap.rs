//! `no-overlap`: work that takes turns, although it could go on at once.
//!
//! It applies when the host and the device take turns; or, on a device with memory of its own, uploads, kernels and
//! downloads do. Billed: up to all but the longest of them.

use itertools::Itertools;

use super::slow_transfer;
use crate::capture::host::Split;
use crate::capture::{Basis, Share};
use crate::diagnose::study::{Advice, Draft, Piece, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role};
use crate::libraries::Topic;
use crate::record::{DeviceKind, Nanos, Span, State};
use crate::units::duration;

const RULE: &str = "no-overlap";

/// Only another frame's work can fill the gaps, so a run has nothing to overlap.
pub fn check(study: &mut Study) -> Vec<Finding> {
    if study.basis == Basis::Run || study.steady.is_empty() || !study.is_timed() || study.host.is_paced {
        return Vec::new();
    }
    host_in_turn(study).or_else(|| transfers_in_turn(study)).into_iter().collect()
}

/// The host works or sleeps while the device rests, and then waits while it runs. A CPU device needs the host's
/// cores, so there only sleep could be hidden. A sleep that waits for other threads is a matter between those.
fn host_in_turn(study: &mut Study) -> Option<Finding> {
    let has_own_processor = study.device.is_some_and(|device| device.kind != DeviceKind::Cpu);
    let alone: Vec<_> = study.own_code.without(&study.device_runs).spans().map(Piece::from).collect();
    let launches = study.calls_where(|seen| seen.share() == Some(Share::Kernel));
    let awaited = |seen: &StudiedCall| Some(seen.piece(seen.run()?).without(&study.own_code));
    let awaited = launches.iter().filter_map(awaited).flatten().collect_vec();
    let outside = study.measure(alone.iter().copied(), Under::Nothing).time;
    let asleep = study.host.unbilled_sleep.min(outside);
    let is_on_its_own = study.host.alone.asleep_for() != Some(State::Lock)
        && study.frames.iter().map(|frame| frame.thread).all_equal();
    let hideable_sleep = if is_on_its_own { asleep } else { 0 };
    let host = hideable_sleep + if has_own_processor { outside - asleep } else { 0 };
    let kernels = study.measure(awaited.iter().copied(), Under::Nothing).time;
    let gain = host.min(kernels);
    // To move a sleep takes less than to run work beside the device, and so is worth a smaller gain.
    let least_percent = if hideable_sleep * 2 > host { 15 } else { 30 };
    if gain == 0 || gain * 100 < study.frame_time * least_percent {
        return None;
    }
    // Either half could be hidden under the other, so each limit keeps only its excess.
    let part = |pieces: Vec<Piece>, of: Nanos| {
        pieces.into_iter().map(move |it| it.last_part(gain as f64 / of as f64))
    };
    study.bill(part(alone, outside), Under::Nothing);
    study.host.unbilled_sleep -= (gain as f64 * hideable_sleep as f64 / host as f64) as Nanos;
    let bill = study.bill(part(awaited, kernels), Under::Nothing);
    let doing = if hideable_sleep * 2 > host { "is asleep" } else { "works" };
    let mut finding = study.finding(Draft {
        rule: RULE,
        title: "The host and the device take turns".into(),
        role: Role::Fault,
        cost: Cost::AtMost(gain),
        bill: Some(&bill),
        calls: &launches,
        summary: format!(
            "The device rests while the host {doing}, and the host waits while the device runs."
        ),
        evidence: format!(
            "They take {} and {} a frame. At best, the shorter could be hidden.",
            duration(host),
            duration(kernels)
        ),
    });
    // The host's line is the one to move.
    finding.places.splice(..0, study.host_places(&study.host.alone, Split::total).into_iter().take(1));
    Some(study.advise(finding, Advice { switches: "sync=pipelined", ..Topic::HostInTurn.into() }))
}

fn transfers_in_turn(study: &mut Study) -> Option<Finding> {
    study.device.filter(|device| device.shared_memory == Some(false))?;
    let runs = |share| {
        let calls = study.calls.iter().filter(|seen| seen.share() == Some(share));
        calls.filter_map(|seen| Some(seen.piece(seen.run()?))).collect_vec()
    };
    let mut parts = [Share::Upload, Share::Kernel, Share::Download].map(runs);
    let times = parts.each_ref().map(|runs| study.measure(runs.iter().copied(), Under::Nothing).time);
    let sum = study.in_a_frame(parts.iter().flatten().map(|piece| piece.span).map(Span::duration).sum());
    let overlaps = study.time_of(&study.device_runs) < sum - sum / 50;
    let longest = times.iter().position_max()?;
    let gain = times.iter().sum::<Nanos>() - times[longest];
    let queues =
        study.calls.iter().filter_map(|seen| seen.command).map(|command| command.lane).unique().count();
    // A program that keeps several queues fed and never waits has done all that it can.
    if overlaps || gain * 10 < study.frame_time || (queues > 1 && study.host_sets_the_pace) {
        return None;
    }
    parts[longest].clear();
    let transfers = slow_transfer::transfers(study);
    let bill = study.bill(parts.into_iter().flatten(), Under::Nothing);
    let [up, kernels, down] = times.map(duration);
    let finding = study.finding(Draft {
        rule: RULE,
        title: "Uploads, kernels and downloads take turns".into(),
        role: Role::Fault,
        cost: Cost::AtMost(bill.time),
        bill: Some(&bill),
        calls: &transfers,
        summary: "Uploads, kernels and downloads take turns, on a device with memory of its own.".into(),
        evidence: format!(
            "They take {up}, {kernels} and {down} a frame. At best, all but the longest could be hidden."
        ),
    });
    Some(study.advise(finding, Advice { switches: "sync=pipelined", ..Topic::TransfersInTurn.into() }))
}
