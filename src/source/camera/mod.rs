//! Webcams.

mod claim;
mod format;
mod problem;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod system;
mod unpack;

use serde::{Deserialize, Serialize};

pub use format::{CameraFormat, CameraPixels};
pub use problem::CameraProblem;

use self::claim::Claim;
use self::unpack::Unpacker;
use super::{Next, Opened, Reader, SourceError, SourceInfo};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CameraInfo {
    pub index: u32,
    pub name: String,
    pub formats: Vec<CameraFormat>,
    /// Why `formats` is empty.
    pub problem: Option<String>,
}

struct Camera {
    index: u32,
    stream: system::Stream,
    unpacker: Unpacker,
    /// Dropped after the stream.
    _claim: Claim,
}

/// Asks the drivers, so the window's process must not call it.
pub fn list_cameras() -> Result<Vec<CameraInfo>, SourceError> {
    let describe = |(index, name)| match formats(index) {
        Ok(formats) => Some(CameraInfo { index, name, formats, problem: None }),
        Err(CameraProblem::NotACamera) => None,
        Err(problem) => Some(CameraInfo {
            index,
            name,
            formats: Vec::new(),
            problem: Some(problem.at(index).to_string()),
        }),
    };
    let mut cameras: Vec<_> = devices()?.into_iter().filter_map(describe).collect();
    cameras.sort_by_key(|camera| camera.index);
    Ok(cameras)
}

fn devices() -> Result<Vec<(u32, String)>, SourceError> {
    system::devices().map_err(SourceError::Listing)
}

fn formats(index: u32) -> Result<Vec<CameraFormat>, CameraProblem> {
    let mut formats = system::formats(index)?;
    formats.retain(|format| unpack::layout(*format).is_ok());
    formats.sort_by_key(|format| (format.pixels, format.width, format.height, std::cmp::Reverse(format.fps)));
    formats.dedup();
    if formats.is_empty() { Err(CameraProblem::NoUsableFormat) } else { Ok(formats) }
}

pub(super) fn open(index: u32, wanted: Option<CameraFormat>) -> Result<Opened, SourceError> {
    let Some((_, name)) = devices()?.into_iter().find(|device| device.0 == index) else {
        let others =
            list_cameras()?.into_iter().map(|camera| format!("camera:{} ({})", camera.index, camera.name));
        return Err(CameraProblem::Missing(others.collect()).at(index));
    };
    start(index, &name, wanted).map_err(|problem| problem.at(index))
}

fn start(index: u32, name: &str, wanted: Option<CameraFormat>) -> Result<Opened, CameraProblem> {
    let format = format::choose(&formats(index)?, wanted)?;
    let claim = Claim::wait_for(index);
    let stream = system::Stream::start(index, format)?;
    let unpacker = Unpacker::new(format, stream.stride_bytes)?;
    let name = format!("{name}, {} at {} fps", format.pixels.name(), format.fps.unwrap_or(format::USUAL_FPS));
    let info =
        SourceInfo { name, rate_fps: format.fps.map(f64::from), frame_count: None, ends: false, live: true };
    Ok((info, Box::new(Camera { index, stream, unpacker, _claim: claim })))
}

impl Reader for Camera {
    fn read(&mut self) -> Result<Next, SourceError> {
        let bytes = self.stream.frame();
        bytes.and_then(|bytes| self.unpacker.unpack(&bytes)).map_err(|problem| problem.at(self.index))
    }
}
