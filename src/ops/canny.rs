//! Canny edges with OpenCV's defaults: a 3x3 Sobel, the L1 norm and full hysteresis.

use std::ops::Range;

use super::Op;
use super::cpu::{self, Padded};
use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Arg, Plan, Slot, Target};
use super::planner::{Border, Planner};
use super::sobel::Derivative;
use crate::picture::{Format, Layout, View};

/// No gradient is steeper than this.
const THRESHOLDS: ParamKind = ParamKind::int(0, 2040);

pub const CANNY: OpKind = OpKind {
    name: "canny",
    summary: "Canny edges, with full hysteresis",
    params: &[
        Param {
            name: "low",
            kind: THRESHOLDS,
            default: "50",
            help: "An edge goes on while its gradient is above this",
        },
        Param {
            name: "high",
            kind: THRESHOLDS,
            default: "150",
            help: "An edge starts where its gradient is above this",
        },
    ],
    takes: Takes::GrayOrRgb,
    build: |values| {
        let (a, b): (i16, i16) = (values.number("low"), values.number("high"));
        Ok(Box::new(Canny { low: a.min(b), high: a.max(b) }))
    },
};

const WEAK: u8 = 1;
const STRONG: u8 = 255;

struct Canny {
    low: i16,
    high: i16,
}

impl Op for Canny {
    fn output(&self, input: Layout) -> Layout {
        input.with_format(Format::Gray)
    }

    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let rows = if target.is_gpu { 4 } else { 16 };
        let mut planner = Planner::new(input, target);
        planner
            .define("ROWS", rows)
            .stencil(3, Border::Replicate)
            .include(include_str!("../../kernels/canny.cl"));
        let parents = planner.scratch((input.pixels() + 1) * size_of::<i32>());
        let thresholds = [self.low, self.high].map(|threshold| Arg::Int(threshold.into()));
        planner.launch(
            "canny_classify",
            planner.per_pixels(rows),
            &[Slot::Input, Slot::Output, parents],
            &thresholds,
        );
        planner.launch("canny_link", planner.per_pixels(1), &[Slot::Output, parents], &[]);
        planner.launch("canny_settle", planner.per_pixels(1), &[Slot::Output, parents], &[]);
        planner.finish()
    }

    /// Each band follows its own edges. Those that cross between bands are then followed on one thread.
    fn reference(&self, input: View, output: &mut [u8]) {
        let width = input.layout.width as usize;
        let seams = cpu::bands(
            output,
            width,
            #[inline(always)]
            |rows, band| {
                self.classify(input, rows.clone(), band);
                spread(band, width, 0..rows.len());
                rows.start
            },
        );
        spread(output, width, seams[1..].iter().flat_map(|&y| [y - 1, y]));
        cpu::bands(
            output,
            width,
            #[inline(always)]
            |_, band| band.iter_mut().for_each(|grade| *grade = if *grade == STRONG { STRONG } else { 0 }),
        );
    }
}

/// One row's gradient in the channel where it is steepest. `sizes` has a 0 before and after the row.
#[derive(Clone)]
struct GradientRow {
    x: Vec<i16>,
    y: Vec<i16>,
    sizes: Vec<i16>,
}

impl GradientRow {
    #[inline(always)]
    fn set(&mut self, gx: &[i16], gy: &[i16]) {
        if gx.len() == self.x.len() {
            self.x.copy_from_slice(gx);
            self.y.copy_from_slice(gy);
        } else {
            let pixels = gx.as_chunks::<3>().0.iter().zip(gy.as_chunks::<3>().0);
            for ((x, y), (gx, gy)) in self.x.iter_mut().zip(&mut self.y).zip(pixels) {
                let size = |(x, y): (i16, i16)| x.abs() + y.abs();
                let steeper = |best, next| if size(next) > size(best) { next } else { best };
                (*x, *y) = steeper(steeper((gx[0], gy[0]), (gx[1], gy[1])), (gx[2], gy[2]));
            }
        }
        for ((size, x), y) in self.sizes[1..].iter_mut().zip(&self.x).zip(&self.y) {
            *size = x.abs() + y.abs();
        }
    }
}

