//! Follows a tree of processes, and turns their counters into records.

use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

use super::faults;
use super::load::{Cores, Growing};
use super::procfs::{ProcFile, Schedule, Stat, numbers};
use crate::record::{HostRecord, Nanos, Span, Task, Usage, Watch};

/// The machine's load is counted too coarsely to be worth reading more often.
const LOAD_EVERY: Nanos = 35_000_000;
/// A thread that takes this many page faults between two readings counts as faulting, for this long.
const MANY_FAULTS: u64 = 16;
const FAULTING_FOR: Nanos = 100_000_000;

struct Thread {
    pid: u32,
    schedule_file: ProcFile,
    stat_file: ProcFile,
    /// Its counters at `read_at`.
    schedule: Schedule,
    stat: Stat,
    read_at: Nanos,
    faulting_until: Nanos,
}

struct Process {
    stat_file: ProcFile,
    cpu: Nanos,
}

pub struct Meter {
    root: u32,
    watch: Watch,
    is_announced: bool,
    threads: FxHashMap<u32, Thread>,
    processes: FxHashMap<u32, Process>,
    /// The threads that have been found since [`Meter::take_new_threads`], each after its process.
    new_threads: Option<Vec<(u32, u32)>>,
    faulting: Vec<u32>,
    /// `/proc/loadavg`, and the last two ids that it gave as the newest on the machine.
    newest_id: (ProcFile, [i64; 2]),
    read_at: Nanos,
    cores: Cores,
    load_due: Nanos,
    /// The CPU time of the processes that have ended, as last seen.
    ended_cpu: Nanos,
    own: Growing,
    clscope: (ProcFile, Growing),
}

impl Meter {
    /// Meters `root` and all that descend from it. `clscope` is the process that watches.
    pub fn new(root: u32, clscope: u32, now: Nanos) -> Self {
        let own_schedule = ProcFile::new("/proc/thread-self/schedstat".into()).schedule();
        let watch = Watch {
            fault_cost: faults::measure_cost(),
            page_bytes: faults::page_bytes() as u32,
            knows_waiting: own_schedule.is_some_and(|schedule| schedule.turns > 0),
            ..Watch::default()
        };
        let mut meter = Self {
            root,
            watch,
            is_announced: false,
            threads: FxHashMap::default(),
            processes: FxHashMap::default(),
            new_threads: Some(Vec::new()),
            faulting: Vec::new(),
            newest_id: (ProcFile::new("/proc/loadavg".into()), [0; 2]),
            read_at: now,
            cores: Cores::new(),
            load_due: now,
            ended_cpu: 0,
            own: Growing::default(),
            clscope: (ProcFile::new(format!("/proc/{clscope}/stat")), Growing::default()),
        };
        meter.add_process(root);
        meter
    }

    /// Meters this process, from now on.
    pub fn of_worker(now: Nanos) -> Self {
        let meter = Self::new(std::process::id(), std::os::unix::process::parent_id(), now);
        Self { new_threads: None, ..meter }
    }

    pub fn watch(&self) -> &Watch {
        &self.watch
    }

    /// For a process that belongs to the program, though it may not be found as a child.
    pub fn add_process(&mut self, pid: u32) {
        if let Entry::Vacant(place) = self.processes.entry(pid) {
            let stat_file = ProcFile::new(format!("/proc/{pid}/stat"));
            place.insert(Process { stat_file, cpu: 0 });
            self.newest_id.1 = [0; 2];
        }
    }

    pub fn has_process(&self, pid: u32) -> bool {
        self.processes.contains_key(&pid)
    }

    pub fn has_thread(&self, pid: u32, tid: u32) -> bool {
        self.threads.get(&tid).is_some_and(|thread| thread.pid == pid)
    }

    /// The core that a thread ran on or wanted at the last reading. None if it was asleep.
    pub fn core_of(&self, tid: u32) -> Option<usize> {
        self.threads.get(&tid).filter(|thread| thread.stat.is_runnable)?.stat.core
    }

    /// How many threads ran or wanted a core at the last reading.
    pub fn runnable_threads(&self) -> usize {
        self.threads.values().filter(|thread| thread.stat.is_runnable).count()
    }

