//! Every OpenCL function, with what is recorded of it.

use std::ffi::CStr;

use crate::sys::handles::{CommandBuffer, Device, Platform, Program, Queue};
use crate::sys::loader::{ENTRY_SETS, Loader};
use crate::sys::{self, Address, Map, cl};

/// Passes a call on to its function in `fixes`, if it has one and objects are tracked, and else to the driver.
macro_rules! forward {
    ($call:ident, $real:ident, [], $($arg:ident),*) => { $real($($arg),*) };
    ($call:ident, $real:ident, [$fixed:path], $($arg:ident),*) => {
        match &mut $call.layer {
            Some(layer) => $fixed(layer, $($arg),*),
            None => $real($($arg),*),
        }
    };
}

/// Defines functions by their place in the dispatch table, their [`Api`](crate::api::Api) and their
/// signature.
///
/// A result is a status (`i32`), `()`, or an object or address whose status goes to the argument named after
/// `status`. `command` names an enqueue's queue and event arguments, and `fixed` what stands in for the driver
/// where objects are tracked. The three blocks see the two names at the head of the list:
///
/// - `before` runs first, and may replace arguments. Nothing has checked them yet, and a program may pass bad
///   ones just to see the error. So it is safe code, and each use of `unsafe` in it needs a reason of its own.
/// - `then` runs if the call succeeded. It may read what the driver has read or written, and ask about the
///   objects that it has accepted or made.
/// - `always` runs in any case, and is safe code like `before`.
macro_rules! functions {
    ($call:ident, $result:ident, exported: $exported:tt; $(
        $place:literal $api:ident $name:ident($($arg:ident: $type:ty),*) -> $return:tt
        $(, status $status:ident)?
        $(, command($queue:ident, $count:ident, $list:ident, $event:ident))?
        $(, fixed $fixed:path)?
        $(, before { $($before:tt)* })?
        $(, then { $($then:tt)* })?
        $(, always { $($always:tt)* })?;
    )*) => {
        $(
            #[allow(non_snake_case, clippy::too_many_arguments)]
            #[allow(unused_mut, unused_assignments, unused_unsafe)]
            mod $name {
                use super::*;
                use $crate::observe::call::Call;
                use $crate::sys::driver::Outcome;
                use $crate::sys::loader::{LOADERS, Loader};

                #[inline(never)]
                unsafe fn observe($(mut $arg: $type,)* loader: Option<&'static Loader>) -> $return {
                    let Some(loader) = loader.filter(|loader| loader.functions[$place] != 0) else {
                        return Outcome::ABSENT;
                    };
                    type Real = unsafe extern "C" fn($($type),*) -> $return;
                    // SAFETY: the function at this place has this signature, which a test checks.
                    let real = unsafe { std::mem::transmute::<Address, Real>(loader.functions[$place]) };
                    let mut entered = Call::enter(loader, $crate::api::Api::$api);
                    let Some($call) = &mut entered else {
                        // SAFETY: the program's arguments go on unchanged.
                        return unsafe { real($($arg),*) };
                    };
                    $(
                        let mut own_status = 0;
                        if $status.is_null() {
                            $status = &raw mut own_status;
                        }
                    )?
                    $(
                        let mut own_event = $crate::sys::handles::Event::NULL;
                        let is_programs_event = !$event.is_null();
                        if !is_programs_event && $call.wants_times() {
                            $event = &raw mut own_event;
                        }
                    )?
                    $($($before)*)?
                    $call.begin();
                    $($call.before_command($queue);)?
                    // SAFETY: the arguments are the program's, or stand-ins of ours that outlive the call.
                    let mut $result = unsafe { forward!($call, real, [$($fixed)?], $($arg),*) };
                    let mut status = $result.status();
                    $(
                        // SAFETY: the driver has just written there.
                        status = unsafe { $status.read() };
                    )?
                    if $call.end(status) {
                        // SAFETY: the driver has accepted the arguments, and `then` keeps to what it used.
                        unsafe {
                            $(
                                $call.enqueued($queue, $crate::sys::read($event), is_programs_event);
                                $call.waits_for($crate::sys::slice($list, $count as usize));
                            )?
                            $($($then)*)?
                        }
                    }
                    $($($always)*)?
                    $call.finish();
                    $result
                }

                #[cfg(all(unix, $exported))]
                #[unsafe(no_mangle)]
                unsafe extern "C" fn $name($($arg: $type),*) -> $return {
                    // SAFETY: the program's arguments go on unchanged.
                    unsafe { observe($($arg,)* $crate::observe::loaders::linked()) }
                }

                pub unsafe extern "C" fn entry<const LOADER: usize>($($arg: $type),*) -> $return {
                    // SAFETY: the program's arguments go on unchanged.
                    unsafe { observe($($arg,)* LOADERS[LOADER].get()) }
                }
            }
        )*

        pub const FUNCTIONS: &[$crate::observe::functions::Function] = &[$(
            $crate::observe::functions::Function {
                name: match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => unreachable!(),
                },
                place: $place,
                entries: [
                    $name::entry::<0> as _, $name::entry::<1> as _, $name::entry::<2> as _,
                    $name::entry::<3> as _, $name::entry::<4> as _, $name::entry::<5> as _,
                    $name::entry::<6> as _, $name::entry::<7> as _,
                ],
                #[cfg(test)]
                api: $crate::api::Api::$api,
                #[cfg(test)]
                types: &[stringify!($return), $(stringify!($type)),*],
            }
        ),*];
    };
}

