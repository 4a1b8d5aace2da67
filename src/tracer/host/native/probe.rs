//! A perf event that copies a thread's registers and stack whenever it has run for a period.
//!
//! The copy is made in the kernel's timer interrupt, so the thread notices nothing.

use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings as perf;

use super::STACK_BYTES;
use super::processor::PERF_REGISTERS;

/// The first holds 31 samples. The second is for when too little memory may be locked for that.
const RING_BYTES: [usize; 2] = [1 << 20, 128 << 10];
const HEADER_BYTES: usize = size_of::<perf::perf_event_header>();

pub struct Probe {
    /// A page of the ring's state, and then the ring. It keeps the event alive.
    map: MmapRaw,
    ring_bytes: usize,
    period: u32,
    sees_kernel: bool,
    /// The latest record.
    record: Vec<u8>,
}

pub struct Probed<'a> {
    /// On the monotonic clock.
    pub time: u64,
    /// Those of `PERF_REGISTERS`, in order, as they were when the thread last left its own code.
    pub registers: [u64; PERF_REGISTERS.count_ones() as usize],
    pub stack: &'a [u8],
}

impl Probe {
    /// Ordinary users mostly may not sample a thread while it is in the kernel. Those samples are then missing.
    pub fn open(tid: u32, period: u32) -> io::Result<Self> {
        let (event, sees_kernel) = match open_event(tid, period, true) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                (open_event(tid, period, false)?, false)
            }
            opened => (opened?, true),
        };
        // SAFETY: the call only returns a number.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        for ring_bytes in RING_BYTES {
            if let Ok(map) = MmapOptions::new().len(page + ring_bytes).map_raw(&event) {
                return Ok(Self { map, ring_bytes, period, sees_kernel, record: Vec::new() });
            }
        }
        Err(io::Error::other("their buffer could not be mapped; `ulimit -l` may be too low"))
    }

    pub fn period(&self) -> u32 {
        self.period
    }

    pub fn sees_kernel(&self) -> bool {
        self.sees_kernel
    }

    /// The oldest sample that has not been taken.
    pub(super) fn take(&mut self) -> Option<Probed<'_>> {
        let state = self.map.as_mut_ptr().cast::<perf::perf_event_mmap_page>();
        // SAFETY: the mapping begins with this structure, and the kernel too uses these fields atomically.
        let (head, tail) = unsafe {
            (
                AtomicU64::from_ptr(&raw mut (*state).data_head),
                AtomicU64::from_ptr(&raw mut (*state).data_tail),
            )
        };
        loop {
            let at = tail.load(Ordering::Relaxed);
            if at == head.load(Ordering::Acquire) {
                return None;
            }
            self.copy(at, HEADER_BYTES);
            let kind = u32::from_ne_bytes(*self.record.first_chunk()?);
            let length = usize::from(u16::from_ne_bytes(*self.record.last_chunk()?)).max(HEADER_BYTES);
            self.copy(at, length);
            tail.store(at + length as u64, Ordering::Release);
            if kind == perf::PERF_RECORD_SAMPLE && parse(&self.record[HEADER_BYTES..]).is_some() {
                return parse(&self.record[HEADER_BYTES..]);
            }
        }
    }

    /// Makes `record` these bytes of the ring, which lie between its tail and its head.
    fn copy(&mut self, at: u64, length: usize) {
        let (ring, start) = (self.map.len() - self.ring_bytes, at as usize % self.ring_bytes);
        let before_wrap = length.min(self.ring_bytes - start);
        self.record.clear();
        for (start, length) in [(start, before_wrap), (0, length - before_wrap)] {
            // SAFETY: the range lies in the mapping, and the kernel leaves it alone until the tail has moved.
            self.record
                .extend(unsafe { std::slice::from_raw_parts(self.map.as_ptr().add(ring + start), length) });
        }
    }
}

fn open_event(tid: u32, period: u32, with_kernel: bool) -> io::Result<File> {
    let mut settings = perf::perf_event_attr {
        size: size_of::<perf::perf_event_attr>() as u32,
        type_: perf::PERF_TYPE_SOFTWARE,
        config: perf::PERF_COUNT_SW_TASK_CLOCK.into(),
        sample_type: (perf::PERF_SAMPLE_TIME | perf::PERF_SAMPLE_REGS_USER | perf::PERF_SAMPLE_STACK_USER)
            .into(),
        sample_regs_user: PERF_REGISTERS,
        sample_stack_user: STACK_BYTES as u32,
        clockid: libc::CLOCK_MONOTONIC,
        ..Default::default()
    };
    settings.sample_period = period.into();
    settings.set_use_clockid(1);
    settings.set_exclude_kernel((!with_kernel).into());
    settings.set_exclude_hv(1);
    // Nobody waits on the event, and waking a reader would interrupt the thread once more.
    settings.set_watermark(1);
    settings.wakeup_watermark = RING_BYTES[0] as u32;
    // SAFETY: `settings` is valid for its stated size, and what the call returns is a new descriptor or negative.
    unsafe {
        let flags = perf::PERF_FLAG_FD_CLOEXEC.into();
        match perf_event_open_sys::perf_event_open(&mut settings, tid as i32, -1, -1, flags) {
            ..0 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

/// None for a sample without 64-bit registers.
fn parse(mut bytes: &[u8]) -> Option<Probed<'_>> {
    fn word(bytes: &mut &[u8]) -> Option<u64> {
        Some(u64::from_ne_bytes(bytes.split_off(..8)?.try_into().ok()?))
    }
    let time = word(&mut bytes)?;
    if word(&mut bytes)? != u64::from(perf::PERF_SAMPLE_REGS_ABI_64) {
        return None;
    }
    let mut registers = [0; _];
    for register in &mut registers {
        *register = word(&mut bytes)?;
    }
    let room = word(&mut bytes)? as usize;
    let stack = bytes.split_off(..room)?;
    let filled = word(&mut bytes).unwrap_or(0) as usize;
    Some(Probed { time, registers, stack: stack.get(..filled)? })
}
