//! Lets the program's callbacks be recorded when a driver runs them within one of its calls.

use std::mem::transmute;

use crate::observe::thread::{INSIDE, Thread};
use crate::sys::Address;

struct Callback {
    function: Address,
    data: Address,
}

/// Puts ourselves in place of a callback that takes an object and its data, and is called at most once.
pub fn wrap(function: &mut Address, data: &mut Address) {
    unsafe extern "C" fn relay(object: Address, callback: Address) {
        // SAFETY: `callback` is the box from `replace`, and the program gave a function of this type.
        unsafe {
            let Callback { function, data } = *Box::from_raw(callback as *mut Callback);
            as_program(|| transmute::<Address, extern "C" fn(Address, Address)>(function)(object, data));
        }
    }
    replace(function, data, relay as *const () as Address);
}

/// The same for an event's callback, which also takes a status.
pub fn wrap_for_event(function: &mut Address, data: &mut Address) {
    unsafe extern "C" fn relay(event: Address, status: i32, callback: Address) {
        // SAFETY: `callback` is the box from `replace`, and the program gave a function of this type.
        unsafe {
            let Callback { function, data } = *Box::from_raw(callback as *mut Callback);
            as_program(|| {
                transmute::<Address, extern "C" fn(Address, i32, Address)>(function)(event, status, data)
            });
        }
    }
    replace(function, data, relay as *const () as Address);
}

fn replace(function: &mut Address, data: &mut Address, relay: Address) {
    if *function != 0 {
        *data = Box::into_raw(Box::new(Callback { function: *function, data: *data })) as Address;
        *function = relay;
    }
}

fn as_program(callback: impl FnOnce()) {
    if !INSIDE.replace(false) {
        return callback();
    }
    let depth = &Thread::current().depth;
    depth.set(depth.get() + 1);
    callback();
    depth.set(depth.get() - 1);
    INSIDE.set(true);
}
