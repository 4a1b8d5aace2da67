//! A capture that is still growing, and the file that it is written to as it grows.

use std::collections::VecDeque;
use std::io::{self, Write};

use super::Capture;
use crate::record::{Decoder, Encoder, IdCounts, Level, Note, Record, StreamError};

/// About a million launches.
const MOST_DEFERRED_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Recording {
    pub capture: Capture,
    decoder: Decoder,
    /// What has been written to the file but not taken into the capture, and its size.
    deferred: VecDeque<Vec<u8>>,
    deferred_bytes: usize,
    file: Option<Box<dyn Write + Send + Sync>>,
    pub written_bytes: u64,
    /// Why the file stopped growing. The recording goes on in memory.
    pub write_error: Option<io::Error>,
}

impl Recording {
    pub fn new(file: Option<Box<dyn Write + Send + Sync>>) -> Self {
        Self { file, ..Self::default() }
    }

    /// Appends part of a stream. Call `capture.refresh()` before reading frames.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), StreamError> {
        self.write(bytes);
        self.decoder.feed(bytes, |record| self.capture.apply(record))
    }

    /// Like `feed`. Returns whether the bytes told of more than the CPU time used, which a worker also
    /// reports while it hangs.
    pub fn feed_progress(&mut self, bytes: &[u8]) -> Result<bool, StreamError> {
        self.write(bytes);
        let mut has_progressed = false;
        self.decoder.feed(bytes, |record| {
            has_progressed |= !matches!(record, Record::Host(_));
            self.capture.apply(record);
        })?;
        Ok(has_progressed)
    }

    /// Like `feed`, but leaves the work for [`Recording::catch_up`] as far as memory allows, so as not to
    /// compete with the program that is being measured. `trim` is called after each piece that is taken
    /// in.
    pub fn defer(&mut self, bytes: Vec<u8>, trim: impl Fn(&mut Capture)) -> Result<(), StreamError> {
        self.write(&bytes);
        self.deferred_bytes += bytes.len();
        self.deferred.push_back(bytes);
        self.take_in(MOST_DEFERRED_BYTES, trim)
    }

    pub fn catch_up(&mut self, trim: impl Fn(&mut Capture)) -> Result<(), StreamError> {
        self.take_in(0, trim)
    }

    fn take_in(&mut self, bytes_to_leave: usize, trim: impl Fn(&mut Capture)) -> Result<(), StreamError> {
        while self.deferred_bytes > bytes_to_leave
            && let Some(bytes) = self.deferred.pop_front()
        {
            self.deferred_bytes -= bytes.len();
            self.decoder.feed(&bytes, |record| self.capture.apply(record))?;
            trim(&mut self.capture);
        }
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) {
        let Some(file) = &mut self.file else { return };
        match file.write_all(bytes).and_then(|()| file.flush()) {
            Ok(()) => self.written_bytes += bytes.len() as u64,
            Err(error) => (self.file, self.write_error) = (None, Some(error)),
        }
    }

    /// The ids that a producer must continue from. None if nothing has been recorded.
    pub fn ids(&self) -> Option<IdCounts> {
        self.decoder.has_begun().then(|| self.decoder.ids())
    }

    /// Ends the stream on behalf of a producer that was stopped on purpose.
    #[cfg(feature = "gui")]
    pub fn end(&mut self) {
        let mut encoder = Encoder::default();
        encoder.end(&crate::record::End { at: self.capture.now, ..Default::default() });
        if self.decoder.has_begun() && self.capture.end.is_none() {
            self.feed(&encoder.take()).ok();
        }
    }

    /// Adds a note on behalf of a producer that can no longer speak, such as why it died.
    pub fn note(&mut self, level: Level, text: String) {
        let mut encoder =
            if self.decoder.has_begun() { Encoder::default() } else { Encoder::new(&self.capture.begin) };
        encoder.note(&Note { at: self.capture.now, level, text: text.clone() });
        if self.feed(&encoder.take()).is_err() {
            self.capture.notes.push(Note { at: self.capture.now, level, text });
        }
    }
}
