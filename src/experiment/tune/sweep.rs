//! Tries work-group sizes and `-D` values, and remembers the best.

use std::str::FromStr;

use itertools::Itertools;

use super::probe::{Probe, with_probe};
use super::{SCHEDULE, Subject, TuneError, Unwritten, Watch};
use crate::diagnose::Difference;
use crate::engine::worker::Launches;
use crate::experiment::{BatchError, Turns};
use crate::ops::OpSpec;
use crate::ops::plan::LocalSize;
use crate::ops::user::with_define;
use crate::picture::Picture;
use crate::record::{Device, Nanos};

pub const MOST_BUILDS: usize = 64;
/// The fastest of many noisy runs is partly luck, so this many are run again in turn with the op as it is.
const FINALISTS: usize = 3;
const WIDTHS: [usize; 9] = [1, 2, 4, 8, 16, 32, 64, 128, 256];
const HEIGHTS: [usize; 6] = [1, 2, 4, 8, 16, 32];
const LARGEST_GROUP: usize = 1_024;

/// A macro and the values to try, written `NAME=1,2,4`.
#[derive(Clone, Debug, PartialEq)]
pub struct Define(pub String, pub Vec<String>);

impl FromStr for Define {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_value = |value: &str| !value.is_empty() && !value.contains([' ', '"']);
        let parts =
            text.split_once('=').filter(|(name, values)| is_name(name) && values.split(',').all(is_value));
        let (name, values) =
            parts.ok_or_else(|| format!("`{text}` is no macro with values: write one such as ROWS=1,2,4"))?;
        Ok(Self(name.into(), values.split(',').unique().map(String::from).collect()))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sweep {
    /// If empty, the driver's choice and powers of two.
    pub sizes: Vec<LocalSize>,
    pub defines: Vec<Define>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Time(Nanos),
    ChangesOutput,
    Failed(String),
}

#[derive(Clone, Debug)]
pub struct Cell {
    /// Such as `ROWS=2`. Empty if no macro is swept.
    pub defines: String,
    pub local: LocalSize,
    pub outcome: Outcome,
    /// The op with those macros, and its work-group size left to `local=auto`.
    pub op: OpSpec,
}

#[derive(Clone, Debug)]
pub struct Tuning {
    pub device: Device,
    /// Of the op as it is.
    pub time: Nanos,
    pub launches: Launches,
    pub unwritten: Option<Unwritten>,
    /// Its bindings and warnings, as `run` gives them.
    pub notes: Vec<String>,
    /// Why its output cannot show that a size is right, so that none is remembered.
    pub doubt: Option<&'static str>,
    pub cells: Vec<Cell>,
    /// The cell that has been remembered, with its gain. None if none was measurably faster.
    pub best: Option<(usize, Difference)>,
    /// Says so if the machine was busy.
    pub busy: Option<String>,
}

impl Tuning {
    /// The sizes' widths and heights, in order: the axes of a heat map.
    pub fn axes(&self) -> [Vec<usize>; 2] {
        let sizes = self
            .cells
            .iter()
            .filter_map(|cell| if let LocalSize::Fixed(size) = cell.local { Some(size) } else { None });
        [0, 1].map(|axis| sizes.clone().map(|size| size[axis]).sorted().dedup().collect())
    }

    /// The cells of each set of macro values.
    pub fn maps(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.defines == b.defines)
    }

    pub fn verdict(&self) -> String {
        if let Some(doubt) = self.doubt {
            return format!(
                "No size is recommended or remembered, because {doubt}. Check the kernel's bindings."
            );
        }
        match &self.best {
            Some((n, gain)) => format!(
                "Best: {}. It {}, and local=auto now uses that size.",
                self.cells[*n].name(),
                gain.text()
            ),
            None => "Nothing was measurably faster than the op as it is.".into(),
        }
    }
}

impl Cell {
    pub fn name(&self) -> String {
        format!("{} local={}", self.defines, self.local.text()).trim_start().into()
    }

    pub fn time(&self) -> Option<Nanos> {
        if let Outcome::Time(time) = self.outcome { Some(time) } else { None }
    }
}

/// The op with each combination of the macros' values.
fn builds(op: &OpSpec, defines: &[Define]) -> Result<Vec<(String, OpSpec)>, TuneError> {
    let count = defines.iter().fold(1, |count: usize, define| count.saturating_mul(define.1.len()));
    if count > MOST_BUILDS {
        return Err(TuneError::TooMany(count));
    }
    if !op.is_kernel() && !defines.is_empty() {
        return Err(TuneError::BuiltIn(op.label()));
    }
    let own = op.source().map(|source| source.options(op).to_owned()).unwrap_or_default();
    let build = |values: Vec<(&String, &String)>| {
        let mut op = op.clone();
        op.params.retain(|(key, _)| key != "options" || values.is_empty());
        // Without any, a kernel with local memory of a fixed size would be asked for one.
        for (_, size) in op.params.iter_mut().filter(|(key, _)| key == "local") {
            *size = LocalSize::Auto.text();
        }
        let options =
            values.iter().fold(own.clone(), |options, (name, value)| with_define(&options, name, value));
        op.params.extend((!values.is_empty()).then(|| ("options".into(), options)));
        (values.iter().map(|(name, value)| format!("{name}={value}")).join(" "), op)
    };
    let values = defines.iter().map(|Define(name, values)| values.iter().map(move |value| (name, value)));
    Ok(values.multi_cartesian_product().map(build).collect())
}

