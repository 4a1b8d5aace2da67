//! The bottom of the library: glibc, the program's memory and stack, and the OpenCL libraries that it has loaded.

pub mod cl;
pub mod clock;
pub mod driver;
pub mod handles;
mod hash;
pub mod loader;
mod map;
mod memory;
mod modules;
pub mod places;
pub mod shared_file;
pub mod stack;

use std::ffi::{c_int, c_long};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use hash::full_hash;
pub use map::{Map, WordHasher};
pub use memory::{joined_texts, property_list, read, slice, text, write};
pub use modules::{Dlsym, Module, RTLD_DEFAULT, RTLD_NEXT, is_ours, real_dlsym, symbol};

/// A pointer to something whose type does not concern us.
pub type Address = usize;

unsafe extern "C" {
    pub safe fn atexit(handler: extern "C" fn()) -> c_int;
    pub fn pthread_atfork(prepare: Address, parent: Address, child: extern "C" fn()) -> c_int;
    pub fn pthread_key_create(key: *mut u32, destroy: unsafe extern "C" fn(Address)) -> c_int;
    pub fn pthread_setspecific(key: u32, value: Address) -> c_int;
    fn clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int;
}

pub fn now() -> u64 {
    const CLOCK_MONOTONIC: c_int = 1;
    let mut time = [0; 2];
    // SAFETY: `time` is laid out as a `timespec`.
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] as u64 * 1_000_000_000 + time[1] as u64
}

/// A panic aborts, so no lock is ever poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
