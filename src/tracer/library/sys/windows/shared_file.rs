//! Files that are mapped for as long as the process lives.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::path::Path;

use crate::sys::Address;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CreateFileMappingW(
        file: RawHandle,
        security: Address,
        access: u32,
        high: u32,
        low: u32,
        name: Address,
    ) -> RawHandle;
    fn MapViewOfFile(mapping: RawHandle, access: u32, high: u32, low: u32, bytes: usize) -> Address;
}

pub fn map(file: &File, bytes: usize) -> Option<Address> {
    const PAGE_READ_WRITE: u32 = 4;
    const MAP_WRITE: u32 = 2;
    // SAFETY: a new view at an address of the system's choosing disturbs nothing, and keeps its mapping alive.
    unsafe {
        let mapping = CreateFileMappingW(file.as_raw_handle(), 0, PAGE_READ_WRITE, 0, 0, 0);
        if mapping.is_null() {
            return None;
        }
        let mapping = OwnedHandle::from_raw_handle(mapping);
        Some(MapViewOfFile(mapping.as_raw_handle(), MAP_WRITE, 0, 0, bytes)).filter(|&address| address != 0)
    }
}

/// Windows sets a process no limit on the size of its files.
pub fn is_allowed(_bytes: usize) -> bool {
    true
}

/// Makes a file of zeros and maps it. None if there is no room for it.
pub fn create(path: &Path, bytes: usize) -> Option<(File, Address)> {
    /// Such a file is written to the disk only when memory runs short.
    const TEMPORARY: u32 = 0x100;
    const PAGE_BYTES: usize = 4_096;
    let file =
        File::options().read(true).write(true).create_new(true).attributes(TEMPORARY).open(path).ok()?;
    let Some(address) = file.set_len(bytes as u64).ok().and_then(|()| map(&file, bytes)) else {
        fs::remove_file(path).ok()?;
        return None;
    };
    // The pages are brought in now, so that no frame pays for that.
    for offset in (0..bytes).step_by(PAGE_BYTES) {
        // SAFETY: the byte lies in the new view, and is zero already.
        unsafe { ((address + offset) as *mut u8).write_volatile(0) };
    }
    Some((file, address))
}
