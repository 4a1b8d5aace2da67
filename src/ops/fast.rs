//! FAST corners, 9 of 16. As in OpenCV, scores are 0 without suppression.

use std::array::from_fn;

use super::Op;
use super::cpu::{self, Padded};
use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Arg, Plan, Slot, Target};
use super::planner::{Border, Planner};
use crate::picture::{Format, KeyPoint, Layout, View, list_bytes, write_key_points};

pub const FAST: OpKind = OpKind {
    name: "fast",
    summary: "Finds FAST corners (9 of 16) as key points",
    params: &[
        Param {
            name: "threshold",
            kind: ParamKind::int(0, 255),
            default: "10",
            help: "An arc must differ from the pixel by more than this",
        },
        Param {
            name: "nms",
            kind: ParamKind::Bool,
            default: "true",
            help: "Keep only corners that beat their neighbours",
        },
    ],
    takes: Takes::Gray,
    build: |values| {
        Ok(Box::new(Fast { threshold: values.number("threshold"), suppress: values.flag("nms") }))
    },
};

const RADIUS: usize = 3;
/// The circle's columns in a 7x7 window. Its rows are the same, a quarter turn on.
const CIRCLE: [usize; 16] = [3, 4, 5, 6, 6, 6, 5, 4, 3, 2, 1, 0, 0, 0, 1, 2];

struct Fast {
    threshold: u8,
    suppress: bool,
}

impl Op for Fast {
    fn output(&self, input: Layout) -> Layout {
        input.with_format(Format::Points)
    }

    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let mut planner = Planner::new(input, target);
        planner.stencil(2 * RADIUS + 1, Border::Replicate).include(include_str!("../../kernels/fast.cl"));
        let (strengths, items) = (planner.scratch(input.pixels()), planner.per_pixels(1));
        planner.clear(Slot::Output, list_bytes(0));
        planner.launch("fast_score", items, &[Slot::Input, strengths], &[Arg::Int(self.threshold.into())]);
        planner.launch("fast_collect", items, &[strengths, Slot::Output], &[Arg::Int(self.suppress.into())]);
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        let (width, height) = (input.layout.width as usize, input.layout.height as usize);
        // The list has far more room than the strengths need, and is written only once they are read.
        let strengths = &mut output[..width * height];
        cpu::bands(
            strengths,
            width,
            #[inline(always)]
            |rows, band| {
                let padded = Padded::centred(input, rows.clone(), 2 * RADIUS + 1, Border::Replicate);
                for ((row, y), out) in rows.enumerate().zip(band.chunks_exact_mut(width)) {
                    if y < RADIUS || y + RADIUS >= height || width <= 2 * RADIUS {
                        out.fill(0);
                        continue;
                    }
                    strengths_of_row(&padded, row, self.threshold, out);
                    out[..RADIUS].fill(0);
                    out[width - RADIUS..].fill(0);
                }
            },
        );
        let strengths = View { data: strengths, ..input };
        let found = cpu::bands(
            &mut vec![(); height],
            1,
            #[inline(always)]
            |rows, _| {
                let (mut points, mut kept) = (Vec::new(), vec![0; width]);
                for y in rows.filter(|y| *y >= RADIUS && y + RADIUS < height && width > 2 * RADIUS) {
                    self.collect_row(strengths, y, &mut kept, &mut points);
                }
                points
            },
        );
        write_key_points(found.into_iter().flatten(), output);
    }
}

impl Fast {
    #[inline(always)]
    fn collect_row(&self, strengths: View, y: usize, kept: &mut [u8], points: &mut Vec<KeyPoint>) {
        kept.fill(self.suppress.into());
        if self.suppress {
            for neighbour in (0..9).filter(|&i| i != 4) {
                cpu::fold_row(
                    &mut kept[1..],
                    &strengths.row(y + neighbour / 3 - 1)[neighbour % 3..],
                    u8::max,
                );
            }
        }
        cpu::fold_row(kept, strengths.row(y), |rival, own| if own > rival { own } else { 0 });
        cpu::for_each_set(kept, |x| {
            let score = if self.suppress { u32::from(kept[x]) - 1 } else { 0 };
            points.push(KeyPoint { x: x as u16, y: y as u16, score });
        });
    }
}

/// By how much each pixel's best arc stands out from it, or 0 unless that is above the threshold.
#[inline(always)]
fn strengths_of_row(padded: &Padded, y: usize, threshold: u8, out: &mut [u8]) {
    let centres = &padded.at(RADIUS, y + RADIUS)[..out.len()];
    let mut circle = [centres; 16];
    for (i, row) in circle.iter_mut().enumerate() {
        *row = &padded.at(CIRCLE[i], y + CIRCLE[(i + 4) % 16])[..out.len()];
    }
    for x in 0..out.len() {
        let ring: [u8; 16] = from_fn(|i| circle[i][x]);
        let bright = best_arc(ring, u8::min, u8::max).saturating_sub(centres[x]);
        let best = bright.max(centres[x].saturating_sub(best_arc(ring, u8::max, u8::min)));
        out[x] = if best > threshold { best } else { 0 };
    }
}

/// The `best` over all arcs of 9 of the `worst` in the arc. Two arcs share each run of 8 from an odd place.
#[inline(always)]
fn best_arc(ring: [u8; 16], worst: impl Fn(u8, u8) -> u8, best: impl Fn(u8, u8) -> u8) -> u8 {
    let two: [u8; 8] = from_fn(|i| worst(ring[2 * i + 1], ring[(2 * i + 2) % 16]));
    let four: [u8; 8] = from_fn(|i| worst(two[i], two[(i + 1) % 8]));
    let arcs: [u8; 8] =
        from_fn(|i| worst(worst(four[i], four[(i + 2) % 8]), best(ring[2 * i], ring[(2 * i + 9) % 16])));
    arcs.into_iter().fold(arcs[0], best)
}