fn usual_sizes(launches: &Launches, device: &Device) -> Vec<LocalSize> {
    let most = device.max_work_group.map_or(LARGEST_GROUP, |most| LARGEST_GROUP.min(most as usize));
    let sizes: Vec<_> = if launches.kernels.iter().all(|kernel| kernel.global[1] == 1) {
        WIDTHS.into_iter().chain([512, 1_024]).map(|x| [x, 1]).collect()
    } else {
        HEIGHTS.into_iter().flat_map(|y| WIDTHS.map(|x| [x, y])).collect()
    };
    sizes
        .into_iter()
        .filter(|[x, y]| x * y <= most)
        .map(LocalSize::Fixed)
        .chain([LocalSize::Driver])
        .collect()
}

/// A border may be left out on purpose. More than that is a wrong binding.
fn doubt(output: &Picture, unwritten: Option<Unwritten>) -> Option<&'static str> {
    let pixel_bytes = (output.data.len() / output.layout.pixels()).max(1);
    if unwritten.is_some_and(|it| it.pixels * 4 > output.layout.pixels()) {
        Some("much of the output is never written")
    } else if output.layout.pixels() > 1 && output.data.chunks(pixel_bytes).all_equal() {
        Some("the output is constant: every pixel is the same")
    } else {
        None
    }
}

fn try_cell(probe: &mut Probe, op: &OpSpec, local: LocalSize, expected: u32) -> Result<Outcome, TuneError> {
    let mut attempt = || {
        if probe.digest(op, local)? != expected {
            return Ok(Outcome::ChangesOutput);
        }
        let (time, launches) = probe.time(op, local)?;
        let is_honoured = launches
            .kernels
            .iter()
            .any(|kernel| kernel.local.map_or(LocalSize::Driver, LocalSize::Fixed) == local);
        Ok(if is_honoured {
            Outcome::Time(time)
        } else {
            Outcome::Failed("the kernel cannot take this size".into())
        })
    };
    attempt().or_else(|error| match error {
        TuneError::Batch(BatchError::Cancelled) => Err(error),
        _ => Ok(Outcome::Failed(error.to_string())),
    })
}

pub fn tune(subject: &Subject, sweep: &Sweep, watch: Watch) -> Result<Tuning, TuneError> {
    let (op, auto) = (subject.op(), LocalSize::Auto);
    let builds = builds(op, &sweep.defines)?;
    with_probe(subject, watch, |probe| {
        (watch.progress)(0.0, "the op as it is");
        let ((time, launches), expected) = (probe.time(op, auto)?, probe.digest(op, auto)?);
        if probe.digest(op, auto)? != expected {
            return Err(TuneError::Unsteady(op.label()));
        }
        let notes = probe.notes();
        let ((picture, unwritten), device) = (probe.picture(op)?, probe.device());
        let doubt = doubt(&picture, unwritten).filter(|_| op.is_kernel());
        let sizes =
            if sweep.sizes.is_empty() { usual_sizes(&launches, &device) } else { sweep.sizes.clone() };
        let mut cells = Vec::new();
        for ((defines, op), &local) in builds.iter().cartesian_product(&sizes) {
            let cell =
                Cell { defines: defines.clone(), local, op: op.clone(), outcome: Outcome::ChangesOutput };
            (watch.progress)(0.9 * cells.len() as f32 / (builds.len() * sizes.len()) as f32, &cell.name());
            cells.push(Cell { outcome: try_cell(probe, op, local, expected)?, ..cell });
        }

        (watch.progress)(0.9, "the fastest again");
        let ranked =
            (0..cells.len()).filter(|&n| cells[n].time().is_some()).sorted_by_key(|&n| cells[n].time());
        let finalists: Vec<_> = ranked.take(FINALISTS).collect();
        let turns = Turns::take_all(finalists.len(), SCHEDULE, |turn, _| {
            let (op, local) =
                turn.map(|n| &cells[finalists[n]]).map_or((op, auto), |cell| (&cell.op, cell.local));
            probe.time(op, local).map(|(time, launches)| Ok((time, launches.key)))
        })?;
        let gains = finalists.into_iter().zip(&turns.variants).filter_map(|(n, tally)| {
            let (_, (_, key)) = tally.pairs.last()?;
            Some((n, tally.difference().ok().filter(Difference::is_gain)?, *key))
        });
        let best = gains.min_by_key(|(_, gain, _)| 1_000_000 * gain.after / gain.before.max(1));
        if let Some((n, _, key)) = best.filter(|_| doubt.is_none()) {
            key.remember(cells[n].local).map_err(TuneError::Remember)?;
        }
        Ok(Tuning {
            device,
            time,
            launches,
            unwritten,
            notes,
            doubt,
            cells,
            best: best.filter(|_| doubt.is_none()).map(|(n, gain, _)| (n, gain)),
            busy: probe.busy_remark(),
        })
    })
}
