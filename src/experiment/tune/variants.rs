//! One op, or two in alternation, with their times, their resources and their results.

use super::probe::with_probe;
use super::{Deviation, SCHEDULE, Subject, TuneError, Unwritten, Watch};
use crate::diagnose::Difference;
use crate::engine::worker::{Launched, Launches, measure_limits};
use crate::experiment::{Spread, Turns};
use crate::ops::plan::LocalSize;
use crate::ops::{Chain, OpError, OpSpec};
use crate::record::Device;
use crate::units::{bytes, duration};

#[derive(Clone, Debug)]
pub struct Measured {
    pub op: OpSpec,
    /// Device time, over the rounds.
    pub time: Spread,
    pub launches: Launches,
    pub unwritten: Option<Unwritten>,
}

impl Measured {
    /// Counts each byte of the input and the output once.
    pub fn rate_gb_s(&self) -> f64 {
        self.launches.moved_bytes as f64 / self.time.median.max(1) as f64
    }

    /// Names and values, for people.
    pub fn facts(&self, copy_gb_s: Option<f64>) -> Vec<(&'static str, String)> {
        let ([least, most], rate) = ([self.time.least, self.time.most].map(duration), self.rate_gb_s());
        let of_copy = copy_gb_s.map(|copy| format!(", {:.0}% of a copy's {copy:.1}", 100.0 * rate / copy));
        let each = |fact: &dyn Fn(&Launched) -> Option<String>| {
            itertools::join(
                self.launches.kernels.iter().map(|kernel| fact(kernel).unwrap_or("unknown".into())),
                "; ",
            )
        };
        vec![
            ("Time", format!("{} ({least} to {most})", duration(self.time.median))),
            ("Rate", format!("{rate:.1} GB/s{}", of_copy.unwrap_or_default())),
            ("Launch", each(&|kernel| Some(kernel.shape()))),
            ("Private memory", each(&|kernel| kernel.limits.private_bytes.map(bytes))),
            ("Local memory", each(&|kernel| kernel.limits.local_bytes.map(bytes))),
            ("Group multiple", each(&|kernel| Some(kernel.limits.group_multiple?.to_string()))),
        ]
    }
}

#[derive(Clone, Debug)]
pub struct Variants {
    pub device: Device,
    /// One or two.
    pub sides: Vec<Measured>,
    /// What a kernel that only copies as many bytes reaches.
    pub copy_gb_s: Option<f64>,
    pub difference: Option<Difference>,
    /// None if there is one side, or the two outputs differ in size or format.
    pub deviation: Option<Deviation>,
    /// Says so if the machine was busy.
    pub busy: Option<String>,
}

impl Variants {
    /// How the second side differs from the first. Nothing if there is only one.
    pub fn verdict(&self) -> Vec<String> {
        let Some(difference) = self.difference else { return Vec::new() };
        let unlike = "The outputs are not pictures of one size and format, so they were not compared.";
        vec![
            format!("B against A: {}.", difference.text()),
            self.deviation.as_ref().map_or(unlike.into(), Deviation::to_string),
        ]
    }
}

/// `text` is a whole op, or parameters that replace those of `op`.
pub fn variant_of(op: &OpSpec, text: &str) -> Result<OpSpec, OpError> {
    if !text.split(':').next().unwrap_or_default().contains('=') {
        let Chain(mut ops) = text.parse()?;
        return ops.pop().filter(|_| ops.is_empty()).ok_or_else(|| OpError::NotOne(text.into()));
    }
    let mut variant = op.clone();
    for (name, value) in OpSpec::parse_unchecked(&format!("{}:{text}", op.name))?.params {
        variant.set(&name, &value)?;
    }
    Ok(variant)
}

pub fn compare_variants(
    subject: &Subject,
    other: Option<&OpSpec>,
    watch: Watch,
) -> Result<Variants, TuneError> {
    let ops: Vec<_> = std::iter::once(subject.op()).chain(other).collect();
    let mut variants = with_probe(subject, watch, |probe| {
        (watch.progress)(0.0, "the outputs");
        let pictures = ops.iter().map(|op| probe.picture(op)).collect::<Result<Vec<_>, _>>()?;
        let turns = Turns::take_all(ops.len() - 1, SCHEDULE, |turn, done| {
            (watch.progress)(0.1 + 0.8 * done, "the times");
            probe.time(ops[turn.map_or(0, |_| 1)], LocalSize::Auto).map(Ok)
        })?;
        let others = turns.variants.iter().flat_map(|tally| &tally.pairs).map(|(_, run)| run.clone());
        let runs = [turns.originals.clone(), others.collect()];
        let measured = |n: usize| {
            Some(Measured {
                op: ops[n].clone(),
                time: Spread::of(runs[n].iter().map(|run| run.0).collect())?,
                launches: runs[n][0].1.clone(),
                unwritten: pictures[n].1,
            })
        };
        Ok(Variants {
            device: probe.device(),
            sides: (0..ops.len()).filter_map(measured).collect(),
            copy_gb_s: None,
            busy: probe.busy_remark(),
            difference: turns.variants.first().and_then(|tally| tally.difference().ok()),
            deviation: pictures.get(1).and_then(|second| Deviation::between(&pictures[0].0, &second.0)),
        })
    })?;
    (watch.progress)(0.9, "the device's copy rate");
    let limits =
        measure_limits(subject.settings.device.clone(), variants.sides[0].launches.moved_bytes as usize / 2);
    variants.copy_gb_s = limits.ok().and_then(|limits| limits.copy_rate());
    Ok(variants)
}
