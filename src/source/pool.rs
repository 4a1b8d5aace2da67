//! Frame buffers that are used again once nobody else holds them.

use std::sync::Arc;

use crate::picture::{Layout, Picture};

/// More than a feed's queue and the frames in flight hold together. Frames that their consumer keeps
/// for longer are forgotten, oldest first.
const TRACKED: usize = 12;

#[derive(Default)]
pub struct Pool {
    /// Each buffer, and the number of the `fill` that wrote it.
    buffers: Vec<(Arc<Picture>, u64)>,
    fills: u64,
}

impl Pool {
    /// Lets `write` make a frame. It is also told which earlier call, counted from 0, wrote what the
    /// buffer still holds; none means a new buffer.
    pub fn fill<T>(
        &mut self,
        layout: Layout,
        write: impl FnOnce(&mut [u8], Option<u64>) -> T,
    ) -> (Arc<Picture>, T) {
        self.buffers.retain(|(picture, _)| picture.layout == layout);
        // The newest free buffer is the likeliest to be in the cache.
        let free = self.buffers.iter().rposition(|(picture, _)| Arc::strong_count(picture) == 1);
        let (mut picture, previous) = match free.map(|index| self.buffers.remove(index)) {
            Some((picture, fill)) => (picture, Some(fill)),
            None => (Arc::new(Picture::zeroed(layout)), None),
        };
        let outcome = write(&mut Arc::make_mut(&mut picture).data, previous);
        if self.buffers.len() == TRACKED {
            self.buffers.remove(0);
        }
        self.buffers.push((Arc::clone(&picture), self.fills));
        self.fills += 1;
        (picture, outcome)
    }
}
