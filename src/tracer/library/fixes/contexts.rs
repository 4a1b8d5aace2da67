//! `contexts`: a context or a queue that the program lets go of is kept, and handed out when it asks for its like.

use std::collections::VecDeque;

use super::objects::{ContextEntry, QueueEntry};
use super::{Layer, Reference, State};
use crate::fix::{FixKind, Refusal};
use crate::sys::handles::{Context, Device, Queue};
use crate::sys::{Address, cl, property_list, slice};

const MOST_CONTEXTS: usize = 4;
const MOST_QUEUES: usize = 16;
/// Kept buffers may take one part in this many of a device's memory.
const SPARE_DIVISOR: u64 = 8;

#[derive(Clone, PartialEq)]
pub struct ContextKey {
    properties: Vec<usize>,
    devices: Vec<Device>,
    device_type: u64,
}

#[derive(Clone, PartialEq)]
pub struct QueueKey {
    device: Device,
    bits: u64,
    /// None if it was asked for by its bits alone.
    properties: Option<Vec<u64>>,
}

/// Oldest first. We hold a reference to each, and the program none.
#[derive(Default)]
pub struct Kept {
    contexts: VecDeque<Context>,
    queues: VecDeque<Queue>,
}

impl State {
    pub(super) fn drop_contexts(&mut self) {
        while let Some(queue) = self.contexts.queues.pop_front() {
            self.end_queue(queue);
        }
        while let Some(context) = self.contexts.contexts.pop_front() {
            self.end_context(context);
        }
    }

    /// Gives back the last reference that was the program's, and all that is kept in the context.
    fn end_context(&mut self, context: Context) {
        self.drop_buffers(|other| other == context);
        self.drop_kernels(|_, other| other == context);
        self.note_lost_builds(context);
        self.drop_builds(|other| other == context);
        for queue in std::mem::take(&mut self.contexts.queues) {
            if self.objects.queues.get(&queue).is_some_and(|entry| entry.context == context) {
                self.end_queue(queue);
            } else {
                self.contexts.queues.push_back(queue);
            }
        }
        if let Some(ContextEntry { loader, own_queue, .. }) = self.objects.contexts.remove(&context) {
            self.unwanted.extend(own_queue.map(|queue| (loader, Reference::Queue(queue))));
            self.unwanted.push((loader, Reference::Context(context)));
        }
    }

    fn end_queue(&mut self, queue: Queue) {
        if let Some(entry) = self.objects.queues.remove(&queue) {
            if entry.ended < entry.queued {
                self.lose_sight_of_commands(entry.context);
            }
            self.buffers.forget(queue);
            self.waits.forget(queue);
            self.unwanted.push((entry.loader, Reference::Queue(queue)));
        }
    }

    /// A context in which the program still holds something would not end when a new one does.
    fn is_inhabited(&self, context: Context) -> bool {
        let objects = &self.objects;
        objects.programs.values().any(|it| it.context == context)
            || objects.memory.values().any(|it| it.context == context && it.references > 0)
            || objects.queues.values().any(|it| it.context == context && it.references > 0)
    }

    fn take_context(&mut self, key: &ContextKey) -> Option<Context> {
        let fits = |context: &Context| self.objects.contexts[context].key.as_ref() == Ok(key);
        let at = self.contexts.contexts.iter().rposition(fits)?;
        if self.is_inhabited(self.contexts.contexts[at]) {
            self.refused(FixKind::Contexts, Refusal::Inhabited);
            return None;
        }
        let context = self.contexts.contexts.remove(at)?;
        self.objects.contexts.get_mut(&context)?.references = 1;
        self.applied(FixKind::Contexts);
        Some(context)
    }

    fn take_queue(&mut self, context: Context, key: &QueueKey) -> Option<Queue> {
        let fits = |queue: &Queue| {
            let entry = &self.objects.queues[queue];
            entry.context == context && entry.key.as_ref() == Ok(key)
        };
        let queue = self.contexts.queues.remove(self.contexts.queues.iter().rposition(fits)?)?;
        self.objects.queues.get_mut(&queue)?.references = 1;
        self.applied(FixKind::Contexts);
        Some(queue)
    }
}

