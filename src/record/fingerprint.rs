//! Recognises the same pixels in two transfers without reading them all.
//!
//! This file uses only `std`, so that the tracer's library can share it.

/// A hash of the length and of at most 32 words spread over `bytes`.
#[allow(dead_code, reason = "the tracer's library uses only the other")]
pub fn fingerprint(bytes: &[u8]) -> u32 {
    fingerprint_by(bytes.len(), |n| bytes[n])
}

/// The same for bytes that need not lie side by side. `byte` gives the nth.
pub fn fingerprint_by(length: usize, byte: impl Fn(usize) -> u8) -> u32 {
    const SAMPLES: usize = 32;
    // An odd step keeps the samples from all falling in one column of an image.
    let step = (length / 8 / SAMPLES) | 1;
    let mut hash = length as u64;
    for start in (0..length).step_by(8 * step).take(SAMPLES) {
        let word = (start..length.min(start + 8)).fold(0, |word, n| word << 8 | u64::from(byte(n)));
        hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
    (hash >> 32) as u32
}
