//! Looks at one thread.

use super::Readings;
use super::activity::Sleeper;
use super::held::Held;
use super::native::Probe;
use super::pace::{Clock, probe_period};
use super::places::Stack;
use super::process::{Process, PythonStack};
use crate::machine::Meter;
use crate::machine::procfs::{ProcFile, Schedule};
use crate::record::{Nanos, Sample, State};

/// A thread that shows none of the program's own code in this many looks is a driver's or a library's.
const TRIAL_LOOKS: u32 = 8;
/// When a thread has been asleep for this long, its samples are joined, up to `JOINED_WEIGHT` each.
const LONG_ASLEEP: Nanos = 200_000_000;
const JOINED_WEIGHT: u32 = 20_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Unknown,
    /// It runs the program's own code.
    Own,
    /// It queues commands.
    Caller,
}

/// One look at all threads.
pub struct Look<'a> {
    pub clock: Clock,
    pub began: Nanos,
    /// The time that it stands for.
    pub weight: u32,
    pub meter: &'a Meter,
}

pub struct Thread {
    pub pid: u32,
    tid: u32,
    pub role: Role,
    /// When it was last known to have run.
    pub ran_at: Nanos,
    looks: u32,
    /// None if the system keeps no such figures.
    schedule_file: Option<ProcFile>,
    call_file: ProcFile,
    stat_file: ProcFile,
    schedule: Option<Schedule>,
    /// Why and where it sleeps, which holds until it is next given a core.
    asleep: Option<(State, Option<Stack>)>,
    probe: Option<Probe>,
    samples: Held,
}

/// What the system says of a thread.
enum Activity {
    Runnable,
    /// With the details, unless they are refused.
    Asleep(Option<Sleeper>),
}

impl Thread {
    pub fn new(pid: u32, tid: u32, has_schedule: bool) -> Self {
        Self {
            pid,
            tid,
            role: Role::Unknown,
            ran_at: 0,
            looks: 0,
            schedule_file: has_schedule.then(|| ProcFile::of_thread(pid, tid, "schedstat")),
            call_file: ProcFile::of_thread(pid, tid, "syscall"),
            stat_file: ProcFile::of_thread(pid, tid, "stat"),
            schedule: None,
            asleep: None,
            probe: None,
            samples: Held::default(),
        }
    }

    /// Takes a sample. False if the thread is gone, or not worth more.
    pub fn look(&mut self, process: &mut Process, look: &Look) -> bool {
        self.looks = self.looks.saturating_add(1);
        self.sample(process, look).is_some() && (self.role != Role::Unknown || self.looks < TRIAL_LOOKS)
    }

    /// Gives up the samples that can no longer change at the time `now`.
    pub fn hand_over(&mut self, now: Nanos, report: &mut Readings) {
        if self.role != Role::Unknown {
            self.samples.hand_over(now, &mut report.samples);
        }
    }

    /// None if the thread is gone.
    fn sample(&mut self, process: &mut Process, look: &Look) -> Option<()> {
        self.take_probes(process, look);
        let before = self.schedule;
        let has_run = self.read_schedule()?;
        if let Some((state, stack)) = self.asleep.clone().filter(|_| !has_run) {
            self.sleep_on(state, stack, look);
            return Some(());
        }
        (self.asleep, self.ran_at) = (None, look.began);

        let (activity, at) = (self.activity(process)?, look.clock.now());
        if let Some((before, after)) = before.zip(self.schedule) {
            self.samples.mark_waiting(after.waiting - before.waiting, at - Nanos::from(look.weight));
        }
        let sample = Sample { tid: self.tid, at, weight: look.weight, state: State::Running, place: None };
        match activity {
            Activity::Runnable => self.sample_running(sample, process, look),
            Activity::Asleep(sleeper) => self.sample_asleep(sample, sleeper, process, look),
        }
    }

    fn sample_running(&mut self, sample: Sample, process: &mut Process, look: &Look) -> Option<()> {
        self.push(sample, None);
        match process.python_stack(self.tid, self.role, false, look) {
            // Reading Python's stacks takes a while, so they make a sample of their own, of a later moment.
            PythonStack::Read(stack) => {
                if let Activity::Runnable = self.activity(process)? {
                    self.push(Sample { at: look.clock.now(), state: State::Probed, ..sample }, Some(stack));
                }
            }
            PythonStack::NotPython if self.probe.is_none() => {
                self.probe = process.open_probe(self.tid, probe_period(sample.at));
            }
            _ => {}
        }
        Some(())
    }

    fn sample_asleep(
        &mut self,
        sample: Sample,
        sleeper: Option<Sleeper>,
        process: &mut Process,
        look: &Look,
    ) -> Option<()> {
        let state = sleeper.map_or(State::Blocked, |sleeper| sleeper.state(self.pid));
        let (mut stack, is_final) = match process.python_stack(self.tid, self.role, true, look) {
            PythonStack::Read(stack) => (Some(stack), true),
            PythonStack::Unread => (None, false),
            PythonStack::NotPython => (sleeper.and_then(|it| process.native_stack(it, sample.at)), true),
        };
        if !self.read_schedule()? {
            self.asleep = is_final.then(|| (state, stack.clone()));
        } else if self.schedule.is_some() {
            // It moved while its stack was being read.
            stack = None;
        }
        self.push(Sample { state, ..sample }, stack);
        Some(())
    }

    /// Whether it may have been given a core since the last reading. None if it is gone.
    fn read_schedule(&mut self) -> Option<bool> {
        let Some(file) = &mut self.schedule_file else { return Some(true) };
        let schedule = file.schedule()?;
        Some(self.schedule.replace(schedule).is_none_or(|before| before.turns != schedule.turns))
    }

    fn activity(&mut self, process: &mut Process) -> Option<Activity> {
        let mut buffer = [0; 256];
        match self.call_file.read(&mut buffer) {
            Ok(text) => {
                process.is_readable = true;
                Some(Sleeper::parse(text).map_or(Activity::Runnable, |it| Activity::Asleep(Some(it))))
            }
            Err(error) => {
                let is_runnable = self.stat_file.stat()?.is_runnable;
                process.note_unreadable(&error);
                Some(if is_runnable { Activity::Runnable } else { Activity::Asleep(None) })
            }
        }
    }

    fn take_probes(&mut self, process: &mut Process, look: &Look) {
        let Some(mut probe) = self.probe.take() else { return };
        let weight = probe.period();
        while let Some((time, stack)) = process.next_probed(&mut probe, look.began) {
            let at = look.clock.time(time);
            self.push(Sample { tid: self.tid, at, weight, state: State::Probed, place: None }, stack);
        }
        // A script's interpreter may have taken the place of a shell.
        if weight == probe_period(look.began) && !process.has_python_thread(self.tid) {
            self.probe = Some(probe);
        }
    }

    fn sleep_on(&mut self, state: State, stack: Option<Stack>, look: &Look) {
        match self.samples.last() {
            Some(last) if look.began - self.ran_at > LONG_ASLEEP && last.weight < JOINED_WEIGHT => {
                last.weight += look.weight;
            }
            _ => {
                let at = look.clock.now();
                self.push(Sample { tid: self.tid, at, weight: look.weight, state, place: None }, stack);
            }
        }
    }

    fn push(&mut self, sample: Sample, stack: Option<Stack>) {
        if self.role == Role::Unknown && stack.as_ref().is_some_and(Stack::may_be_own) {
            self.role = Role::Own;
        }
        self.samples.push(sample, stack, self.schedule.map_or(0, |schedule| schedule.cpu));
    }
}
