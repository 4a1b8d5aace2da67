//! Gaussian and box blurs: the same weights across and then down, in integers.

use super::Op;
use super::cpu::{self, BLOCK, Padded, fill_blocks, fold_row};
use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Plan, Slot, Target};
use super::planner::{Border, Planner};
use crate::picture::{Layout, View};

const MAX_SIZE: i32 = 99;
const SIZE_HELP: &str = "The window's side in pixels";

pub const GAUSSIAN: OpKind = OpKind {
    name: "gaussian",
    summary: "Gaussian blur",
    params: &[
        Param { name: "size", kind: ParamKind::odd(1, MAX_SIZE), default: "5", help: SIZE_HELP },
        Param {
            name: "sigma",
            kind: ParamKind::Float { min: 0.0, max: 100.0 },
            default: "0",
            help: "The standard deviation in pixels; 0 derives it from the size",
        },
    ],
    takes: Takes::GrayOrRgb,
    build: |values| {
        Ok(Box::new(Blur::Gaussian(gaussian_weights(values.number("size"), values.number("sigma")))))
    },
};

pub const BOX: OpKind = OpKind {
    name: "box",
    summary: "The mean of a square window",
    params: &[Param { name: "size", kind: ParamKind::int(1, MAX_SIZE), default: "5", help: SIZE_HELP }],
    takes: Takes::GrayOrRgb,
    build: |values| Ok(Box::new(Blur::Box(values.number("size")))),
};

enum Blur {
    /// Weights that add up to 256.
    Gaussian(Vec<u16>),
    Box(usize),
}

/// The 8-bit weights that OpenCV uses: tables for small sizes, else each rounding error carried inwards.
fn gaussian_weights(size: usize, sigma: f64) -> Vec<u16> {
    const SMALL: [&[u16]; 5] = [&[], &[64], &[16, 64], &[8, 28, 56], &[4, 13, 30, 51]];
    let radius = size / 2;
    let side = match SMALL.get(radius) {
        Some(side) if sigma == 0.0 => side.to_vec(),
        _ => {
            let sigma = if sigma > 0.0 { sigma } else { size as f64 * 0.15 + 0.35 };
            let bell = |i: usize| (-0.5 * ((radius - i) as f64 / sigma).powi(2)).exp();
            let total = 1.0 + 2.0 * (0..radius).map(bell).sum::<f64>();
            let round = |error: &mut f64, i| {
                let wanted = bell(i) / total * 256.0 + *error;
                *error = wanted - wanted.round_ties_even();
                Some(wanted.round_ties_even() as u16)
            };
            (0..radius).scan(0.0, round).collect()
        }
    };
    let middle = 256 - 2 * side.iter().sum::<u16>();
    side.iter().chain([&middle]).chain(side.iter().rev()).copied().collect()
}

impl Blur {
    fn size(&self) -> usize {
        match self {
            Self::Gaussian(weights) => weights.len(),
            Self::Box(size) => *size,
        }
    }
}

impl Op for Blur {
    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let rows = if target.is_gpu { 4 } else { 16 }.max(self.size().next_power_of_two() / 2);
        let mut planner = Planner::new(input, target);
        planner.define("SIZE", self.size()).define("ROWS", rows);
        planner.stencil(self.size(), Border::Reflect).include(include_str!("../../kernels/blur.cl"));
        let items = planner.per_bytes(rows);
        match self {
            Self::Gaussian(weights) => {
                let weights = planner.define("GAUSSIAN", 1).constant(weights);
                planner.launch("gaussian", items, &[Slot::Input, Slot::Output, weights], &[]);
            }
            Self::Box(_) => planner.launch("box", items, &[Slot::Input, Slot::Output], &[]),
        }
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        cpu::bands(
            output,
            input.layout.row_bytes(),
            #[inline(always)]
            |rows, band| {
                let padded = Padded::centred(input, rows, self.size(), Border::Reflect);
                match self {
                    Self::Gaussian(weights) => gaussian_band(&padded, input.layout, weights, band),
                    Self::Box(size) => box_band(&padded, input.layout, *size, band),
                }
            },
        );
    }
}

/// Down first and then across, which gives the same sums. Across, the high and the low bytes of the
/// columns are summed apart, so that everything fits 16 bits.
#[inline(always)]
fn gaussian_band(padded: &Padded, layout: Layout, weights: &[u16], band: &mut [u8]) {
    let (padded_bytes, channels) = (padded.whole_row(0).len(), layout.channels());
    let mut columns = vec![0u16; padded_bytes + BLOCK];
    for (y, out) in band.chunks_exact_mut(layout.row_bytes()).enumerate() {
        fill_blocks(
            &mut columns[..padded_bytes],
            #[inline(always)]
            |x| {
                let mut sums = [0; BLOCK];
                for (i, &weight) in weights.iter().enumerate() {
                    fold_row(&mut sums, padded.block(x, y + i), |sum, v| sum + u16::from(v) * weight);
                }
                sums
            },
        );
        fill_blocks(
            out,
            #[inline(always)]
            |x| {
                let (mut high, mut low, mut levels) = ([128; BLOCK], [0; BLOCK], [0; BLOCK]);
                for (i, &weight) in weights.iter().enumerate() {
                    let block = &columns[x + i * channels..][..BLOCK];
                    fold_row(&mut high, block, |sum, v| sum + (v >> 8) * weight);
                    fold_row(&mut low, block, |sum, v| sum + (v & 0xff) * weight);
                }
                fold_row(&mut high, &low, |high, low| high + (low >> 8));
                fold_row(&mut levels, &high, |_, sum| (sum >> 8) as u8);
                levels
            },
        );
    }
}

#[inline(always)]
fn box_band(padded: &Padded, layout: Layout, size: usize, band: &mut [u8]) {
    let area = (size * size) as u32;
    // Multiplying by this and dropping 40 bits divides exactly, for any sum of 8-bit values.
    let reciprocal = (1u64 << 40).div_ceil(area.into());
    let mut columns = vec![0u16; padded.whole_row(0).len()];
    let mut sums = vec![0u32; layout.row_bytes()];
    for y in 0..size - 1 {
        fold_row(&mut columns, padded.whole_row(y), |sum, v| sum + u16::from(v));
    }
    for (y, out) in band.chunks_exact_mut(layout.row_bytes()).enumerate() {
        fold_row(&mut columns, padded.whole_row(y + size - 1), |sum, v| sum + u16::from(v));
        sums.fill(area / 2);
        for x in 0..size {
            fold_row(&mut sums, &columns[x * layout.channels()..], |sum, v| sum + u32::from(v));
        }
        fold_row(out, &sums, |_, sum| ((u64::from(sum) * reciprocal) >> 40) as u8);
        fold_row(&mut columns, padded.whole_row(y), |sum, v| sum - u16::from(v));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaussian_weights_always_add_up_to_256() {
        for size in (1..=MAX_SIZE as usize).step_by(2) {
            for sigma in [0.0, 1e-300, 0.3, 1.0, 7.5, 100.0] {
                let weights = gaussian_weights(size, sigma);
                assert_eq!((weights.len(), weights.iter().sum::<u16>()), (size, 256), "{size} {sigma}");
            }
        }
    }
}
