//! On Linux we are preloaded. So the dynamic linker binds the program to the OpenCL functions that we export, and to
//! our `dlsym`.

mod weak;

use std::ffi::{CStr, c_char};

use super::{count, module_maker, stand_in};
use crate::layout::Route;
use crate::observe::loaders::{self, FIRST_FUNCTION, entry};
use crate::observe::{functions, process};
use crate::sys::{self, Address, Dlsym, RTLD_NEXT, is_ours, real_dlsym, symbol};

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        process::session();
        if loaders::note_linked() {
            count(Route::Linked);
        }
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
        let first_function = symbol(library, FIRST_FUNCTION);
        return module_maker(name, found, first_function != 0 && !is_ours(first_function));
    };
    if is_ours(found) {
        // The program searched everything that is loaded. It must find us only where it would find a loader.
        let loader = loaders::visible_to_caller();
        return loader.and_then(|loader| entry(loader, function)).unwrap_or_else(|| fail(RTLD_NEXT));
    }
    stand_in(library, function, found, Route::LookedUp)
}
