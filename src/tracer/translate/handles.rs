//! What the driver's handles stand for, and how many references the program holds to each.
//!
//! Drivers reuse handles, and so quickly that one thread can report a new object before another has reported
//! releasing the old one. A release that began before an object was made is therefore not that object's.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::parameters::Parameters;
use super::scalars::Scalars;
use crate::record::{CommandId, MemoryUse, Nanos, ObjectId};

/// Later arguments of a kernel are not followed.
const MOST_ARGUMENTS: usize = 1_024;

#[derive(Clone)]
pub enum Detail {
    Context,
    Queue { device: u64, out_of_order: bool },
    Program { digest: u64, source: Option<std::rc::Rc<str>> },
    Kernel { parameters: Parameters, arguments: Vec<Option<MemoryUse>>, scalars: Box<Scalars> },
    Memory { read_only: bool, pins_when_mapped: bool },
}

pub struct Tracked {
    pub id: ObjectId,
    pub detail: Detail,
    references: u32,
    born: Nanos,
    /// The program has let go of it once. It can get it back from an object that still uses it.
    released: bool,
}

struct Event {
    command: CommandId,
    references: u32,
    born: Nanos,
}

/// Ranges of the host's addresses, by their start.
#[derive(Default)]
pub struct Ranges(BTreeMap<u64, (u64, ObjectId)>);

impl Ranges {
    pub fn insert(&mut self, start: u64, bytes: u64, id: ObjectId) {
        self.0.insert(start, (start.saturating_add(bytes), id));
    }

    pub fn remove(&mut self, start: u64) {
        self.0.remove(&start);
    }

    pub fn find(&self, address: u64) -> Option<ObjectId> {
        self.0.range(..=address).next_back().filter(|(_, (end, _))| address < *end).map(|(_, &(_, id))| id)
    }
}

#[derive(Default)]
pub struct Handles {
    objects: FxHashMap<u64, Tracked>,
    /// Objects whose handle was reused before we heard of their release.
    displaced: FxHashMap<u64, ObjectId>,
    events: FxHashMap<u64, Event>,
    pub shared_virtual: Ranges,
    /// Open maps of `ALLOC_HOST_PTR` buffers.
    pub pinned: Ranges,
}

impl Handles {
    pub fn get(&self, handle: u64) -> Option<&Tracked> {
        self.objects.get(&handle)
    }

    pub fn add(&mut self, handle: u64, id: ObjectId, detail: Detail, born: Nanos) {
        let new = Tracked { id, detail, references: 1, born, released: false };
        if let Some(old) = self.objects.insert(handle, new).filter(|old| !old.released) {
            self.displaced.insert(handle, old.id);
        }
    }

    pub fn retain(&mut self, handle: u64) -> Option<ObjectId> {
        let object = self.objects.get_mut(&handle)?;
        object.references = object.references.saturating_add(1);
        Some(object.id)
    }

    /// The object, and whether this ends its life.
    pub fn release(&mut self, handle: u64, began: Nanos) -> Option<(ObjectId, bool)> {
        let Some(object) = self.objects.get_mut(&handle).filter(|object| began >= object.born) else {
            return self.displaced.remove(&handle).map(|id| (id, true));
        };
        object.references = object.references.saturating_sub(1);
        let (id, ends) = (object.id, object.references == 0 && !object.released);
        object.released |= ends;
        if ends && matches!(object.detail, Detail::Kernel { .. } | Detail::Memory { .. }) {
            self.objects.remove(&handle);
            self.shared_virtual.remove(handle);
            self.pinned.0.retain(|_, (_, mapped)| *mapped != id);
        }
        Some((id, ends))
    }

    /// The memory object that a handle or a shared address stands for, and whether kernels may write it.
    pub fn memory(&self, value: u64) -> Option<MemoryUse> {
        match self.objects.get(&value) {
            Some(&Tracked { id, detail: Detail::Memory { read_only, .. }, .. }) => {
                Some(MemoryUse { object: id, written: !read_only })
            }
            _ => self.shared_virtual.find(value).map(|object| MemoryUse { object, written: true }),
        }
    }

