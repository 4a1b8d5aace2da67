//! The file of `--capture`. It is written in place as the run goes, yet a run that never starts must not cost
//! an earlier capture of the same name.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Says when a recording has become worth more than the file that it replaces.
#[derive(Clone, Default)]
pub struct Gate(Arc<AtomicBool>);

impl Gate {
    pub fn opened() -> Self {
        Self(Arc::new(true.into()))
    }

    pub fn open(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Leaves its path alone until the first write or flush after its gate has opened.
pub struct CaptureFile {
    path: PathBuf,
    gate: Gate,
    held: Vec<u8>,
    file: Option<File>,
}

impl CaptureFile {
    pub fn new(path: PathBuf, gate: Gate) -> Self {
        Self { path, gate, held: Vec::new(), file: None }
    }
}

impl Write for CaptureFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        match &mut self.file {
            Some(file) => file.write(bytes),
            None => self.held.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.file.is_none() && self.gate.0.load(Ordering::Relaxed) {
            self.file.insert(crate::files::create(&self.path)?).write_all(&std::mem::take(&mut self.held))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_held_back_is_written_once_the_gate_is_open() {
        let (folder, gate) = (tempfile::tempdir().unwrap(), Gate::default());
        let path = folder.path().join("run.clscope");
        let mut file = CaptureFile::new(path.clone(), gate.clone());
        file.write_all(b"early").and_then(|()| file.flush()).unwrap();
        assert!(!path.exists());
        gate.open();
        file.flush().unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"early");
    }
}
