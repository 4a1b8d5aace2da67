//! What the launcher and the library both do on Windows: read one clock, and load the library into a new process.
//!
//! The library can use no crate, so the few functions of the system are declared here.

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

type Handle = usize;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn QueryPerformanceCounter(ticks: &mut u64) -> i32;
    safe fn QueryPerformanceFrequency(ticks_a_second: &mut u64) -> i32;
    fn IsWow64Process(process: Handle, answer: &mut i32) -> i32;
    fn VirtualAllocEx(process: Handle, at: usize, bytes: usize, kind: u32, access: u32) -> usize;
    fn WriteProcessMemory(process: Handle, to: usize, from: *const u16, bytes: usize, written: usize) -> i32;
    fn GetModuleHandleA(name: *const std::ffi::c_char) -> usize;
    fn GetProcAddress(module: usize, name: *const std::ffi::c_char) -> usize;
    fn CreateRemoteThread(
        process: Handle,
        security: usize,
        stack_bytes: usize,
        function: usize,
        argument: usize,
        flags: u32,
        id: usize,
    ) -> Handle;
    fn WaitForSingleObject(object: Handle, milliseconds: u32) -> u32;
    fn GetExitCodeThread(thread: Handle, code: &mut u32) -> i32;
    fn CloseHandle(object: Handle) -> i32;
}

/// Nanoseconds on a monotonic clock that all processes share.
pub fn now() -> u64 {
    static RATE: OnceLock<u64> = OnceLock::new();
    let rate = *RATE.get_or_init(|| {
        let mut rate = 1;
        QueryPerformanceFrequency(&mut rate);
        rate
    });
    let mut ticks = 0;
    QueryPerformanceCounter(&mut ticks);
    ticks / rate * 1_000_000_000 + ticks % rate * 1_000_000_000 / rate
}

/// Loads the library into a process that was started suspended, by a thread of ours in it.
///
/// That thread is the first to run there, so the system has it load the DLLs that the program is linked to first.
/// The error for a 32-bit process is of the kind `Unsupported`.
///
/// # Safety
/// `process` must be the handle that starting it gave.
pub unsafe fn enter(process: Handle, library: &Path) -> io::Result<()> {
    const COMMIT_AND_RESERVE: u32 = 0x3000;
    const READ_WRITE: u32 = 4;
    /// A DLL may wait for the program's parent as it loads. Then we go on, and the library follows when it can.
    const PATIENCE_MS: u32 = 10_000;
    let checked = |result: usize| if result == 0 { Err(io::Error::last_os_error()) } else { Ok(result) };
    let path: Vec<u16> = library.as_os_str().encode_wide().chain([0]).collect();
    let (bytes, mut is_32_bit, mut loaded) = (size_of_val(&path[..]), 0, 0);
    // SAFETY: the handle is the caller's promise, and only memory that we have just allocated there is written.
    // kernel32 lies at the same address in all 64-bit processes, and `LoadLibraryW` has a thread's signature.
    unsafe {
        checked(IsWow64Process(process, &mut is_32_bit) as usize)?;
        if is_32_bit != 0 {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let there = checked(VirtualAllocEx(process, 0, bytes, COMMIT_AND_RESERVE, READ_WRITE))?;
        checked(WriteProcessMemory(process, there, path.as_ptr(), bytes, 0) as usize)?;
        let load = GetProcAddress(GetModuleHandleA(c"kernel32.dll".as_ptr()), c"LoadLibraryW".as_ptr());
        let thread = checked(CreateRemoteThread(process, 0, 0, checked(load)?, there, 0, 0))?;
        WaitForSingleObject(thread, PATIENCE_MS);
        GetExitCodeThread(thread, &mut loaded);
        CloseHandle(thread);
    }
    if loaded == 0 { Err(io::Error::other("it did not load the tracer's DLL")) } else { Ok(()) }
}
