//! Recognises the same pixels in two transfers without reading them all.
//!
//! This file uses only `std`, so that the tracer's library can share it.

/// A hash of the length and of at most 32 words spread over `bytes`.
pub fn fingerprint(bytes: &[u8]) -> u32 {
    const SAMPLES: usize = 32;
    // An odd step keeps the samples from all falling in one column of an image.
    let step = (bytes.len() / 8 / SAMPLES) | 1;
    let mix = |hash: u64, word: &[u8]| {
        let word = word.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    (bytes.chunks(8).step_by(step).take(SAMPLES).fold(bytes.len() as u64, mix) >> 32) as u32
}
