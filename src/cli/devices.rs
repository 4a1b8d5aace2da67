//! `clscope devices`

use std::process::ExitCode;

use serde::Serialize;

use super::table::{row, table};
use super::{print, print_json, warn};
use crate::engine::worker::list_devices;
use crate::engine::{Inventory, REFERENCE};
use crate::record::Device;
use crate::units;

#[derive(Serialize)]
struct Listed<'a> {
    index: usize,
    default: bool,
    #[serde(flatten)]
    device: &'a Device,
}

pub fn run(json: bool) -> anyhow::Result<ExitCode> {
    let inventory = list_devices()?;
    let default = inventory.choose(None).ok();
    let listed = inventory.devices.iter().enumerate();
    let listed: Vec<_> =
        listed.map(|(index, device)| Listed { index, default: Some(index) == default, device }).collect();
    let remarks = remarks(&inventory);
    if json {
        for remark in &remarks {
            warn(remark);
        }
        print_json(&listed)?;
    } else {
        let reference = format!("{REFERENCE}: plain CPU code without OpenCL, for comparison\n");
        let remarks: String = remarks.iter().map(|remark| format!("\n{remark}")).collect();
        let end = if remarks.is_empty() { "" } else { "\n" };
        print(&(listed.iter().map(describe).collect::<String>() + &reference + &remarks + end))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn remarks(inventory: &Inventory) -> Vec<&String> {
    inventory.problems.iter().chain(&inventory.advice).collect()
}

fn describe(Listed { index, default, device }: &Listed) -> String {
    let known = |value: Option<String>| value.unwrap_or_else(|| "unknown".into());
    let size = |bytes: Option<u64>| known(bytes.map(units::bytes));
    let place = if device.shared_memory == Some(true) { ", shared with the host" } else { "" };
    let memory = format!(
        "{}{place}; {} in one buffer",
        size(device.global_memory_bytes),
        size(device.max_allocation_bytes)
    );
    let limits = format!(
        "{} compute units, {} work-items in a group, {} local and {} constant memory",
        known(device.compute_units.map(|units| units.to_string())),
        known(device.max_work_group.map(|items| items.to_string())),
        size(device.local_memory_bytes),
        size(device.constant_memory_bytes),
    );
    let rows = [
        row([&"platform", &device.platform]),
        row([&"driver", &format!("{} ({})", device.driver, device.version)]),
        row([&"memory", &memory]),
        row([&"limits", &limits]),
    ];
    let default = if *default { ", the default" } else { "" };
    format!("{index}: {} ({}{default})\n{}", device.name, device.kind.name(), table("ll", &rows))
}
