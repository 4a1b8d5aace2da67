//! Finds every device of every platform. A platform that fails hides no other.

use std::cell::RefCell;
use std::rc::Rc;

use opencl3::device::*;
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;
use opencl3::platform::platform::{CL_PLATFORM_NAME, get_platform_data, get_platform_ids};

use super::{Handle, number_of, text_of};
use crate::engine::Inventory;
use crate::engine::recorder::Recorder;
use crate::record::{self, Api, DeviceClock, DeviceId, DeviceKind, status_name};

const NO_LOADER: &str = "OpenCL is not installed. Install its loader and a driver for your GPU or CPU; on \
                         Debian or Ubuntu, `sudo apt install ocl-icd-libopencl1 pocl-opencl-icd` gives a \
                         CPU driver.";
const NO_DRIVER: &str = "No OpenCL device was found. Install your GPU's OpenCL driver (NVIDIA's driver, \
                         intel-opencl-icd or mesa-opencl-icd), or PoCL for the CPU: `sudo apt install \
                         pocl-opencl-icd`.";
const PLATFORM_NOT_FOUND: i32 = -1001;

pub struct Device {
    pub info: record::Device,
    pub id: DeviceId,
    pub(super) handle: Handle,
    pub(super) platform: Handle,
    pub(super) clock: RefCell<DeviceClock>,
    pub recorder: Rc<Recorder>,
}

pub struct Devices {
    pub inventory: Inventory,
    /// In the inventory's order.
    pub list: Vec<Rc<Device>>,
}

impl Devices {
    /// Loads the drivers, the first time that it is called.
    pub fn find(recorder: &Rc<Recorder>) -> Self {
        let (mut inventory, mut list) = (Inventory::default(), Vec::new());
        let platforms = recorder.query(Api::GetPlatformIDs, get_platform_ids);
        match platforms.as_ref().map_err(|error| error.status) {
            Ok(_) | Err(DLOPEN_RUNTIME_LOAD_FAILED | PLATFORM_NOT_FOUND) => {}
            Err(status) => {
                inventory.problems.push(format!("Listing the platforms failed with {}.", status_name(status)))
            }
        }
        for &platform in platforms.iter().flatten() {
            let name = recorder.query(Api::GetPlatformInfo, || get_platform_data(platform, CL_PLATFORM_NAME));
            let name = name.map_or_else(|_| "(unnamed)".into(), |bytes| text_of(&bytes));
            match recorder.query(Api::GetDeviceIDs, || get_device_ids(platform, CL_DEVICE_TYPE_ALL)) {
                Ok(handles) if handles.is_empty() => {
                    inventory.problems.push(format!("The platform {name} has no devices."))
                }
                Ok(handles) => list.extend(handles.into_iter().map(|handle| {
                    let info = describe(recorder, handle, &name);
                    let id = recorder.encoder().device(&info);
                    Rc::new(Device {
                        info,
                        id,
                        handle,
                        platform,
                        clock: RefCell::default(),
                        recorder: recorder.clone(),
                    })
                })),
                Err(error) => inventory.problems.push(format!(
                    "The platform {name} could not list its devices ({}): reinstall or remove its driver.",
                    status_name(error.status)
                )),
            }
        }
        inventory.devices = list.iter().map(|device| device.info.clone()).collect();
        let no_loader = platforms.is_err_and(|error| error.status == DLOPEN_RUNTIME_LOAD_FAILED);
        inventory.advice = list.is_empty().then(|| if no_loader { NO_LOADER } else { NO_DRIVER }.into());
        Self { inventory, list }
    }
}

fn describe(recorder: &Recorder, device: Handle, platform: &str) -> record::Device {
    let data = |name| recorder.query(Api::GetDeviceInfo, || get_device_data(device, name)).ok();
    let text = |name| data(name).map(|bytes| text_of(&bytes)).unwrap_or_default();
    let number = |name| number_of(&data(name)?);
    record::Device {
        name: text(CL_DEVICE_NAME),
        kind: DeviceKind::from_bits(number(CL_DEVICE_TYPE).unwrap_or(0)),
        platform: platform.into(),
        vendor: text(CL_DEVICE_VENDOR),
        version: text(CL_DEVICE_VERSION),
        driver: text(CL_DRIVER_VERSION),
        compute_units: number(CL_DEVICE_MAX_COMPUTE_UNITS).map(|count| count as u32),
        max_work_group: number(CL_DEVICE_MAX_WORK_GROUP_SIZE),
        global_memory_bytes: number(CL_DEVICE_GLOBAL_MEM_SIZE),
        max_allocation_bytes: number(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        local_memory_bytes: number(CL_DEVICE_LOCAL_MEM_SIZE),
        constant_memory_bytes: number(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
        shared_memory: number(CL_DEVICE_HOST_UNIFIED_MEMORY).map(|shared| shared != 0),
    }
}
