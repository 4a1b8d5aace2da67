//! `small-work-group`: launches whose groups leave most of the device's lanes empty.
//!
//! It applies when a large launch has groups of at most half the kernel's preferred multiple, or no local size and
//! a global size without a usable divisor. Billed: up to those launches' time.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::diagnose::study::{Advice, Draft, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::Topic;
use crate::record::{DeviceKind, Object, Shape};
use crate::units::listed;

/// A launch of fewer than this many full groups is too small for its shape to matter.
const FEWEST_GROUPS: u64 = 64;
/// For a device that does not say how large its groups may be.
const USUAL_LARGEST_GROUP: u64 = 256;

/// What is wrong with a shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Flaw {
    shape: Shape,
    /// The work-items in a group or, if the driver chooses, the most that it can choose.
    group: u64,
    preferred: u64,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let mut judged = FxHashMap::default();
    let flawed = study.calls.iter().filter_map(|seen| {
        let shape = Shape { offset: [0; 3], ..*study.capture.commands.shape(seen.command?)? };
        let Object::Kernel { group_multiple, .. } = study.object(seen.command?.kernel()?)? else {
            return None;
        };
        let flaw = *judged
            .entry((shape, group_multiple))
            .or_insert_with(|| flaw(study, shape, group_multiple.into()));
        Some((*seen, flaw?))
    });
    let (given, left_to_driver): (Vec<_>, Vec<_>) =
        flawed.partition(|(_, flaw)| flaw.shape.group_items() > 0);
    [given, left_to_driver].iter().filter_map(|launches| price(study, launches)).collect()
}

/// None unless the launch fills at most half of the lanes.
fn flaw(study: &Study, shape: Shape, preferred: u64) -> Option<Flaw> {
    let most =
        study.device.and_then(|device| device.max_work_group).unwrap_or(USUAL_LARGEST_GROUP).min(1 << 16);
    let largest_divisor =
        |&size: &u64| (1..=most.min(size)).rev().find(|it| size.is_multiple_of(*it)).unwrap_or(1);
    let group = match shape.group_items() {
        0 => shape.global.iter().take(shape.dims.into()).map(largest_divisor).product(),
        given => given,
    };
    (group <= preferred / 2 && shape.items() >= FEWEST_GROUPS * preferred).then_some(Flaw {
        shape,
        group,
        preferred,
    })
}

fn price(study: &mut Study, launches: &[(StudiedCall, Flaw)]) -> Option<Finding> {
    let is_given = launches.first()?.1.shape.group_items() > 0;
    let calls = launches.iter().map(|(seen, _)| *seen).collect_vec();
    let name = |seen: &StudiedCall| format!("`{}`", study.capture.kernel_name(seen.call).unwrap_or_default());
    let distinct = launches.iter().unique_by(|(seen, flaw)| (study.capture.kernel_name(seen.call), *flaw));
    let kernels = listed(&distinct.clone().map(|(seen, _)| name(seen)).unique().collect_vec());
    let shapes = distinct.take(3).map(|(seen, Flaw { shape, group, preferred })| {
        let groups = match shape.local_text() {
            Some(local) => format!("in groups of {local}"),
            None => format!("with no local size, and no equal groups of more than {group} divide that"),
        };
        format!(
            "{} runs {} work-items {groups}; the device prefers multiples of {preferred}.",
            name(seen),
            shape.global_text()
        )
    });
    let evidence =
        format!("{} What a better shape wins is unknown until it is measured.", shapes.format(" "));

    let is_timed = calls.iter().all(|seen| seen.run().is_some());
    let bill = study.bill(calls.iter().filter_map(|seen| Some(seen.piece(seen.run()?))), Under::Nothing);
    let time =
        if is_timed { format!(", and these launches take {}", study.part(bill.time)) } else { String::new() };
    let is_gpu = study.device.is_some_and(|device| device.kind == DeviceKind::Gpu);
    let (title, summary) = match is_given {
        true => (
            "Work-groups are too small",
            format!("The work-groups of {kernels} are smaller than the device prefers"),
        ),
        false => (
            "A global size leaves the driver only tiny work-groups",
            format!("The global size of {kernels} has no usable divisor"),
        ),
    };
    let mut finding = study.finding(Draft {
        rule: "small-work-group",
        title: title.into(),
        role: Role::Fault,
        cost: if is_timed { Cost::AtMost(bill.time) } else { Cost::Unknown },
        bill: Some(&bill),
        calls: &calls,
        summary: format!("{summary}{time}."),
        evidence,
    });
    // Some processors want small groups, and a driver may split an awkward size unevenly.
    if is_gpu && is_given {
        finding.severity = if is_timed { study.severity(bill.time) } else { Severity::Problem };
    }
    let topic = if is_given { Topic::SmallGroups } else { Topic::AwkwardGlobalSize };
    Some(study.advise(finding, Advice { switches: "local=auto", ..topic.into() }))
}
