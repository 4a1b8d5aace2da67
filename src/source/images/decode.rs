//! One image file to one upright picture.

use std::fs;
use std::io::{Cursor, ErrorKind};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::tone::Tone;
use super::{jpeg, tiffs};
use crate::picture::{Format, Layout, Picture};
use crate::source::error::FileProblem;
use crate::source::{disk, video};

/// The largest picture, in 16-bit RGBA.
const MAX_BYTES: u64 = 2 << 30;

/// Also gives what the user should be told about the file.
pub fn still(path: &Path, tone: &mut Tone) -> Result<(Picture, Vec<String>), FileProblem> {
    let format = super::sniff(&disk::head(path)?)
        .ok_or_else(|| FileProblem::DamagedImage("it does not begin like an image".into()))?;
    if fs::metadata(path)?.len() > MAX_BYTES {
        return Err(FileProblem::UnsupportedImage(format!("it is over {} GiB", MAX_BYTES >> 30)));
    }
    let bytes = fs::read(path)?;
    let mut reader = ImageReader::with_format(Cursor::new(&bytes), format);
    reader.limits(limits());
    let (picture, scaling) = match reader.into_decoder() {
        Err(error @ ImageError::Unsupported(_)) if tiffs::suits_ffmpeg(&bytes) => {
            (video::first_frame(path, tiffs::has_full_range(&bytes)).ok_or(error)?, None)
        }
        Err(error @ ImageError::Unsupported(_))
            if let Some((width, height)) = tiffs::size_if_jpeg(&bytes) =>
        {
            Layout::new(Format::Rgb, width, height)?;
            tone.picture(tiffs::of_jpegs(&bytes).ok_or(error)?)
        }
        decoder => tone.picture(upright(decoder?)?),
    };
    let flaw = match format {
        ImageFormat::Jpeg if jpeg::length(&bytes).is_none() => {
            Some("is cut off: the missing part is filled in")
        }
        ImageFormat::Tiff if tiffs::has_more_pages(&bytes) => {
            Some("has several pages: only the first is used")
        }
        _ => None,
    };
    let notices = scaling.as_deref().into_iter().chain(flaw);
    Ok((picture, notices.map(|notice| format!("`{}` {notice}", path.display())).collect()))
}

fn upright(mut decoder: impl ImageDecoder) -> Result<DynamicImage, FileProblem> {
    check_size(&decoder)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

pub fn limits() -> Limits {
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(MAX_BYTES);
    limits
}

/// Refuses a huge image by its header, before memory is taken for it.
pub fn check_size(decoder: &impl ImageDecoder) -> Result<(), FileProblem> {
    let (width, height) = decoder.dimensions();
    Layout::new(Format::Rgb, width, height)?;
    Ok(limits().reserve(decoder.total_bytes())?)
}

impl From<ImageError> for FileProblem {
    fn from(error: ImageError) -> Self {
        let text = error.to_string().trim().to_owned();
        match error {
            ImageError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Self::DamagedImage("it is cut off".into())
            }
            ImageError::Unsupported(_) | ImageError::Limits(_) => Self::UnsupportedImage(text),
            _ => Self::DamagedImage(text),
        }
    }
}
