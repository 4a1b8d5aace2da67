//! The traced program as a child process: starting it, signalling it, and its exit status.

use std::ffi::{OsString, c_int};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::output::Output;
use super::signals::Forwarding;
use crate::libraries;
use crate::record::Fix;
use crate::tracer::protocol::layout::KEPT_BYTES_VARIABLE;
use crate::tracer::{Console, Launch, STDOUT_FILE, Stopper, TraceError};

const GRACE: Duration = Duration::from_secs(3);

pub struct Program {
    child: Child,
    /// Becomes readable when the program ends. Kernels before 5.3 have none.
    ended: Option<OwnedFd>,
    /// Present if the console is captured, and then the program leads a process group of its own.
    pub output: Option<Output>,
    stopper: Stopper,
    asked_to_stop: Option<Instant>,
    /// Present if it shares our console.
    _signals: Option<Forwarding>,
}

impl Program {
    pub fn start(
        launch: &Launch,
        environment: Vec<(&str, OsString)>,
        stopper: Stopper,
    ) -> Result<Self, TraceError> {
        let mut command = Command::new(&launch.command[0]);
        if launch.fixes.iter().any(Fix::needs_source) {
            command.envs(libraries::WITHOUT_BINARY_CACHES);
        }
        command.args(&launch.command[1..]).envs(launch.environment.iter().cloned()).envs(environment);
        if let Some(folder) = &launch.folder {
            command.current_dir(folder);
        }
        let mut output = None;
        match launch.console {
            Console::Shared => {}
            Console::StdoutToStderr => drop(command.stdout(io::stderr().as_fd().try_clone_to_owned()?)),
            Console::Captured => {
                let output = output.insert(Output::new()?);
                command
                    .stdin(Stdio::null())
                    .stdout(output.writer()?)
                    .stderr(output.writer()?)
                    .process_group(0);
            }
        }
        if let Some(folder) = &launch.check_output_in {
            command.env(KEPT_BYTES_VARIABLE, folder).stdout(File::create(folder.join(STDOUT_FILE))?);
        }
        // If our parent left SIGCHLD ignored, the system would discard the program's exit status.
        // SAFETY: the default disposition runs no code of ours, and we have no handler for it to replace.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        let child = command.spawn().map_err(|cause| TraceError::Start {
            program: launch.command[0].display().to_string(),
            remedy: match cause.kind() {
                ErrorKind::NotFound => "Check its name; a program in the current folder needs `./` before it",
                _ => "Name an executable file, or a script's interpreter first, as in `python app.py`",
            },
            cause,
        })?;
        let _signals = output.is_none().then(|| Forwarding::start(child.id()));
        // SAFETY: the call touches no memory, and what it returns is a new descriptor or negative.
        let ended = unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, child.id(), 0) as c_int;
            (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor))
        };
        Ok(Self { child, ended, output, stopper, asked_to_stop: None, _signals })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Acts on requests to stop, and returns the exit status if there is one within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Option<i32> {
        let mut ended = libc::pollfd {
            fd: self.ended.as_ref().map_or(-1, AsRawFd::as_raw_fd),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: `ended` is one valid entry. With a negative descriptor, this only sleeps.
        unsafe { libc::poll(&mut ended, 1, patience.as_millis() as c_int) };
        match self.child.try_wait() {
            Ok(None) => {}
            Ok(Some(status)) => return status.code().or(status.signal().map(|signal| 128 + signal)),
            // Something else has reaped it, so its status is unknown.
            Err(_) => return Some(125),
        }
        let signal = match (self.stopper.0.load(Ordering::Relaxed), self.asked_to_stop) {
            (0, _) => return None,
            (1, Some(since)) if since.elapsed() < GRACE => return None,
            (1, None) => libc::SIGTERM,
            _ => libc::SIGKILL,
        };
        self.asked_to_stop.get_or_insert_with(Instant::now);
        let pid = self.child.id() as i32;
        // SAFETY: `kill` touches no memory, and the id is still our child's because it has not been reaped.
        unsafe { libc::kill(if self.output.is_some() { -pid } else { pid }, signal) };
        None
    }
}
