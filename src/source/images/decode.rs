//! One image file to one upright picture.

use std::fs;
use std::io::{Cursor, ErrorKind};
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::jpeg;
use super::tone::Tone;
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
    let mut decoder = match reader.into_decoder() {
        // Palettes, and gray with alpha. Deeper kinds stay refused: ffmpeg 5 garbles packed 12-bit samples.
        Err(error @ ImageError::Unsupported(_)) if is_shallow_tiff(&bytes) => {
            return Ok((video::first_frame(path).ok_or(error)?, Vec::new()));
        }
        decoder => decoder?,
    };
    check_size(&decoder)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);

    let (picture, scaling) = tone.picture(image);
    let flaw = match format {
        ImageFormat::Jpeg if jpeg::length(&bytes).is_none() => {
            Some("is cut off: the missing part is filled in")
        }
        ImageFormat::Tiff if has_more_pages(&bytes) => Some("has several pages: only the first is used"),
        _ => None,
    };
    let notices = scaling.as_deref().into_iter().chain(flaw);
    Ok((picture, notices.map(|notice| format!("`{}` {notice}", path.display())).collect()))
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

fn is_shallow_tiff(bytes: &[u8]) -> bool {
    let tiff = tiff::decoder::Decoder::new(Cursor::new(bytes));
    let depths = tiff.and_then(|mut tiff| tiff.find_tag_unsigned_vec::<u16>(tiff::tags::Tag::BitsPerSample));
    matches!(depths, Ok(Some(bits)) if bits.iter().all(|&bits| bits <= 8))
}

fn has_more_pages(tiff: &[u8]) -> bool {
    tiff::decoder::Decoder::new(Cursor::new(tiff)).is_ok_and(|decoder| decoder.more_images())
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
