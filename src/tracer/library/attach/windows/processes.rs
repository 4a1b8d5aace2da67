//! Stands in for the functions that start and end processes, so that the library follows the program into its children.

use std::io::ErrorKind;
use std::sync::atomic::Ordering::Relaxed;

use crate::observe::process;
use crate::sys::{self, Address, Module};

const SUSPENDED: u32 = 4;
/// A debugger's child runs only while its parent attends to it, so we could wait for it in vain.
const DEBUGGED: u32 = 1 | 2;

/// A `PROCESS_INFORMATION`, as far as its handles.
#[repr(C)]
pub struct Started {
    process: Address,
    thread: Address,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn ResumeThread(thread: Address) -> u32;
    fn ExitProcess(status: u32) -> !;
}

macro_rules! creators {
    ($($ours:ident for $real:ident($($first:ident)?);)*) => {$(
        #[allow(clippy::too_many_arguments)]
        pub unsafe extern "system" fn $ours(
            $($first: Address,)? program: Address, line: Address, security: Address, thread_security: Address,
            inherits: i32, flags: u32, environment: Address, folder: Address, startup: Address, started: *mut Started,
        ) -> i32 {
            #[link(name = "kernel32", kind = "raw-dylib")]
            unsafe extern "system" {
                fn $real(
                    $($first: Address,)? program: Address, line: Address, security: Address, thread_security: Address,
                    inherits: i32, flags: u32, environment: Address, folder: Address, startup: Address,
                    started: *mut Started,
                ) -> i32;
            }
            // SAFETY: the program's arguments go on unchanged but for one flag, and success fills `started`.
            unsafe {
                let result = $real(
                    $($first,)? program, line, security, thread_security, inherits, flags | SUSPENDED, environment,
                    folder, startup, started,
                );
                if result != 0 {
                    follow(&*started, flags);
                }
                result
            }
        }
    )*};
}

creators! {
    create_narrow for CreateProcessA();
    create_wide for CreateProcessW();
    create_as_user for CreateProcessAsUserW(token);
}

/// Enters a child that we have had started suspended. `flags` are those that the program gave.
///
/// # Safety
/// The handles must be open.
unsafe fn follow(child: &Started, flags: u32) {
    if let Some((session, us)) = process::session().zip(Module::containing(follow as *const () as Address)) {
        let entered = match flags & DEBUGGED {
            // SAFETY: the caller's promise, and we are loaded.
            0 => unsafe { crate::windows::enter(child.process, &us.file()) }.map_err(|error| error.kind()),
            _ => Err(ErrorKind::PermissionDenied),
        };
        match entered {
            Ok(()) => {}
            Err(ErrorKind::Unsupported) => drop(session.header.children_32_bit.fetch_add(1, Relaxed)),
            Err(_) => drop(session.header.children_closed.fetch_add(1, Relaxed)),
        }
    }
    if flags & SUSPENDED == 0 {
        // SAFETY: the caller's promise.
        unsafe { ResumeThread(child.thread) };
    }
}

pub extern "system" fn exit(status: u32) -> ! {
    if !sys::are_other_threads_killed() {
        sys::run_exit_handlers();
    }
    // SAFETY: the program has asked for it.
    unsafe { ExitProcess(status) }
}
