//! A dump of frames without headers.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use super::error::FileProblem;
use super::pool::Pool;
use super::{Next, Opened, Reader, SourceError, SourceInfo, disk};
use crate::picture::Layout;

struct Dump {
    path: PathBuf,
    file: File,
    layout: Layout,
    frames: u64,
    position: u64,
    notice: Option<String>,
    pool: Pool,
}

pub(super) fn open(path: &Path, layout: Layout) -> Result<Opened, SourceError> {
    let layout = Layout::new(layout.format, layout.width, layout.height)?;
    let (file, bytes) = disk::open_ordinary(path).map_err(|problem| problem.at(path))?;
    let (frames, spare) = (bytes / layout.bytes() as u64, bytes % layout.bytes() as u64);
    if frames == 0 {
        return Err(FileProblem::ShortDump { bytes, layout }.at(path));
    }
    let notice = (spare > 0).then(|| {
        format!(
            "`{}` is not a whole number of {layout} frames, and its last {spare} bytes are left out: either \
             it is cut off, or the size or the format is wrong",
            path.display()
        )
    });
    let dump =
        Dump { path: path.to_owned(), file, layout, frames, position: 0, notice, pool: Pool::default() };
    Ok((SourceInfo::of_file(path, None, Some(frames)), Box::new(dump)))
}

impl Reader for Dump {
    fn read(&mut self) -> Result<Next, SourceError> {
        if let Some(notice) = self.notice.take() {
            return Ok(Next::Notice(notice));
        }
        if self.position == self.frames {
            return Ok(Next::End);
        }
        self.position += 1;
        let (picture, read) = self.pool.fill(self.layout, |data, _| self.file.read_exact(data));
        read.map(|()| Next::Frame(picture)).map_err(|error| FileProblem::from(error).at(&self.path))
    }

    fn rewind(&mut self) -> Result<(), SourceError> {
        self.position = 0;
        self.file.rewind().map_err(|error| FileProblem::from(error).at(&self.path))
    }
}
