//! Runs a program's variants: once for their output, and then in turns for their times.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::output::{Expected, Produced};
use super::report::{Outcome, ProgramReport};
use super::run::Run;
use super::sample::{Framing, Sample};
use super::variants::{self, Variant};
use super::{Plan, ProgramError};
use crate::capture::{Capture, KernelRow, kernels};
use crate::diagnose::{Scope, diagnose};
use crate::experiment::lift::{Choice, steady_launch};
use crate::experiment::{Schedule, Turns, Watch};
use crate::libraries::WITHOUT_BINARY_CACHES;
use crate::record::{Fix, Level, Span};
use crate::tracer::{Launch, Read};

const MOST_ROUNDS: usize = 15;
/// For more rounds while results are too noisy, in each step.
const BUDGET: Duration = Duration::from_secs(40);
/// A variant has hung once it has taken this many times as long as the first run, and a minute more.
const PATIENCE_FACTOR: u32 = 20;

pub struct VariantRunner<'a> {
    pub plan: &'a Plan,
    pub watch: Watch<'a>,
    pub report: ProgramReport,
    /// What the first run suggests, most promising first.
    pub planned: Vec<Variant>,
    /// Of the first run.
    pub kernels: Vec<KernelRow>,
    /// A steady launch of the costliest kernel.
    pub costliest: Option<Choice>,
    pub largest_group: Option<u64>,
    framing: Option<Framing>,
    /// None until a variant needs it.
    expected: Option<Expected>,
    /// The program's own runs differ in their commands, so its frames are found anew in each.
    needs_sites: bool,
    patience: Duration,
    runs: usize,
    done: f32,
}

/// A variant that has had its untimed run.
struct Checked {
    outcome: Outcome,
    needs_sites: bool,
}

impl<'a> VariantRunner<'a> {
    /// Makes the first run, which shows what kind of program it is and fills the caches.
    pub fn start(plan: &'a Plan, watch: Watch<'a>) -> Result<Self, ProgramError> {
        if let Some(host) = &plan.launch.host {
            return Err(crate::tracer::TraceError::OnlyThere(host.clone()).into());
        }
        (watch.progress)(0.0, "run 1: as it is, to see what to try");
        let started = Instant::now();
        let launch = Launch { host_only: false, without_sites: false, ..plan.launch.clone() };
        let (mut first, _) = Run::start(launch, &plan.frame_on)?.complete(None, watch.cancelled)?;
        let patience = started.elapsed() * PATIENCE_FACTOR + Duration::from_secs(60);
        let mut report = ProgramReport::new(plan, diagnose(&first, Scope::REPORT));
        (watch.result)(&report.diagnosis.verdict);
        let kernels = kernels::kernel_table(&first, Span::ALL);
        Ok(Self {
            costliest: kernels.first().and_then(|kernel| steady_launch(&first, &kernel.name)),
            planned: variants::for_program(plan, &first, &mut report),
            kernels,
            largest_group: first.main_device().and_then(|device| device.max_work_group),
            framing: Framing::of(&mut first),
            plan,
            watch,
            report,
            expected: None,
            needs_sites: false,
            patience,
            runs: 1,
            done: 0.0,
        })
    }

    fn launch(&self, variant: &Variant) -> Launch {
        let mut launch = self.plan.launch.clone();
        launch.environment.extend(variant.environment.iter().cloned());
        launch.fixes = Fix::added(&launch.fixes, &variant.fixes);
        Launch { host_only: false, time_every: None, may_fix_later: false, without_sites: false, ..launch }
    }

    fn run(
        &mut self,
        variant: &Variant,
        launch: Launch,
        purpose: &str,
    ) -> Result<(Capture, Vec<Read>), ProgramError> {
        self.runs += 1;
        (self.watch.progress)(self.done, &format!("run {}: {}{purpose}", self.runs, variant.name));
        // Without caches, a program may rightly take any time.
        let patience = Some(self.patience).filter(|_| !variant.runs_once);
        Run::start(launch, &self.plan.frame_on)?.complete(patience, self.watch.cancelled)
    }

