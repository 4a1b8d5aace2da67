//! Local sizes for a lifted launch. Only those that divide its global size are tried: the kernel may have no guard.

use itertools::Itertools;

use super::changes::Change;
use super::reference::{Check, Reference};
use super::replayer::{ReplayError, Replayer, Variant};
use crate::experiment::Watch;
use crate::lifted::size_text;
use crate::record::Nanos;

/// The sizes to aim for in a quick look, by the number of dimensions.
const FEW: [&[[usize; 3]]; 3] = [
    &[[32, 1, 1], [64, 1, 1], [128, 1, 1], [256, 1, 1], [512, 1, 1], [1_024, 1, 1]],
    &[
        [8, 8, 1],
        [16, 16, 1],
        [32, 4, 1],
        [32, 8, 1],
        [64, 4, 1],
        [128, 1, 1],
        [256, 1, 1],
        [4, 32, 1],
        [1, 128, 1],
    ],
    &[
        [4, 4, 4],
        [8, 8, 4],
        [16, 16, 1],
        [32, 4, 2],
        [64, 4, 1],
        [256, 1, 1],
        [1, 16, 16],
        [1, 64, 1],
        [1, 4, 64],
    ],
];
const SMALLEST_GROUP: usize = 16;

pub struct Screened {
    pub size: Vec<usize>,
    /// One run's time and the output, or why it cannot be run.
    pub result: Result<(Nanos, Check), String>,
}

fn fitted(targets: impl Iterator<Item = Vec<usize>>, reference: &Reference) -> Vec<Vec<usize>> {
    let shape = &reference.variant.shape;
    let divisor = |(&target, &global): (&usize, &usize)| {
        (1..=target).rev().find(|side| global % side == 0).unwrap_or(1)
    };
    let sizes = targets.map(|target| target.iter().zip(&shape.global).map(divisor).collect_vec());
    let usable =
        sizes.filter(|size| (SMALLEST_GROUP..=reference.groups.largest).contains(&size.iter().product()));
    [Vec::new()].into_iter().chain(usable).filter(|size| *size != shape.local).unique().collect()
}

pub fn few(reference: &Reference) -> Vec<Vec<usize>> {
    fitted(FEW[reference.variant.shape.global.len() - 1].iter().map(|size| size.to_vec()), reference)
}

/// Powers of two, or the divisors nearest below them.
pub fn many(reference: &Reference) -> Vec<Vec<usize>> {
    let dimensions = reference.variant.shape.global.len();
    let sides = (0..=10).step_by(if dimensions == 3 { 2 } else { 1 }).map(|power| 1 << power);
    let all = (0..dimensions).map(|_| sides.clone()).multi_cartesian_product();
    let targets = all.filter(|size: &Vec<usize>| (32..=1_024).contains(&size.iter().product::<usize>()));
    few(reference).into_iter().chain(fitted(targets, reference)).unique().collect()
}

/// Why other sizes are not to be tried unasked, if that is so.
pub fn objection(reference: &Reference) -> Option<&'static str> {
    if reference.groups.is_required {
        Some("No other local size was tried, because the kernel requires its own.")
    } else if reference.groups.share_memory {
        Some(
            "No other local size was tried, because the kernel uses local memory, which is sized for its own.",
        )
    } else {
        None
    }
}

/// Runs each size once. `part` is the share of the progress that this ends at.
pub fn screen(
    replayer: &mut Replayer,
    reference: &Reference,
    base: &Variant,
    sizes: Vec<Vec<usize>>,
    watch: Watch,
    part: f32,
) -> Result<Vec<Screened>, ReplayError> {
    let (mut screened, count) = (Vec::new(), sizes.len());
    for (n, size) in sizes.into_iter().enumerate() {
        (watch.progress)(part * n as f32 / count as f32, &format!("local={}", size_text(&size)));
        let change = Change::Local(size.clone());
        let variant = change.applied_to(base, reference);
        let result = match reference.check(replayer, &variant, change.arithmetic())? {
            Ok((check, _)) => replayer.time(&variant, reference.time)?.map(|time| (time, check)),
            Err(why) => Err(why),
        };
        screened.push(Screened { size, result });
    }
    screened.sort_by_key(|sized| sized.result.as_ref().map_or(Nanos::MAX, |(time, _)| *time));
    Ok(screened)
}
