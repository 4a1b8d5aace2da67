//! Reads the stacks of one process's threads, and says why where it cannot.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::activity::Sleeper;
use super::native::{Code, Probe, STACK_BYTES};
use super::places::Stack;
use super::python::Interpreter;
use super::thread::{Look, Role};
use crate::machine::procfs::kernel_setting;
use crate::record::Nanos;
use crate::tracer::ownership::Ownership;

/// How often a process that is not Python is asked again: it may load an interpreter at any time.
const ASK_AGAIN_AFTER: Nanos = 250_000_000;

/// Why some time has no line, and what to do about it.
pub enum Limit {
    /// A whole kind of line is missing, which the report says in any case.
    Refused(String),
    KernelUnseen,
    Crowded,
}

impl Limit {
    pub fn text(&self) -> &str {
        match self {
            Self::Refused(text) => text,
            Self::KernelUnseen => {
                "The time that native code runs in the system's kernel, for its calls and page faults, has no \
                 line. `sudo sysctl kernel.perf_event_paranoid=1` gives it one."
            }
            Self::Crowded => {
                "So many threads queue commands that only those which ran last are sampled. The host time of \
                 the others has no lines."
            }
        }
    }
}

pub enum PythonStack {
    Read(Stack),
    /// The thread may be Python's, but its stack cannot be had this time.
    Unread,
    NotPython,
}

pub struct Process {
    pid: u32,
    ownership: Ownership,
    executable: Option<PathBuf>,
    memory: Option<File>,
    code: Code,
    python: Option<Interpreter>,
    asked_for_python: Nanos,
    /// We have been allowed to look into it. If that stops, it is ending.
    pub is_readable: bool,
    /// None until a probe has been tried.
    can_be_probed: Option<bool>,
    is_refusal_noted: bool,
    /// Those that are yet to be reported.
    pub limits: Vec<Limit>,
    stack: Vec<u8>,
}

impl Process {
    pub fn new(pid: u32, ownership: Ownership) -> Self {
        let executable = executable_of(pid);
        Self {
            pid,
            code: Code::new(pid, executable.clone(), ownership.clone()),
            ownership,
            executable,
            memory: File::open(format!("/proc/{pid}/mem")).ok(),
            python: Interpreter::find(pid),
            asked_for_python: 0,
            is_readable: false,
            can_be_probed: None,
            is_refusal_noted: false,
            limits: Vec::new(),
            stack: Vec::new(),
        }
    }

    /// Whether the tracer's library is in the process with this id.
    pub fn is_traced(pid: u32) -> bool {
        let maps = std::fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
        String::from_utf8_lossy(&maps).contains("/clscope-trace-")
    }

    /// Whether it knows itself by another id than we do.
    pub fn has_ids_of_its_own(pid: u32) -> bool {
        let [ours, its] = ["self".into(), pid.to_string()]
            .map(|of: String| std::fs::read_link(format!("/proc/{of}/ns/pid")));
        ours.is_ok_and(|ours| its.is_ok_and(|its| its != ours))
    }

    /// Starts afresh if the process has become another program.
    pub fn refresh(&mut self, now: Nanos) {
        let executable = executable_of(self.pid);
        if executable.is_some() && executable != self.executable {
            *self = Self::new(self.pid, self.ownership.clone());
        } else if self.python.is_none() && now >= self.asked_for_python + ASK_AGAIN_AFTER.min(now / 2) {
            (self.python, self.asked_for_python) = (Interpreter::find(self.pid), now);
        }
    }

    pub fn has_python_thread(&self, tid: u32) -> bool {
        self.python.as_ref().is_some_and(|python| python.stack_of(tid).is_some())
    }

    /// Threads share one reading in a look. But a sleeper's stack is kept for all of its sleep, so that must be
    /// read after it has been seen asleep.
    pub fn python_stack(&mut self, tid: u32, role: Role, is_asleep: bool, look: &Look) -> PythonStack {
        let Some(python) = &mut self.python else { return PythonStack::NotPython };
        let is_thread = |tid| look.meter.has_thread(self.pid, tid);
        if is_asleep {
            python.forget_reading();
        }
        if python.read(look.began, self.memory.as_ref(), &is_thread) {
            return match python.stack_of(tid) {
                Some(stack) => PythonStack::Read(stack),
                // Python's threads have no frames as they start and end, and a library's never have any.
                None if role == Role::Unknown || (tid == self.pid && !python.is_hosted) => {
                    PythonStack::Unread
                }
                None => PythonStack::NotPython,
            };
        }
        if !python.is_hosted
            && role == Role::Caller
            && !self.is_refusal_noted
            && let Some(cause) = python.failure()
        {
            self.is_refusal_noted = true;
            let text = format!("Python's lines cannot be sampled ({cause}).{}", ptrace_remedy());
            self.limits.push(Limit::Refused(text));
        }
        if python.is_hosted { PythonStack::NotPython } else { PythonStack::Unread }
    }

    pub fn native_stack(&mut self, sleeper: Sleeper, now: Nanos) -> Option<Stack> {
        self.stack.resize(STACK_BYTES, 0);
        let length = self.memory.as_ref()?.read_at(&mut self.stack, sleeper.stack_pointer).ok()?;
        self.code.of_sleeper(sleeper, &self.stack[..length], now)
    }

    /// The system would not say which call a thread is in.
    pub fn note_unreadable(&mut self, error: &io::Error) {
        if self.is_readable || self.is_refusal_noted || self.python.is_some() {
            return;
        }
        self.is_refusal_noted = true;
        let text =
            format!("The lines at which native code sleeps cannot be sampled ({error}).{}", ptrace_remedy());
        self.limits.push(Limit::Refused(text));
    }

    pub fn open_probe(&mut self, tid: u32, period: u32) -> Option<Probe> {
        if self.can_be_probed == Some(false) {
            return None;
        }
        let opened = Probe::open(tid, period);
        let limit = match &opened {
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => return None,
            _ if self.can_be_probed.is_some() => return opened.ok(),
            Ok(probe) if probe.sees_kernel() => None,
            Ok(_) => Some(Limit::KernelUnseen),
            Err(error) => Some(Limit::Refused(probe_refusal(error))),
        };
        self.limits.extend(limit);
        self.can_be_probed = Some(opened.is_ok());
        opened.ok()
    }

    /// The probe's next sample: its time on the monotonic clock, and its stack.
    pub fn next_probed(&mut self, probe: &mut Probe, now: Nanos) -> Option<(u64, Option<Stack>)> {
        self.code.next_probed(probe, now)
    }
}

fn executable_of(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/exe")).ok()
}

fn probe_refusal(error: &io::Error) -> String {
    let remedy = match (error.kind(), kernel_setting("perf_event_paranoid")) {
        (io::ErrorKind::PermissionDenied, Some(level @ 3..)) => {
            format!(
                " kernel.perf_event_paranoid is {level}: `sudo sysctl kernel.perf_event_paranoid=1` allows it."
            )
        }
        (io::ErrorKind::PermissionDenied, _) => {
            " A container or sandbox must allow perf events: for Docker, add `--cap-add PERFMON`.".into()
        }
        _ => String::new(),
    };
    format!("The lines of running native code cannot be sampled (perf events: {error}).{remedy}")
}

fn ptrace_remedy() -> String {
    match kernel_setting("yama/ptrace_scope") {
        Some(level @ 2..) => {
            format!(" kernel.yama.ptrace_scope is {level}, and must be at most 1 to read a child's memory.")
        }
        _ => String::new(),
    }
}