    pub fn take_new_threads(&mut self) -> Vec<(u32, u32)> {
        self.new_threads.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Adds what has been used since the last reading. The cost follows the number of threads.
    pub fn read(&mut self, now: Nanos, records: &mut Vec<HostRecord>) {
        if !std::mem::replace(&mut self.is_announced, true) {
            records.push(HostRecord::Watch(self.watch.clone()));
        }
        if self.may_have_new_threads() {
            self.find_threads();
        }
        let knows_waiting = self.watch.knows_waiting;
        self.faulting.clear();
        self.threads.retain(|&tid, thread| {
            let is_there = thread.read(tid, now, knows_waiting, records).is_some();
            if is_there && thread.faulting_until > now {
                self.faulting.push(tid);
            }
            is_there
        });
        self.read_at = now;
        if now >= self.load_due {
            self.load_due = now + LOAD_EVERY;
            self.read_load(now, records);
        }
    }

    /// Reads only the threads that have been taking page faults. The more often that is done, the better the
    /// faults can be matched with what caused them.
    pub fn read_faulting(&mut self, now: Nanos, records: &mut Vec<HostRecord>) {
        for &tid in &self.faulting {
            if let Some(thread) = self.threads.get_mut(&tid) {
                thread.read(tid, now, self.watch.knows_waiting, records);
            }
        }
    }

    /// Whether any thread has been started on the machine lately. A thread gets its id a moment before it is
    /// listed, so each new id counts twice.
    fn may_have_new_threads(&mut self) -> bool {
        let (file, [before_last, last]) = &mut self.newest_id;
        let newest = file.read(&mut [0; 128]).ok().and_then(|text| numbers(text).last()).unwrap_or(0);
        let is_unchanged = newest != 0 && newest == *last && newest == *before_last;
        (*before_last, *last) = (*last, newest);
        !is_unchanged
    }

    fn find_threads(&mut self) {
        let mut pending: Vec<_> = self.processes.keys().copied().collect();
        while let Some(pid) = pending.pop() {
            for entry in std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
                let Some(tid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
                    continue;
                };
                if !self.threads.contains_key(&tid) {
                    self.threads.insert(tid, Thread::new(pid, tid, self.read_at));
                    if let Some(new_threads) = &mut self.new_threads {
                        new_threads.push((pid, tid));
                    }
                }
                let children = std::fs::read(entry.path().join("children")).unwrap_or_default();
                for child in numbers(&children).map(|child| child as u32) {
                    if !self.has_process(child) {
                        self.add_process(child);
                        pending.push(child);
                    }
                }
            }
        }
    }

    fn read_load(&mut self, now: Nanos, records: &mut Vec<HostRecord>) {
        let (mut living, mut waited_for) = (0, 0);
        self.processes.retain(|_, process| {
            let Some(stat) = process.stat_file.stat() else {
                self.ended_cpu += process.cpu;
                return false;
            };
            process.cpu = stat.user + stat.system;
            living += process.cpu;
            waited_for += stat.children;
            true
        });
        // Parents are told of children too brief for us to see, and we see those that outlive their parents.
        let own = self.own.growth(living + waited_for.max(self.ended_cpu));
        let (file, clscope) = &mut self.clscope;
        let clscope = clscope.growth(file.stat().map_or(0, |stat| stat.user + stat.system));
        if let Some(mut load) = self.cores.read(self.root, now) {
            (load.own, load.clscope) = (own, clscope);
            records.push(HostRecord::Load(load));
        }
    }
}

impl Thread {
    /// One that was started after `since`.
    fn new(pid: u32, tid: u32, since: Nanos) -> Self {
        Self {
            pid,
            schedule_file: ProcFile::of_thread(pid, tid, "schedstat"),
            stat_file: ProcFile::of_thread(pid, tid, "stat"),
            schedule: Schedule::default(),
            stat: Stat::default(),
            read_at: since,
            faulting_until: 0,
        }
    }

    /// None if it is gone.
    fn read(
        &mut self,
        tid: u32,
        now: Nanos,
        has_schedule: bool,
        records: &mut Vec<HostRecord>,
    ) -> Option<()> {
        let span = Span::new(std::mem::replace(&mut self.read_at, now), now);
        let schedule = if has_schedule { Some(self.schedule_file.schedule()?) } else { None };
        // A running thread's schedule can stand still for a few milliseconds while it takes faults.
        if schedule == Some(self.schedule) && !self.stat.is_runnable {
            return Some(());
        }
        let stat = self.stat_file.stat()?;
        let schedule = schedule.unwrap_or(Schedule { cpu: stat.user + stat.system, ..Schedule::default() });
        if stat.name != self.stat.name {
            records.push(HostRecord::Task(Task { pid: self.pid, tid, name: stat.name.clone() }));
        }
        let usage = Usage {
            tid,
            span,
            cpu: schedule.cpu - self.schedule.cpu,
            system: stat.system - self.stat.system,
            waiting: schedule.waiting - self.schedule.waiting,
            faults: (stat.faults - self.stat.faults).max(0) as u64,
        };
        if usage.faults >= MANY_FAULTS {
            self.faulting_until = now + FAULTING_FOR;
        }
        if usage != (Usage { tid, span, ..Usage::default() }) {
            records.push(HostRecord::Usage(usage));
        }
        (self.schedule, self.stat) = (schedule, stat);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_childs_page_faults_and_its_children_are_found() {
        let script = "cat; exit";
        let mut child = Command::new("sh").args(["-c", script]).stdin(Stdio::piped()).spawn().unwrap();
        let (mut meter, mut records) = (Meter::new(child.id(), std::process::id(), 0), Vec::new());
        let lists_children =
            std::path::Path::new(&format!("/proc/{0}/task/{0}/children", child.id())).exists();
        let wanted = if lists_children { "cat" } else { "sh" };
        let is_wanted = |record: &HostRecord| matches!(record, HostRecord::Task(task) if task.name == wanted);
        for round in 1..6_000 {
            meter.read(round * LOAD_EVERY, &mut records);
            if records.iter().any(is_wanted) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        child.wait().unwrap();

        assert!(records.iter().any(is_wanted), "{records:?}");
        let has_faults =
            records.iter().any(|record| matches!(record, HostRecord::Usage(it) if it.faults > 0));
        assert_eq!(has_faults, meter.watch.fault_cost.is_some());
    }
}
