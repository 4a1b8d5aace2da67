//! Small displayable copies of pictures.

use super::View;

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Thumbnail {
    pub width: u32,
    pub height: u32,
    pub rgb: Vec<u8>,
}

/// The picture as RGB, sampled down until no side exceeds `max_side`. Key points give a black picture.
pub fn thumbnail(view: View, max_side: u32) -> Thumbnail {
    let (full_width, full_height) = (view.layout.width, view.layout.height);
    let longest = full_width.max(full_height);
    let [width, height] =
        [full_width, full_height].map(|side| (side * max_side.min(longest) / longest).max(1));
    let nearest = |at: u32, side: u32, full: u32| ((2 * at + 1) * full / (2 * side)) as usize;
    let columns: Vec<_> = (0..width).map(|x| nearest(x, width, full_width)).collect();
    let mut rgb = Vec::with_capacity(columns.len() * height as usize);
    for y in (0..height).map(|y| nearest(y, height, full_height)) {
        rgb.extend(columns.iter().map(|&x| view.rgb_at(x, y)));
    }
    Thumbnail { width, height, rgb: rgb.into_flattened() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::{Format, Layout, Picture};

    #[test]
    fn keeps_the_shape_and_never_enlarges() {
        for (size, expected) in [((1920, 1080), (640, 360)), ((4000, 1), (640, 1)), ((3, 2), (3, 2))] {
            let picture = Picture::zeroed(Layout::new(Format::Gray, size.0, size.1).unwrap());
            let small = thumbnail(picture.view(), 640);
            assert_eq!((small.width, small.height), expected);
            assert_eq!(small.rgb.len() as u32, expected.0 * expected.1 * 3);
        }
    }

    #[test]
    fn every_yuv_format_shows_the_same_colours() {
        let (y, u, v) = ([81, 60, 120, 200], 90, 240);
        let shown =
            |format, data: &[u8]| thumbnail(View { layout: Layout::new(format, 2, 2).unwrap(), data }, 8);
        let yuyv = shown(Format::Yuyv, &[y[0], u, y[1], v, y[2], u, y[3], v]);
        assert_eq!(yuyv.rgb[..3], [254, 0, 0]);
        assert_eq!(shown(Format::Uyvy, &[u, y[0], v, y[1], u, y[2], v, y[3]]), yuyv);
        for planar in [Format::Nv12, Format::I420] {
            assert_eq!(shown(planar, &[y[0], y[1], y[2], y[3], u, v]), yuyv);
        }
    }
}