impl Layer {
    unsafe fn context(
        &mut self,
        key: ContextKey,
        notify: Address,
        status: *mut i32,
        create: impl FnOnce() -> Context,
    ) -> Context {
        let is_plain =
            key.properties.as_chunks::<2>().0.iter().all(|it| it[0] == cl::CONTEXT_PLATFORM as usize);
        let key = match (notify, is_plain) {
            (0, true) => Ok(key),
            (0, false) => Err(Refusal::Properties),
            _ => Err(Refusal::Callback),
        };
        if let Some(context) = self.with(|state| state.take_context(key.as_ref().ok()?)) {
            // SAFETY: the program's place for the status.
            return unsafe { self.reuse(context, status) };
        }
        let (context, loader) = (create(), self.loader);
        if context != Context::NULL {
            // SAFETY: the driver has just made the context, which keeps its devices alive.
            let (devices, memory_of) = unsafe {
                let memory_of =
                    |&device: &Device| loader.ask(device).number::<u64>(cl::DEVICE_GLOBAL_MEM_SIZE);
                (loader.ask(context).list(cl::CONTEXT_DEVICES), memory_of)
            };
            let spare = devices.iter().filter_map(memory_of).min().unwrap_or(0) / SPARE_DIVISOR;
            let room = spare.try_into().unwrap_or(usize::MAX);
            let entry = ContextEntry { loader, references: 1, key, devices, room, own_queue: None };
            self.with(|state| state.objects.contexts.insert(context, entry));
        }
        context
    }

    unsafe fn queue(
        &mut self,
        context: Context,
        key: QueueKey,
        status: *mut i32,
        create: impl FnOnce() -> Queue,
    ) -> Queue {
        if let Some(queue) = self.with(|state| state.take_queue(context, &key)) {
            // SAFETY: the program's place for the status.
            return unsafe { self.reuse(queue, status) };
        }
        let queue = create();
        let is_plain = key.bits & cl::QUEUE_ON_DEVICE == 0
            && key.properties.iter().flat_map(|list| list.as_chunks::<2>().0).all(is_bits);
        let entry = QueueEntry {
            loader: self.loader,
            references: 1,
            context,
            is_in_order: key.bits & cl::QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            key: if is_plain { Ok(key) } else { Err(Refusal::Properties) },
            queued: 0,
            ended: 0,
            hazard: None,
        };
        if queue != Queue::NULL {
            self.with(|state| state.objects.queues.insert(queue, entry));
        }
        queue
    }
}

fn is_bits([name, _]: &[u64; 2]) -> bool {
    *name == u64::from(cl::QUEUE_PROPERTIES)
}

pub unsafe fn create(
    layer: &mut Layer,
    properties: Address,
    count: u32,
    devices: *const Device,
    notify: Address,
    data: Address,
    status: *mut i32,
) -> Context {
    let loader = layer.loader;
    // SAFETY: a driver cannot judge the lists without reading them either. The arguments go on unchanged.
    unsafe {
        let (list, given) = (property_list(properties as *const usize), slice(devices, count as usize));
        let key = ContextKey { properties: list, devices: given.into(), device_type: 0 };
        layer.context(key, notify | data, status, || {
            loader.create_context(properties, count, devices, notify, data, status)
        })
    }
}

pub unsafe fn create_from_type(
    layer: &mut Layer,
    properties: Address,
    device_type: u64,
    notify: Address,
    data: Address,
    status: *mut i32,
) -> Context {
    let loader = layer.loader;
    // SAFETY: as for `create`.
    unsafe {
        let list = property_list(properties as *const usize);
        let key = ContextKey { properties: list, devices: Vec::new(), device_type };
        layer.context(key, notify | data, status, || {
            loader.create_context_from_type(properties, device_type, notify, data, status)
        })
    }
}

pub unsafe fn retain(layer: &mut Layer, context: Context) -> i32 {
    // A program can get a context back from an object in it. If that was kept, our reference becomes its own.
    let was_kept = layer.with(|state| {
        let entry = state.objects.contexts.get_mut(&context)?;
        entry.references += 1;
        state.contexts.contexts.retain(|&kept| kept != context);
        Some(entry.references == 1)
    });
    // SAFETY: the program's argument goes on unchanged.
    if was_kept == Some(true) { 0 } else { unsafe { layer.loader.retain_context(context) } }
}

