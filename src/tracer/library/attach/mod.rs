//! The three ways by which a call reaches us. None of them chooses a loader: the program has done that.
//!
//! 1. A linked program binds to the functions that we export, because we are preloaded.
//! 2. A program that opens a library itself gets our entry points from `dlsym`.
//! 3. A loader with layers calls us for whatever got past those two.

mod layer;
mod weak;

use std::ffi::{CStr, c_char};

use crate::observe::loaders::{self, entry, loader_in};
use crate::observe::thread::INSIDE;
use crate::observe::{functions, process, sites};
use crate::python;
use crate::sys::{self, Address, Dlsym, RTLD_NEXT, is_ours, real_dlsym, symbol};

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        process::session();
        loaders::note_linked();
        weak::unbind();
    }
    on_load
};

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlsym(library: Address, name: *const c_char) -> Address {
    #[inline(never)]
    unsafe fn route(library: Address, name: *const c_char) -> Dlsym {
        // SAFETY: the program passes a C string.
        let name = unsafe { sys::text(name) };
        let concerns_us =
            name.starts_with(b"PyInit_") || (name.starts_with(b"cl") && functions::named(name).is_some());
        if concerns_us && library != RTLD_NEXT { substitute } else { real_dlsym() }
    }
    // This must stay a tail call: glibc tells from the return address where `RTLD_NEXT` starts.
    // SAFETY: the program's arguments go on unchanged.
    unsafe { route(library, name)(library, name) }
}

unsafe extern "C" fn substitute(library: Address, name: *const c_char) -> Address {
    // SAFETY: the program passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    // Repeats a failed lookup, so that the program's `dlerror` can explain it.
    // SAFETY: as for `symbol`.
    let fail = |library| unsafe { std::hint::black_box(real_dlsym()(library, name.as_ptr())) };
    let found = symbol(library, name);
    if found == 0 {
        return fail(library);
    }
    let Some(function) = functions::named(name.to_bytes()) else {
        if !process::session().is_some_and(|session| session.sites) {
            return found;
        }
        let first_function = symbol(library, c"clGetPlatformIDs");
        let links_opencl = first_function != 0 && !is_ours(first_function);
        return python::wrap_init(name, found, links_opencl, sites::around_hook);
    };
    if is_ours(found) {
        // The program searched everything that is loaded. It must find us only where it would find a loader.
        let loader = loaders::visible_to_caller();
        return loader.and_then(|loader| entry(loader, function)).unwrap_or_else(|| fail(RTLD_NEXT));
    }
    // Within a call, this is a loader looking into a driver.
    let loader = (!INSIDE.get() && process::session().is_some()).then(|| loader_in(library)).flatten();
    loader
        .filter(|loader| loader.functions[function.place] == found)
        .and_then(|it| entry(it, function))
        .unwrap_or(found)
}
