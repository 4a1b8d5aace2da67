//! Gets a result from a device buffer back to the host, by each of the `transfer` switch's ways.

use std::rc::Rc;

use super::ChainPlan;
use super::supply::Queues;
use crate::engine::cl::{Buffer, ClError, Event, HostMemory, MapFor, Queue};
use crate::engine::strategy::Transfer;
use crate::picture::{Format, Layout, used_bytes};

/// A key point list's length is known only once it has come back. Fetching this much more than the last
/// list, and a quarter on top, nearly always saves a second transfer.
const POINTS_MARGIN_BYTES: usize = 16 << 10;

pub struct Downloader {
    pub layout: Layout,
    transfer: Transfer,
    /// Memory to read into, one for each frame in flight. Empty if results are mapped.
    spare: Vec<Rc<HostMemory>>,
    last_bytes: usize,
}

/// A result on its way to the host.
pub struct Arrival {
    event: Rc<Event>,
    pub memory: Rc<HostMemory>,
    /// How much was asked for and, after [`Downloader::receive`], how much holds data.
    pub bytes: usize,
    buffer: Rc<Buffer>,
}

impl Downloader {
    pub fn new(chain: &ChainPlan, queues: &Queues, layout: Layout) -> Result<Self, ClError> {
        let transfer = chain.strategy.transfer;
        let memory = |_| match transfer {
            Transfer::Pinned => queues.pinned(layout.bytes()),
            _ => HostMemory::allocate(layout.bytes()),
        };
        let count = if transfer.maps() { 0 } else { chain.depth() };
        Ok(Self { layout, transfer, spare: (0..count).map(memory).collect::<Result<_, _>>()?, last_bytes: 0 })
    }

    /// Starts to fetch what `buffer` will hold when the kernels have run.
    pub fn request(&mut self, queues: &Queues, buffer: Rc<Buffer>) -> Result<Arrival, ClError> {
        let bytes = match self.layout.format {
            Format::Points => {
                (self.last_bytes + self.last_bytes / 4 + POINTS_MARGIN_BYTES).min(self.layout.bytes())
            }
            _ => self.layout.bytes(),
        };
        queues.download.follow(&queues.kernels);
        let arrival = self.fetch(&queues.download, buffer, bytes, !queues.overlap)?;
        queues.download.flush().map(|()| arrival)
    }

    /// Waits until the whole result is on the host.
    pub fn receive(&mut self, queues: &Queues, mut arrival: Arrival) -> Result<Arrival, ClError> {
        arrival.event.wait()?;
        self.last_bytes = used_bytes(self.layout, arrival.memory.bytes());
        if self.last_bytes > arrival.bytes {
            let buffer = arrival.buffer.clone();
            self.recycle(queues, arrival)?;
            // The download queue may hold later frames by now; the upload queue waits for no kernel.
            arrival = self.fetch(&queues.upload, buffer, self.last_bytes, true)?;
        }
        Ok(Arrival { bytes: self.last_bytes, ..arrival })
    }

    /// The host is done with a result.
    pub fn recycle(&mut self, queues: &Queues, arrival: Arrival) -> Result<(), ClError> {
        if self.transfer.maps() {
            arrival.memory.unmap(&queues.upload)?;
            queues.upload.flush()
        } else {
            self.spare.push(arrival.memory);
            Ok(())
        }
    }

    fn fetch(
        &mut self,
        queue: &Rc<Queue>,
        buffer: Rc<Buffer>,
        bytes: usize,
        blocking: bool,
    ) -> Result<Arrival, ClError> {
        let (memory, event) = if self.transfer.maps() {
            queue.map(&buffer, bytes, MapFor::Reading, blocking)?
        } else {
            let mut memory = self.spare.pop().expect("no more frames are in flight than the depth");
            let event = queue.read(&buffer, &mut memory, bytes, blocking)?;
            (memory, event)
        };
        Ok(Arrival { event, memory, bytes, buffer })
    }
}
