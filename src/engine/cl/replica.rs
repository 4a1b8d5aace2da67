//! A lifted launch's memory and arguments, made again on a device.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cl3::memory::*;
use cl3::{command_queue as queue, event, kernel, sampler};
use opencl3::types::CL_BLOCKING;

use super::bare::{BareContext, BareKernel, Held, checked, or_null};
use super::{ClError, ClResult, Handle, number_of};
use crate::lifted::{Given, Manifest, Memory, MemoryKind, Shape, bytes_of};
use crate::record::{Api, Nanos};

/// Shared virtual memory is never freed: a replica lives as long as its worker.
enum Store {
    Buffer(Held),
    Image(Held, [usize; 3]),
    Shared(Handle),
}

enum Binding {
    Value(Vec<u8>),
    Room(usize),
    Object(Handle),
    Address(Handle),
}

pub struct Replica {
    queue: Held,
    stores: Vec<(Store, usize)>,
    bindings: Vec<Binding>,
    /// Views, samplers and the buffers beneath images.
    helpers: Vec<Held>,
}

impl Replica {
    /// The manifest must be without fault.
    pub fn new(context: &BareContext, manifest: &Manifest) -> ClResult<Self> {
        if !context.has_opencl_1_2
            && manifest.memory.iter().any(|it| matches!(it.kind, MemoryKind::Image { .. }))
        {
            return Err(ClError {
                api: Api::CreateImage,
                status: opencl3::error_codes::CL_INVALID_OPERATION,
            });
        }
        let (device, context) = (context.device, context.context.handle);
        // SAFETY: the device is the context's.
        let made = unsafe { queue::create_command_queue(context, device, queue::CL_QUEUE_PROFILING_ENABLE) };
        let queue = Held::new(Api::CreateCommandQueue, made, queue::release_command_queue)?;
        let mut replica = Self { queue, stores: Vec::new(), bindings: Vec::new(), helpers: Vec::new() };
        for memory in &manifest.memory {
            let store = replica.store(context, memory)?;
            replica.stores.push((store, memory.bytes));
        }
        for argument in &manifest.arguments {
            let binding = replica.binding(context, &argument.given)?;
            replica.bindings.push(binding);
        }
        Ok(replica)
    }

    fn store(&mut self, context: Handle, memory: &Memory) -> ClResult<Store> {
        let buffer = || {
            // SAFETY: there is no host memory.
            let made = unsafe { create_buffer(context, CL_MEM_READ_WRITE, memory.bytes, null_mut()) };
            Held::new(Api::CreateBuffer, made, release_mem_object)
        };
        match memory.kind {
            MemoryKind::Buffer => buffer().map(Store::Buffer),
            MemoryKind::Shared => {
                // SAFETY: the flags are valid.
                let made = unsafe { svm_alloc(context, CL_MEM_READ_WRITE, memory.bytes, 0) };
                checked(Api::SVMAlloc, made).map(Store::Shared)
            }
            MemoryKind::Image { image_type, channel_order, channel_type, size } => {
                let format = cl_image_format {
                    image_channel_order: channel_order,
                    image_channel_data_type: channel_type,
                };
                // SAFETY: every field is a number or a pointer, and zero is what OpenCL wants in the unused ones.
                let mut shape =
                    cl_image_desc { image_type, image_width: size[0], ..unsafe { std::mem::zeroed() } };
                match image_type {
                    CL_MEM_OBJECT_IMAGE1D_BUFFER => shape.buffer = self.keep(buffer()?),
                    CL_MEM_OBJECT_IMAGE1D_ARRAY => shape.image_array_size = size[1],
                    CL_MEM_OBJECT_IMAGE2D => shape.image_height = size[1],
                    CL_MEM_OBJECT_IMAGE2D_ARRAY => {
                        (shape.image_height, shape.image_array_size) = (size[1], size[2])
                    }
                    CL_MEM_OBJECT_IMAGE3D => (shape.image_height, shape.image_depth) = (size[1], size[2]),
                    _ => {}
                }
                // SAFETY: both descriptions outlive the call, and there is no host memory.
                let made = unsafe { create_image(context, CL_MEM_READ_WRITE, &format, &shape, null_mut()) };
                let image = Held::new(Api::CreateImage, made, release_mem_object)?;
                // Transfers move the whole image, so its size must be that of the files.
                let pixel = number_of(&checked(
                    Api::GetImageInfo,
                    get_image_data(image.handle, CL_IMAGE_ELEMENT_SIZE),
                )?);
                if size.into_iter().try_fold(pixel.unwrap_or(0) as usize, usize::checked_mul)
                    != Some(memory.bytes)
                {
                    return Err(ClError {
                        api: Api::CreateImage,
                        status: opencl3::error_codes::CL_INVALID_IMAGE_SIZE,
                    });
                }
                Ok(Store::Image(image, size))
            }
        }
    }

    fn keep(&mut self, helper: Held) -> Handle {
        let handle = helper.handle;
        self.helpers.push(helper);
        handle
    }

