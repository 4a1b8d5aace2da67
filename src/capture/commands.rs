//! Commands: what was queued, what it depended on, and when the device ran it.

use rustc_hash::FxHashMap;

use super::index::{Interval, IntervalIndex};
use super::tail::Tail;
use super::{CallRef, Share};
use crate::record::{
    Call, Command, CommandId, CommandKind, DeviceId, MemoryUse, Missing, Nanos, ObjectId, Shape, Span,
    Stamps, TextId,
};

const NO_SUBMIT: Nanos = Nanos::MIN;

#[derive(Clone, Copy, Debug)]
pub struct CommandEntry {
    pub call: CallRef,
    /// The first wait that could not return before this command had ended.
    pub waited_by: Option<CallRef>,
    pub bytes: u64,
    queued: Nanos,
    submit: Nanos,
    run: Span,
    /// Where its memory objects, and then the commands that it waits for, start in `Commands::links`.
    links: u64,
    pub queue: ObjectId,
    /// The kernel object, its name and the launch shape. Meaningful if `launches`.
    kernel: ObjectId,
    name: TextId,
    shape: u32,
    pub lane: u16,
    memory_count: u16,
    dependency_count: u16,
    pub kind: CommandKind,
    missing: Option<Missing>,
    launches: bool,
    pub pinned: bool,
    /// Its times, or the reason for their absence, have arrived.
    pub(super) resolved: bool,
    /// The first launch of this program's kernel in this shape.
    pub first_launch: bool,
}

impl CommandEntry {
    pub fn stamps(&self) -> Result<Stamps, Missing> {
        let submit = (self.submit != NO_SUBMIT).then_some(self.submit);
        self.missing.map_or(Ok(Stamps { queued: self.queued, submit, run: self.run }), Err)
    }

    /// When the device ran it.
    pub fn run(&self) -> Option<Span> {
        self.missing.is_none().then_some(self.run)
    }

    pub fn kernel(&self) -> Option<ObjectId> {
        self.launches.then_some(self.kernel)
    }

    pub fn kernel_name(&self) -> Option<TextId> {
        self.launches.then_some(self.name)
    }

    /// The share that its running time goes to. Markers have none.
    pub fn share(&self) -> Option<Share> {
        use CommandKind::*;
        match self.kind {
            Kernel | Fill | Copy => Some(Share::Kernel),
            Write | MapWrite | UnmapWritten | MigrateToDevice => Some(Share::Upload),
            Read | MapRead | UnmapRead | MigrateToHost => Some(Share::Download),
            Marker => None,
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
    pub(super) in_use: bool,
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
    pub(super) entries: Tail<CommandEntry>,
    links: Tail<u64>,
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
    /// None if the command has left memory.
    pub fn get(&self, id: CommandId) -> Option<&CommandEntry> {
        self.entries.get(id.0)
    }

    pub fn shape(&self, command: &CommandEntry) -> Option<&Shape> {
        self.shapes.get(command.shape as usize)
    }

    pub(super) fn shape_number(command: &CommandEntry) -> u32 {
        command.shape
    }

    pub fn memory(&self, command: &CommandEntry) -> impl Iterator<Item = MemoryUse> {
        self.links(command.links, command.memory_count)
            .map(|link| MemoryUse { object: ObjectId((link >> 1) as u32), written: link & 1 != 0 })
    }

    /// The commands that must end before this one starts: its wait list and its predecessor in the queue.
    pub fn dependencies(&self, command: &CommandEntry) -> impl Iterator<Item = CommandId> {
        self.links(command.links + u64::from(command.memory_count), command.dependency_count).map(CommandId)
    }

    /// When the last of its dependencies ended: `Nanos::MIN` if it has none, None if that is unknown.
    pub fn unblocked_at(&self, command: &CommandEntry) -> Option<Nanos> {
        let mut ends = self.dependencies(command).filter_map(|id| self.get(id)).map(CommandEntry::run);
        ends.try_fold(Nanos::MIN, |latest, run| Some(latest.max(run?.end)))
    }

    fn links(&self, start: u64, count: u16) -> impl Iterator<Item = u64> {
        (start..start + u64::from(count)).filter_map(|position| self.links.get(position).copied())
    }

    pub(super) fn push(&mut self, call: &Call, command: &Command, place: Placement) -> CommandId {
        let links = self.links.end();
        let most = usize::from(u16::MAX);
        for memory in command.memory.iter().take(most) {
            self.links.push(u64::from(memory.object.0) << 1 | u64::from(memory.written));
        }
        let memory_count = (self.links.end() - links) as u16;
        for dependency in place.previous.iter().chain(&call.waits_for).take(most) {
            self.links.push(dependency.0);
        }
        let shape = command.shape.map_or(u32::MAX, |shape| {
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
            bytes: command.bytes,
            queued: 0,
            submit: NO_SUBMIT,
            run: Span::default(),
            links,
            queue: command.queue,
            kernel: call.object.unwrap_or_default(),
            name: place.kernel_name.unwrap_or_default(),
            shape,
            lane: place.lane,
            memory_count,
            dependency_count: (self.links.end() - links - u64::from(memory_count)) as u16,
            kind: command.kind,
            missing: Some(Missing::NotCollected),
            launches: place.kernel_name.is_some(),
            pinned: command.pinned,
            resolved: false,
            first_launch: false,
        }))
    }

    /// Returns the updated command, unless it has left memory or was resolved before.
    pub(super) fn resolve(&mut self, id: CommandId, stamps: Result<Stamps, Missing>) -> Option<CommandEntry> {
        let command = self.entries.get_mut(id.0).filter(|command| !command.resolved)?;
        (command.resolved, command.missing) = (true, stamps.err());
        if let Ok(stamps) = stamps {
            (command.queued, command.run) = (stamps.queued, stamps.run);
            command.submit = stamps.submit.unwrap_or(NO_SUBMIT);
            if let Some(lane) = self.lanes.get_mut(usize::from(command.lane)) {
                lane.runs.insert(stamps.run, id);
            }
        }
        let command = *command;
        while self.entries.get(self.first_unresolved).is_some_and(|command| command.resolved) {
            self.first_unresolved += 1;
        }
        Some(command)
    }

    /// Gives a new queue a lane. Past 65,535 queues alive at once, the last lane is shared.
    pub(super) fn claim_lane(&mut self, device: DeviceId, label: Option<TextId>) -> u16 {
        let free =
            self.lanes.iter().position(|lane| !lane.in_use && (lane.device, lane.label) == (device, label));
        if free.is_none() && self.lanes.len() < usize::from(u16::MAX) {
            self.lanes.push(QueueLane {
                device,
                label,
                command_count: 0,
                in_use: true,
                runs: Default::default(),
            });
        }
        let lane = free.unwrap_or(self.lanes.len() - 1);
        self.lanes[lane].in_use = true;
        lane as u16
    }

    /// Drops the commands before `first_kept`, and the runs that ended by `time`.
    pub(super) fn drop_before(&mut self, first_kept: u64, time: Nanos) {
        self.entries.drop_before(first_kept);
        self.first_unresolved = self.first_unresolved.max(self.entries.start());
        self.links.drop_before(self.entries.kept().first().map_or(self.links.end(), |command| command.links));
        self.lanes.iter_mut().for_each(|lane| lane.runs.drop_before(time));
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.bytes()
            + self.links.bytes()
            + self.lanes.iter().map(|lane| lane.runs.bytes()).sum::<usize>()
    }
}
