//! Keeps consoles that nobody wants off the screen. Only Windows opens any.
//!
//! clscope is a console program there, since a shell waits for no other kind. So one that is started from the desktop
//! gets a console of its own, and so does each console program that it starts once it has none.

use std::process::Command;

/// Closes the console if it was opened for this process alone. Returns whether there is none now.
#[cfg(windows)]
pub fn close_own() -> bool {
    use windows_sys::Win32::System::Console::{FreeConsole, GetConsoleProcessList};
    let mut sharers = [0; 2];
    // SAFETY: the list has room for as many as we say. std takes a missing console for one that discards all.
    unsafe {
        match GetConsoleProcessList(sharers.as_mut_ptr(), sharers.len() as u32) {
            0 => true,
            1 => FreeConsole() != 0,
            _ => false,
        }
    }
}

#[cfg(not(windows))]
pub fn close_own() -> bool {
    false
}

/// For a helper that only speaks through pipes.
pub fn hide(_command: &mut Command) {
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        _command,
        windows_sys::Win32::System::Threading::CREATE_NO_WINDOW,
    );
}
