//! The one scheduler: says which variant to run next, until each has a verdict or the time is up.
//!
//! A round runs every open variant once, in groups that share one run of the original. The original goes first and
//! last by turns, and each round starts one variant later, so that no variant always follows the same other.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::judge;
use crate::diagnose::Difference;
use crate::record::Nanos;

const GROUP: usize = 4;
/// A result that is not a clear change is settled once its noise is below one part in this many.
const PRECISION_DIVISOR: Nanos = 20;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub least_rounds: usize,
    pub most_rounds: usize,
    /// No round beyond the least begins after this.
    pub budget: Duration,
}

impl Schedule {
    pub const fn exactly(rounds: usize) -> Self {
        Self { least_rounds: rounds, most_rounds: rounds, budget: Duration::ZERO }
    }
}

/// What a run yields.
pub trait Timed: Clone {
    /// The times to judge, from runs of the original and of a variant.
    fn times(pairs: &[(Self, Self)]) -> Vec<(Nanos, Nanos)>;
}

impl<T: Clone> Timed for (Nanos, T) {
    fn times(pairs: &[(Self, Self)]) -> Vec<(Nanos, Nanos)> {
        pairs.iter().map(|(before, after)| (before.0, after.0)).collect()
    }
}

/// What is known of one variant.
#[derive(Clone)]
pub struct Tally<Run> {
    /// A run of the original, and one of the variant.
    pub pairs: Vec<(Run, Run)>,
    /// Why it could not be run.
    pub failure: Option<String>,
    is_settled: bool,
}

impl<Run: Timed> Tally<Run> {
    /// Fails with the reason if it could not be run.
    pub fn difference(&self) -> Result<Difference, String> {
        match &self.failure {
            Some(reason) => Err(reason.clone()),
            None => {
                judge(&Run::times(&self.pairs)).ok_or_else(|| "it was stopped before this was run".into())
            }
        }
    }
}

pub struct Turns<Run> {
    schedule: Schedule,
    started: Instant,
    /// How many rounds have begun.
    rounds: usize,
    /// The rest of this round, group by group. None is the original.
    groups: VecDeque<VecDeque<Option<usize>>>,
    /// The runs of the group that is under way.
    runs: Vec<(Option<usize>, Run)>,
    /// The variants that have been settled since that was last asked.
    news: Vec<usize>,
    pub originals: Vec<Run>,
    pub variants: Vec<Tally<Run>>,
}

impl<Run: Timed> Turns<Run> {
    /// With no variants, the original is run for the least number of rounds.
    pub fn new(variants: usize, schedule: Schedule) -> Self {
        let mut turns = Self {
            schedule,
            started: Instant::now(),
            rounds: 0,
            groups: VecDeque::new(),
            runs: Vec::new(),
            news: Vec::new(),
            originals: Vec::new(),
            variants: vec![Tally { pairs: Vec::new(), failure: None, is_settled: false }; variants],
        };
        turns.begin_round();
        turns
    }

    /// Takes all the turns. `run` gets a variant, or None for the original, and the fraction that is done. Its inner
    /// error says why a variant cannot be run.
    pub fn take_all<E>(
        variants: usize,
        schedule: Schedule,
        mut run: impl FnMut(Option<usize>, f32) -> Result<Result<Run, String>, E>,
    ) -> Result<Self, E> {
        let mut turns = Self::new(variants, schedule);
        while let Some(turn) = turns.next() {
            let outcome = run(turn, turns.done())?;
            turns.record(outcome);
        }
        Ok(turns)
    }

    /// Whose turn it is, or None at the end.
    pub fn next(&self) -> Option<Option<usize>> {
        self.groups.front()?.front().copied()
    }

    /// About how much of the work is done, from 0 to 1.
    pub fn done(&self) -> f32 {
        let least = self.schedule.least_rounds.max(self.rounds) as f32;
        let part = |it: &Tally<Run>| if it.is_settled { 1.0 } else { it.pairs.len() as f32 / (least + 1.0) };
        self.variants.iter().map(part).sum::<f32>() / self.variants.len().max(1) as f32
    }