impl Canny {
    #[inline(always)]
    fn classify(&self, input: View, rows: Range<usize>, band: &mut [u8]) {
        let width = input.layout.width as usize;
        let known = rows.start.saturating_sub(1)..(rows.end + 1).min(input.layout.height as usize);
        let padded = Padded::centred(input, known.clone(), 3, Border::Replicate);
        let [mut across, mut down] = [(); 2].map(|()| Derivative::new(input.layout));
        let outside = GradientRow { x: vec![0; width], y: vec![0; width], sizes: vec![0; width + 2] };
        let mut window = [outside.clone(), outside.clone(), outside];
        for y in known.start..=rows.end {
            window.rotate_left(1);
            if known.contains(&y) {
                let row = y - known.start;
                window[2].set(across.row(&padded, row, [1, 0]), down.row(&padded, row, [0, 1]));
            } else {
                window[2].sizes.fill(0);
            }
            if y > rows.start {
                self.classify_row(&window, &mut band[(y - 1 - rows.start) * width..][..width]);
            }
        }
    }

    #[inline(always)]
    fn classify_row(&self, [above, row, below]: &[GradientRow; 3], out: &mut [u8]) {
        let width = out.len();
        let [[above_left, up, above_right], [left, sizes, right], [below_left, down, below_right]] =
            [shifted(&above.sizes, width), shifted(&row.sizes, width), shifted(&below.sizes, width)];
        let (gx, gy) = (&row.x[..width], &row.y[..width]);
        for x in 0..width {
            let (run, rise) = (gx[x].abs(), gy[x].abs());
            // `run` times tan(22.5°). tan(67.5°) is 2 more.
            let flat = ((i32::from(2 * run) * 13573) >> 16) as i16;
            // On the axes a tie goes to the first of the two pixels.
            let (horizontal, vertical) = (left[x].max(right[x] - 1), up[x].max(down[x] - 1));
            let (rising, falling) = (above_right[x].max(below_left[x]), above_left[x].max(below_right[x]));
            let diagonal = if gx[x] ^ gy[x] < 0 { rising } else { falling };
            let steep = if rise > flat + 2 * run { vertical } else { diagonal };
            let rival = if rise <= flat { horizontal } else { steep };
            let grade = if sizes[x] > self.high { STRONG } else { WEAK };
            out[x] = if sizes[x] > rival.max(self.low) { grade } else { 0 };
        }
    }
}

#[inline(always)]
fn shifted(sizes: &[i16], width: usize) -> [&[i16]; 3] {
    [&sizes[..width], &sizes[1..][..width], &sizes[2..][..width]]
}

/// Makes strong every weak pixel in `rows` that touches a strong one, and all weak pixels joined to it.
#[inline(always)]
fn spread(grades: &mut [u8], width: usize, rows: impl Iterator<Item = usize>) {
    let height = grades.len() / width;
    let around = |at: usize, len: usize| at.saturating_sub(1)..(at + 2).min(len);
    let (mut columns, mut seeds, mut stack) = (vec![0; width + 2], vec![0; width], Vec::new());
    for y in rows {
        columns.fill(0);
        for y in around(y, height) {
            cpu::fold_row(&mut columns[1..], &grades[y * width..][..width], u8::max);
        }
        let nearby = columns.iter().zip(&columns[1..]).zip(&columns[2..]);
        for ((seed, &own), ((&a, &b), &c)) in seeds.iter_mut().zip(&grades[y * width..]).zip(nearby) {
            *seed = u8::from((own == WEAK) & (a.max(b).max(c) == STRONG));
        }
        cpu::for_each_set(&seeds, |x| {
            grades[y * width + x] = STRONG;
            stack.push((x, y));
        });
        while let Some((x, y)) = stack.pop() {
            for y in around(y, height) {
                for x in around(x, width) {
                    if grades[y * width + x] == WEAK {
                        grades[y * width + x] = STRONG;
                        stack.push((x, y));
                    }
                }
            }
        }
    }
}
