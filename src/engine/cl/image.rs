//! Images and samplers.

use std::cell::RefCell;
use std::ptr;
use std::rc::Rc;

use cl3::memory::{
    CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_MIRRORED_REPEAT, CL_ADDRESS_REPEAT,
    CL_FILTER_LINEAR, CL_FILTER_NEAREST,
};
use cl3::sampler::{create_sampler, release_sampler};
use opencl3::memory::{
    CL_FLOAT, CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_WRITE, CL_R, CL_RGBA, CL_UNORM_INT8, CL_UNSIGNED_INT8,
    cl_image_desc, cl_image_format, create_image, release_mem_object,
};

use super::{Buffer, ClError, ClResult, Context, Handle, Owned};
use crate::engine::recorder::Recorder;
use crate::ops::plan::{Addressing, Image, Sampling};
use crate::record::{Api, HostBacking, MemoryKind, Object};

impl Buffer {
    /// A two-dimensional image, which only launches and copies can use.
    pub fn image(context: &Context, image: Image) -> ClResult<Rc<Self>> {
        let abilities = context.device.abilities;
        if !abilities.has_images || !abilities.has_opencl_1_2 {
            return Err(ClError {
                api: Api::CreateImage,
                status: opencl3::error_codes::CL_INVALID_OPERATION,
            });
        }
        let (data_type, channel_bytes) = match (image.holds_floats, image.gives_integers) {
            (true, _) => (CL_FLOAT, 4),
            (false, true) => (CL_UNSIGNED_INT8, 1),
            (false, false) => (CL_UNORM_INT8, 1),
        };
        let order = if image.channels == 1 { CL_R } else { CL_RGBA };
        let format = cl_image_format { image_channel_order: order, image_channel_data_type: data_type };
        let [image_width, image_height] = image.size;
        // SAFETY: every field is a number or a pointer, and zero is what OpenCL wants in the unused ones.
        let unused = unsafe { std::mem::zeroed() };
        let shape = cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE2D, image_width, image_height, ..unused };
        // SAFETY: both descriptions outlive the call, and there is no host memory.
        let create = || unsafe {
            create_image(context.owned.handle, CL_MEM_READ_WRITE, &format, &shape, ptr::null_mut())
        };
        let (bytes, backing) =
            (image_width * image_height * image.channels * channel_bytes, HostBacking::None);
        let describe =
            |_| Object::Memory { kind: MemoryKind::Image, bytes: bytes as u64, backing, copied_in: false };
        let release = (Api::ReleaseMemObject, release_mem_object as _);
        let owned = Owned::create(context.recorder(), (Api::CreateImage, create), release, describe)?;
        Ok(Rc::new(Self {
            owned,
            backing,
            host: None,
            image_size: Some(image.size),
            last_use: RefCell::default(),
        }))
    }
}

pub struct Sampler {
    pub sampling: Sampling,
    pub(super) handle: Handle,
    recorder: Rc<Recorder>,
}

impl Sampler {
    pub fn new(context: &Context, sampling: Sampling) -> ClResult<Self> {
        let addressing = match sampling.addressing {
            Addressing::Edge => CL_ADDRESS_CLAMP_TO_EDGE,
            Addressing::Border => CL_ADDRESS_CLAMP,
            Addressing::Repeat => CL_ADDRESS_REPEAT,
            Addressing::Mirror => CL_ADDRESS_MIRRORED_REPEAT,
        };
        let filter = if sampling.linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST };
        let create = || create_sampler(context.owned.handle, sampling.normalized.into(), addressing, filter);
        let recorder = context.recorder().clone();
        Ok(Self { sampling, handle: recorder.query(Api::CreateSampler, create)?, recorder })
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // SAFETY: this holds the only reference. A failure is in the record.
        self.recorder.query(Api::ReleaseSampler, || unsafe { release_sampler(self.handle) }).ok();
    }
}
