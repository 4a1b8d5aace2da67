//! Device buffers, and the host memory that transfers go to and from.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::ptr::{self, NonNull};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use opencl3::error_codes::CL_OUT_OF_HOST_MEMORY;
use opencl3::memory::*;

use super::{ClError, ClResult, Context, Event, Owned, Queue};
use crate::picture::Picture;
use crate::record::{Api, HostBacking, MemoryKind, Object};

/// What Intel's zero copy wants of host memory. It suits every other driver too.
const HOST_ALIGNMENT: usize = 4_096;
const HOST_SIZE_MULTIPLE: usize = 64;

pub struct Buffer {
    pub(super) owned: Owned,
    pub(super) backing: HostBacking,
    /// The memory of a `USE_HOST_PTR` buffer. Declared after `owned`, so that it is freed after it.
    pub(super) host: Option<Rc<HostMemory>>,
    pub(super) image_size: Option<[usize; 2]>,
    pub(super) last_use: RefCell<Weak<Event>>,
}

impl Buffer {
    pub fn new(context: &Context, bytes: usize, backing: HostBacking) -> ClResult<Rc<Self>> {
        let (bytes, flag, host) = match backing {
            HostBacking::None => (bytes, 0, None),
            HostBacking::Allocated => (bytes, CL_MEM_ALLOC_HOST_PTR, None),
            HostBacking::Used => {
                let host = HostMemory::allocate(bytes)?;
                (host.len, CL_MEM_USE_HOST_PTR, Some(host))
            }
        };
        let pointer = host.as_ref().map_or(ptr::null_mut(), |host| host.pointer.as_ptr());
        // SAFETY: the pointer is null or covers `bytes`, and the buffer and its commands keep `host` alive.
        let owned = unsafe { create(context, CL_MEM_READ_WRITE | flag, bytes, pointer, backing) }?;
        Ok(Rc::new(Self { owned, backing, host, image_size: None, last_use: RefCell::default() }))
    }

    /// A read-only buffer that starts as a copy of `data`.
    pub fn constant(context: &Context, data: &[u8]) -> ClResult<Rc<Self>> {
        let (flags, backing) = (CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, HostBacking::None);
        // SAFETY: with COPY_HOST_PTR the driver only reads `data`, and only during the call.
        let owned = unsafe { create(context, flags, data.len(), data.as_ptr().cast_mut(), backing) }?;
        Ok(Rc::new(Self { owned, backing, host: None, image_size: None, last_use: RefCell::default() }))
    }
}

/// # Safety
/// `host` must be what `flags` requires of it.
unsafe fn create(
    context: &Context,
    flags: u64,
    bytes: usize,
    host: *mut u8,
    backing: HostBacking,
) -> ClResult<Owned> {
    // SAFETY: passed on to the caller.
    let create = || unsafe { create_buffer(context.owned.handle, flags, bytes, host.cast()) };
    let copied_in = flags & CL_MEM_COPY_HOST_PTR != 0;
    Owned::create(
        context.recorder(),
        (Api::CreateBuffer, create),
        (Api::ReleaseMemObject, release_mem_object),
        |_| Object::Memory { kind: MemoryKind::Buffer, bytes: bytes as u64, backing, copied_in },
    )
}

/// Bytes on the host. A command that uses them holds a clone of the `Rc`, so they can be read or written
/// only through the one `Rc` that is left when no command does.
pub struct HostMemory {
    pub(super) pointer: NonNull<u8>,
    pub(super) len: usize,
    pub(super) owner: Owner,
}

pub(super) enum Owner {
    Heap(Layout),
    /// Shared with the source, so never written.
    Picture {
        _alive: Arc<Picture>,
    },
    /// `queue` unmaps it when it is dropped. None once it has been unmapped.
    Mapping {
        buffer: Option<Rc<Buffer>>,
        queue: Rc<Queue>,
        written: bool,
    },
}

impl HostMemory {
    /// Zeroed, page-aligned and at least `bytes` long.
    pub fn allocate(bytes: usize) -> ClResult<Rc<Self>> {
        let len = bytes.max(1).next_multiple_of(HOST_SIZE_MULTIPLE);
        let no_memory = ClError { api: Api::CreateBuffer, status: CL_OUT_OF_HOST_MEMORY };
        let layout = Layout::from_size_align(len, HOST_ALIGNMENT).map_err(|_| no_memory)?;
        // SAFETY: the size is not zero.
        let pointer = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(no_memory)?;
        Ok(Rc::new(Self { pointer, len, owner: Owner::Heap(layout) }))
    }

    pub fn of_picture(picture: &Arc<Picture>) -> Rc<Self> {
        let (pointer, len) = (NonNull::from(&picture.data[..]).cast(), picture.data.len());
        Rc::new(Self { pointer, len, owner: Owner::Picture { _alive: picture.clone() } })
    }

    pub fn is_pinned(&self) -> bool {
        matches!(&self.owner, Owner::Mapping { buffer: Some(buffer), .. } if buffer.backing == HostBacking::Allocated)
    }

    pub(super) fn is_writable(&self) -> bool {
        matches!(self.owner, Owner::Heap(_) | Owner::Mapping { written: true, .. })
    }

    /// Panics if a command may still be writing to it.
    pub fn bytes(self: &Rc<Self>) -> &[u8] {
        assert!(
            Rc::strong_count(self) == 1 || matches!(self.owner, Owner::Picture { .. }),
            "memory is in use"
        );
        // SAFETY: the owner keeps `len` bytes alive, and no command that could write to them is running.
        unsafe { std::slice::from_raw_parts(self.pointer.as_ptr(), self.len) }
    }

    /// Panics if a command may still be using it.
    pub fn bytes_mut(self: &mut Rc<Self>) -> &mut [u8] {
        let memory =
            Rc::get_mut(self).filter(|memory| memory.is_writable()).expect("memory is in use or read-only");
        // SAFETY: the owner keeps `len` writable bytes alive, and this is the only reference to them.
        unsafe { std::slice::from_raw_parts_mut(memory.pointer.as_ptr(), memory.len) }
    }

    /// Ends a mapping with a command on `queue`. Other memory, and a mapping that is in use, is just let go.
    pub fn unmap(self: Rc<Self>, queue: &Queue) -> ClResult<()> {
        Rc::into_inner(self).map_or(Ok(()), |mut memory| memory.end_mapping(Some(queue)))
    }

    fn end_mapping(&mut self, on: Option<&Queue>) -> ClResult<()> {
        let Owner::Mapping { buffer, queue, written } = &mut self.owner else { return Ok(()) };
        buffer
            .take()
            .map_or(Ok(()), |buffer| on.unwrap_or(queue).unmap(&buffer, self.pointer, self.len, *written))
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // A failure is in the record.
        self.end_mapping(None).ok();
        if let Owner::Heap(layout) = self.owner {
            // SAFETY: it was allocated with this layout, and no command holds it any more.
            unsafe { alloc::dealloc(self.pointer.as_ptr(), layout) }
        }
    }
}
