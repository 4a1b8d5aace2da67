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

/// A program's source, from its pieces.
///
/// # Safety
/// The arguments must be as `clCreateProgramWithSource` wants them.
pub unsafe fn joined_texts(count: u32, strings: *const *const c_char, lengths: *const usize) -> Vec<u8> {
    // SAFETY: the caller's promise.
    let (strings, lengths) = unsafe { (slice(strings, count as usize), slice(lengths, count as usize)) };
    let mut joined = Vec::new();
    for (n, &string) in strings.iter().enumerate() {
        // SAFETY: likewise.
        joined.extend(unsafe {
            match lengths.get(n) {
                None | Some(0) => text(string),
                Some(&length) => slice(string.cast(), length),
            }
        });
    }
    joined
}

/// A list of names and values, with the zero that ends it.
///
/// # Safety
/// `list` must be such a list, or null.
pub unsafe fn property_list<T: Copy + Default + PartialEq>(list: *const T) -> Vec<T> {
    // SAFETY: the caller's promise.
    unsafe {
        let has_name = |pair: &usize| !list.is_null() && read(list.add(2 * pair)) != T::default();
        slice(list, 2 * (0..).take_while(has_name).count() + 1).to_vec()
    }
}
