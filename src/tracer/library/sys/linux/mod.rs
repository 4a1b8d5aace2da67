//! What the library needs of Linux and glibc.

mod modules;
pub mod shared_file;
pub mod unwind;

use std::ffi::{OsStr, c_int, c_long};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;

pub use modules::{Dlsym, Module, RTLD_NEXT, global_symbol, real_dlsym, symbol};

use super::{Address, ThreadFacts};

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    fn pthread_atfork(prepare: Address, parent: Address, child: extern "C" fn()) -> c_int;
    fn pthread_key_create(key: *mut u32, destroy: unsafe extern "C" fn(Address)) -> c_int;
    fn pthread_setspecific(key: u32, value: Address) -> c_int;
    fn clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int;
}

pub fn now() -> u64 {
    const CLOCK_MONOTONIC: c_int = 1;
    let mut time = [0; 2];
    // SAFETY: `time` is laid out as a `timespec`.
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] as u64 * 1_000_000_000 + time[1] as u64
}

/// The kernel withdraws the counter from its list if it varies in rate or between cores.
pub fn counter_is_steady() -> bool {
    static IS_STEADY: OnceLock<bool> = OnceLock::new();
    *IS_STEADY.get_or_init(|| {
        let sources =
            std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource");
        sources.is_ok_and(|sources| sources.split_whitespace().any(|source| source == "tsc"))
    })
}

/// The path whose `as_encoded_bytes` these are.
pub fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Handlers run in reverse order, so this one runs before a driver that is loaded has begun to take itself apart.
pub fn at_exit(handler: extern "C" fn()) {
    atexit(handler);
}

/// Other threads run on until the very end.
#[inline(always)]
pub fn are_other_threads_killed() -> bool {
    false
}

/// # Safety
/// `handler` must do nothing that a forked child may not.
pub unsafe fn in_forked_children(handler: extern "C" fn()) {
    // SAFETY: the caller's promise.
    unsafe { pthread_atfork(0, 0, handler) };
}

/// Has `end` called with `data` when this thread ends.
///
/// # Safety
/// That call must be sound, and all callers must pass the same `end`.
pub unsafe fn at_thread_end(end: unsafe extern "C" fn(Address), data: Address) {
    static KEY: OnceLock<Option<u32>> = OnceLock::new();
    let mut key = 0;
    // SAFETY: `key` is valid to write, and the caller vouches for the rest.
    unsafe {
        if let Some(key) = *KEY.get_or_init(|| (pthread_key_create(&mut key, end) == 0).then_some(key)) {
            pthread_setspecific(key, data);
        }
    }
}

pub fn describe_thread() -> ThreadFacts {
    let read = |path| std::fs::read(path).unwrap_or_default().trim_ascii_end().to_vec();
    let link = std::fs::read_link("/proc/thread-self").unwrap_or_default();
    ThreadFacts {
        id: link.file_name().and_then(|name| name.to_str()?.parse().ok()).unwrap_or(0),
        name: read("/proc/thread-self/comm"),
        process_name: read("/proc/self/comm"),
        libraries: Vec::new(),
    }
}
