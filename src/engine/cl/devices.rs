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
                         Debian or Ubuntu, `sudo apt install ocl-icd-libopencl1 pocl-opencl-icd` gives a CPU \
                         driver. If a board's driver has another name than libOpenCL.so, put its path in \
                         OPENCL_DYLIB_PATH.";
const NO_DRIVER: &str = "No OpenCL device was found. Install your GPU's OpenCL driver (NVIDIA's driver, \
                         intel-opencl-icd or mesa-opencl-icd), or PoCL for the CPU: `sudo apt install \
                         pocl-opencl-icd`.";
const NONE_ON_WINDOWS: &str = "No OpenCL device was found. Install your GPU's driver from its maker, which \
                               brings OpenCL with it, or Intel's OpenCL runtime for the CPU.";
const RUSTICL_IS_OFF: &str = "Mesa's rusticl offers only the drivers that RUSTICL_ENABLE names: set it to \
                              radeonsi, iris, panfrost or, for the CPU, llvmpipe.";
const PLATFORM_NOT_FOUND: i32 = -1001;

pub struct Device {
    pub info: record::Device,
    pub abilities: Abilities,
    pub id: DeviceId,
    pub(super) handle: Handle,
    pub(super) platform: Handle,
    pub(super) clock: RefCell<DeviceClock>,
    pub recorder: Rc<Recorder>,
}

/// What the devices of boards often lack.
#[derive(Clone, Copy)]
pub struct Abilities {
    /// A work-group's greatest width and height.
    pub max_sides: [usize; 2],
    /// A loader offers that version's functions even if the driver is older, and then crashes.
    pub has_opencl_1_2: bool,
    pub has_64_bit_integers: bool,
    pub has_images: bool,
}

impl Abilities {
    /// To follow the log of a failed build. Compilers seldom say that the device is the cause.
    pub fn remarks(&self) -> String {
        let mut remarks = String::new();
        if !self.has_64_bit_integers {
            remarks += "\nThis device has the embedded profile, without 64-bit integers: it has no `long`.";
        }
        if !self.has_opencl_1_2 {
            remarks +=
                "\nThis device has only OpenCL C 1.1, which lacks `static` and `printf`, among others.";
        }
        remarks
    }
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
        let mut has_idle_rusticl = false;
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
                    let remedy = if name == "rusticl" { format!(" {RUSTICL_IS_OFF}") } else { String::new() };
                    has_idle_rusticl |= !remedy.is_empty();
                    inventory.problems.push(format!("The platform {name} has no devices.{remedy}"))
                }
                Ok(handles) => list.extend(handles.into_iter().map(|handle| {
                    let info = describe(recorder, handle, &name);
                    let id = recorder.encoder().device(&info);
                    Rc::new(Device {
                        abilities: abilities(recorder, handle, &info),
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
        if list.is_empty() {
            inventory.advice = Some(if cfg!(windows) {
                NONE_ON_WINDOWS.into()
            } else if no_loader {
                NO_LOADER.into()
            } else if has_idle_rusticl {
                format!("No OpenCL device was found. {RUSTICL_IS_OFF}")
            } else {
                NO_DRIVER.into()
            });
        }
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

fn abilities(recorder: &Recorder, device: Handle, info: &record::Device) -> Abilities {
    let data =
        |name| recorder.query(Api::GetDeviceInfo, || get_device_data(device, name)).unwrap_or_default();
    let sides: Vec<usize> = bytemuck::pod_collect_to_vec(&data(CL_DEVICE_MAX_WORK_ITEM_SIZES));
    let is_embedded = text_of(&data(CL_DEVICE_PROFILE)) == "EMBEDDED_PROFILE";
    Abilities {
        max_sides: sides.first_chunk().copied().unwrap_or([usize::MAX; 2]),
        has_opencl_1_2: !["OpenCL 1.0", "OpenCL 1.1"].iter().any(|old| info.version.starts_with(old)),
        has_64_bit_integers: !is_embedded || text_of(&data(CL_DEVICE_EXTENSIONS)).contains("cles_khr_int64"),
        has_images: number_of(&data(CL_DEVICE_IMAGE_SUPPORT)) != Some(0),
    }
}