    pub fn take_settled(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.news)
    }

    /// The outcome of the turn that [`Turns::next`] named.
    pub fn record(&mut self, outcome: Result<Run, String>) {
        let Some(turn) = self.groups.front_mut().and_then(VecDeque::pop_front) else { return };
        match (outcome, turn) {
            (Ok(run), _) => self.runs.push((turn, run)),
            (Err(reason), Some(variant)) => self.fail(variant, reason),
            (Err(reason), None) => {
                for variant in 0..self.variants.len() {
                    self.fail(variant, reason.clone());
                }
                self.groups.clear();
            }
        }
        if self.groups.front().is_some_and(VecDeque::is_empty) {
            self.groups.pop_front();
            self.end_group();
            if self.groups.is_empty() {
                self.begin_round();
            }
        }
    }

    fn fail(&mut self, variant: usize, reason: String) {
        if !self.variants[variant].is_settled {
            self.variants[variant].failure = Some(reason);
            self.settle(variant);
        }
    }

    fn settle(&mut self, variant: usize) {
        self.variants[variant].is_settled = true;
        self.news.push(variant);
    }

    fn end_group(&mut self) {
        let runs = std::mem::take(&mut self.runs);
        let Some((_, original)) = runs.iter().find(|(turn, _)| turn.is_none()).cloned() else { return };
        for (variant, run) in runs.into_iter().filter_map(|(turn, run)| Some((turn?, run))) {
            let tally = &mut self.variants[variant];
            tally.pairs.push((original.clone(), run));
            // Each look is one more chance for noise to pass, so to stop early takes more than a verdict does.
            let is_clear = |it: Difference| {
                it.change().abs() > it.spread * 3 / 2 || it.spread <= it.before / PRECISION_DIVISOR
            };
            // Two pairs agree by chance too often.
            if self.rounds >= self.schedule.least_rounds.max(3) && tally.difference().is_ok_and(is_clear) {
                self.settle(variant);
            }
        }
        self.originals.push(original);
    }

    fn begin_round(&mut self) {
        let Schedule { least_rounds, most_rounds, budget } = self.schedule;
        let mut open: Vec<_> = (0..self.variants.len()).filter(|&n| !self.variants[n].is_settled).collect();
        let is_owed = self.rounds < least_rounds;
        if !is_owed && (self.rounds >= most_rounds || self.started.elapsed() >= budget) {
            for variant in open {
                self.settle(variant);
            }
            return;
        }
        if is_owed && self.variants.is_empty() {
            self.groups.push_back([None].into());
        }
        let first = self.rounds % open.len().max(1);
        open.rotate_left(first);
        for variants in open.chunks(GROUP) {
            let mut group: VecDeque<_> = variants.iter().copied().map(Some).collect();
            group.insert(if self.rounds.is_multiple_of(2) { 0 } else { group.len() }, None);
            self.groups.push_back(group);
        }
        self.rounds += 1;
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;
    use crate::diagnose::Verdict;

    const USUAL: Schedule = Schedule { least_rounds: 3, most_rounds: 15, budget: Duration::MAX };
    const TRIALS: usize = 1_000;

    /// A machine whose speed wanders, whose runs scatter by `noise`, and which now and then stalls.
    struct Testbed {
        random: u64,
        noise: f64,
        slowness: f64,
    }

    impl Testbed {
        fn uniform(&mut self) -> f64 {
            self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (self.random >> 11) as f64 / (1u64 << 53) as f64
        }

        fn normal(&mut self) -> f64 {
            (0..12).map(|_| self.uniform()).sum::<f64>() - 6.0
        }

        fn run(&mut self, factor: f64) -> (Nanos, ()) {
            self.slowness = 0.9 * self.slowness + 0.5 * self.noise * self.normal();
            let stall = if self.uniform() < 0.05 { 1.0 + 10.0 * self.noise } else { 1.0 };
            ((1e7 * factor * stall * (self.slowness + self.noise * self.normal()).exp()) as Nanos, ())
        }
    }

    /// How often a variant that takes `factor` times as long gets a verdict, and the mean number of rounds.
    fn rate(verdict: Verdict, factor: f64, noise: f64, variants: usize) -> (f64, f64) {
        let (mut testbed, mut hits, mut rounds) = (Testbed { random: 7, noise, slowness: 0.0 }, 0, 0);
        for _ in 0..TRIALS {
            let run =
                |turn: Option<usize>, _| Ok::<_, Infallible>(Ok(testbed.run(turn.map_or(1.0, |_| factor))));
            let Ok(turns) = Turns::take_all(variants, USUAL, run);
            hits += usize::from(turns.variants[0].difference().unwrap().verdict() == verdict);
            rounds += turns.variants[0].pairs.len();
        }
        (hits as f64 / TRIALS as f64, rounds as f64 / TRIALS as f64)
    }

    #[test]
    fn a_variant_that_changes_nothing_is_seldom_called_faster() {
        for noise in [0.005, 0.02, 0.05, 0.15, 0.4] {
            for variants in [1, 6] {
                let (rate, _) = rate(Verdict::Faster, 1.0, noise, variants);
                println!("noise {noise}, {variants} at a time: {rate}");
                assert!(rate < 0.05, "{rate} with noise of {noise}");
            }
        }
    }

    #[test]
    fn real_gains_are_found_and_noise_costs_rounds() {
        let [(quiet, few), (noisy, many)] = [0.01, 0.1].map(|noise| rate(Verdict::Faster, 0.75, noise, 1));
        assert!(quiet > 0.99 && noisy > 0.9 && few < 4.0 && many > 5.0, "{quiet} {noisy} {few} {many}");
        assert!(rate(Verdict::NoDifference, 1.0, 0.01, 1).0 > 0.9);
        assert!(rate(Verdict::TooNoisy, 1.0, 0.4, 1).0 > 0.8);
    }

    #[test]
    fn a_spent_budget_allows_only_the_least_rounds_and_a_failure_ends_only_its_variant() {
        let (schedule, mut order) =
            (Schedule { least_rounds: 2, budget: Duration::ZERO, ..USUAL }, Vec::new());
        let Ok(turns) = Turns::take_all(3, schedule, |turn, _| {
            order.push(turn);
            Ok::<_, Infallible>(if turn == Some(1) { Err("no".into()) } else { Ok((1_000, ())) })
        });
        assert_eq!(order, [None, Some(0), Some(1), Some(2), Some(2), Some(0), None]);
        assert_eq!(turns.variants[1].difference(), Err("no".into()));
    }
}
