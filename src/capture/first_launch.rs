//! Infers the compilation that some drivers do between a kernel's first submission and its start.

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

impl Capture {
    /// The time before this launch's start that the driver is taken to have spent compiling.
    pub fn inferred_compile(&self, id: CommandId) -> Option<Span> {
        self.commands.get(id).filter(|command| command.first_launch)?;
        self.first_launches.inferred.get(&id).copied()
    }

    /// From when a command was submitted and its dependencies had ended, until it started.
    pub fn start_delay(&self, command: &CommandEntry) -> Option<Span> {
        let stamps = command.stamps().ok()?;
        let ready = self.commands.unblocked_at(command)?.max(stamps.submit.unwrap_or(stamps.queued));
        Some(Span::new(ready, stamps.run.start))
    }

    pub(super) fn observe_start(&mut self, id: CommandId, command: &CommandEntry) {
        let Some(lane) = self.commands.lanes.get(usize::from(command.lane)) else { return };
        let delay = self.start_delay(command);
        let latencies = self.first_launches.latencies.entry(lane.device).or_default();
        if command.first_launch {
            let mut sorted: Vec<_> = latencies.iter().copied().collect();
            sorted.sort_unstable();
            // One or two samples may be set-up costs themselves, so take the lower median.
            let usual = sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or(0);
            self.infer_compile(id, usual);
        } else if let Some(delay) = delay {
            latencies.truncate(SAMPLES - 1);
            latencies.push_front(delay.duration());
        }
    }

    /// Judges the first launches that were waiting for the times of this command.
    pub(super) fn release_deferred(&mut self, resolved: CommandId) {
        for (id, usual) in self.first_launches.deferred.remove(&resolved).unwrap_or_default() {
            self.infer_compile(id, usual);
        }
    }

    fn infer_compile(&mut self, id: CommandId, usual: Nanos) {
        let Some(command) = self.commands.get(id).copied() else { return };
        let is_open = |&id: &CommandId| self.commands.get(id).is_some_and(|other| !other.is_resolved());
        let open = self.commands.dependencies(&command).find(is_open);
        if let Some(open) = open {
            self.first_launches.deferred.entry(open).or_default().push((id, usual));
        } else if let Some(span) = self.compile_before(&command, usual) {
            self.first_launches.inferred.insert(id, span);
            self.compiles.insert(span, ());
            let tag = self.call(command.call).and_then(|call| call.frame_tag());
            self.frames.touch(span, tag);
        }
    }

    fn compile_before(&self, command: &CommandEntry, usual: Nanos) -> Option<Span> {
        let mut delay = self.start_delay(command)?;
        // A device that is busy with another kernel explains the delay without any compiling.
        let device_of = |command: &CommandEntry| self.commands.lanes[usize::from(command.lane)].device;
        for run in self.commands.runs_near(delay) {
            let Some(other) = self.commands.get(run.item) else { continue };
            if other.share() == Some(Share::Kernel) && device_of(other) == device_of(command) {
                delay.start = delay.start.max(run.span.end);
            }
        }
        (delay.duration() > 2 * usual + MARGIN_NS).then(|| Span::new(delay.start + usual, delay.end))
    }
}
