//! Commands: what was queued, what it depended on, and when the device ran it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::index::{Interval, IntervalIndex};
use super::presence::Presence;
use super::tail::{Recent, Tail};
use super::{CallRef, Share};
use crate::record::{
    Call, Command, CommandId, CommandKind, DeviceId, MemoryUse, Missing, Nanos, ObjectId, Shape, Span,
    Stamps, TextId,
};

const NO_SUBMIT: Nanos = Nanos::MIN;
const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Timing {
    Pending,
    Missing(Missing),
    Known,
}

/// A command in 80 bytes: a capture can hold many millions.
#[derive(Clone, Copy, Debug)]
pub struct CommandEntry {
    pub call: CallRef,
    /// The first wait that could not return before this command had ended.
    pub waited_by: Option<CallRef>,
    /// A launch's kernel object with its name above it, or any other command's size in bytes.
    subject: u64,
    queued: Nanos,
    submit: Nanos,
    run: Span,
    /// Where its memory objects, and then the commands that it waits for, start in `Commands::links`.
    links: Recent,
    pub queue: ObjectId,
    shape: u32,
    pub lane: u16,
    memory_count: u16,
    /// A bit for each of its first memory objects that it cannot change.
    read_only: u16,
    dependency_count: u16,
    pub kind: CommandKind,
    timing: Timing,
    pub pinned: bool,
    /// The first launch of this program's kernel in this shape.
    pub first_launch: bool,
}

impl CommandEntry {
    pub fn stamps(&self) -> Result<Stamps, Missing> {
        let submit = (self.submit != NO_SUBMIT).then_some(self.submit);
        match self.timing {
            Timing::Pending => Err(Missing::NotCollected),
            Timing::Missing(reason) => Err(reason),
            Timing::Known => Ok(Stamps { queued: self.queued, submit, run: self.run }),
        }
    }

    /// When the device ran it.
    pub fn run(&self) -> Option<Span> {
        (self.timing == Timing::Known).then_some(self.run)
    }

    /// Its times, or the reason for their absence, have arrived.
    pub(super) fn is_resolved(&self) -> bool {
        self.timing != Timing::Pending
    }

    /// What it transfers, maps, copies or fills.
    pub fn bytes(&self) -> u64 {
        if self.kind == CommandKind::Kernel { 0 } else { self.subject }
    }

    pub fn kernel(&self) -> Option<ObjectId> {
        self.kernel_name().map(|_| ObjectId(self.subject as u32))
    }

    pub fn kernel_name(&self) -> Option<TextId> {
        let name = (self.subject >> 32) as u32;
        (self.kind == CommandKind::Kernel && name != ABSENT).then_some(TextId(name))
    }

    /// The share that its running time goes to. Markers have none.
    pub fn share(&self) -> Option<Share> {
        use CommandKind::*;
        match self.kind {
            // Its time is part of the buffer's.
            _ if self.timing == Timing::Missing(Missing::InCommandBuffer) => None,
            Kernel | Fill | Copy | Buffer => Some(Share::Kernel),
            Write | MapWrite | UnmapWritten | MigrateToDevice => Some(Share::Upload),
            Read | MapRead | UnmapRead | MigrateToHost => Some(Share::Download),
            Marker | Unknown => None,
        }
    }

    pub fn is_transfer(&self) -> bool {
        matches!(self.kind, CommandKind::Write | CommandKind::Read)
    }
}

/// A row of the timeline. A queue holds one while it lives; a later queue of the same kind takes it over.
pub struct QueueLane {
    pub device: DeviceId,
    pub label: Option<TextId>,
    pub command_count: u64,
    pub(super) runs: IntervalIndex<CommandId>,
}

impl QueueLane {
    /// Its commands with device times, in order of start, around `span`. See [`IntervalIndex::near`].
    pub fn near(&self, span: Span) -> &[Interval<CommandId>] {
        self.runs.near(span)
    }
}

#[derive(Default)]
pub struct Commands {
    pub lanes: Vec<QueueLane>,
    /// The lanes whose queues are gone.
    free_lanes: BTreeSet<(DeviceId, Option<TextId>, u16)>,
    /// When each lane ran something.
    busy_lanes: Presence,
    pub(super) entries: Tail<CommandEntry>,
    /// Object ids, and [`Recent`] positions in `entries`.
    links: Tail<u32>,
    shapes: Vec<Shape>,
    shape_numbers: FxHashMap<Shape, u32>,
    /// Every command before this one is resolved.
    pub(super) first_unresolved: u64,
}

/// What the store knows about a new command beyond its record.
pub(super) struct Placement {
    pub call: CallRef,
    pub lane: u16,
    pub kernel_name: Option<TextId>,
    /// The command before it in an in-order queue.
    pub previous: Option<CommandId>,
}

impl Commands {
    /// From the oldest whose times have yet to arrive.
    pub fn awaiting_times(&self) -> &[CommandEntry] {
        self.entries.since(self.first_unresolved)
    }

    /// None if the command has left memory.
    pub fn get(&self, id: CommandId) -> Option<&CommandEntry> {
        self.entries.get(id.0)
    }

    /// The commands of all queues that ran during `span`, and some that ended before it.
    pub fn runs_near(&self, span: Span) -> impl Iterator<Item = &Interval<CommandId>> {
        self.busy_lanes.during(span).into_iter().flat_map(move |lane| self.lanes[lane].near(span))
    }

    pub fn shape(&self, command: &CommandEntry) -> Option<&Shape> {
        self.shapes.get(command.shape as usize)
    }

    pub(super) fn shape_number(command: &CommandEntry) -> u32 {
        command.shape
    }

