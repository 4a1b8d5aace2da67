//! Groups a trace's frames by the kernels that they launch.

use std::collections::{BTreeMap, BTreeSet};

use crate::capture::{Capture, Frame};
use crate::record::{Nanos, Producer, TextId};

/// The rarer kinds beyond this many are put together.
const MOST_KINDS: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub struct FrameKind<'a> {
    pub distinction: Distinction<'a>,
    pub frames: Vec<&'a Frame>,
}

/// What sets a kind of frame apart.
#[derive(Clone, Debug, PartialEq)]
pub enum Distinction<'a> {
    /// The names of those that not all kinds launch.
    Kernels(Vec<&'a str>),
    NoKernels,
    /// The rarer kinds, together.
    Rare,
}

/// The numbers of the frames that launch each set of kernels.
pub type KindsOfFrames = BTreeMap<BTreeSet<TextId>, Vec<u32>>;

/// Adds the steady frames whose calls are in memory and began before `time`.
pub(in crate::capture) fn sort_into_kinds(capture: &Capture, kinds: &mut KindsOfFrames, time: Nanos) {
    if capture.begin.producer != Producer::Tracer {
        return;
    }
    let in_memory = |frame: &&Frame| (capture.detail_from..time).contains(&frame.calls.start);
    for frame in capture.steady_frames().filter(in_memory) {
        let mut kernels = BTreeSet::new();
        kernels
            .extend(capture.calls_of(frame).filter_map(|(_, call)| capture.command_of(call)?.kernel_name()));
        kinds.entry(kernels).or_default().push(frame.index);
    }
}

/// The kinds of a trace's steady frames, commonest first. Empty unless at least two kinds recur.
///
/// The cost follows the number of calls in memory.
pub fn frame_kinds(capture: &Capture) -> Vec<FrameKind<'_>> {
    let mut kinds = capture.retired.kinds.clone();
    sort_into_kinds(capture, &mut kinds, Nanos::MAX);
    let frames = |numbers: Vec<u32>| numbers.into_iter().filter_map(|n| capture.frame(n)).collect::<Vec<_>>();
    let mut groups: Vec<_> = kinds.into_iter().map(|(kernels, numbers)| (kernels, frames(numbers))).collect();
    groups.sort_by_key(|(_, frames)| std::cmp::Reverse(frames.len()));
    let recurring = groups.iter().take(MOST_KINDS).take_while(|(_, frames)| frames.len() > 1).count();
    if recurring < 2 {
        return Vec::new();
    }
    let others: Vec<_> = groups.drain(recurring..).flat_map(|(_, frames)| frames).collect();
    let in_all = |name: &TextId| groups.iter().all(|(kernels, _)| kernels.contains(name));
    let kind = |(kernels, frames): &(BTreeSet<TextId>, Vec<_>)| {
        let own: Vec<_> =
            kernels.iter().filter(|name| !in_all(name)).map(|&name| capture.text(name)).collect();
        let distinction = if kernels.is_empty() { Distinction::NoKernels } else { Distinction::Kernels(own) };
        FrameKind { distinction, frames: frames.clone() }
    };
    let others = (!others.is_empty()).then_some(FrameKind { distinction: Distinction::Rare, frames: others });
    groups.iter().map(kind).chain(others).collect()
}
