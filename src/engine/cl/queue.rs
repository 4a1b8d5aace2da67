//! An in-order queue and its commands.

use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};
use std::rc::{Rc, Weak};

use opencl3::command_queue::*;
use opencl3::error_codes::CL_MAP_FAILURE;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
use smallvec::SmallVec;

use super::memory::Owner;
use super::{Binding, Buffer, ClError, ClResult, Context, Event, Handle, HostMemory, Kernel, Owned};
use crate::ops::plan::Grid;
use crate::record::{Api, Call, Command, CommandKind, MemoryUse, Object, Shape, fingerprint};

#[derive(Clone, Copy, PartialEq)]
pub enum MapFor {
    Reading,
    /// The contents are undefined until the host writes them.
    Overwriting,
    /// Keeps the contents, and lets the host change them.
    Updating,
}

pub struct Queue {
    owned: Owned,
    context: Rc<Context>,
    last: RefCell<Weak<Event>>,
    /// Another queue's command that the next one must wait for, besides those that used its buffers.
    follows: RefCell<Weak<Event>>,
    unflushed: Cell<bool>,
}

/// A command that is about to be queued.
struct Request<'a> {
    api: Api,
    kind: CommandKind,
    blocking: bool,
    bytes: usize,
    /// Each with whether the command writes to it.
    buffers: &'a [(&'a Buffer, bool)],
    host: Option<&'a Rc<HostMemory>>,
}

impl<'a> Request<'a> {
    fn new(api: Api, kind: CommandKind, bytes: usize, buffers: &'a [(&'a Buffer, bool)]) -> Self {
        Self { api, kind, blocking: false, bytes, buffers, host: None }
    }
}

impl Queue {
    pub fn new(context: &Rc<Context>, label: Option<&str>) -> ClResult<Rc<Self>> {
        let (recorder, device) = (context.recorder(), &context.device);
        // SAFETY: the device is the context's own.
        let create = || unsafe {
            create_command_queue(context.owned.handle, device.handle, CL_QUEUE_PROFILING_ENABLE)
        };
        let release = (Api::ReleaseCommandQueue, release_command_queue as _);
        let owned = Owned::create(recorder, (Api::CreateCommandQueue, create), release, |_| Object::Queue {
            device: device.id,
            out_of_order: false,
            label: label.map(|label| recorder.encoder().text(label)),
        })?;
        let (last, follows, unflushed) = Default::default();
        Ok(Rc::new(Self { owned, context: context.clone(), last, follows, unflushed }))
    }

    /// Makes this queue's next command wait for all that `other` holds now.
    pub fn follow(&self, other: &Self) {
        self.follows.replace(other.last.borrow().clone());
    }

    /// Starts what has been queued. Another queue may wait for a command only after this.
    pub fn flush(&self) -> ClResult<()> {
        if !self.unflushed.take() {
            return Ok(());
        }
        self.owned.recorder.cl(
            Api::Flush,
            || flush(self.owned.handle),
            |call| call.object = Some(self.owned.id),
        )
    }

    /// Returns at once, without a call, if every command is known to have ended.
    pub fn finish(&self) -> ClResult<()> {
        let Some(last) = self.last.borrow().upgrade().filter(|last| last.ended_by.get().is_none()) else {
            return Ok(());
        };
        self.owned.recorder.cl(
            Api::Finish,
            || finish(self.owned.handle),
            |call| call.object = Some(self.owned.id),
        )?;
        last.has_ended(self.owned.recorder.now());
        self.unflushed.set(false);
        Ok(())
    }

    pub fn write(&self, to: &Buffer, from: &Rc<HostMemory>, bytes: usize, blocking: bool) -> ClResult<()> {
        assert!(bytes <= from.len);
        let buffers = [(to, true)];
        let request = Request::new(Api::EnqueueWriteBuffer, CommandKind::Write, bytes, &buffers);
        let (queue, buffer, host) = (self.owned.handle, to.owned.handle, from.pointer.as_ptr().cast());
        // SAFETY: the event keeps `from` alive and unchanged, and it holds `bytes`.
        let write = |count, list| unsafe {
            enqueue_write_buffer(queue, buffer, blocking.into(), 0, bytes, host, count, list)
        };
        let sent = |call: &mut Call| call.content = blocking.then(|| fingerprint(&from.bytes()[..bytes]));
        self.enqueue(Request { blocking, host: Some(from), ..request }, write, sent).map(drop)
    }

    pub fn read(
        &self,
        from: &Buffer,
        to: &mut Rc<HostMemory>,
        bytes: usize,
        blocking: bool,
    ) -> ClResult<Rc<Event>> {
        let host = to.bytes_mut()[..bytes].as_mut_ptr().cast();
        let buffers = [(from, false)];
        let request = Request::new(Api::EnqueueReadBuffer, CommandKind::Read, bytes, &buffers);
        let (queue, buffer) = (self.owned.handle, from.owned.handle);
        // SAFETY: the event keeps `to` alive and out of reach, and it holds `bytes`.
        let read = |count, list| unsafe {
            enqueue_read_buffer(queue, buffer, blocking.into(), 0, bytes, host, count, list)
        };
        let fetched = |call: &mut Call| call.content = blocking.then(|| fingerprint(&to.bytes()[..bytes]));
        self.enqueue(Request { blocking, host: Some(to), ..request }, read, fetched)
    }

