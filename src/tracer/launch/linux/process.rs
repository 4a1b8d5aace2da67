//! The traced program as a child process: starting it, signalling it, and its exit status.

use std::ffi::c_int;
use std::io::ErrorKind;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use super::signals::Forwarding;
use crate::tracer::{Stop, Stopper, TraceError};

pub struct Process {
    child: Child,
    /// Becomes readable when the program ends. Kernels before 5.3 have none.
    ended: Option<OwnedFd>,
    /// Present if it shares our console. Otherwise it leads a process group of its own.
    signals: Option<Forwarding>,
}

impl Process {
    /// Here the command's environment loads the library, and signals go straight to the program.
    pub fn start(
        mut command: Command,
        shares_console: bool,
        _library: &Path,
        _stopper: &Stopper,
    ) -> Result<Self, TraceError> {
        if !shares_console {
            command.process_group(0);
        }
        // If our parent left SIGCHLD ignored, the system would discard the program's exit status.
        // SAFETY: the default disposition runs no code of ours, and we have no handler for it to replace.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        let child = command.spawn().map_err(|cause| TraceError::Start {
            program: command.get_program().display().to_string(),
            remedy: match cause.kind() {
                ErrorKind::NotFound => "Check its name; a program in the current folder needs `./` before it",
                _ => "Name an executable file, or a script's interpreter first, as in `python app.py`",
            },
            cause,
        })?;
        let signals = shares_console.then(|| Forwarding::start(child.id()));
        // SAFETY: the call touches no memory, and what it returns is a new descriptor or negative.
        let ended = unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, child.id(), 0) as c_int;
            (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor))
        };
        Ok(Self { child, ended, signals })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The exit status, if there is one within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Option<i32> {
        let mut ended = libc::pollfd {
            fd: self.ended.as_ref().map_or(-1, AsRawFd::as_raw_fd),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: `ended` is one valid entry. With a negative descriptor, this only sleeps.
        unsafe { libc::poll(&mut ended, 1, patience.as_millis() as c_int) };
        match self.child.try_wait() {
            Ok(None) => None,
            Ok(Some(status)) => status.code().or(status.signal().map(|signal| 128 + signal)),
            // Something else has reaped it, so its status is unknown.
            Err(_) => Some(125),
        }
    }

    /// Not to be called once `wait` has given the status.
    pub fn stop(&mut self, stop: Stop) {
        let signal = match stop {
            Stop::Interrupt => libc::SIGINT,
            Stop::Ask => libc::SIGTERM,
            Stop::Kill => libc::SIGKILL,
        };
        let pid = self.child.id();
        let targets = match self.signals {
            Some(_) => family_of(pid),
            None => vec![-(pid as i32)],
        };
        for target in targets {
            // SAFETY: `kill` touches no memory, and the id is still our child's because it has not been reaped.
            unsafe { libc::kill(target, signal) };
        }
    }
}

/// A process and all its descendants. One that shares our console shares our group, so that cannot be signalled.
fn family_of(pid: u32) -> Vec<i32> {
    let mut parents: Vec<(i32, i32)> = Vec::new();
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let parent = || {
            let status = std::fs::read(entry.path().join("status")).ok()?;
            String::from_utf8_lossy(&status)
                .lines()
                .find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
        };
        if let Some(id) = entry.file_name().to_str().and_then(|name| name.parse().ok()) {
            parents.extend(parent().map(|parent| (id, parent)));
        }
    }
    let mut family = vec![pid as i32];
    let mut next = 0;
    while let Some(&member) = family.get(next) {
        family.extend(parents.extract_if(.., |(_, parent)| *parent == member).map(|(child, _)| child));
        next += 1;
    }
    family
}
