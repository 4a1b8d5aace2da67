//! Pixel data as it travels between sources, ops, devices and the window.

mod colour;
mod element;
mod guess;
mod layout;
pub mod npy;
mod points;
mod raster;
mod save;
mod thumbnail;

pub use colour::YuvWeights;
pub use element::Element;
pub use guess::{Evidence, Guess, Hints, ImageFormat, guess};
pub use layout::{Format, Layout, LayoutError, MAX_SIDE};
pub use points::{KeyPoint, key_points, list_bytes, used_bytes, write_key_points};
pub use raster::{Form, NOT_A_NUMBER, Raster};
pub use save::{SaveError, check_save_path, save, save_raster};
pub use thumbnail::{Thumbnail, thumbnail};

/// One frame or result in host memory. `data` holds [`used_bytes`] of its layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub layout: Layout,
    pub data: Vec<u8>,
}

/// A picture in memory that someone else owns, such as a mapped buffer.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub layout: Layout,
    pub data: &'a [u8],
}

impl Picture {
    pub fn zeroed(layout: Layout) -> Self {
        Self { layout, data: vec![0; layout.bytes()] }
    }

    pub fn view(&self) -> View<'_> {
        View { layout: self.layout, data: &self.data }
    }
}

impl<'a> View<'a> {
    /// Row `y` of a gray or RGB picture.
    #[inline]
    pub fn row(self, y: usize) -> &'a [u8] {
        &self.data[y * self.layout.row_bytes()..][..self.layout.row_bytes()]
    }

    pub fn to_picture(self) -> Picture {
        Picture { layout: self.layout, data: self.data[..used_bytes(self.layout, self.data)].to_vec() }
    }
}
