//! Median filter, by sorting networks. `kernels/median.cl` explains the method.

use std::array::from_fn;

use super::Op;
use super::cpu::{self, Padded};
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
        planner.stencil(Border::Replicate).include(include_str!("../../kernels/median.cl"));
        planner.launch("median", planner.per_bytes(rows), &[Slot::Input, Slot::Output], &[]);
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        let row_bytes = input.layout.row_bytes();
        cpu::bands(
            output,
            row_bytes,
            #[inline(always)]
            |rows, band| {
                let padded = Padded::centred(input, rows, SIZE, Border::Replicate);
                for (y, out) in band.chunks_exact_mut(row_bytes).enumerate() {
                    median_row::<SIZE>(&padded, y, out);
                }
            },
        );
    }
}

#[inline(always)]
fn median_row<const SIZE: usize>(padded: &Padded, y: usize, out: &mut [u8]) {
    let mut window: [[&[u8]; SIZE]; SIZE] = [[&[]; SIZE]; SIZE];
    for i in 0..SIZE * SIZE {
        window[i / SIZE][i % SIZE] = &padded.at(i % SIZE, y + i / SIZE)[..out.len()];
    }
    for (x, out) in out.iter_mut().enumerate() {
        *out = median::<SIZE>(from_fn(|row| from_fn(|column| window[row][column][x])));
    }
}

#[inline(always)]
fn sorted<const SIZE: usize>(mut values: [u8; SIZE]) -> [u8; SIZE] {
    let network: &[[usize; 2]] = match SIZE {
        3 => &[[0, 1], [1, 2], [0, 1]],
        _ => &[[0, 1], [3, 4], [2, 4], [2, 3], [0, 3], [0, 2], [1, 4], [1, 3], [1, 2]],
    };
    for &[low, high] in network {
        (values[low], values[high]) = (values[low].min(values[high]), values[low].max(values[high]));
    }
    values
}

#[inline(always)]
fn median<const SIZE: usize>(mut rows: [[u8; SIZE]; SIZE]) -> u8 {
    for row in &mut rows {
        *row = sorted(*row);
    }
    let (mut diagonal, mut before, mut after) = ([0; SIZE], 0, 255);
    for i in 0..SIZE {
        let column: [u8; SIZE] = sorted(from_fn(|row| rows[row][i]));
        diagonal[i] = column[SIZE - 1 - i];
        before = if i < SIZE - 1 { column[SIZE - 2 - i].max(before) } else { before };
        after = if i > 0 { column[SIZE - i].min(after) } else { after };
    }
    let middle = sorted(diagonal)[SIZE / 2];
    if SIZE == 3 { middle } else { sorted([before, middle, after])[1] }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that is right for zeros and ones is right for all values. Once its rows are sorted, such
    /// a window is told by the number of ones in each.
    #[test]
    fn the_network_finds_the_median_of_every_5x5_window() {
        for bits in 0..32u8 {
            assert!(sorted::<5>(from_fn(|i| bits >> i & 1)).is_sorted());
        }
        for case in 0..6usize.pow(5) {
            let ones: [usize; 5] = from_fn(|row| case / 6usize.pow(row as u32) % 6);
            let window = ones.map(|count| from_fn(|i| u8::from(i < count)));
            assert_eq!(median::<5>(window), u8::from(ones.iter().sum::<usize>() > 12));
        }
    }
}