pub unsafe fn release(layer: &mut Layer, context: Context) -> i32 {
    // Wrappers retain and release in every call, and only the last release can matter.
    if layer.with(|state| state.objects.contexts.get(&context).is_none_or(|entry| entry.references == 1)) {
        layer.pay_owed_wait();
    }
    let is_kept = layer.with(|state| {
        let entry = state.objects.contexts.get_mut(&context).filter(|entry| entry.references > 0)?;
        entry.references -= 1;
        if entry.references > 0 {
            return None;
        }
        let objection = entry.key.as_ref().err().copied();
        if !state.keeps(FixKind::Contexts, objection) {
            state.end_context(context);
            return Some(false);
        }
        state.contexts.contexts.push_back(context);
        if state.contexts.contexts.len() > MOST_CONTEXTS
            && let Some(oldest) = state.contexts.contexts.pop_front()
        {
            state.end_context(oldest);
        }
        Some(true)
    });
    layer.is_skipped = is_kept == Some(true);
    // SAFETY: the program's argument goes on unchanged.
    if is_kept.is_some() { 0 } else { unsafe { layer.loader.release_context(context) } }
}

pub unsafe fn create_queue(
    layer: &mut Layer,
    context: Context,
    device: Device,
    bits: u64,
    status: *mut i32,
) -> Queue {
    let (loader, key) = (layer.loader, QueueKey { device, bits, properties: None });
    // SAFETY: the program's arguments go on unchanged.
    unsafe {
        layer.queue(context, key, status, || loader.create_command_queue(context, device, bits, status))
    }
}

pub unsafe fn create_queue_with_properties(
    layer: &mut Layer,
    context: Context,
    device: Device,
    properties: *const u64,
    status: *mut i32,
) -> Queue {
    // SAFETY: a driver cannot judge the list without reading it either.
    let (loader, list) = (layer.loader, unsafe { property_list(properties) });
    let bits = list.as_chunks::<2>().0.iter().find(|pair| is_bits(pair)).map_or(0, |[_, bits]| *bits);
    // SAFETY: the program's arguments go on unchanged.
    unsafe {
        layer.queue(context, QueueKey { device, bits, properties: Some(list) }, status, || {
            loader.create_command_queue_with_properties(context, device, properties, status)
        })
    }
}

pub unsafe fn retain_queue(layer: &mut Layer, queue: Queue) -> i32 {
    // A program can get a queue back from an event.
    let was_kept = layer.with(|state| {
        let entry = state.objects.queues.get_mut(&queue)?;
        entry.references += 1;
        state.contexts.queues.retain(|&kept| kept != queue);
        Some(entry.references == 1)
    });
    // SAFETY: the program's argument goes on unchanged.
    if was_kept == Some(true) { 0 } else { unsafe { layer.loader.retain_command_queue(queue) } }
}

pub unsafe fn release_queue(layer: &mut Layer, queue: Queue) -> i32 {
    if layer.with(|state| state.objects.queues.get(&queue).is_none_or(|entry| entry.references == 1)) {
        layer.pay_owed_wait();
    }
    let is_kept = layer.with(|state| {
        let entry = state.objects.queues.get_mut(&queue).filter(|entry| entry.references > 0)?;
        entry.references -= 1;
        if entry.references > 0 {
            return None;
        }
        // New commands must not have to wait behind old ones.
        let objection =
            entry.key.as_ref().err().copied().or((entry.ended < entry.queued).then_some(Refusal::InUse));
        if !state.objects.contexts.contains_key(&entry.context) || !state.keeps(FixKind::Contexts, objection)
        {
            state.end_queue(queue);
            return Some(false);
        }
        state.contexts.queues.push_back(queue);
        if state.contexts.queues.len() > MOST_QUEUES
            && let Some(oldest) = state.contexts.queues.pop_front()
        {
            state.end_queue(oldest);
        }
        Some(true)
    });
    layer.is_skipped = is_kept == Some(true);
    // SAFETY: the program's argument goes on unchanged.
    if is_kept.is_some() { 0 } else { unsafe { layer.loader.release_command_queue(queue) } }
}
