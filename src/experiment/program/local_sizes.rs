//! Finds other local sizes that are worth trying for the costliest kernels.
//!
//! A few runs with device times each give every such kernel another size. Only a kernel's best size then gets the
//! runs that a verdict needs.

use itertools::Itertools;

use super::ProgramError;
use super::runner::VariantRunner;
use super::variants::Variant;
use crate::capture::{KernelRow, kernels};
use crate::record::{Fix, Nanos, Span};

const MOST_KERNELS: usize = 3;
/// A kernel is left alone if it takes less than this part of the steady time that is left.
const LEAST_PART: f64 = 0.15;
/// A size is tried further if its launches take at most this part of their time.
const PROMISING: f64 = 0.9;
const SMALLEST_GROUP: u64 = 16;

/// The sizes to aim for, by the number of dimensions.
const TARGETS: [&[[u64; 3]]; 3] = [
    &[[64, 1, 1], [256, 1, 1], [1_024, 1, 1]],
    &[[16, 16, 1], [32, 4, 1], [256, 1, 1], [4, 32, 1]],
    &[[8, 8, 4], [64, 4, 1], [1, 16, 16], [1, 64, 1]],
];

/// The driver's choice, and sizes that divide the global size of the kernel's costliest shape.
fn candidates(kernel: &KernelRow, largest_group: u64) -> Vec<Vec<usize>> {
    let Some(shape) = kernel.shapes.first().and_then(|row| row.shape) else { return Vec::new() };
    let dims = usize::from(shape.dims.clamp(1, 3));
    let fitted = TARGETS[dims - 1].iter().map(|target| {
        let divisor =
            |n: usize| (1..=target[n]).rev().find(|&side| shape.global[n].is_multiple_of(side)).unwrap_or(1);
        (0..dims).map(divisor).collect_vec()
    });
    let usable = fitted.filter(|size| {
        (SMALLEST_GROUP..=largest_group).contains(&size.iter().product()) && *size != shape.local[..dims]
    });
    let sizes = usable.map(|size| size.into_iter().map(|side| side as usize).collect());
    (shape.group_items() > 0).then(Vec::new).into_iter().chain(sizes).unique().collect()
}

/// A time for all its launches that a first launch does not distort.
fn usual_time(kernel: &KernelRow) -> Option<Nanos> {
    kernel.shapes.iter().map(|row| Some(row.times?.median * row.launches as Nanos)).sum()
}

impl VariantRunner<'_> {
    pub fn is_worth_trying(&self, kernel: &KernelRow) -> bool {
        usual_time(kernel).is_some_and(|time| time as f64 >= self.report.time_left() as f64 * LEAST_PART)
    }
}

pub fn most_promising(runner: &mut VariantRunner, planned: &[Variant]) -> Result<Vec<Variant>, ProgramError> {
    let known: Vec<_> = runner.tried().chain(planned.iter().flat_map(|it| &it.fixes)).cloned().collect();
    let mut kernels = Vec::new();
    // A replay has tried the sizes of the first already.
    for kernel in runner.kernels.iter().take(MOST_KERNELS).skip(runner.report.replay.is_some().into()) {
        let fix = |size| Fix::Local { kernel: kernel.name.clone(), size };
        let fixes = candidates(kernel, runner.largest_group.unwrap_or(256)).into_iter().map(fix);
        if let Some(time) = usual_time(kernel).filter(|_| runner.is_worth_trying(kernel)) {
            kernels.push((
                fixes.filter(|fix| !known.contains(fix)).collect_vec(),
                (time as f64 * PROMISING) as Nanos,
                None,
            ));
        }
    }
    for turn in 0..kernels.iter().map(|(fixes, ..)| fixes.len()).max().unwrap_or(0) {
        let fixes = kernels.iter().filter_map(|(fixes, ..)| fixes.get(turn)).cloned().collect();
        // A size that breaks the program is no candidate.
        let Ok(run) = runner.look_at(&Variant::with_fixes(fixes))? else { continue };
        let table = kernels::kernel_table(&run, Span::ALL);
        for (fixes, best_time, best) in &mut kernels {
            let Some(fix @ Fix::Local { kernel, size }) = fixes.get(turn) else { continue };
            let has_size = |row: &&KernelRow| {
                let local =
                    row.shapes.first().and_then(|row| row.shape).map(|shape| shape.local).unwrap_or_default();
                local.into_iter().take_while(|&side| side > 0).eq(size.iter().map(|&side| side as u64))
            };
            let time = table.iter().find(|row| row.name == *kernel).filter(has_size).and_then(usual_time);
            if let Some(time) = time.filter(|time| time < best_time) {
                (*best_time, *best) = (time, Some(fix.clone()));
            }
        }
    }
    Ok(kernels.into_iter().filter_map(|(_, _, best)| Some(Variant::with_fixes(vec![best?]))).collect())
}
