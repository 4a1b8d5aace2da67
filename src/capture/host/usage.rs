//! What threads used during a span, and who else had the cores.

use rustc_hash::FxHashMap;

use super::Host;
use crate::record::{Nanos, Span, Usage};

/// The machine's load is counted in steps of this, for each core.
const LOAD_STEP: Nanos = 10_000_000;

/// What one thread or several used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Used {
    pub cpu: Nanos,
    /// The part of `cpu` in the system's kernel.
    pub system: Nanos,
    /// For a core.
    pub waiting: Nanos,
    pub faults: f64,
}

impl From<&Usage> for Used {
    fn from(&Usage { cpu, system, waiting, faults, .. }: &Usage) -> Self {
        Self { cpu, system, waiting, faults: faults as f64 }
    }
}

impl Used {
    pub fn add(&mut self, other: Self) {
        self.cpu = self.cpu.saturating_add(other.cpu);
        self.system = self.system.saturating_add(other.system);
        self.waiting = self.waiting.saturating_add(other.waiting);
        self.faults += other.faults;
    }

    pub fn scaled(self, part: f64) -> Self {
        let [cpu, system, waiting] = [self.cpu, self.system, self.waiting].map(|time| scaled(time, part));
        Self { cpu, system, waiting, faults: self.faults * part }
    }
}

/// Who had the program's cores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Crowding {
    pub cores: u32,
    /// The part of the span that this covers.
    pub time: Nanos,
    /// The CPU time of the program, of clscope, and of all other programs.
    pub own: Nanos,
    pub clscope: Nanos,
    pub others: Nanos,
    /// The time for which a hypervisor withheld the cores.
    pub stolen: Nanos,
    /// How long the program's threads waited for a core, whoever had it. None if the system does not say.
    pub waiting: Option<Nanos>,
}

impl Crowding {
    /// The part of its running time that the program lost to others, from 0 to 1. None if that is unknown.
    ///
    /// The program's threads also wait for each other, and others may run on cores that it has no use for. So
    /// this is the lesser of two parts: that of its threads' time which they spent waiting, and that of all CPU
    /// time which went to others. clscope counts as another program beyond the third of a core that its
    /// sampler may take when that is spare. Time that a hypervisor took is shared in proportion, and comes on top.
    pub fn lost_part(&self) -> Option<f64> {
        let part = |of: Nanos, beside: Nanos| of as f64 / (of as f64 + beside as f64).max(1.0);
        // A little is always taken, and is not told from nothing by such coarse counters.
        let sure = |time: Nanos| if time > (self.time / 5).max(2 * LOAD_STEP) { time } else { 0 };
        let taken = sure(self.others).saturating_add(sure(self.clscope - self.time / 3));
        let to_programs = part(self.waiting?, self.own).min(part(taken, self.own));
        // A core that wakes from idling is often said to be stolen, at no cost to the threads on the others.
        let stolen = if self.stolen > self.time / 2 { sure(self.stolen) } else { 0 };
        let to_hypervisor = part(stolen, self.own.saturating_add(self.clscope).saturating_add(self.others));
        Some(1.0 - (1.0 - to_programs) * (1.0 - to_hypervisor))
    }

    /// Joins two stretches.
    pub fn and(self, other: Self) -> Self {
        Self {
            cores: other.cores,
            time: self.time.saturating_add(other.time),
            own: self.own.saturating_add(other.own),
            clscope: self.clscope.saturating_add(other.clscope),
            others: self.others.saturating_add(other.others),
            stolen: self.stolen.saturating_add(other.stolen),
            waiting: self.waiting.zip(other.waiting).map(|(one, other)| one.saturating_add(other)),
        }
    }

    /// How many cores a CPU time amounts to.
    pub fn cores_of(&self, time: Nanos) -> f64 {
        time as f64 / self.time.max(1) as f64
    }
}

/// The part of `reading` that lies in `span`.
fn part_in(reading: Span, span: Span) -> f64 {
    reading.intersect(span).duration() as f64 / reading.duration().max(1) as f64
}

fn scaled(time: Nanos, part: f64) -> Nanos {
    (time as f64 * part) as Nanos
}

impl Host {
    /// The readings of threads' counters that overlap `span`, in order of their start.
    pub fn readings_in(&self, span: Span) -> impl Iterator<Item = &Usage> {
        let near = self.usage.near(span).iter().map(|interval| &interval.item);
        near.filter(move |usage| !usage.span.intersect(span).is_empty())
    }

    /// What each thread used during `span`, by the system's id. A reading at an edge counts in proportion.
    pub fn used_in(&self, span: Span) -> FxHashMap<u32, Used> {
        let mut threads = FxHashMap::<u32, Used>::default();
        for usage in self.readings_in(span) {
            threads.entry(usage.tid).or_default().add(Used::from(usage).scaled(part_in(usage.span, span)));
        }
        threads
    }

    /// None if the machine's load was not recorded during `span`.
    pub fn crowding_in(&self, span: Span) -> Option<Crowding> {
        let (mut crowding, mut all) = (Crowding::default(), 0);
        for load in self.loads.near(span).iter().map(|interval| &interval.item) {
            let part = part_in(load.span, span);
            crowding.cores = load.cores;
            for (sum, time) in [
                (&mut crowding.time, load.span.duration()),
                (&mut crowding.own, load.own),
                (&mut crowding.clscope, load.clscope),
                (&mut crowding.stolen, load.stolen),
                (&mut all, load.all),
            ] {
                *sum = sum.saturating_add(scaled(time, part));
            }
        }
        crowding.others = all.saturating_sub(crowding.own).saturating_sub(crowding.clscope).max(0);
        if self.watch.as_ref()?.knows_waiting {
            let waits = self.readings_in(span).map(|usage| scaled(usage.waiting, part_in(usage.span, span)));
            crowding.waiting = Some(waits.fold(0, Nanos::saturating_add));
        }
        (crowding.time > 0).then_some(crowding)
    }
}
