//! Platforms, devices, contexts and queues.

use super::answer;
use crate::observe::call::Call;
use crate::observe::callbacks;
use crate::observe::message::Fact;
use crate::observe::queues::Collect;
use crate::sys::cl;
use crate::sys::loader::About;
use crate::sys::{Address, lock, read, slice, write};

functions! { call, result;
    0 GetPlatformIDs clGetPlatformIDs(room: u32, platforms: Address, count_at: Address) -> i32;
    1 GetPlatformInfo clGetPlatformInfo(
        platform: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    2 GetDeviceIDs clGetDeviceIDs(
        platform: Address, kind: u64, room: u32, devices: Address, count_at: Address
    ) -> i32,
        before {
            let mut own_count = 0u32;
            if count_at == 0 && devices != 0 {
                count_at = &raw mut own_count as Address;
            }
        },
        then {
            for &device in slice(devices, room.min(read(count_at)) as usize) {
                call.define_device(device);
            }
        };
    3 GetDeviceInfo clGetDeviceInfo(
        device: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    93 CreateSubDevices clCreateSubDevices(
        device: Address, properties: Address, room: u32, devices: Address, count_at: Address
    ) -> i32;
    94 RetainDevice clRetainDevice(device: Address) -> i32;
    95 ReleaseDevice clReleaseDevice(device: Address) -> i32;
    140 GetDeviceAndHostTimer clGetDeviceAndHostTimer(
        device: Address, device_at: Address, host_at: Address
    ) -> i32;
    141 GetHostTimer clGetHostTimer(device: Address, host_at: Address) -> i32;
    143 SetDefaultDeviceCommandQueue clSetDefaultDeviceCommandQueue(
        context: Address, device: Address, queue: Address
    ) -> i32;
    65 GetExtensionFunctionAddress clGetExtensionFunctionAddress(name: Address) -> Address;
    107 GetExtensionFunctionAddressForPlatform clGetExtensionFunctionAddressForPlatform(
        platform: Address, name: Address
    ) -> Address;

    4 CreateContext clCreateContext(
        properties: Address, count: u32, devices: Address, notify: Address, data: Address, status: Address
    ) -> Address, status status,
        then { call.define_context(result) };
    5 CreateContextFromType clCreateContextFromType(
        properties: Address, kind: u64, notify: Address, data: Address, status: Address
    ) -> Address, status status,
        then { call.define_context(result) };
    6 RetainContext clRetainContext(context: Address) -> i32, then { call.count_reference(context) };
    7 ReleaseContext clReleaseContext(context: Address) -> i32, then { call.count_reference(context) };
    8 GetContextInfo clGetContextInfo(
        context: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32;
    148 SetContextDestructorCallback clSetContextDestructorCallback(
        context: Address, notify: Address, data: Address
    ) -> i32,
        before { callbacks::wrap(&mut notify, &mut data); };

    9 CreateCommandQueue clCreateCommandQueue(
        context: Address, device: Address, bits: u64, status: Address
    ) -> Address, status status,
        before {
            let forced = (call.process.session.device_times && bits & cl::QUEUE_PROFILING_ENABLE == 0).then(Vec::new);
            bits |= if forced.is_some() { cl::QUEUE_PROFILING_ENABLE } else { 0 };
        },
        then { call.define_queue(result, forced) };
    123 CreateCommandQueueWithProperties clCreateCommandQueueWithProperties(
        context: Address, device: Address, properties: Address, status: Address
    ) -> Address, status status,
        before {
            let given = property_list(properties);
            let ours = with_profiling(&given).filter(|_| call.process.session.device_times);
            properties = ours.as_ref().map_or(properties, |list| list.as_ptr() as Address);
        },
        then { call.define_queue(result, ours.map(|_| given)) };
    10 RetainCommandQueue clRetainCommandQueue(queue: Address) -> i32, then { call.count_reference(queue) };
    11 ReleaseCommandQueue clReleaseCommandQueue(queue: Address) -> i32,
        before {
            // Some drivers forget their events' times along with the queue.
            call.process.queues.collect(call.process, Collect::Now, &mut call.message);
        },
        then {
            call.count_reference(queue);
            call.collect = Collect::Now;
        };
    12 GetCommandQueueInfo clGetCommandQueueInfo(
        queue: Address, name: u32, bytes: usize, value: Address, bytes_at: Address
    ) -> i32,
        before {
            // The driver's own list may be too long for the program's buffer, so it is only asked for the size.
            let forced = call.process.queues.forced(queue);
            let programs = (bytes, value);
            if forced.is_some() && name == cl::QUEUE_PROPERTIES_ARRAY {
                (bytes, value) = (0, 0);
            }
        },
        then {
            match (forced, name) {
                (Some(_), cl::QUEUE_PROPERTIES) => write(value, read::<u64>(value) & !cl::QUEUE_PROFILING_ENABLE),
                (Some(given), cl::QUEUE_PROPERTIES_ARRAY) => result = answer(&given, programs.0, programs.1, bytes_at),
                _ => {}
            }
        };
    13 SetCommandQueueProperty clSetCommandQueueProperty(
        queue: Address, bits: u64, enable: u32, old_at: Address
    ) -> i32;
}

/// A list of names and values, with the zero that ends it.
unsafe fn property_list(address: Address) -> Vec<u64> {
    // SAFETY: the program passes such a list, or null.
    unsafe {
        let pairs = (0..).take_while(|pair| address != 0 && read::<u64>(address + 16 * pair) != 0).count();
        slice(address, 2 * pairs + 1).to_vec()
    }
}

/// None if the list asks for profiling already, or for a queue that the host cannot use.
fn with_profiling(given: &[u64]) -> Option<Vec<u64>> {
    let (pairs, _) = given.as_chunks::<2>();
    let is_bits = |[name, _]: &&[u64; 2]| *name == u64::from(cl::QUEUE_PROPERTIES);
    let bits = pairs.iter().find(is_bits).map_or(0, |[_, bits]| *bits);
    let others = pairs.iter().filter(|pair| !is_bits(pair)).flatten().copied();
    let list = others.chain([cl::QUEUE_PROPERTIES.into(), bits | cl::QUEUE_PROFILING_ENABLE, 0]).collect();
    (bits & (cl::QUEUE_PROFILING_ENABLE | cl::QUEUE_ON_DEVICE) == 0).then_some(list)
}

impl Call {
    /// The launcher counts the program's references, to know when an object's life ends.
    pub fn count_reference(&mut self, handle: Address) {
        self.define(Fact::Subject { handle: handle as u64 });
    }

    unsafe fn define_context(&mut self, handle: Address) {
        // SAFETY: the driver has just made the context, which keeps its devices alive.
        let devices = unsafe {
            let devices = self.loader.ask(About::Context, handle).list(cl::CONTEXT_DEVICES);
            devices.iter().for_each(|&device| self.define_device(device));
            devices
        };
        self.define(Fact::Context {
            handle: handle as u64,
            device: devices.first().map_or(0, |&it| it as u64),
        });
    }

    /// Describes a device, unless that has been done.
    pub unsafe fn define_device(&mut self, handle: Address) {
        if handle == 0 || lock(&self.process.known).devices.contains(&handle) {
            return;
        }
        // SAFETY: the driver has given us the device, and the device its platform.
        let (device, platform) = unsafe {
            let device = self.loader.ask(About::Device, handle);
            (
                device,
                device.number(cl::DEVICE_PLATFORM).map(|platform| self.loader.ask(About::Platform, platform)),
            )
        };
        let wide = |name| device.number::<u64>(name).unwrap_or(u64::MAX);
        let narrow = |name| device.number::<u32>(name).map_or(u64::MAX, u64::from);
        // In a message of its own, so that it is in the ring before any other thread takes it as known.
        let is_sent = self.process.send(&crate::observe::message::Message::of(Fact::Device {
            handle: handle as u64,
            kind: device.number(cl::DEVICE_TYPE).unwrap_or(0),
            compute_units: narrow(cl::DEVICE_MAX_COMPUTE_UNITS),
            max_work_group: device
                .number::<usize>(cl::DEVICE_MAX_WORK_GROUP_SIZE)
                .map_or(u64::MAX, |size| size as u64),
            global_bytes: wide(cl::DEVICE_GLOBAL_MEM_SIZE),
            allocation_bytes: wide(cl::DEVICE_MAX_MEM_ALLOC_SIZE),
            local_bytes: wide(cl::DEVICE_LOCAL_MEM_SIZE),
            constant_bytes: wide(cl::DEVICE_MAX_CONSTANT_BUFFER_SIZE),
            shares_memory: narrow(cl::DEVICE_HOST_UNIFIED_MEMORY),
            name: &device.text(cl::DEVICE_NAME),
            platform: &platform.map(|platform| platform.text(cl::PLATFORM_NAME)).unwrap_or_default(),
            vendor: &device.text(cl::DEVICE_VENDOR),
            version: &device.text(cl::DEVICE_VERSION),
            driver: &device.text(cl::DRIVER_VERSION),
        }));
        lock(&self.process.known).devices.extend(is_sent.then_some(handle));
    }
}
