//! Watches the traced program from outside: where its threads are, and what they use.
//!
//! A thread of the launcher looks at the program's threads about every millisecond. `/proc` says whether each
//! runs or sleeps, and gives a sleeper's stack. A running thread's stack comes from a perf event, and Python's
//! from the interpreter's memory. No thread is ever stopped or sent a signal, since either can make a system
//! call fail. Stacks are named on the listener's thread, so that reading debug information delays no sample.

mod activity;
mod cores;
mod held;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod native;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "native/elsewhere.rs"]
mod native;
mod pace;
mod places;
mod process;
mod python;
mod sampler;
mod thread;

use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use super::Launch;
use super::ownership::Ownership;
use crate::record::{Encoder, HostRecord, Level, Nanos, Note, Sample};
use places::{Places, Stack};
use sampler::Sampler;

/// What the sampler has found since its last report.
#[derive(Default)]
struct Readings {
    records: Vec<HostRecord>,
    /// Their places are yet to be named.
    samples: Vec<(Sample, Option<Stack>)>,
    /// What it cannot do on this system, and how to allow it.
    refusals: Vec<(Nanos, String)>,
}

pub struct HostWatch {
    /// Takes the process and thread ids of callers. The sampler ends when this is dropped.
    callers: Sender<(u32, u32)>,
    reports: Receiver<Readings>,
    sampler: JoinHandle<()>,
    places: Places,
}

impl HostWatch {
    /// `origin` is the monotonic clock's reading when the recording began.
    pub fn start(launch: &Launch, pid: u32, origin: u64) -> io::Result<Self> {
        let ((callers, new_callers), (outbox, reports)) = (channel(), channel());
        let ownership = Ownership::new(&launch.own);
        let for_lines = (!launch.without_sites).then(|| ownership.clone());
        let is_wanted = !launch.without_sampling;
        let sample = move || {
            if is_wanted {
                Sampler::new(pid, origin, for_lines).run(&new_callers, &outbox);
            }
        };
        let sampler = std::thread::Builder::new().name("sampler".into()).spawn(sample)?;
        Ok(Self { callers, reports, sampler, places: Places::new(ownership) })
    }

    /// Says that a thread queues commands, so that it is sampled whoever's code it runs.
    pub fn follow(&self, pid: u32, tid: u64) {
        self.callers.send((pid, tid as u32)).ok();
    }

    /// Writes what has been found since the last call.
    pub fn write(&mut self, encoder: &mut Encoder) {
        write(&self.reports, &mut self.places, encoder);
    }

    /// Writes the rest, once the program has ended.
    pub fn finish(mut self, at: Nanos, encoder: &mut Encoder) {
        drop(self.callers);
        let has_failed = self.sampler.join().is_err();
        write(&self.reports, &mut self.places, encoder);
        if has_failed {
            let text = "The sampler failed, so some of the host's time has no lines.".into();
            encoder.note(&Note { at, level: Level::Warning, text });
        }
    }
}

fn write(reports: &Receiver<Readings>, places: &mut Places, encoder: &mut Encoder) {
    for report in reports.try_iter() {
        for record in &report.records {
            encoder.host(record);
        }
        for (mut sample, stack) in report.samples {
            sample.place = stack.and_then(|stack| places.of(&stack, encoder));
            encoder.host(&HostRecord::Sample(sample));
        }
        for (at, text) in report.refusals {
            encoder.note(&Note { at, level: Level::Info, text });
        }
    }
}
