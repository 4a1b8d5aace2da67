//! What a pane needs of a picture, whoever made it.

use crate::picture::{Format, Raster, View};

pub trait Pixels {
    fn size(&self) -> [u32; 2];

    fn rgb_at(&self, x: usize, y: usize) -> [u8; 3];

    /// A pixel's numbers.
    fn values(&self, x: usize, y: usize) -> Vec<String>;

    /// All of it, if it is held as plain RGB.
    fn as_rgb(&self) -> Option<&[u8]> {
        None
    }
}

impl Pixels for View<'_> {
    fn size(&self) -> [u32; 2] {
        [self.layout.width, self.layout.height]
    }

    fn rgb_at(&self, x: usize, y: usize) -> [u8; 3] {
        View::rgb_at(*self, x, y)
    }

    /// Its level, its two weights, or its red, green and blue.
    fn values(&self, x: usize, y: usize) -> Vec<String> {
        let at = y * self.layout.width as usize + x;
        match self.layout.format {
            Format::Gray => vec![self.data[at].to_string()],
            Format::Weights => {
                let weights = &self.data.as_chunks().0[at * 2..][..2];
                weights.iter().map(|&bytes| format!("{:.3}", f32::from_ne_bytes(bytes))).collect()
            }
            _ => Pixels::rgb_at(self, x, y).map(|level| level.to_string()).into(),
        }
    }

    fn as_rgb(&self) -> Option<&[u8]> {
        (self.layout.format == Format::Rgb).then_some(self.data)
    }
}

impl Pixels for Raster {
    fn size(&self) -> [u32; 2] {
        Raster::size(self).map(|side| side as u32)
    }

    fn rgb_at(&self, x: usize, y: usize) -> [u8; 3] {
        Raster::rgb_at(self, x, y)
    }

    fn values(&self, x: usize, y: usize) -> Vec<String> {
        Raster::values(self, x, y)
    }
}
