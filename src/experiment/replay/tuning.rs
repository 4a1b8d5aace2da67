//! `tune` for a lifted launch: all the local sizes that fit, for each set of macros.

use itertools::Itertools;

use super::changes::Change;
use super::reference::{Check, Reference};
use super::replayer::{ReplayError, Replayer, Variant};
use super::sizes::{self, Screened};
use super::{FINALISTS, Trial, program_command, take_turns};
use crate::experiment::Watch;
use crate::experiment::page::{Block, Cell, Page, Row};
use crate::lifted::{Lifted, size_text};
use crate::ops::user::with_define;
use crate::record::{Fix, Nanos};
use crate::units::{duration, ms};

const MOST_ROWS: usize = 12;

#[derive(Clone, Default)]
pub struct Sweep {
    /// Empty for all that fit.
    pub sizes: Vec<Vec<usize>>,
    /// Each macro's name, and the values to try.
    pub defines: Vec<(String, Vec<String>)>,
}

pub struct Candidate {
    /// Such as `-DROWS=2`, or empty.
    pub defines: String,
    pub screened: Screened,
    variant: Variant,
}

pub struct Tuning {
    pub lifted: Lifted,
    pub device: String,
    pub time: Nanos,
    /// Against the recorded output.
    pub check: Check,
    /// Fastest first.
    pub candidates: Vec<Candidate>,
    /// The fastest whose output is proven, with its place among the candidates, if it is measurably faster.
    pub best: Option<(usize, Trial)>,
    pub remarks: Vec<String>,
}

pub fn run(
    lifted: &Lifted,
    device: Option<String>,
    sweep: &Sweep,
    watch: Watch,
) -> Result<Tuning, ReplayError> {
    let mut replayer = Replayer::start(lifted, device, watch.cancelled)?;
    let as_it_is = replayer.variant_of(lifted.source()?.text);
    let reference = Reference::of(&mut replayer, as_it_is)?;
    let objection = sizes::objection(&reference).filter(|_| sweep.sizes.is_empty());
    let mut sizes = match objection {
        None if sweep.sizes.is_empty() => sizes::many(&reference),
        _ => sweep.sizes.clone(),
    };
    if sweep.sizes.is_empty() {
        sizes.push(reference.variant.shape.local.clone());
    }
    let mut candidates = Vec::new();
    let values = sweep.defines.iter().map(|(name, values)| values.iter().map(move |value| (name, value)));
    for set in values.multi_cartesian_product() {
        let mut base = reference.variant.clone();
        base.code.options =
            set.iter().fold(base.code.options, |options, (name, value)| with_define(&options, name, value));
        let defines = set.iter().map(|(name, value)| format!("-D{name}={value}")).join(" ");
        for screened in sizes::screen(&mut replayer, &reference, &base, sizes.clone(), watch, 0.6)? {
            let variant = Change::Local(screened.size.clone()).applied_to(&base, &reference);
            candidates.push(Candidate { defines: defines.clone(), screened, variant });
        }
    }
    candidates.sort_by_key(|it| it.screened.result.as_ref().map_or(Nanos::MAX, |(time, _)| *time));
    let proven = candidates.iter().enumerate().filter_map(|(n, candidate)| {
        let (_, check) = candidate.screened.result.as_ref().ok()?;
        (check.output.is_proven() && candidate.variant != reference.variant).then_some((n, candidate, check))
    });
    let finalists = proven.take(FINALISTS).collect_vec();
    let variants =
        finalists.iter().map(|(_, it, _)| (size_text(&it.screened.size), it.variant.clone())).collect_vec();
    let turns = take_turns(&mut replayer, &reference, &variants, watch)?;
    let time =
        crate::capture::Stats::median_of(turns.originals.iter().map(|run| run.0)).unwrap_or(reference.time);
    let trials = finalists.iter().zip(&turns.variants).filter_map(|(&(n, candidate, check), tally)| {
        let (change, difference) =
            (Change::Local(candidate.screened.size.clone()), tally.difference().ok()?.rescaled(time));
        Some((n, Trial { change, difference, check: check.clone(), lines: Vec::new() }))
    });
    let best = trials.filter(|(_, trial)| trial.wins()).min_by_key(|(_, trial)| trial.difference.after);
    let mut remarks =
        Vec::from_iter(objection.map(|why| format!("{why} --sizes tries others all the same.")));
    remarks.extend(
        reference.is_idle().then(|| "The launch changes no memory, so no result can be checked.".into()),
    );
    let (lifted, check) = (lifted.clone(), reference.reproduces.clone());
    Ok(Tuning { lifted, device: replayer.device.clone(), time, check, candidates, best, remarks })
}

impl Tuning {
    /// What applies the best inside the program.
    pub fn fixes(&self) -> Vec<Fix> {
        let Some((best, trial)) = &self.best else { return Vec::new() };
        let (manifest, Variant { code, shape }) = (&self.lifted.manifest, &self.candidates[*best].variant);
        let options = Fix::Options { kernel: manifest.kernel.clone(), text: code.options.clone() };
        let local = trial.change.fix(&manifest.kernel).filter(|_| shape.local != manifest.shape.local);
        local.into_iter().chain((code.options != manifest.options).then_some(options)).collect()
    }

    pub fn page(&self) -> Page {
        let (kernel, shape) = (&self.lifted.manifest.kernel, self.lifted.manifest.shape.text());
        let answer = match &self.best {
            Some((best, trial)) => {
                let settings = format!("{} {}", trial.change.name(), self.candidates[*best].defines);
                let (before, after) = (ms(self.time), ms(trial.difference.after));
                format!(
                    "Best for `{kernel}`: {}, {before} → {after} ms, {}.",
                    settings.trim_end(),
                    trial.check.text()
                )
            }
            None => format!(
                "Nothing was measurably faster with the same output: `{kernel}` takes {}.",
                duration(self.time)
            ),
        };
        let row = |candidate: &Candidate| {
            let (time, output) = match &candidate.screened.result {
                Ok((time, check)) => (ms(*time).into(), check.output.into()),
                Err(why) => (Cell::default(), Cell::quiet(why.lines().take(2).join(" "))),
            };
            Row::of::<Cell>([
                format!("{} {}", size_text(&candidate.screened.size), candidate.defines)
                    .trim_end()
                    .to_owned()
                    .into(),
                time,
                output,
            ])
        };
        let mut page = vec![
            Block::Answer(answer, self.best.as_ref().map(|_| 0)),
            Block::Note(format!(
                "On {}; as it is, {shape}. {}",
                self.device,
                super::page::reproduction(&self.lifted, &self.device, &self.check)
            )),
            Block::table(
                "lrl",
                &["local size", "ms, one run", "output"],
                self.candidates.iter().take(MOST_ROWS).map(row),
            ),
        ];
        let rest = self.candidates.len().saturating_sub(MOST_ROWS);
        page.extend(
            (rest > 0).then(|| Block::Note(format!("{rest} more were slower, or could not be run."))),
        );
        page.extend(self.remarks.iter().cloned().map(Block::Note));
        page.extend(program_command(&self.lifted, &self.fixes()));
        page
    }
}
