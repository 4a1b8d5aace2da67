//! Frames in: the built-in scene, images, video and cameras.

mod camera;
mod disk;
mod error;
mod feed;
mod file;
mod images;
mod planes;
mod pool;
mod raw;
mod scene;
mod spec;
mod video;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use camera::{CameraFormat, CameraInfo, CameraPixels, list_cameras};
pub use error::SourceError;
pub use feed::Feed;
pub use spec::SourceSpec;

use crate::picture::Picture;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceInfo {
    pub name: String,
    /// The natural pace, if the source has one.
    pub rate_fps: Option<f64>,
    /// The length of one pass as the source states it: good for a progress bar, but only
    /// [`Next::End`] is certain.
    pub frame_count: Option<u64>,
    /// True for a video, folder, animation or dump.
    pub ends: bool,
    /// True for a camera, which paces itself and drops frames that were not taken in time.
    pub live: bool,
}

impl SourceInfo {
    /// A source on disk that ends.
    fn of_file(path: &Path, rate_fps: Option<f64>, frame_count: Option<u64>) -> Self {
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        Self { name, rate_fps, frame_count, ends: true, live: false }
    }
}

#[derive(Debug)]
pub enum Next {
    Frame(Arc<Picture>),
    /// No frame arrived within the timeout.
    Pending,
    /// Something that the user should be told. The stream goes on.
    Notice(String),
    End,
}

/// One kind of source. It is opened, read and dropped on its feed's thread.
trait Reader {
    /// Blocks until there is something to deliver. A pass without a frame is an error, and a still
    /// image ends after its one frame.
    fn read(&mut self) -> Result<Next, SourceError>;

    /// Goes back to the first frame, after [`Next::End`].
    fn rewind(&mut self) -> Result<(), SourceError> {
        Ok(())
    }
}

type Opened = (SourceInfo, Box<dyn Reader>);

fn open(spec: &SourceSpec) -> Result<Opened, SourceError> {
    match spec {
        SourceSpec::Scene(layout) => scene::open(*layout),
        SourceSpec::Camera { index, format } => camera::open(*index, *format),
        SourceSpec::Path(path) => file::open(path),
        SourceSpec::Raw { layout, path } => raw::open(path, *layout),
    }
}
