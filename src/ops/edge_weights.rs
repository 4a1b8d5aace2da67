//! The edge weights of a graph cut. A pixel without a right or lower neighbour has weight 0 there.

use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Arg, Plan, Slot, Target};
use super::planner::{Border, Planner};
use super::{Op, cpu};
use crate::picture::{Format, Layout, View};

pub const EDGE_WEIGHTS: OpKind = OpKind {
    name: "edge-weights",
    summary: "exp(-beta x squared colour distance) to the right and lower neighbours, as floats",
    params: &[Param {
        name: "beta",
        kind: ParamKind::Float { min: 0.0, max: 1000.0 },
        default: "0.001",
        help: "How fast a weight falls with distance, for levels from 0 to 255",
    }],
    takes: Takes::Rgb,
    build: |values| Ok(Box::new(EdgeWeights { beta: values.number("beta") })),
};

struct EdgeWeights {
    beta: f32,
}

impl Op for EdgeWeights {
    fn output(&self, input: Layout) -> Layout {
        input.with_format(Format::Weights)
    }

    fn plan(&self, input: Layout, target: &Target) -> Plan {
        // With a pixel each, neighbouring GPU work-items write neighbouring weights.
        let mut planner = Planner::with_lanes(input, target, if target.is_gpu { 1 } else { 16 });
        planner.stencil(3, Border::Replicate).include(include_str!("../../kernels/edge_weights.cl"));
        planner.launch(
            "edge_weights",
            planner.per_pixels(1),
            &[Slot::Input, Slot::Output],
            &[Arg::Float(self.beta)],
        );
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        let (width, height) = (input.layout.width as usize, input.layout.height as usize);
        // The exponential of a sum is a product, with a factor for each channel.
        let factors: [f32; 256] =
            std::array::from_fn(|distance| (-self.beta * (distance * distance) as f32).exp());
        cpu::bands(
            output.as_chunks_mut::<4>().0.as_chunks_mut::<2>().0,
            width,
            #[inline(always)]
            |rows, band| {
                let mut distances = vec![0; width * 3];
                for (y, out) in rows.zip(band.chunks_exact_mut(width)) {
                    let below = if y + 1 < height { input.row(y + 1) } else { &[] };
                    out.fill([[0; 4]; 2]);
                    for (side, neighbours) in [&input.row(y)[3..], below].into_iter().enumerate() {
                        let distances = &mut distances[..neighbours.len()];
                        distances.copy_from_slice(neighbours);
                        cpu::fold_row(distances, input.row(y), u8::abs_diff);
                        for (pair, &[r, g, b]) in out.iter_mut().zip(distances.as_chunks().0) {
                            let weight =
                                factors[usize::from(r)] * factors[usize::from(g)] * factors[usize::from(b)];
                            pair[side] = weight.to_ne_bytes();
                        }
                    }
                }
            },
        );
    }
}
