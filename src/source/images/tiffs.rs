//! What it takes to hand the kinds of TIFF that the `image` crate refuses to its JPEG decoder, or to ffmpeg.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageFormat, RgbImage, imageops};
use tiff::TiffResult;
use tiff::decoder::ifd::Value;
use tiff::decoder::{ChunkType, Decoder};
use tiff::tags::{CompressionMethod, Tag};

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

/// ffmpeg 5 garbles packed 12-bit samples and JPEG data without a word. Palettes, gray with alpha and plain YCbCr suit it.
pub fn suits_ffmpeg(bytes: &[u8]) -> bool {
    open(bytes).is_ok_and(|mut tiff| {
        let depths = tiff.find_tag_unsigned_vec::<u16>(Tag::BitsPerSample);
        matches!(depths, Ok(Some(bits)) if bits.iter().all(|&bits| bits <= 8)) && !holds_jpeg(&mut tiff)
    })
}

/// Whether YCbCr samples use all 256 levels. They do unless the file says otherwise, but ffmpeg assumes the opposite.
pub fn has_full_range(bytes: &[u8]) -> bool {
    const REFERENCE_BLACK_WHITE: u16 = 532;
    let levels =
        open(bytes).and_then(|mut tiff| tiff.get_tag(Tag::from_u16_exhaustive(REFERENCE_BLACK_WHITE)));
    !matches!(levels, Ok(Value::List(levels)) if matches!(levels.first(), Some(Value::Rational(1.., _))))
}

/// The size of a TIFF that holds JPEG data, as scanners write it.
pub fn size_if_jpeg(bytes: &[u8]) -> Option<(u32, u32)> {
    let mut tiff = open(bytes).ok()?;
    tiff.dimensions().ok().filter(|_| holds_jpeg(&mut tiff))
}

/// The upright picture of such a TIFF. Each of its strips or tiles is a JPEG, less the tables that they share.
pub fn of_jpegs(bytes: &[u8]) -> Option<DynamicImage> {
    const MARKER_BYTES: usize = 2;
    let mut tiff = open(bytes).ok()?;
    let ((width, height), (part_width, part_height)) = (tiff.dimensions().ok()?, tiff.chunk_dimensions());
    let [starts, lengths] = match tiff.get_chunk_type() {
        ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
        ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
    }
    .map(|tag| tiff.find_tag_unsigned_vec::<usize>(tag).ok().flatten());
    let tables = tiff.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default();
    let mut parts = starts?.into_iter().zip(lengths?);
    let mut picture = RgbImage::new(width, height);
    for y in (0..height).step_by(part_height.max(1) as usize) {
        for x in (0..width).step_by(part_width.max(1) as usize) {
            let (start, length) = parts.next()?;
            let part = bytes.get(start..start.checked_add(length)?)?;
            // The tables lose the marker that ends them, and the part the one that starts it.
            let jpeg = match tables.len().checked_sub(MARKER_BYTES) {
                Some(end) => [&tables[..end], part.get(MARKER_BYTES..)?].concat(),
                None => part.to_vec(),
            };
            let part = image::load_from_memory_with_format(&jpeg, ImageFormat::Jpeg).ok()?;
            imageops::replace(&mut picture, &part.into_rgb8(), x.into(), y.into());
        }
    }
    let mut image = DynamicImage::from(picture);
    let orientation = tiff.get_tag_unsigned(Tag::Orientation).ok().and_then(Orientation::from_exif);
    image.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Some(image)
}
