//! Why a source cannot be opened or read. Each message is complete: it has the cause and the remedy.

use std::io;
use std::path::{Path, PathBuf};

use super::camera::CameraProblem;
use crate::picture::{Layout, LayoutError};

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("`{}` {problem}", path.display())]
    File { path: PathBuf, problem: FileProblem },
    #[error("camera {index} {problem}")]
    Camera { index: u32, problem: CameraProblem },
    #[error("cameras cannot be listed ({0}): check that this program is allowed to use them")]
    Listing(String),
    #[error("the source's decoder stopped unexpectedly: the file may be damaged, so try another copy of it")]
    Stopped,
    #[error("cannot start a thread for the source ({0}): close other programs and try again")]
    Thread(io::Error),
}

/// Each continues a sentence that begins with the path.
#[derive(Debug, thiserror::Error)]
pub enum FileProblem {
    #[error(
        "does not exist: a source is scene[:WxH[:FORMAT]], camera[:N], or the path of an image, a video or \
         a folder on this computer"
    )]
    Missing,
    #[error("cannot be read ({0}): check its permissions and the drive that it is on")]
    Unreadable(io::Error),
    #[error("is empty: copy or export it again")]
    Empty,
    #[error("is not an ordinary file: save its frames to one first, or write camera:N for /dev/videoN")]
    Special,
    #[error("has a size that cannot be used. {0}")]
    Layout(LayoutError),
    #[error("is a damaged image ({0}): copy or export it again")]
    DamagedImage(String),
    #[error("is a kind of image that cannot be decoded ({0}): save it as PNG or JPEG")]
    UnsupportedImage(String),
    #[error(
        "holds no PNG, JPEG, TIFF, BMP, GIF, WebP or PNM images: choose the folder that they are directly in"
    )]
    NoImages,
    #[error("holds no image that can be read; {0}")]
    NoReadableImages(String),
    #[error(
        "has no header that gives its size and format. If it is a dump of frames, state them: \
         raw:WxH:FORMAT:PATH, such as raw:640x480:nv12:frames.yuv"
    )]
    Headerless,
    #[error(
        "has {bytes} bytes, but one {layout} frame takes {}: check the size and the format",
        layout.bytes()
    )]
    ShortDump { bytes: u64, layout: Layout },
    #[error(
        "is not an image, and video needs `{program}`, which cannot be started ({cause}): install ffmpeg \
         (`sudo apt install ffmpeg`, or `winget install ffmpeg`) and put it on the PATH"
    )]
    NoFfmpeg { program: &'static str, cause: io::Error },
    #[error(
        "is not an image or a video that can be decoded ({0}): convert it to PNG, JPEG or MP4, or for a \
         dump of frames write raw:WxH:FORMAT:PATH"
    )]
    Undecodable(String),
    #[error("has sound but no video: choose a file with a picture")]
    AudioOnly,
    #[error("was cut off before its index was written, so no frame can be found: copy or record it again")]
    NoIndex,
}

impl FileProblem {
    pub(super) fn at(self, path: &Path) -> SourceError {
        SourceError::File { path: path.to_owned(), problem: self }
    }
}

impl From<io::Error> for FileProblem {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::NotFound { Self::Missing } else { Self::Unreadable(error) }
    }
}

impl From<LayoutError> for FileProblem {
    fn from(error: LayoutError) -> Self {
        Self::Layout(error)
    }
}
