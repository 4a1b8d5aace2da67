//! A replay, in words.

use itertools::Itertools;

use super::{Change, Check, Edit, ReplayReport, Trial, built_ins};
use crate::diagnose::Verdict;
use crate::experiment::Output;
use crate::experiment::page::{Block, Cell, Page, Row, shell_word};
use crate::lifted::{Lifted, size_text};
use crate::record::Fix;
use crate::units::{bytes, count, duration, ms};

/// A gain below this part of the time is no cause.
const LEAST_GAIN: f64 = 0.1;
/// A trial that names a cause goes before a broader one, if it wins this part of what that does.
const AS_GOOD: f64 = 0.75;
/// From this part of the copy rate on, memory sets a kernel's pace.
const NEAR_COPY_RATE: f64 = 0.6;
const MOST_LINES: usize = 3;

fn gain(trial: &Trial) -> f64 {
    -trial.difference.change() as f64 / trial.difference.before.max(1) as f64
}

fn lines(trial: &Trial) -> String {
    let more = trial.lines.len().saturating_sub(MOST_LINES);
    trial.lines.iter().take(MOST_LINES).join(", ")
        + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// The command that measures fixes inside the program that a launch came from.
pub fn program_command(lifted: &Lifted, fixes: &[Fix]) -> Page {
    let Some(origin) = lifted.manifest.origin.as_ref().filter(|_| !fixes.is_empty()) else {
        return Page::new();
    };
    let fixes = fixes.iter().map(|fix| format!("--fix {}", shell_word(fix))).join(" ");
    let is_here = std::env::current_dir().is_ok_and(|folder| folder == std::path::Path::new(&origin.folder));
    let folder = if is_here { String::new() } else { format!(", from {}", origin.folder) };
    vec![
        Block::Note(format!("To measure it inside the program{folder}:")),
        Block::Command(format!(
            "clscope whatif {fixes} -- {}",
            origin.command.iter().map(|word| shell_word(word)).join(" ")
        )),
    ]
}

pub fn edit_sentence(Edit { difference, check, .. }: &Edit) -> String {
    let (before, after, output) = (duration(difference.before), duration(difference.after), check.text());
    match difference.verdict() {
        Verdict::Faster => format!("Your edit is faster: {before} → {after}, {output}."),
        Verdict::Slower => format!("Your edit is slower: {before} → {after}, {output}."),
        _ => format!("Your edit: {} at {before}, {output}.", difference.text()),
    }
}

pub(super) fn reproduction(lifted: &Lifted, device: &str, check: &Check) -> String {
    let elsewhere = &lifted.manifest.device;
    let elsewhere =
        if elsewhere == device { String::new() } else { format!(", which came from {elsewhere}") };
    match check.output {
        Output::Same => format!("The replay gives the recorded output{elsewhere}, byte for byte."),
        Output::Close => format!("The replay is close to the recorded output{elsewhere} ({}).", check.detail),
        Output::Unchecked => "It is an example, and has no recorded output.".into(),
        Output::Differs => {
            format!("The replay does not give the recorded output{elsewhere} ({}).", check.detail)
        }
    }
}

impl ReplayReport {
    /// If each byte of its arguments is moved once.
    pub fn rate(&self) -> f64 {
        self.lifted.manifest.argument_bytes() as f64 / self.time.max(1) as f64
    }

    pub fn copy_rate(&self) -> Option<f64> {
        self.limits.as_ref()?.copy_rate()
    }

    /// The trial that explains the most. One that changes the result is no explanation, unless it is meant to.
    pub fn cause(&self) -> Option<&Trial> {
        let explains = |trial: &&Trial| {
            let may_differ =
                matches!(trial.change, Change::BuiltIn(_) | Change::FloatConstants | Change::FastMath);
            trial.difference.is_gain()
                && gain(trial) >= LEAST_GAIN
                && (may_differ || trial.check.output != Output::Differs)
        };
        let first = self.trials.iter().find(explains)?;
        let breadth = |trial: &&Trial| match trial.change {
            Change::Optimise | Change::SwapDimensions | Change::FloatConstants | Change::ConstantToGlobal => {
                0
            }
            Change::Local(_) if trial.wins() => 1,
            Change::BuiltIn(_) => 2,
            Change::Local(_) | Change::FastMath => 3,
        };
        self.trials
            .iter()
            .filter(explains)
            .filter(|trial| gain(trial) >= gain(first) * AS_GOOD)
            .min_by_key(breadth)
    }

    pub fn verdict(&self) -> String {
        let (kernel, time) = (&self.lifted.manifest.kernel, duration(self.time));
        let doubt = match self.check.output {
            Output::Differs if !self.is_edited => {
                " The replay does not give the recorded output, so this may not hold in the program."
            }
            _ => "",
        };
        let Some(trial) = self.cause() else {
            return format!("`{kernel}` takes {time}{}{doubt}", self.without_a_cause());
        };
        let times = format!("{} → {}", duration(trial.difference.before), duration(trial.difference.after));
        let at = if trial.lines.is_empty() { String::new() } else { format!(" ({})", lines(trial)) };
        let (cause, cure) = match &trial.change {
            Change::BuiltIn(name) => {
                let part = gain(trial) * 100.0;
                return format!(
                    "`{name}`{at} costs {part:.0}% of the time of `{kernel}`: {times} with a cheap stand-in.{doubt}"
                );
            }
            Change::Local(size) => {
                let own = &self.lifted.manifest.shape.local;
                let cause = if own.is_empty() {
                    "the driver's choice of groups".into()
                } else {
                    format!("its groups of {}", size_text(own))
                };
                (
                    cause,
                    if size.is_empty() {
                        "the driver's groups".into()
                    } else {
                        format!("groups of {}", size_text(size))
                    },
                )
            }
            Change::SwapDimensions => (
                format!("neighbouring work-items that lie far apart in memory{at}"),
                "swapped dimensions".into(),
            ),
            Change::FloatConstants => (format!("double constants{at}"), "float ones".into()),
            Change::FastMath => ("exact floating-point arithmetic".into(), "fast math".into()),
            Change::Optimise => ("a build without optimisation".into(), "optimisation".into()),
            Change::ConstantToGlobal => ("reads from `__constant` memory".into(), "`__global`".into()),
        };
        format!("`{kernel}` is slowed by {cause}: {times} with {cure}, {}.{doubt}", trial.check.text())
    }

    fn without_a_cause(&self) -> String {
        let tried =
            format!("none of {} measurably won a tenth of that", count(self.trials.len() as u64, "trial"));
        match (&self.limits, self.copy_rate()) {
            (Some(limits), _) if self.time <= limits.empty_launch => {
                format!(
                    ", which is less than an empty launch and its wait ({}). Do more in each launch.",
                    duration(limits.empty_launch)
                )
            }
            (_, Some(copy)) if (NEAR_COPY_RATE..2.0).contains(&(self.rate() / copy)) => {
                format!(
                    ", about as long as copying its arguments would, and {tried}. Move fewer bytes, or merge it with another kernel."
                )
            }
            _ => format!(", and {tried}. The cause is unknown."),
        }
    }

    fn advice(&self, trial: &Trial) -> String {
        let shape = &self.lifted.manifest.shape;
        match &trial.change {
            Change::Local(size) if size.is_empty() => "Give the launch no local size.".into(),
            Change::Local(size) => format!("Launch it with the local size {}.", size.iter().join(", ")),
            Change::SwapDimensions => format!(
                "Exchange dimensions 0 and {} in the kernel's get_global_id and in the launch's global size.",
                shape.global.len() - 1
            ),
            Change::FloatConstants => {
                "Write an f after each constant, as in 0.5f, and M_PI_F for M_PI.".into()
            }
            Change::FastMath => {
                "Build it with -cl-fast-relaxed-math, if no NaN or infinity can come up.".into()
            }
            Change::Optimise => "Take the options for debugging out of its build.".into(),
            Change::ConstantToGlobal => "Declare its `__constant` parameters `__global const`.".into(),
            Change::BuiltIn(name) => built_ins::advice(name).into(),
        }
    }

    /// The best change that can be made inside the program as it stands.
    pub fn fixes(&self) -> Vec<Fix> {
        let kernel = &self.lifted.manifest.kernel;
        let mut fixes: Vec<Fix> = Vec::new();
        for fix in self
            .trials
            .iter()
            .filter(|it| it.wins() && gain(it) >= LEAST_GAIN)
            .filter_map(|it| it.change.fix(kernel))
        {
            if !fixes.iter().any(|other| other.clashes_with(&fix)) {
                fixes.push(fix);
            }
        }
        fixes
    }

    pub fn answer(&self) -> Page {
        let mut page = vec![Block::Answer(self.verdict(), None)];
        page.extend(self.cause().map(|trial| Block::Text(self.advice(trial))));
        page
    }

    pub fn figures(&self) -> Page {
        let (manifest, time) = (&self.lifted.manifest, duration(self.time));
        let mut page = vec![Block::Heading(format!(
            "`{}` alone takes {time} on {}, as {}",
            manifest.kernel,
            self.device,
            manifest.shape.text()
        ))];
        let row = |trial: &Trial| {
            let output =
                if trial.change.is_price() { Cell::quiet("a price") } else { trial.check.output.into() };
            Row::of([
                trial.change.name().into(),
                ms(trial.difference.after).into(),
                (&trial.difference).into(),
                output,
                Cell::quiet(lines(trial)),
            ])
        };
        let together = self.together.iter().map(|(changes, difference, check)| {
            let name = changes.iter().map(Change::name).join(" + ");
            Row::of([
                name.into(),
                ms(difference.after).into(),
                difference.into(),
                check.output.into(),
                Cell::default(),
            ])
        });
        if !self.trials.is_empty() {
            page.push(Block::table(
                "lrlll",
                &["trial", "ms", "", "output", "lines"],
                self.trials.iter().map(row).chain(together),
            ));
        }
        page.push(Block::Note(reproduction(&self.lifted, &self.device, &self.check)));
        let mut rates = format!(
            "Its arguments hold {}: {:.2} GB/s, if it moves each byte once.",
            bytes(manifest.argument_bytes()),
            self.rate()
        );
        rates.extend(self.copy_rate().map(|rate| format!(" This device copies at {rate:.1} GB/s.")));
        rates.extend(
            self.limits
                .iter()
                .map(|it| format!(" An empty launch and its wait take {}.", duration(it.empty_launch))),
        );
        page.push(Block::Note(rates));
        for trial in self
            .trials
            .iter()
            .filter(|it| it.difference.is_gain() && it.check.output != Output::Same && !it.change.is_price())
        {
            page.push(Block::Note(format!(
                "Output of `{}`: {}, {}.",
                trial.change.name(),
                trial.check.output.name(),
                trial.check.detail
            )));
        }
        page.extend(self.remarks.iter().cloned().map(Block::Note));
        page
    }
}