    /// A run with device times, and nothing more.
    pub fn look_at(&mut self, variant: &Variant) -> Result<Result<Capture, String>, ProgramError> {
        let launch = Launch { without_sites: true, without_sampling: true, ..self.launch(variant) };
        variants_own(self.run(variant, launch, "").map(|(capture, _)| capture))
    }

    fn produce(&mut self, variant: &Variant) -> Result<(Capture, Produced), ProgramError> {
        let folder = tempfile::Builder::new().prefix("clscope-output-").tempdir()?;
        let launch = Launch { check_output_in: Some(folder.path().into()), ..self.launch(variant) };
        let (capture, reads) = self.run(variant, launch, ", for its output")?;
        let produced = Produced::new(folder, &capture, reads)?;
        self.report.crowding.extend(capture.host.crowding_in(Span::ALL));
        Ok((capture, produced))
    }

    fn fits(&self, run: &Capture) -> bool {
        self.framing.as_ref().is_none_or(|framing| framing.fits(run))
    }

    fn check(&mut self, variant: Variant) -> Result<Result<Checked, String>, ProgramError> {
        let expected = match self.expected.take() {
            Some(expected) => expected,
            None => {
                let original = Variant::as_it_is();
                let ((first, produced), (second, again)) =
                    (self.produce(&original)?, self.produce(&original)?);
                self.needs_sites = !self.fits(&first) || !self.fits(&second);
                Expected::new(produced, &again)
            }
        };
        let run = variants_own(self.produce(&variant));
        let expected = self.expected.insert(expected);
        let (mut capture, check) = match run? {
            Ok((capture, produced)) => (capture, expected.check(&produced, !variant.environment.is_empty())),
            Err(reason) => return Ok(Err(reason)),
        };
        if let Some(reason) = variant.ignored_by(&capture) {
            return Ok(Err(reason));
        }
        // A program that uses no device as it is has frames only on one.
        if self.framing.is_none() && variant.device.is_some() && self.report.device.is_none() {
            (self.framing, self.needs_sites) = (Framing::of(&mut capture), true);
        }
        let mut outcome = Outcome::new(variant, check, capture.fixes.all_calls());
        if outcome.variant.needs_source() && !outcome.has_applied() {
            let warnings = capture.notes.iter().filter(|note| note.level == Level::Warning);
            self.report.remarks.extend(warnings.map(|note| note.text.clone()));
        }
        let needs_sites =
            !self.fits(&capture) || outcome.variant.device_times || outcome.variant.turns_opencl_off;
        if outcome.variant.runs_once {
            outcome.runs.push(Arc::new(Sample::of(capture, self.framing.as_ref())));
        }
        Ok(Ok(Checked { outcome, needs_sites }))
    }

    /// A run with the lightest tracing that can still tell its frames.
    fn time(&mut self, variant: &Variant, needs_sites: bool) -> Result<Arc<Sample>, ProgramError> {
        let launch = Launch {
            host_only: !variant.device_times,
            without_sites: !needs_sites && !self.needs_sites,
            without_sampling: true,
            ..self.launch(variant)
        };
        let (capture, _) = self.run(variant, launch, "")?;
        Ok(Arc::new(Sample::of(capture, self.framing.as_ref())))
    }

    fn announce(&mut self, outcome: Outcome) {
        if !outcome.variant.device_times {
            (self.watch.result)(&outcome.sentence());
        }
        self.report.outcomes.push(outcome);
    }

    fn give_up(&mut self, variant: &str, reason: &str) {
        let text = format!("No result for `{variant}`: {reason}");
        (self.watch.result)(&text);
        self.report.remarks.push(text);
    }

