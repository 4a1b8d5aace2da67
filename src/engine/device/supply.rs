//! Where buffers and queues come from.

use std::rc::Rc;

use crate::engine::cl::{Buffer, ClError, Context, HostMemory, MapFor, Queue};
use crate::engine::strategy::{ObjectLife, Transfer};
use crate::record::HostBacking;

impl Transfer {
    /// How the buffers at the two ends of a chain are made.
    pub(super) fn backing(self) -> HostBacking {
        match self {
            Self::Mapped => HostBacking::Allocated,
            Self::HostPtr => HostBacking::Used,
            Self::Auto | Self::Pageable | Self::Pinned => HostBacking::None,
        }
    }

    pub(super) fn maps(self) -> bool {
        self.backing() != HostBacking::None
    }
}

/// Buffers of one size: a ring that is kept, or a new one for every use.
pub struct BufferRing {
    bytes: usize,
    backing: HostBacking,
    ring: Vec<Rc<Buffer>>,
}

impl BufferRing {
    pub fn new(
        context: &Context,
        life: ObjectLife,
        count: usize,
        bytes: usize,
        backing: HostBacking,
    ) -> Result<Self, ClError> {
        let kept = if life == ObjectLife::Once { count } else { 0 };
        let ring = (0..kept).map(|_| Buffer::new(context, bytes, backing)).collect::<Result<_, _>>()?;
        Ok(Self { bytes, backing, ring })
    }

    /// The buffer for a runner's `turn`th frame.
    pub fn get(&self, context: &Context, turn: usize) -> Result<Rc<Buffer>, ClError> {
        match self.ring.len() {
            0 => Buffer::new(context, self.bytes, self.backing),
            count => Ok(self.ring[turn % count].clone()),
        }
    }
}

/// Three queues when transfers are to overlap kernels, and otherwise the same one three times.
pub struct Queues {
    pub upload: Rc<Queue>,
    pub kernels: Rc<Queue>,
    pub download: Rc<Queue>,
    pub overlap: bool,
    pub context: Rc<Context>,
}

impl Queues {
    pub fn new(context: Rc<Context>, overlap: bool) -> Result<Self, ClError> {
        let [upload, kernels, download] = if overlap {
            let queue = |label| Queue::new(&context, Some(label));
            [queue("upload")?, queue("kernels")?, queue("download")?]
        } else {
            let queue = Queue::new(&context, None)?;
            [queue.clone(), queue.clone(), queue]
        };
        Ok(Self { upload, kernels, download, overlap, context })
    }

    /// Pinned memory: a buffer that the driver allocates on the host, mapped for as long as it lives.
    pub fn pinned(&self, bytes: usize) -> Result<Rc<HostMemory>, ClError> {
        let buffer = Buffer::new(&self.context, bytes, HostBacking::Allocated)?;
        Ok(self.upload.map(&buffer, bytes, MapFor::Overwriting, true)?.0)
    }

    /// Waits for every command, and records the times of those that no frame has taken.
    pub fn settle(&self) -> Result<(), ClError> {
        [&self.upload, &self.kernels, &self.download].into_iter().try_for_each(|queue| queue.finish())?;
        self.context.collect(self.context.take_commands());
        Ok(())
    }
}

impl Drop for Queues {
    fn drop(&mut self) {
        // After a failure there are no times to collect, but the commands must still be let go. Doing so can
        // queue unmaps.
        self.settle().ok();
        while !self.context.take_commands().is_empty() {}
    }
}
