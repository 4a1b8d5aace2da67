//! Median filter, by sorting networks. `kernels/median.cl` explains the method.

use std::array::from_fn;

use super::Op;
use super::bytes16::Bytes16;
use super::cpu::{self, BLOCK, Padded};
use super::kind::{OpKind, Param, ParamKind, Takes};
use super::plan::{Plan, Slot, Target};
use super::planner::{Border, Planner};
use crate::picture::{Layout, View};

pub const MEDIAN: OpKind = OpKind {
    name: "median",
    summary: "The median of a square window",
    params: &[Param {
        name: "size",
        kind: ParamKind::odd(3, 5),
        default: "3",
        help: "The window's side in pixels",
    }],
    takes: Takes::GrayOrRgb,
    build: |values| {
        Ok(if values.number::<u8>("size") == 3 { Box::new(Median::<3>) } else { Box::new(Median::<5>) })
    },
};

struct Median<const SIZE: usize>;

impl<const SIZE: usize> Op for Median<SIZE> {
    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let rows = if target.is_gpu { 4 } else { 16 };
        let mut planner = Planner::new(input, target);
        planner.define("SIZE", SIZE).define("ROWS", rows);
        planner.stencil(SIZE, Border::Replicate).include(include_str!("../../kernels/median.cl"));
        planner.launch("median", planner.per_bytes(rows), &[Slot::Input, Slot::Output], &[]);
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        let (row_bytes, channels) = (input.layout.row_bytes(), input.layout.channels());
        cpu::bands(
            output,
            row_bytes,
            #[inline(always)]
            |rows, band| {
                let padded = Padded::centred(input, rows, SIZE, Border::Replicate);
                for (y, out) in band.chunks_exact_mut(row_bytes).enumerate() {
                    cpu::fill_blocks(
                        out,
                        #[inline(always)]
                        |x| median_block::<SIZE>(&padded, channels, x, y),
                    );
                }
            },
        );
    }
}

#[inline(always)]
fn median_block<const SIZE: usize>(padded: &Padded, channels: usize, x: usize, y: usize) -> [u8; BLOCK] {
    let mut window = [[&[0; BLOCK]; SIZE]; SIZE];
    for (dy, row) in window.iter_mut().enumerate() {
        *row = from_fn(|dx| padded.block(x + dx * channels, y + dy));
    }
    let mut medians = [0; BLOCK];
    for (part, out) in medians.as_chunks_mut().0.iter_mut().enumerate() {
        let mut vectors = [[Bytes16([0; 16]); SIZE]; SIZE];
        for (vector, block) in vectors.as_flattened_mut().iter_mut().zip(window.as_flattened()) {
            *vector = Bytes16(block.as_chunks().0[part]);
        }
        *out = median(vectors).0;
    }
    medians
}

/// Sorts 3 or 5 values in each lane.
#[inline(always)]
fn sorted<const SIZE: usize>(mut values: [Bytes16; SIZE]) -> [Bytes16; SIZE] {
    let v = values.as_mut_slice();
    macro_rules! order {
        ($(($low:literal, $high:literal)),*) => {
            $((v[$low], v[$high]) = v[$low].ordered(v[$high]);)*
        };
    }
    if SIZE == 3 {
        order!((0, 1), (1, 2), (0, 1));
    } else {
        order!((0, 1), (3, 4), (2, 4), (2, 3), (0, 3), (0, 2), (1, 4), (1, 3), (1, 2));
    }
    values
}

#[inline(always)]
fn median<const SIZE: usize>(mut rows: [[Bytes16; SIZE]; SIZE]) -> Bytes16 {
    for row in &mut rows {
        *row = sorted(*row);
    }
    let (mut diagonal, mut before, mut after) = (rows[0], Bytes16([0; 16]), Bytes16([255; 16]));
    for i in 0..SIZE {
        let column: [_; SIZE] = sorted(from_fn(|row| rows[row][i]));
        diagonal[i] = column[SIZE - 1 - i];
        before = if i < SIZE - 1 { column[SIZE - 2 - i].ordered(before).1 } else { before };
        after = if i > 0 { column[SIZE - i].ordered(after).0 } else { after };
    }
    let middle = sorted(diagonal)[SIZE / 2];
    if SIZE == 3 { middle } else { sorted([before, middle, after])[1] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn splat(value: u8) -> Bytes16 {
        Bytes16([value; 16])
    }

    /// A network that is right for zeros and ones is right for all values. Once its rows are sorted, such
    /// a window is told by the number of ones in each.
    #[test]
    fn the_network_finds_the_median_of_every_5x5_window() {
        for bits in 0..32u8 {
            assert!(sorted::<5>(from_fn(|i| splat(bits >> i & 1))).is_sorted_by_key(|v| v.0));
        }
        for case in 0..6usize.pow(5) {
            let ones: [usize; 5] = from_fn(|row| case / 6usize.pow(row as u32) % 6);
            let window = ones.map(|count| from_fn(|i| splat((i < count).into())));
            assert_eq!(median::<5>(window), splat((ones.iter().sum::<usize>() > 12).into()));
        }
    }
}
