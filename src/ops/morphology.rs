//! Dilate, erode, open and close, with OpenCV's structuring elements. Outside the picture counts for nothing.

use std::ops::Range;

use super::cpu::{self, Padded, fold_row};
use super::kind::{OpKind, Param, ParamKind, Takes, Values};
use super::plan::{Plan, Slot, Target};
use super::planner::{Border, Planner, c_list};
use super::{Op, OpError};
use crate::picture::{Layout, View};

const MAX_SIZE: i32 = 99;

const PARAMS: &[Param] = &[
    Param {
        name: "shape",
        kind: ParamKind::Choice { choices: &["rect", "ellipse", "cross"] },
        default: "rect",
        help: "The structuring element",
    },
    Param {
        name: "size",
        kind: ParamKind::int(1, MAX_SIZE),
        default: "3",
        help: "The element's side in pixels",
    },
    Param {
        name: "anchor",
        kind: ParamKind::Pair { min: -1, max: MAX_SIZE - 1 },
        default: "-1x-1",
        help: "The element's point that lies on the pixel, and where a cross meets; -1 is the middle",
    },
    Param { name: "iterations", kind: ParamKind::int(1, 100), default: "1", help: "How often it is applied" },
];

pub const DILATE: OpKind = OpKind {
    name: "dilate",
    summary: "The maximum under a structuring element",
    params: PARAMS,
    takes: Takes::GrayOrRgb,
    build: |values| build(values, &[Pass::Dilate]),
};

pub const ERODE: OpKind = OpKind {
    name: "erode",
    summary: "The minimum under a structuring element",
    build: |values| build(values, &[Pass::Erode]),
    ..DILATE
};

pub const OPEN: OpKind = OpKind {
    name: "open",
    summary: "Erodes, then dilates: removes small bright spots",
    build: |values| build(values, &[Pass::Erode, Pass::Dilate]),
    ..DILATE
};

pub const CLOSE: OpKind = OpKind {
    name: "close",
    summary: "Dilates, then erodes: fills small dark holes",
    build: |values| build(values, &[Pass::Dilate, Pass::Erode]),
    ..DILATE
};

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Dilate,
    Erode,
}

struct Morphology {
    passes: Vec<Pass>,
    /// For each row of the element, the columns that are set.
    spans: Vec<Range<usize>>,
    anchor: [usize; 2],
}

fn build(values: &Values, passes: &[Pass]) -> Result<Box<dyn Op>, OpError> {
    let size: usize = values.number("size");
    let anchor = values.pair("anchor").map(|at| usize::try_from(at).unwrap_or(size / 2));
    if anchor.iter().any(|&at| at >= size) {
        let last = size - 1;
        let valid = format!("a point inside the {size}x{size} element, from 0x0 to {last}x{last}");
        return Err(values.refuse("anchor", valid));
    }
    let radius = size / 2;
    let span = |y: usize| match values.text("shape") {
        "cross" if y != anchor[1] => anchor[0]..anchor[0] + 1,
        "ellipse" => {
            let reach = ((radius.pow(2) - y.abs_diff(radius).pow(2)) as f64).sqrt().round() as usize;
            radius - reach..(radius + reach + 1).min(size)
        }
        _ => 0..size,
    };
    let passes = passes.iter().flat_map(|&pass| std::iter::repeat_n(pass, values.number("iterations")));
    Ok(Box::new(Morphology { passes: passes.collect(), spans: (0..size).map(span).collect(), anchor }))
}

impl Op for Morphology {
    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let size = self.spans.len();
        let is_rect = self.spans.iter().all(|span| span.len() == size);
        let rows =
            if is_rect { if target.is_gpu { 4 } else { 8 }.max(size.next_power_of_two() / 2) } else { 1 };
        let mut planner = Planner::new(input, target);
        planner
            .define("SIZE", size)
            .define("ANCHOR_X", self.anchor[0])
            .define("ANCHOR_Y", self.anchor[1])
            .define("IS_RECT", u8::from(is_rect))
            .define("ROWS", rows)
            .define("SPANS", c_list(self.spans.iter().map(|span| c_list([span.start, span.end]))))
            .stencil(size, Border::Constant(0))
            .include(include_str!("../../kernels/morphology.cl"));
        // The passes take turns between two buffers, such that the last one writes the output.
        let between = if self.passes.len() > 1 { planner.scratch(input.bytes()) } else { Slot::Output };
        let mut from = Slot::Input;
        for (index, &pass) in self.passes.iter().enumerate() {
            let to = if (self.passes.len() - index) % 2 == 1 { Slot::Output } else { between };
            let kernel = if pass == Pass::Dilate { "dilate" } else { "erode" };
            planner.launch(kernel, planner.per_bytes(rows), &[from, to], &[]);
            from = to;
        }
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        let mut between = vec![0; if self.passes.len() > 1 { output.len() } else { 0 }];
        let (mut to, mut from) = (output, &mut between[..]);
        if self.passes.len().is_multiple_of(2) {
            (to, from) = (from, to);
        }
        for (index, pass) in self.passes.iter().enumerate() {
            let source = if index == 0 { input } else { View { data: from, ..input } };
            match pass {
                Pass::Dilate => self.pass(source, to, 0, u8::max),
                Pass::Erode => self.pass(source, to, 255, u8::min),
            }
            (to, from) = (from, to);
        }
    }
}

impl Morphology {
    /// Rows with the same span are combined first, so that each distinct span is swept across once.
    fn pass(&self, input: View, output: &mut [u8], neutral: u8, pick: impl Fn(u8, u8) -> u8 + Sync + Copy) {
        let (row_bytes, channels) = (input.layout.row_bytes(), input.layout.channels());
        let mut order: Vec<_> = (0..self.spans.len()).collect();
        order.sort_by_key(|&y| (self.spans[y].start, self.spans[y].end));
        let groups: Vec<_> = order.chunk_by(|&a, &b| self.spans[a] == self.spans[b]).collect();
        cpu::bands(
            output,
            row_bytes,
            #[inline(always)]
            |rows, band| {
                let padded =
                    Padded::new(input, rows, [self.spans.len(); 2], self.anchor, Border::Constant(neutral));
                let mut combined = padded.whole_row(0).to_vec();
                for (y, out) in band.chunks_exact_mut(row_bytes).enumerate() {
                    out.fill(neutral);
                    for group in &groups {
                        combined.copy_from_slice(padded.whole_row(y + group[0]));
                        for dy in &group[1..] {
                            fold_row(&mut combined, padded.whole_row(y + dy), pick);
                        }
                        for x in self.spans[group[0]].clone() {
                            fold_row(out, &combined[x * channels..], pick);
                        }
                    }
                }
            },
        );
    }
}
