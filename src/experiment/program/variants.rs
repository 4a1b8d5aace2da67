//! What a program is tried with: fixes inside it, and changes to its environment.

use std::ffi::OsString;

use itertools::Itertools;

use super::{Outcome, Plan, ProgramReport};
use crate::capture::Capture;
use crate::diagnose::{Diagnosis, Severity, main_library};
use crate::engine::worker::list_devices;
use crate::libraries::{Library, opencv, pyopencl};
use crate::record::fix::{OPTIMISED, size_text};
use crate::record::{Device, DeviceKind, Fix, Site};

/// The switch of each cache of compiled kernels, with its values for off and for on.
const CACHES: [(&str, &str, &str); 6] = [
    ("POCL_KERNEL_CACHE", "0", "1"),
    ("CUDA_CACHE_DISABLE", "1", "0"),
    ("NEO_CACHE_PERSISTENT", "0", "1"),
    ("MESA_SHADER_CACHE_DISABLE", "true", "false"),
    opencv::CACHE,
    pyopencl::CACHE,
];

#[derive(Clone, Debug, Default)]
pub struct Variant {
    pub name: String,
    pub environment: Vec<(OsString, OsString)>,
    pub fixes: Vec<Fix>,
    pub turns_opencl_off: bool,
    /// Timing commands slows some drivers, so it is done only in runs that serve the comparison by line.
    pub device_times: bool,
    /// It is there to be known, not to be chosen, and it is slow.
    pub runs_once: bool,
    /// It is made of other variants.
    pub is_combined: bool,
    /// The device that it is meant to run on.
    pub device: Option<String>,
}

/// What a fix does, such as `keeping built programs`.
pub fn title(fix: &Fix) -> String {
    match fix {
        Fix::Builds => "keeping built programs".into(),
        Fix::Contexts => "keeping contexts".into(),
        Fix::Kernels => "keeping kernel objects".into(),
        Fix::Buffers => "keeping buffers".into(),
        Fix::Waits => "leaving needless waits out".into(),
        Fix::Local { kernel, size } if size.is_empty() => {
            format!("leaving the local size of `{kernel}` to the driver")
        }
        Fix::Local { kernel, size } => format!("running `{kernel}` in groups of {}", size_text(size)),
        Fix::Options { kernel, text } if text == OPTIMISED => {
            format!("building `{kernel}` with optimisation")
        }
        Fix::Options { kernel, text } => format!("building `{kernel}` with the options `{text}`"),
        Fix::Source { kernel, file } => format!("building `{kernel}` from {}", file.display()),
    }
}

impl Variant {
    pub fn as_it_is() -> Self {
        Self::new("as it is", [("", ""); 0])
    }

    pub fn new<T: Into<OsString>>(name: &str, variables: impl IntoIterator<Item = (T, T)>) -> Self {
        let environment = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self { name: name.into(), environment, ..Self::default() }
    }

    pub fn with_fixes(fixes: Vec<Fix>) -> Self {
        Self { name: fixes.iter().join(" + "), fixes, ..Self::default() }
    }

    pub fn needs_source(&self) -> bool {
        self.fixes.iter().any(Fix::needs_source)
    }

