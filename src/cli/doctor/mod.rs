//! `clscope doctor`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{bail, ensure};

use super::table::{printable, row, table};
use super::{FAILURE, print};
use crate::capture::Recording;
use crate::engine::worker::{list_devices, own_executable};
use crate::libraries::opencv;
use crate::record::Device;
use crate::tracer::{Console, Event, Launch};
use crate::units::count;

/// The variables that decide which loader, drivers and devices a program gets.
const VARIABLES: [&str; 10] = [
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
    "OPENCL_VENDOR_PATH",
    "OPENCL_LAYERS",
    "LD_PRELOAD",
    opencv::DEVICE_VARIABLE,
    opencv::RUNTIME_VARIABLE,
    "PYOPENCL_CTX",
    "POCL_DEVICES",
    "RUSTICL_ENABLE",
];
const TRIAL_FRAMES: u64 = 5;

pub fn run() -> anyhow::Result<ExitCode> {
    let section = |title: &str, rows: &[Vec<String>]| {
        print(&format!("{title}\n{}\n", if rows.is_empty() { "  none\n".into() } else { table("lll", rows) }))
    };
    if cfg!(target_os = "linux") {
        let libraries = libraries();
        section("Loaders, in the order in which programs find them", &loaders(&libraries))?;
        section("Drivers", &drivers(&libraries))?;
    }
    let set = |name: &str| Some(row([&name, &std::env::var_os(name)?.display()]));
    section("Variables that choose among them", &VARIABLES.into_iter().filter_map(set).collect::<Vec<_>>())?;

    let inventory = list_devices()?;
    print("Devices, each tried with a small traced run\n")?;
    let mut is_well = !inventory.devices.is_empty();
    for (index, device) in inventory.devices.iter().enumerate() {
        let outcome = trial(index, device);
        is_well &= outcome.is_ok();
        let outcome = outcome.unwrap_or_else(|error| format!("FAILED: {error:#}"));
        print(&printable(&format!(
            "  {index}  {} ({}, {})\n     {outcome}\n",
            device.name,
            device.kind.name(),
            device.platform
        )))?;
    }
    for remark in inventory.problems.iter().chain(&inventory.advice) {
        print(&printable(&format!("  {remark}\n")))?;
    }
    Ok(if is_well { ExitCode::SUCCESS } else { ExitCode::from(FAILURE) })
}

/// Traces our own pipeline, and holds what the tracer saw against what the engine says that it did.
fn trial(index: usize, device: &Device) -> anyhow::Result<String> {
    let report = tempfile::NamedTempFile::new()?.into_temp_path();
    let arguments =
        format!("run --source scene:64x48 --ops gray --frames {TRIAL_FRAMES} --device {index} --json");
    let command = [own_executable()?.into()].into_iter().chain(arguments.split(' ').map(Into::into));
    let command = command.chain([report.as_os_str().into()]).collect();
    let launch = Launch { command, console: Console::Captured, without_sites: true, ..Launch::default() };
    let (mut recording, mut complaint) = (Recording::default(), None);
    for event in launch.start()?.events {
        match event {
            Event::Stream(bytes) => recording.feed(&bytes)?,
            Event::Output(line) => complaint = complaint.or(line.strip_prefix("error: ").map(String::from)),
            Event::Exited(0) | Event::Reads(_) | Event::Picture(_) => {}
            Event::Exited(status) => {
                bail!("{}", complaint.unwrap_or(format!("the run ended with status {status}")))
            }
        }
    }
    let capture = &mut recording.capture;
    capture.close();
    let made: serde_json::Value = serde_json::from_slice(&std::fs::read(&report)?)?;
    let (made, seen) = (&made["totals"]["launches"], capture.totals.launches);
    let why = capture.notes.first().map_or("", |note| &note.text);
    ensure!(*made == seen && seen > 0, "the tracer saw {seen} of {made} launches. {why}");
    ensure!(
        capture.main_device().is_some_and(|used| used.name == device.name),
        "the traced run used another device"
    );
    Ok(match capture.missing.iter().next() {
        None => format!("The tracer attached and saw all {seen} launches, with device times."),
        Some((why, &commands)) => format!(
            "The tracer attached and saw all {seen} launches. No device times for {}: {}.",
            count(commands, "command"),
            why.reason()
        ),
    })
}

/// The shared libraries on `LD_LIBRARY_PATH`, and then those in the dynamic linker's cache.
fn libraries() -> Vec<PathBuf> {
    let folders = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let mut libraries: Vec<_> =
        std::env::split_paths(&folders).flat_map(|folder| files_in(&folder)).collect();
    let cache = ["/sbin/ldconfig", "ldconfig"]
        .iter()
        .find_map(|program| Command::new(program).arg("-p").output().ok());
    let cache = cache.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    libraries.extend(cache.lines().filter_map(|line| Some(line.split_once(" => ")?.1.into())));
    libraries
}

fn files_in(folder: &Path) -> BTreeSet<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn loaders(libraries: &[PathBuf]) -> Vec<Vec<String>> {
    let describe = |path: &PathBuf| {
        let bytes = std::fs::read(path).unwrap_or_default();
        let mentions = |text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
        let kind = match () {
            () if mentions("OCL_ICD_PLATFORM_SORT") => "ocl-icd",
            () if mentions("OpenCL/vendors") => "a loader of the Khronos kind",
            () => "a vendor's own library",
        };
        row([
            &path.display(),
            &kind,
            &if mentions("OPENCL_LAYERS") { "with layers" } else { "without layers" },
        ])
    };
    let is_loader = |path: &&PathBuf| path.ends_with("libOpenCL.so.1") || path.ends_with("libOpenCL.so");
    libraries.iter().filter(is_loader).map(describe).collect()
}

fn drivers(libraries: &[PathBuf]) -> Vec<Vec<String>> {
    let vendors = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find_map(std::env::var_os);
    let vendors = PathBuf::from(vendors.unwrap_or("/etc/OpenCL/vendors".into()));
    let files = files_in(&vendors)
        .into_iter()
        .chain([vendors])
        .filter(|path| path.extension().is_some_and(|it| it == "icd"));
    let named = |file: PathBuf| {
        (file.display().to_string(), std::fs::read_to_string(&file).unwrap_or_default().trim().into())
    };
    let mut drivers: Vec<(String, PathBuf)> = files.map(named).collect();
    let listed = std::env::var_os("OCL_ICD_FILENAMES");
    drivers.extend(
        listed.iter().flat_map(std::env::split_paths).map(|library| ("OCL_ICD_FILENAMES".into(), library)),
    );
    let describe = |(origin, library): &(String, PathBuf)| {
        let is_there = match library.file_name() {
            Some(name) if name == library => libraries.iter().any(|path| path.with_file_name(name).is_file()),
            _ => library.is_file(),
        };
        row([
            origin,
            &library.display(),
            &if is_there { "" } else { "NOT FOUND: reinstall it, or remove this entry" },
        ])
    };
    drivers.iter().map(describe).collect()
}
