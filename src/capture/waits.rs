//! Links each command to the wait that it held up, and so bounds the commands that have no device times.

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::IntervalIndex;
use super::{CallRef, Capture, CommandEntry};
use crate::record::{Api, Call, CommandId, Missing, Nanos, ObjectId, Span};

struct Queue {
    lane: u16,
    out_of_order: bool,
    /// What the next command must wait for: the last command, or an out-of-order queue's last barrier.
    gate: Option<CommandId>,
    /// The commands that no finish has covered, with their enqueue times. An in-order queue needs only its
    /// last.
    open: Vec<(CommandId, Nanos)>,
}

#[derive(Default)]
pub struct Waits {
    queues: FxHashMap<ObjectId, Queue>,
    /// Times in which the device may have been working on a command without device times.
    pub blind_spots: IntervalIndex<()>,
    /// Commands without device times that are not yet known to have ended.
    unbounded: FxHashSet<CommandId>,
}

/// How many recent commands of an in-order queue are remembered, for a finish that raced with enqueues.
const RECENT: usize = 64;

impl Waits {
    pub fn open_queue(&mut self, id: ObjectId, lane: u16, out_of_order: bool) {
        self.queues.insert(id, Queue { lane, out_of_order, gate: None, open: Vec::new() });
    }

    /// Returns the lane that the queue held.
    pub fn close_queue(&mut self, id: ObjectId) -> Option<u16> {
        self.queues.remove(&id).map(|queue| queue.lane)
    }

    /// Returns the command's lane, and the command that its queue makes it wait for.
    pub fn enqueue(&mut self, queue: ObjectId, id: CommandId, call: &Call) -> (u16, Option<CommandId>) {
        let Some(queue) = self.queues.get_mut(&queue) else { return (u16::MAX, None) };
        let previous = queue.gate;
        let is_barrier = matches!(
            call.api,
            Api::EnqueueBarrier | Api::EnqueueBarrierWithWaitList | Api::EnqueueWaitForEvents
        );
        if !queue.out_of_order || is_barrier {
            queue.gate = Some(id);
        }
        if !queue.out_of_order && queue.open.len() >= 2 * RECENT {
            queue.open.drain(..RECENT);
        }
        queue.open.push((id, call.span.end));
        (queue.lane, previous)
    }

    pub fn drop_before(&mut self, time: Nanos, first_kept: CommandId) {
        self.blind_spots.drop_before(time);
        self.unbounded.retain(|&id| id >= first_kept);
        for queue in self.queues.values_mut() {
            queue.open.retain(|&(id, _)| id >= first_kept);
        }
    }
}

/// Marks all that `call` waited for, directly or through dependencies.
pub(super) fn add_wait(capture: &mut Capture, call: &Call, at: CallRef, own: Option<CommandId>) {
    let mut pending: Vec<_> = own.into_iter().chain(call.waits_for.iter().copied()).collect();
    if call.api == Api::Finish
        && let Some(queue) = call.object.and_then(|id| capture.waits.queues.get_mut(&id))
    {
        // Another thread's enqueue that returned during the finish may or may not have been covered.
        pending.extend(queue.open.extract_if(.., |(_, queued)| *queued <= call.span.start).map(|(id, _)| id));
    }
    while let Some(id) = pending.pop() {
        let Some(command) = capture.commands.entries.get_mut(id.0).filter(|entry| entry.waited_by.is_none())
        else {
            continue;
        };
        command.waited_by = Some(at);
        let command = *command;
        pending.extend(capture.commands.dependencies(&command));
        if !capture.waits.unbounded.is_empty() && capture.waits.unbounded.remove(&id) {
            add_blind_spot(capture, &command, call.span.end);
        }
    }
}

pub(super) fn note_missing(capture: &mut Capture, id: CommandId, command: &CommandEntry, reason: Missing) {
    match (command.waited_by.and_then(|at| capture.call(at)), reason) {
        (Some(wait), _) => add_blind_spot(capture, command, wait.span.end),
        (None, Missing::NotRequested | Missing::NotCollected | Missing::BetweenBursts) => {
            capture.waits.unbounded.insert(id);
        }
        // The driver was asked for its times, so it has ended.
        (None, _) => add_blind_spot(capture, command, capture.now),
    }
}

/// Commands that no wait covered may have run until the end.
pub(super) fn close_blind_spots(capture: &mut Capture) {
    let first = capture.waits.unbounded.drain().min();
    if let Some(command) = first.and_then(|id| capture.commands.get(id)).copied() {
        add_blind_spot(capture, &command, capture.now);
    }
}

fn add_blind_spot(capture: &mut Capture, command: &CommandEntry, end: Nanos) {
    if let Some(start) = capture.call(command.call).map(|call| call.span.start) {
        capture.waits.blind_spots.insert_joined(Span::new(start, end.max(start)));
        capture.frames.touch(Span::new(start, end), None);
    }
}
