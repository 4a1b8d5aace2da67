//! The stacks of a CPython interpreter, read from its memory by py-spy while it runs on.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use py_spy::config::LockingStrategy;
use py_spy::{Config, Frame, PythonSpy, StackTrace};
use rustc_hash::FxHashMap;

use super::places::Stack;
use crate::record::Nanos;
use crate::tracer::ownership::{file_name, is_python_machinery};

/// An interpreter cannot be found until it has started. The wait between tries doubles, within these bounds.
const RETRY_AFTER: [Nanos; 2] = [10_000_000, 2_000_000_000];
/// After this many tries, it is not a matter of time.
const FAIR_TRIES: u32 = 4;
/// How often a look may read the stacks.
const READINGS: usize = 5;

/// By the system's id of the thread.
type Stacks = FxHashMap<u32, Arc<[Frame]>>;

pub struct Interpreter {
    pid: u32,
    /// It is a library in a native program, which may never start it.
    pub is_hosted: bool,
    spy: Option<PythonSpy>,
    tries: u32,
    next_try: Nanos,
    /// Why the latest try failed.
    error: String,
    /// The look that the stacks are from, and whether they could be read then.
    read: Option<(Nanos, bool)>,
    stacks: Stacks,
}

impl Interpreter {
    /// None unless the process has an interpreter's code.
    pub fn find(pid: u32) -> Option<Self> {
        let executable = std::fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        let is_hosted = !(file_name(&executable).starts_with("python") && is_python_machinery(&executable));
        if is_hosted {
            let maps = std::fs::read(format!("/proc/{pid}/maps")).ok()?;
            String::from_utf8_lossy(&maps).find("/libpython3")?;
        }
        let (error, stacks) = Default::default();
        Some(Self { pid, is_hosted, spy: None, tries: 0, next_try: 0, error, read: None, stacks })
    }

    /// Why the interpreter cannot be read, once that is clear.
    pub fn failure(&self) -> Option<&str> {
        (self.spy.is_none() && self.tries >= FAIR_TRIES).then_some(&self.error)
    }

    /// None if the thread had no Python frames at the latest reading.
    pub fn stack_of(&self, tid: u32) -> Option<Stack> {
        self.stacks.get(&tid).cloned().map(Stack::Python)
    }

    pub fn forget_reading(&mut self) {
        self.read = None;
    }

    /// Reads all threads' stacks, once for the look that began at `now`.
    ///
    /// A stack that changes while it is read gives an error, or breaks off above its bottom frame. That happens
    /// most on lines that make many short calls, which would get too few samples if the look were dropped. So it
    /// is read again at once, when the thread is most likely still on that line.
    pub fn read(&mut self, now: Nanos, memory: Option<&File>, is_thread: &dyn Fn(u32) -> bool) -> bool {
        if let Some((_, was_read)) = self.read.filter(|&(at, _)| at == now) {
            return was_read;
        }
        if self.spy.is_none() && now >= self.next_try {
            self.attach(now);
        }
        let mut latest = None;
        for _ in 0..READINGS {
            let Some(stacks) = self.read_once(memory, is_thread) else { continue };
            let is_whole = stacks.iter().all(|(tid, frames)| {
                self.stacks.get(tid).is_none_or(|before| bottom(before) == bottom(frames))
            });
            latest = Some(stacks);
            if is_whole {
                break;
            }
        }
        self.read = Some((now, latest.is_some()));
        let Some(stacks) = latest else { return false };
        self.stacks = stacks;
        true
    }

    fn read_once(&mut self, memory: Option<&File>, is_thread: &dyn Fn(u32) -> bool) -> Option<Stacks> {
        let traces = self.spy.as_mut()?.get_stack_traces().ok()?;
        let (is_alone, mut stacks) = (traces.len() == 1 && !self.is_hosted, Stacks::default());
        for trace in traces.into_iter().filter(|trace| !trace.frames.is_empty()) {
            if let Some(tid) = thread_of(&trace, memory, is_thread).or(is_alone.then_some(self.pid)) {
                stacks.insert(tid, trace.frames.into());
            }
        }
        Some(stacks)
    }

    fn attach(&mut self, now: Nanos) {
        let config = Config {
            blocking: LockingStrategy::NonBlocking,
            full_filenames: true,
            collect_thread_names: false,
            ..Config::default()
        };
        match PythonSpy::new(self.pid as i32, &config) {
            Ok(spy) => self.spy = Some(spy),
            Err(error) => self.error = error.root_cause().to_string(),
        }
        let [least, most] = RETRY_AFTER;
        self.next_try = now + (least << self.tries.min(16)).min(most);
        self.tries += 1;
    }
}

fn bottom(frames: &[Frame]) -> Option<(&str, &str)> {
    frames.last().map(|frame| (&*frame.filename, &*frame.name))
}

/// The system's id for a Python thread. Before 3.11 the interpreter has only the `pthread_t`. That is the
/// address of the C library's record of the thread, which holds the id at a place that varies by version.
fn thread_of(trace: &StackTrace, memory: Option<&File>, is_thread: &dyn Fn(u32) -> bool) -> Option<u32> {
    if let Some(tid) = trace.os_thread_id.map(|tid| tid as u32).filter(|&tid| is_thread(tid)) {
        return Some(tid);
    }
    let mut record = [0; 1_024];
    let length = memory?.read_at(&mut record, trace.thread_id).ok()?;
    record[..length].as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).find(|&word| is_thread(word))
}
