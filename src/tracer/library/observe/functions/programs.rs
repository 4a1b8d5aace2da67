//! Programs, kernels and launches.

use std::hash::{DefaultHasher, Hasher};

use crate::api::Api;
use crate::observe::call::Call;
use crate::observe::callbacks;
use crate::observe::message::Fact;
use crate::sys::cl;
use crate::sys::loader::{About, Detail};
use crate::sys::{Address, lock, read, slice, text};

/// The errors after which the arguments are known to be sound, and there is a log.
const BUILD_FAILURES: [i32; 3] =
    [cl::BUILD_PROGRAM_FAILURE, cl::COMPILE_PROGRAM_FAILURE, cl::LINK_PROGRAM_FAILURE];

functions! { call, result;
    26 CreateProgramWithSource clCreateProgramWithSource(
        context: Address, count: u32, strings: Address, lengths: Address, status: Address
    ) -> Address, status status,
        then {
            let lengths = slice::<usize>(lengths, count as usize);
            let mut source = Vec::new();
            for (n, &string) in slice::<Address>(strings, count as usize).iter().enumerate() {
                let length = lengths.get(n).filter(|&&length| length > 0);
                source.extend(length.map_or_else(|| text(string), |&length| slice(string, length)));
            }
            call.define_program(result, &source, &source);
        };
    27 CreateProgramWithBinary clCreateProgramWithBinary(
        context: Address, count: u32, devices: Address, lengths: Address, binaries: Address,
        statuses: Address, status: Address
    ) -> Address, status status,
        then { call.define_program(result, slice(read(binaries), read(lengths)), &[]) };
    97 CreateProgramWithBuiltInKernels clCreateProgramWithBuiltInKernels(
        context: Address, count: u32, devices: Address, names: Address, status: Address
    ) -> Address, status status,
        then { call.define_program(result, text(names), &[]) };
    138 CreateProgramWithIL clCreateProgramWithIL(
        context: Address, code: Address, bytes: usize, status: Address
    ) -> Address, status status,
        then { call.define_program(result, slice(code, bytes), &[]) };
    28 RetainProgram clRetainProgram(program: Address) -> i32, then { call.count_reference(program) };
    29 ReleaseProgram clReleaseProgram(program: Address) -> i32, then { call.count_reference(program) };
    30 BuildProgram clBuildProgram(
        program: Address, count: u32, devices: Address, options: Address, notify: Address, data: Address
    ) -> i32,
        before { callbacks::wrap(&mut notify, &mut data); },
        always { call.define_build(program, options, result, notify != 0); };
    98 CompileProgram clCompileProgram(
        program: Address, count: u32, devices: Address, options: Address, header_count: u32, headers: Address,
        names: Address, notify: Address, data: Address
    ) -> i32,
        before { callbacks::wrap(&mut notify, &mut data); },
        always { call.define_build(program, options, result, notify != 0); };
    99 LinkProgram clLinkProgram(
        context: Address, count: u32, devices: Address, options: Address, input_count: u32, inputs: Address,
        notify: Address, data: Address, status: Address
    ) -> Address, status status,
        before { callbacks::wrap(&mut notify, &mut data); },
        always {
            if result != 0 {
                call.define_program(result, &[], &[]);
                for &input in slice::<Address>(inputs, input_count as usize) {
                    call.add(Fact::LinkedFrom { program: input as u64 });
                }
                call.define_build(result, options, read(status), notify != 0);
            }
        };
    31 UnloadCompiler clUnloadCompiler() -> i32;
    100 UnloadPlatformCompiler clUnloadPlatformCompiler(platform: Address) -> i32;
    32 GetProgramInfo clGetProgramInfo(
        program: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32,
        before {
            if matches!(name, cl::PROGRAM_BINARY_SIZES | cl::PROGRAM_BINARIES) {
                call.api = Api::GetProgramBinary;
            }
        },
        then { call.subject(program) };
    33 GetProgramBuildInfo clGetProgramBuildInfo(
        program: Address, device: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    144 SetProgramReleaseCallback clSetProgramReleaseCallback(
        program: Address, notify: Address, data: Address
    ) -> i32,
        before { callbacks::wrap(&mut notify, &mut data); };
    145 SetProgramSpecializationConstant clSetProgramSpecializationConstant(
        program: Address, id: u32, bytes: usize, value: Address
    ) -> i32;

    34 CreateKernel clCreateKernel(
        program: Address, name: Address, status: Address
    ) -> Address, status status,
        then { call.define_kernel(result, program, text(name)) };
    35 CreateKernelsInProgram clCreateKernelsInProgram(
        program: Address, room: u32, kernels: Address, count_at: Address
    ) -> i32,
        before {
            let mut own_count = 0u32;
            if count_at == 0 && kernels != 0 {
                count_at = &raw mut own_count as Address;
            }
        },
        then {
            for &kernel in slice(kernels, room.min(read(count_at)) as usize) {
                call.define_kernel(kernel, program, &call.loader.ask(About::Kernel, kernel).text(cl::KERNEL_FUNCTION_NAME));
            }
        };
    137 CloneKernel clCloneKernel(kernel: Address, status: Address) -> Address, status status,
        then {
            let clone = call.loader.ask(About::Kernel, result);
            call.subject(kernel);
            call.define_kernel(result, clone.number(cl::KERNEL_PROGRAM).unwrap_or(0), &clone.text(cl::KERNEL_FUNCTION_NAME));
        };
    36 RetainKernel clRetainKernel(kernel: Address) -> i32, then { call.count_reference(kernel) };
    37 ReleaseKernel clReleaseKernel(kernel: Address) -> i32, then { call.count_reference(kernel) };
    38 SetKernelArg clSetKernelArg(kernel: Address, index: u32, bytes: usize, value: Address) -> i32,
        then {
            let value = if bytes == size_of::<Address>() { read::<Address>(value) } else { 0 };
            call.add(Fact::Argument { kernel: kernel as u64, index, value: value as u64 });
        };
    134 SetKernelArgSVMPointer clSetKernelArgSVMPointer(kernel: Address, index: u32, value: Address) -> i32,
        then { call.add(Fact::Argument { kernel: kernel as u64, index, value: value as u64 }) };
    135 SetKernelExecInfo clSetKernelExecInfo(
        kernel: Address, name: u32, bytes: usize, value: Address
    ) -> i32;
    39 GetKernelInfo clGetKernelInfo(
        kernel: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    101 GetKernelArgInfo clGetKernelArgInfo(
        kernel: Address, index: u32, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    40 GetKernelWorkGroupInfo clGetKernelWorkGroupInfo(
        kernel: Address, device: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    142 GetKernelSubGroupInfo clGetKernelSubGroupInfo(
        kernel: Address, device: Address, name: u32, input_bytes: usize, input: Address, bytes: usize,
        value: Address, bytes_at: Address
    ) -> i32;

    59 EnqueueNDRangeKernel clEnqueueNDRangeKernel(
        queue: Address, kernel: Address, dims: u32, offset: Address, global: Address, local: Address,
        count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then {
            for n in 0..dims.min(3) as usize {
                let size = |sizes| slice::<usize>(sizes, dims as usize).get(n).map_or(0, |&size| size as u64);
                call.add(Fact::Dimension { global: size(global), local: size(local), offset: size(offset) });
            }
        },
        always { call.subject(kernel); };
    60 EnqueueTask clEnqueueTask(
        queue: Address, kernel: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event),
        then { call.add(Fact::Dimension { global: 1, local: 1, offset: 0 }) },
        always { call.subject(kernel); };
    61 EnqueueNativeKernel clEnqueueNativeKernel(
        queue: Address, function: Address, arguments: Address, bytes: usize, object_count: u32,
        objects: Address, places: Address, count: u32, list: Address, event: Address
    ) -> i32, command(queue, count, list, event);
}

impl Call {
    fn define_program(&mut self, handle: Address, content: &[u8], source: &[u8]) {
        let mut hasher = DefaultHasher::new();
        hasher.write(content);
        self.define(Fact::Program { handle: handle as u64, digest: hasher.finish(), source });
    }

    unsafe fn define_build(&mut self, program: Address, options: Address, status: i32, may_go_on: bool) {
        lock(&self.process.known).kernels.remove(&program);
        // Asking for the log of a build that goes on in the background could wait for it.
        let has_log = if status == 0 { !may_go_on } else { BUILD_FAILURES.contains(&status) };
        // SAFETY: a program that has a log is sound, and the options are a C string or null.
        let (log, options) = unsafe {
            let devices = has_log.then(|| self.loader.ask(About::Program, program).list(cl::PROGRAM_DEVICES));
            let log_of =
                |device| self.loader.ask_detail(program, Detail::Build(device)).text(cl::PROGRAM_BUILD_LOG);
            (
                devices.into_iter().flatten().map(log_of).find(|log| !log.trim_ascii().is_empty()),
                text(options),
            )
        };
        self.subject(program);
        self.define(Fact::Build { options, log: &log.unwrap_or_default() });
    }

    unsafe fn define_kernel(&mut self, handle: Address, program: Address, name: &[u8]) {
        let known =
            lock(&self.process.known).kernels.get(&program).and_then(|names| names.get(name).copied());
        let (group_multiple, unwritten) = known.unwrap_or_else(|| {
            // SAFETY: the driver has just made the kernel.
            let traits = unsafe { (self.group_multiple(handle, program), self.unwritten_arguments(handle)) };
            lock(&self.process.known).kernels.entry(program).or_default().insert(name.into(), traits);
            traits
        });
        self.define(Fact::Kernel {
            handle: handle as u64,
            program: program as u64,
            group_multiple,
            unwritten,
            name,
        });
    }

    unsafe fn group_multiple(&self, kernel: Address, program: Address) -> u32 {
        // SAFETY: the kernel is alive, and keeps its program and that program's devices alive.
        unsafe {
            let devices =
                (program != 0).then(|| self.loader.ask(About::Program, program).list(cl::PROGRAM_DEVICES));
            let ask = |device| {
                self.loader
                    .ask_detail(kernel, Detail::WorkGroup(device))
                    .number::<usize>(cl::KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
            };
            devices.into_iter().flatten().find_map(ask).map_or(0, |multiple| multiple as u32)
        }
    }

    /// Many drivers answer only for programs that were built with `-cl-kernel-arg-info`.
    unsafe fn unwritten_arguments(&self, kernel: Address) -> u64 {
        // SAFETY: the kernel is alive.
        let (count, argument) = unsafe {
            let count =
                self.loader.ask(About::Kernel, kernel).number::<u32>(cl::KERNEL_NUM_ARGS).unwrap_or(0);
            (count, |index| self.loader.ask_detail(kernel, Detail::Argument(index)))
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
