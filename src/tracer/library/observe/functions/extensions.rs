//! The functions of extensions, which a program asks a platform for by name.
//!
//! We record command buffers and Intel's unified shared memory. Of any other function the launcher is told only
//! that the program has it.

use std::ffi::c_char;

use super::Function;
use crate::fixes::Hazard;
use crate::observe::call::Call;
use crate::observe::loaders;
use crate::observe::message::Fact;
use crate::sys::handles::{CommandBuffer, Context, Device, Event, Kernel, Platform, Queue};
use crate::sys::loader::Loader;
use crate::sys::{Address, cl, lock, read, text};

/// `cl_khr_command_buffer` is provisional. These are the versions whose signatures we know, 0.9.0 to 0.9.7.
const COMMAND_BUFFER_VERSIONS: std::ops::RangeInclusive<u32> = 9 << 12..=(9 << 12 | 7);

// Their places follow those of the dispatch table.
functions! { call, result, exported: false;
    149 CreateCommandBufferKHR clCreateCommandBufferKHR(
        count: u32, queues: *const Queue, properties: Address, status: *mut i32
    ) -> CommandBuffer, status status,
        then {
            lock(&call.process.known).command_buffers.insert(result, read(queues));
            call.define(Fact::CommandBuffer { handle: result.bits() });
        };
    150 RetainCommandBufferKHR clRetainCommandBufferKHR(buffer: CommandBuffer) -> i32;
    151 ReleaseCommandBufferKHR clReleaseCommandBufferKHR(buffer: CommandBuffer) -> i32;
    152 FinalizeCommandBufferKHR clFinalizeCommandBufferKHR(buffer: CommandBuffer) -> i32;
    153 EnqueueCommandBufferKHR clEnqueueCommandBufferKHR(
        queue_count: u32, queues: *const Queue, buffer: CommandBuffer, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event),
        before {
            let own = lock(&call.process.known).command_buffers.get(&buffer).copied().unwrap_or_default();
            // SAFETY: a driver cannot judge the list without reading it either.
            let queue = if queue_count > 0 { unsafe { read(queues) } } else { own };
        },
        then { call.add(Fact::Runs { buffer: buffer.bits() }) };
    154 CommandNDRangeKernelKHR clCommandNDRangeKernelKHR(
        buffer: CommandBuffer, queue: Queue, properties: Address, kernel: Kernel, dims: u32,
        offset: *const usize, global: *const usize, local: *const usize, count: u32, points: Address,
        point_at: Address, handle_at: Address
    ) -> i32,
        then {
            call.subject(kernel.bits());
            call.shape(dims, offset, global, local);
            call.records_into(buffer);
        };

    // Later versions gave each of the rest one more argument. We read only the first, and pass on as many words
    // as the longer form has. For an older driver the last is a register or a word of the caller's frame, which
    // it ignores.
    155 CommandBarrierWithWaitListKHR clCommandBarrierWithWaitListKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize
    ) -> i32;
    156 CommandCopyBufferKHR clCommandCopyBufferKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize, j: usize, k: usize
    ) -> i32, then { call.records_into(buffer) };
    157 CommandCopyBufferRectKHR clCommandCopyBufferRectKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize, j: usize, k: usize, l: usize, m: usize, n: usize, o: usize
    ) -> i32, then { call.records_into(buffer) };
    158 CommandCopyBufferToImageKHR clCommandCopyBufferToImageKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize, j: usize, k: usize
    ) -> i32, then { call.records_into(buffer) };
    159 CommandCopyImageKHR clCommandCopyImageKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize, j: usize, k: usize
    ) -> i32, then { call.records_into(buffer) };
    160 CommandCopyImageToBufferKHR clCommandCopyImageToBufferKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize, j: usize, k: usize
    ) -> i32, then { call.records_into(buffer) };
    161 CommandFillBufferKHR clCommandFillBufferKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize, j: usize, k: usize
    ) -> i32, then { call.records_into(buffer) };
    162 CommandFillImageKHR clCommandFillImageKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize, j: usize
    ) -> i32, then { call.records_into(buffer) };
    163 CommandSVMMemcpyKHR clCommandSVMMemcpyKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize
    ) -> i32, then { call.records_into(buffer) };
    164 CommandSVMMemFillKHR clCommandSVMMemFillKHR(
        buffer: CommandBuffer, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize,
        i: usize, j: usize
    ) -> i32, then { call.records_into(buffer) };

    165 HostMemAllocINTEL clHostMemAllocINTEL(
        context: Context, properties: Address, bytes: usize, alignment: u32, status: *mut i32
    ) -> Address, status status,
        then { call.define_buffer(result as u64, cl::MEM_ALLOC_HOST_PTR, bytes, 0) };
    166 DeviceMemAllocINTEL clDeviceMemAllocINTEL(
        context: Context, device: Device, properties: Address, bytes: usize, alignment: u32, status: *mut i32
    ) -> Address, status status,
        then {
            call.define_buffer(result as u64, 0, bytes, 0);
            call.process.host_memory.note_devices_own(result, bytes);
        };
    167 SharedMemAllocINTEL clSharedMemAllocINTEL(
        context: Context, device: Device, properties: Address, bytes: usize, alignment: u32, status: *mut i32
    ) -> Address, status status,
        then {
            call.define_buffer(result as u64, 0, bytes, 0);
            // The host may read it, but that would move it.
            call.process.host_memory.note_devices_own(result, bytes);
        };
    168 MemFreeINTEL clMemFreeINTEL(context: Context, address: Address) -> i32,
        before { call.process.host_memory.note_freed(address); },
        then { call.count_reference(address as u64) };
    169 MemBlockingFreeINTEL clMemBlockingFreeINTEL(context: Context, address: Address) -> i32,
        before { call.process.host_memory.note_freed(address); },
        then { call.count_reference(address as u64) };
    170 GetMemAllocInfoINTEL clGetMemAllocInfoINTEL(
        context: Context, address: Address, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    171 SetKernelArgMemPointerINTEL clSetKernelArgMemPointerINTEL(kernel: Kernel, index: u32, value: Address) -> i32,
        then { call.add(Fact::Argument { kernel: kernel.bits(), index, value: value as u64 }) };
    172 EnqueueMemcpyINTEL clEnqueueMemcpyINTEL(
        queue: Queue, blocking: u32, to: Address, from: Address, bytes: usize, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy_shared(from, to, bytes, blocking) };
    173 EnqueueMemFillINTEL clEnqueueMemFillINTEL(
        queue: Queue, to: Address, pattern: Address, pattern_bytes: usize, bytes: usize, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, to, bytes) };
    174 EnqueueMemsetINTEL clEnqueueMemsetINTEL(
        queue: Queue, to: Address, value: i32, bytes: usize, count: u32, list: *const Event, event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.copy(0, to, bytes) };
    175 EnqueueMigrateMemINTEL clEnqueueMigrateMemINTEL(
        queue: Queue, address: Address, bytes: usize, flags: u64, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event),
        then { call.migrate(&[address], flags) };
    176 EnqueueMemAdviseINTEL clEnqueueMemAdviseINTEL(
        queue: Queue, address: Address, bytes: usize, advice: u32, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32, command(queue, count, list, event);
}

