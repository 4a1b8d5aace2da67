//! Stands between a driver and the program's callbacks.
//!
//! That lets a callback's calls be recorded when a driver runs it within another call. It also tells us when we
//! are in one: a driver may hold its locks there, so that any question of ours could deadlock.

use std::cell::Cell;
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::process::Process;
use super::thread::{INSIDE, Thread};
use crate::sys::Address;
use crate::sys::cl;

thread_local!(static IN_CALLBACK: Cell<bool> = const { Cell::new(false) });
/// How many callbacks for commands that have not ended are running, on any thread.
static EARLY_CALLBACKS: AtomicUsize = AtomicUsize::new(0);

struct Callback {
    function: Address,
    data: Address,
}

#[inline]
pub fn is_in_one() -> bool {
    IN_CALLBACK.get()
}

/// PoCL runs such a callback under its event's lock, and the callback may be waiting for the calling thread.
#[inline]
pub fn is_early_one_running() -> bool {
    EARLY_CALLBACKS.load(SeqCst) > 0
}

/// Defines a function that puts us in place of a callback with these arguments, followed by its data.
macro_rules! wrappers {
    ($($(#[$doc:meta])* $name:ident($($arg:ident: $type:ty),*), once: $once:literal, status: $status:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(function: &mut Address, data: &mut Address) {
            unsafe extern "C" fn relay($($arg: $type,)* callback: *mut Callback) {
                // SAFETY: `callback` is the box from below, which is freed only if no call can follow. The
                // program gave a function of this type.
                unsafe {
                    let Callback { function, data } = if $once { *Box::from_raw(callback) } else { callback.read() };
                    let function = transmute::<Address, extern "C" fn($($type,)* Address)>(function);
                    as_program($status, || function($($arg,)* data));
                }
            }
            if *function != 0 {
                *data = Box::into_raw(Box::new(Callback { function: *function, data: *data })) as Address;
                *function = relay as *const () as Address;
            }
        }
    )*};
}

wrappers! {
    /// For an object's destructor.
    wrap(object: Address), once: true, status: None;
    /// Some drivers call it for each device.
    wrap_for_build(program: Address), once: false, status: None;
    wrap_for_event(event: Address, status: i32), once: true, status: Some(status);
    wrap_for_errors(text: Address, details: Address, bytes: usize), once: false, status: None;
    wrap_for_freeing(queue: Address, count: u32, addresses: Address), once: true, status: None;
}

/// `status` is that of the event, if it is an event's callback.
fn as_program(status: Option<i32>, callback: impl FnOnce()) {
    let is_early = status > Some(cl::COMPLETE);
    if status == Some(cl::COMPLETE)
        && let Some(process) = Process::current()
    {
        let was_inside = INSIDE.replace(true);
        process.take_in_what_has_arrived();
        INSIDE.set(was_inside);
    }
    let (was_inside, was_in_callback) = (INSIDE.replace(false), IN_CALLBACK.replace(true));
    let depth = was_inside.then(|| &Thread::current().depth);
    if let Some(depth) = depth {
        depth.set(depth.get() + 1);
    }
    EARLY_CALLBACKS.fetch_add(is_early.into(), SeqCst);
    callback();
    EARLY_CALLBACKS.fetch_sub(is_early.into(), SeqCst);
    if let Some(depth) = depth {
        depth.set(depth.get() - 1);
    }
    INSIDE.set(was_inside);
    IN_CALLBACK.set(was_in_callback);
}