    pub fn memory(&self, command: &CommandEntry) -> impl Iterator<Item = MemoryUse> {
        let read_only = command.read_only;
        self.links(command)[..command.memory_count.into()].iter().zip(0..).map(move |(&object, n)| {
            MemoryUse { object: ObjectId(object), written: read_only.unbounded_shr(n) & 1 == 0 }
        })
    }

    /// The commands that must end before this one starts: its wait list and its predecessor in the queue.
    pub fn dependencies(&self, command: &CommandEntry) -> impl Iterator<Item = CommandId> {
        let links = &self.links(command)[command.memory_count.into()..];
        links.iter().map(|&link| CommandId(self.entries.position_of(Recent(link))))
    }

    /// When the last of its dependencies ended: `Nanos::MIN` if it has none, None if that is unknown.
    pub fn unblocked_at(&self, command: &CommandEntry) -> Option<Nanos> {
        let mut ends = self.dependencies(command).filter_map(|id| self.get(id)).map(CommandEntry::run);
        ends.try_fold(Nanos::MIN, |latest, run| Some(latest.max(run?.end)))
    }

    fn links(&self, command: &CommandEntry) -> &[u32] {
        let count = usize::from(command.memory_count) + usize::from(command.dependency_count);
        &self.links.since(self.links.position_of(command.links))[..count]
    }

    pub(super) fn push(&mut self, call: &Call, command: &Command, place: Placement) -> CommandId {
        let links = self.links.end();
        let most = usize::from(u16::MAX);
        let mut read_only = 0;
        for (memory, n) in command.memory.iter().take(most).zip(0..) {
            self.links.push(memory.object.0);
            read_only |= u16::from(!memory.written).unbounded_shl(n);
        }
        let memory_count = (self.links.end() - links) as u16;
        let dependencies = place.previous.iter().chain(&call.waits_for);
        let in_memory = dependencies.filter(|id| id.0 >= self.entries.start());
        self.links.extend(in_memory.take(most).map(|id| Recent::of(id.0).0));
        let subject = match command.kind {
            CommandKind::Kernel => {
                let name = place.kernel_name.map_or(ABSENT, |name| name.0);
                u64::from(name) << 32 | u64::from(call.object.unwrap_or_default().0)
            }
            _ => command.bytes,
        };
        let shape = command.shape.map_or(ABSENT, |shape| {
            *self.shape_numbers.entry(shape).or_insert_with(|| {
                self.shapes.push(shape);
                self.shapes.len() as u32 - 1
            })
        });
        if let Some(lane) = self.lanes.get_mut(usize::from(place.lane)) {
            lane.command_count += 1;
        }
        CommandId(self.entries.push(CommandEntry {
            call: place.call,
            waited_by: None,
            subject,
            queued: 0,
            submit: NO_SUBMIT,
            run: Span::default(),
            links: Recent::of(links),
            queue: command.queue,
            shape,
            lane: place.lane,
            memory_count,
            read_only,
            dependency_count: (self.links.end() - links - u64::from(memory_count)) as u16,
            kind: command.kind,
            timing: Timing::Pending,
            pinned: command.pinned,
            first_launch: false,
        }))
    }

    /// Returns the updated command, unless it has left memory or was resolved before.
    pub(super) fn resolve(&mut self, id: CommandId, stamps: Result<Stamps, Missing>) -> Option<CommandEntry> {
        let command = self.entries.get_mut(id.0).filter(|command| !command.is_resolved())?;
        command.timing = stamps.map_or_else(Timing::Missing, |_| Timing::Known);
        if let Ok(stamps) = stamps {
            (command.queued, command.run) = (stamps.queued, stamps.run);
            command.submit = stamps.submit.unwrap_or(NO_SUBMIT);
            if let Some(lane) = self.lanes.get_mut(usize::from(command.lane)) {
                lane.runs.insert(stamps.run, id);
                self.busy_lanes.note(command.lane.into(), stamps.run);
            }
        }
        let command = *command;
        while self.entries.get(self.first_unresolved).is_some_and(|command| command.is_resolved()) {
            self.first_unresolved += 1;
        }
        Some(command)
    }

    /// Gives a new queue a lane. Past 65,535 queues alive at once, the last lane is shared.
    pub(super) fn claim_lane(&mut self, device: DeviceId, label: Option<TextId>) -> u16 {
        let mut alike = self.free_lanes.range((device, label, 0)..=(device, label, u16::MAX));
        if let Some(&free @ (_, _, lane)) = alike.next() {
            self.free_lanes.remove(&free);
            return lane;
        }
        if self.lanes.len() < usize::from(u16::MAX) {
            self.lanes.push(QueueLane { device, label, command_count: 0, runs: Default::default() });
        }
        self.lanes.len() as u16 - 1
    }

    pub(super) fn free_lane(&mut self, lane: u16) {
        let QueueLane { device, label, .. } = self.lanes[usize::from(lane)];
        self.free_lanes.insert((device, label, lane));
    }

    /// Drops the commands before `first_kept`, and the runs that ended by `time`.
    pub(super) fn drop_before(&mut self, first_kept: u64, time: Nanos) {
        self.entries.drop_before(first_kept);
        self.first_unresolved = self.first_unresolved.max(self.entries.start());
        let first_link = self.entries.kept().first().map(|command| self.links.position_of(command.links));
        self.links.drop_before(first_link.unwrap_or(self.links.end()));
        for lane in &mut self.lanes {
            lane.runs.drop_before(time);
        }
        self.busy_lanes.drop_before(time);
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.bytes()
            + self.links.bytes()
            + self.busy_lanes.bytes()
            + self.lanes.iter().map(|lane| lane.runs.bytes()).sum::<usize>()
    }
}
