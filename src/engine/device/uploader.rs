//! Gets a picture from the host into a device buffer, by each of the `transfer` switch's ways.

use std::rc::Rc;
use std::sync::Arc;

use super::supply::{BufferRing, Queues};
use super::{ChainPlan, threaded_copy};
use crate::engine::cl::{Buffer, ClError, HostMemory, MapFor};
use crate::engine::strategy::{ContextLife, ObjectLife, SyncMode, Transfer};
use crate::picture::{Layout, Picture};
use crate::record::Api;

/// Host memory that frames are copied into: pinned memory, or a device buffer while it is mapped.
#[derive(Default)]
struct Dock {
    memory: Option<Rc<HostMemory>>,
    /// The preloaded frame that it holds already.
    holds: Option<Arc<Picture>>,
}

pub struct Uploader {
    transfer: Transfer,
    blocking: bool,
    bytes: usize,
    buffers: BufferRing,
    /// Used in turn. Empty if there is nothing to keep between frames.
    docks: Vec<Dock>,
}

impl Uploader {
    /// `from_source` is false between ops, where the data is a result that has just come back.
    pub fn new(
        chain: &ChainPlan,
        queues: &Queues,
        layout: Layout,
        from_source: bool,
    ) -> Result<Self, ClError> {
        let (strategy, depth, bytes) = (chain.strategy, chain.depth(), layout.bytes());
        let transfer = strategy.transfer;
        // Memory that lasts for one frame cannot hold frames in advance.
        let lasts = from_source && strategy.context == ContextLife::Once;
        let preloaded = if lasts { &chain.preloaded[..] } else { &[] };
        let docks = match transfer {
            Transfer::Pinned if from_source => depth.next_multiple_of(preloaded.len().max(1)),
            Transfer::Mapped | Transfer::HostPtr if strategy.buffers == ObjectLife::Once => {
                depth.next_multiple_of(preloaded.len().max(1))
            }
            _ => 0,
        };
        let count = if transfer.maps() { docks } else { depth };
        let buffers = BufferRing::new(&queues.context, strategy.buffers, count, bytes, transfer.backing())?;
        let dock = |turn: usize| {
            let mut memory = match transfer {
                Transfer::Pinned => queues.pinned(bytes)?,
                _ => {
                    queues
                        .upload
                        .map(&buffers.get(&queues.context, turn)?, bytes, MapFor::Overwriting, true)?
                        .0
                }
            };
            let holds = preloaded.get(turn % preloaded.len().max(1)).cloned();
            if let Some(picture) = &holds {
                copy_in(queues, &mut memory, &picture.data);
            }
            Ok(Dock { memory: Some(memory), holds })
        };
        let docks = (0..docks).map(dock).collect::<Result<_, _>>()?;
        Ok(Self { transfer, blocking: strategy.sync == SyncMode::PerOp, bytes, buffers, docks })
    }

    /// Sends the first `bytes` of `data`. `picture` is the source's frame, if that is what `data` is.
    pub fn send(
        &mut self,
        queues: &Queues,
        turn: usize,
        (data, bytes): (&Rc<HostMemory>, usize),
        picture: Option<&Arc<Picture>>,
    ) -> Result<Rc<Buffer>, ClError> {
        let buffer = self.buffers.get(&queues.context, turn)?;
        let (mut spare, count) = (Dock::default(), self.docks.len());
        let dock = self.docks.get_mut(turn % count.max(1)).unwrap_or(&mut spare);
        dock.holds.take_if(|held| !picture.is_some_and(|picture| Arc::ptr_eq(held, picture)));
        if self.transfer.maps() && dock.memory.is_none() {
            dock.memory = Some(queues.upload.map(&buffer, self.bytes, dock.purpose(), true)?.0);
        }
        if let (Some(memory), None) = (&mut dock.memory, &dock.holds) {
            copy_in(queues, memory, &data.bytes()[..bytes]);
        }
        match dock.memory.take_if(|_| self.transfer.maps()) {
            Some(mapping) => mapping.unmap(&queues.upload)?,
            None => {
                queues.upload.write(&buffer, dock.memory.as_ref().unwrap_or(data), bytes, self.blocking)?
            }
        }
        Ok(buffer)
    }

    /// Queues the map that this turn's buffer will need next time, so that the frame's one wait covers it.
    pub fn map_ahead(&mut self, queues: &Queues, turn: usize) -> Result<(), ClError> {
        let count = self.docks.len();
        if self.transfer.maps() && count > 0 && !self.blocking {
            let (dock, buffer) = (&mut self.docks[turn % count], self.buffers.get(&queues.context, turn)?);
            dock.memory = Some(queues.download.map(&buffer, self.bytes, dock.purpose(), false)?.0);
        }
        Ok(())
    }
}

impl Dock {
    fn purpose(&self) -> MapFor {
        if self.holds.is_some() { MapFor::Updating } else { MapFor::Overwriting }
    }
}

fn copy_in(queues: &Queues, memory: &mut Rc<HostMemory>, data: &[u8]) {
    // Where memory is shared, the other cores are the device's.
    let is_shared = queues.context.device.info.shared_memory == Some(true);
    let copy = if is_shared { <[u8]>::copy_from_slice } else { threaded_copy::copy };
    let to = &mut memory.bytes_mut()[..data.len()];
    queues.context.recorder().span(Api::CopyIn, || copy(to, data));
}
