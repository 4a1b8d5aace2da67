//! Decides what a path holds. Content counts for more than the extension.

use std::path::{Path, PathBuf};

use super::error::FileProblem;
use super::{Opened, SourceError, SourceSpec, disk, images, video};

/// Frames without a header. Their first bytes can look like anything.
const DUMPS: [&str; 9] = ["yuv", "yuyv", "yuy2", "uyvy", "nv12", "i420", "rgb", "gray", "raw"];
/// Videos that begin like an image.
const JPEG_STREAMS: [&str; 2] = ["mjpeg", "mjpg"];

pub(super) fn open(path: &Path) -> Result<Opened, SourceError> {
    classify(path).map_err(|problem| problem.at(path))
}

fn classify(path: &Path) -> Result<Opened, FileProblem> {
    if path.is_dir() {
        return images::open_folder(path);
    }
    let head = disk::head(path)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match images::sniff(&head) {
        Some(format) if !JPEG_STREAMS.contains(&extension.as_str()) => images::open(path, format),
        // Some versions of ffmpeg turn these upside down.
        _ if matches!(head[..], [b'P', b'F' | b'f', b'\n' | b'\r' | b' ', ..]) => {
            Err(FileProblem::UnsupportedImage("a floating-point PFM".into()))
        }
        _ if DUMPS.contains(&extension.as_str()) && !head.starts_with(video::y4m::MAGIC) => {
            Err(FileProblem::Headerless)
        }
        _ => video::open(path),
    }
}

impl SourceSpec {
    /// The files that it reads.
    pub fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::Path(folder) if folder.is_dir() => images::in_folder(folder).unwrap_or_default().0,
            Self::Path(path) | Self::Raw { path, .. } => vec![path.clone()],
            Self::Scene(_) | Self::Camera { .. } => Vec::new(),
        }
    }
}
