//! Traces another program: the library that is loaded into it, and the launcher that listens.
//!
//! `library/` is a crate of its own, which `build.rs` compiles and this one embeds. It writes what it sees to
//! shared memory, as `protocol/` lays down. `launch/` starts the program and listens, and `translate/` turns
//! what it hears into a record stream. `remote/` has all that done on another machine.

#[cfg(can_trace)]
#[cfg_attr(windows, path = "host/unsampled.rs")]
mod host;
#[cfg(can_trace)]
mod launch;
pub mod lift_files;
#[cfg(can_trace)]
mod ownership;
// Each side has a use for only a part of it.
#[allow(dead_code)]
pub mod picture_request;
#[cfg(can_trace)]
mod protocol;
pub mod remote;
#[cfg(can_trace)]
mod translate;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use std::process::Stdio;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, PoisonError};

use crate::picture::Hints;
use crate::record::{CommandId, Fix, Nanos, SiteId};

/// A program to trace. No OpenCL driver is loaded into the process that starts it.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The program and its arguments. No shell reads them.
    pub command: Vec<OsString>,
    /// The machine to run it on, as ssh knows it. The paths here are then its paths, but for those of fixes.
    pub host: Option<String>,
    pub folder: Option<PathBuf>,
    /// Added to this process's environment.
    pub environment: Vec<(OsString, OsString)>,
    /// Leaves queues and events alone, and so gets no device times.
    pub host_only: bool,
    /// Takes device times in bursts, for one part in this many of the run.
    pub time_every: Option<u32>,
    pub without_sites: bool,
    /// Files and folders whose code counts as the user's own, though it is installed.
    pub own: Vec<PathBuf>,
    /// Leaves out the samples of what the host's threads are doing.
    pub without_sampling: bool,
    pub console: Console,
    pub fixes: Vec<Fix>,
    /// Tracks the program's objects even without a fix, so that one can be switched on while it runs.
    pub may_fix_later: bool,
    /// Hashes every byte that reaches the host, and keeps those bytes and the program's stdout in this folder.
    pub check_output_in: Option<PathBuf>,
    pub lift: Option<LiftRequest>,
    /// The first request for pictures. Later ones are answered only if there is one, which may be empty.
    pub pictures: Option<picture_request::Request>,
}

/// The answer to one pick of a request for pictures.
#[derive(Debug)]
pub struct Snapshot {
    pub request: u32,
    pub pick: usize,
    pub site: Option<SiteId>,
    /// Or why there are none.
    pub bytes: Result<Vec<u8>, String>,
    pub hints: Hints,
    /// How long the program was held up by the copy.
    pub cost: Nanos,
}

/// Asks for a launch to be left in an empty folder, as [`lift_files`] says. The first process to reach it answers.
#[derive(Clone, Debug)]
pub struct LiftRequest {
    pub kernel: String,
    /// Counts that kernel's launches in a process from 1, and from when the request is made.
    pub launch: u64,
    pub folder: PathBuf,
}

/// Where the program's stdout goes in the folder of [`Launch::check_output_in`].
pub const STDOUT_FILE: &str = "stdout";

/// Bytes that a command has brought to the host.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Read {
    pub command: CommandId,
    pub hash: u64,
    /// The process id that names the file which has them, and their place there.
    pub kept: Option<(u32, u64)>,
    /// How many bytes each number has, if a kernel is known to have written them as floats.
    pub float_bytes: Option<u8>,
}

/// Where the program's input and output go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Console {
    /// It shares ours, and gets the signals that are sent to us.
    #[default]
    Shared,
    /// Like `Shared`, but its stdout goes to our stderr.
    StdoutToStderr,
    /// It has no input, and what it prints comes as [`TraceEvent::Output`].
    Captured,
}

#[derive(Debug)]
pub enum TraceEvent {
    /// Whole records, as a capture holds them.
    Stream(Vec<u8>),
    /// A line of stdout or stderr, without its ending.
    Output(String),
    /// With [`Launch::check_output_in`], all the reads in the order of their commands, once the program has ended.
    Reads(Vec<Read>),
    Picture(Box<Snapshot>),
    /// The program's exit status, or on Linux 128 + the signal that ended it. Nothing follows.
    Exited(i32),
    /// The trace could not be started or finished on another machine. Nothing follows.
    Failed(TraceError),
}

/// A running trace. If it is dropped, the program runs on unrecorded.
pub struct Trace {
    /// Holds a few seconds' worth. If it is read too slowly, records are lost and counted.
    pub events: Receiver<TraceEvent>,
    pub stopper: Stopper,
    pub switches: Switches,
}

/// Reaches into a running program, which must have been started with a fix or [`Launch::may_fix_later`].
#[derive(Clone, Debug, Default)]
pub struct Switches(Arc<Mutex<Requests>>);

#[derive(Debug, Default)]
struct Requests {
    fixes: Option<Vec<Fix>>,
    lift: Option<LiftRequest>,
    pictures: Option<picture_request::Request>,
}

