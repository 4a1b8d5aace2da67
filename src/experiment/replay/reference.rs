//! What a launch should give, and how another's output compares.
//!
//! A steady launch often finds its result in place already, left by the frame before. A variant that wrote nothing
//! would then pass. So memory whose earlier content is shown not to matter is filled with zeros before each check.

use std::time::Instant;

use super::replayer::{Attempt, Changes, ReplayError, Replayer, Variant};
use crate::engine::replay::Groups;
use crate::experiment::Output;
use crate::experiment::closeness::{TOLERANCE_TEXT, are_close};
use crate::lifted::Manifest;
use crate::ops::user::{Branches, Parameter};
use crate::picture::Element;
use crate::record::Nanos;

/// Of whole numbers that were rounded from floats, one in this many may be off by one.
const ROUNDED_ONE_IN: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub output: Output,
    /// Empty if it is the same.
    pub detail: String,
}

impl Check {
    fn unchecked(why: &str) -> Self {
        Self { output: Output::Unchecked, detail: why.into() }
    }

    /// Such as `same output`.
    pub fn text(&self) -> String {
        match self.output {
            Output::Same => "same output".into(),
            Output::Close => format!("close output ({})", self.detail),
            Output::Differs => format!("but the output differs ({})", self.detail),
            Output::Unchecked => format!("output unchecked ({})", self.detail),
        }
    }
}

/// Whether a change may round differently.
#[derive(Clone, Copy, PartialEq)]
pub enum Arithmetic {
    Unchanged,
    Changed,
}

pub struct Reference {
    pub variant: Variant,
    pub groups: Groups,
    /// Empty if the driver does not tell.
    pub parameters: Vec<Parameter>,
    pub branches: Option<Branches>,
    /// From a single run.
    pub time: Nanos,
    /// Against what was recorded in the program.
    pub reproduces: Check,
    /// Each memory object as a check starts, and as the reference leaves it.
    start: Vec<Vec<u8>>,
    changes: Changes,
    zeroed: Vec<usize>,
    is_repeatable: bool,
}

impl Reference {
    pub fn of(replayer: &mut Replayer, variant: Variant) -> Result<Self, ReplayError> {
        let (mut start, recorded) = (replayer.lifted.before()?, replayer.lifted.after()?);
        let started = Instant::now();
        let first = replayer.check(&variant, &[])?;
        let (mut changes, groups) = replayer.needed(first)?;
        replayer.limit_patience(started.elapsed());
        let reproduces = match replayer.lifted.manifest.origin {
            Some(_) => compare(&replayer.lifted.manifest, &start, &recorded, &changes, Arithmetic::Changed),
            None => Check::unchecked("it comes from no program"),
        };
        let time = replayer.time(&variant, Nanos::MAX)?;
        let time = replayer.needed(time)?;
        let is_repeatable = replayer.check(&variant, &[])?.is_ok_and(|(again, _)| {
            compare(&replayer.lifted.manifest, &start, &changes, &again, Arithmetic::Unchanged)
                .output
                .is_proven()
        });
        let description = replayer.describe(&variant.code)?.ok();
        let parameters = description
            .as_ref()
            .and_then(|it| it.parameters(&variant.code.kernel))
            .unwrap_or_default()
            .to_vec();
        let branches = description.map(|it| it.branches);
        let mut zeroed = Vec::new();
        for number in (0..start.len()).filter(|_| is_repeatable) {
            let is_read_only =
                |(index, _)| parameters.get(index).is_some_and(|it: &Parameter| it.is_read_only);
            if replayer.lifted.manifest.users_of(number).all(is_read_only) {
                continue;
            }
            if let Ok((probed, _)) = replayer.check(&variant, &[&zeroed[..], &[number]].concat())?
                && is_only_written(number, &start, &changes, &probed)
            {
                start[number].fill(0);
                zeroed.push(number);
                changes = probed;
            }
        }
        Ok(Self {
            variant,
            groups,
            parameters,
            branches,
            time,
            reproduces,
            start,
            changes,
            zeroed,
            is_repeatable,
        })
    }

    /// Whether the launch changes no memory at all.
    pub fn is_idle(&self) -> bool {
        self.changes.iter().all(Option::is_none)
    }

    /// Also returns what the variant has changed.
    pub fn check(
        &self,
        replayer: &mut Replayer,
        variant: &Variant,
        arithmetic: Arithmetic,
    ) -> Attempt<(Check, Changes)> {
        Ok(replayer.check(variant, &self.zeroed)?.map(|(changes, _)| {
            let check =
                match compare(&replayer.lifted.manifest, &self.start, &self.changes, &changes, arithmetic) {
                    _ if !self.is_repeatable => Check::unchecked("the launch gives another result each time"),
                    check if self.is_idle() && check.output == Output::Same => {
                        Check::unchecked("the launch changes no memory")
                    }
                    check => check,
                };
            (check, changes)
        }))
    }

