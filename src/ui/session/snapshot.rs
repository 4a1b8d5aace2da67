//! The whole of a recording as it stood at one moment, even if it has grown or been trimmed since.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow};

use super::{Session, Spool, Store};
use crate::capture::{self, Capture};
use crate::record::{Encoder, End};

pub struct Snapshot {
    store: Arc<Store>,
    /// The file and its length, or why there is no whole one.
    file: Result<(PathBuf, u64), String>,
    /// The record that ends a pipeline's stream in order.
    ending: Vec<u8>,
    /// Memory holds it all, and nobody needs to write to it.
    is_settled: bool,
    /// Keeps the file from being deleted.
    _spool: Option<Arc<Spool>>,
}

impl Session {
    pub fn snapshot(&self) -> Snapshot {
        let recording = self.store.read();
        let capture = &recording.capture;
        let file = match (&recording.write_error, self.path()) {
            (Some(error), _) => Err(format!("the recording could not be kept on disk ({error})")),
            (None, None) => Err("there is no recording yet".into()),
            (None, Some(path)) => path
                .metadata()
                .map(|file| (path.into(), file.len()))
                .map_err(|error| format!("cannot read {}: {error}", path.display())),
        };
        let mut ending = Encoder::default();
        if self.is_pipeline() && recording.ids().is_some() {
            ending.end(&End { at: capture.now, ..End::default() });
        }
        let is_whole =
            capture.detail_from == 0 && capture.frames().first().is_none_or(|first| first.index == 0);
        let is_settled = is_whole && (!self.is_live() || file.is_err());
        Snapshot {
            store: self.store.clone(),
            file,
            ending: ending.take(),
            is_settled,
            _spool: self.spool.clone(),
        }
    }
}

impl Snapshot {
    /// The bytes of a capture file.
    pub fn stream<F: Fn(f32)>(&self, progress: F) -> anyhow::Result<impl Read + use<'_, F>> {
        let (path, length) = self.file.as_ref().map_err(|reason| anyhow!("{reason}"))?;
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Counted { file: file.take(*length), length: *length, progress }.chain(&self.ending[..]))
    }

    /// A live or trimmed recording is read back from its file, so that it is whole and goes on undisturbed.
    pub fn with_whole_capture<T>(
        &self,
        progress: impl Fn(f32),
        work: impl FnOnce(&Capture) -> T,
    ) -> anyhow::Result<T> {
        if self.is_settled {
            return Ok(work(&self.store.read().capture));
        }
        let mut whole =
            capture::read(self.stream(progress)?, |_| {}).context("cannot read the recording back")?;
        let on = self.store.read().capture.framing.on().clone();
        if on != *whole.framing.on() {
            whole.set_frame_on(on);
        }
        Ok(work(&whole))
    }
}

struct Counted<F> {
    file: io::Take<File>,
    length: u64,
    progress: F,
}

impl<F: Fn(f32)> Read for Counted<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.progress)(1.0 - self.file.limit() as f32 / self.length.max(1) as f32);
        self.file.read(buffer)
    }
}
