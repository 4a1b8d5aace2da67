//! Turns a camera's buffers into tightly packed pictures, and skips the corrupt ones.

use std::io::Cursor;
use std::sync::Arc;

use image::codecs::jpeg::JpegDecoder;
use image::{DynamicImage, ImageDecoder};

use super::{CameraFormat, CameraPixels, CameraProblem};
use crate::picture::{Format, Layout, LayoutError, Picture};
use crate::source::Next;
use crate::source::images::jpeg;
use crate::source::planes::planes;
use crate::source::pool::Pool;

/// Many cameras begin with a few corrupt frames. This many in a row will not get better.
const HOPELESS_FRAMES: u32 = 60;

pub struct Unpacker {
    pixels: CameraPixels,
    layout: Layout,
    stride_bytes: Option<usize>,
    pool: Pool,
    corrupt: u64,
    corrupt_in_a_row: u32,
}

/// The layout of the pictures that a format gives.
pub fn layout(format: CameraFormat) -> Result<Layout, LayoutError> {
    let pixels = match format.pixels {
        CameraPixels::Yuyv => Format::Yuyv,
        CameraPixels::Nv12 => Format::Nv12,
        CameraPixels::Gray => Format::Gray,
        CameraPixels::Mjpeg | CameraPixels::Rgb | CameraPixels::Bgr => Format::Rgb,
    };
    Layout::new(pixels, format.width, format.height)
}

impl Unpacker {
    pub fn new(format: CameraFormat, stride_bytes: Option<usize>) -> Result<Self, CameraProblem> {
        let layout = layout(format).map_err(|error| CameraProblem::Driver(error.to_string()))?;
        Ok(Self {
            pixels: format.pixels,
            layout,
            stride_bytes,
            pool: Pool::default(),
            corrupt: 0,
            corrupt_in_a_row: 0,
        })
    }

    pub fn unpack(&mut self, bytes: &[u8]) -> Result<Next, CameraProblem> {
        let picture =
            if self.pixels == CameraPixels::Mjpeg { self.decode(bytes) } else { self.copy_rows(bytes) };
        let cause = match picture {
            Ok(picture) => {
                self.corrupt_in_a_row = 0;
                return Ok(Next::Frame(picture));
            }
            Err(cause) => cause,
        };
        self.corrupt += 1;
        self.corrupt_in_a_row += 1;
        match self.corrupt {
            _ if self.corrupt_in_a_row == HOPELESS_FRAMES => {
                Err(CameraProblem::Corrupt { frames: HOPELESS_FRAMES, cause })
            }
            count if count == 10u64.pow(count.ilog10()) => {
                Ok(Next::Notice(format!("skipped a corrupt camera frame ({cause}); {count} so far")))
            }
            _ => Ok(Next::Pending),
        }
    }

    /// The decoder supplies the standard Huffman tables, which most cameras leave out.
    fn decode(&self, bytes: &[u8]) -> Result<Arc<Picture>, String> {
        let length = jpeg::length(bytes).ok_or("it is not a whole JPEG")?;
        let decoder = JpegDecoder::new(Cursor::new(&bytes[..length])).map_err(|error| error.to_string())?;
        let (width, height) = decoder.dimensions();
        if (width, height) != (self.layout.width, self.layout.height) {
            return Err(format!("it claims to be {width}x{height}"));
        }
        let image = DynamicImage::from_decoder(decoder).map_err(|error| error.to_string())?;
        Ok(Arc::new(Picture { layout: self.layout, data: image.into_rgb8().into_raw() }))
    }

    /// The planes of these formats all have rows of one length, and follow each other.
    fn copy_rows(&mut self, bytes: &[u8]) -> Result<Arc<Picture>, String> {
        let row_bytes = planes(self.layout)[0].row_bytes;
        let rows = self.layout.bytes() / row_bytes;
        let evident = bytes.len().is_multiple_of(rows).then(|| bytes.len() / rows);
        let stride = self.stride_bytes.or(evident).unwrap_or(0).max(row_bytes);
        let needed = stride * (rows - 1) + row_bytes;
        if bytes.len() < needed {
            return Err(format!("it has {} of {needed} bytes", bytes.len()));
        }
        let (picture, ()) = self.pool.fill(self.layout, |data, _| {
            for (row, padded) in data.chunks_exact_mut(row_bytes).zip(bytes.chunks(stride)) {
                row.copy_from_slice(&padded[..row_bytes]);
            }
            if self.pixels == CameraPixels::Bgr {
                data.as_chunks_mut::<3>().0.iter_mut().for_each(|pixel| pixel.swap(0, 2));
            }
        });
        Ok(picture)
    }
}

