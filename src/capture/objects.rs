//! Contexts, queues, programs, kernels and memory objects, with their lifetimes.

use std::collections::BTreeMap;

use super::CallRef;
use super::tail::Tail;
use crate::record::{Build, Nanos, Object, ObjectId, Span};

#[derive(Clone, Copy, Debug)]
pub struct ObjectEntry {
    pub object: Object,
    /// The call that created it.
    pub created: Span,
    pub destroyed_at: Option<Nanos>,
    /// A kernel's launches, or the commands that used a memory object.
    pub uses: u64,
    /// When the last of those was queued, or 0.
    pub last_used: Nanos,
}

impl ObjectEntry {
    /// None while it lives.
    pub fn lifetime(&self) -> Option<Nanos> {
        self.destroyed_at.map(|end| end - self.created.start)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct BuildEntry {
    pub program: ObjectId,
    pub call: CallRef,
    pub span: Span,
    pub status: i32,
    pub details: Build,
}

#[derive(Default)]
pub struct Objects {
    /// In the order in which they ended.
    pub builds: Vec<BuildEntry>,
    /// The details of the build whose call comes next.
    pub(super) announced_build: Option<Build>,
    entries: Tail<ObjectEntry>,
    /// Objects from before `entries` that are still needed.
    survivors: BTreeMap<ObjectId, ObjectEntry>,
}

impl Objects {
    /// None if the object died long ago and has left memory.
    pub fn get(&self, id: ObjectId) -> Option<&ObjectEntry> {
        self.entries.get(id.0.into()).or_else(|| self.survivors.get(&id))
    }

    /// Oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (ObjectId, &ObjectEntry)> {
        let first = self.entries.start() as u32;
        let recent =
            self.entries.kept().iter().enumerate().map(move |(n, entry)| (ObjectId(first + n as u32), entry));
        self.survivors.iter().map(|(&id, entry)| (id, entry)).chain(recent)
    }

    pub(super) fn get_mut(&mut self, id: ObjectId) -> Option<&mut ObjectEntry> {
        self.entries.get_mut(id.0.into()).or_else(|| self.survivors.get_mut(&id))
    }

    pub(super) fn push(&mut self, object: Object, now: Nanos) -> ObjectId {
        let entry =
            ObjectEntry { object, created: Span::new(now, now), destroyed_at: None, uses: 0, last_used: 0 };
        ObjectId(self.entries.push(entry) as u32)
    }

    /// Forgets what was dead by `time`, except the programs of kernels that are kept.
    pub(super) fn drop_before(&mut self, time: Nanos) {
        let first = self.entries.start();
        let old = self.entries.kept().iter().take_while(|entry| entry.created.end < time).count();
        let ids = (first as u32..).map(ObjectId);
        self.survivors.extend(ids.zip(self.entries.drop_before(first + old as u64)));
        let is_needed = |entry: &ObjectEntry| entry.destroyed_at.is_none_or(|end| end >= time);
        let programs: rustc_hash::FxHashSet<_> = self
            .iter()
            .filter_map(|(_, entry)| match entry.object {
                Object::Kernel { program, .. } if is_needed(entry) => Some(program),
                _ => None,
            })
            .collect();
        self.survivors.retain(|id, entry| is_needed(entry) || programs.contains(id));
        let mut builds = std::mem::take(&mut self.builds);
        builds.retain(|build| self.get(build.program).is_some());
        self.builds = builds;
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.bytes() + self.survivors.len() * size_of::<ObjectEntry>() + size_of_val(&self.builds[..])
    }
}