    /// The winners together, with the fixes that may have needed them in order to apply. With `all`, every fix,
    /// whatever it did alone. None if that is nothing new.
    pub fn together(outcomes: &[Outcome], all: bool) -> Option<Self> {
        let on_same_device =
            outcomes.iter().filter(|it| it.variant.device.is_none() && !it.variant.turns_opencl_off);
        let is_wanted = |it: &&Outcome| {
            it.wins() || it.may_win() || (!it.variant.fixes.is_empty() && (all || !it.has_applied()))
        };
        let parts =
            on_same_device.filter(is_wanted).sorted_by(|a, b| a.ratio().total_cmp(&b.ratio())).collect_vec();
        let (mut together, mut names) = (Self { is_combined: true, ..Self::default() }, Vec::new());
        for Outcome { variant, .. } in &parts {
            for fix in &variant.fixes {
                if !together.fixes.iter().any(|other| other.clashes_with(fix)) {
                    together.fixes.push(fix.clone());
                    names.push(fix.to_string());
                }
            }
            if !variant.environment.is_empty() {
                together.environment.extend(variant.environment.iter().cloned());
                names.push(variant.name.clone());
            }
        }
        let is_known = |it: &&Outcome| {
            it.variant.fixes.len() + it.variant.environment.len()
                == together.fixes.len() + together.environment.len()
        };
        let is_worthwhile = (all || parts.iter().any(|it| it.wins() || it.may_win()))
            && names.len() > 1
            && !parts.iter().any(is_known);
        is_worthwhile.then(|| Self { name: names.join(" + "), ..together })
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

/// The plan's fixes, or else those of the findings, most at stake first.
pub fn fixes_to_try(plan: &Plan, diagnosis: &Diagnosis) -> Vec<Variant> {
    if !plan.fixes.is_empty() {
        return plan
            .fixes
            .iter()
            .unique_by(ToString::to_string)
            .map(|fix| Variant::with_fixes(vec![fix.clone()]))
            .collect();
    }
    let notable = diagnosis.findings.iter().filter(|finding| finding.severity != Severity::Harmless);
    let suggested =
        notable.filter_map(|finding| finding.to_try.clone()).unique_by(ToString::to_string).collect_vec();
    let remakes_contexts = suggested.contains(&Fix::Contexts);
    let variants = suggested.into_iter().map(|fix| match fix {
        // What is built in a context goes with it, so the two can only be kept together.
        Fix::Contexts | Fix::Builds if remakes_contexts => {
            Variant::with_fixes(Fix::Contexts.with_companions())
        }
        fix => Variant::with_fixes(vec![fix]),
    });
    variants.unique_by(|variant| variant.name.clone()).collect()
}

/// The variants that apply to a program, most promising first. The report gets remarks on those that do not.
pub fn for_program(plan: &Plan, first_run: &Capture, report: &mut ProgramReport) -> Vec<Variant> {
    report.device = device_used(first_run).map(|device| device.name.clone());
    let mut variants = fixes_to_try(plan, &report.diagnosis);
    for (name, value) in &plan.environment {
        variants.push(Variant::new(&format!("{}={}", name.display(), value.display()), [(name, value)]));
    }
    if plan.fixes.is_empty() {
        variants.extend(of_libraries(plan, first_run, report));
    }
    variants
}

fn of_libraries(plan: &Plan, first_run: &Capture, report: &mut ProgramReport) -> Vec<Variant> {
    let uses = |is_its: fn(&Site) -> bool| first_run.sites.iter().any(is_its);
    let (is_opencv, used) = (main_library(first_run) == Library::OpenCv, device_used(first_run));
    let (mut variants, remarks) = (Vec::new(), &mut report.remarks);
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
        let switched_off: Vec<_> = CACHES
            .iter()
            .filter(|(name, _, on)| plan.launch.variable(name).is_some_and(|value| value != *on))
            .collect();
        if switched_off.is_empty() {
            report.has_warm_caches = true;
        } else {
            variants.push(Variant::new("warm caches", switched_off.iter().map(|(name, _, on)| (*name, *on))));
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
        variants
            .push(Variant { device: Some(name.clone()), ..Variant::new(&format!("on {name}"), [variable]) });
    }
    let on_device = if used.is_some() {
        Some(Variant::as_it_is())
    } else {
        variants.iter().find(|it| it.device.is_some()).cloned()
    };
    if let Some(variant) = on_device.filter(|_| is_opencv && uses(opencv::is_from_python)) {
        variants.push(Variant {
            name: format!("{}, line by line", variant.name),
            device_times: true,
            ..variant
        });
    }
    if used.is_some() {
        variants.push(Variant {
            runs_once: true,
            ..Variant::new("cold caches", CACHES.map(|(name, off, _)| (name, off)))
        });
    }
    variants
}
