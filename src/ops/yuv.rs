//! Raw camera formats to RGB: BT.601 with studio range, as OpenCV's `cvtColor` does it.

use super::kind::{OpKind, Param, ParamKind, Takes};
use super::pixel::{PixelStep, STRETCH, join_channels};
use crate::picture::{Format, View, YuvWeights};

pub const YUV: OpKind = OpKind {
    name: "yuv",
    summary: "Converts YUYV, UYVY, NV12 or I420 to RGB (BT.601)",
    params: &[Param {
        name: "variant",
        kind: ParamKind::Choice { choices: &["saturate", "clamp", "fixed"] },
        default: "fixed",
        help: "The arithmetic: floats with a saturating conversion, floats with a clamp, or integers",
    }],
    takes: Takes::Yuv,
    build: |values| {
        let variant = match values.text("variant") {
            "saturate" => Variant::Saturate,
            "clamp" => Variant::Clamp,
            _ => Variant::Fixed,
        };
        Ok(PixelStep::Yuv(variant).alone())
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    Saturate,
    Clamp,
    Fixed,
}

impl Variant {
    pub fn function(self) -> &'static str {
        match self {
            Self::Saturate => "yuv_saturate",
            Self::Clamp => "yuv_clamp",
            Self::Fixed => "yuv",
        }
    }
}

/// The float kernels' weights. With 14 binary places their sums are exact, so integers give the same.
const FLOAT_WEIGHTS: YuvWeights = YuvWeights {
    y: 19071 << 6,
    red_v: 26149 << 6,
    green_u: -6406 << 6,
    green_v: -13320 << 6,
    blue_u: 33063 << 6,
};

#[inline(always)]
pub fn row_to_rgb(variant: Variant, input: View, y: usize, output: &mut [u8]) {
    let weights = if variant == Variant::Fixed { YuvWeights::BT601 } else { FLOAT_WEIGHTS };
    let (width, pixels) = (input.layout.width as usize, input.layout.pixels());
    let mut planes = [[0; STRETCH]; 3];
    for (index, block) in output.as_chunks_mut::<3>().0.chunks_mut(STRETCH).enumerate() {
        let x = index * STRETCH;
        let [luma, us, vs] = &mut planes;
        let (luma, us, vs) = (&mut luma[..block.len()], us.as_chunks_mut().0, vs.as_chunks_mut().0);
        if let Format::Yuyv | Format::Uyvy = input.layout.format {
            let luma_shift = if input.layout.format == Format::Uyvy { 8 } else { 0 };
            let pairs = input.data[(y * width + x) * 2..].as_chunks().0;
            for (((luma, u), v), &pair) in luma.as_chunks_mut().0.iter_mut().zip(us).zip(vs).zip(pairs) {
                let pair = u32::from_le_bytes(pair);
                let (ys, uv) = (pair >> luma_shift, pair >> (8 - luma_shift));
                *luma = ((ys & 0xff | ys >> 8 & 0xff00) as u16).to_le_bytes();
                (*u, *v) = (twice(uv as u8), twice((uv >> 16) as u8));
            }
        } else {
            luma.copy_from_slice(&input.data[y * width + x..][..block.len()]);
            let (chroma, at) = (&input.data[pixels..], (y / 2 * width + x) / 2);
            if input.layout.format == Format::Nv12 {
                for ((u, v), &[from_u, from_v]) in us.iter_mut().zip(vs).zip(&chroma.as_chunks().0[at..]) {
                    (*u, *v) = (twice(from_u), twice(from_v));
                }
            } else {
                super::cpu::fold_row(us, &chroma[at..], |_, u| twice(u));
                super::cpu::fold_row(vs, &chroma[pixels / 4 + at..], |_, v| twice(v));
            }
        }
        let [a, b, c] = &mut planes;
        for ((a, b), c) in a.iter_mut().zip(b.iter_mut()).zip(c.iter_mut()) {
            [*a, *b, *c] = weights.to_rgb([*a, *b, *c]);
        }
        join_channels([a, b, c], block);
    }
}

#[inline(always)]
fn twice(byte: u8) -> [u8; 2] {
    (u16::from(byte) * 0x101).to_ne_bytes()
}
