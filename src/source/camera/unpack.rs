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
