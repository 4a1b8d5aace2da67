//! What the runs have shown.

use std::sync::Arc;

use super::Plan;
use super::output::Check;
use super::sample::{Sample, paired};
use super::variants::{Variant, title};
use crate::capture::Basis;
use crate::capture::host::Crowding;
use crate::diagnose::{Diagnosis, Difference, Measurement, Verdict, busy_remark, fix_calls};
use crate::experiment::spread::times;
use crate::experiment::{Output, Spread, Tally, judge, replay};
use crate::libraries::opencv;
use crate::record::{FixCalls, Nanos, Site};
use crate::tracer::Launch;
use crate::units::{duration, listed, ms};

#[derive(Clone)]
pub struct Outcome {
    pub variant: Variant,
    pub check: Check,
    /// For each kind of its fixes, in one run.
    pub calls: Vec<FixCalls>,
    pub runs: Vec<Arc<Sample>>,
    /// Against the program as it is. None where that was not measured.
    pub frame: Option<Difference>,
    pub total: Option<Difference>,
}

/// None if there are no runs, or if any lacks the time.
pub fn spread(runs: &[Arc<Sample>], time: impl Fn(&Sample) -> Option<Nanos>) -> Option<Spread> {
    Spread::of(runs.iter().map(|run| time(run)).collect::<Option<_>>()?)
}

impl Outcome {
    pub(super) fn new(variant: Variant, check: Check, calls: Vec<FixCalls>) -> Self {
        Self { variant, check, calls, runs: Vec::new(), frame: None, total: None }
    }

    pub(super) fn with_times(self, Tally { pairs, .. }: &Tally<Arc<Sample>>) -> Self {
        let judged = |time: fn(&Sample) -> Option<Nanos>| judge(&paired(pairs, time)?);
        Self {
            runs: pairs.iter().map(|(_, run)| run.clone()).collect(),
            frame: judged(Sample::frame),
            total: judged(|run| run.total),
            ..self
        }
    }

    /// False if it has fixes, and none of them changed a call.
    pub fn has_applied(&self) -> bool {
        self.variant.fixes.is_empty() || self.calls.iter().any(|calls| calls.applied > 0)
    }

    /// What it is judged by: a frame or, without frames or a change in them, the whole run.
    pub fn difference(&self) -> Option<(Difference, Basis)> {
        let is_run = |frame: &Difference| {
            frame.verdict() == Verdict::NoDifference && self.total.is_some_and(|it| it.is_gain())
        };
        let frame = self.frame.filter(|frame| !is_run(frame)).map(|frame| (frame, Basis::Frames));
        frame.or(self.total.map(|total| (total, Basis::Run)))
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.difference().map(|(difference, _)| difference.verdict())
    }

    /// Its time over the original's. A gain in the frames counts for more than any in the run alone.
    pub(super) fn ratio(&self) -> f64 {
        let ratio = |it: Difference| it.after as f64 / it.before.max(1) as f64;
        match self.difference() {
            Some((total, Basis::Run)) if self.frame.is_some() => 0.99 + ratio(total) / 100.0,
            other => other.map_or(1.0, |(difference, _)| ratio(difference)),
        }
    }

    pub fn wins(&self) -> bool {
        self.verdict() == Some(Verdict::Faster) && self.check.output.is_proven() && !self.variant.device_times
    }

    /// Its fixes looked faster, but noise has left that open.
    pub fn may_win(&self) -> bool {
        let is_open = self.verdict() == Some(Verdict::TooNoisy) && self.ratio() < 1.0;
        is_open && self.check.output.is_proven() && !self.variant.fixes.is_empty()
    }

    /// The variables that it sets, as `NAME=VALUE`.
    pub fn settings(&self) -> Vec<String> {
        self.variant
            .environment
            .iter()
            .map(|(name, value)| format!("{}={}", name.display(), value.display()))
            .collect()
    }

    /// Such as `Keeping built programs`.
    pub fn title(&self) -> String {
        let Variant { name, fixes, environment, .. } = &self.variant;
        let text = if environment.is_empty() {
            listed(&fixes.iter().map(title).collect::<Vec<_>>())
        } else {
            name.clone()
        };
        let mut letters = text.chars();
        letters.next().map(|first| first.to_uppercase().chain(letters).collect()).unwrap_or_default()
    }

    /// Such as `Keeping built programs: 161 → 27.0 ms a frame, same output (36 reads, 37.7 MB).`
    pub fn sentence(&self) -> String {
        let (title, output) = (self.title(), self.check.text());
        let Some((difference, basis)) = self.difference() else {
            return match self.runs.first().and_then(|run| run.total).filter(|_| self.has_applied()) {
                Some(total) => format!("{title}: one run took {}, {output}.", duration(total)),
                None => {
                    format!("{title}: {}", self.calls.iter().map(fix_calls).collect::<Vec<_>>().join(" "))
                }
            };
        };
        let (before, after) = (ms(difference.before), ms(difference.after));
        let unit = if basis == Basis::Frames { "a frame" } else { "for the whole run" };
        match difference.verdict() {
            Verdict::Faster => format!("{title}: {before} → {after} ms {unit}, {output}."),
            Verdict::Slower => format!("{title}: slower, {before} → {after} ms {unit}, {output}."),
            _ => format!("{title}: {} at {before} ms {unit}, {output}.", difference.text()),
        }
    }
}

/// One call of OpenCV, with each wait charged to the call whose work was waited for.
#[derive(Clone, Debug)]
pub struct Line {
    pub site: Site,
    pub on_device: Spread,
    pub opencl_off: Spread,
    /// From OpenCL off to the device.
    pub difference: Difference,
}

