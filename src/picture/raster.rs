//! Another program's bytes, read as a picture.

use std::fmt;
use std::sync::Arc;

use super::Element;

pub const NOT_A_NUMBER: [u8; 3] = [255, 0, 255];
/// A range is taken from about this many pixels.
const RANGE_SAMPLES: usize = 50_000;

/// How bytes are read. Rows have no gaps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub element: Element,
    pub channels: usize,
    pub width: usize,
    /// None takes all the rows that there are.
    pub height: Option<usize>,
    /// Blue comes first.
    pub is_bgr: bool,
}

impl Form {
    pub fn pixel_bytes(self) -> usize {
        self.channels * self.element.bytes()
    }

    pub fn row_bytes(self) -> usize {
        self.width * self.pixel_bytes()
    }
}

#[derive(Clone)]
pub struct Raster {
    data: Arc<Vec<u8>>,
    pub form: Form,
    /// The values that are shown as black and as white.
    pub range: [f64; 2],
}

impl Raster {
    /// A width is cut down to what one row can have. The range is that of the values, unless they are bytes.
    pub fn new(data: Arc<Vec<u8>>, mut form: Form) -> Self {
        form.width = form.width.min(data.len() / form.pixel_bytes()).max(1);
        let mut raster = Self { data, form, range: [0.0, 255.0] };
        if form.element != Element::Uchar {
            raster.range = raster.sampled_range();
        }
        raster
    }

    fn sampled_range(&self) -> [f64; 2] {
        let pixels = self.bytes().chunks_exact(self.form.pixel_bytes());
        let step = (pixels.len() / RANGE_SAMPLES) | 1;
        let values = pixels.step_by(step).flat_map(|pixel| self.form.element.numbers(pixel).take(3));
        let ranges = values.filter(|value| value.is_finite()).map(|value| [value; 2]);
        ranges.reduce(|[low, high], [value, _]| [low.min(value), high.max(value)]).unwrap_or_default()
    }

    pub fn size(&self) -> [usize; 2] {
        let rows = self.data.len() / self.form.row_bytes();
        [self.form.width, self.form.height.map_or(rows, |height| height.min(rows))]
    }

    /// Those of its whole rows.
    pub fn bytes(&self) -> &[u8] {
        &self.data[..self.size()[1] * self.form.row_bytes()]
    }

    #[inline]
    fn pixel(&self, x: usize, y: usize) -> &[u8] {
        &self.data[(y * self.form.width + x) * self.form.pixel_bytes()..][..self.form.pixel_bytes()]
    }

    /// Exactly, and in the order in which they are stored.
    pub fn values(&self, x: usize, y: usize) -> Vec<String> {
        self.form.element.texts(self.pixel(x, y))
    }

    /// Two channels are shown as red and green, and a fourth is left out.
    #[inline]
    pub fn rgb_at(&self, x: usize, y: usize) -> [u8; 3] {
        let ([low, high], mut levels) = (self.range, [0; 3]);
        let scale = 255.0 / (high - low);
        for (level, value) in levels.iter_mut().zip(self.form.element.numbers(self.pixel(x, y))) {
            if value.is_nan() {
                return NOT_A_NUMBER;
            }
            *level = ((value - low) * scale + 0.5) as u8;
        }
        match (self.form.channels, levels) {
            (1, [gray, ..]) => [gray; 3],
            (3.., [blue, green, red]) if self.form.is_bgr => [red, green, blue],
            _ => levels,
        }
    }
}

/// Such as `640x480, 3 × uchar`.
impl fmt::Display for Raster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([width, height], element) = (self.size(), self.form.element.name());
        match self.form.channels {
            1 => write!(f, "{width}x{height} {element}"),
            channels => write!(f, "{width}x{height}, {channels} × {element}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_span_their_finite_range_and_a_nan_stands_out() {
        let values = [-2.0, 0.0, 6.0, f32::NAN, f32::INFINITY, 2.0, 99.0];
        let form = Form { element: Element::Float, channels: 1, width: 3, height: None, is_bgr: false };
        let raster = Raster::new(Arc::new(bytemuck::cast_slice(&values).to_vec()), form);
        assert_eq!((raster.size(), raster.range), ([3, 2], [-2.0, 6.0]));
        let shown = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(x, y)| raster.rgb_at(x, y));
        assert_eq!(shown, [[0; 3], [64; 3], NOT_A_NUMBER, [255; 3]]);
        assert_eq!(raster.values(0, 1), ["NaN"]);
    }
}
