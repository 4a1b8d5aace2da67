//! Pixel data as it travels between sources, ops, devices and the window.

mod layout;
mod points;

pub use layout::{Format, Layout, LayoutError};
pub use points::{KeyPoint, key_points, used_bytes};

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

impl View<'_> {
    pub fn to_picture(self) -> Picture {
        Picture { layout: self.layout, data: self.data[..used_bytes(self.layout, self.data)].to_vec() }
    }
}
