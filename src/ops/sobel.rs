//! Sobel derivatives of 3x3, as absolute values that stop at 255.

use super::Op;
use super::cpu::{self, Padded, fold_row};
use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Plan, Slot, Target};
use super::planner::{Border, Planner};
use crate::picture::{Layout, View};

pub const SOBEL: OpKind = OpKind {
    name: "sobel",
    summary: "The absolute Sobel derivative; with dx and dy both 0, the gradient's magnitude",
    params: &[
        Param {
            name: "dx",
            kind: ParamKind::int(0, 2),
            default: "0",
            help: "The order of the derivative across",
        },
        Param {
            name: "dy",
            kind: ParamKind::int(0, 2),
            default: "0",
            help: "The order of the derivative down",
        },
    ],
    takes: Takes::GrayOrRgb,
    build: |values| Ok(Box::new(Sobel { orders: [values.number("dx"), values.number("dy")] })),
};

struct Sobel {
    orders: [usize; 2],
}

impl Op for Sobel {
    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let mut planner = Planner::new(input, target);
        planner.define("DX", self.orders[0]).define("DY", self.orders[1]);
        planner.stencil(3, Border::Reflect).include(include_str!("../../kernels/sobel.cl"));
        planner.launch("sobel", planner.per_bytes(1), &[Slot::Input, Slot::Output], &[]);
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        let row_bytes = input.layout.row_bytes();
        cpu::bands(
            output,
            row_bytes,
            #[inline(always)]
            |rows, band| {
                let padded = Padded::centred(input, rows, 3, Border::Reflect);
                let [mut first, mut second] = [(); 2].map(|()| Derivative::new(input.layout));
                for (y, out) in band.chunks_exact_mut(row_bytes).enumerate() {
                    if self.orders != [0, 0] {
                        fold_row(out, first.row(&padded, y, self.orders), |_, value| {
                            value.abs().min(255) as u8
                        });
                        continue;
                    }
                    let gradients = first.row(&padded, y, [1, 0]).iter().zip(second.row(&padded, y, [0, 1]));
                    for (out, (&gx, &gy)) in out.iter_mut().zip(gradients) {
                        let squared =
                            (i32::from(gx) * i32::from(gx) + i32::from(gy) * i32::from(gy)).min(255 * 255);
                        // Adding 2^23 leaves the rounded value in the low bits. A cast would not vectorise.
                        *out = ((squared as f32).sqrt() + 8_388_608.0).to_bits() as u8;
                    }
                }
            },
        );
    }
}

/// Room to work out one row of a derivative.
pub struct Derivative {
    columns: Vec<i16>,
    values: Vec<i16>,
}

impl Derivative {
    pub fn new(layout: Layout) -> Self {
        Self {
            columns: vec![0; layout.row_bytes() + 2 * layout.channels()],
            values: vec![0; layout.row_bytes()],
        }
    }

    /// Row `y` of a picture that is padded for a 3x3 window.
    #[inline(always)]
    pub fn row(&mut self, padded: &Padded, y: usize, [dx, dy]: [usize; 2]) -> &[i16] {
        let channels = (self.columns.len() - self.values.len()) / 2;
        derive(
            &mut self.columns,
            [padded.whole_row(y), padded.whole_row(y + 1), padded.whole_row(y + 2)],
            dy,
        );
        derive(
            &mut self.values,
            [&self.columns, &self.columns[channels..], &self.columns[2 * channels..]],
            dx,
        );
        &self.values
    }
}

#[inline(always)]
fn derive<T: Copy + Into<i16>>(out: &mut [i16], [before, at, after]: [&[T]; 3], order: usize) {
    let weights: [i16; 2] = [[1, 2], [-1, 0], [1, -2]][order];
    for (((out, &before), &at), &after) in out.iter_mut().zip(before).zip(at).zip(after) {
        *out = weights[0] * before.into() + weights[1] * at.into() + after.into();
    }
}
