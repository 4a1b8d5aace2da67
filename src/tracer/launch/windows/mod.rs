//! What starting and hearing a program takes on 64-bit Windows.

mod install;
mod process;

use std::fs::File;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::Path;

pub use install::{environment, program, unpack};
pub use process::Process;
use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject};

pub use crate::tracer::protocol::windows::now as monotonic_ns;

pub const NEVER_ATTACHED: &str = "The tracer never attached: the program ended while Windows was loading it. A DLL \
    that it needs may be missing. Try it without clscope.";

/// Windows has none, but keeps temporary files in memory.
pub fn folder_in_memory() -> Option<&'static Path> {
    None
}

/// The file just grows, until the trace ends.
pub fn free_start(_file: &File, _bytes: u64) {}

/// No shell here looks at how its command has died.
pub fn repeat_interrupt(_exit_status: i32) {}

/// Tells when the process that writes a ring has ended.
pub struct Liveness {
    /// None if it was gone already.
    process: Option<OwnedHandle>,
}

impl Liveness {
    pub fn new(_ring: File, pid: u32) -> Self {
        // SAFETY: the call touches no memory, and returns a new handle or null.
        let process = unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_SYNCHRONIZE, 0, pid)) };
        Self { process: process.try_into().ok() }
    }

    pub fn has_ended(&self) -> bool {
        // SAFETY: the handle is open.
        self.process
            .as_ref()
            .is_none_or(|it| unsafe { WaitForSingleObject(it.as_raw_handle(), 0) } == WAIT_OBJECT_0)
    }
}
