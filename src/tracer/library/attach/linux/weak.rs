//! Gives weak references the null that they would have had without us.
//!
//! A program can treat OpenCL, or a newer function of it, as optional: it refers to it weakly and tests the
//! address. Since we are preloaded and export every function, the dynamic linker has bound those to us.

use std::ffi::c_int;

use crate::observe::functions;
use crate::sys::{self, Address, Module, RTLD_NEXT, is_ours, symbol};

const WORD: usize = size_of::<Address>();

unsafe extern "C" {
    fn mprotect(first: Address, bytes: usize, access: c_int) -> c_int;
    safe fn getpagesize() -> c_int;
}

/// To be called as the process starts, before it has other threads.
pub fn unbind() {
    let mut modules = Vec::new();
    Module::find(|module| {
        modules.push(module.clone());
        false
    });
    for module in modules.iter().filter(|module| !is_ours(module.addresses.start)) {
        // SAFETY: the module was loaded with the program, and so stays.
        for (place, name) in unsafe { module.weak_references() } {
            let Some(function) = name.starts_with(b"cl").then(|| functions::named(name)).flatten() else {
                continue;
            };
            // SAFETY: the dynamic linker has written an address there.
            if is_ours(unsafe { sys::read(place as *const Address) }) && symbol(RTLD_NEXT, function.name) == 0
            {
                // SAFETY: likewise, and no other thread uses the page.
                unsafe { clear(module, place) };
            }
        }
    }
}

unsafe fn clear(module: &Module, place: Address) {
    const READ: c_int = 1;
    const WRITE: c_int = 2;
    // The dynamic linker has made the whole pages of that range read-only.
    let page_of = |address: Address| address - address % getpagesize() as usize;
    let is_protected = (page_of(module.read_only_after_linking.start)
        ..page_of(module.read_only_after_linking.end))
        .contains(&place);
    // SAFETY: the caller's promise.
    unsafe {
        if mprotect(page_of(place), place - page_of(place) + WORD, READ | WRITE) == 0 {
            sys::write(place as *mut Address, 0);
            if is_protected {
                mprotect(page_of(place), place - page_of(place) + WORD, READ);
            }
        }
    }
}