#[cfg(test)]
mod tests {
    use image::{ImageFormat, Rgb, RgbImage};

    use super::*;

    fn unpacker(pixels: CameraPixels, side: u32, stride_bytes: Option<usize>) -> Unpacker {
        Unpacker::new(CameraFormat { width: side, height: side, pixels, fps: None }, stride_bytes).unwrap()
    }

    fn data(next: Result<Next, CameraProblem>) -> Vec<u8> {
        let Ok(Next::Frame(picture)) = next else { panic!("no frame: {next:?}") };
        picture.data.clone()
    }

    fn whole_jpeg() -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        let image = RgbImage::from_fn(32, 32, |x, y| Rgb([x as u8 * 8, y as u8 * 8, 90]));
        image.write_to(&mut bytes, ImageFormat::Jpeg).unwrap();
        bytes.into_inner()
    }

    #[test]
    fn padding_is_taken_off_the_rows_of_every_plane() {
        for stride_bytes in [Some(3), None] {
            let nv12 = unpacker(CameraPixels::Nv12, 2, stride_bytes).unpack(&[1, 2, 0, 3, 4, 0, 5, 6, 0]);
            assert_eq!(data(nv12), [1, 2, 3, 4, 5, 6]);
        }
        let spare_room = [1, 2, 3, 4, 0, 0, 5, 6, 7, 8, 0, 0, 9, 9, 9, 9];
        assert_eq!(
            data(unpacker(CameraPixels::Yuyv, 2, Some(6)).unpack(&spare_room)),
            [1, 2, 3, 4, 5, 6, 7, 8]
        );
        assert_eq!(data(unpacker(CameraPixels::Bgr, 1, Some(4)).unpack(&[1, 2, 3, 0])), [3, 2, 1]);
        let short = unpacker(CameraPixels::Yuyv, 2, Some(6)).unpack(&spare_room[..9]);
        assert!(matches!(short, Ok(Next::Notice(text)) if text.contains("9 of 10 bytes")));
    }

    #[test]
    fn mjpeg_needs_no_huffman_tables_and_may_have_bytes_after_it() {
        let whole = whole_jpeg();
        let mut bare = whole.clone();
        while let Some(at) = bare.windows(2).position(|marker| marker == [0xff, 0xc4]) {
            bare.drain(at..at + 2 + usize::from(u16::from_be_bytes([bare[at + 2], bare[at + 3]])));
        }
        assert!(bare.len() + 400 < whole.len());
        bare.extend([0xff; 99]);
        let expected = image::load_from_memory(&whole).unwrap().into_rgb8().into_raw();
        assert_eq!(data(unpacker(CameraPixels::Mjpeg, 32, None).unpack(&bare)), expected);
    }

    #[test]
    fn corrupt_frames_are_skipped_and_counted_until_it_is_hopeless() {
        let whole = whole_jpeg();
        let mut unpacker = unpacker(CameraPixels::Mjpeg, 32, None);
        let mut notices = Vec::new();
        for length in 0..whole.len() {
            match unpacker.unpack(&whole[..length]).unwrap() {
                Next::Notice(_) => notices.push(length + 1),
                next => assert!(matches!(next, Next::Pending)),
            }
            if length % 50 == 0 || length + 1 == whole.len() {
                data(unpacker.unpack(&whole));
            }
        }
        assert_eq!(notices, [1, 10, 100]);
        let tolerated = (0..100).take_while(|_| unpacker.unpack(&[0; 64]).is_ok()).count();
        assert_eq!(tolerated + 1, HOPELESS_FRAMES as usize);
    }
}
