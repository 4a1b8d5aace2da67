//! Resizing, by the nearest pixel or linearly.

use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Arg, Plan, Slot, Target};
use super::planner::Planner;
use super::{Op, cpu};
use crate::picture::{Layout, MAX_SIDE, View};

const SIDES: ParamKind = ParamKind::int(1, MAX_SIDE as i32);

pub const RESIZE: OpKind = OpKind {
    name: "resize",
    summary: "Scales the picture to a new size",
    params: &[
        Param { name: "width", kind: SIDES, default: "640", help: "The new width in pixels" },
        Param { name: "height", kind: SIDES, default: "480", help: "The new height in pixels" },
        Param {
            name: "filter",
            kind: ParamKind::Choice { choices: &["nearest", "linear"] },
            default: "linear",
            help: "Take the nearest pixel, or blend the four nearest",
        },
    ],
    takes: Takes::GrayOrRgb,
    build: |values| {
        let is_linear = values.text("filter") == "linear";
        Ok(Box::new(Resize { width: values.number("width"), height: values.number("height"), is_linear }))
    },
};

struct Resize {
    width: u32,
    height: u32,
    is_linear: bool,
}

/// Two source positions, and the weight of the second out of [`WHOLE`].
type Tap = [u32; 3];
const WHOLE: u32 = 2048;

impl Resize {
    /// The precision of each step is OpenCV's, which decides the pixel wherever a position is a near tie.
    fn taps(&self, from: u32, to: u32) -> Vec<Tap> {
        let scale = 1.0 / (f64::from(to) / f64::from(from));
        let tap = |at: f64| {
            if !self.is_linear {
                let nearest = ((at * scale) as u32).min(from - 1);
                return [nearest, nearest, 0];
            }
            let position = (((at + 0.5) * scale - 0.5) as f32).clamp(0.0, (from - 1) as f32);
            let first = position as u32;
            [first, (first + 1).min(from - 1), ((position - first as f32) * WHOLE as f32 + 0.5) as u32]
        };
        (0..to).map(f64::from).map(tap).collect()
    }

    fn scale<const CHANNELS: usize>(&self, input: View, output: &mut [u8]) {
        let columns = self.taps(input.layout.width, self.width);
        let rows = self.taps(input.layout.height, self.height);
        cpu::bands(
            output.as_chunks_mut::<CHANNELS>().0,
            columns.len(),
            #[inline(always)]
            |band_rows, band| {
                let mut blended = vec![0; input.layout.row_bytes()];
                for (&[first, second, weight], out) in
                    rows[band_rows].iter().zip(band.chunks_exact_mut(columns.len()))
                {
                    let (upper, lower) = (input.row(first as usize), input.row(second as usize));
                    if !self.is_linear {
                        let pixels = upper.as_chunks().0;
                        cpu::fold_row(out, &columns, |_, [nearest, ..]| pixels[nearest as usize]);
                        continue;
                    }
                    for ((sum, &upper), &lower) in blended.iter_mut().zip(upper).zip(lower) {
                        *sum = blend(upper.into(), lower.into(), weight);
                    }
                    let pixels = blended.as_chunks::<CHANNELS>().0;
                    cpu::fold_row(out, &columns, |_, [first, second, weight]| {
                        let (left, right) = (pixels[first as usize], pixels[second as usize]);
                        std::array::from_fn(|c| ((blend(left[c], right[c], weight) + (1 << 21)) >> 22) as u8)
                    });
                }
            },
        );
    }
}

#[inline(always)]
fn blend(first: u32, second: u32, weight: u32) -> u32 {
    first * (WHOLE - weight) + second * weight
}

impl Op for Resize {
    fn output(&self, input: Layout) -> Layout {
        Layout { width: self.width, height: self.height, ..input }
    }

    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let mut planner = Planner::with_lanes(input, target, 1);
        planner
            .runs_on_cpus(64)
            .define("CHANNELS", input.channels())
            .include(include_str!("../../kernels/resize.cl"));
        let columns = planner.constant(self.taps(input.width, self.width).as_flattened());
        let rows = planner.constant(self.taps(input.height, self.height).as_flattened());
        let size = [self.width, self.height];
        planner.launch(
            if self.is_linear { "resize_linear" } else { "resize_nearest" },
            planner.per_pixels_of(self.output(input), 1),
            &[Slot::Input, Slot::Output, columns, rows],
            &size.map(|side| Arg::Int(side as i32)),
        );
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        if input.layout.channels() == 1 {
            self.scale::<1>(input, output)
        } else {
            self.scale::<3>(input, output)
        }
    }
}
