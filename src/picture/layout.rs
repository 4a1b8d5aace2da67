//! Pixel formats and sizes. Rows are always tightly packed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::points;

/// The longest side of a picture. Twice 8K, and small enough for 32-bit offsets in kernels.
pub const MAX_SIDE: u32 = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Gray,
    Rgb,
    /// 4:2:2, packed as Y0 U Y1 V.
    Yuyv,
    /// 4:2:2, packed as U Y0 V Y1.
    Uyvy,
    /// 4:2:0, a Y plane and then a plane of U V pairs.
    Nv12,
    /// 4:2:0, planes of Y, U and V.
    I420,
    /// Two `f32` per pixel: the weights towards the right and the lower neighbour.
    Weights,
    /// A list of key points, laid out as `points.rs` describes.
    Points,
}

impl Format {
    /// The formats that a source can deliver.
    pub const INPUTS: [Self; 6] = [Self::Rgb, Self::Gray, Self::Yuyv, Self::Uyvy, Self::Nv12, Self::I420];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gray => "gray",
            Self::Rgb => "rgb",
            Self::Yuyv => "yuyv",
            Self::Uyvy => "uyvy",
            Self::Nv12 => "nv12",
            Self::I420 => "i420",
            Self::Weights => "weights",
            Self::Points => "key points",
        }
    }

    pub fn is_yuv(self) -> bool {
        matches!(self, Self::Yuyv | Self::Uyvy | Self::Nv12 | Self::I420)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub format: Format,
    pub width: u32,
    pub height: u32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum LayoutError {
    #[error("{0}x{1} is not a usable picture size: each side must be from 1 to {MAX_SIDE} pixels")]
    Size(u32, u32),
    #[error(
        "{0} shares colour between pairs of pixels, so its {1} must be even, not {2}: use an even {1}, or \
         rgb"
    )]
    Odd(Format, &'static str, u32),
}

impl Layout {
    pub fn new(format: Format, width: u32, height: u32) -> Result<Self, LayoutError> {
        if !(1..=MAX_SIDE).contains(&width) || !(1..=MAX_SIDE).contains(&height) {
            return Err(LayoutError::Size(width, height));
        }
        if format.is_yuv() && !width.is_multiple_of(2) {
            return Err(LayoutError::Odd(format, "width", width));
        }
        if matches!(format, Format::Nv12 | Format::I420) && !height.is_multiple_of(2) {
            return Err(LayoutError::Odd(format, "height", height));
        }
        Ok(Self { format, width, height })
    }

    pub fn with_format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    pub fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The bytes in a pixel of a gray or RGB picture.
    pub fn channels(self) -> usize {
        if self.format == Format::Rgb { 3 } else { 1 }
    }

    /// The bytes in a row of a gray or RGB picture.
    pub fn row_bytes(self) -> usize {
        self.width as usize * self.channels()
    }

    /// The size of a buffer for this layout. Key points use only a part of theirs.
    pub fn bytes(self) -> usize {
        let pixels = self.pixels();
        match self.format {
            Format::Gray => pixels,
            Format::Rgb => pixels * 3,
            Format::Yuyv | Format::Uyvy => pixels * 2,
            Format::Nv12 | Format::I420 => pixels * 3 / 2,
            Format::Weights => pixels * 8,
            Format::Points => points::list_bytes(pixels),
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{} {}", self.width, self.height, self.format)
    }
}
