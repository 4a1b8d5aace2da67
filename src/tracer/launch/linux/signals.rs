//! Signals that are sent to us while a program shares our console. The program decides what they mean.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

/// These ask for an end. Once the program has ended, they end us again.
const ENDING: [c_int; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
/// These would end us too, but are sent to tell a program something. So are the real-time signals.
const TELLING: [c_int; 7] =
    [libc::SIGUSR1, libc::SIGUSR2, libc::SIGALRM, libc::SIGVTALRM, libc::SIGPROF, libc::SIGIO, libc::SIGPWR];
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "busybox"];

/// The program that shares our console, or 0.
static FOREGROUND: AtomicI32 = AtomicI32::new(0);
static WAS_INTERRUPTED: AtomicBool = AtomicBool::new(false);
static INTERRUPTED_AT_TERMINAL: AtomicBool = AtomicBool::new(false);

/// Passes signals on until it is dropped.
pub struct Forwarding {
    /// The handlers to put back.
    old: Vec<(c_int, libc::sigaction)>,
}

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, and `kill` may be called in a handler.
    unsafe {
        // What the terminal sends has reached the program already, as has what it sent to its own group.
        let (pid, is_terminals) =
            (FOREGROUND.load(Relaxed), ENDING.contains(&signal) && (*info).si_code == libc::SI_KERNEL);
        if signal == libc::SIGINT {
            WAS_INTERRUPTED.store(true, Relaxed);
            INTERRUPTED_AT_TERMINAL.fetch_or(is_terminals, Relaxed);
        }
        if pid > 0 && !is_terminals && (*info).si_pid() != pid {
            libc::kill(pid, signal);
        }
    }
}

impl Forwarding {
    pub fn start(pid: u32) -> Self {
        FOREGROUND.store(pid as i32, Relaxed);
        let mut old = Vec::new();
        for signal in ENDING.into_iter().chain(TELLING).chain(libc::SIGRTMIN()..=libc::SIGRTMAX()) {
            // SAFETY: all zeros is a valid `sigaction`, and `forward` has the signature that SA_SIGINFO asks for.
            let replaced = unsafe {
                let (mut new, mut replaced): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
                new.sa_sigaction = forward as *const () as usize;
                new.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                libc::sigaction(signal, &new, &mut replaced);
                replaced
            };
            // One that comes too late for the program must not cost the report, so the others' handler stays.
            if ENDING.contains(&signal) {
                old.push((signal, replaced));
            }
        }
        Self { old }
    }
}

impl Drop for Forwarding {
    fn drop(&mut self) {
        FOREGROUND.store(0, Relaxed);
        for (signal, handler) in &self.old {
            // SAFETY: `handler` is what `sigaction` returned for this signal.
            unsafe { libc::sigaction(*signal, handler, std::ptr::null_mut()) };
        }
    }
}

/// Dies of SIGINT if the program did, and a shell may be waiting to see that.
///
/// A shell that is interrupted while it waits for a command breaks off its loop or script only if the command dies
/// of the interrupt too. Either way it reports status 130. Other parents would see the difference, and get 130.
pub fn repeat_interrupt(exit_status: i32) {
    let parent = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id()));
    let is_shell = |path: &std::path::Path| SHELLS.iter().any(|shell| path.ends_with(shell));
    if exit_status == 128 + libc::SIGINT
        && WAS_INTERRUPTED.load(Relaxed)
        && (INTERRUPTED_AT_TERMINAL.load(Relaxed) || parent.is_ok_and(|parent| is_shell(&parent)))
    {
        // SAFETY: the default disposition runs no code of ours.
        unsafe {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::raise(libc::SIGINT);
        }
    }
}
