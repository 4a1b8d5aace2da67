//! Brings any kind of pixel to 8-bit gray or RGB. Alpha is left out, as in OpenCV's `imread`.

use image::DynamicImage;

use crate::picture::{Format, Layout, Picture};

/// Sensors store these many bits in the low end of 16, which would look black if taken at face value.
const DEPTHS_BITS: [u32; 5] = [8, 10, 12, 14, 16];

/// The depth that the 16-bit images of a sequence have shown so far. It never falls, so that a dark
/// frame stays dark.
#[derive(Default)]
pub struct Tone {
    bits: Option<u32>,
}

impl Tone {
    /// Also says so when it starts to scale in a way that the file did not ask for.
    pub fn picture(&mut self, image: DynamicImage) -> (Picture, Option<String>) {
        let colour = image.color();
        let format = if colour.has_color() { Format::Rgb } else { Format::Gray };
        let layout = Layout { format, width: image.width(), height: image.height() };
        let (data, notice) = match (colour.bytes_per_pixel() / colour.channel_count(), format) {
            (2, Format::Gray) => self.narrow(&image.into_luma16()),
            (2, _) => self.narrow(&image.into_rgb16()),
            (_, Format::Gray) => (image.into_luma8().into_raw(), None),
            _ => (image.into_rgb8().into_raw(), None),
        };
        (Picture { layout, data }, notice)
    }

    fn narrow(&mut self, samples: &[u16]) -> (Vec<u8>, Option<String>) {
        let highest = u32::from(samples.iter().copied().max().unwrap_or(0));
        if highest == 0 {
            return (vec![0; samples.len()], None);
        }
        let needed = DEPTHS_BITS.into_iter().find(|bits| highest >> bits == 0).unwrap_or(16);
        let bits = needed.max(self.bits.unwrap_or(0));
        let white = (1 << bits) - 1;
        let notice = (bits != self.bits.replace(bits).unwrap_or(16)).then(|| {
            format!(
                "has 16-bit samples that reach {highest}: they are read as {bits}-bit data, with {white} as \
                 white"
            )
        });
        (
            samples.iter().map(|&sample| ((u32::from(sample) * 255 + white / 2) / white) as u8).collect(),
            notice,
        )
    }
}
