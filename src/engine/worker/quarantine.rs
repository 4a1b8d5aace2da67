//! Keeps a driver that crashes while it loads from hiding the others.
//!
//! The ICD loader loads every driver at once. If that kills a worker, each is tried in a worker of its own,
//! and later workers get a folder that names only those which survive. This needs a loader that reads
//! `OCL_ICD_VENDORS`, as all on Linux do.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::files;

pub const VENDORS_VARIABLE: &str = "OCL_ICD_VENDORS";
const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

static SOUND_DRIVERS: Mutex<Option<PathBuf>> = Mutex::new(None);

/// The folder of sound drivers, if any driver has been left out.
pub fn vendors() -> Option<PathBuf> {
    SOUND_DRIVERS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// Leaves out each driver for whose folder `survives` is false, and returns a sentence about each.
pub fn isolate(survives: impl Fn(&Path) -> bool) -> io::Result<Vec<String>> {
    let installed = std::env::var_os(VENDORS_VARIABLE).unwrap_or(SYSTEM_VENDORS.into());
    let mut drivers: Vec<_> = fs::read_dir(installed)?.filter_map(|entry| Some(entry.ok()?.path())).collect();
    drivers.retain(|path| path.extension().is_some_and(|extension| extension == "icd"));
    drivers.sort();
    let (mut sound, mut problems) = (Vec::new(), Vec::new());
    for driver in drivers {
        if survives(&folder_of(std::slice::from_ref(&driver))?) {
            sound.push(driver);
        } else {
            let driver = driver.display();
            problems.push(format!(
                "The driver that {driver} names crashes or hangs as it loads, so it is left out: reinstall \
                 or remove it."
            ));
        }
    }
    *SOUND_DRIVERS.lock().unwrap_or_else(PoisonError::into_inner) =
        (!problems.is_empty()).then(|| folder_of(&sound)).transpose()?;
    Ok(problems)
}

/// A folder with copies of these `.icd` files. It ends in a slash, which the Khronos loader needs.
fn folder_of(drivers: &[PathBuf]) -> io::Result<PathBuf> {
    let folder = files::cache_folder()
        .join(format!("drivers/{:08x}/", crc32fast::hash(format!("{drivers:?}").as_bytes())));
    files::private_folder(&folder)?;
    for driver in drivers {
        let text = fs::read(driver)?;
        files::replace(&folder.join(driver.file_name().unwrap_or_default()), |out| out.write_all(&text))?;
    }
    Ok(folder)
}
