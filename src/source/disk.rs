//! Opening files that may be anything.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::error::FileProblem;

/// Gives the length too. Pipes and devices are refused unopened, since opening one can block for ever.
pub fn open_ordinary(path: &Path) -> Result<(File, u64), FileProblem> {
    let metadata = fs::metadata(path)?;
    match metadata.len() {
        _ if !metadata.is_file() => Err(FileProblem::Special),
        0 => Err(FileProblem::Empty),
        bytes => Ok((File::open(path)?, bytes)),
    }
}

/// The first bytes, enough to tell formats apart.
pub fn head(path: &Path) -> Result<Vec<u8>, FileProblem> {
    let mut head = Vec::new();
    open_ordinary(path)?.0.take(32).read_to_end(&mut head)?;
    Ok(head)
}
