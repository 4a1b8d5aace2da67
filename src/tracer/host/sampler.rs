//! The sampler's loop, and which threads it looks at.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::Readings;
use super::cores::Cores;
use super::pace::{self, Clock, Pace};
use super::process::{Limit, Process};
use super::thread::{Look, Role, Thread};
use crate::machine::Meter;
use crate::record::{HostRecord, Nanos, Watch};
use crate::tracer::ownership::Ownership;

/// No more threads are sampled at once. All are metered.
const MOST_THREADS: usize = 64;
const IN_NAMESPACE: &str = "The host's lines cannot be sampled in a process that has a namespace of its own, as in \
                            a container. Run `clscope trace` inside it.";

pub struct Sampler {
    clock: Clock,
    pace: Pace,
    cores: Cores,
    meter: Meter,
    /// None if lines are not wanted.
    ownership: Option<Ownership>,
    threads: BTreeMap<u32, Thread>,
    processes: FxHashMap<u32, Process>,
    watch: Watch,
    report: Readings,
}

impl Sampler {
    pub fn new(root: u32, origin: u64, ownership: Option<Ownership>) -> Self {
        let meter = Meter::new(root, std::process::id(), 0);
        let cores = Cores::new();
        Self {
            clock: Clock { origin },
            pace: Pace::new(cores.count),
            cores,
            watch: meter.watch().clone(),
            meter,
            ownership,
            threads: BTreeMap::new(),
            processes: FxHashMap::default(),
            report: Readings::default(),
        }
    }

    /// Runs until the sender of `callers` is dropped.
    pub fn run(mut self, callers: &Receiver<(u32, u32)>, outbox: &Sender<Readings>) {
        let (mut look_due, mut round_due, mut looked_at) = (0, 0, self.clock.now());
        let mut cpu = pace::cpu_time();
        loop {
            let due = if self.ownership.is_some() { look_due } else { round_due };
            match callers.recv_timeout(Duration::from_nanos((due - self.clock.now()).max(0) as u64)) {
                Ok((pid, tid)) => {
                    self.add_caller(pid, tid);
                    continue;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            let now = self.clock.now();
            // A look that comes very late says little about all the time since the last.
            self.look(now, (now - looked_at).min(2 * self.pace.period(now)));
            let had_spare_core = self.cores.has_spare();
            let is_round = now >= round_due;
            if !is_round {
                self.meter.read_faulting(self.clock.now(), &mut self.report.records);
            }
            let before = std::mem::replace(&mut cpu, pace::cpu_time());
            (looked_at, look_due) = (now, now + self.pace.next_look(now, cpu - before, had_spare_core));
            if is_round {
                self.round();
                outbox.send(std::mem::take(&mut self.report)).ok();
                let before = std::mem::replace(&mut cpu, pace::cpu_time());
                round_due = now + self.pace.next_round(cpu - before);
            }
        }
        for thread in self.threads.values_mut() {
            thread.hand_over(Nanos::MAX, &mut self.report);
        }
        outbox.send(self.report).ok();
    }

    fn look(&mut self, now: Nanos, weight: Nanos) {
        let look = Look { clock: self.clock, began: now, weight: weight as u32, meter: &self.meter };
        self.threads.retain(|_, thread| {
            let Some(process) = self.processes.get_mut(&thread.pid) else { return false };
            let is_kept = thread.look(process, &look);
            if !is_kept {
                thread.hand_over(Nanos::MAX, &mut self.report);
            }
            is_kept
        });
    }

    /// Reads all threads' counters, takes on new threads, and reports.
    fn round(&mut self) {
        let now = self.clock.now();
        self.meter.read(now, &mut self.report.records);
        for (pid, tid) in self.meter.take_new_threads() {
            if self.threads.len() < MOST_THREADS {
                self.add(pid, tid, if pid == tid { Role::Own } else { Role::Unknown });
            }
        }
        self.processes.retain(|&pid, _| self.threads.values().any(|thread| thread.pid == pid));
        for process in self.processes.values_mut() {
            process.refresh(now);
        }
        self.cores.note_runnable(self.meter.runnable_threads());
        self.cores.avoid(self.threads.keys().filter_map(|&tid| self.meter.core_of(tid)).collect());
        let mut limits = Vec::new();
        for thread in self.threads.values_mut() {
            thread.hand_over(now, &mut self.report);
            // What cannot be done with a helper, such as a driver's linker, is not worth a word.
            if let Some(process) = self.processes.get_mut(&thread.pid).filter(|_| thread.role == Role::Caller)
            {
                limits.append(&mut process.limits);
            }
        }
        for limit in limits {
            self.state_limit(limit);
        }
    }

    fn state_limit(&mut self, limit: Limit) {
        let text = limit.text().to_owned();
        if self.watch.limits.contains(&text) {
            return;
        }
        match limit {
            Limit::Refused(text) => self.report.refusals.push((self.clock.now(), text)),
            Limit::KernelUnseen => self.watch.probes_miss_kernel = true,
            Limit::Crowded => {}
        }
        self.watch.limits.push(text);
        self.report.records.push(HostRecord::Watch(self.watch.clone()));
    }

    fn add(&mut self, pid: u32, tid: u32, role: Role) {
        let Some(ownership) = &self.ownership else { return };
        self.processes.entry(pid).or_insert_with(|| Process::new(pid, ownership.clone()));
        let has_schedule = self.watch.knows_waiting;
        let thread = self.threads.entry(tid).or_insert_with(|| Thread::new(pid, tid, has_schedule));
        thread.role = thread.role.max(role);
    }

    fn add_caller(&mut self, pid: u32, tid: u32) {
        // In a namespace of its own, a process gives ids that mean others here.
        if !self.meter.has_process(pid) && !Process::is_traced(pid) {
            if self.ownership.is_some() && self.processes.keys().any(|&pid| Process::has_ids_of_its_own(pid))
            {
                self.state_limit(Limit::Refused(IN_NAMESPACE.into()));
            }
            return;
        }
        self.meter.add_process(pid);
        if self.threads.len() >= MOST_THREADS && !self.threads.contains_key(&tid) {
            let idlest = self.threads.iter().min_by_key(|(_, thread)| (thread.role, thread.ran_at));
            if let Some(mut thread) = idlest.map(|(&tid, _)| tid).and_then(|tid| self.threads.remove(&tid)) {
                thread.hand_over(Nanos::MAX, &mut self.report);
                if thread.role == Role::Caller {
                    self.state_limit(Limit::Crowded);
                }
            }
        }
        self.add(pid, tid, Role::Caller);
    }
}