    /// Maps the start of a buffer. The memory can be used once the event has ended.
    pub fn map(
        self: &Rc<Self>,
        buffer: &Rc<Buffer>,
        bytes: usize,
        purpose: MapFor,
        blocking: bool,
    ) -> ClResult<(Rc<HostMemory>, Rc<Event>)> {
        let (flags, kind) = match purpose {
            MapFor::Reading => (CL_MAP_READ, CommandKind::MapRead),
            MapFor::Overwriting if self.context.device.abilities.has_opencl_1_2 => {
                (CL_MAP_WRITE_INVALIDATE_REGION, CommandKind::MapWrite)
            }
            MapFor::Overwriting | MapFor::Updating => (CL_MAP_WRITE, CommandKind::MapWrite),
        };
        let (api, buffers, pointer) =
            (Api::EnqueueMapBuffer, [(&**buffer, false)], Cell::new(ptr::null_mut()));
        let map = |count, list| {
            let (queue, buffer, mut mapped) = (self.owned.handle, buffer.owned.handle, ptr::null_mut());
            // SAFETY: the handles are alive, and the driver checks the range.
            let event = unsafe {
                enqueue_map_buffer(queue, buffer, blocking.into(), flags, 0, bytes, &mut mapped, count, list)
            }?;
            pointer.set(mapped.cast::<u8>());
            Ok(event)
        };
        let fetched = |call: &mut Call| {
            let readable = blocking && purpose == MapFor::Reading && !pointer.get().is_null();
            // SAFETY: a blocking map has succeeded, so `bytes` can be read there.
            call.content =
                readable.then(|| fingerprint(unsafe { std::slice::from_raw_parts(pointer.get(), bytes) }));
        };
        let event =
            self.enqueue(Request { blocking, ..Request::new(api, kind, bytes, &buffers) }, map, fetched)?;
        let pointer = NonNull::new(pointer.get()).ok_or(ClError { api, status: CL_MAP_FAILURE })?;
        let owner = Owner::Mapping {
            buffer: Some(buffer.clone()),
            queue: self.clone(),
            written: purpose != MapFor::Reading,
        };
        let memory = Rc::new(HostMemory { pointer, len: bytes, owner });
        if !blocking {
            event.keeps.borrow_mut().push(memory.clone());
        }
        Ok((memory, event))
    }

    pub(super) fn unmap(
        &self,
        buffer: &Buffer,
        pointer: NonNull<u8>,
        bytes: usize,
        written: bool,
    ) -> ClResult<()> {
        // SAFETY: the mapping's owner calls this once, when the map has ended, with its pointer and length.
        let content =
            written.then(|| fingerprint(unsafe { std::slice::from_raw_parts(pointer.as_ptr(), bytes) }));
        let kind = if written { CommandKind::UnmapWritten } else { CommandKind::UnmapRead };
        let (queue, handle, buffers) = (self.owned.handle, buffer.owned.handle, [(buffer, written)]);
        // SAFETY: as above.
        let unmap = |count, list| unsafe {
            enqueue_unmap_mem_object(queue, handle, pointer.as_ptr().cast(), count, list)
        };
        let request = Request::new(Api::EnqueueUnmapMemObject, kind, bytes, &buffers);
        self.enqueue(request, unmap, |call| call.content = content).map(drop)
    }

    /// Sets the first `bytes` of a buffer to `value`.
    /// OpenCL 1.1 has no fills, so there it is an upload, and is recorded as one.
    pub fn fill(&self, buffer: &Buffer, bytes: usize, value: u8) -> ClResult<()> {
        if !self.context.device.abilities.has_opencl_1_2 {
            let mut filled = HostMemory::allocate(bytes)?;
            filled.bytes_mut().fill(value);
            return self.write(buffer, &filled, bytes, false);
        }
        let (queue, handle, buffers) = (self.owned.handle, buffer.owned.handle, [(buffer, true)]);
        let pattern = [value; 4];
        let size = if bytes.is_multiple_of(4) { 4 } else { 1 };
        // SAFETY: the driver copies the pattern during the call, and checks the range.
        let fill = |count, list| unsafe {
            enqueue_fill_buffer(queue, handle, pattern.as_ptr().cast(), size, 0, bytes, count, list)
        };
        self.enqueue(Request::new(Api::EnqueueFillBuffer, CommandKind::Fill, bytes, &buffers), fill, |_| {})
            .map(drop)
    }

