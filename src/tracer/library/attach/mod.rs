//! The three ways by which a call reaches us. None of them chooses a loader: the program has done that.
//!
//! 1. A program that is linked to OpenCL is bound to our functions.
//! 2. A program that opens a library itself gets our entry points when it looks functions up.
//! 3. A loader with layers calls us for whatever got past those two.
//!
//! How the first two come about depends on the system.

mod layer;
#[cfg(unix)]
mod linux;
#[cfg(windows)]
mod windows;

use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;

use crate::layout::Route;
use crate::observe::functions::Function;
use crate::observe::loaders::{entry, loader_in};
use crate::observe::thread::INSIDE;
use crate::observe::{process, sites};
use crate::python;
use crate::sys::Address;

/// What the program gets in place of the OpenCL function that it has `found` in a library.
fn stand_in(library: Address, function: &Function, found: Address, route: Route) -> Address {
    // Within a call, this is a loader looking into a driver.
    if INSIDE.get() || process::session().is_none() {
        return found;
    }
    let loader = loader_in(library).filter(|loader| loader.functions[function.place] == found);
    let Some(ours) = loader.and_then(|loader| entry(loader, function)) else { return found };
    count(route);
    ours
}

/// For `--debug`.
fn count(route: Route) {
    if let Some(session) = process::session() {
        session.header.routes[route as usize].fetch_add(1, Relaxed);
    }
}

/// What Python gets in place of the function that makes an extension module.
fn module_maker(name: &CStr, found: Address, links_opencl: bool) -> Address {
    if process::session().is_some_and(|session| session.sites) {
        python::wrap_init(name, found, links_opencl, sites::around_hook)
    } else {
        found
    }
}
