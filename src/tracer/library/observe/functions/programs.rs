//! Programs, kernels and launches.

use std::ffi::c_char;
use std::hash::{DefaultHasher, Hasher};

use crate::api::Api;
use crate::fixes::builds::{self, BUILD_FAILURES};
use crate::fixes::{Argument, Hazard, kernels, launches, programs, replacements};
use crate::observe::call::Call;
use crate::observe::callbacks;
use crate::observe::message::Fact;
use crate::sys::cl;
use crate::sys::handles::{Context, Device, Event, Kernel, Memory, Platform, Program, Queue};
use crate::sys::{Address, joined_texts, lock, read, slice, text};

/// Of a larger argument, only this much is recorded.
const VALUE_BYTES: usize = 64;

functions! { call, result, exported: true;
    26 CreateProgramWithSource clCreateProgramWithSource(
        context: Context, count: u32, strings: *const *const c_char, lengths: *const usize, status: *mut i32
    ) -> Program, status status,
        fixed programs::create_with_source,
        then {
            let source = joined_texts(count, strings, lengths);
            call.define_program(result, &source, &source);
        };
    27 CreateProgramWithBinary clCreateProgramWithBinary(
        context: Context, count: u32, devices: *const Device, lengths: *const usize,
        binaries: *const *const u8, statuses: Address, status: *mut i32
    ) -> Program, status status,
        fixed programs::create_with_binary,
        then { call.define_program(result, slice(read(binaries), read(lengths)), &[]) };
    97 CreateProgramWithBuiltInKernels clCreateProgramWithBuiltInKernels(
        context: Context, count: u32, devices: *const Device, names: *const c_char, status: *mut i32
    ) -> Program, status status,
        then { call.define_program(result, text(names), &[]) };
    138 CreateProgramWithIL clCreateProgramWithIL(
        context: Context, code: Address, bytes: usize, status: *mut i32
    ) -> Program, status status,
        then { call.define_program(result, slice(code as *const u8, bytes), &[]) };
    28 RetainProgram clRetainProgram(program: Program) -> i32,
        fixed programs::retain,
        then { call.count_reference(program.bits()) };
    29 ReleaseProgram clReleaseProgram(program: Program) -> i32,
        fixed programs::release,
        then { call.count_reference(program.bits()) };
    30 BuildProgram clBuildProgram(
        program: Program, count: u32, devices: *const Device, options: *const c_char, notify: Address,
        data: Address
    ) -> i32,
        fixed builds::build,
        before { callbacks::wrap_for_build(&mut notify, &mut data); },
        always {
            // SAFETY: `result` is the driver's verdict on the two.
            unsafe { call.define_build(program, options, result, notify != 0) };
        };
    98 CompileProgram clCompileProgram(
        program: Program, count: u32, devices: *const Device, options: *const c_char, header_count: u32,
        headers: *const Program, names: Address, notify: Address, data: Address
    ) -> i32,
        fixed replacements::compile,
        before { callbacks::wrap_for_build(&mut notify, &mut data); },
        always {
            // SAFETY: `result` is the driver's verdict on the two.
            unsafe { call.define_build(program, options, result, notify != 0) };
        };
    99 LinkProgram clLinkProgram(
        context: Context, count: u32, devices: *const Device, options: *const c_char, input_count: u32,
        inputs: *const Program, notify: Address, data: Address, status: *mut i32
    ) -> Program, status status,
        fixed programs::link,
        before { callbacks::wrap_for_build(&mut notify, &mut data); },
        always {
            if result != Program::NULL {
                // SAFETY: the driver has just made it.
                unsafe { call.define_program(result, &[], &[]) };
                // SAFETY: a driver makes a program only once it has accepted the inputs.
                for input in unsafe { slice(inputs, input_count as usize) } {
                    call.add(Fact::LinkedFrom { program: input.bits() });
                }
                // SAFETY: as above, and the driver has written the status.
                unsafe { call.define_build(result, options, read(status), notify != 0) };
            }
        };
    31 UnloadCompiler clUnloadCompiler() -> i32;
    100 UnloadPlatformCompiler clUnloadPlatformCompiler(platform: Platform) -> i32;
    32 GetProgramInfo clGetProgramInfo(
        program: Program, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32,
        fixed programs::get_info,
        before {
            if matches!(name, cl::PROGRAM_BINARY_SIZES | cl::PROGRAM_BINARIES) {
                call.api = Api::GetProgramBinary;
            }
        },
        then { call.subject(program.bits()) };
    33 GetProgramBuildInfo clGetProgramBuildInfo(
        program: Program, device: Device, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32,
        fixed programs::get_build_info;
    144 SetProgramReleaseCallback clSetProgramReleaseCallback(
        program: Program, notify: Address, data: Address
    ) -> i32,
        before {
            callbacks::wrap(&mut notify, &mut data);
            call.stop_holding_events();
        },
        then { call.note_hazard(Hazard::WatchesEnds) };
    145 SetProgramSpecializationConstant clSetProgramSpecializationConstant(
        program: Program, id: u32, bytes: usize, value: Address
    ) -> i32;

    34 CreateKernel clCreateKernel(
        program: Program, name: *const c_char, status: *mut i32
    ) -> Kernel, status status,
        fixed kernels::create,
        then { call.define_kernel(result, program, text(name)) };
    35 CreateKernelsInProgram clCreateKernelsInProgram(
        program: Program, room: u32, kernels: *mut Kernel, count_at: *mut u32
    ) -> i32,
        fixed kernels::create_all,
        before {
            let mut own_count = 0u32;
            if count_at.is_null() && !kernels.is_null() {
                count_at = &raw mut own_count;
            }
        },
        then {
            let names = call.layer.as_mut().and_then(|layer| layer.kernel_names.take());
            for (n, &kernel) in slice(kernels, room.min(read(count_at)) as usize).iter().enumerate() {
                match names.as_ref().and_then(|names| names.get(n)) {
                    Some(name) => call.define_kernel(kernel, program, name.to_bytes()),
                    None => call.define_kernel(kernel, program, &call.loader.ask(kernel).text(cl::KERNEL_FUNCTION_NAME)),
                }
            }
        };
    137 CloneKernel clCloneKernel(kernel: Kernel, status: *mut i32) -> Kernel, status status,
        fixed kernels::clone,
        then {
            let clone = call.loader.ask(result);
            call.subject(kernel.bits());
            let asked_of = call.layer.as_ref().and_then(|layer| layer.program_of(kernel));
            let program = asked_of.or_else(|| clone.number(cl::KERNEL_PROGRAM)).unwrap_or_default();
            call.define_kernel(result, program, &clone.text(cl::KERNEL_FUNCTION_NAME));
        };
    36 RetainKernel clRetainKernel(kernel: Kernel) -> i32,
        fixed kernels::retain,
        then { call.count_reference(kernel.bits()) };
    37 ReleaseKernel clReleaseKernel(kernel: Kernel) -> i32,
        fixed kernels::release,
        then { call.count_reference(kernel.bits()) };
    38 SetKernelArg clSetKernelArg(kernel: Kernel, index: u32, bytes: usize, value: Address) -> i32,
        then {
            let given = slice(value as *const u8, bytes);
            call.tell(|layer| layer.note_argument(kernel, index, |argument| argument.set(bytes, given)));
            call.add(Fact::Value { kernel: kernel.bits(), index, bytes: &given[..given.len().min(VALUE_BYTES)] });
        };
    134 SetKernelArgSVMPointer clSetKernelArgSVMPointer(kernel: Kernel, index: u32, value: Address) -> i32,
        then {
            call.tell(|layer| layer.note_argument(kernel, index, |argument| *argument = Argument::Shared(value)));
            call.add(Fact::Argument { kernel: kernel.bits(), index, value: value as u64 });
        };
    135 SetKernelExecInfo clSetKernelExecInfo(
        kernel: Kernel, name: u32, bytes: usize, value: Address
    ) -> i32,
        then { call.note_hazard(Hazard::KernelSettings(kernel)) };
    39 GetKernelInfo clGetKernelInfo(
        kernel: Kernel, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32,
        fixed kernels::get_info;
    101 GetKernelArgInfo clGetKernelArgInfo(
        kernel: Kernel, index: u32, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    40 GetKernelWorkGroupInfo clGetKernelWorkGroupInfo(
        kernel: Kernel, device: Device, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    142 GetKernelSubGroupInfo clGetKernelSubGroupInfo(
        kernel: Kernel, device: Device, name: u32, input_bytes: usize, input: Address, bytes: usize,
        value: Address, bytes_at: *mut usize
    ) -> i32;

    59 EnqueueNDRangeKernel clEnqueueNDRangeKernel(
        queue: Queue, kernel: Kernel, dims: u32, offset: *const usize, global: *const usize,
        local: *const usize, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        fixed launches::launch,
        then {
            let ours = call.layer.as_mut().and_then(|layer| layer.local_size.take());
            let local = ours.as_deref().map_or(local, |size| if size.is_empty() { std::ptr::null() } else { size.as_ptr() });
            call.shape(dims, offset, global, local);
            call.offer_launch(kernel);
        },
        always { call.subject(kernel.bits()); };
    60 EnqueueTask clEnqueueTask(
        queue: Queue, kernel: Kernel, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        fixed launches::task,
        then {
            call.add(Fact::Dimension { global: 1, local: 1, offset: 0 });
            call.offer_launch(kernel);
        },
        always { call.subject(kernel.bits()); };
    61 EnqueueNativeKernel clEnqueueNativeKernel(
        queue: Queue, function: Address, arguments: Address, bytes: usize, object_count: u32,
        objects: *const Memory, places: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event);
}

impl Call {
    /// # Safety
    /// The driver must have accepted the sizes.
    #[inline]
    pub unsafe fn shape(
        &mut self,
        dims: u32,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
    ) {
        for n in 0..dims.min(3) as usize {
            // SAFETY: the caller's promise.
            let size = |sizes| unsafe { slice(sizes, dims as usize) }.get(n).map_or(0, |&size| size as u64);
            self.add(Fact::Dimension { global: size(global), local: size(local), offset: size(offset) });
        }
    }

    unsafe fn define_program(&mut self, handle: Program, content: &[u8], source: &[u8]) {
        // SAFETY: the driver has just made the program.
        self.tell(|layer| unsafe { layer.note_program(handle) });
        let mut hasher = DefaultHasher::new();
        hasher.write(content);
        self.define(Fact::Program { handle: handle.bits(), digest: hasher.finish(), source });
    }

    /// The program that the driver knows in place of the program's own.
    fn target_of(&self, program: Program) -> Program {
        self.layer.as_ref().map_or(program, |layer| layer.target_of(program))
    }

    unsafe fn define_build(
        &mut self,
        program: Program,
        options: *const c_char,
        status: i32,
        may_go_on: bool,
    ) {
        lock(&self.process.known).kernels.remove(&program);
        // Asking for the log of a build that goes on in the background could wait for it.
        let has_log = if status == 0 { !may_go_on } else { BUILD_FAILURES.contains(&status) };
        // SAFETY: after those statuses the driver has accepted the program. No status tells a bad pointer to
        // options from a good one, so they are a C string or null.
        let (log, options) =
            unsafe { (has_log.then(|| self.loader.build_log(self.target_of(program))), text(options)) };
        if let Some(log) = self.layer.as_mut().and_then(|layer| layer.failed_log.take()) {
            self.add(Fact::ReplacementFailed { log: &log });
        }
        self.subject(program.bits());
        self.define(Fact::Build { options, log: &log.unwrap_or_default() });
    }

    unsafe fn define_kernel(&mut self, handle: Kernel, program: Program, name: &[u8]) {
        let known =
            lock(&self.process.known).kernels.get(&program).and_then(|names| names.get(name).copied());
        let (group_multiple, unwritten) = known.unwrap_or_else(|| {
            // SAFETY: the driver has just made the kernel.
            let traits =
                unsafe { (self.group_multiple(handle, program), self.unwritten_arguments(handle, program)) };
            lock(&self.process.known).kernels.entry(program).or_default().insert(name.into(), traits);
            traits
        });
        self.define(Fact::Kernel {
            handle: handle.bits(),
            program: program.bits(),
            group_multiple,
            unwritten,
            name,
        });
    }

    unsafe fn group_multiple(&self, kernel: Kernel, program: Program) -> u32 {
        // SAFETY: the kernel is alive, and keeps its program and that program's devices alive.
        unsafe {
            let devices = (program != Program::NULL)
                .then(|| self.loader.ask(self.target_of(program)).list(cl::PROGRAM_DEVICES));
            let ask = |device| {
                self.loader
                    .ask_work_group(kernel, device)
                    .number::<usize>(cl::KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
            };
            devices.into_iter().flatten().find_map(ask).map_or(0, |multiple| multiple as u32)
        }
    }

    /// Many drivers answer only for programs that were built with `-cl-kernel-arg-info`.
    unsafe fn unwritten_arguments(&self, kernel: Kernel, program: Program) -> u64 {
        // A loader offers the function even if its driver is too old to have it, and then crashes.
        // SAFETY: the kernel is alive, and keeps its program and that program's devices alive.
        let is_too_old = program == Program::NULL
            || unsafe {
                let devices = self.loader.ask(self.target_of(program)).list::<Device>(cl::PROGRAM_DEVICES);
                let mut versions =
                    devices.into_iter().map(|device| self.loader.ask(device).text(cl::DEVICE_VERSION));
                versions
                    .any(|version| version.starts_with(b"OpenCL 1.0") || version.starts_with(b"OpenCL 1.1"))
            };
        if is_too_old {
            return 0;
        }
        // SAFETY: the kernel is alive.
        let (count, argument) = unsafe {
            let count = self.loader.ask(kernel).number::<u32>(cl::KERNEL_NUM_ARGS).unwrap_or(0);
            (count, |index| self.loader.ask_argument(kernel, index))
        };
        let bit = |index| {
            let argument = argument(index);
            let is_unwritten = argument.number::<u32>(cl::KERNEL_ARG_ADDRESS_QUALIFIER)?
                == cl::KERNEL_ARG_ADDRESS_CONSTANT
                || argument.number::<u32>(cl::KERNEL_ARG_ACCESS_QUALIFIER)?
                    == cl::KERNEL_ARG_ACCESS_READ_ONLY
                || argument.number::<u64>(cl::KERNEL_ARG_TYPE_QUALIFIER)? & cl::KERNEL_ARG_TYPE_CONST != 0;
            Some(u64::from(is_unwritten) << index)
        };
        (0..count.min(u64::BITS)).map_while(bit).sum()
    }
}