    /// Either side may be an image, which is copied whole.
    pub fn copy(&self, from: &Buffer, to: &Buffer, bytes: usize) -> ClResult<()> {
        let (queue, source, target) = (self.owned.handle, from.owned.handle, to.owned.handle);
        let (api, [x, y]) = match (from.image_size, to.image_size) {
            (Some(size), _) => (Api::EnqueueCopyImageToBuffer, size),
            (_, Some(size)) => (Api::EnqueueCopyBufferToImage, size),
            _ => (Api::EnqueueCopyBuffer, [0; 2]),
        };
        let (origin, region, buffers) = ([0; 3], [x, y, 1], [(from, false), (to, true)]);
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: origin and region have three entries, and the driver checks the ranges.
        let copy = |count, list| unsafe {
            match api {
                Api::EnqueueCopyImageToBuffer => {
                    enqueue_copy_image_to_buffer(queue, source, target, origin, region, 0, count, list)
                }
                Api::EnqueueCopyBufferToImage => {
                    enqueue_copy_buffer_to_image(queue, source, target, 0, origin, region, count, list)
                }
                _ => enqueue_copy_buffer(queue, source, target, 0, 0, bytes, count, list),
            }
        };
        self.enqueue(Request::new(api, CommandKind::Copy, bytes, &buffers), copy, |_| {}).map(drop)
    }

    pub fn launch(&self, kernel: &mut Kernel, arguments: &[Binding], grid: Grid) -> ClResult<()> {
        kernel.bind(arguments)?;
        let buffers: SmallVec<[_; 6]> = arguments
            .iter()
            .filter_map(|argument| match *argument {
                Binding::Buffer { buffer, written } => Some((buffer, written)),
                _ => None,
            })
            .collect();
        let (queue, handle, global) = (self.owned.handle, kernel.owned.handle, grid.global.as_ptr());
        let local = grid.local.as_ref().map_or(ptr::null(), |local| local.as_ptr());
        // SAFETY: both sizes have two entries. A kernel that misbehaves can harm only the worker process.
        let launch = |count, list| unsafe {
            enqueue_nd_range_kernel(queue, handle, 2, ptr::null(), global, local, count, list)
        };
        let wide = |[x, y]: [usize; 2]| [x as u64, y as u64, 0];
        let shape = Shape {
            dims: 2,
            global: wide(grid.global),
            local: wide(grid.local.unwrap_or_default()),
            offset: [0; 3],
        };
        let describe = |call: &mut Call| {
            call.object = Some(kernel.owned.id);
            if let Some(command) = &mut call.command {
                command.shape = Some(shape);
            }
        };
        self.enqueue(
            Request::new(Api::EnqueueNDRangeKernel, CommandKind::Kernel, 0, &buffers),
            launch,
            describe,
        )
        .map(drop)
    }

    /// `make` gets the wait list's length and address. `describe` completes the record if it succeeds.
    fn enqueue(
        &self,
        request: Request,
        make: impl FnOnce(u32, *const Handle) -> Result<Handle, i32>,
        describe: impl FnOnce(&mut Call),
    ) -> ClResult<Rc<Event>> {
        let recorder = &self.owned.recorder;
        let last_uses = request.buffers.iter().filter_map(|(buffer, _)| buffer.last_use.borrow().upgrade());
        let mut earlier: SmallVec<[_; 4]> = last_uses.chain(self.follows.take().upgrade()).collect();
        earlier.retain(|event| event.queue != self.owned.id && event.ended_by.get().is_none());
        // Of several commands on one in-order queue, the last stands for all.
        earlier.sort_by_key(|event| (event.queue, std::cmp::Reverse(event.id)));
        earlier.dedup_by_key(|event| event.queue);
        let handles: SmallVec<[_; 4]> = earlier.iter().map(|event| event.handle).collect();
        let list = if handles.is_empty() { ptr::null() } else { handles.as_ptr() };

        let (result, mut call) = recorder.time(request.api, || make(handles.len() as u32, list));
        let handle = result.map_err(|status| {
            recorder.record(&Call { status, ..call.clone() });
            ClError { api: request.api, status }
        })?;
        call.waits_for = earlier.iter().map(|event| event.id).collect();
        call.command = Some(Command {
            blocking: request.blocking,
            pinned: request.host.is_some_and(|host| host.is_pinned()),
            bytes: request.bytes as u64,
            memory: request
                .buffers
                .iter()
                .map(|&(buffer, written)| MemoryUse { object: buffer.owned.id, written })
                .collect(),
            ..Command::new(request.kind, self.owned.id)
        });
        describe(&mut call);
        let keeps = request.buffers.iter().filter_map(|(buffer, _)| buffer.host.as_ref()).chain(request.host);
        let event = Rc::new(Event {
            handle,
            id: recorder.record(&call).expect("the call has a command"),
            queue: self.owned.id,
            call: call.span,
            recorder: recorder.clone(),
            keeps: RefCell::new(keeps.filter(|_| !request.blocking).cloned().collect()),
            // A blocking write may return as soon as the driver has its own copy of the data.
            ended_by: Cell::new(
                (request.blocking && request.kind != CommandKind::Write).then_some(call.span.end),
            ),
        });
        for slot in request.buffers.iter().map(|(buffer, _)| &buffer.last_use).chain([&self.last]) {
            slot.replace(Rc::downgrade(&event));
        }
        self.unflushed.set(!request.blocking);
        self.context.uncollected.borrow_mut().push(event.clone());
        Ok(event)
    }
}
