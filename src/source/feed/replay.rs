//! Keeps a still image or a short clip, so that it is decoded only once however often it repeats.

use std::sync::Arc;

use crate::picture::Picture;
use crate::source::Next;

/// Modest, because small boards share their memory with the device.
const BUDGET_BYTES: usize = 64 << 20;

pub struct Replay {
    frames: Vec<Arc<Picture>>,
    /// None once the source has proved too long.
    room_bytes: Option<usize>,
    /// The next frame, when replaying.
    cursor: Option<usize>,
}

impl Replay {
    /// A single frame is kept whatever its size, and more only if the source `ends`.
    pub fn new(ends: bool) -> Self {
        Self { frames: Vec::new(), room_bytes: Some(if ends { BUDGET_BYTES } else { 0 }), cursor: None }
    }

    pub fn keep(&mut self, picture: &Arc<Picture>) {
        let bytes = size_of::<Picture>() + picture.data.len();
        self.room_bytes = self.room_bytes.and_then(|room| {
            if self.frames.is_empty() { Some(room.saturating_sub(bytes)) } else { room.checked_sub(bytes) }
        });
        match self.room_bytes {
            Some(_) => self.frames.push(Arc::clone(picture)),
            None => self.frames = Vec::new(),
        }
    }

    /// After a whole pass: replays it if all of it was kept.
    pub fn restart(&mut self) -> bool {
        self.cursor = (!self.frames.is_empty()).then_some(0);
        self.cursor.is_some()
    }

    /// None while frames come from the reader.
    pub fn next(&mut self) -> Option<Next> {
        let cursor = self.cursor.as_mut()?;
        *cursor += 1;
        Some(self.frames.get(*cursor - 1).map_or(Next::End, |picture| Next::Frame(Arc::clone(picture))))
    }
}