impl Switches {
    pub fn set(&self, fixes: Vec<Fix>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).fixes = Some(fixes);
    }

    #[cfg(feature = "gui")]
    pub fn lift(&self, request: LiftRequest) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).lift = Some(request);
    }

    /// Takes the place of the request before, answered or not.
    pub fn ask_for_pictures(&self, request: picture_request::Request) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pictures = Some(request);
    }

    fn take(&self) -> Requests {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Stopper(Arc<Mutex<Option<Stop>>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
enum Stop {
    Interrupt,
    Ask,
    Kill,
}

impl Stopper {
    /// Asks the program to end (SIGTERM). It is killed if asked again, or if it still runs 3 seconds later.
    pub fn stop(&self) {
        self.request(Stop::Ask);
    }

    /// Like `stop`, but as Ctrl-C does (SIGINT).
    pub fn interrupt(&self) {
        self.request(Stop::Interrupt);
    }

    fn request(&self, stop: Stop) {
        let mut wish = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *wish = Some(if wish.is_some() { Stop::Kill } else { stop });
    }

    fn wish(&self) -> Option<Stop> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TraceError {
    #[cfg(not(can_trace))]
    #[error(
        "tracing works only on Linux with glibc and on Windows for x86-64. Trace on such a machine, with \
         `--on HOST`, or with `--capture FILE` there"
    )]
    Unsupported,
    #[error("there is no program to trace: give its command, such as `python app.py`")]
    NoCommand,
    #[error("there is no folder {} to run the program in", .0.display())]
    NoFolder(PathBuf),
    #[error(
        "--own names {}, which does not exist: give the folder of a package, or a shared library",
        .0.display()
    )]
    NoOwnPath(PathBuf),
    #[error("cannot read {}, which `{fix}` names: {cause}", file.display())]
    NoSource { fix: String, file: PathBuf, cause: io::Error },
    #[error("`{0}` and `{1}` cannot both hold: give one of them")]
    Clash(Fix, Fix),
    #[error("cannot start `{program}`: {cause}. {remedy}")]
    Start { program: String, cause: io::Error, remedy: &'static str },
    #[cfg(windows)]
    #[error(
        "`{0}` is a 32-bit program, and the tracer enters only 64-bit ones. Build it for x64 (in C#, without \
         \"Prefer 32-bit\"). If it only starts another program, as `py` does, name that one"
    )]
    Is32Bit(String),
    #[cfg(windows)]
    #[error("cannot enter `{program}`: {cause}. It may be a protected program or built for ARM, or security software may have to be told to allow {}", library.display())]
    Closed { program: String, cause: io::Error, library: PathBuf },
    #[error("cannot run ssh: {0}. Install OpenSSH's client")]
    NoSsh(io::Error),
    #[error("cannot trace on {host}: {why}")]
    Remote { host: String, why: String },
    #[error(
        "the program runs on {0}, and experiments and lifting work only on its own machine: run `clscope \
         whatif` or `clscope lift` there"
    )]
    OnlyThere(String),
    #[error(
        "cannot set up the tracer's files: {0}. Point TMPDIR (TMP on Windows) at a folder that can be written to"
    )]
    Files(#[from] io::Error),
}

/// To be called last, with the program's exit status. If Ctrl-C ended the program, this may end us likewise, so
/// that a shell's loop of traces ends too.
pub fn repeat_interrupt(_exit_status: i32) {
    #[cfg(can_trace)]
    launch::repeat_interrupt(_exit_status);
}

pub fn check_fix(fix: &Fix) -> Result<(), TraceError> {
    if let Fix::Source { file, .. } = fix
        && let Err(cause) = std::fs::read(file)
    {
        return Err(TraceError::NoSource { fix: fix.to_string(), file: file.clone(), cause });
    }
    Ok(())
}

impl Launch {
    /// The value that the program will find in a variable of its environment.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let given = self.environment.iter().rfind(|(key, _)| key == name);
        given.map(|(_, value)| value.clone()).or_else(|| std::env::var_os(name))
    }

    /// The file that the command names, if there is one.
    pub fn program_file(&self) -> Option<PathBuf> {
        let folder = std::path::absolute(self.folder.as_deref().unwrap_or(".".as_ref())).ok()?;
        let mut search: Vec<_> = std::env::split_paths(&self.variable("PATH").unwrap_or_default()).collect();
        if cfg!(windows) {
            search.insert(0, folder.clone());
        }
        which::which_in(self.command.first()?, std::env::join_paths(search).ok(), folder).ok()
    }

    /// One part in how many gets device times, if some do and some do not.
    fn bursts(&self) -> Option<u32> {
        self.time_every.filter(|&every| every > 1 && !self.host_only)
    }

    pub fn start(&self) -> Result<Trace, TraceError> {
        self.start_with(None)
    }

    /// `pipes` are the program's input, output and errors, in place of the console.
    fn start_with(&self, _pipes: Option<[Stdio; 3]>) -> Result<Trace, TraceError> {
        if self.command.is_empty() {
            return Err(TraceError::NoCommand);
        }
        for (n, fix) in self.fixes.iter().enumerate() {
            check_fix(fix)?;
            if let Some(other) = self.fixes[..n].iter().find(|other| *other != fix && other.clashes_with(fix))
            {
                return Err(TraceError::Clash(other.clone(), fix.clone()));
            }
        }
        if let Some(host) = &self.host {
            return remote::start(self, host);
        }
        if let Some(folder) = self.folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(TraceError::NoFolder(folder.clone()));
        }
        if let Some(path) = self.own.iter().find(|path| !path.exists()) {
            return Err(TraceError::NoOwnPath(path.clone()));
        }
        #[cfg(can_trace)]
        return launch::start(self, _pipes);
        #[cfg(not(can_trace))]
        Err(TraceError::Unsupported)
    }
}
