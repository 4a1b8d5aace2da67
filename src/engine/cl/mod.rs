//! The instrumented wrapper: every OpenCL call that the engine makes is made, timed and recorded here.
//! Only `bare` and `replica` record nothing, since their calls belong to no frame.
//!
//! It uses OpenCL 1.2, or 1.1 where there is no more. Objects release themselves, commands keep the host
//! memory that they use alive until they have ended, and a command on one queue waits for the last use of its
//! buffers on another.

pub mod bare;
mod context;
mod devices;
mod event;
mod image;
mod memory;
mod program;
mod queue;
pub mod replica;

use std::rc::Rc;

pub use context::Context;
pub use devices::{Device, Devices};
pub use event::Event;
pub use image::Sampler;
pub use memory::{Buffer, HostMemory};
pub use program::{Binding, Kernel, KernelLimits, Program, ProgramInput};
pub use queue::{MapFor, Queue};

use super::recorder::Recorder;
use crate::record::{Api, Call, Effect, Object, ObjectId, status_name};

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{} failed with {}{}", api.name(), status_name(*status), advice(*api, *status))]
pub struct ClError {
    pub api: Api,
    pub status: i32,
}

fn advice(api: Api, status: i32) -> &'static str {
    use opencl3::error_codes::*;
    match status {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_INVALID_BUFFER_SIZE | CL_OUT_OF_HOST_MEMORY => {
            ": there is not enough memory. Use smaller frames or preload fewer, or close other programs that \
             use the device"
        }
        CL_OUT_OF_RESOURCES | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
            ": a kernel went outside its buffers or the device ran out of resources. Try smaller frames or \
             another device"
        }
        CL_INVALID_OPERATION if api == Api::CreateImage => {
            ": images need OpenCL 1.2 and a device that has them. Use buffers"
        }
        CL_IMAGE_FORMAT_NOT_SUPPORTED | CL_INVALID_IMAGE_SIZE => {
            ": this device has no images of that format or size. Use in-format=rgba, smaller frames, or \
             buffers"
        }
        CL_COMPILER_NOT_AVAILABLE => {
            ": this driver has no compiler, and runs only binaries. `clscope trace` still works"
        }
        CL_DEVICE_NOT_AVAILABLE => {
            ": another program may hold the device. Close it, or choose another device"
        }
        _ => ". Try another device, and `clscope doctor`",
    }
}

type ClResult<T> = Result<T, ClError>;

impl Recorder {
    /// Makes one call. `describe` completes its record if it succeeds.
    fn cl<T>(
        &self,
        api: Api,
        call: impl FnOnce() -> Result<T, i32>,
        describe: impl FnOnce(&mut Call),
    ) -> ClResult<T> {
        let (result, mut record) = self.time(api, call);
        match result {
            Ok(_) => describe(&mut record),
            Err(status) => record.status = status,
        }
        self.record(&record);
        result.map_err(|status| ClError { api, status })
    }

    fn query<T>(&self, api: Api, call: impl FnOnce() -> Result<T, i32>) -> ClResult<T> {
        self.cl(api, call, |_| {})
    }
}

type Handle = *mut std::ffi::c_void;
type Release = unsafe fn(Handle) -> Result<(), i32>;

/// The one reference to an OpenCL object.
struct Owned {
    handle: Handle,
    id: ObjectId,
    recorder: Rc<Recorder>,
    release: (Api, Release),
}

impl Owned {
    /// `create` must return a new reference, of the kind that `release` gives up.
    fn create(
        recorder: &Rc<Recorder>,
        (api, create): (Api, impl FnOnce() -> Result<Handle, i32>),
        release: (Api, Release),
        describe: impl FnOnce(Handle) -> Object,
    ) -> ClResult<Self> {
        let (result, mut call) = recorder.time(api, create);
        let handle = result.map_err(|status| {
            recorder.record(&Call { status, ..call.clone() });
            ClError { api, status }
        })?;
        let object = describe(handle);
        let id = recorder.encoder().object(object);
        (call.object, call.effect) = (Some(id), Effect::Creates(1));
        recorder.record(&call);
        Ok(Self { handle, id, recorder: recorder.clone(), release })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let (api, release) = self.release;
        // SAFETY: this holds the only reference, and the driver keeps what queued commands still use.
        let release = || unsafe { release(self.handle) };
        // A failure is in the record, and nothing more can be done about it.
        self.recorder
            .cl(api, release, |call| (call.object, call.effect) = (Some(self.id), Effect::Destroys))
            .ok();
    }
}

/// A string that a driver returned, without its terminator and padding.
fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_matches(|c: char| c == '\0' || c.is_whitespace()).into()
}

/// A number of 32 or 64 bits that a driver returned.
fn number_of(bytes: &[u8]) -> Option<u64> {
    let narrow = || bytes.try_into().ok().map(u32::from_ne_bytes).map(u64::from);
    bytes.try_into().ok().map(u64::from_ne_bytes).or_else(narrow)
}
