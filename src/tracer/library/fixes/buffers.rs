//! `buffers`: a buffer or an image that the program lets go of is kept, and handed out when it asks for its like.
//!
//! We do not follow which commands use it. It is free once all that was queued at its release has ended.

use std::collections::VecDeque;
use std::ptr::{null, null_mut};

use super::objects::MemoryEntry;
use super::{Layer, Reference, State};
use crate::fix::{FixKind, Refusal};
use crate::sys::handles::{Context, Memory, Queue};
use crate::sys::loader::Loader;
use crate::sys::{Address, cl, read};

const MOST_BYTES: usize = if usize::BITS > 32 { 1 << 30 } else { 128 << 20 };
const MOST_KEPT: usize = 512;
const OUT_OF_MEMORY: [i32; 3] =
    [cl::MEM_OBJECT_ALLOCATION_FAILURE, cl::OUT_OF_RESOURCES, cl::OUT_OF_HOST_MEMORY];

/// All that tells one request from another.
#[derive(Clone, Copy, PartialEq)]
pub struct Form {
    flags: u64,
    /// A buffer's bytes, or an image's four sizes.
    sizes: [usize; 4],
    /// An image's type, channel order and channel type.
    format: Option<[u32; 3]>,
}

struct Idle {
    loader: &'static Loader,
    memory: Memory,
    context: Context,
    form: Form,
    bytes: usize,
    /// The numbers of the commands that must end first.
    behind: Vec<(Queue, u64)>,
}

#[derive(Default)]
pub struct Kept {
    /// Oldest first.
    idle: VecDeque<Idle>,
    bytes: usize,
}

impl Kept {
    pub fn forget(&mut self, queue: Queue) {
        for idle in &mut self.idle {
            idle.behind.retain(|&(other, _)| other != queue);
        }
    }
}

impl State {
    pub(super) fn drop_buffers(&mut self, is_in: impl Fn(Context) -> bool) {
        for idle in std::mem::take(&mut self.buffers.idle) {
            if is_in(idle.context) { self.drop_buffer(idle) } else { self.buffers.idle.push_back(idle) }
        }
    }

    fn drop_buffer(&mut self, idle: Idle) {
        self.buffers.bytes -= idle.bytes;
        self.unwanted.push((idle.loader, Reference::Memory(idle.memory)));
    }

    /// A queue has gone whose commands may still be running, so no memory that exists now is ever known to be free.
    pub(super) fn lose_sight_of_commands(&mut self, context: Context) {
        let may_be_used = |other| context == other || context == Context::NULL;
        self.drop_buffers(may_be_used);
        for entry in self.objects.memory.values_mut().filter(|entry| may_be_used(entry.context)) {
            entry.form = entry.form.and(Err(Refusal::InUse));
        }
    }

    fn take_buffer(&mut self, context: Context, form: Form) -> Option<Memory> {
        let has_ended = |(queue, number): &(Queue, u64)| self.objects.queues[queue].ended >= *number;
        // The latest is the likeliest to be in a cache still.
        let latest_first = self.buffers.idle.iter().enumerate().rev();
        let mut alike =
            latest_first.filter(|(_, idle)| idle.context == context && idle.form == form).peekable();
        alike.peek()?;
        let Some((position, _)) = alike.find(|(_, idle)| idle.behind.iter().all(has_ended)) else {
            self.refused(FixKind::Buffers, Refusal::InUse);
            return None;
        };
        let idle = self.buffers.idle.remove(position)?;
        self.buffers.bytes -= idle.bytes;
        Some(idle.memory)
    }

    /// Returns whether it has taken the program's last reference over.
    fn keep_buffer(
        &mut self,
        loader: &'static Loader,
        memory: Memory,
        entry: &MemoryEntry,
        bytes: usize,
    ) -> bool {
        let Some(context) = self.objects.contexts.get(&entry.context) else { return false };
        let room = context.room.min(MOST_BYTES);
        let form = match entry.form {
            Ok(_) if entry.maps > 0 => Err(Refusal::Mapped),
            Ok(_) if bytes > room => Err(Refusal::NoRoom),
            form => form,
        };
        let (true, Ok(form)) = (self.keeps(FixKind::Buffers, form.err()), form) else { return false };
        while (self.buffers.bytes + bytes > room || self.buffers.idle.len() >= MOST_KEPT)
            && let Some(oldest) = self.buffers.idle.pop_front()
        {
            self.drop_buffer(oldest);
        }
        let busy = self.objects.queues.iter().filter(|(_, queue)| queue.ended < queue.queued);
        let behind = busy.map(|(&handle, queue)| (handle, queue.queued)).collect();
        self.buffers.idle.push_back(Idle { loader, memory, context: entry.context, form, bytes, behind });
        self.buffers.bytes += bytes;
        true
    }
}

