//! The bottom of the library: the operating system, the program's memory and stack, and the OpenCL libraries that it
//! has loaded.

pub mod cl;
pub mod clock;
pub mod driver;
pub mod handles;
mod hash;
pub mod loader;
mod map;
mod memory;
pub mod places;
pub mod stack;
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use hash::full_hash;
pub use map::{Map, WordHasher};
pub use memory::{joined_texts, property_list, read, slice, text, write};
pub use system::*;

/// A pointer to something whose type does not concern us.
pub type Address = usize;

/// What the system says of the calling thread.
pub struct ThreadFacts {
    pub id: u64,
    pub name: Vec<u8>,
    pub process_name: Vec<u8>,
    /// The names of the process's libraries, each after a slash. Empty where the launcher can look for itself.
    pub libraries: Vec<u8>,
}

/// Whether an address lies in this library.
pub fn is_ours(address: Address) -> bool {
    static OURS: OnceLock<Range<Address>> = OnceLock::new();
    let find = || Module::containing(is_ours as *const () as Address).map_or(0..0, |module| module.addresses);
    OURS.get_or_init(find).contains(&address)
}

/// A panic aborts, so no lock is ever poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
