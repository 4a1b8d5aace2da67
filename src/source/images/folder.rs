//! The images of a folder, in natural order.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::ImageFormat;

use super::decode;
use super::tone::Tone;
use crate::source::error::FileProblem;
use crate::source::{Next, Opened, Reader, SourceError, SourceInfo, disk};

/// How many files a notice names, and how many get a notice of their own.
const NAMED: usize = 5;

struct Folder {
    path: PathBuf,
    files: Vec<PathBuf>,
    ready: VecDeque<Next>,
    pass: Pass,
}

#[derive(Default)]
struct Pass {
    position: usize,
    tone: Tone,
    frames: usize,
    /// About single files. The first few are told when the next frame is found, the rest are counted.
    notices: Vec<String>,
    told: usize,
    untold: usize,
}

/// The images in their order, and all else.
pub fn in_folder(path: &Path) -> std::io::Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // Hidden files include the `._photo.jpg` that macOS leaves beside each image.
        if !name.starts_with('.') {
            entries.push((name.to_lowercase(), entry.path()));
        }
    }
    entries.sort_by(|a, b| alphanumeric_sort::compare_str(&a.0, &b.0).then_with(|| a.1.cmp(&b.1)));
    Ok(entries.into_iter().map(|entry| entry.1).partition(|file| is_image(file)))
}

pub(in crate::source) fn open(path: &Path) -> Result<Opened, FileProblem> {
    let (files, strays) = in_folder(path)?;
    if files.is_empty() {
        return Err(FileProblem::NoImages);
    }
    let info = SourceInfo::of_file(path, None, Some(files.len() as u64));
    let ready = (!strays.is_empty()).then(|| Next::Notice(left_out(path, &strays))).into_iter().collect();
    Ok((info, Box::new(Folder { path: path.to_owned(), files, ready, pass: Pass::default() })))
}

fn is_image(path: &Path) -> bool {
    ImageFormat::from_path(path).is_ok_and(|format| format.reading_enabled())
        || disk::head(path).is_ok_and(|head| super::sniff(&head).is_some())
}

fn left_out(folder: &Path, strays: &[PathBuf]) -> String {
    let names = strays.iter().take(NAMED).filter_map(|stray| stray.file_name());
    let mut names = names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join(", ");
    if strays.len() > NAMED {
        names += &format!(" and {} more", strays.len() - NAMED);
    }
    format!("skipped what is not PNG, JPEG, TIFF, BMP, GIF, WebP or PNM in `{}`: {names}", folder.display())
}

impl Folder {
    /// Queues the next image that can be read, or the end, after the notices that came up on the way.
    fn advance(&mut self) -> Result<(), SourceError> {
        let pass = &mut self.pass;
        let mut frame = None;
        while let Some(file) = self.files.get(pass.position).filter(|_| frame.is_none()) {
            pass.position += 1;
            match decode::still(file, &mut pass.tone) {
                Ok((picture, notices)) => {
                    pass.frames += 1;
                    pass.notices.extend(notices);
                    frame = Some(Next::Frame(Arc::new(picture)));
                }
                Err(problem) => pass.notices.push(format!("skipped a file: {}", problem.at(file))),
            }
        }
        if pass.frames == 0 {
            return Err(FileProblem::NoReadableImages(pass.notices.swap_remove(0)).at(&self.path));
        }
        let telling = pass.notices.len().min(NAMED - pass.told);
        (pass.told, pass.untold) = (pass.told + telling, pass.untold + pass.notices.len() - telling);
        self.ready.extend(pass.notices.drain(..).take(telling).map(Next::Notice));
        if frame.is_none() && pass.untold > 0 {
            self.ready.push_back(Next::Notice(format!(
                "{} of the {} images in `{}` were used; {} more notices about them are not shown",
                pass.frames,
                self.files.len(),
                self.path.display(),
                pass.untold
            )));
        }
        self.ready.push_back(frame.unwrap_or(Next::End));
        Ok(())
    }
}

impl Reader for Folder {
    fn read(&mut self) -> Result<Next, SourceError> {
        loop {
            match self.ready.pop_front() {
                Some(next) => return Ok(next),
                None => self.advance()?,
            }
        }
    }

    fn rewind(&mut self) -> Result<(), SourceError> {
        self.pass = Pass::default();
        Ok(())
    }
}
