//! Every OpenCL function, with what is recorded of it.

use std::ffi::CStr;

use crate::sys::cl;
use crate::sys::loader::ENTRY_SETS;
use crate::sys::{self, Address, Map};

/// Defines functions by their place in the dispatch table, their [`Api`](crate::api::Api) and their
/// signature.
///
/// A result is a status (`i32`), an `Address` with its status in the argument named after `status`, or `()`.
/// `command` names an enqueue's queue and event arguments. `before` runs first and may replace arguments,
/// `then` runs if the call succeeded, and `always` in any case. They see the two names at the head of the
/// list.
macro_rules! functions {
    ($call:ident, $result:ident; $(
        $place:literal $api:ident $name:ident($($arg:ident: $type:ty),*) -> $return:tt
        $(, status $status:ident)?
        $(, command($queue:ident, $count:ident, $list:ident, $event:ident))?
        $(, before { $($before:tt)* })?
        $(, then { $($then:tt)* })?
        $(, always { $($always:tt)* })?;
    )*) => {
        $(
            #[allow(non_snake_case, clippy::too_many_arguments, unused_mut, unused_assignments)]
            mod $name {
                use super::*;
                use $crate::observe::functions::Outcome;
                use $crate::sys::loader::{LOADERS, Loader};

                #[inline(never)]
                unsafe fn observe($(mut $arg: $type,)* loader: Option<&'static Loader>) -> $return {
                    let Some(loader) = loader.filter(|loader| loader.functions[$place] != 0) else {
                        return Outcome::ABSENT;
                    };
                    // SAFETY: the function at this place has this signature, and the program vouches for the
                    // arguments. The blocks read only what the driver has read or written too.
                    unsafe {
                        type Real = unsafe extern "C" fn($($type),*) -> $return;
                        let real = std::mem::transmute::<Address, Real>(loader.functions[$place]);
                        let mut entered = $crate::observe::call::Call::enter(loader, $crate::api::Api::$api);
                        let Some($call) = &mut entered else { return real($($arg),*) };
                        $($status = $call.status_at($status);)?
                        $($event = $call.event_at($event);)?
                        $($($before)*)?
                        $call.begin();
                        let mut $result = real($($arg),*);
                        if $call.end($result.status()) {
                            $($call.enqueued($queue); $call.waits_for($count, $list);)?
                            $($($then)*)?
                        }
                        $($($always)*)?
                        $call.finish();
                        $result
                    }
                }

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

        pub const FUNCTIONS: &[$crate::observe::functions::Function] = &[$($crate::observe::functions::Function {
            name: match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => unreachable!(),
            },
            place: $place,
            entries: [
                $name::entry::<0> as _, $name::entry::<1> as _, $name::entry::<2> as _, $name::entry::<3> as _,
                $name::entry::<4> as _, $name::entry::<5> as _, $name::entry::<6> as _, $name::entry::<7> as _,
            ],
        }),*];
    };
}

mod devices;
mod events;
mod memory;
mod programs;
mod transfers;

pub struct Function {
    pub name: &'static CStr,
    /// In the dispatch table.
    pub place: usize,
    /// Our stand-ins for it, one for each loader.
    pub entries: [*const (); ENTRY_SETS],
}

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
    devices: Vec<Address>,
    /// For each program and kernel name: the preferred work-group multiple, and the arguments that are only
    /// read.
    kernels: Map<Address, Map<Vec<u8>, (u32, u64)>>,
    /// The region and flags of each open map, by memory object and host address.
    maps: Map<(Address, Address), Vec<(transfers::Host, u64)>>,
}

trait Outcome {
    /// What a function returns that the program's loader does not have.
    const ABSENT: Self;

    fn status(&self) -> i32 {
        0
    }
}

impl Outcome for i32 {
    const ABSENT: Self = cl::INVALID_OPERATION;

    fn status(&self) -> i32 {
        *self
    }
}

impl Outcome for Address {
    const ABSENT: Self = 0;
}

impl Outcome for () {
    const ABSENT: Self = ();
}

/// Answers a `clGet...Info` call.
pub unsafe fn answer<T: Copy>(answer: &[T], bytes: usize, value: Address, bytes_at: Address) -> i32 {
    if value != 0 && bytes < size_of_val(answer) {
        return cl::INVALID_VALUE;
    }
    // SAFETY: the program gives room for `bytes`.
    unsafe {
        for (n, &item) in answer.iter().enumerate().filter(|_| value != 0) {
            sys::write(value + n * size_of::<T>(), item);
        }
        sys::write(bytes_at, size_of_val(answer));
    }
    0
}
