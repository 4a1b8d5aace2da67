//! The colour of single pixels, whatever their format.

use super::{Format, View};

/// The weights that turn studio-range YUV into RGB, with 20 binary places.
#[derive(Clone, Copy)]
pub struct YuvWeights {
    pub y: i32,
    pub red_v: i32,
    pub green_u: i32,
    pub green_v: i32,
    pub blue_u: i32,
}

impl YuvWeights {
    /// 1.164, 1.596, −0.391, −0.813 and 2.018, rounded as in OpenCV.
    pub const BT601: Self =
        Self { y: 1_220_542, red_v: 1_673_527, green_u: -409_993, green_v: -852_492, blue_u: 2_116_026 };

    #[inline(always)]
    pub fn to_rgb(self, [y, u, v]: [u8; 3]) -> [u8; 3] {
        let y = i32::from(y.saturating_sub(16)) * self.y + (1 << 19);
        let (u, v) = (i32::from(u) - 128, i32::from(v) - 128);
        let level = |chroma: i32| ((y + chroma) >> 20).clamp(0, 255) as u8;
        [level(self.red_v * v), level(self.green_u * u + self.green_v * v), level(self.blue_u * u)]
    }
}

impl View<'_> {
    /// A pixel as it is shown. Weights are gray, dark where either is weak; key points have no pixels.
    pub fn rgb_at(self, x: usize, y: usize) -> [u8; 3] {
        let (data, width, pixels) = (self.data, self.layout.width as usize, self.layout.pixels());
        let at = y * width + x;
        let (pair, chroma) = (at / 2 * 4, (y / 2 * width + x) / 2);
        let yuv = |places: [usize; 3]| YuvWeights::BT601.to_rgb(places.map(|place| data[place]));
        match self.layout.format {
            Format::Gray => [data[at]; 3],
            Format::Rgb => data.as_chunks().0[at],
            Format::Yuyv => yuv([at * 2, pair + 1, pair + 3]),
            Format::Uyvy => yuv([at * 2 + 1, pair, pair + 2]),
            Format::Nv12 => yuv([at, pixels + chroma * 2, pixels + chroma * 2 + 1]),
            Format::I420 => yuv([at, pixels + chroma, pixels + pixels / 4 + chroma]),
            Format::Weights => {
                // The last column and row lack a neighbour, which is no edge.
                let weight = |i: usize, has_neighbour: bool| {
                    if has_neighbour { f32::from_ne_bytes(data.as_chunks().0[at * 2 + i]) } else { 1.0 }
                };
                let weakest = weight(0, x + 1 < width).min(weight(1, y + 1 < self.layout.height as usize));
                [(weakest * 255.0 + 0.5) as u8; 3]
            }
            Format::Points => [0; 3],
        }
    }
}
