//! Programs and kernel objects.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::CString;
use std::hash::BuildHasher;
use std::ptr;
use std::rc::Rc;

use opencl3::error_codes::{CL_INVALID_BUILD_OPTIONS, CL_INVALID_KERNEL_NAME};
use opencl3::kernel::*;
use opencl3::program::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Buffer, ClError, ClResult, Context, Handle, Owned, Sampler, text_of};
use crate::record::{Api, Build, Call, Object, ObjectId, ProgramOrigin};

#[derive(Clone, Copy, Hash)]
pub enum ProgramInput<'a> {
    Source(&'a str),
    Binary(&'a [u8]),
}

pub struct Program {
    owned: Owned,
    context: Rc<Context>,
    /// Each kernel's preferred work-group multiple, once it has been asked for.
    multiples: RefCell<HashMap<String, u32>>,
}

impl Program {
    pub fn new(context: &Rc<Context>, input: ProgramInput) -> ClResult<Rc<Self>> {
        let (recorder, handle) = (context.recorder(), context.owned.handle);
        let (api, origin, source) = match input {
            ProgramInput::Source(text) => (Api::CreateProgramWithSource, ProgramOrigin::Source, Some(text)),
            ProgramInput::Binary(_) => (Api::CreateProgramWithBinary, ProgramOrigin::Binary, None),
        };
        let create = || match input {
            ProgramInput::Source(text) => create_program_with_source(handle, &[text]),
            // SAFETY: the device is the context's own.
            ProgramInput::Binary(bytes) => unsafe {
                create_program_with_binary(handle, &[context.device.handle], &[bytes])
            },
        };
        let owned = Owned::create(recorder, (api, create), (Api::ReleaseProgram, release_program), |_| {
            Object::Program {
                origin,
                source: source.map(|text| recorder.encoder().text(text)),
                digest: rustc_hash::FxBuildHasher.hash_one(input),
            }
        })?;
        Ok(Rc::new(Self { owned, context: context.clone(), multiples: RefCell::default() }))
    }

    /// A failure comes with the compiler's log.
    pub fn build(&self, options: &str) -> Result<(), (ClError, String)> {
        let (recorder, api) = (&self.owned.recorder, Api::BuildProgram);
        let (program, device) = (self.owned.handle, self.context.device.handle);
        let terminated = CString::new(options)
            .map_err(|_| (ClError { api, status: CL_INVALID_BUILD_OPTIONS }, String::new()))?;
        let (result, call) =
            recorder.time(api, || build_program(program, &[device], &terminated, None, ptr::null_mut()));
        let (log, query) = recorder
            .time(Api::GetProgramBuildInfo, || get_program_build_data(program, device, CL_PROGRAM_BUILD_LOG));
        let log = text_of(&log.unwrap_or_default());
        let mut encoder = recorder.encoder();
        let details =
            Build { options: encoder.text(options), log: (!log.is_empty()).then(|| encoder.text(&log)) };
        encoder.build(details);
        encoder.call(&Call { object: Some(self.owned.id), status: result.err().unwrap_or(0), ..call });
        encoder.call(&query);
        result.map_err(|status| (ClError { api, status }, log))
    }

    pub fn binary(&self) -> ClResult<Vec<u8>> {
        let ask = || get_program_info(self.owned.handle, CL_PROGRAM_BINARIES);
        let binaries =
            self.owned.recorder.cl(Api::GetProgramBinary, ask, |call| call.object = Some(self.owned.id))?;
        Ok(Vec::<Vec<u8>>::from(binaries).pop().unwrap_or_default())
    }
}

/// A kernel argument.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Buffer { buffer: &'a Buffer, written: bool },
    Value(&'a [u8]),
    Local(usize),
    Sampler(&'a Sampler),
}

/// What an argument was last set to.
#[derive(PartialEq)]
enum Bound {
    Buffer(ObjectId),
    Value(SmallVec<[u8; 16]>),
    Local(usize),
    Sampler(Handle),
}

/// What the driver says about a compiled kernel. What it would not say is None.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct KernelLimits {
    pub arguments: Option<u64>,
    pub private_bytes: Option<u64>,
    /// With that of the arguments that have been set.
    pub local_bytes: Option<u64>,
    pub group_multiple: Option<u64>,
    pub most_group: Option<u64>,
}

pub struct Kernel {
    pub(super) owned: Owned,
    device: Handle,
    bound: Vec<Option<Bound>>,
}

impl Kernel {
    pub fn new(program: &Program, name: &str) -> ClResult<Self> {
        let (recorder, api) = (&program.owned.recorder, Api::CreateKernel);
        let terminated = CString::new(name).map_err(|_| ClError { api, status: CL_INVALID_KERNEL_NAME })?;
        let create = || create_kernel(program.owned.handle, &terminated);
        let mut query = None;
        let owned = Owned::create(recorder, (api, create), (Api::ReleaseKernel, release_kernel), |kernel| {
            let known = program.multiples.borrow().get(name).copied();
            let group_multiple = known.unwrap_or_else(|| {
                let (device, what) =
                    (program.context.device.handle, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
                let (answer, call) = recorder
                    .time(Api::GetKernelWorkGroupInfo, || get_kernel_work_group_info(kernel, device, what));
                query = Some(call);
                let multiple = answer.map_or(0, |multiple| usize::from(multiple) as u32);
                program.multiples.borrow_mut().insert(name.into(), multiple);
                multiple
            });
            Object::Kernel { program: program.owned.id, name: recorder.encoder().text(name), group_multiple }
        })?;
        // The query came after the creation, so its record does too.
        if let Some(query) = query {
            recorder.record(&query);
        }
        Ok(Self { owned, device: program.context.device.handle, bound: Vec::new() })
    }

    pub fn limits(&self) -> KernelLimits {
        let (recorder, kernel) = (&self.owned.recorder, self.owned.handle);
        let ask = |what| {
            let bytes = recorder
                .query(Api::GetKernelWorkGroupInfo, || get_kernel_work_group_data(kernel, self.device, what));
            super::number_of(&bytes.ok()?)
        };
        let arguments = recorder.query(Api::GetKernelInfo, || get_kernel_data(kernel, CL_KERNEL_NUM_ARGS));
        KernelLimits {
            arguments: arguments.ok().and_then(|bytes| super::number_of(&bytes)),
            private_bytes: ask(CL_KERNEL_PRIVATE_MEM_SIZE),
            local_bytes: ask(CL_KERNEL_LOCAL_MEM_SIZE),
            group_multiple: ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
            most_group: ask(CL_KERNEL_WORK_GROUP_SIZE),
        }
    }

    /// It can be far below the device's, if the kernel needs many registers.
    pub fn most_group(&self) -> Option<usize> {
        let ask = || get_kernel_work_group_data(self.owned.handle, self.device, CL_KERNEL_WORK_GROUP_SIZE);
        super::number_of(&self.owned.recorder.query(Api::GetKernelWorkGroupInfo, ask).ok()?)
            .map(|most| most as usize)
    }

    /// How many arguments were set before the first that the driver refused.
    pub fn bound_count(&self) -> usize {
        self.bound.iter().take_while(|bound| bound.is_some()).count()
    }

    /// Sets the arguments that differ from the last launch's.
    pub(super) fn bind(&mut self, arguments: &[Binding]) -> ClResult<()> {
        self.bound.resize_with(arguments.len(), || None);
        for (index, (argument, bound)) in arguments.iter().zip(&mut self.bound).enumerate() {
            let (wanted, size, value) = match *argument {
                Binding::Buffer { buffer: Buffer { owned, .. }, .. } => {
                    (Bound::Buffer(owned.id), size_of_val(&owned.handle), (&raw const owned.handle).cast())
                }
                Binding::Value(bytes) => (Bound::Value(bytes.into()), bytes.len(), bytes.as_ptr().cast()),
                Binding::Local(bytes) => (Bound::Local(bytes), bytes, ptr::null()),
                Binding::Sampler(Sampler { handle, .. }) => {
                    (Bound::Sampler(*handle), size_of_val(handle), ptr::from_ref(handle).cast())
                }
            };
            if bound.as_ref() != Some(&wanted) {
                // SAFETY: `value` is null or points to `size` bytes, which the driver copies and checks
                // against the kernel.
                let set = || unsafe { set_kernel_arg(self.owned.handle, index as u32, size, value) };
                self.owned.recorder.query(Api::SetKernelArg, set)?;
                *bound = Some(wanted);
            }
        }
        Ok(())
    }
}
