//! What a camera can be asked to send.

use std::fmt;

use serde::{Deserialize, Serialize};

/// In order of preference: the first two go to the device as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CameraPixels {
    Yuyv,
    Nv12,
    Mjpeg,
    Rgb,
    Bgr,
    Gray,
}

impl CameraPixels {
    pub const ALL: [Self; 6] = [Self::Yuyv, Self::Nv12, Self::Mjpeg, Self::Rgb, Self::Bgr, Self::Gray];

    pub fn name(self) -> &'static str {
        match self {
            Self::Yuyv => "yuyv",
            Self::Nv12 => "nv12",
            Self::Mjpeg => "mjpeg",
            Self::Rgb => "rgb",
            Self::Bgr => "bgr",
            Self::Gray => "gray",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CameraFormat {
    pub width: u32,
    pub height: u32,
    pub pixels: CameraPixels,
    /// Always known in a camera's list. In a request, none asks for the highest.
    pub fps: Option<u32>,
}

/// As it is written after `camera:N:`.
impl fmt::Display for CameraFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}:{}", self.width, self.height, self.pixels.name())?;
        self.fps.map_or(Ok(()), |fps| write!(f, ":{fps}"))
    }
}
