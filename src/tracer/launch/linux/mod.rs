//! What starting and hearing a program takes on Linux with glibc.

mod install;
mod process;
mod signals;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;

pub use install::{environment, program, unpack};
pub use process::Process;
pub use signals::repeat_interrupt;

pub const NEVER_ATTACHED: &str = "The tracer never attached. It cannot enter a program that is linked \
                              statically, is set-uid, or is built for another processor or C library.";

/// The clock that the library reads too.
pub fn monotonic_ns() -> u64 {
    // SAFETY: all zeros is a valid `timespec`, which the call fills.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// A folder whose files never touch a disk. Where it has little room, as in a container, it is left to the program.
pub fn folder_in_memory() -> Option<&'static Path> {
    const AMPLE_BYTES: u128 = 256 << 20;
    let folder = Path::new("/dev/shm");
    let found = install::file_system(folder).ok()?;
    (u128::from(found.f_bavail) * u128::from(found.f_frsize) >= AMPLE_BYTES).then_some(folder)
}

/// Gives the disk back the room that a file's first bytes take. If that fails, the file just grows.
pub fn free_start(file: &File, bytes: u64) {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: the descriptor is open, and the call touches no memory.
    unsafe { libc::fallocate64(file.as_raw_fd(), mode, 0, bytes as i64) };
}

/// Tells when the process that writes a ring has ended.
pub struct Liveness {
    ring: File,
    pid: u32,
}

impl Liveness {
    pub fn new(ring: File, pid: u32) -> Self {
        Self { ring, pid }
    }

    /// Either sign alone can mislead, in a sandbox or a container.
    pub fn has_ended(&self) -> bool {
        // SAFETY: signal 0 is not sent; it only asks whether the process exists.
        self.ring.try_lock().is_ok() && unsafe { libc::kill(self.pid as i32, 0) } != 0
    }
}
