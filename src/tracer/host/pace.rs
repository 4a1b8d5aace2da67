//! When the sampler looks: as often as it can without slowing the program.

use std::time::Duration;

use crate::record::Nanos;

const MS: Nanos = 1_000_000;
/// The least time between two looks: short at first, since many runs are, and then longer, to save room.
const FIRST_PERIOD: Nanos = MS;
const LATER_PERIOD: Nanos = 4 * MS;
const LATER_FROM: Nanos = 30_000 * MS;
/// Looking may keep this part of all the cores from the program, and take at most `MOST_OF_A_CORE` of one.
const PART_OF_CORES: f64 = 0.01;
const MOST_OF_A_CORE: f64 = 0.35;
/// The pace follows the costs over about this long. Looks at a start-up's deep stacks cost much, and must not
/// thin out the samples of a short loop that follows.
const MEMORY: Nanos = 40 * MS;
/// The least time between two readings of all threads' counters.
const ROUND: Nanos = 10 * MS;

/// The recording's clock.
#[derive(Clone, Copy)]
pub struct Clock {
    pub origin: u64,
}

impl Clock {
    pub fn now(self) -> Nanos {
        self.time(read_clock(libc::CLOCK_MONOTONIC) as u64)
    }

    pub fn time(self, monotonic_ns: u64) -> Nanos {
        monotonic_ns.saturating_sub(self.origin) as Nanos
    }
}

/// The CPU time of the thread that asks.
pub fn cpu_time() -> Nanos {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

fn read_clock(clock: libc::clockid_t) -> Nanos {
    // SAFETY: all zeros is a valid `timespec`, which the call fills.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(clock, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32).as_nanos() as Nanos
}

pub struct Pace {
    /// The part of one core that looking may keep from the program.
    budget: f64,
    /// The period that the latest looks' costs would have fitted.
    affordable: f64,
    /// Steps through 0 to 1 by the golden ratio.
    phase: f64,
}

impl Pace {
    pub fn new(cores: usize) -> Self {
        Self { budget: (PART_OF_CORES * cores as f64).min(MOST_OF_A_CORE), affordable: 0.0, phase: 0.0 }
    }

    /// The mean time between two looks.
    pub fn period(&self, now: Nanos) -> Nanos {
        least_period(now).max(self.affordable as Nanos)
    }

    /// The time until the next look, after one that took `cost`. It varies, so as not to beat with a frame rate.
    pub fn next_look(&mut self, now: Nanos, cost: Nanos, had_spare_core: bool) -> Nanos {
        let period = self.period(now);
        // Reading a library's tables is paid once, and says little about the looks to come.
        let cost = cost.min(period) as f64;
        let budget = if had_spare_core { MOST_OF_A_CORE } else { self.budget };
        self.affordable += (cost / budget - self.affordable) * (period as f64 / MEMORY as f64).min(0.25);
        self.phase = (self.phase + 0.618_033_988_749_895).fract();
        (period as f64 * (0.75 + self.phase / 2.0)) as Nanos
    }

    /// The time until the next reading of all threads, after one that took `cost`.
    pub fn next_round(&self, cost: Nanos) -> Nanos {
        ROUND.max((cost as f64 / self.budget) as Nanos)
    }
}

fn least_period(now: Nanos) -> Nanos {
    if now < LATER_FROM { FIRST_PERIOD } else { LATER_PERIOD }
}

/// The CPU time between two probes of a running thread. It is no round number, since loops often take one.
pub fn probe_period(now: Nanos) -> u32 {
    (least_period(now) as f64 * 1.237) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pace_recovers_soon_after_a_costly_stretch() {
        let mut pace = Pace::new(2);
        for _ in 0..200 {
            pace.next_look(0, 4 * MS, true);
        }
        let mut waited = 0;
        while pace.period(0) > 2 * MS {
            waited += pace.next_look(0, 100_000, true);
        }
        assert!(waited < 100 * MS, "{waited}");
    }

    #[test]
    fn costly_looks_become_rarer_until_they_fit_the_budget() {
        for (cores, spare, cost, period) in [
            (2, false, 10_000, MS),
            (2, false, 200_000, 10 * MS),
            (2, true, 200_000, MS),
            (64, true, 700_000, 2 * MS),
        ] {
            let mut pace = Pace::new(cores);
            let waits: Vec<_> = (0..2_000).map(|_| pace.next_look(0, cost, spare)).collect();
            let mean = waits[1_000..].iter().sum::<Nanos>() / 1_000;
            assert!((mean - period).abs() < period / 50, "{cores} cores, {cost} ns: {mean}");
        }
    }
}
