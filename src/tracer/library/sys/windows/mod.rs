//! What the library needs of 64-bit Windows.

mod image;
mod modules;
pub mod shared_file;
pub mod unwind;

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

pub use modules::{Module, global_symbol, real_get_proc_address, symbol};

use super::{Address, ThreadFacts, lock};
pub use crate::windows::now;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentThreadId() -> u32;
    safe fn TlsAlloc() -> u32;
    safe fn TlsGetValue(slot: u32) -> Address;
    fn TlsSetValue(slot: u32, value: Address) -> i32;
}

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

static EXIT_HANDLERS: Mutex<Vec<extern "C" fn()>> = Mutex::new(Vec::new());
/// The slot in which each thread keeps the data for its end, and the function that gets it.
static THREAD_END: OnceLock<(u32, unsafe extern "C" fn(Address))> = OnceLock::new();

/// The system's own clock is little more than the processor's counter, so there is nothing to win.
pub fn counter_is_steady() -> bool {
    false
}

/// The path whose `as_encoded_bytes` these are.
pub fn path_from(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The handler runs when the program asks to exit. A DLL's `atexit` would come after the driver's threads are gone.
pub fn at_exit(handler: extern "C" fn()) {
    lock(&EXIT_HANDLERS).push(handler);
}

pub fn run_exit_handlers() {
    let handlers = std::mem::take(&mut *lock(&EXIT_HANDLERS));
    for handler in handlers {
        handler();
    }
}

/// A process that exits kills its other threads first, whatever locks they hold, and then unloads its DLLs.
#[inline]
pub fn are_other_threads_killed() -> bool {
    RtlDllShutdownInProgress() != 0
}

/// # Safety
/// As on Linux. Windows has no `fork`.
pub unsafe fn in_forked_children(_handler: extern "C" fn()) {}

/// Has `end` called with `data` when this thread ends.
///
/// # Safety
/// That call must be sound, and all callers must pass the same `end`.
pub unsafe fn at_thread_end(end: unsafe extern "C" fn(Address), data: Address) {
    let &(slot, _) = THREAD_END.get_or_init(|| (TlsAlloc(), end));
    // SAFETY: the slot is ours. If there was none to be had, this fails and the data stays.
    unsafe { TlsSetValue(slot, data) };
}

/// # Safety
/// To be called once by each thread, as it ends.
pub unsafe fn end_thread() {
    if let Some(&(slot, end)) = THREAD_END.get()
        && let data @ 1.. = TlsGetValue(slot)
    {
        // SAFETY: the promise that was made to `at_thread_end`.
        unsafe { end(data) };
    }
}

pub fn describe_thread() -> ThreadFacts {
    let executable = std::env::current_exe().unwrap_or_default();
    let name = executable.file_stem().unwrap_or_default().as_encoded_bytes().to_vec();
    let mut libraries = Vec::new();
    for module in Module::all() {
        libraries.push(b'/');
        // SAFETY: on Windows this is sound for a module that has gone, too.
        libraries.extend(unsafe { module.file() }.file_name().unwrap_or_default().as_encoded_bytes());
    }
    ThreadFacts { id: GetCurrentThreadId().into(), process_name: name.clone(), name, libraries }
}