    /// The memory objects that a kernel's arguments name just now.
    pub fn arguments(&self, kernel: u64) -> impl Iterator<Item = MemoryUse> {
        self.memory_by_argument(kernel).iter().flatten().copied()
    }

    /// Each of a kernel's arguments as far as the last that is memory, with None for the others.
    pub fn memory_by_argument(&self, kernel: u64) -> &[Option<MemoryUse>] {
        match self.get(kernel) {
            Some(Tracked { detail: Detail::Kernel { arguments, .. }, .. }) => arguments,
            _ => &[],
        }
    }

    /// The memory that a launch may write, with the bytes of each number if it does so as floats.
    pub fn written_types(&self, kernel: u64) -> Vec<(ObjectId, Option<u8>)> {
        let Some(Tracked { detail: Detail::Kernel { parameters, arguments, .. }, .. }) = self.get(kernel)
        else {
            return Vec::new();
        };
        let written =
            arguments.iter().enumerate().filter_map(|(n, it)| Some((n, it.filter(|it| it.written)?)));
        written.map(|(n, memory)| (memory.object, parameters.float_bytes(n))).collect()
    }

    pub fn set_argument(&mut self, kernel: u64, index: u32, value: u64) -> Option<ObjectId> {
        let memory = (value != 0).then(|| self.memory(value)).flatten();
        let Tracked { id, detail: Detail::Kernel { parameters, arguments, .. }, .. } =
            self.objects.get_mut(&kernel)?
        else {
            return None;
        };
        if memory.is_some() && (arguments.len()..MOST_ARGUMENTS).contains(&(index as usize)) {
            arguments.resize(index as usize + 1, None);
        }
        if let Some(argument) = arguments.get_mut(index as usize) {
            let may_write = parameters.read_only.checked_shr(index).is_none_or(|bits| bits & 1 == 0);
            *argument = memory.map(|memory| MemoryUse { written: memory.written && may_write, ..memory });
        }
        Some(*id)
    }

    /// To be called after [`Handles::set_argument`], which tells memory from numbers.
    pub fn set_scalar(&mut self, kernel: u64, index: u32, bytes: &[u8]) {
        if let Some(Tracked { detail: Detail::Kernel { arguments, scalars, .. }, .. }) =
            self.objects.get_mut(&kernel)
            && (index as usize) < MOST_ARGUMENTS
        {
            let is_memory = arguments.get(index as usize).is_some_and(Option::is_some);
            scalars.set(index as usize, if is_memory { &[] } else { bytes });
        }
    }

    pub fn scalars(&self, kernel: u64) -> Option<&Scalars> {
        if let Detail::Kernel { scalars, .. } = &self.get(kernel)?.detail { Some(scalars) } else { None }
    }

    pub fn add_event(&mut self, handle: u64, command: Option<CommandId>, born: Nanos) {
        match command {
            Some(command) => self.events.insert(handle, Event { command, references: 1, born }),
            None => self.events.remove(&handle),
        };
    }

    pub fn command(&self, event: u64) -> Option<CommandId> {
        self.events.get(&event).map(|event| event.command)
    }

    pub fn count_event_reference(&mut self, handle: u64, change: i32, began: Nanos) {
        if let Entry::Occupied(mut event) = self.events.entry(handle)
            && began >= event.get().born
        {
            event.get_mut().references = event.get().references.saturating_add_signed(change);
            if event.get().references == 0 {
                event.remove();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_that_is_reported_late_ends_the_old_object() {
        let (mut handles, memory) =
            (Handles::default(), Detail::Memory { read_only: false, pins_when_mapped: false });
        handles.add(0x100, ObjectId(1), memory.clone(), 10);
        handles.add(0x100, ObjectId(2), memory, 30);
        assert_eq!(handles.release(0x100, 20), Some((ObjectId(1), true)));
        assert_eq!(handles.retain(0x100), Some(ObjectId(2)));
        assert_eq!(handles.release(0x100, 40), Some((ObjectId(2), false)));
        assert_eq!(handles.release(0x100, 50), Some((ObjectId(2), true)));
        assert!(handles.get(0x100).is_none());
    }
}
