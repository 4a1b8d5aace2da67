//! What starting and hearing a program takes on Linux with glibc.

pub mod install;
mod output;
mod program;
mod session;
mod signals;

pub use program::Program;
pub use session::{Ring, Session};
pub use signals::repeat_interrupt;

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
