//! The OpenCL functions that we call ourselves, beyond queries.

use std::ffi::c_char;
use std::mem::transmute;

use super::handles::{Context, Device, Event, Kernel, Memory, Program, Queue};
use super::loader::Loader;
use super::{Address, cl};

/// An origin or a region.
pub type Triple = [usize; 3];

pub trait Outcome {
    /// What a function returns that the program's loader does not have.
    const ABSENT: Self;

    fn status(&self) -> i32 {
        0
    }
}

impl Outcome for i32 {
    const ABSENT: Self = cl::INVALID_OPERATION;

    fn status(&self) -> i32 {
        *self
    }
}

macro_rules! outcomes {
    ($($type:ty = $absent:expr),*) => {$(
        impl Outcome for $type {
            const ABSENT: Self = $absent;
        }
    )*};
}

outcomes!(() = (), Address = 0, Context = Self::NULL, Queue = Self::NULL, Memory = Self::NULL);
outcomes!(super::handles::CommandBuffer = Self::NULL, super::handles::Sampler = Self::NULL);
outcomes!(Program = Self::NULL, Kernel = Self::NULL, Event = Self::NULL);

macro_rules! calls {
    ($($place:literal $name:ident($($arg:ident: $type:ty),*) -> $return:ty;)*) => {
        /// # Safety
        /// Each is safe to call where the OpenCL function of that name is.
        #[allow(clippy::too_many_arguments)]
        impl Loader {
            $(pub unsafe fn $name(&self, $($arg: $type),*) -> $return {
                type Function = Option<unsafe extern "C" fn($($type),*) -> $return>;
                // SAFETY: the function at this place has this signature, which a test checks.
                match unsafe { transmute::<Address, Function>(self.functions[$place]) } {
                    // SAFETY: the caller's promise.
                    Some(function) => unsafe { function($($arg),*) },
                    None => Outcome::ABSENT,
                }
            })*
        }

        /// Each one's place, its name, and the types of its result and its arguments.
        #[cfg(test)]
        pub const ALL: &[(usize, &str, &[&str])] =
            &[$(($place, stringify!($name), &[stringify!($return), $(stringify!($type)),*])),*];
    };
}

calls! {
    4 create_context(
        properties: Address, count: u32, devices: *const Device, notify: Address, data: Address, status: *mut i32
    ) -> Context;
    5 create_context_from_type(
        properties: Address, kind: u64, notify: Address, data: Address, status: *mut i32
    ) -> Context;
    6 retain_context(context: Context) -> i32;
    7 release_context(context: Context) -> i32;
    9 create_command_queue(context: Context, device: Device, bits: u64, status: *mut i32) -> Queue;
    123 create_command_queue_with_properties(
        context: Context, device: Device, properties: *const u64, status: *mut i32
    ) -> Queue;
    10 retain_command_queue(queue: Queue) -> i32;
    11 release_command_queue(queue: Queue) -> i32;

    14 create_buffer(context: Context, flags: u64, bytes: usize, host: Address, status: *mut i32) -> Memory;
    96 create_image(
        context: Context, flags: u64, format: Address, description: Address, host: Address, status: *mut i32
    ) -> Memory;
    17 retain_mem_object(memory: Memory) -> i32;
    18 release_mem_object(memory: Memory) -> i32;
    48 enqueue_read_buffer(
        queue: Queue, buffer: Memory, blocking: u32, offset: usize, bytes: usize, host: Address, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32;
    50 enqueue_copy_buffer(
        queue: Queue, from: Memory, to: Memory, from_offset: usize, to_offset: usize, bytes: usize, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32;
    54 enqueue_copy_image_to_buffer(
        queue: Queue, from: Memory, to: Memory, origin: *const Triple, region: *const Triple, offset: usize,
        count: u32, list: *const Event, event: *mut Event
    ) -> i32;
    51 enqueue_read_image(
        queue: Queue, image: Memory, blocking: u32, origin: *const Triple, region: *const Triple, row_pitch: usize,
        slice_pitch: usize, host: Address, count: u32, list: *const Event, event: *mut Event
    ) -> i32;
    129 enqueue_svm_memcpy(
        queue: Queue, blocking: u32, to: Address, from: Address, bytes: usize, count: u32, list: *const Event,
        event: *mut Event
    ) -> i32;
    49 enqueue_write_buffer(
        queue: Queue, buffer: Memory, blocking: u32, offset: usize, bytes: usize, host: Address, count: u32,
        list: *const Event, event: *mut Event
    ) -> i32;

    26 create_program_with_source(
        context: Context, count: u32, strings: *const *const c_char, lengths: *const usize, status: *mut i32
    ) -> Program;
    27 create_program_with_binary(
        context: Context, count: u32, devices: *const Device, lengths: *const usize,
        binaries: *const *const u8, statuses: Address, status: *mut i32
    ) -> Program;
    28 retain_program(program: Program) -> i32;
    29 release_program(program: Program) -> i32;
    30 build_program(
        program: Program, count: u32, devices: *const Device, options: *const c_char, notify: Address,
        data: Address
    ) -> i32;
    98 compile_program(
        program: Program, count: u32, devices: *const Device, options: *const c_char, header_count: u32,
        headers: *const Program, names: Address, notify: Address, data: Address
    ) -> i32;
    99 link_program(
        context: Context, count: u32, devices: *const Device, options: *const c_char, input_count: u32,
        inputs: *const Program, notify: Address, data: Address, status: *mut i32
    ) -> Program;
    32 get_program_info(program: Program, name: u32, bytes: usize, value: Address, bytes_at: *mut usize) -> i32;
    33 get_program_build_info(
        program: Program, device: Device, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;

    34 create_kernel(program: Program, name: *const c_char, status: *mut i32) -> Kernel;
    35 create_kernels_in_program(program: Program, room: u32, kernels: *mut Kernel, count_at: *mut u32) -> i32;
    137 clone_kernel(kernel: Kernel, status: *mut i32) -> Kernel;
    36 retain_kernel(kernel: Kernel) -> i32;
    37 release_kernel(kernel: Kernel) -> i32;
    39 get_kernel_info(kernel: Kernel, name: u32, bytes: usize, value: Address, bytes_at: *mut usize) -> i32;
    59 enqueue_nd_range_kernel(
        queue: Queue, kernel: Kernel, dims: u32, offset: *const usize, global: *const usize,
        local: *const usize, count: u32, list: *const Event, event: *mut Event
    ) -> i32;
    60 enqueue_task(queue: Queue, kernel: Kernel, count: u32, list: *const Event, event: *mut Event) -> i32;

    41 wait_for_events(count: u32, list: *const Event) -> i32;
    42 get_event_info(event: Event, name: u32, bytes: usize, value: Address, bytes_at: *mut usize) -> i32;
    45 get_event_profiling_info(event: Event, name: u32, bytes: usize, value: Address, bytes_at: *mut usize) -> i32;
    84 create_user_event(context: Context, status: *mut i32) -> Event;
    46 flush(queue: Queue) -> i32;
    47 finish(queue: Queue) -> i32;
}
