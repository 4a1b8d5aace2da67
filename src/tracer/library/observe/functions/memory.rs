//! Making and releasing buffers, images, pipes, samplers and shared virtual memory.

use crate::fixes::{Hazard, buffers};
use crate::observe::call::Call;
use crate::observe::callbacks;
use crate::observe::host_memory::Region;
use crate::observe::message::Fact;
use crate::sys::cl;
use crate::sys::handles::{Context, Memory, Sampler};
use crate::sys::{Address, read};

functions! { call, result, exported: true;
    14 CreateBuffer clCreateBuffer(
        context: Context, flags: u64, bytes: usize, host: Address, status: *mut i32
    ) -> Memory, status status,
        fixed buffers::create,
        then { call.define_buffer(result.bits(), flags, bytes, host) };
    146 CreateBufferWithProperties clCreateBufferWithProperties(
        context: Context, properties: Address, flags: u64, bytes: usize, host: Address, status: *mut i32
    ) -> Memory, status status,
        then {
            call.define_buffer(result.bits(), flags, bytes, host);
            call.tell(|layer| layer.note_memory(result, flags, Memory::NULL));
        };
    82 CreateSubBuffer clCreateSubBuffer(
        buffer: Memory, flags: u64, kind: u32, region: Address, status: *mut i32
    ) -> Memory, status status,
        then { call.define_memory(result, flags) };
    15 CreateImage2D clCreateImage2D(
        context: Context, flags: u64, format: Address, width: usize, height: usize, pitch: usize,
        host: Address, status: *mut i32
    ) -> Memory, status status,
        then { call.define_image(result, flags, host, [pitch, 0]) };
    16 CreateImage3D clCreateImage3D(
        context: Context, flags: u64, format: Address, width: usize, height: usize, depth: usize,
        row_pitch: usize, slice_pitch: usize, host: Address, status: *mut i32
    ) -> Memory, status status,
        then { call.define_image(result, flags, host, [row_pitch, slice_pitch]) };
    96 CreateImage clCreateImage(
        context: Context, flags: u64, format: Address, description: Address, host: Address, status: *mut i32
    ) -> Memory, status status,
        fixed buffers::create_image,
        then { call.define_image(result, flags, host, pitches(description)) };
    147 CreateImageWithProperties clCreateImageWithProperties(
        context: Context, properties: Address, flags: u64, format: Address, description: Address,
        host: Address, status: *mut i32
    ) -> Memory, status status,
        then { call.define_image(result, flags, host, pitches(description)) };
    124 CreatePipe clCreatePipe(
        context: Context, flags: u64, packet_bytes: u32, packets: u32, properties: Address, status: *mut i32
    ) -> Memory, status status,
        then {
            let bytes = (packet_bytes as usize).saturating_mul(packets as usize);
            call.define_buffer(result.bits(), flags, bytes, 0);
        };
    66 CreateFromGLBuffer clCreateFromGLBuffer(
        context: Context, flags: u64, buffer: u32, status: *mut i32
    ) -> Memory, status status,
        then { call.define_memory(result, flags) };
    108 CreateFromGLTexture clCreateFromGLTexture(
        context: Context, flags: u64, target: u32, level: i32, texture: u32, status: *mut i32
    ) -> Memory, status status,
        then { call.define_memory(result, flags) };
    67 CreateFromGLTexture2D clCreateFromGLTexture2D(
        context: Context, flags: u64, target: u32, level: i32, texture: u32, status: *mut i32
    ) -> Memory, status status,
        then { call.define_memory(result, flags) };
    68 CreateFromGLTexture3D clCreateFromGLTexture3D(
        context: Context, flags: u64, target: u32, level: i32, texture: u32, status: *mut i32
    ) -> Memory, status status,
        then { call.define_memory(result, flags) };
    69 CreateFromGLRenderbuffer clCreateFromGLRenderbuffer(
        context: Context, flags: u64, buffer: u32, status: *mut i32
    ) -> Memory, status status,
        then { call.define_memory(result, flags) };
    17 RetainMemObject clRetainMemObject(memory: Memory) -> i32,
        fixed buffers::retain,
        then { call.count_reference(memory.bits()) };
    18 ReleaseMemObject clReleaseMemObject(memory: Memory) -> i32,
        fixed buffers::release,
        then { call.count_reference(memory.bits()) };
    83 SetMemObjectDestructorCallback clSetMemObjectDestructorCallback(
        memory: Memory, notify: Address, data: Address
    ) -> i32,
        before { callbacks::wrap(&mut notify, &mut data); },
        then { call.note_hazard(Hazard::MemoryDestructor(memory)) };
    126 SVMAlloc clSVMAlloc(context: Context, flags: u64, bytes: usize, alignment: u32) -> Address,
        then {
            if result != 0 {
                call.note_hazard(Hazard::SharedMemory);
                call.tell(|layer| layer.note_shared(result, Some((bytes, flags))));
                call.define_buffer(result as u64, flags, bytes, 0);
                if flags & cl::MEM_SVM_FINE_GRAIN_BUFFER == 0 {
                    call.process.host_memory.note_devices_own(result, bytes);
                }
            }
        };
    127 SVMFree clSVMFree(context: Context, address: Address) -> (),
        before {
            call.process.host_memory.note_freed(address);
            call.tell(|layer| layer.note_shared(address, None));
            call.note_hazard(Hazard::SharedMemory);
        },
        then { call.count_reference(address as u64) };

    19 GetSupportedImageFormats clGetSupportedImageFormats(
        context: Context, flags: u64, kind: u32, room: u32, formats: Address, count_at: *mut u32
    ) -> i32;
    20 GetMemObjectInfo clGetMemObjectInfo(
        memory: Memory, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    21 GetImageInfo clGetImageInfo(
        image: Memory, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    125 GetPipeInfo clGetPipeInfo(
        pipe: Memory, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    70 GetGLObjectInfo clGetGLObjectInfo(memory: Memory, kind_at: Address, name_at: Address) -> i32;
    71 GetGLTextureInfo clGetGLTextureInfo(
        memory: Memory, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;

    22 CreateSampler clCreateSampler(
        context: Context, normalized: u32, addressing: u32, filter: u32, status: *mut i32
    ) -> Sampler, status status,
        then { call.tell(|layer| layer.note_sampler(result)) };
    133 CreateSamplerWithProperties clCreateSamplerWithProperties(
        context: Context, properties: Address, status: *mut i32
    ) -> Sampler, status status,
        then { call.tell(|layer| layer.note_sampler(result)) };
    23 RetainSampler clRetainSampler(sampler: Sampler) -> i32;
    24 ReleaseSampler clReleaseSampler(sampler: Sampler) -> i32;
    25 GetSamplerInfo clGetSamplerInfo(
        sampler: Sampler, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
}

/// The row and slice pitches in a `cl_image_desc` that a driver has accepted.
unsafe fn pitches(description: Address) -> [usize; 2] {
    // SAFETY: they follow its type and its four sizes, each of which takes a word.
    let [.., row, slice] = unsafe { read(description as *const [usize; 7]) };
    [row, slice]
}

/// These need an object that the driver has just made from their arguments.
impl Call {
    pub unsafe fn define_buffer(&mut self, handle: u64, flags: u64, bytes: usize, host: Address) {
        self.define(Fact::Memory { handle, bytes: bytes as u64, flags, is_image: false, is_view: false });
        // SAFETY: the caller's promise.
        unsafe { self.made_from(handle as Address, flags, Region::linear(host, bytes)) };
    }

    unsafe fn define_image(&mut self, handle: Memory, flags: u64, host: Address, pitches: [usize; 2]) {
        // SAFETY: the caller's promise.
        unsafe { self.define_memory(handle, flags) };
        if host == 0 {
            return;
        }
        // SAFETY: likewise.
        let (memory, image) = unsafe { (self.loader.ask(handle), self.loader.ask_image(handle)) };
        let size = |name| image.number::<usize>(name).unwrap_or(0);
        let width = size(cl::IMAGE_ELEMENT_SIZE) * size(cl::IMAGE_WIDTH);
        // A driver may repeat what the program gave for a size that does not apply.
        let (height, depth) = match memory.number(cl::MEM_TYPE) {
            Some(cl::MEM_OBJECT_IMAGE2D) => (size(cl::IMAGE_HEIGHT), 1),
            Some(cl::MEM_OBJECT_IMAGE3D) => (size(cl::IMAGE_HEIGHT), size(cl::IMAGE_DEPTH)),
            Some(cl::MEM_OBJECT_IMAGE2D_ARRAY) => (size(cl::IMAGE_HEIGHT), size(cl::IMAGE_ARRAY_SIZE)),
            Some(cl::MEM_OBJECT_IMAGE1D_ARRAY) => (1, size(cl::IMAGE_ARRAY_SIZE)),
            _ => (1, 1),
        };
        // SAFETY: likewise.
        unsafe {
            self.made_from(handle.0, flags, Region::rectangle(host, [0; 3], [width, height, depth], pitches))
        };
    }

    /// What a memory object starts with is an upload, unless kernels will only write over it.
    unsafe fn made_from(&mut self, memory: Address, flags: u64, host: Region) {
        let is_input = flags & cl::MEM_USE_HOST_PTR != 0 && flags & cl::MEM_WRITE_ONLY == 0;
        if is_input || flags & cl::MEM_COPY_HOST_PTR != 0 {
            // SAFETY: the driver has just copied these bytes or taken them over, and the program has yet to
            // return from that call.
            unsafe {
                self.content(self.process.host_memory.content(host, false, true));
                self.offer_upload(memory, host, false);
            }
        }
    }

    /// For objects whose size the arguments do not simply say.
    unsafe fn define_memory(&mut self, handle: Memory, flags: u64) {
        // SAFETY: the driver has just made the object. It is asked as an image only if it is one.
        let (memory, image) = unsafe { (self.loader.ask(handle), self.loader.ask_image(handle)) };
        let is_image = memory.number::<u32>(cl::MEM_TYPE).is_some_and(|kind| kind != cl::MEM_OBJECT_BUFFER);
        let parent = memory.number(cl::MEM_ASSOCIATED_MEMOBJECT).unwrap_or(Memory::NULL);
        let is_view = parent != Memory::NULL;
        self.tell(|layer| layer.note_memory(handle, flags, parent));
        let bytes = if is_image {
            // Those that do not apply are 0.
            let factor = |name| image.number::<usize>(name).unwrap_or(0).max(1) as u64;
            [cl::IMAGE_ELEMENT_SIZE, cl::IMAGE_WIDTH, cl::IMAGE_HEIGHT, cl::IMAGE_DEPTH, cl::IMAGE_ARRAY_SIZE]
                .map(factor)
                .into_iter()
                .fold(1, u64::saturating_mul)
        } else {
            memory.number::<usize>(cl::MEM_SIZE).unwrap_or(0) as u64
        };
        self.define(Fact::Memory { handle: handle.bits(), bytes, flags, is_image, is_view });
    }
}
