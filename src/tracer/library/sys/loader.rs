//! The OpenCL libraries that calls are forwarded to, and the questions that we ask them ourselves.

use std::mem::transmute;
use std::sync::OnceLock;

use super::handles::{Device, Event, Handle, Kernel, Memory, Platform, Program};
use super::{Address, cl, places};

/// The length of OpenCL 3.0's dispatch table.
pub const DISPATCH_LENGTH: usize = 149;
/// Ours also has places for the functions of extensions.
pub const TABLE_LENGTH: usize = DISPATCH_LENGTH + 28;
/// A process can hold several loaders. Each function has an entry point for each of the first this many.
pub const ENTRY_SETS: usize = 8;

pub static LOADERS: [OnceLock<Loader>; 4 * ENTRY_SETS] = [const { OnceLock::new() }; 4 * ENTRY_SETS];

pub type EventCallback = unsafe extern "C" fn(Event, i32, Address);

pub struct Loader {
    /// Its place in `LOADERS`.
    pub number: usize,
    /// In the order of the dispatch table. What it lacks is 0.
    pub functions: [Address; TABLE_LENGTH],
}

/// The second argument that some of the `clGet...Info` functions take.
#[derive(Clone, Copy)]
enum Detail {
    None,
    Device(Device),
    Index(u32),
}

/// A question to a driver. Whoever makes one promises that its objects stay alive while it is used.
#[derive(Clone, Copy)]
pub struct Query {
    function: Address,
    object: Address,
    detail: Detail,
}

impl Loader {
    pub fn add(functions: [Address; TABLE_LENGTH]) -> Option<&'static Self> {
        for (number, place) in LOADERS.iter().enumerate() {
            let loader = place.get_or_init(|| Self { number, functions });
            if loader.functions == functions {
                return Some(loader);
            }
        }
        None
    }

    fn query(&self, place: usize, object: impl Handle, detail: Detail) -> Query {
        Query { function: self.functions[place], object: object.address(), detail }
    }

    /// # Safety
    /// For this and the other `ask` functions: the objects must be alive for as long as the query is used.
    pub unsafe fn ask<H: Handle>(&self, object: H) -> Query {
        self.query(H::INFO, object, Detail::None)
    }

    pub unsafe fn ask_image(&self, image: Memory) -> Query {
        self.query(places::GET_IMAGE_INFO, image, Detail::None)
    }

    pub unsafe fn ask_times(&self, event: Event) -> Query {
        self.query(places::GET_EVENT_PROFILING_INFO, event, Detail::None)
    }

    pub unsafe fn ask_build(&self, program: Program, device: Device) -> Query {
        self.query(places::GET_PROGRAM_BUILD_INFO, program, Detail::Device(device))
    }

    pub unsafe fn ask_work_group(&self, kernel: Kernel, device: Device) -> Query {
        self.query(places::GET_KERNEL_WORK_GROUP_INFO, kernel, Detail::Device(device))
    }

    pub unsafe fn ask_argument(&self, kernel: Kernel, index: u32) -> Query {
        self.query(places::GET_KERNEL_ARG_INFO, kernel, Detail::Index(index))
    }

    /// # Safety
    /// The event must be alive.
    pub unsafe fn retain(&self, event: Event) {
        // SAFETY: the caller's promise.
        unsafe { self.count_reference(places::RETAIN_EVENT, event) };
    }

    /// # Safety
    /// We must hold a reference to the event.
    pub unsafe fn release(&self, event: Event) {
        // SAFETY: the caller's promise.
        unsafe { self.count_reference(places::RELEASE_EVENT, event) };
    }

    /// Returns whether the driver has taken the callback.
    ///
    /// # Safety
    /// The event must be alive.
    pub unsafe fn call_when_ended(&self, event: Event, callback: EventCallback, data: Address) -> bool {
        type Function = Option<unsafe extern "C" fn(Event, i32, EventCallback, Address) -> i32>;
        // SAFETY: the function has this signature, and the caller vouches for the event.
        unsafe {
            let function = transmute::<Address, Function>(self.functions[places::SET_EVENT_CALLBACK]);
            function.is_some_and(|function| function(event, cl::COMPLETE, callback, data) == 0)
        }
    }

    /// # Safety
    /// The platform must be a driver's.
    pub unsafe fn devices_of(&self, platform: Platform) -> Vec<Device> {
        const MOST: usize = 64;
        type Function =
            Option<unsafe extern "C" fn(Platform, u64, u32, &mut [Device; MOST], &mut u32) -> i32>;
        let (mut devices, mut count) = ([Device::NULL; MOST], 0);
        // SAFETY: the function has this signature, and the caller vouches for the platform.
        unsafe {
            if let Some(function) = transmute::<Address, Function>(self.functions[places::GET_DEVICE_IDS]) {
                function(platform, cl::DEVICE_TYPE_ALL, MOST as u32, &mut devices, &mut count);
            }
        }
        devices.into_iter().take(count as usize).filter(|&device| device != Device::NULL).collect()
    }

    /// The first build log of a program's that is not empty.
    ///
    /// # Safety
    /// The program must be alive.
    pub unsafe fn build_log(&self, program: Program) -> Vec<u8> {
        // SAFETY: the caller's promise, and a program keeps its devices alive.
        unsafe {
            let devices = self.ask(program).list(cl::PROGRAM_DEVICES);
            let log_of = |device| self.ask_build(program, device).text(cl::PROGRAM_BUILD_LOG);
            devices.into_iter().map(log_of).find(|log| !log.trim_ascii().is_empty()).unwrap_or_default()
        }
    }

    unsafe fn count_reference(&self, place: usize, event: Event) {
        type Function = Option<unsafe extern "C" fn(Event) -> i32>;
        // SAFETY: both functions have this signature, and our callers vouch for the event.
        unsafe {
            if let Some(function) = transmute::<Address, Function>(self.functions[place]) {
                function(event);
            }
        }
    }
}

