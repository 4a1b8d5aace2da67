//! Bilateral filter: a round window, and the sum of the channels' differences as colour distance.
//!
//! Weights are integers, so that every device gives the same picture.

use super::Op;
use super::cpu::{self, Padded, fold_row};
use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Arg, Plan, Slot, Target};
use super::planner::{Border, Planner};
use crate::picture::{Layout, View};

const SIGMAS: ParamKind = ParamKind::Float { min: 0.1, max: 1000.0 };

pub const BILATERAL: OpKind = OpKind {
    name: "bilateral",
    summary: "Smooths without blurring edges",
    params: &[
        Param {
            name: "size",
            kind: ParamKind::odd(3, 31),
            default: "5",
            help: "The window's diameter in pixels",
        },
        Param {
            name: "sigma-color",
            kind: SIGMAS,
            default: "50",
            help: "How unlike, in levels, colours may be and still mix",
        },
        Param {
            name: "sigma-space",
            kind: SIGMAS,
            default: "50",
            help: "How far apart, in pixels, they may be",
        },
    ],
    takes: Takes::GrayOrRgb,
    build: |values| {
        Ok(Box::new(Bilateral {
            radius: values.number::<i32>("size") / 2,
            sigma_color: values.number("sigma-color"),
            sigma_space: values.number("sigma-space"),
        }))
    },
};

/// The centre's weight: as much as lets the largest window's sums fit 32 bits.
const FULL_WEIGHT: f64 = 16384.0;

struct Bilateral {
    radius: i32,
    sigma_color: f64,
    sigma_space: f64,
}

struct Tables {
    /// For each place in the window: dx, dy and where its weights start.
    taps: Vec<[i32; 3]>,
    /// For each distance from the centre, a weight for each colour distance.
    weights: Vec<u16>,
}

impl Bilateral {
    fn tables(&self, channels: usize) -> Tables {
        let bell = |squared: f64, sigma: f64| (-0.5 * squared / (sigma * sigma)).exp();
        let colours: Vec<_> = (0..256 * channels).map(|d| bell((d * d) as f64, self.sigma_color)).collect();
        let side = -self.radius..=self.radius;
        let mut tables = Tables { taps: Vec::new(), weights: Vec::new() };
        let mut starts = vec![None; self.radius.pow(2) as usize + 1];
        for (dx, dy) in side.clone().flat_map(|dy| side.clone().map(move |dx| (dx, dy))) {
            let squared = dx * dx + dy * dy;
            let Some(start) = starts.get_mut(squared as usize) else { continue };
            let start = *start.get_or_insert_with(|| {
                let place = FULL_WEIGHT * bell(squared.into(), self.sigma_space);
                tables.weights.extend(colours.iter().map(|colour| (place * colour + 0.5) as u16));
                tables.weights.len() - colours.len()
            });
            tables.taps.push([dx, dy, start as i32]);
        }
        tables
    }

    fn filter<const CHANNELS: usize>(&self, input: View, output: &mut [u8]) {
        let (tables, radius) = (self.tables(CHANNELS), self.radius as usize);
        let (width, row_bytes) = (input.layout.width as usize, input.layout.row_bytes());
        cpu::bands(
            output,
            row_bytes,
            #[inline(always)]
            |rows, band| {
                let padded = Padded::centred(input, rows, 2 * radius + 1, Border::Reflect);
                let (mut distances, mut weights) = (vec![0u8; row_bytes], vec![[0u16; CHANNELS]; width]);
                let (mut sums, mut totals) = (vec![0u32; row_bytes], vec![0u32; row_bytes]);
                for (y, out) in band.chunks_exact_mut(row_bytes).enumerate() {
                    sums.fill(0);
                    totals.fill(0);
                    for &[dx, dy, start] in &tables.taps {
                        let near = padded.at((self.radius + dx) as usize, y + (self.radius + dy) as usize);
                        distances.copy_from_slice(near);
                        fold_row(&mut distances, padded.at(radius, y + radius), u8::abs_diff);
                        let table = &tables.weights[start as usize..][..256 * CHANNELS];
                        fold_row(&mut weights, distances.as_chunks::<CHANNELS>().0, |_, distances| {
                            [table[distances.into_iter().map(usize::from).sum::<usize>()]; CHANNELS]
                        });
                        let terms = near.iter().zip(weights.as_flattened());
                        for ((sum, total), (&level, &weight)) in sums.iter_mut().zip(&mut totals).zip(terms) {
                            *sum += u32::from(level) * u32::from(weight);
                            *total += u32::from(weight);
                        }
                    }
                    for ((out, &sum), &total) in out.iter_mut().zip(&sums).zip(&totals) {
                        // Doubles divide these exactly enough, and in vectors. Adding 2^52 leaves the level
                        // in the low bits.
                        *out = ((f64::from(sum + total / 2) / f64::from(total)).floor() + (1u64 << 52) as f64)
                            .to_bits() as u8;
                    }
                }
            },
        );
    }
}

impl Op for Bilateral {
    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let tables = self.tables(input.channels());
        let mut planner = Planner::new(input, target);
        planner
            .stencil(2 * self.radius as usize + 1, Border::Reflect)
            .include(include_str!("../../kernels/bilateral.cl"));
        let (taps, weights) =
            (planner.constant(tables.taps.as_flattened()), planner.constant(&tables.weights));
        let values = [Arg::Int(tables.taps.len() as i32), Arg::Int(self.radius)];
        planner.launch(
            "bilateral",
            planner.per_pixels(1),
            &[Slot::Input, Slot::Output, taps, weights],
            &values,
        );
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        if input.layout.channels() == 1 {
            self.filter::<1>(input, output)
        } else {
            self.filter::<3>(input, output)
        }
    }
}
