//! Where the rows of each input format lie in a tightly packed frame.

use crate::picture::{Format, Layout};

#[derive(Clone, Copy, Debug)]
pub struct Plane {
    pub offset: usize,
    pub row_bytes: usize,
    pub rows: usize,
    /// The bytes that two neighbouring pixels take in a row.
    pub pair_bytes: usize,
    /// The rows that two rows of pixels take.
    pub pair_rows: usize,
}

pub fn planes(layout: Layout) -> Vec<Plane> {
    let shapes: &[(usize, usize)] = match layout.format {
        Format::Nv12 => &[(2, 2), (2, 1)],
        Format::I420 => &[(2, 2), (1, 1), (1, 1)],
        _ => &[(2 * layout.bytes() / layout.pixels(), 2)],
    };
    let mut offset = 0;
    let plane = |&(pair_bytes, pair_rows): &(usize, usize)| {
        let row_bytes = layout.width as usize * pair_bytes / 2;
        let rows = layout.height as usize * pair_rows / 2;
        let plane = Plane { offset, row_bytes, rows, pair_bytes, pair_rows };
        offset += row_bytes * rows;
        plane
    };
    shapes.iter().map(plane).collect()
}
