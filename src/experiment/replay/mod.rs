//! Experiments on a lifted launch: whether it reproduces, why its kernel is slow, and what an edit does.

mod built_ins;
mod changes;
mod page;
mod reference;
mod replayer;
mod sizes;
pub mod tuning;
mod used_code;

use std::time::Duration;

use itertools::Itertools;

pub use changes::Change;
pub use page::{edit_sentence, program_command};
pub use reference::Check;
pub use replayer::{ReplayError, Replayer};

use super::{Output, Schedule, Turns, Watch};
use crate::capture::Stats;
use crate::diagnose::Difference;
use crate::engine::Limits;
use crate::engine::worker::measure_limits;
use crate::lifted::{Lifted, size_text};
use crate::record::Nanos;
use reference::{Arithmetic, Reference};
use replayer::Variant;
use sizes::Screened;

const SCHEDULE: Schedule = Schedule { least_rounds: 5, most_rounds: 20, budget: Duration::from_secs(15) };
/// This many of the sizes that looked best get the runs that a verdict needs.
const FINALISTS: usize = 3;
/// The copy that a kernel is set against moves as much as its arguments hold, within these limits.
const COPY_BYTES: [u64; 2] = [1 << 20, 32 << 20];

#[derive(Clone, Debug)]
pub struct Trial {
    pub change: Change,
    pub difference: Difference,
    pub check: Check,
    /// The lines that it is about, such as `kernel.cl:12`.
    pub lines: Vec<String>,
}

impl Trial {
    pub fn wins(&self) -> bool {
        self.difference.is_gain() && self.check.output.is_proven() && !self.change.is_price()
    }
}

#[derive(Clone, Debug)]
pub struct ReplayReport {
    pub lifted: Lifted,
    pub device: String,
    pub time: Nanos,
    /// Against the recorded output.
    pub check: Check,
    /// The source is not as it was lifted.
    pub is_edited: bool,
    pub limits: Option<Limits>,
    /// Largest gain first.
    pub trials: Vec<Trial>,
    /// The changes that win, together, if there are several and that has the same output.
    pub together: Option<(Vec<Change>, Difference, Check)>,
    /// What was not tried or measured, and why.
    pub remarks: Vec<String>,
}

/// The original and its variants in turn. A variant has its name for the progress.
fn take_turns(
    replayer: &mut Replayer,
    reference: &Reference,
    variants: &[(String, Variant)],
    watch: Watch,
) -> Result<Turns<(Nanos, ())>, ReplayError> {
    Turns::take_all(variants.len(), SCHEDULE, |turn, done| {
        let (name, variant) =
            turn.map_or(("as it is", &reference.variant), |n| (&variants[n].0, &variants[n].1));
        (watch.progress)(0.6 + 0.35 * done, &format!("timing {name}"));
        Ok(replayer.time(variant, reference.time)?.map(|time| (time, ())))
    })
}

/// Checks and times changes. Those that cannot be run become remarks. Also returns the time as it is.
fn try_out(
    replayer: &mut Replayer,
    reference: &Reference,
    changes: Vec<Change>,
    watch: Watch,
    remarks: &mut Vec<String>,
) -> Result<(Nanos, Vec<Trial>), ReplayError> {
    let (mut checked, mut variants) = (Vec::new(), Vec::new());
    let mut give_up = |change: &Change, why: &str| {
        let why = why.lines().take(2).join(" ");
        remarks.push(format!("No result for `{}`: {why}", change.name()));
    };
    for (n, change) in changes.iter().enumerate() {
        (watch.progress)(0.3 + 0.3 * n as f32 / changes.len() as f32, &format!("building {}", change.name()));
        let variant = change.applied_to(&reference.variant, reference);
        match reference.check(replayer, &variant, change.arithmetic())? {
            Ok((check, _)) => {
                variants.push((change.name(), variant));
                checked.push((change.clone(), check));
            }
            Err(why) => give_up(change, &why),
        }
    }
    let turns = take_turns(replayer, reference, &variants, watch)?;
    let time = Stats::median_of(turns.originals.iter().map(|run| run.0)).unwrap_or(reference.time);
    let mut trials = Vec::new();
    for ((change, check), tally) in checked.into_iter().zip(&turns.variants) {
        match tally.difference() {
            Ok(difference) => {
                trials.push(Trial { change, difference: difference.rescaled(time), check, lines: Vec::new() })
            }
            Err(why) => give_up(&change, &why),
        }
    }
    trials.sort_by_key(|trial| trial.difference.after);
    Ok((time, trials))
}

fn finalists(screened: &[Screened]) -> impl Iterator<Item = Change> {
    let sound = screened
        .iter()
        .filter(|it| it.result.as_ref().is_ok_and(|(_, check)| check.output != Output::Differs));
    sound.take(FINALISTS).map(|it| Change::Local(it.size.clone()))
}