impl Layer {
    /// A kept object if `prepare` can make it as good as new, and otherwise a new one.
    unsafe fn memory(
        &mut self,
        context: Context,
        form: Result<Form, Refusal>,
        status: *mut i32,
        prepare: impl FnOnce(&Self, Memory) -> bool,
        create: impl Fn() -> Memory,
    ) -> Memory {
        let loader = self.loader;
        let memory = match self.with(|state| state.take_buffer(context, form.ok()?)) {
            Some(kept) if prepare(self, kept) => {
                self.with(|state| state.applied(FixKind::Buffers));
                // SAFETY: the program's place for the status.
                unsafe { self.reuse(kept, status) }
            }
            Some(kept) => {
                self.with(|state| {
                    state.refused(FixKind::Buffers, Refusal::Rejected);
                    state.unwanted.push((loader, Reference::Memory(kept)));
                });
                create()
            }
            None => match create() {
                // SAFETY: the driver has just written the status.
                Memory::NULL if OUT_OF_MEMORY.contains(&unsafe { read(status) }) => {
                    self.with(|state| state.drop_buffers(|_| true));
                    create()
                }
                memory => memory,
            },
        };
        let uses_host_memory = form == Err(Refusal::HostPointer);
        if memory != Memory::NULL && form != Err(Refusal::View) {
            let entry = MemoryEntry { references: 1, context, form, root: memory, uses_host_memory, maps: 0 };
            self.with(|state| state.objects.memory.insert(memory, entry));
        }
        memory
    }

    /// Copies the host's bytes in, through a queue of our own in which nothing can hold the copy up.
    unsafe fn fill(&self, context: Context, buffer: Memory, bytes: usize, host: Address) -> bool {
        let known = self.with(|state| {
            let entry = state.objects.contexts.get(&context)?;
            Some((entry.own_queue, *entry.devices.first()?))
        });
        let Some((queue, device)) = known.filter(|_| !self.is_in_callback) else { return false };
        let queue = queue.or_else(|| {
            // SAFETY: the program holds the context.
            let new = unsafe { self.loader.create_command_queue(context, device, 0, null_mut()) };
            self.with(|state| {
                let entry = state.objects.contexts.get_mut(&context).filter(|_| new != Queue::NULL)?;
                let first = *entry.own_queue.get_or_insert(new);
                if first != new {
                    state.unwanted.push((self.loader, Reference::Queue(new)));
                }
                Some(first)
            })
        });
        // SAFETY: the program vouches for that many bytes at `host`, and the buffer is ours and as large.
        queue.is_some_and(|queue| unsafe {
            self.loader.enqueue_write_buffer(queue, buffer, 1, 0, bytes, host, 0, null(), null_mut()) == 0
        })
    }
}

pub unsafe fn create(
    layer: &mut Layer,
    context: Context,
    flags: u64,
    bytes: usize,
    host: Address,
    status: *mut i32,
) -> Memory {
    let (loader, copies) = (layer.loader, flags & cl::MEM_COPY_HOST_PTR != 0);
    let form = match flags & cl::MEM_USE_HOST_PTR {
        // A pointer that does not go with the flags is for the driver to reject.
        0 if copies == (host != 0) => Ok(Form { flags, sizes: [bytes, 0, 0, 0], format: None }),
        _ => Err(Refusal::HostPointer),
    };
    // SAFETY: the program's arguments go on unchanged.
    unsafe {
        let prepare = |layer: &Layer, kept| !copies || layer.fill(context, kept, bytes, host);
        layer.memory(context, form, status, prepare, || {
            loader.create_buffer(context, flags, bytes, host, status)
        })
    }
}

/// A `cl_image_desc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct ImageDescription {
    kind: u32,
    sizes: [usize; 4],
    pitches: [usize; 2],
    levels_and_samples: [u32; 2],
    parent: Memory,
}

pub unsafe fn create_image(
    layer: &mut Layer,
    context: Context,
    flags: u64,
    format: Address,
    description: Address,
    host: Address,
    status: *mut i32,
) -> Memory {
    // SAFETY: a driver cannot judge the two without reading them either.
    let ([order, channel], given) =
        unsafe { (read(format as *const [u32; 2]), read(description as *const ImageDescription)) };
    let form = match given {
        _ if given.parent != Memory::NULL => Err(Refusal::View),
        _ if flags & cl::MEM_USE_HOST_PTR != 0 => Err(Refusal::HostPointer),
        ImageDescription { kind, sizes, pitches: [0, 0], levels_and_samples: [0, 0], .. } if host == 0 => {
            Ok(Form { flags, sizes, format: Some([kind, order, channel]) })
        }
        _ => Err(Refusal::Properties),
    };
    let loader = layer.loader;
    // SAFETY: the program's arguments go on unchanged.
    unsafe {
        let create = || loader.create_image(context, flags, format, description, host, status);
        layer.memory(context, form, status, |_, _| true, create)
    }
}

pub unsafe fn retain(layer: &mut Layer, memory: Memory) -> i32 {
    layer.with(|state| state.objects.memory.get_mut(&memory).map(|entry| entry.references += 1));
    // SAFETY: the program's argument goes on unchanged.
    unsafe { layer.loader.retain_mem_object(memory) }
}

pub unsafe fn release(layer: &mut Layer, memory: Memory) -> i32 {
    let loader = layer.loader;
    let last = layer.with(|state| {
        let entry = state.objects.memory.get_mut(&memory)?;
        entry.references -= 1;
        if entry.references == 0 { state.objects.memory.remove(&memory) } else { None }
    });
    if let Some(entry) = last {
        // SAFETY: the program's reference still holds it.
        let bytes = unsafe { loader.ask(memory) }.number(cl::MEM_SIZE).unwrap_or(usize::MAX);
        layer.is_skipped = layer.with(|state| state.keep_buffer(loader, memory, &entry, bytes));
    }
    // SAFETY: the program's argument goes on unchanged.
    if layer.is_skipped { 0 } else { unsafe { loader.release_mem_object(memory) } }
}