    fn binding(&mut self, context: Handle, given: &Given) -> ClResult<Binding> {
        Ok(match *given {
            Given::Value { ref hex } => Binding::Value(bytes_of(hex).unwrap_or_default()),
            Given::Null => Binding::Room(size_of::<Handle>()),
            Given::Room { bytes } => Binding::Room(bytes),
            Given::Sampler { normalized, addressing, filter } => {
                let made = sampler::create_sampler(context, normalized.into(), addressing, filter);
                Binding::Object(self.keep(Held::new(Api::CreateSampler, made, sampler::release_sampler)?))
            }
            Given::Memory { memory, view } => match (&self.stores[memory].0, view) {
                (Store::Shared(start), _) => {
                    Binding::Address(start.wrapping_byte_add(view.unwrap_or_default()[0]))
                }
                (Store::Buffer(whole), Some(region)) => {
                    // SAFETY: a region is an offset and a size.
                    let made = unsafe {
                        create_sub_buffer(
                            whole.handle,
                            0,
                            CL_BUFFER_CREATE_TYPE_REGION,
                            region.as_ptr().cast(),
                        )
                    };
                    Binding::Object(self.keep(Held::new(Api::CreateSubBuffer, made, release_mem_object)?))
                }
                (Store::Buffer(whole) | Store::Image(whole, _), _) => Binding::Object(whole.handle),
            },
        })
    }

    pub fn bind(&self, BareKernel { kernel, .. }: &BareKernel) -> ClResult<()> {
        for (index, binding) in (0..).zip(&self.bindings) {
            // SAFETY: each value is as large as it is said to be. A wrong one can end only this worker.
            let result = unsafe {
                let set =
                    |bytes, value: *const c_void| kernel::set_kernel_arg(kernel.handle, index, bytes, value);
                match binding {
                    Binding::Value(bytes) => set(bytes.len(), bytes.as_ptr().cast()),
                    Binding::Room(bytes) => set(*bytes, null()),
                    Binding::Object(handle) => set(size_of::<Handle>(), std::ptr::from_ref(handle).cast()),
                    Binding::Address(address) => {
                        kernel::set_kernel_arg_svm_pointer(kernel.handle, index, *address)
                    }
                }
            };
            checked(Api::SetKernelArg, result)?;
        }
        Ok(())
    }

    pub fn write(&self, number: usize, data: &[u8]) -> ClResult<()> {
        let ((store, bytes), queue, from) =
            (&self.stores[number], self.queue.handle, data.as_ptr().cast::<c_void>());
        assert_eq!(data.len(), *bytes);
        // SAFETY: the data is as large as the store, and the call blocks.
        let made = unsafe {
            match store {
                Store::Buffer(to) => {
                    queue::enqueue_write_buffer(queue, to.handle, CL_BLOCKING, 0, *bytes, from, 0, null())
                }
                Store::Image(to, size) => {
                    let (origin, from) = ([0; 3], from.cast_mut());
                    queue::enqueue_write_image(
                        queue,
                        to.handle,
                        CL_BLOCKING,
                        origin.as_ptr(),
                        size.as_ptr(),
                        0,
                        0,
                        from,
                        0,
                        null(),
                    )
                }
                Store::Shared(to) => {
                    queue::enqueue_svm_mem_cpy(queue, CL_BLOCKING, *to, from, *bytes, 0, null())
                }
            }
        };
        wait(Api::EnqueueWriteBuffer, made).map(drop)
    }

    pub fn read(&self, number: usize) -> ClResult<Vec<u8>> {
        let ((store, bytes), queue) = (&self.stores[number], self.queue.handle);
        let mut data = vec![0u8; *bytes];
        let to = data.as_mut_ptr().cast();
        // SAFETY: the data is as large as the store, and the call blocks.
        let made = unsafe {
            match store {
                Store::Buffer(from) => {
                    queue::enqueue_read_buffer(queue, from.handle, CL_BLOCKING, 0, *bytes, to, 0, null())
                }
                Store::Image(from, size) => queue::enqueue_read_image(
                    queue,
                    from.handle,
                    CL_BLOCKING,
                    [0; 3].as_ptr(),
                    size.as_ptr(),
                    0,
                    0,
                    to,
                    0,
                    null(),
                ),
                Store::Shared(from) => {
                    queue::enqueue_svm_mem_cpy(queue, CL_BLOCKING, to, *from, *bytes, 0, null())
                }
            }
        };
        wait(Api::EnqueueReadBuffer, made).map(|_| data)
    }

    /// Returns the time that the device took.
    pub fn launch(&self, BareKernel { kernel, .. }: &BareKernel, shape: &Shape) -> ClResult<Nanos> {
        let Shape { global, local, offset } = shape;
        assert!([local, offset].iter().all(|sizes| sizes.is_empty() || sizes.len() == global.len()));
        // SAFETY: each list is absent, or has a size for each dimension.
        let made = unsafe {
            let (queue, dims) = (self.queue.handle, global.len() as u32);
            queue::enqueue_nd_range_kernel(
                queue,
                kernel.handle,
                dims,
                or_null(offset),
                global.as_ptr(),
                or_null(local),
                0,
                null(),
            )
        };
        let event = wait(Api::EnqueueNDRangeKernel, made)?;
        let time = |name| {
            let data =
                checked(Api::GetEventProfilingInfo, event::get_event_profiling_data(event.handle, name))?;
            Ok(number_of(&data).unwrap_or(0))
        };
        Ok(time(event::CL_PROFILING_COMMAND_END)?.saturating_sub(time(event::CL_PROFILING_COMMAND_START)?)
            as Nanos)
    }
}

fn wait(api: Api, enqueued: Result<Handle, i32>) -> ClResult<Held> {
    let event = Held::new(api, enqueued, event::release_event)?;
    checked(Api::WaitForEvents, event::wait_for_events(&[event.handle])).map(|()| event)
}
