//! Webcams.

mod format;

use serde::{Deserialize, Serialize};

pub use format::{CameraFormat, CameraPixels};

use super::SourceError;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CameraInfo {
    pub index: u32,
    pub name: String,
    pub formats: Vec<CameraFormat>,
    /// Why `formats` is empty.
    pub problem: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum CameraProblem {
    #[error("has sent no frame for {0} s: unplug it and plug it in again, or try a smaller format")]
    Stalled(u64),
}

pub fn list_cameras() -> Result<Vec<CameraInfo>, SourceError> {
    Err(SourceError::Stopped)
}