/// A `cl_name_version`.
#[derive(Clone, Copy)]
#[repr(C)]
struct NameVersion(u32, [u8; 64]);

impl Default for NameVersion {
    fn default() -> Self {
        Self(0, [0; 64])
    }
}

/// # Safety
/// The platform must be one that a driver has accepted.
unsafe fn has_known_command_buffers(loader: &Loader, platform: Platform) -> bool {
    let mut versions = Vec::new();
    // SAFETY: the caller's promise, and the platform has given us the devices.
    unsafe {
        for device in loader.devices_of(platform) {
            let extensions = loader.ask(device).list::<NameVersion>(cl::DEVICE_EXTENSIONS_WITH_VERSION);
            let found = extensions.iter().find(|it| it.1.starts_with(b"cl_khr_command_buffer\0"));
            versions.extend(found.map(|it| it.0));
        }
    }
    !versions.is_empty() && versions.iter().all(|version| COMMAND_BUFFER_VERSIONS.contains(version))
}

impl Call {
    fn records_into(&mut self, buffer: CommandBuffer) {
        self.define(Fact::RecordedInto { buffer: buffer.bits() });
    }

    /// What the program is to get for the function `name`, which the driver has found at `real`. `look_up` asks
    /// the driver for another. The platform is null if the program has named none.
    ///
    /// # Safety
    /// The driver must have accepted the platform and the name.
    pub unsafe fn offer_extension(
        &mut self,
        platform: Platform,
        name: *const c_char,
        real: Address,
        look_up: impl Fn(*const c_char) -> Address,
    ) -> Address {
        if real == 0 {
            return 0;
        }
        // SAFETY: the caller's promise.
        let name = unsafe { text(name) };
        if super::named(name).is_none() && !name.starts_with(b"clGet") && !name.starts_with(b"clIcd") {
            self.note_hazard(Hazard::UnknownFunction);
        }
        let stand_in = |loader: &Loader, function: &Function| {
            let entry = loaders::entry(loader, function).filter(|_| loader.functions[function.place] == real);
            entry.filter(|&entry| entry != real)
        };
        let ours = match (super::named(name), FUNCTIONS.iter().find(|it| it.name.to_bytes() == name)) {
            // Where the loader gives another address than it exports, that is our layer's or leads to it.
            (Some(function), _) => return stand_in(self.loader, function).unwrap_or(real),
            (_, Some(function)) => {
                // SAFETY: the caller's promise.
                unsafe { self.extended_loader(platform, look_up) }.and_then(|it| stand_in(it, function))
            }
            _ => None,
        };
        if ours.is_none() {
            self.define(Fact::Extension { name });
        }
        ours.unwrap_or(real)
    }

    /// The call's loader, with a platform's functions added to its table.
    unsafe fn extended_loader(
        &self,
        platform: Platform,
        look_up: impl Fn(*const c_char) -> Address,
    ) -> Option<&'static Loader> {
        let key = (self.loader.number, platform);
        if let Some(&known) = lock(&self.process.known).extended_loaders.get(&key) {
            return known;
        }
        // SAFETY: the caller's promise.
        let has_buffers =
            platform != Platform::NULL && unsafe { has_known_command_buffers(self.loader, platform) };
        let mut table = self.loader.functions;
        for function in FUNCTIONS {
            if has_buffers || function.name.to_bytes().ends_with(b"INTEL") {
                table[function.place] = look_up(function.name.as_ptr());
            }
        }
        let loader = Loader::add(table);
        lock(&self.process.known).extended_loaders.insert(key, loader);
        loader
    }
}
