//! Files that are mapped for as long as the process lives.

use std::ffi::c_int;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;

use crate::sys::Address;

unsafe extern "C" {
    fn mmap64(at: Address, bytes: usize, access: c_int, flags: c_int, file: c_int, offset: i64) -> Address;
    safe fn posix_fallocate64(file: c_int, offset: i64, bytes: i64) -> c_int;
    fn getrlimit64(resource: c_int, limits: *mut [u64; 2]) -> c_int;
}

pub fn map(file: &File, bytes: usize) -> Option<Address> {
    const READ_WRITE: i32 = 1 | 2;
    const SHARED_POPULATE: i32 = 1 | 0x8000;
    // SAFETY: a new mapping at an address of the system's choosing disturbs nothing.
    let address = unsafe { mmap64(0, bytes, READ_WRITE, SHARED_POPULATE, file.as_raw_fd(), 0) };
    (address != Address::MAX).then_some(address)
}

/// Whether the process may write so large a file. Passing its limit raises a signal.
pub fn is_allowed(bytes: usize) -> bool {
    const RLIMIT_FSIZE: i32 = 1;
    let mut limits = [u64::MAX; 2];
    // SAFETY: `limits` is laid out as an `rlimit64`.
    unsafe { getrlimit64(RLIMIT_FSIZE, &mut limits) };
    bytes as u64 <= limits[0]
}

/// Makes a file of zeros and maps it. None if there is no room for it.
pub fn create(path: &Path, bytes: usize) -> Option<(File, Address)> {
    let file = is_allowed(bytes).then(|| File::create_new(path).ok())??;
    // Touching a page for which the disk has no room would raise a signal.
    let has_room = posix_fallocate64(file.as_raw_fd(), 0, bytes as i64) == 0;
    let Some(address) = has_room.then(|| map(&file, bytes)).flatten() else {
        fs::remove_file(path).ok()?;
        return None;
    };
    Some((file, address))
}
