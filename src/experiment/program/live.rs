//! Measures a program that does not end by itself, by switching fixes on and off within one run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::output::Check;
use super::report::{Outcome, ProgramReport};
use super::run::Run;
use super::sample::Sample;
use super::variants::{Variant, device_used, fixes_to_try};
use super::{Plan, ProgramError};
use crate::capture::{Frame, Stats};
use crate::diagnose::{Scope, diagnose};
use crate::experiment::{Schedule, Turns, Watch};
use crate::record::{Fix, FixCalls, Nanos, Span};
use crate::tracer::Launch;

/// Steady frames that are seen before anything is tried.
const FIRST_FRAMES: usize = 8;
const START_UP_PATIENCE: Duration = Duration::from_secs(120);
/// After a switch, these frames fill or empty what a fix keeps.
const SETTLING_FRAMES: usize = 2;
const LEAST_FRAMES: usize = 3;
const MOST_ROUNDS: usize = 20;

struct Switcher<'a> {
    run: Run,
    watch: Watch<'a>,
    plan: &'a Plan,
    started: Instant,
    time: Duration,
}

impl Switcher<'_> {
    /// Returns false once the program has ended, or is to be.
    fn listen(&mut self, limit: Duration) -> Result<bool, ProgramError> {
        self.run.listen()?;
        Ok(self.run.status.is_none() && !(self.watch.cancelled)() && self.started.elapsed() < limit)
    }

    /// The mean frame under a variant's fixes, over at least `length`. None if the time is up first.
    fn measure(&mut self, variant: &Variant, length: Nanos) -> Result<Option<Arc<Sample>>, ProgramError> {
        (self.watch.progress)(self.started.elapsed().div_duration_f32(self.time).min(1.0), &variant.name);
        let plans = self.run.capture()?.fixes.plans.len();
        self.run.trace.switches.set(Fix::added(&self.plan.launch.fixes, &variant.fixes));
        while self.listen(self.time)? {
            let capture = self.run.capture()?;
            let Some(plan) = capture.fixes.plans.get(plans) else { continue };
            let frames =
                capture.frames_in(Span::new(plan.at, Nanos::MAX)).get(SETTLING_FRAMES..).unwrap_or_default();
            if frames.len() >= LEAST_FRAMES && frames.iter().map(Frame::wall).sum::<Nanos>() >= length {
                let split = Stats::mean_of(frames.iter().map(Frame::active)).map(|frame| (0, frame));
                return Ok(Some(Arc::new(Sample { split, frames: frames.len(), ..Sample::default() })));
            }
        }
        Ok(None)
    }

    /// What a variant's kinds of fix have done so far, in any variant.
    fn calls(&mut self, variant: &Variant) -> Result<Vec<FixCalls>, ProgramError> {
        let mut calls = self.run.capture()?.fixes.all_calls();
        calls.retain(|calls| variant.fixes.iter().any(|fix| fix.kind().name() == calls.fix));
        Ok(calls)
    }

    /// Takes turns for about `share` of the time that is left.
    fn try_out(
        &mut self,
        variants: Vec<Variant>,
        share: f64,
        report: &mut ProgramReport,
    ) -> Result<(), ProgramError> {
        let (budget, least_rounds) =
            (self.time.saturating_sub(self.started.elapsed()).mul_f64(share), self.plan.rounds.into());
        // Twice the least rounds fit, with as much time again for settling.
        let length = (budget.as_nanos() as usize / (4 * least_rounds * (variants.len() + 1))) as Nanos;
        let schedule = Schedule { least_rounds, most_rounds: MOST_ROUNDS.max(least_rounds), budget };
        let (mut turns, original) = (Turns::new(variants.len(), schedule), Variant::as_it_is());
        while let Some(turn) = turns.next()
            && let Some(sample) = self.measure(turn.map_or(&original, |n| &variants[n]), length)?
        {
            turns.record(Ok(sample));
        }
        for (variant, tally) in variants.into_iter().zip(&turns.variants) {
            if tally.pairs.is_empty() {
                report
                    .remarks
                    .push(format!("No result for `{}`: the time was up. Give --for more.", variant.name));
                continue;
            }
            let calls = self.calls(&variant)?;
            let mut outcome =
                Outcome::new(variant, Check::unchecked("it was measured within one run"), calls)
                    .with_times(tally);
            outcome.frame.take_if(|_| outcome.calls.iter().all(|calls| calls.applied == 0));
            (self.watch.result)(&outcome.sentence());
            report.outcomes.push(outcome);
        }
        report.original.extend(turns.originals);
        Ok(())
    }
}

/// `time` counts from the first steady frames.
pub fn run(plan: &Plan, time: Duration, watch: Watch) -> Result<ProgramReport, ProgramError> {
    // Findings need device times. Where the fixes are given, the lightest tracing will do.
    let launch = Launch { may_fix_later: true, host_only: !plan.fixes.is_empty(), ..plan.launch.clone() };
    let mut switcher =
        Switcher { run: Run::start(launch, &plan.frame_on)?, watch, plan, started: Instant::now(), time };
    (watch.progress)(0.0, "waiting for steady frames");
    while switcher.run.capture()?.steady_frames().count() < FIRST_FRAMES {
        if !switcher.listen(START_UP_PATIENCE)? {
            return Err(ProgramError::NoFrames { last_words: switcher.run.last_words() });
        }
    }
    switcher.started = Instant::now();
    while plan.fixes.is_empty() && switcher.listen(time / 10)? {}
    let capture = switcher.run.capture()?;
    let mut report = ProgramReport::new(plan, diagnose(capture, Scope::REPORT));
    report.device = device_used(capture).map(|device| device.name.clone());
    (watch.result)(&report.diagnosis.verdict);

    let (built, variants): (Vec<_>, Vec<_>) =
        fixes_to_try(plan, &report.diagnosis).into_iter().partition(Variant::needs_source);
    for Variant { name, .. } in built {
        report.remarks.push(format!(
            "`{name}` acts at a build, so it cannot be switched: compare `trace --fix` with `trace`."
        ));
    }
    let share = if variants.len() > 1 { 0.7 } else { 1.0 };
    switcher.try_out(variants, share, &mut report)?;
    if let Some(together) = Variant::together(&report.outcomes, true) {
        switcher.try_out(vec![together], 1.0, &mut report)?;
    }
    if report.original.is_empty() {
        return Err(ProgramError::NoFrames { last_words: switcher.run.last_words() });
    }
    report.crowding.extend(switcher.run.capture()?.host.crowding_in(Span::ALL));
    Ok(report.completed())
}