mod devices;
mod events;
mod extensions;
mod memory;
mod programs;
#[cfg(test)]
mod tests;
mod transfers;

pub struct Function {
    pub name: &'static CStr,
    /// In the dispatch table.
    pub place: usize,
    /// Our stand-ins for it, one for each loader.
    pub entries: [*const (); ENTRY_SETS],
    #[cfg(test)]
    api: crate::api::Api,
    /// Of its result, and then of its arguments.
    #[cfg(test)]
    types: &'static [&'static str],
}

/// Those of the dispatch table.
pub fn all() -> impl Iterator<Item = &'static Function> {
    [devices::FUNCTIONS, events::FUNCTIONS, memory::FUNCTIONS, programs::FUNCTIONS, transfers::FUNCTIONS]
        .into_iter()
        .flatten()
}

pub fn named(name: &[u8]) -> Option<&'static Function> {
    all().find(|function| function.name.to_bytes() == name)
}

/// What the library remembers so as not to ask a driver twice.
#[derive(Default)]
pub struct Known {
    devices: Vec<Device>,
    /// For each program and kernel name: the preferred work-group multiple, and the arguments that are only
    /// read.
    kernels: Map<Program, Map<Vec<u8>, (u32, u64)>>,
    /// The kinds of device that the launcher knows the program to have asked for.
    device_types: u64,
    /// The queue that each was made for.
    command_buffers: Map<CommandBuffer, Queue>,
    /// By a loader's number and a platform: that loader with the platform's extensions.
    extended_loaders: Map<(usize, Platform), Option<&'static Loader>>,
}

/// Answers a `clGet...Info` call.
///
/// # Safety
/// `value` must be null or have room for `bytes`, and `bytes_at` null or room for a size.
pub unsafe fn answer<T: Copy>(answer: &[T], bytes: usize, value: Address, bytes_at: *mut usize) -> i32 {
    if value != 0 && bytes < size_of_val(answer) {
        return cl::INVALID_VALUE;
    }
    // SAFETY: the caller's promise.
    unsafe {
        if value != 0 {
            std::ptr::copy_nonoverlapping(answer.as_ptr().cast(), value as *mut u8, size_of_val(answer));
        }
        sys::write(bytes_at, size_of_val(answer));
    }
    0
}
