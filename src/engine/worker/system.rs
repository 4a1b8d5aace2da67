//! The parts of running a worker that differ between operating systems.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

/// On Linux this is the running program even after its file has been replaced by an update.
pub fn own_executable() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(if cfg!(target_os = "linux") && !path.exists() { "/proc/self/exe".into() } else { path })
}

#[cfg(unix)]
mod unix {
    use std::os::fd::AsFd;
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use super::*;

    /// Keeps a terminal's Ctrl-C from the worker: the parent stops it in order.
    pub fn detach(command: &mut Command) {
        command.process_group(0);
    }

    /// Takes stdout for messages, and sends what drivers and kernels print there to stderr.
    pub fn claim_stdout() -> io::Result<File> {
        let private = io::stdout().as_fd().try_clone_to_owned()?;
        // SAFETY: both descriptors are open for the life of the process, and dup2 touches no memory.
        if unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(private.into())
    }

    /// Ends the worker without running exit handlers, in which a driver with a stuck kernel would hang.
    pub fn exit_now(status: i32) -> ! {
        // SAFETY: `_exit` has no preconditions.
        unsafe { libc::_exit(status) }
    }

    /// Ends the worker and whatever it started, such as ffmpeg or a driver's linker.
    pub fn exit_with_children() -> ! {
        // SAFETY: these calls touch no memory. The check keeps the signal within the worker's own group.
        unsafe {
            if libc::getpgrp() == libc::getpid() {
                libc::kill(0, libc::SIGKILL);
            }
        }
        exit_now(1)
    }

    pub fn describe_exit(status: ExitStatus) -> String {
        match status.signal() {
            Some(libc::SIGKILL) => "was killed (SIGKILL), by someone or for lack of memory".into(),
            Some(libc::SIGSEGV | libc::SIGBUS | libc::SIGABRT | libc::SIGILL | libc::SIGFPE) => {
                format!("crashed ({status})")
            }
            _ => format!("ended unexpectedly ({status})"),
        }
    }
}

#[cfg(windows)]
mod windows {
    use std::os::windows::io::AsHandle;

    use super::*;

    unsafe extern "C" {
        fn _dup2(from: i32, to: i32) -> i32;
    }

    pub fn detach(command: &mut Command) {
        crate::console::hide(command);
    }

    pub fn claim_stdout() -> io::Result<File> {
        let private = io::stdout().as_handle().try_clone_to_owned()?;
        // SAFETY: the C runtime's descriptors 1 and 2 are open for the life of the process.
        if unsafe { _dup2(2, 1) } < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(private.into())
    }

    /// Ends the worker without unloading a driver, which would hang if a kernel is stuck.
    pub fn exit_now(status: i32) -> ! {
        use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};
        // SAFETY: the calls touch no memory.
        unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
        std::process::exit(status)
    }

    pub fn exit_with_children() -> ! {
        exit_now(1)
    }

    pub fn describe_exit(status: ExitStatus) -> String {
        format!("ended unexpectedly ({status})")
    }
}

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
