//! Histogram equalisation.

use super::kind::{OpKind, Takes};
use super::plan::{Arg, Plan, Slot, Target};
use super::planner::Planner;
use super::{Op, cpu};
use crate::picture::{Layout, View};

pub const EQUALIZE: OpKind = OpKind {
    name: "equalize",
    summary: "Spreads the gray levels so that their histogram is flat",
    params: &[],
    takes: Takes::Gray,
    build: |_| Ok(Box::new(Equalize)),
};

const LEVELS: usize = 256;

struct Equalize;

impl Op for Equalize {
    fn plan(&self, input: Layout, target: &Target) -> Plan {
        let mut planner = Planner::flat(input, target);
        planner.include(include_str!("../../kernels/equalize.cl"));
        let histogram_bytes = LEVELS * size_of::<u32>();
        let (histogram, table) = (planner.scratch(histogram_bytes), planner.scratch(LEVELS));
        // Each group adds a whole histogram to the total, so it should have counted far more pixels than
        // levels.
        let (group, group_pixels) = if target.is_gpu { ([256, 1], 1 << 14) } else { ([1, 1], 1 << 16) };
        let items = [group[0], input.pixels().div_ceil(group_pixels)];
        planner.clear(histogram, histogram_bytes);
        let sizes = items.map(|count| Arg::Int(count as i32));
        planner.launch_in_groups("equalize_count", items, group, &[Slot::Input, histogram], &sizes);
        planner.launch_in_groups("equalize_table", [LEVELS, 1], [32, 1], &[histogram, table], &[]);
        planner.launch("equalize_apply", planner.per_pixels(1), &[Slot::Input, Slot::Output, table], &[]);
        planner.finish()
    }

    fn reference(&self, input: View, output: &mut [u8]) {
        let width = input.layout.width as usize;
        let counted =
            cpu::bands(output, width, |rows, _| count(&input.data[rows.start * width..rows.end * width]));
        let table = new_levels(std::array::from_fn(|level| counted.iter().map(|band| band[level]).sum()));
        cpu::bands(output, width, |rows, band| {
            cpu::fold_row(band, &input.data[rows.start * width..], |_, level| table[usize::from(level)]);
        });
    }
}

/// Four counters a level keep runs of one level from queueing up.
fn count(levels: &[u8]) -> [u32; LEVELS] {
    let mut counts = [[0; LEVELS]; 4];
    let (fours, rest) = levels.as_chunks::<4>();
    let mut add = |levels: &[u8]| {
        for (counts, &level) in counts.iter_mut().zip(levels) {
            counts[usize::from(level)] += 1;
        }
    };
    for four in fours {
        add(four);
    }
    add(rest);
    std::array::from_fn(|level| counts.iter().map(|counts| counts[level]).sum())
}

fn new_levels(histogram: [u32; LEVELS]) -> [u8; LEVELS] {
    let darkest = histogram.into_iter().find(|&count| count > 0).unwrap_or(0);
    let rest = histogram.iter().sum::<u32>() - darkest;
    let mut up_to_here = 0;
    std::array::from_fn(|level| {
        up_to_here += histogram[level];
        match rest {
            0 => level as u8,
            _ => (up_to_here.saturating_sub(darkest) as f32 * (255.0 / rest as f32)).round_ties_even() as u8,
        }
    })
}
