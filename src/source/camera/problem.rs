//! What goes wrong with cameras.

use crate::source::SourceError;

/// Each continues a sentence that begins with `camera N`.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CameraProblem {
    #[error("does not exist: {}", others(.0))]
    Missing(Vec<String>),
    #[error("is a device that sends no pictures: `clscope cameras` lists those that do")]
    NotACamera,
    #[error(
        "cannot be opened without permission: on Linux run `sudo usermod -aG video $USER` and log in again; \
         elsewhere allow camera access in the privacy settings"
    )]
    Forbidden,
    #[error("is busy: close the program that is using it, and try again")]
    Busy,
    #[error("was unplugged: plug it in again, or choose another source")]
    Unplugged,
    #[error("has sent no frame for {0} s: unplug it and plug it in again, or try a smaller format")]
    Stalled(u64),
    #[error(
        "offers none of YUYV, NV12, MJPEG, RGB and BGR in one plane at a whole frame rate: record a file \
         with ffmpeg and open that"
    )]
    NoUsableFormat,
    #[error("does not offer {wanted}: use one of {offered} (`clscope cameras` lists them all)")]
    NoSuchFormat { wanted: String, offered: String },
    #[error("sent {frames} corrupt frames in a row ({cause}): try another format, cable or port")]
    Corrupt { frames: u32, cause: String },
    #[error("failed ({0}): try another format, or unplug it and plug it in again")]
    Driver(String),
}

impl CameraProblem {
    pub(in crate::source) fn at(self, index: u32) -> SourceError {
        SourceError::Camera { index, problem: self }
    }
}

fn others(cameras: &[String]) -> String {
    match cameras {
        [] => "no camera was found. Plug one in, or use the scene or a file".to_owned(),
        _ => format!("use {}", cameras.join(" or ")),
    }
}
