//! Device time by kernel and launch shape.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::stats::Durations;
use super::{CallEntry, Capture, CommandEntry, Stats};
use crate::record::{Nanos, Shape, Span};

/// A launch outside the steady frames is other work than theirs if it takes this many times as long.
const OTHER_WORK_RATIO: Nanos = 4;

/// The launches of one kernel, or the runs of one op's CPU reference.
#[derive(Clone, Debug)]
pub struct KernelRow {
    pub name: String,
    pub launches: u64,
    /// Over the launches that have device times.
    pub times: Option<Stats>,
    /// Most time first.
    pub shapes: Vec<ShapeRow>,
}

/// The launches of one kernel in one shape, at any offset.
#[derive(Clone, Debug)]
pub struct ShapeRow {
    pub kernel: String,
    pub shape: Option<Shape>,
    pub launches: u64,
    pub times: Option<Stats>,
    /// Whether a steady frame launched it.
    in_the_loop: bool,
}

#[derive(Clone, Default)]
pub(super) struct Tally {
    launches: u64,
    in_the_loop: bool,
    times: Durations,
}

/// By kernel name and shape.
pub(super) type Tallies = BTreeMap<String, FxHashMap<Option<Shape>, Tally>>;

/// The rows of all shapes of these kernels, most time first.
pub fn by_shape(kernels: Vec<KernelRow>) -> Vec<ShapeRow> {
    let mut rows: Vec<_> = kernels.into_iter().flat_map(|kernel| kernel.shapes).collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.times.map(|times| times.total)));
    rows
}

/// The launches before or after the loop that are not its own work, most time first.
pub fn outside_the_loop(kernels: &[KernelRow]) -> Vec<ShapeRow> {
    let mut outside = kernels.to_vec();
    for kernel in &mut outside {
        let mean = |row: &ShapeRow| row.times.map_or(0, |times| times.mean());
        let usual = kernel.shapes.iter().filter(|row| row.in_the_loop).map(mean).max();
        kernel
            .shapes
            .retain(|row| !row.in_the_loop && usual.is_none_or(|it| mean(row) / OTHER_WORK_RATIO > it));
    }
    by_shape(outside)
}

/// The kernels launched during `span`, most time first. The cost follows the number of calls in it.
///
/// For the whole recording, it takes in the launches that have left memory.
pub fn kernel_table(capture: &Capture, span: Span) -> Vec<KernelRow> {
    let mut tallies = if span == Span::ALL { capture.retired.kernels.clone() } else { Tallies::new() };
    tally_launches(capture, &mut tallies, capture.threads.iter().flat_map(|lane| lane.slice(span).1));
    let mut rows = Vec::new();
    for (name, shapes) in tallies {
        let mut all = Durations::default();
        for tally in shapes.values() {
            all.add_all(&tally.times);
        }
        let row = |(shape, Tally { launches, in_the_loop, times })| ShapeRow {
            kernel: name.clone(),
            shape,
            launches,
            times: times.stats(),
            in_the_loop,
        };
        let mut shapes: Vec<_> = shapes.into_iter().map(row).collect();
        shapes.sort_by_key(|row| {
            let sizes = row.shape.map(|shape| (shape.global, shape.local));
            std::cmp::Reverse((row.times.map(|times| times.total), row.launches, sizes))
        });
        let launches = shapes.iter().map(|row| row.launches).sum();
        rows.push(KernelRow { name, launches, times: all.stats(), shapes });
    }
    rows.sort_by_key(|row| std::cmp::Reverse(row.times.map(|times| times.total)));
    rows
}

pub(super) fn tally_launches<'a>(
    capture: &Capture,
    tallies: &mut Tallies,
    calls: impl Iterator<Item = &'a CallEntry>,
) {
    for call in calls {
        let Some(name) = capture.kernel_name(call) else { continue };
        let command = capture.command_of(call);
        let shape = command.and_then(|command| capture.commands.shape(command));
        let shapes = match tallies.get_mut(name) {
            Some(shapes) => shapes,
            None => tallies.entry(name.into()).or_default(),
        };
        let tally = shapes.entry(shape.map(|&shape| Shape { offset: [0; 3], ..shape })).or_default();
        tally.launches += 1;
        if !tally.in_the_loop {
            let frame = capture.frame_of(call).and_then(|index| capture.frame(index));
            tally.in_the_loop = frame.is_some_and(|frame| !frame.warm_up);
        }
        if let Some(run) = command.map_or(Some(call.span), CommandEntry::run) {
            tally.times.add(run.duration());
        }
    }
}

pub(super) fn round(tallies: &mut Tallies) {
    for tally in tallies.values_mut().flat_map(FxHashMap::values_mut) {
        tally.times.round();
    }
}
