//! With `--time-every N`: which commands get device times.
//!
//! Only frames that are timed whole are of use, and the library does not know where frames are. So a burst
//! begins and ends at a wait, and lasts until it must have held a few: several waits, and several times the
//! longest distance at which a command's place in the program has come again. The gap that follows has N − 1
//! times as many commands. Everything is counted in commands, so the same program is always timed alike.

use crate::sys::Map;

const FEWEST_WAITS: u64 = 8;
const FEWEST_RECURRENCES: u64 = 3;
/// A burst ends after this many waits whatever the program does.
const MOST_WAITS: u64 = 4_096;
/// This many commands without a wait count as one, and the first number holds for a program that never waits.
const COMMANDS_FOR_A_WAIT: [u64; 2] = [256, 1 << 16];
const MOST_PLACES: usize = 1 << 14;

#[derive(Default)]
pub struct Bursts {
    every: u64,
    commands: u64,
    /// The count of commands at which the gap ends. None during a burst.
    gap_ends: Option<u64>,
    /// The count at which the burst began, and its waits so far.
    began: u64,
    waits: u64,
    /// The count at the last wait, and whether there has been a real one.
    waited: u64,
    has_waited: bool,
    /// The count at which each place last queued a command, and at which one did so for the first time.
    places: Map<u64, u64>,
    novelty: u64,
    /// The longest distance between two commands from one place, since the last burst ended.
    recurrence: u64,
}

impl Bursts {
    pub fn new(every: u32) -> Self {
        Self { every: every.into(), ..Self::default() }
    }

    pub fn is_timing(&self) -> bool {
        self.gap_ends.is_none()
    }

    pub fn note_command(&mut self, place: u64) {
        self.commands += 1;
        if self.places.len() >= MOST_PLACES {
            self.places.clear();
        }
        match self.places.insert(place, self.commands) {
            Some(last) => self.recurrence = self.recurrence.max(self.commands - last),
            None => self.novelty = self.commands,
        }
        if self.commands - self.waited >= COMMANDS_FOR_A_WAIT[usize::from(self.has_waited)] {
            self.review();
        }
    }

    pub fn note_wait(&mut self) {
        self.has_waited = true;
        if self.commands > self.waited {
            self.review();
        }
    }

    fn review(&mut self) {
        self.waited = self.commands;
        if let Some(end) = self.gap_ends {
            if self.commands >= end {
                (self.gap_ends, self.began, self.waits) = (None, self.commands, 0);
            }
            return;
        }
        self.waits += 1;
        let length = self.commands - self.began;
        // While new places keep turning up, the first frame may not even be over.
        let unit = self.recurrence.max(self.novelty.saturating_sub(self.began));
        if self.waits >= MOST_WAITS || (self.waits >= FEWEST_WAITS && length >= FEWEST_RECURRENCES * unit) {
            self.gap_ends = Some(self.commands + (self.every - 1) * length);
            self.recurrence = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames that are timed whole, and the part of all commands that is timed. In `frame`, a letter is a
    /// command from that place and a dot is a wait.
    fn run(frame: &str, frames: usize) -> (usize, f64) {
        let (mut bursts, mut whole, mut timed) = (Bursts::new(20), 0, 0);
        let commands = frame.bytes().filter(|&step| step != b'.').count();
        for _ in 0..frames {
            let before = timed;
            for step in frame.bytes() {
                if step == b'.' {
                    bursts.note_wait();
                } else {
                    timed += usize::from(bursts.is_timing());
                    bursts.note_command(step.into());
                }
            }
            whole += usize::from(timed - before == commands);
        }
        (whole, timed as f64 / (commands * frames) as f64)
    }

    #[test]
    fn one_part_in_n_is_timed_and_most_of_it_in_whole_frames() {
        let (storm, waits_in_between) = ("k".repeat(100) + ".", format!("u{}d.", "k.".repeat(40)));
        for frame in ["ukd.", &storm, &waits_in_between, "ukd"] {
            let (whole, part) = run(frame, 100_000);
            assert!((0.045..0.056).contains(&part) && whole > 3_000, "{frame}: {whole}, {part}");
        }
    }
}