pub fn run(lifted: &Lifted, device: Option<String>, watch: Watch) -> Result<ReplayReport, ReplayError> {
    (watch.progress)(0.0, "as it is");
    let (source, mut replayer, mut remarks) =
        (lifted.source()?, Replayer::start(lifted, device, watch.cancelled)?, Vec::new());
    let as_it_is = replayer.variant_of(source.text.clone());
    let reference = Reference::of(&mut replayer, as_it_is)?;
    let used = used_code::used_by_kernel(&reference.variant.code, reference.branches.as_ref());
    let mut changes = changes::applicable(&reference, &used);
    match sizes::objection(&reference) {
        Some(why) => remarks.push(why.into()),
        None => {
            let screened = sizes::screen(
                &mut replayer,
                &reference,
                &reference.variant,
                sizes::few(&reference),
                watch,
                0.3,
            )?;
            changes.extend(finalists(&screened));
            let wrong = screened
                .iter()
                .filter(|it| it.result.as_ref().is_ok_and(|it| it.1.output == Output::Differs));
            let wrong = wrong.map(|it| size_text(&it.size)).join(", ");
            remarks.extend(
                (!wrong.is_empty()).then(|| format!("These local sizes change the output: {wrong}.")),
            );
        }
    }
    let (time, mut trials) = try_out(&mut replayer, &reference, changes, watch, &mut remarks)?;
    trials = trials
        .into_iter()
        .unique_by(|it| if let Change::Local(_) = it.change { None } else { Some(it.change.name()) })
        .collect();
    for trial in &mut trials {
        trial.lines = used_code::lines_of(&used, &source, &lifted.manifest.options, |token| {
            trial.change.concerns(token)
        });
    }
    let together = try_together(&mut replayer, &reference, &trials, watch)?;
    let device = replayer.device.clone();
    drop(replayer);
    (watch.progress)(0.95, "the device's limits");
    let bytes = (lifted.manifest.argument_bytes() / 2).clamp(COPY_BYTES[0], COPY_BYTES[1]);
    let limits = measure_limits(Some(device.clone()), bytes as usize);
    Ok(ReplayReport {
        lifted: lifted.clone(),
        device,
        time,
        check: reference.reproduces.clone(),
        is_edited: source.text != lifted.original()?,
        limits: limits
            .inspect_err(|why| remarks.push(format!("The device's limits are unknown: {why}")))
            .ok(),
        trials,
        together: together.map(|(changes, difference, check)| (changes, difference.rescaled(time), check)),
        remarks,
    })
}

fn try_together(
    replayer: &mut Replayer,
    reference: &Reference,
    trials: &[Trial],
    watch: Watch,
) -> Result<Option<(Vec<Change>, Difference, Check)>, ReplayError> {
    let winners = trials.iter().filter(|trial| trial.wins()).map(|trial| trial.change.clone());
    // Both change which work-items are neighbours, so only the better of the two is taken.
    let is_about_shape = |change: &Change| matches!(change, Change::Local(_) | Change::SwapDimensions);
    let changes = winners.unique_by(|change| (!is_about_shape(change)).then(|| change.name())).collect_vec();
    if changes.len() < 2 {
        return Ok(None);
    }
    let variant = changes
        .iter()
        .fold(reference.variant.clone(), |variant, change| change.applied_to(&variant, reference));
    let Ok((check, _)) = reference.check(replayer, &variant, Arithmetic::Changed)? else { return Ok(None) };
    let turns = take_turns(replayer, reference, &[("the winners together".into(), variant)], watch)?;
    Ok(turns.variants[0]
        .difference()
        .ok()
        .filter(|_| check.output.is_proven())
        .map(|difference| (changes, difference, check)))
}

/// The source as it is now, against the one that was lifted.
pub struct Edit {
    pub difference: Difference,
    pub check: Check,
    /// Each memory object after the original, and after the edited kernel.
    #[cfg(feature = "gui")]
    pub results: Vec<[Vec<u8>; 2]>,
}

pub fn compare_edit(lifted: &Lifted, device: Option<String>, watch: Watch) -> Result<Edit, ReplayError> {
    (watch.progress)(0.0, "building");
    let mut replayer = Replayer::start(lifted, device, watch.cancelled)?;
    let (original, edited) =
        (replayer.variant_of(lifted.original()?), replayer.variant_of(lifted.source()?.text));
    let reference = Reference::of(&mut replayer, original)?;
    let checked = reference.check(&mut replayer, &edited, Arithmetic::Changed)?;
    let (check, _changes) = replayer.needed(checked)?;
    let difference = if edited == reference.variant {
        Difference { before: reference.time, after: reference.time, spread: 0 }
    } else {
        let turns = take_turns(&mut replayer, &reference, &[("your edit".into(), edited)], watch)?;
        replayer.needed(turns.variants[0].difference())?
    };
    Ok(Edit {
        difference,
        check,
        #[cfg(feature = "gui")]
        results: reference.into_results(_changes),
    })
}
