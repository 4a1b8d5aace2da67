//! Raw access to the program's memory. OpenCL lets most pointers be null, and so do these.

use std::ffi::{CStr, c_char};

use super::Address;

/// # Safety
/// `count` values of `T` must lie at `address`, unless that is null.
pub unsafe fn slice<'a, T>(address: Address, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if address == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const T, count) } }
}

/// The `T` at `address`, or zero if that is null.
///
/// # Safety
/// As for [`slice`].
pub unsafe fn read<T: Copy + Default>(address: Address) -> T {
    // SAFETY: the caller's promise.
    if address == 0 { T::default() } else { unsafe { (address as *const T).read_unaligned() } }
}

/// # Safety
/// There must be room for a `T` at `address`, unless that is null.
pub unsafe fn write<T>(address: Address, value: T) {
    if address != 0 {
        // SAFETY: the caller's promise.
        unsafe { (address as *mut T).write_unaligned(value) };
    }
}

/// # Safety
/// `address` must be null or a C string.
pub unsafe fn text<'a>(address: Address) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if address == 0 { &[] } else { unsafe { CStr::from_ptr(address as *const c_char) }.to_bytes() }
}
