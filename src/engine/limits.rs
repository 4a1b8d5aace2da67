//! Measures what a device can do at best, as a yardstick for kernels and transfers.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::cl::{
    Binding, Buffer, ClError, Context, Device, HostMemory, Kernel, MapFor, Program, ProgramInput, Queue,
};
use super::error::EngineError;
use crate::ops::plan::Grid;
use crate::record::{HostBacking, Nanos};

const REPEATS: usize = 41;
/// The copy kernel moves 16 bytes per work-item, in groups of this many.
const GROUP: usize = 64;

/// Medians. Transfers and the empty launch are timed on the host, from the call until the wait returns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub device: String,
    /// The size of the transfers and of the copy.
    pub bytes: u64,
    pub empty_launch: Nanos,
    pub upload_pageable: Nanos,
    pub upload_pinned: Nanos,
    pub download_pageable: Nanos,
    pub download_pinned: Nanos,
    /// The device's own times for the pinned transfers. None without timestamps.
    pub upload_on_device: Option<Nanos>,
    pub download_on_device: Option<Nanos>,
    /// The device's own time for a kernel that reads `bytes` and writes them again. None without timestamps.
    pub copy: Option<Nanos>,
}

impl Limits {
    /// Bytes read and written per nanosecond, which is GB/s.
    pub fn copy_rate(&self) -> Option<f64> {
        self.copy.map(|time| 2.0 * self.rate(time))
    }

    /// The GB/s of a pinned transfer while the device runs it.
    pub fn pinned_rate(&self, upload: bool) -> Option<f64> {
        if upload { self.upload_on_device } else { self.download_on_device }.map(|time| self.rate(time))
    }

    /// The GB/s of moving `bytes` in `time`.
    pub fn rate(&self, time: Nanos) -> f64 {
        self.bytes as f64 / time.max(1) as f64
    }
}

pub(super) fn measure(device: &Rc<Device>, bytes: usize) -> Result<Limits, EngineError> {
    let context = Context::new(device)?;
    let queue = Queue::new(&context, None)?;
    let bytes = bytes.max(1).next_multiple_of(16 * GROUP);
    let program = Program::new(&context, ProgramInput::Source(include_str!("../../kernels/limits.cl")))?;
    program.build("").map_err(|(error, log)| EngineError::Build {
        op: "limits".into(),
        status: error.status,
        is_own: false,
        log,
    })?;
    let (from, to) =
        (Buffer::new(&context, bytes, HostBacking::None)?, Buffer::new(&context, bytes, HostBacking::None)?);
    let mut pageable = HostMemory::allocate(bytes)?;
    let (mut pinned, _) = queue.map(
        &Buffer::new(&context, bytes, HostBacking::Allocated)?,
        bytes,
        MapFor::Overwriting,
        true,
    )?;
    // Untouched pages would all be the same page of zeros.
    pageable.bytes_mut().fill(1);
    pinned.bytes_mut().fill(1);

    // Returns the median times on the host and on the device.
    let time = |work: &mut dyn FnMut() -> Result<(), ClError>| {
        let (mut host, mut on_device) = (Vec::new(), Vec::new());
        for _ in 0..REPEATS {
            let start = device.recorder.now();
            work()?;
            queue.finish()?;
            host.push(device.recorder.now() - start);
            on_device.extend(context.collect(context.take_commands()));
        }
        Ok::<_, ClError>((median(host).unwrap_or(0), median(on_device)))
    };
    let buffers =
        [Binding::Buffer { buffer: &from, written: false }, Binding::Buffer { buffer: &to, written: true }];
    let (mut empty, mut copy) = (Kernel::new(&program, "empty")?, Kernel::new(&program, "copy")?);
    let most = copy.most_group().unwrap_or(1);
    // A power of two, so that it divides the items.
    let group = 1 << GROUP.min(most).min(device.abilities.max_sides[0]).max(1).ilog2();
    let grid = |items, group| Grid { global: [items, 1], local: Some([group, 1]) };
    let (upload_pinned, upload_on_device) = time(&mut || queue.write(&from, &pinned, bytes, false))?;
    let (download_pinned, download_on_device) =
        time(&mut || queue.read(&from, &mut pinned, bytes, true).map(drop))?;
    Ok(Limits {
        device: device.info.name.clone(),
        bytes: bytes as u64,
        upload_pageable: time(&mut || queue.write(&from, &pageable, bytes, false))?.0,
        upload_pinned,
        upload_on_device,
        download_pageable: time(&mut || queue.read(&from, &mut pageable, bytes, true).map(drop))?.0,
        download_pinned,
        download_on_device,
        empty_launch: time(&mut || queue.launch(&mut empty, &buffers[1..], grid(1, 1)))?.0,
        copy: time(&mut || queue.launch(&mut copy, &buffers, grid(bytes / 16, group)))?.1,
    })
}

fn median(mut times: Vec<Nanos>) -> Option<Nanos> {
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}
