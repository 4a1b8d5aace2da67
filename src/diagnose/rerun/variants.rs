//! The settings that a program is tried under. Each is a change to its environment.

use std::ffi::OsString;

use super::Plan;
use crate::capture::Capture;
use crate::diagnose::dialect::main_library;
use crate::engine::worker::list_devices;
use crate::libraries::{Library, opencv, pyopencl};
use crate::record::{Device, DeviceKind, Site};

/// The switch of each cache of compiled kernels, with its values for off and for on.
const CACHES: [(&str, &str, &str); 6] = [
    ("POCL_KERNEL_CACHE", "0", "1"),
    ("CUDA_CACHE_DISABLE", "1", "0"),
    ("NEO_CACHE_PERSISTENT", "0", "1"),
    ("MESA_SHADER_CACHE_DISABLE", "true", "false"),
    opencv::CACHE,
    pyopencl::CACHE,
];

#[derive(Clone, Default)]
pub struct Variant {
    pub name: String,
    pub environment: Vec<(OsString, OsString)>,
    /// It may compile what no earlier run has, so it is run once before it is measured.
    pub needs_warming: bool,
    pub turns_opencl_off: bool,
    /// Timing commands slows some drivers, so it is done only in runs that serve the comparison by line.
    pub device_times: bool,
    /// The device that it is meant to run on.
    device: Option<String>,
}

impl Variant {
    /// The run that is looked at, not measured.
    pub fn first() -> Self {
        Self { device_times: true, ..Self::as_it_is() }
    }

    fn as_it_is() -> Self {
        Self::new("as it is", [("", ""); 0])
    }

    fn new<T: Into<OsString>>(name: &str, variables: impl IntoIterator<Item = (T, T)>) -> Self {
        let environment = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { name: name.into(), environment, ..Self::default() }
    }

    /// Why a run says nothing about this variant, if that is so.
    pub fn ignored_by(&self, run: &Capture) -> Option<String> {
        let used = device_used(run).map(|device| &device.name);
        match (used, &self.device) {
            (Some(used), _) if self.turns_opencl_off => Some(format!("it still used {used}")),
            (None, Some(_)) => Some("it used no device".into()),
            (Some(used), Some(wanted)) if used != wanted => Some(format!("it chose {used} regardless")),
            _ => None,
        }
    }
}

pub fn device_used(run: &Capture) -> Option<&Device> {
    run.main_device().filter(|_| run.commands.lanes.iter().any(|lane| lane.command_count > 0))
}

/// The variants that apply to a program, "as it is" first, and remarks on those that do not.
pub fn for_program(plan: &Plan, first_run: &Capture) -> (Vec<Variant>, Vec<String>) {
    let uses = |is_its: fn(&Site) -> bool| first_run.sites.iter().any(is_its);
    let (is_opencv, used) = (main_library(first_run) == Library::OpenCv, device_used(first_run));
    let warmed = |variant| Variant { needs_warming: true, ..variant };
    let (mut variants, mut remarks) = (vec![Variant::as_it_is()], Vec::new());
    if is_opencv {
        variants.push(Variant {
            turns_opencl_off: true,
            ..Variant::new("OpenCL off", [(opencv::DEVICE_VARIABLE, "disabled")])
        });
    }
    if used.is_none() {
        remarks.push("As it is, the program uses no OpenCL device.".into());
    } else {
        if is_opencv {
            variants.push(Variant::new("buffer pool on", [opencv::BUFFER_POOL]));
        }
        variants.push(Variant::new("cold caches", CACHES.map(|(name, off, _)| (name, off))));
        let switched_off: Vec<_> = CACHES
            .iter()
            .filter(|(name, _, on)| plan.launch.variable(name).is_some_and(|value| value != *on))
            .collect();
        if switched_off.is_empty() {
            variants[0].name += " (warm caches)";
        } else {
            variants.push(warmed(Variant::new(
                "warm caches",
                switched_off.iter().map(|(name, _, on)| (*name, *on)),
            )));
        }
    }
    let devices = list_devices().map(|inventory| inventory.devices).unwrap_or_else(|error| {
        remarks.push(format!("No other device was tried: {error}"));
        Vec::new()
    });
    for device in devices.iter().filter(|device| used.is_none_or(|used| used.name != device.name)) {
        let Device { name, platform, .. } = device;
        // Both libraries match parts of names, and split the setting at colons.
        let [name_part, platform] = [name, platform].map(|text| text.split(':').next().unwrap_or_default());
        let kind = if device.kind == DeviceKind::Other { "" } else { device.kind.name() }.to_uppercase();
        let variable = match () {
            () if is_opencv => (opencv::DEVICE_VARIABLE.to_owned(), format!("{platform}:{kind}:{name_part}")),
            () if uses(pyopencl::made) => {
                (pyopencl::DEVICE_VARIABLE.to_owned(), format!("{platform}:{name_part}"))
            }
            () => {
                remarks.push(format!(
                    "{name} was not tried: if a variable chooses the program's device, give it with --env."
                ));
                continue;
            }
        };
        variants.push(Variant {
            device: Some(name.clone()),
            ..warmed(Variant::new(&format!("on {name}"), [variable]))
        });
    }
    for (name, value) in &plan.environment {
        variants
            .push(warmed(Variant::new(&format!("{}={}", name.display(), value.display()), [(name, value)])));
    }
    let on_device = variants.iter().find(|variant| used.is_some() || variant.device.is_some());
    if let Some(variant) = on_device.filter(|_| is_opencv && uses(opencv::is_from_python)) {
        let name = format!("{}, line by line", variant.name);
        variants.push(Variant { name, device_times: true, needs_warming: false, ..variant.clone() });
    }
    (variants, remarks)
}
