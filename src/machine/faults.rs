//! What a page fault costs on this machine. In virtual machines it can be ten times what it is on hardware.

use std::time::Instant;

use memmap2::MmapMut;

use super::procfs::ProcFile;

const PAGES: usize = 64;
const TRIES: usize = 3;

pub fn page_bytes() -> usize {
    // SAFETY: the call only returns a number.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The nanoseconds that it takes to touch a fresh page and give it back. None if the system counts no faults.
pub fn measure_cost() -> Option<u32> {
    let mut stat = ProcFile::new("/proc/thread-self/stat".into());
    let (before, page) = (stat.stat()?.faults, page_bytes());
    let mut least = u128::MAX;
    for _ in 0..TRIES {
        let mut memory = MmapMut::map_anon(PAGES * page).ok()?;
        let began = Instant::now();
        for page in memory.chunks_mut(page) {
            page[0] = 1;
        }
        drop(std::hint::black_box(memory));
        least = least.min(began.elapsed().as_nanos());
    }
    let faults = (stat.stat()?.faults - before) as u128 / TRIES as u128;
    least.checked_div(faults)?.try_into().ok()
}