    /// Checks and times variants, and enters them in the report. `part` is this step's share of the progress.
    pub fn try_out(&mut self, variants: Vec<Variant>, part: Range<f32>) -> Result<(), ProgramError> {
        let mut checked = Vec::new();
        self.done = part.start;
        for variant in variants {
            let name = variant.name.clone();
            match self.check(variant)? {
                Err(reason) => self.give_up(&name, &reason),
                Ok(Checked { outcome, .. }) if outcome.variant.runs_once => self.announce(outcome),
                Ok(Checked { mut outcome, needs_sites }) if !outcome.has_applied() => {
                    outcome.runs.extend(variants_own(self.time(&outcome.variant, needs_sites))?);
                    self.announce(outcome);
                }
                Ok(variant) => checked.push(variant),
            }
        }
        let (from_source, others): (Vec<_>, Vec<_>) =
            checked.into_iter().partition(|it| it.outcome.variant.needs_source());
        if !others.is_empty() || (self.report.original.is_empty() && from_source.is_empty()) {
            self.take_turns(others, &Variant::as_it_is(), part.clone())?;
        }
        if !from_source.is_empty() {
            // A replacement needs the libraries' caches off, and so the program is measured without them too.
            self.take_turns(
                from_source,
                &Variant::new("as it is, from source", WITHOUT_BINARY_CACHES),
                part,
            )?;
        }
        Ok(())
    }

    fn take_turns(
        &mut self,
        variants: Vec<Checked>,
        original: &Variant,
        part: Range<f32>,
    ) -> Result<(), ProgramError> {
        let least_rounds = self.plan.rounds.into();
        let schedule = Schedule { least_rounds, most_rounds: MOST_ROUNDS.max(least_rounds), budget: BUDGET };
        let (mut turns, mut result) = (Turns::new(variants.len(), schedule), Ok(()));
        let mut open = vec![true; variants.len()];
        while let Some(turn) = turns.next() {
            self.done = part.start + turns.done() * (part.end - part.start);
            let run = match turn.map(|n| &variants[n]) {
                Some(checked) => variants_own(self.time(&checked.outcome.variant, checked.needs_sites)),
                None => self.time(original, false).map(Ok),
            };
            // Whatever has been measured when it is stopped is still reported.
            let settled = match run {
                Ok(run) => {
                    turns.record(run);
                    turns.take_settled()
                }
                Err(error) => {
                    result = Err(error);
                    (0..open.len()).filter(|&n| open[n] && !turns.variants[n].pairs.is_empty()).collect()
                }
            };
            for n in settled {
                open[n] = false;
                match &turns.variants[n].failure {
                    Some(reason) => self.give_up(&variants[n].outcome.variant.name, reason),
                    None => self.announce(variants[n].outcome.clone().with_times(&turns.variants[n])),
                }
            }
            if result.is_err() {
                break;
            }
        }
        if original.environment.is_empty() || self.report.original.is_empty() {
            self.report.original.extend(turns.originals);
        }
        result
    }

    pub fn finish(mut self) -> Result<ProgramReport, ProgramError> {
        if self.report.original.is_empty() {
            return Err(ProgramError::Stopped);
        }
        self.report.frames = self.framing.map(|it| (it.warm_up_frames, it.frames - it.warm_up_frames));
        Ok(self.report.completed())
    }

    /// The fixes that have been tried.
    pub fn tried(&self) -> impl Iterator<Item = &Fix> {
        self.report.outcomes.iter().flat_map(|outcome| &outcome.variant.fixes)
    }
}

/// Sets apart the failures that end only a variant.
fn variants_own<T>(result: Result<T, ProgramError>) -> Result<Result<T, String>, ProgramError> {
    match result {
        Err(ProgramError::Failed { status, last_words }) => {
            Ok(Err(format!("it ended with status {status}{last_words}")))
        }
        Err(error @ ProgramError::TooLong(_)) => Ok(Err(error.to_string())),
        other => other.map(Ok),
    }
}
