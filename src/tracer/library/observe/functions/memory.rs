//! Making and releasing buffers, images, pipes, samplers and shared virtual memory.

use crate::fingerprint::fingerprint;
use crate::observe::call::Call;
use crate::observe::callbacks;
use crate::observe::message::Fact;
use crate::sys::cl;
use crate::sys::loader::About;
use crate::sys::{Address, slice};

functions! { call, result;
    14 CreateBuffer clCreateBuffer(
        context: Address, flags: u64, bytes: usize, host: Address, status: Address
    ) -> Address, status status,
        then { call.define_buffer(result, flags, bytes, host) };
    146 CreateBufferWithProperties clCreateBufferWithProperties(
        context: Address, properties: Address, flags: u64, bytes: usize, host: Address, status: Address
    ) -> Address, status status,
        then { call.define_buffer(result, flags, bytes, host) };
    82 CreateSubBuffer clCreateSubBuffer(
        buffer: Address, flags: u64, kind: u32, region: Address, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    15 CreateImage2D clCreateImage2D(
        context: Address, flags: u64, format: Address, width: usize, height: usize, pitch: usize,
        host: Address, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    16 CreateImage3D clCreateImage3D(
        context: Address, flags: u64, format: Address, width: usize, height: usize, depth: usize,
        row_pitch: usize, slice_pitch: usize, host: Address, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    96 CreateImage clCreateImage(
        context: Address, flags: u64, format: Address, description: Address, host: Address, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    147 CreateImageWithProperties clCreateImageWithProperties(
        context: Address, properties: Address, flags: u64, format: Address, description: Address,
        host: Address, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    124 CreatePipe clCreatePipe(
        context: Address, flags: u64, packet_bytes: u32, packets: u32, properties: Address, status: Address
    ) -> Address, status status,
        then { call.define_buffer(result, flags, (packet_bytes as usize).saturating_mul(packets as usize), 0) };
    66 CreateFromGLBuffer clCreateFromGLBuffer(
        context: Address, flags: u64, buffer: u32, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    108 CreateFromGLTexture clCreateFromGLTexture(
        context: Address, flags: u64, target: u32, level: i32, texture: u32, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    67 CreateFromGLTexture2D clCreateFromGLTexture2D(
        context: Address, flags: u64, target: u32, level: i32, texture: u32, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    68 CreateFromGLTexture3D clCreateFromGLTexture3D(
        context: Address, flags: u64, target: u32, level: i32, texture: u32, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    69 CreateFromGLRenderbuffer clCreateFromGLRenderbuffer(
        context: Address, flags: u64, buffer: u32, status: Address
    ) -> Address, status status,
        then { call.define_memory(result, flags) };
    17 RetainMemObject clRetainMemObject(memory: Address) -> i32, then { call.count_reference(memory) };
    18 ReleaseMemObject clReleaseMemObject(memory: Address) -> i32, then { call.count_reference(memory) };
    83 SetMemObjectDestructorCallback clSetMemObjectDestructorCallback(
        memory: Address, notify: Address, data: Address
    ) -> i32,
        before { callbacks::wrap(&mut notify, &mut data); };
    126 SVMAlloc clSVMAlloc(context: Address, flags: u64, bytes: usize, alignment: u32) -> Address,
        then {
            if result != 0 {
                call.define_buffer(result, flags, bytes, 0);
            }
        };
    127 SVMFree clSVMFree(context: Address, address: Address) -> (), then { call.count_reference(address) };

    19 GetSupportedImageFormats clGetSupportedImageFormats(
        context: Address, flags: u64, kind: u32, room: u32, formats: Address, count_at: Address
    ) -> i32;
    20 GetMemObjectInfo clGetMemObjectInfo(
        memory: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    21 GetImageInfo clGetImageInfo(
        image: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    125 GetPipeInfo clGetPipeInfo(
        pipe: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    70 GetGLObjectInfo clGetGLObjectInfo(memory: Address, kind_at: Address, name_at: Address) -> i32;
    71 GetGLTextureInfo clGetGLTextureInfo(
        memory: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;

    22 CreateSampler clCreateSampler(
        context: Address, normalized: u32, addressing: u32, filter: u32, status: Address
    ) -> Address, status status;
    133 CreateSamplerWithProperties clCreateSamplerWithProperties(
        context: Address, properties: Address, status: Address
    ) -> Address, status status;
    23 RetainSampler clRetainSampler(sampler: Address) -> i32;
    24 ReleaseSampler clReleaseSampler(sampler: Address) -> i32;
    25 GetSamplerInfo clGetSamplerInfo(
        sampler: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
}

impl Call {
    unsafe fn define_buffer(&mut self, handle: Address, flags: u64, bytes: usize, host: Address) {
        let (handle, is_image, is_view) = (handle as u64, false, false);
        self.define(Fact::Memory { handle, bytes: bytes as u64, flags, is_image, is_view });
        if flags & cl::MEM_COPY_HOST_PTR != 0 && host != 0 {
            // SAFETY: the driver has just copied these bytes.
            self.add(Fact::Content { fingerprint: fingerprint(unsafe { slice(host, bytes) }) });
        }
    }

    /// For objects whose size the arguments do not simply say.
    unsafe fn define_memory(&mut self, handle: Address, flags: u64) {
        // SAFETY: the driver has just made the object. It is asked as an image only if it is one.
        let (memory, image) =
            unsafe { (self.loader.ask(About::Memory, handle), self.loader.ask(About::Image, handle)) };
        let is_image = memory.number::<u32>(cl::MEM_TYPE).is_some_and(|kind| kind != cl::MEM_OBJECT_BUFFER);
        let is_view =
            memory.number::<Address>(cl::MEM_ASSOCIATED_MEMOBJECT).is_some_and(|parent| parent != 0);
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
        self.define(Fact::Memory { handle: handle as u64, bytes, flags, is_image, is_view });
    }
}
