//! A thread's latest samples. They are held back, since a wait for a core is told only once it has ended.

use std::collections::VecDeque;

use super::places::Stack;
use crate::record::{Nanos, Sample, State};

const HELD_FOR: Nanos = 100_000_000;
/// A thread that has run for less than this since it slept is still in that call.
const WAKING: Nanos = 30_000;

struct Entry {
    sample: Sample,
    stack: Option<Stack>,
    /// The thread's CPU time by then.
    cpu: Nanos,
}

#[derive(Default)]
pub struct Held {
    entries: VecDeque<Entry>,
    /// The last one with a stack of its own that has been handed over.
    before: Option<Entry>,
}

impl Held {
    pub fn push(&mut self, sample: Sample, stack: Option<Stack>, cpu: Nanos) {
        self.entries.push_back(Entry { sample, stack, cpu });
    }

    pub fn last(&mut self) -> Option<&mut Sample> {
        self.entries.back_mut().map(|entry| &mut entry.sample)
    }

    /// The thread was runnable at each look while it waited, which was for `time` until some moment after
    /// `ended_after`. Those samples are corrected.
    pub fn mark_waiting(&mut self, mut time: Nanos, ended_after: Nanos) {
        let began_after = ended_after - time;
        for Entry { sample, .. } in self.entries.iter_mut().rev() {
            let weight = Nanos::from(sample.weight);
            if sample.at < began_after || time < weight / 2 {
                return;
            }
            if sample.state != State::Probed {
                (sample.state, time) = (State::Waiting, time - weight);
            }
        }
    }

    /// Gives up the samples that can no longer change at the time `now`.
    pub fn hand_over(&mut self, now: Nanos, samples: &mut Vec<(Sample, Option<Stack>)>) {
        while let Some(entry) = self.entries.pop_front_if(|entry| entry.sample.at < now - HELD_FOR) {
            if entry.stack.is_some() {
                samples.push((entry.sample, entry.stack.clone()));
                self.before = Some(entry);
            } else {
                let is_waiting = entry.sample.state == State::Waiting;
                samples.push((entry.sample, if is_waiting { self.place_of_wait(&entry) } else { None }));
            }
        }
    }

    /// Python's stack is read along with the look. A native one cannot be had while its thread waits for a core,
    /// so the place is known only if the thread is just waking, or is found there both before and after.
    fn place_of_wait(&mut self, wait: &Entry) -> Option<Stack> {
        let is_pythons = |next: &mut Entry| {
            next.sample.state == State::Probed && matches!(next.stack, Some(Stack::Python(_)))
        };
        if let Some(read_with_it) = self.entries.pop_front_if(is_pythons) {
            return read_with_it.stack;
        }
        let before = self.before.as_ref()?;
        let stack = before.stack.as_ref()?;
        let is_waking = before.sample.state.is_asleep() && wait.cpu - before.cpu < WAKING;
        let after = self.entries.iter().find_map(|entry| entry.stack.as_ref());
        (is_waking || after.is_some_and(|after| after.is_near(stack))).then(|| stack.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    const MS: Nanos = 1_000_000;

    /// A sleep, and then five looks at a runnable thread. The last three were at a wait.
    fn handed_over(ran_first_for: Nanos) -> Vec<(State, bool)> {
        let sample = |at, state| Sample { tid: 1, at: at * MS, weight: MS as u32, state, place: None };
        let (mut held, mut samples) = (Held::default(), Vec::new());
        held.push(sample(0, State::Sleeping), Some(Stack::Native(Arc::new([]))), 0);
        for at in 1..=5 {
            held.push(sample(at, State::Running), None, ran_first_for);
        }
        held.mark_waiting(3 * MS, 5 * MS);
        held.hand_over(HELD_FOR, &mut samples);
        assert!(samples.is_empty());
        held.hand_over(Nanos::MAX, &mut samples);
        samples.into_iter().map(|(sample, stack)| (sample.state, stack.is_some())).collect()
    }

    #[test]
    fn a_wait_for_a_core_is_placed_only_where_the_thread_is_known_to_be() {
        use State::*;
        let states = |is_placed| {
            let wait = (Waiting, is_placed);
            [(Sleeping, true), (Running, false), (Running, false), wait, wait, wait]
        };
        assert_eq!(handed_over(0), states(true));
        assert_eq!(handed_over(2 * MS), states(false));
    }
}
