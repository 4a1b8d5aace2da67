//! The private file that a live recording is written to. One that outlives its window can be recovered.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

const EXTENSION: &str = "clscope";

/// Deleted when dropped, unless the window is going down in a panic.
pub struct Spool {
    pub path: PathBuf,
    /// A file beside it, whose lock tells other windows that this one is alive.
    lock: Option<File>,
}

fn lock_path(path: &Path) -> PathBuf {
    path.with_extension("lock")
}

fn lock(path: &Path) -> io::Result<File> {
    let lock = File::create(lock_path(path))?;
    lock.try_lock()?;
    Ok(lock)
}

impl Spool {
    pub fn create(folder: &Path) -> io::Result<(Self, File)> {
        crate::files::private_folder(folder)?;
        let suffix = format!(".{EXTENSION}");
        let (file, path) =
            tempfile::Builder::new().prefix("unsaved-").suffix(&suffix).tempfile_in(folder)?.keep()?;
        Ok((Self { lock: Some(lock(&path)?), path }, file))
    }

    /// The newest recording whose window did not end in order.
    pub fn orphan(folder: &Path) -> Option<PathBuf> {
        let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let spools = paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION));
        let orphans =
            spools.filter(|path| path.metadata().is_ok_and(|file| file.len() > 0) && lock(path).is_ok());
        orphans.max_by_key(|path| path.metadata().and_then(|file| file.modified()).ok())
    }

    pub fn adopt(path: PathBuf) -> io::Result<Self> {
        Ok(Self { lock: Some(lock(&path)?), path })
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            fs::remove_file(&self.path).ok();
            self.lock = None;
            fs::remove_file(lock_path(&self.path)).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn only_a_spool_without_a_window_is_an_orphan() {
        let folder = tempfile::tempdir().unwrap();
        let (mut spool, mut file) = Spool::create(folder.path()).unwrap();
        file.write_all(b"records").unwrap();
        assert_eq!(Spool::orphan(folder.path()), None);

        spool.lock.take().unwrap().unlock().unwrap();
        assert_eq!(Spool::orphan(folder.path()).as_ref(), Some(&spool.path));

        drop((file, spool));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
