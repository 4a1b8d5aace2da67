//! What a program prints, read back in lines.
//!
//! It goes through a file, not a pipe, so that the program neither waits for us nor dies with us.

use std::fs::File;
use std::io::{self, Read};

use tempfile::NamedTempFile;

/// Longer lines are split.
const LONGEST_LINE: usize = 4_096;
const MOST_BYTES_PER_READ: u64 = 1 << 20;

pub struct Output {
    reader: File,
    writer: File,
    bytes_read: u64,
    line: Vec<u8>,
}

impl Output {
    pub fn new() -> io::Result<Self> {
        let file = NamedTempFile::new()?;
        let writer = File::options().append(true).open(&file)?;
        Ok(Self { reader: file.into_file(), writer, bytes_read: 0, line: Vec::new() })
    }

    pub fn writer(&self) -> io::Result<File> {
        self.writer.try_clone()
    }

    /// The lines that were completed since the last call, or all that is left if the program has `ended`.
    pub fn lines(&mut self, ended: bool) -> Vec<String> {
        let mut bytes = Vec::new();
        let most = if ended { 16 * MOST_BYTES_PER_READ } else { MOST_BYTES_PER_READ };
        // After an error, the bytes that came before it are still worth showing.
        let _ = (&self.reader).take(most).read_to_end(&mut bytes);
        if !bytes.is_empty() {
            self.bytes_read += bytes.len() as u64;
            super::system::free_start(&self.reader, self.bytes_read);
        }
        let mut lines = Vec::new();
        let mut finish = |line: &mut Vec<u8>| {
            lines.push(String::from_utf8_lossy(line).into_owned());
            line.clear();
        };
        for byte in bytes {
            match byte {
                // Progress bars end their lines with a carriage return.
                b'\r' | b'\n' if self.line.is_empty() => {}
                b'\r' | b'\n' => finish(&mut self.line),
                _ => {
                    if self.line.len() >= LONGEST_LINE
                        && (byte.is_ascii() || self.line.len() > 2 * LONGEST_LINE)
                    {
                        finish(&mut self.line);
                    }
                    self.line.push(byte);
                }
            }
        }
        if ended && !self.line.is_empty() {
            finish(&mut self.line);
        }
        lines
    }
}
