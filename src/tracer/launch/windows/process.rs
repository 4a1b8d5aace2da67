//! The traced program as a child process: starting it with the library inside, ending it, and its exit status.
//!
//! It runs in a job, which its children join, so that all of them can be ended together. The job does not end with
//! us: if clscope dies, the program runs on.

use std::io::{self, ErrorKind};
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::ptr::null;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use object::ReadCache;
use object::pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR;
use object::read::pe::PeFile32;
use windows_sys::Win32::Foundation::{ERROR_ELEVATION_REQUIRED, STATUS_CONTROL_C_EXIT};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED, WaitForSingleObject};

use crate::tracer::protocol::windows::enter;
use crate::tracer::{Stop, Stopper, TraceError};

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    /// `Child` keeps the handle of its thread to itself, so `ResumeThread` is of no use.
    fn NtResumeProcess(process: RawHandle) -> i32;
}

/// How often Ctrl-C has been pressed and not yet been acted on.
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

pub struct Process {
    child: Child,
    job: OwnedHandle,
    /// Present if it shares our console, where Ctrl-C reaches it without us.
    stopper: Option<Stopper>,
}

impl Process {
    pub fn start(
        mut command: Command,
        shares_console: bool,
        library: &Path,
        stopper: &Stopper,
    ) -> Result<Self, TraceError> {
        let program = command.get_program().display().to_string();
        if is_32_bit(command.get_program().as_ref()) {
            return Err(TraceError::Is32Bit(program));
        }
        let job = new_job()?;
        command.creation_flags(if shares_console {
            CREATE_SUSPENDED
        } else {
            CREATE_SUSPENDED | CREATE_NO_WINDOW
        });
        let mut child = command.spawn().map_err(|cause| TraceError::Start {
            program: program.clone(),
            remedy: remedy(&cause),
            cause,
        })?;
        if let Err(cause) = take_over(&child, &job, library) {
            // None of its own code has run.
            child.kill().and_then(|()| child.wait()).ok();
            return Err(match cause.kind() {
                ErrorKind::Unsupported => TraceError::Is32Bit(program),
                _ => TraceError::Closed { program, cause, library: library.into() },
            });
        }
        if shares_console {
            // SAFETY: the handler only counts.
            unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) };
        }
        Ok(Self { child, job, stopper: shares_console.then(|| stopper.clone()) })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The exit status, if there is one within `patience`.
    pub fn wait(&mut self, patience: Duration) -> Option<i32> {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(self.child.as_raw_handle(), patience.as_millis() as u32) };
        if let Some(stopper) = &self.stopper {
            for _ in 0..INTERRUPTS.swap(0, Relaxed) {
                stopper.interrupt();
            }
        }
        let status = self.child.try_wait().map_or(Some(125), |status| status?.code())?;
        // A child without a console has not heard the Ctrl-C.
        if self.stopper.as_ref().is_some_and(|stopper| stopper.wish().is_some()) {
            self.stop(Stop::Kill);
        }
        Some(status)
    }

    /// Windows has no way to ask a program to end, so only a Ctrl-C that it has had leaves it any time.
    pub fn stop(&mut self, stop: Stop) {
        if stop != Stop::Interrupt || self.stopper.is_none() {
            // SAFETY: the handle is open.
            unsafe { TerminateJobObject(self.job.as_raw_handle(), STATUS_CONTROL_C_EXIT as u32) };
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.stopper.is_some() {
            // SAFETY: it removes the handler that `start` added.
            unsafe { SetConsoleCtrlHandler(Some(on_console_event), 0) };
        }
    }
}

extern "system" fn on_console_event(event: u32) -> i32 {
    let is_interrupt = matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT);
    INTERRUPTS.fetch_add(is_interrupt.into(), Relaxed);
    is_interrupt.into()
}

/// A .NET program can have 32-bit headers and still run as 64-bit. That shows only once it has started.
fn is_32_bit(program: &Path) -> bool {
    let Ok(file) = std::fs::File::open(program).map(ReadCache::new) else { return false };
    PeFile32::parse(&file)
        .is_ok_and(|file| file.data_directory(IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR).is_none())
}

fn remedy(cause: &io::Error) -> &'static str {
    if cause.raw_os_error() == Some(ERROR_ELEVATION_REQUIRED as i32) {
        "It asks for an administrator, so run clscope as one too"
    } else if cause.kind() == ErrorKind::NotFound {
        "Check its name, or give its whole path"
    } else {
        "Name an executable file, or a script's interpreter first, as in `python app.py`"
    }
}

fn new_job() -> io::Result<OwnedHandle> {
    // A program that starts a child outside of any job must not fail because of ours.
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    // SAFETY: the first call returns a new handle or null, and the second reads `limits`, whose size it is told.
    unsafe {
        let job = HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null()));
        let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
        let (kind, bytes) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        SetInformationJobObject(job.as_raw_handle(), kind, (&raw const limits).cast(), bytes);
        Ok(job)
    }
}

/// Puts a suspended child into the job and the library into the child, and lets it run.
fn take_over(child: &Child, job: &OwnedHandle, library: &Path) -> io::Result<()> {
    let process = child.as_raw_handle();
    // SAFETY: both handles are open, and the child's is the one that starting it gave.
    unsafe {
        if AssignProcessToJobObject(job.as_raw_handle(), process) == 0 {
            return Err(io::Error::last_os_error());
        }
        enter(process as usize, library)?;
        NtResumeProcess(process);
    }
    Ok(())
}
