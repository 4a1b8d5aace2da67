//! Copies a frame on several cores, since one copies at a fraction of the speed of PCIe.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// What one thread copies at a time: enough to be worth waking it.
const PART_BYTES: usize = 512 << 10;
/// Below this size, waking more than a few threads costs what they win: beside an H200, 4 threads were a quarter
/// faster than 16 for 1080p, and a third slower for 4K.
const ALL_THREADS_BYTES: usize = 8 << 20;
const FEW_THREADS: usize = 4;

static FEW: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().ok()?.get();
    ThreadPoolBuilder::new().num_threads(cores.min(FEW_THREADS)).build().ok()
});

/// The two must have the same length.
pub fn copy(to: &mut [u8], from: &[u8]) {
    if from.len() < 2 * PART_BYTES {
        return to.copy_from_slice(from);
    }
    let parts = to.par_chunks_mut(PART_BYTES).zip(from.par_chunks(PART_BYTES));
    let in_parts = || parts.for_each(|(to, from)| to.copy_from_slice(from));
    match FEW.as_ref().filter(|_| from.len() < ALL_THREADS_BYTES) {
        Some(few) => few.install(in_parts),
        None => in_parts(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_arrives_at_any_size() {
        for bytes in [1, 2 * PART_BYTES + 1, ALL_THREADS_BYTES + 1] {
            let from: Vec<_> = (0..bytes).map(|at| (at % 251 + 1) as u8).collect();
            let mut to = vec![0; bytes];
            copy(&mut to, &from);
            assert!(to == from, "{bytes}");
        }
    }
}
