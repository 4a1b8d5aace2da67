//! The executable that `scripts/fuzz` builds, whose `main` is libFuzzer's.

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

use super::captures::{self, Parts};
use super::texts;

/// How much one mutation may add to a record.
const GROWTH_BYTES: usize = 16;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("scripts/fuzz sets it"));

fuzz_target!(|bytes: &[u8]| match PARSER.as_str() {
    "capture" => captures::check(bytes),
    "chain" => texts::check_chain(bytes),
    "sizes" => texts::check_sizes(bytes),
    "kernel" => texts::check_kernel(bytes),
    "pipeline" => texts::check_pipeline(bytes),
    "fix" => texts::check_fix(bytes),
    "launch" => texts::check_launch(bytes),
    other => panic!("there is no check of {other}"),
});

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    // Half of a capture's mutations keep its records whole.
    if *PARSER != "capture" || seed & 8 == 0 {
        return fuzzer_mutate(data, size, most);
    }
    let mut parts = Parts::of(&data[..size]);
    parts.change(seed, |payload| {
        let (size, most) = (payload.len(), payload.len() + GROWTH_BYTES);
        payload.resize(most, 0);
        let size = fuzzer_mutate(payload, size, most);
        payload.truncate(size);
    });
    let bytes = parts.bytes();
    let size = bytes.len().min(most);
    data[..size].copy_from_slice(&bytes[..size]);
    size
});
