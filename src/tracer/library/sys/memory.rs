//! Raw access to the program's memory. OpenCL lets most pointers be null, and so do these.

use std::ffi::{CStr, c_char};

/// # Safety
/// `count` values must lie at `first`, unless that is null.
pub unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// The value at `place`, or zero if that is null.
///
/// # Safety
/// As for [`slice`].
pub unsafe fn read<T: Copy + Default>(place: *const T) -> T {
    // SAFETY: the caller's promise.
    if place.is_null() { T::default() } else { unsafe { place.read_unaligned() } }
}

/// # Safety
/// There must be room for a value at `place`, unless that is null.
pub unsafe fn write<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: the caller's promise.
        unsafe { place.write_unaligned(value) };
    }
}

/// # Safety
/// `string` must be null or a C string.
pub unsafe fn text<'a>(string: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if string.is_null() { &[] } else { unsafe { CStr::from_ptr(string) }.to_bytes() }
}
