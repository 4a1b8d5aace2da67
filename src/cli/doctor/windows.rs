//! The loaders and drivers that are installed on Windows.

use std::path::PathBuf;

use itertools::Itertools;
use windows_registry::LOCAL_MACHINE;

use super::NOT_FOUND;
use crate::cli::table::row;

const VENDORS: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";
/// Newer drivers register with their display adapter, or with a software component of it.
const DEVICE_CLASSES: [&str; 2] = [
    r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}",
    r"SYSTEM\CurrentControlSet\Control\Class\{5c4c3332-344d-483c-8739-259e934c9cc8}",
];

/// Where a DLL is looked for, after the program's own folder.
fn search_folders() -> Vec<PathBuf> {
    let system = std::env::var_os("SystemRoot").map(|root| PathBuf::from(root).join("System32"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    system
        .into_iter()
        .chain(std::env::split_paths(&path))
        .unique_by(|it| it.as_os_str().to_ascii_lowercase())
        .collect()
}

pub fn loaders() -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for path in search_folders().into_iter().map(|folder| folder.join("OpenCL.dll")) {
        if let Ok(bytes) = std::fs::read(&path) {
            rows.push(row([&path.display(), &super::layers(&bytes)]));
        }
    }
    rows
}

/// Each driver's library, and what names it.
fn registered() -> Vec<(String, PathBuf)> {
    let mut drivers = Vec::new();
    if let Ok(key) = LOCAL_MACHINE.open(VENDORS) {
        for (library, switch) in key.values().into_iter().flatten() {
            let origin =
                if u32::try_from(switch) == Ok(0) { "The registry" } else { "The registry, switched off" };
            drivers.push((origin.into(), library.into()));
        }
    }
    for class in DEVICE_CLASSES.iter().filter_map(|class| LOCAL_MACHINE.open(class).ok()) {
        for device in class.keys().into_iter().flatten().filter_map(|name| class.open(name).ok()) {
            if let Ok(library) = device.get_string("OpenCLDriverName") {
                drivers.push((device.get_string("DriverDesc").unwrap_or_default(), library.into()));
            }
        }
    }
    for library in std::env::var_os("OCL_ICD_FILENAMES").iter().flat_map(std::env::split_paths) {
        drivers.push(("OCL_ICD_FILENAMES".into(), library));
    }
    drivers
}

pub fn drivers() -> Vec<Vec<String>> {
    let folders = search_folders();
    let describe = |(origin, library): &(String, PathBuf)| {
        // A whole path replaces the folder.
        let is_there = folders.iter().any(|folder| folder.join(library).is_file());
        row([origin, &library.display(), &if is_there { "" } else { NOT_FOUND }])
    };
    registered().iter().map(describe).collect()
}
