//! Infers the compilation that some drivers do between a kernel's first submission and its start.
//!
//! A launch is new if its program, kernel name or shape is. The gap from when it was ready (submitted, and its
//! predecessors and other kernels ended) to its start counts as compiling, less the device's usual latency, if it
//! is well over that latency. A second kernel object for old code is not new: a driver that compiled again for each
//! would show it as `sync`.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Capture, CommandEntry, Share};
use crate::record::{CommandId, DeviceId, Nanos, ObjectId, Span, TextId};

/// The usual latency is the median over this many of a device's latest other commands.
const SAMPLES: usize = 31;
/// A first launch counts as compiling if it waits this much longer than twice the usual latency.
const MARGIN_NS: Nanos = 100_000;

#[derive(Default)]
pub struct FirstLaunches {
    seen: FxHashSet<(ObjectId, TextId, u32)>,
    latencies: FxHashMap<DeviceId, VecDeque<Nanos>>,
    /// First launches whose times came before a dependency's, with the usual latency at that moment, by that
    /// dependency.
    deferred: FxHashMap<CommandId, Vec<(CommandId, Nanos)>>,
    inferred: FxHashMap<CommandId, Span>,
}

impl FirstLaunches {
    /// New code is a new program, kernel name or shape. A second kernel object for old code is not.
    pub fn is_first(&mut self, program: ObjectId, name: TextId, shape: u32) -> bool {
        self.seen.insert((program, name, shape))
    }

    pub fn forget(&mut self, first_kept: CommandId, is_kept: impl Fn(ObjectId) -> bool) {
        self.seen.retain(|&(program, ..)| is_kept(program));
        self.inferred.retain(|&id, _| id >= first_kept);
        self.deferred.retain(|&id, _| id >= first_kept);
    }
}

/// The time before this launch's start that the driver is taken to have spent compiling.
pub fn inferred_compile(capture: &Capture, id: CommandId) -> Option<Span> {
    capture.commands.get(id).filter(|command| command.first_launch)?;
    capture.first_launches.inferred.get(&id).copied()
}

/// From when a command was submitted and its dependencies had ended, until it started.
pub fn start_delay(capture: &Capture, command: &CommandEntry) -> Option<Span> {
    let stamps = command.stamps().ok()?;
    let ready = capture.commands.unblocked_at(command)?.max(stamps.submit.unwrap_or(stamps.queued));
    Some(Span::new(ready, stamps.run.start))
}

pub(super) fn observe_start(capture: &mut Capture, id: CommandId, command: &CommandEntry) {
    let Some(lane) = capture.commands.lanes.get(usize::from(command.lane)) else { return };
    let delay = start_delay(capture, command);
    let latencies = capture.first_launches.latencies.entry(lane.device).or_default();
    if command.first_launch {
        let mut sorted: Vec<_> = latencies.iter().copied().collect();
        sorted.sort_unstable();
        // One or two samples may be set-up costs themselves, so take the lower median.
        let usual = sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(0);
        infer_compile(capture, id, usual);
    } else if let Some(delay) = delay {
        latencies.truncate(SAMPLES - 1);
        latencies.push_front(delay.duration());
    }
}

/// Judges the first launches that were waiting for the times of this command.
pub(super) fn release_deferred(capture: &mut Capture, resolved: CommandId) {
    for (id, usual) in capture.first_launches.deferred.remove(&resolved).unwrap_or_default() {
        infer_compile(capture, id, usual);
    }
}

fn infer_compile(capture: &mut Capture, id: CommandId, usual: Nanos) {
    let Some(command) = capture.commands.get(id).copied() else { return };
    let is_open = |&id: &CommandId| capture.commands.get(id).is_some_and(|other| !other.is_resolved());
    let open = capture.commands.dependencies(&command).find(is_open);
    if let Some(open) = open {
        capture.first_launches.deferred.entry(open).or_default().push((id, usual));
    } else if let Some(span) = compile_before(capture, &command, usual) {
        capture.first_launches.inferred.insert(id, span);
        capture.compiles.insert(span, ());
        let tag = capture.call(command.call).and_then(|call| call.frame_tag());
        capture.frames.touch(span, tag);
    }
}

fn compile_before(capture: &Capture, command: &CommandEntry, usual: Nanos) -> Option<Span> {
    let mut delay = start_delay(capture, command)?;
    // A device that is busy with another kernel explains the delay without any compiling.
    let device_of = |command: &CommandEntry| capture.commands.lanes[usize::from(command.lane)].device;
    for run in capture.commands.runs_near(delay) {
        let Some(other) = capture.commands.get(run.item) else { continue };
        if other.share() == Some(Share::Kernel) && device_of(other) == device_of(command) {
            delay.start = delay.start.max(run.span.end);
        }
    }
    (delay.duration() > 2 * usual + MARGIN_NS).then(|| Span::new(delay.start + usual, delay.end))
}