    /// Each memory object after the reference, and after a variant that made these changes.
    #[cfg(feature = "gui")]
    pub fn into_results(self, changes: Changes) -> Vec<[Vec<u8>; 2]> {
        let both = |(start, own, other): (Vec<u8>, Option<_>, Option<_>)| {
            [own.unwrap_or_else(|| start.clone()), other.unwrap_or(start)]
        };
        itertools::izip!(self.start, self.changes, changes).map(both).collect()
    }
}

fn after<'a>(start: &'a [Vec<u8>], changes: &'a Changes, number: usize) -> &'a [u8] {
    changes[number].as_ref().unwrap_or(&start[number])
}

/// Whether a launch that found one memory object zeroed has given its usual result, wherever it writes.
fn is_only_written(zeroed: usize, start: &[Vec<u8>], usual: &Changes, probed: &Changes) -> bool {
    let Some(written) = &probed[zeroed] else { return false };
    let mut bytes = itertools::izip!(written, after(start, usual, zeroed), &start[zeroed]);
    bytes.all(|(written, usual, before)| written == usual || (*written == 0 && usual == before))
        && (0..start.len()).all(|number| number == zeroed || usual[number] == probed[number])
}

fn compare(
    manifest: &Manifest,
    start: &[Vec<u8>],
    expected: &Changes,
    found: &Changes,
    arithmetic: Arithmetic,
) -> Check {
    let mut check = Check { output: Output::Same, detail: String::new() };
    for (number, memory) in manifest.memory.iter().enumerate() {
        let (expected, found) = (after(start, expected, number), after(start, found, number));
        if expected != found {
            let (output, detail) = compare_values(expected, found, memory.element, arithmetic);
            check = Check { output, detail: format!("`{}`: {detail}", manifest.name_of(number)) };
            if output == Output::Differs {
                break;
            }
        }
    }
    check
}

fn compare_values(
    expected: &[u8],
    found: &[u8],
    element: Option<Element>,
    arithmetic: Arithmetic,
) -> (Output, String) {
    let size = element.map_or(1, Element::bytes);
    let differing = expected.chunks(size).zip(found.chunks(size)).filter(|(a, b)| a != b).count();
    let Some(element) = element else {
        return (Output::Differs, format!("{differing} of {} bytes", expected.len()));
    };
    if element.is_float() && are_close(expected, found, size as u8) {
        return (Output::Close, TOLERANCE_TEXT.into());
    }
    let errors =
        element.numbers(expected).zip(element.numbers(found)).filter(|(a, b)| a.to_bits() != b.to_bits());
    let largest = errors.map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap_or(0.0);
    let count = expected.len() / size;
    let is_rounding = arithmetic == Arithmetic::Changed && !element.is_float() && size <= 2 && largest <= 1.0;
    let output =
        if is_rounding && differing * ROUNDED_ONE_IN <= count { Output::Close } else { Output::Differs };
    (output, format!("{differing} of {count} values, by up to {}", largest as f32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rare_steps_of_one_after_a_change_of_arithmetic_are_rounding() {
        let output = |wrong: usize, by: u8, element, arithmetic| {
            let found: Vec<u8> = (0..400).map(|n| if n < wrong { 7 + by } else { 7 }).collect();
            compare_values(&[7; 400], &found, element, arithmetic).0
        };
        let uchar = Some(Element::Uchar);
        assert_eq!(output(4, 1, uchar, Arithmetic::Changed), Output::Close);
        assert_eq!(output(5, 1, uchar, Arithmetic::Changed), Output::Differs);
        assert_eq!(output(1, 2, uchar, Arithmetic::Changed), Output::Differs);
        assert_eq!(output(1, 1, uchar, Arithmetic::Unchanged), Output::Differs);
        assert_eq!(output(1, 1, None, Arithmetic::Changed), Output::Differs);
    }

    #[test]
    fn memory_that_is_also_read_is_not_zeroed() {
        let start = [vec![5, 5, 9]];
        assert!(is_only_written(0, &start, &vec![None], &vec![Some(vec![5, 5, 0])]));
        assert!(!is_only_written(0, &start, &vec![Some(vec![6, 6, 9])], &vec![Some(vec![1, 1, 0])]));
        assert!(!is_only_written(0, &start, &vec![Some(vec![10, 10, 9])], &vec![None]));
    }
}
