//! `clscope doctor`

#[cfg_attr(unix, path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod installed;

use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::table::{row, table};
use super::{FAILURE, print};
use crate::capture::{Recording, kernels};
use crate::engine::worker::{list_devices, own_executable};
use crate::libraries::opencv;
use crate::record::{Device, Span};
use crate::tracer::{Console, Launch, TraceEvent};
use crate::units::count;

/// The variables that decide which loader, drivers and devices a program gets.
const VARIABLES: [&str; 11] = [
    "OCL_ICD_VENDORS",
    "OCL_ICD_FILENAMES",
    "OPENCL_VENDOR_PATH",
    "OPENCL_DYLIB_PATH",
    "OPENCL_LAYERS",
    "LD_PRELOAD",
    opencv::DEVICE_VARIABLE,
    opencv::RUNTIME_VARIABLE,
    "PYOPENCL_CTX",
    "POCL_DEVICES",
    "RUSTICL_ENABLE",
];
const NOT_FOUND: &str = "NOT FOUND: reinstall it, or remove this entry";
const TRIAL_FRAMES: u64 = 5;

pub fn run() -> anyhow::Result<ExitCode> {
    let section = |title: &str, rows: &[Vec<String>]| {
        print(&format!("{title}\n{}\n", if rows.is_empty() { "  none\n".into() } else { table("lll", rows) }))
    };
    // macOS has one framework, and nothing to list.
    if !cfg!(target_os = "macos") {
        section("Loaders, in the order in which programs find them", &installed::loaders())?;
        section("Drivers", &installed::drivers())?;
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
        print(&format!(
            "  {index}  {} ({}, {})\n     {outcome}\n",
            device.name,
            device.kind.name(),
            device.platform
        ))?;
    }
    for remark in inventory.problems.iter().chain(&inventory.advice) {
        print(&format!("  {remark}\n"))?;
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
            TraceEvent::Stream(bytes) => recording.feed(&bytes)?,
            TraceEvent::Output(line) => {
                complaint = complaint.or(line.strip_prefix("error: ").map(String::from))
            }
            TraceEvent::Exited(0) | TraceEvent::Reads(_) | TraceEvent::Picture(_) => {}
            TraceEvent::Failed(error) => bail!(error),
            TraceEvent::Exited(status) => {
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
    let kernels = kernels::kernel_table(capture, Span::ALL);
    let timed: usize = kernels.iter().filter_map(|row| Some(row.times?.count)).sum();
    let (times, command) =
        if timed as u64 == seen { (", with device times", "other command") } else { ("", "command") };
    let mut text = format!("The tracer attached and saw all {seen} launches{times}.");
    if let Some((why, &commands)) = capture.missing.iter().next() {
        text += &format!(" No device times for {}: {}.", count(commands, command), why.reason());
    }
    Ok(text)
}

fn mentions(binary: &[u8], text: &str) -> bool {
    binary.windows(text.len()).any(|window| window == text.as_bytes())
}

fn layers(loader: &[u8]) -> &'static str {
    if mentions(loader, "OPENCL_LAYERS") { "with layers" } else { "without layers" }
}
