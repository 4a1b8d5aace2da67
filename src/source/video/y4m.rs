//! Y4M is the one container whose cut-off end ffmpeg passes over without a word.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

pub const MAGIC: &[u8] = b"YUV4MPEG";

/// Whether this is a Y4M file that holds more than its header and `frames` frames of one length.
pub fn is_cut(path: &Path, frames: u64) -> bool {
    let check = || -> io::Result<bool> {
        let mut file = BufReader::new(File::open(path)?);
        if frames == 0 || !file.fill_buf()?.starts_with(MAGIC) {
            return Ok(false);
        }
        let body_bytes = file.get_ref().metadata()?.len().saturating_sub(file.skip_until(b'\n')? as u64);
        let mut last_marker = [0; 5];
        file.seek(SeekFrom::End(-((body_bytes / frames) as i64)))?;
        file.read_exact(&mut last_marker)?;
        Ok(&last_marker != b"FRAME")
    };
    check().unwrap_or(false)
}
