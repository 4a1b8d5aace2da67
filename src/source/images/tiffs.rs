//! The kinds of TIFF that the `image` crate leaves out.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::{CompressionMethod, Tag};
use tiff::{ColorType, TiffResult};

type Tiff<'a> = Decoder<Cursor<&'a [u8]>>;

fn open(bytes: &[u8]) -> TiffResult<Tiff<'_>> {
    Decoder::new(Cursor::new(bytes))
}

/// BigTIFF, which has 64-bit offsets.
pub fn is_big(head: &[u8]) -> bool {
    head.starts_with(b"II+\0") || head.starts_with(b"MM\0+")
}

pub fn has_more_pages(bytes: &[u8]) -> bool {
    open(bytes).is_ok_and(|tiff| tiff.more_images())
}

fn holds_jpeg(tiff: &mut Tiff) -> bool {
    let method = tiff.get_tag_unsigned(Tag::Compression).map(CompressionMethod::from_u16_exhaustive);
    matches!(method, Ok(CompressionMethod::JPEG | CompressionMethod::ModernJPEG))
}

/// Palettes, gray with alpha and plain YCbCr. ffmpeg 5 garbles packed 12-bit samples and JPEG data without a
/// word.
pub fn suits_ffmpeg(bytes: &[u8]) -> bool {
    open(bytes).is_ok_and(|mut tiff| {
        let depths = tiff.find_tag_unsigned_vec::<u16>(Tag::BitsPerSample);
        matches!(depths, Ok(Some(bits)) if bits.iter().all(|&bits| bits <= 8)) && !holds_jpeg(&mut tiff)
    })
}

/// The upright picture of a TIFF that holds JPEG data in YCbCr, as scanners write it.
pub fn of_ycbcr_jpeg(bytes: &[u8]) -> Option<DynamicImage> {
    let mut tiff = open(bytes).ok()?;
    if !holds_jpeg(&mut tiff) || tiff.colortype().ok()? != ColorType::YCbCr(8) {
        return None;
    }
    let (width, height) = tiff.dimensions().ok()?;
    let DecodingResult::U8(mut samples) = tiff.read_image().ok()? else { return None };
    for pixel in samples.as_chunks_mut().0 {
        let [y, blue, red] = pixel.map(f32::from);
        let (blue, red) = (blue - 128.0, red - 128.0);
        *pixel = [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue]
            .map(|chroma| (y + chroma + 0.5) as u8);
    }
    let mut image = DynamicImage::from(RgbImage::from_raw(width, height, samples)?);
    let orientation = tiff.get_tag_unsigned(Tag::Orientation).ok().and_then(Orientation::from_exif);
    image.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Some(image)
}
