//! Reads a whole capture from a file or a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::{Capture, FrameOn};
use crate::record::{Decoder, Note, StreamError};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Stream(#[from] StreamError),
    #[error("it is empty, or cut off before its first record: record it again")]
    Empty,
}

/// How a capture is to be read.
#[derive(Clone, Default)]
pub struct Loading {
    pub frame_on: FrameOn,
    /// Past this, the oldest calls leave memory. Frames, totals and the kernel table still cover all.
    pub detail_budget_bytes: Option<usize>,
}

/// Opens a capture file whole. See [`Loading::load`].
pub fn load(path: &Path, progress: impl FnMut(u64)) -> Result<Capture, LoadError> {
    Loading::default().load(path, progress)
}

/// Reads a stream to its end, whole.
pub fn read(stream: impl Read, progress: impl FnMut(u64)) -> Result<Capture, LoadError> {
    Loading::default().read(stream, progress)
}

impl Loading {
    /// A file that is cut off or damaged opens as far as it is sound, and says so.
    ///
    /// `progress` gets the number of bytes read so far.
    pub fn load(&self, path: &Path, mut progress: impl FnMut(u64)) -> Result<Capture, LoadError> {
        match self.read(File::open(path)?, &mut progress) {
            Err(LoadError::Stream(damage @ StreamError::Damaged { sound_bytes: sound_bytes @ 1.. }))
                if path.is_file() =>
            {
                // What followed the last good checksum may be wrong, so start again without it.
                let mut capture = self.read(File::open(path)?.take(sound_bytes), progress)?;
                capture.notes.push(Note::of_damage(capture.now, &damage));
                Ok(capture)
            }
            other => other,
        }
    }

    pub fn read(&self, mut stream: impl Read, mut progress: impl FnMut(u64)) -> Result<Capture, LoadError> {
        let (mut decoder, mut capture) = (Decoder::default(), Capture::default());
        capture.set_frame_on(self.frame_on.clone());
        let (mut buffer, mut total) = (vec![0; 1 << 20], 0);
        loop {
            let count = match stream.read(&mut buffer) {
                Ok(0) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            decoder.feed(&buffer[..count], |record| capture.apply(record))?;
            if let Some(budget) = self.detail_budget_bytes {
                capture.trim_detail(budget);
            }
            total += count as u64;
            progress(total);
        }
        if !decoder.has_begun() {
            return Err(LoadError::Empty);
        }
        decoder.finish()?;
        capture.close();
        Ok(capture)
    }
}
