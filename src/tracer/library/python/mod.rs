//! The Python interpreter that the library may find itself in: its stacks, and its extension modules.
//!
//! Python code runs as fast as ever, and `sys.setprofile`, `sitecustomize` and `sys.path` stay the program's own.

mod api;
mod frames;
mod hooks;
mod stubs;

pub use api::{Object, Python};
pub use frames::{Frame, Mark};
pub use hooks::wrap_init;
pub use stubs::Hook;

use crate::sys::{self, Address};

const WORD: usize = size_of::<Address>();

/// Python's objects are read by their layout, for which Rust has no types.
///
/// # Safety
/// A `T` must lie that many bytes into the object.
#[inline]
unsafe fn field<T: Copy + Default>(object: Address, offset: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { sys::read((object + offset) as *const T) }
}

/// # Safety
/// The object must be alive.
#[inline]
unsafe fn type_of(object: Object) -> Object {
    // SAFETY: every object begins with its count of references and its type.
    unsafe { field(object, WORD) }
}

/// # Safety
/// `kind` must be a type that is alive.
unsafe fn type_name<'a>(kind: Object) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { sys::text(field::<Address>(kind, 3 * WORD) as *const std::ffi::c_char) }
}
