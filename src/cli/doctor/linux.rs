//! The loaders and drivers that are installed on Linux.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{NOT_FOUND, mentions};
use crate::cli::table::row;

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

pub fn loaders() -> Vec<Vec<String>> {
    let describe = |path: &PathBuf| {
        let bytes = std::fs::read(path).unwrap_or_default();
        let kind = if mentions(&bytes, "OCL_ICD_PLATFORM_SORT") {
            "ocl-icd"
        } else if mentions(&bytes, "OpenCL/vendors") {
            "a loader of the Khronos kind"
        } else {
            "a vendor's own library"
        };
        row([&path.display(), &kind, &super::layers(&bytes)])
    };
    let is_loader = |path: &&PathBuf| path.ends_with("libOpenCL.so.1") || path.ends_with("libOpenCL.so");
    libraries().iter().filter(is_loader).map(describe).collect()
}

/// Each driver's library, and what names it.
fn registered() -> Vec<(String, PathBuf)> {
    let is_icd = |path: &PathBuf| path.extension().is_some_and(|it| it == "icd");
    let read = |file: PathBuf| {
        (file.display().to_string(), std::fs::read_to_string(&file).unwrap_or_default().trim().into())
    };
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let folder = variable("OPENCL_VENDOR_PATH").unwrap_or("/etc/OpenCL/vendors".into());
    // ocl-icd takes a folder, a file in the usual folder or elsewhere, or the library itself.
    let mut drivers = match variable("OCL_ICD_VENDORS").unwrap_or(folder.clone()) {
        chosen if chosen.is_dir() || chosen == folder => {
            files_in(&chosen).into_iter().filter(is_icd).map(read).collect()
        }
        chosen if is_icd(&chosen) && folder.join(&chosen).is_file() => vec![read(folder.join(chosen))],
        chosen if is_icd(&chosen) => vec![read(chosen)],
        library => vec![("OCL_ICD_VENDORS".into(), library)],
    };
    for library in variable("OCL_ICD_FILENAMES").iter().flat_map(std::env::split_paths) {
        drivers.push(("OCL_ICD_FILENAMES".into(), library));
    }
    drivers
}

pub fn drivers() -> Vec<Vec<String>> {
    let libraries = libraries();
    let describe = |(origin, library): &(String, PathBuf)| {
        let is_there = match library.file_name() {
            Some(name) if name == library => libraries.iter().any(|path| path.with_file_name(name).is_file()),
            _ => library.is_file(),
        };
        row([origin, &library.display(), &if is_there { "" } else { NOT_FOUND }])
    };
    registered().iter().map(describe).collect()
}