impl Query {
    #[inline]
    pub fn number<T: Copy + Default>(self, name: u32) -> Option<T> {
        let mut value = T::default();
        self.fill(name, size_of::<T>(), &raw mut value as Address, &mut 0).then_some(value)
    }

    /// Empty if the driver does not answer.
    pub fn list<T: Copy + Default>(self, name: u32) -> Vec<T> {
        let mut bytes = 0;
        self.fill(name, 0, 0, &mut bytes);
        let mut list = vec![T::default(); bytes / size_of::<T>()];
        let is_filled =
            !list.is_empty() && self.fill(name, size_of_val(&list[..]), list.as_mut_ptr() as Address, &mut 0);
        if is_filled { list } else { Vec::new() }
    }

    pub fn text(self, name: u32) -> Vec<u8> {
        let mut text = self.list(name);
        text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
        text
    }

    #[inline]
    fn fill(self, name: u32, bytes: usize, value: Address, needed: &mut usize) -> bool {
        type Plain = extern "C" fn(Address, u32, usize, Address, &mut usize) -> i32;
        type With<T> = extern "C" fn(Address, T, u32, usize, Address, &mut usize) -> i32;
        let Self { function, object, detail } = self;
        if function == 0 {
            return false;
        }
        // SAFETY: the function has this signature, the object is alive, and our callers give room for `bytes`.
        let status = unsafe {
            match detail {
                Detail::None => transmute::<Address, Plain>(function)(object, name, bytes, value, needed),
                Detail::Index(index) => {
                    transmute::<Address, With<u32>>(function)(object, index, name, bytes, value, needed)
                }
                Detail::Device(device) => {
                    transmute::<Address, With<Device>>(function)(object, device, name, bytes, value, needed)
                }
            }
        };
        status == 0
    }
}
