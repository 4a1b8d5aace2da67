//! Platforms, devices, contexts and queues.

use std::ffi::c_char;

use super::answer;
use crate::fixes::{Hazard, contexts};
use crate::observe::call::Call;
use crate::observe::callbacks;
use crate::observe::message::Fact;
use crate::observe::queues::Collect;
use crate::sys::cl;
use crate::sys::handles::{Context, Device, Platform, Queue};
use crate::sys::{Address, lock, property_list, read, slice, write};

functions! { call, result, exported: true;
    0 GetPlatformIDs clGetPlatformIDs(room: u32, platforms: *mut Platform, count_at: *mut u32) -> i32,
        before { call.name_loader(); };
    1 GetPlatformInfo clGetPlatformInfo(
        platform: Platform, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    2 GetDeviceIDs clGetDeviceIDs(
        platform: Platform, kind: u64, room: u32, devices: *mut Device, count_at: *mut u32
    ) -> i32,
        before {
            let mut own_count = 0u32;
            if count_at.is_null() && !devices.is_null() {
                count_at = &raw mut own_count;
            }
        },
        then {
            for &device in slice(devices, room.min(read(count_at)) as usize) {
                call.define_device(device);
            }
        },
        always { call.asks_for(kind); };
    3 GetDeviceInfo clGetDeviceInfo(
        device: Device, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    93 CreateSubDevices clCreateSubDevices(
        device: Device, properties: Address, room: u32, devices: *mut Device, count_at: *mut u32
    ) -> i32;
    94 RetainDevice clRetainDevice(device: Device) -> i32;
    95 ReleaseDevice clReleaseDevice(device: Device) -> i32;
    140 GetDeviceAndHostTimer clGetDeviceAndHostTimer(
        device: Device, device_at: Address, host_at: Address
    ) -> i32;
    141 GetHostTimer clGetHostTimer(device: Device, host_at: Address) -> i32;
    143 SetDefaultDeviceCommandQueue clSetDefaultDeviceCommandQueue(
        context: Context, device: Device, queue: Queue
    ) -> i32;
    65 GetExtensionFunctionAddress clGetExtensionFunctionAddress(name: *const c_char) -> Address,
        then {
            let look_up = call.loader.functions[65];
            let look_up = std::mem::transmute::<Address, extern "C" fn(*const c_char) -> Address>(look_up);
            result = call.offer_extension(Platform::NULL, name, result, |name| look_up(name));
        };
    107 GetExtensionFunctionAddressForPlatform clGetExtensionFunctionAddressForPlatform(
        platform: Platform, name: *const c_char
    ) -> Address,
        then {
            type LookUp = extern "C" fn(Platform, *const c_char) -> Address;
            let look_up = std::mem::transmute::<Address, LookUp>(call.loader.functions[107]);
            result = call.offer_extension(platform, name, result, |name| look_up(platform, name));
        };

    4 CreateContext clCreateContext(
        properties: Address, count: u32, devices: *const Device, notify: Address, data: Address,
        status: *mut i32
    ) -> Context, status status,
        fixed contexts::create,
        before { callbacks::wrap_for_errors(&mut notify, &mut data); },
        then { call.define_context(result) };
    5 CreateContextFromType clCreateContextFromType(
        properties: Address, kind: u64, notify: Address, data: Address, status: *mut i32
    ) -> Context, status status,
        fixed contexts::create_from_type,
        before { callbacks::wrap_for_errors(&mut notify, &mut data); },
        then { call.define_context(result) },
        always { call.asks_for(kind); };
    6 RetainContext clRetainContext(context: Context) -> i32,
        fixed contexts::retain,
        then { call.count_reference(context.bits()) };
    7 ReleaseContext clReleaseContext(context: Context) -> i32,
        fixed contexts::release,
        then { call.count_reference(context.bits()) };
    8 GetContextInfo clGetContextInfo(
        context: Context, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
    ) -> i32;
    148 SetContextDestructorCallback clSetContextDestructorCallback(
        context: Context, notify: Address, data: Address
    ) -> i32,
        before {
            callbacks::wrap(&mut notify, &mut data);
            call.stop_holding_events();
        },
        then { call.note_hazard(Hazard::WatchesEnds) };

    9 CreateCommandQueue clCreateCommandQueue(
        context: Context, device: Device, bits: u64, status: *mut i32
    ) -> Queue, status status,
        fixed contexts::create_queue,
        before {
            let mut forced = None;
            if call.process.session.device_times && bits & cl::QUEUE_PROFILING_ENABLE == 0 {
                bits |= cl::QUEUE_PROFILING_ENABLE;
                forced = Some(Vec::new());
            }
        },
        then { call.define_queue(result, forced) };
    123 CreateCommandQueueWithProperties clCreateCommandQueueWithProperties(
        context: Context, device: Device, properties: *const u64, status: *mut i32
    ) -> Queue, status status,
        fixed contexts::create_queue_with_properties,
        before {
            // SAFETY: a driver cannot judge the list without reading it either.
            let given = unsafe { property_list(properties) };
            let ours = with_profiling(&given).filter(|_| call.process.session.device_times);
            properties = ours.as_ref().map_or(properties, |list| list.as_ptr());
        },
        then { call.define_queue(result, ours.map(|_| given)) };
    10 RetainCommandQueue clRetainCommandQueue(queue: Queue) -> i32,
        fixed contexts::retain_queue,
        then { call.count_reference(queue.bits()) };
    11 ReleaseCommandQueue clReleaseCommandQueue(queue: Queue) -> i32,
        fixed contexts::release_queue,
        before {
            // Some drivers forget their events' times along with the queue.
            call.collect_now();
        },
        then {
            call.count_reference(queue.bits());
            call.collect = Collect::Now;
        };
    12 GetCommandQueueInfo clGetCommandQueueInfo(
        queue: Queue, name: u32, bytes: usize, value: Address, bytes_at: *mut usize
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
                (Some(_), cl::QUEUE_PROPERTIES) => {
                    write(value as *mut u64, read(value as *const u64) & !cl::QUEUE_PROFILING_ENABLE);
                }
                (Some(given), cl::QUEUE_PROPERTIES_ARRAY) => {
                    result = answer(&given, programs.0, programs.1, bytes_at);
                }
                _ => {}
            }
        };
    13 SetCommandQueueProperty clSetCommandQueueProperty(
        queue: Queue, bits: u64, enable: u32, old_at: Address
    ) -> i32,
        then { call.note_hazard(Hazard::QueueChanged(queue)) };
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
    pub fn count_reference(&mut self, handle: u64) {
        self.define(Fact::Subject { handle });
    }

    fn asks_for(&mut self, device_types: u64) {
        let mut known = lock(&self.process.known);
        if device_types & !known.device_types != 0 {
            known.device_types |= device_types;
            self.define(Fact::Asked { device_types });
        }
    }

    unsafe fn define_context(&mut self, handle: Context) {
        // SAFETY: the driver has just made the context, which keeps its devices alive.
        let devices = unsafe {
            let devices = self.loader.ask(handle).list(cl::CONTEXT_DEVICES);
            for &device in &devices {
                self.define_device(device);
            }
            devices
        };
        self.define(Fact::Context {
            handle: handle.bits(),
            device: devices.first().map_or(0, |device| device.bits()),
        });
    }

    /// Describes a device, unless that has been done.
    pub unsafe fn define_device(&mut self, handle: Device) {
        if handle == Device::NULL || lock(&self.process.known).devices.contains(&handle) {
            return;
        }
        // SAFETY: the driver has given us the device, and the device its platform.
        let (device, platform) = unsafe {
            let device = self.loader.ask(handle);
            (device, device.number::<Platform>(cl::DEVICE_PLATFORM).map(|platform| self.loader.ask(platform)))
        };
        let wide = |name| device.number::<u64>(name).unwrap_or(u64::MAX);
        let narrow = |name| device.number::<u32>(name).map_or(u64::MAX, u64::from);
        // In a message of its own, so that it is in the ring before any other thread takes it as known.
        let is_sent = self.process.send(&crate::observe::message::Message::of(Fact::Device {
            handle: handle.bits(),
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
        if is_sent {
            lock(&self.process.known).devices.push(handle);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn profiling_is_added_to_a_queues_properties() {
        let bits = u64::from(cl::QUEUE_PROPERTIES);
        assert_eq!(with_profiling(&[]), Some(vec![bits, 2, 0]));
        assert_eq!(with_profiling(&[bits, 1, 77, 5, 0]), Some(vec![77, 5, bits, 3, 0]));
        assert_eq!(with_profiling(&[bits, cl::QUEUE_PROFILING_ENABLE, 0]), None);
        assert_eq!(with_profiling(&[bits, cl::QUEUE_ON_DEVICE, 0]), None);
    }
}