impl Line {
    pub fn verdict(&self) -> String {
        let ratio = self.difference.after.max(1) as f64 / self.difference.before.max(1) as f64;
        match self.difference.verdict() {
            _ if opencv::only_moves_data(&self.site) => "not needed with Mats".into(),
            Verdict::Slower => format!("{} times faster on a Mat", times(ratio)),
            Verdict::Faster => format!("{} times faster on the device", times(1.0 / ratio)),
            other => other.name().into(),
        }
    }
}

#[derive(Clone)]
pub struct ProgramReport {
    pub(super) launch: Launch,
    /// Of the first run, with the measured gains in place of its estimates.
    pub diagnosis: Diagnosis,
    pub device: Option<String>,
    pub(super) has_warm_caches: bool,
    /// The runs of the program as it is.
    pub original: Vec<Arc<Sample>>,
    /// In the order in which they were settled.
    pub outcomes: Vec<Outcome>,
    /// How many frames were counted as start-up, and how many as steady.
    pub frames: Option<(usize, usize)>,
    /// Largest difference first. Times are for a steady frame, or for the whole run if there are no frames.
    pub lines: Vec<Line>,
    /// The device that `lines` were run on.
    pub lines_device: Option<String>,
    /// Of the costliest kernel. Its folder is gone.
    pub replay: Option<replay::ReplayReport>,
    pub(super) crowding: Vec<Crowding>,
    /// What was not measured, and why.
    pub remarks: Vec<String>,
}

impl ProgramReport {
    pub(super) fn new(plan: &Plan, diagnosis: Diagnosis) -> Self {
        Self {
            launch: plan.launch.clone(),
            diagnosis,
            device: None,
            has_warm_caches: false,
            original: Vec::new(),
            outcomes: Vec::new(),
            frames: None,
            lines: Vec::new(),
            lines_device: None,
            replay: None,
            crowding: Vec::new(),
            remarks: Vec::new(),
        }
    }

    pub fn original_name(&self) -> &'static str {
        if self.has_warm_caches { "as it is (warm caches)" } else { "as it is" }
    }

    /// The fastest whose output is proven: the winners together, unless one of them alone is faster.
    pub fn best(&self) -> Option<&Outcome> {
        self.outcomes.iter().filter(|outcome| outcome.wins()).min_by(|a, b| a.ratio().total_cmp(&b.ratio()))
    }

    pub fn measurements(&self) -> Vec<Measurement> {
        let measurement = |outcome: &Outcome| {
            let (difference, basis) = outcome.difference()?;
            let (output, fixes) = (outcome.check.output, outcome.variant.fixes.clone());
            let (is_proven, is_wrong) = (output.is_proven(), output == Output::Differs);
            let is_combined = outcome.variant.is_combined;
            Some(Measurement {
                fixes,
                is_combined,
                difference,
                basis,
                is_proven,
                is_wrong,
                sentence: outcome.sentence(),
            })
        };
        self.outcomes.iter().filter_map(measurement).collect()
    }

    /// The time of the steady frames, or of the run, with the best change so far.
    pub(super) fn time_left(&self) -> Nanos {
        let runs = self.best().map_or(&self.original, |best| &best.runs);
        let by_frames = |run: &Arc<Sample>| Some(run.frame()? * run.frames as Nanos);
        runs.iter().filter_map(|run| by_frames(run).or(run.total)).min().unwrap_or(0)
    }

    pub(super) fn completed(mut self) -> Self {
        let by_line = self.outcomes.iter().position(|outcome| outcome.variant.device_times);
        if let Some(on) = by_line.map(|n| self.outcomes.remove(n)) {
            self.compare_lines(&on.runs);
        }
        for outcome in
            self.outcomes.iter().filter(|outcome| outcome.runs.iter().any(|run| run.lost_records > 0))
        {
            let name = &outcome.variant.name;
            self.remarks.push(format!("Records of `{name}` were lost, so only its whole-run time is sure."));
        }
        if self.frames.is_some()
            && self.outcomes.iter().any(|it| spread(&it.runs, Sample::frame).is_none() && it.has_applied())
        {
            self.remarks.push("Where a run's frames could not be found, compare the whole run.".into());
        }
        if let Some(once) = self.outcomes.iter().find(|outcome| outcome.variant.runs_once) {
            let name = &once.variant.name;
            self.remarks.push(format!(
                "`{name}` had one run, which also checked its output and so ran a little slower."
            ));
        }
        self.remarks.extend(busy_remark(std::mem::take(&mut self.crowding)));
        let measurements = self.measurements();
        self.diagnosis.take_in(&measurements);
        self
    }

    fn compare_lines(&mut self, on: &[Arc<Sample>]) {
        let off = self
            .outcomes
            .iter()
            .find(|outcome| outcome.variant.turns_opencl_off)
            .map_or(&[][..], |it| &it.runs);
        let Some(first) = on.first().filter(|run| run.device.is_some()) else { return };
        let pairs: Vec<_> = off.iter().cloned().zip(on.iter().cloned()).collect();
        let line = |site: &Site| {
            let cost = |run: &Sample| run.lines.get(site).copied();
            let difference = judge(&paired(&pairs, cost)?)?;
            Some(Line {
                site: site.clone(),
                on_device: spread(on, cost)?,
                opencl_off: spread(off, cost)?,
                difference,
            })
        };
        self.lines = first.lines.keys().filter_map(line).collect();
        self.lines
            .sort_by_key(|line| std::cmp::Reverse(line.on_device.median.abs_diff(line.opencl_off.median)));
        self.lines_device = first.device.clone();
    }
}
