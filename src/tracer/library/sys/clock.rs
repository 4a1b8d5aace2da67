//! The monotonic clock at half its usual price, which is the largest part of what a call costs us.
//!
//! On x86-64 the system's clock is asked every few tens of microseconds, and the processor's counter fills in
//! between. Over so short a stretch the two stay within a few tens of nanoseconds.

use std::cell::Cell;
use std::ops::Range;

use crate::sys;

/// For how many ticks a reading of the system's clock is built upon.
const REACH_TICKS: u64 = 200_000;
/// A reading that took longer than this was interrupted, and pairs the two clocks badly.
const SLOWEST_READING_TICKS: u64 = 1_000;
/// The counter's rate is measured over this long. A longer stretch may hold a suspension.
const BASELINE_NS: Range<u64> = 2_000_000..200_000_000;

#[derive(Clone, Copy, Default)]
struct Reading {
    ticks: u64,
    ns: u64,
}

/// One thread's.
#[derive(Default)]
pub struct Clock {
    latest: Cell<Reading>,
    /// Where the measurement of the rate began.
    base: Cell<Reading>,
    /// Nanoseconds per tick, times 2³². 0 until it is known.
    rate: Cell<u64>,
}

impl Clock {
    #[inline]
    pub fn now(&self) -> u64 {
        let Some(ticks) = ticks() else { return sys::now() };
        let (latest, rate) = (self.latest.get(), self.rate.get());
        match ticks.wrapping_sub(latest.ticks) {
            since @ ..REACH_TICKS if rate != 0 => latest.ns + ((since * rate) >> 32),
            _ => self.read(ticks),
        }
    }

    #[inline(never)]
    fn read(&self, before: u64) -> u64 {
        let ns = sys::now();
        let took = ticks().unwrap_or(0).wrapping_sub(before);
        if took < SLOWEST_READING_TICKS && sys::counter_is_steady() {
            let (reading, base) = (Reading { ticks: before + took / 2, ns }, self.base.get());
            self.latest.set(reading);
            if BASELINE_NS.contains(&(ns - base.ns)) {
                self.rate.set(((ns - base.ns) << 32) / reading.ticks.wrapping_sub(base.ticks).max(1));
            }
            if ns - base.ns >= BASELINE_NS.start {
                self.base.set(reading);
            }
        }
        ns
    }
}

#[inline(always)]
fn ticks() -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the instruction only reads a counter.
    return Some(unsafe { std::arch::x86_64::_rdtsc() });
    #[cfg(not(target_arch = "x86_64"))]
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_with_the_systems_clock() {
        /// Far more than the two should differ by, and far less than a wrong rate would make of it.
        const SLACK_NS: u64 = 20_000;
        let (clock, began) = (Clock::default(), sys::now());
        while sys::now() - began < 10 * BASELINE_NS.start {
            let (before, ours, after) = (sys::now(), clock.now(), sys::now());
            assert!((before - SLACK_NS..after + SLACK_NS).contains(&ours), "{before} {ours} {after}");
        }
    }
}
