//! Reads a whole capture from a file or a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::Capture;
use crate::record::{Decoder, Level, Note, StreamError};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Stream(#[from] StreamError),
    #[error("it is empty, or cut off before its first record: record it again")]
    Empty,
}

/// Opens a capture file. One that is cut off or damaged opens as far as it is sound, and says so.
///
/// `progress` gets the number of bytes read so far.
pub fn load(path: &Path, mut progress: impl FnMut(u64)) -> Result<Capture, LoadError> {
    match read(File::open(path)?, &mut progress) {
        Err(LoadError::Stream(damage @ StreamError::Damaged { sound_bytes: sound_bytes @ 1.. }))
            if path.is_file() =>
        {
            // What followed the last good checksum may be wrong, so start again without it.
            let mut capture = read(File::open(path)?.take(sound_bytes), progress)?;
            let text = format!("{damage}, so only the part before that is shown");
            capture.notes.push(Note { at: capture.now, level: Level::Warning, text });
            Ok(capture)
        }
        other => other,
    }
}

/// Reads a stream to its end.
pub fn read(mut stream: impl Read, mut progress: impl FnMut(u64)) -> Result<Capture, LoadError> {
    let (mut decoder, mut capture) = (Decoder::default(), Capture::default());
    let (mut buffer, mut total) = (vec![0; 1 << 20], 0);
    loop {
        let count = match stream.read(&mut buffer) {
            Ok(0) => break,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        decoder.feed(&buffer[..count], |record| capture.apply(record))?;
        total += count as u64;
        progress(total);
    }
    if !decoder.has_begun() {
        return Err(LoadError::Empty);
    }
    capture.close();
    Ok(capture)
}
