//! Ops that need one pixel at a time. Any run of them is one kernel, which is all that `fuse` does.

use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Arg, Plan, Slot, Target};
use super::planner::Planner;
use super::{Op, cpu, yuv};
use crate::picture::{Format, Layout, View};

/// The most steps in one kernel, which keeps its name and its arguments short.
pub const MAX_RUN: usize = 8;

/// How many pixels a conversion unpacks, converts and packs at a time: simple loops vectorise best.
pub const STRETCH: usize = 256;

pub const GRAY: OpKind = OpKind {
    name: "gray",
    summary: "Converts colour to gray (BT.601)",
    params: &[],
    takes: Takes::GrayOrRgb,
    build: |_| Ok(PixelStep::Gray.alone()),
};

pub const RGB: OpKind = OpKind {
    name: "rgb",
    summary: "Copies gray into three channels",
    params: &[],
    takes: Takes::GrayOrRgb,
    build: |_| Ok(PixelStep::Rgb.alone()),
};

pub const THRESHOLD: OpKind = OpKind {
    name: "threshold",
    summary: "Sets each channel to 255 above a level, and to 0 otherwise",
    params: &[Param {
        name: "value",
        kind: ParamKind::int(0, 255),
        default: "127",
        help: "The highest level that becomes 0",
    }],
    takes: Takes::GrayOrRgb,
    build: |values| Ok(PixelStep::Threshold(values.number("value")).alone()),
};

#[derive(Clone, Copy, Debug)]
pub enum PixelStep {
    Yuv(yuv::Variant),
    Gray,
    Rgb,
    Threshold(u8),
}

impl PixelStep {
    pub(super) fn alone(self) -> Box<dyn Op> {
        Box::new(PixelRun(vec![self]))
    }

    pub fn changes_nothing(self, input: Format) -> bool {
        matches!((self, input), (Self::Gray, Format::Gray) | (Self::Rgb, Format::Rgb))
    }

    fn output(self, input: Format) -> Format {
        match self {
            Self::Yuv(_) | Self::Rgb => Format::Rgb,
            Self::Gray => Format::Gray,
            Self::Threshold(_) => input,
        }
    }

    /// Its part of the kernel's name. The function in `pixel.cl` is this after `apply_`.
    fn name(self) -> &'static str {
        match self {
            Self::Yuv(variant) => variant.function(),
            Self::Gray => "gray",
            Self::Rgb => "rgb",
            Self::Threshold(_) => "threshold",
        }
    }

    /// Computes row `y`. `previous` is that row from the step before, if there was one.
    #[inline(always)]
    fn row(self, input: View, y: usize, previous: Option<&[u8]>, output: &mut [u8]) {
        let row = || previous.unwrap_or_else(|| input.row(y));
        match self {
            Self::Yuv(variant) => yuv::row_to_rgb(variant, input, y, output),
            Self::Gray => row_to_gray(row(), output),
            // Knowing that the three are the same, the compiler writes a loop that is ten times slower.
            Self::Rgb => join_channels(std::hint::black_box([row(); 3]), output.as_chunks_mut().0),
            Self::Threshold(value) => cpu::fold_row(output, row(), |_, v| if v > value { 255 } else { 0 }),
        }
    }
}

/// Splitting the channels first lets the compiler use whole registers of bytes for that.
#[inline(always)]
fn row_to_gray(rgb: &[u8], output: &mut [u8]) {
    let [mut reds, mut greens, mut blues] = [[0; STRETCH]; 3];
    for (out, pixels) in output.chunks_mut(STRETCH).zip(rgb.as_chunks().0.chunks(STRETCH)) {
        for (((r, g), b), &pixel) in reds.iter_mut().zip(&mut greens).zip(&mut blues).zip(pixels) {
            [*r, *g, *b] = pixel;
        }
        for (((out, &r), &g), &b) in out.iter_mut().zip(&reds).zip(&greens).zip(&blues) {
            let sum = i32::from(r) * 9798 + i32::from(g) * 19235 + i32::from(b) * 3735;
            *out = ((sum + (1 << 14)) >> 15) as u8;
        }
    }
}

#[inline(always)]
pub fn join_channels([reds, greens, blues]: [&[u8]; 3], output: &mut [[u8; 3]]) {
    for (((out, &r), &g), &b) in output.iter_mut().zip(reds).zip(greens).zip(blues) {
        *out = [r, g, b];
    }
}

/// One or more steps, done in one pass over the picture.
pub struct PixelRun(pub Vec<PixelStep>);

impl Op for PixelRun {
    fn output(&self, input: Layout) -> Layout {
        input.with_format(self.0.iter().fold(input.format, |format, step| step.output(format)))
    }

    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let (mut parameters, mut pixels, mut values) = (String::new(), "pixels".to_owned(), Vec::new());
        for step in &self.0 {
            let mut argument = String::new();
            if let PixelStep::Threshold(value) = *step {
                argument = format!(", value{}", values.len());
                parameters += &format!(", int value{}", values.len());
                values.push(Arg::Int(value.into()));
            }
            pixels = format!("apply_{}({pixels}{argument})", step.name());
        }
        let name = self.0.iter().map(|step| step.name()).collect::<Vec<_>>().join("_");
        let mut planner = Planner::flat(input, target);
        planner
            .define("KERNEL", &name)
            .define("PARAMETERS", parameters)
            .define("READ", format_args!("read_{}", input.format))
            .define("APPLY(pixels)", pixels)
            .define("WRITE", format_args!("write_{}", self.output(input).format))
            .include(include_str!("../../kernels/pixel.cl"));
        planner.launch(&name, planner.per_pixels(1), &[Slot::Input, Slot::Output], &values);
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        let row_bytes = self.output(input.layout).row_bytes();
        let (last, earlier) = self.0.split_last().expect("a run has a step");
        cpu::bands(
            output,
            row_bytes,
            #[inline(always)]
            |rows, band| {
                let (mut layout, mut between) = (input.layout, Vec::new());
                for step in earlier {
                    layout.format = step.output(layout.format);
                    between.push(vec![0; layout.row_bytes()]);
                }
                for (y, out) in rows.zip(band.chunks_exact_mut(row_bytes)) {
                    let mut previous = None;
                    let outputs = between.iter_mut().map(Vec::as_mut_slice).chain([out]);
                    for (step, row) in earlier.iter().chain([last]).zip(outputs) {
                        step.row(input, y, previous, row);
                        previous = Some(row);
                    }
                }
            },
        );
    }

    fn pixel_step(&self) -> Option<PixelStep> {
        if let [step] = self.0[..] { Some(step) } else { None }
    }
}
