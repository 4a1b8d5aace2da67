//! A context whose calls are not recorded, and what a compiler says about a program.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use cl3::{context, kernel, program};

use super::{ClError, ClResult, Device, Handle, Release, number_of, text_of};
use crate::ops::user::{Branches, Description, Parameter, Space, with_places};
use crate::record::Api;

/// The one reference to an object.
pub(super) struct Held {
    pub handle: Handle,
    release: Release,
}

impl Held {
    pub fn new(api: Api, made: Result<Handle, i32>, release: Release) -> ClResult<Self> {
        checked(api, made).map(|handle| Self { handle, release })
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // SAFETY: this holds the only reference, and the driver keeps what queued commands still use.
        unsafe { (self.release)(self.handle) }.ok();
    }
}

pub(super) fn checked<T>(api: Api, result: Result<T, i32>) -> ClResult<T> {
    result.map_err(|status| ClError { api, status })
}

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("it does not build:\n{0}")]
    Refused(String),
    #[error("its program has no kernel `{0}`")]
    NoKernel(String),
    #[error(transparent)]
    Driver(#[from] ClError),
}

pub struct BareContext {
    pub(super) context: Held,
    pub(super) device: Handle,
    pub(super) has_opencl_1_2: bool,
}

pub struct BareProgram {
    program: Held,
    device: Handle,
}

pub struct BareKernel {
    pub(super) kernel: Held,
    device: Handle,
}

impl BareContext {
    pub fn new(device: &Device) -> ClResult<Self> {
        let properties = [context::CL_CONTEXT_PLATFORM, device.platform as _, 0];
        let made = context::create_context(&[device.handle], properties.as_ptr(), None, null_mut());
        Ok(Self {
            context: Held::new(Api::CreateContext, made, context::release_context)?,
            device: device.handle,
            has_opencl_1_2: device.abilities.has_opencl_1_2,
        })
    }

    pub fn build(&self, source: &str, options: &str) -> Result<BareProgram, BuildError> {
        let options =
            CString::new(options).map_err(|_| BuildError::Refused("its options hold a zero byte".into()))?;
        let made = program::create_program_with_source(self.context.handle, &[source]);
        let program = Held::new(Api::CreateProgramWithSource, made, program::release_program)?;
        if let Err(status) =
            program::build_program(program.handle, &[self.device], &options, None, null_mut())
        {
            let log =
                program::get_program_build_data(program.handle, self.device, program::CL_PROGRAM_BUILD_LOG);
            let log = log.map(|log| with_places(&text_of(&log), source)).ok().filter(|log| !log.is_empty());
            return Err(BuildError::Refused(log.unwrap_or(crate::record::status_name(status).to_string())));
        }
        Ok(BareProgram { program, device: self.device })
    }

    /// Builds a program in order to learn its kernels, their signatures, and the branches that it takes.
    pub fn describe(&self, source: &str, options: &str) -> Result<Description, BuildError> {
        let probe = Branches::probe(source);
        // Compilers of OpenCL 1.1 do not know that option. Only the source as it is gives the user's lines in a log.
        let built = self.build(&probe, &format!("{options} -cl-kernel-arg-info")).or_else(|_| {
            self.build(source, options)?;
            self.build(&probe, options)
        })?;
        let (mut kept, mut kernels) = (Vec::new(), Vec::new());
        for handle in
            checked(Api::CreateKernelsInProgram, kernel::create_kernels_in_program(built.program.handle))?
        {
            let kernel =
                BareKernel { kernel: Held { handle, release: kernel::release_kernel }, device: self.device };
            let name = name_of(&checked(
                Api::GetKernelInfo,
                kernel::get_kernel_data(handle, kernel::CL_KERNEL_FUNCTION_NAME),
            )?);
            match Branches::stretch_of(&name) {
                Some(stretch) => kept.push(stretch),
                None => kernels.push((name, if self.has_opencl_1_2 { kernel.parameters() } else { None })),
            }
        }
        Ok(Description { options: options.into(), branches: Branches::new(source, &kept), kernels })
    }
}

impl BareProgram {
    pub fn kernel(&self, name: &str) -> Result<BareKernel, BuildError> {
        let absent = || BuildError::NoKernel(name.into());
        match kernel::create_kernel(self.program.handle, &CString::new(name).map_err(|_| absent())?) {
            Err(opencl3::error_codes::CL_INVALID_KERNEL_NAME) => Err(absent()),
            made => Ok(BareKernel {
                kernel: Held::new(Api::CreateKernel, made, kernel::release_kernel)?,
                device: self.device,
            }),
        }
    }
}

impl BareKernel {
    fn parameters(&self) -> Option<Vec<Parameter>> {
        let count =
            number_of(&kernel::get_kernel_data(self.kernel.handle, kernel::CL_KERNEL_NUM_ARGS).ok()?)?;
        (0..count as u32).map(|index| self.parameter(index)).collect()
    }

    fn parameter(&self, index: u32) -> Option<Parameter> {
        use kernel::*;
        let data = |name| get_kernel_arg_data(self.kernel.handle, index, name).ok();
        let number = |name| number_of(&data(name)?);
        let space = match number(CL_KERNEL_ARG_ADDRESS_QUALIFIER)? as u32 {
            CL_KERNEL_ARG_ADDRESS_GLOBAL => Space::Global,
            CL_KERNEL_ARG_ADDRESS_CONSTANT => Space::Constant,
            CL_KERNEL_ARG_ADDRESS_LOCAL => Space::Local,
            _ => Space::Private,
        };
        let is_const = number(CL_KERNEL_ARG_TYPE_QUALIFIER)? & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
        let is_only_read =
            number(CL_KERNEL_ARG_ACCESS_QUALIFIER)? == u64::from(CL_KERNEL_ARG_ACCESS_READ_ONLY);
        Some(Parameter {
            name: name_of(&data(CL_KERNEL_ARG_NAME)?),
            type_name: text_of(&data(CL_KERNEL_ARG_TYPE_NAME)?),
            space,
            is_read_only: is_const || is_only_read || space == Space::Constant,
        })
    }

    pub fn groups(&self) -> Groups {
        use kernel::*;
        let data =
            |name| get_kernel_work_group_data(self.kernel.handle, self.device, name).unwrap_or_default();
        Groups {
            largest: number_of(&data(CL_KERNEL_WORK_GROUP_SIZE)).unwrap_or(1) as usize,
            is_required: data(CL_KERNEL_COMPILE_WORK_GROUP_SIZE).iter().any(|&byte| byte != 0),
            // NVIDIA counts one byte for a kernel that has none.
            share_memory: number_of(&data(CL_KERNEL_LOCAL_MEM_SIZE)).is_some_and(|bytes| bytes > 1),
        }
    }
}

/// What a kernel asks of its work-groups.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Groups {
    pub largest: usize,
    pub is_required: bool,
    pub share_memory: bool,
}

/// PoCL renames whatever has the name of a built-in, such as `step`.
fn name_of(bytes: &[u8]) -> String {
    text_of(bytes).trim_start_matches("_cl_").into()
}

pub(super) fn or_null<T>(list: &[T]) -> *const T {
    if list.is_empty() { null() } else { list.as_ptr() }
}
