//! The three ways by which a call reaches us. None of them chooses a loader: the program has done that.
//!
//! 1. A linked program binds to the functions that we export, because we are preloaded.
//! 2. A program that opens a library itself gets our entry points from `dlsym`.
//! 3. A loader with layers calls us for whatever got past those two.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::cl;
use crate::functions::{self, Function};
use crate::loader::{LOADERS, Loader, TABLE_LENGTH};
use crate::system::{self, Address, Module, is_ours};
use crate::thread::{INSIDE, Thread};
use crate::{process, python};

type Dlsym = unsafe extern "C" fn(Address, *const c_char) -> Address;

const RTLD_NEXT: Address = Address::MAX;
const FIRST_FUNCTION: &CStr = c"clGetPlatformIDs";

/// The loader that the program was linked to.
static LINKED_AT_START: OnceLock<&Loader> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        process::session();
        if let Some(loader) = loader_in(RTLD_NEXT) {
            LINKED_AT_START.get_or_init(|| loader);
        }
    }
    on_load
};

/// Allocates nothing, because allocators and sanitizers call `dlsym` before they are ready.
fn real_dlsym() -> Dlsym {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    for version in [c"GLIBC_2.34", c"GLIBC_2.2.5", c"GLIBC_2.17", c"GLIBC_2.4", c"GLIBC_2.0", c"GLIBC_2.27"] {
        if REAL.load(Relaxed) == 0 {
            // SAFETY: the arguments are C strings.
            REAL.store(unsafe { system::dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) }, Relaxed);
        }
    }
    // SAFETY: glibc has `dlsym` under one of those versions.
    unsafe { transmute::<Address, Dlsym>(REAL.load(Relaxed)) }
}

/// Looks a symbol up for ourselves, and leaves no error for the program's `dlerror` to find.
pub fn symbol(library: Address, name: &CStr) -> Address {
    // SAFETY: `library` is a handle from `dlopen`, or a pseudo-handle.
    let address = unsafe { real_dlsym()(library, name.as_ptr()) };
    system::dlerror();
    address
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlsym(library: Address, name: *const c_char) -> Address {
    #[inline(never)]
    unsafe fn route(library: Address, name: *const c_char) -> Dlsym {
        // SAFETY: the program passes a C string.
        let name = unsafe { system::text(name as Address) };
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
    let Some(function) = functions::named(name.to_bytes()) else { return python::wrap_init(name, found) };
    if is_ours(found) {
        // The program searched everything that is loaded. It must find us only where it would find a loader.
        let loader = LINKED_AT_START.get().copied().or_else(|| callers_loader(false));
        return loader.and_then(|loader| entry(loader, function)).unwrap_or_else(|| fail(RTLD_NEXT));
    }
    // Within a call, this is a loader looking into a driver.
    let loader = (!INSIDE.get() && process::session().is_some()).then(|| loader_in(library)).flatten();
    loader
        .filter(|loader| loader.functions[function.place] == found)
        .and_then(|it| entry(it, function))
        .unwrap_or(found)
}

fn entry(loader: &Loader, function: &Function) -> Option<Address> {
    let real = Some(loader.functions[function.place]).filter(|&real| real != 0)?;
    Some(function.entries.get(loader.number).map_or(real, |&entry| entry as Address))
}

/// The OpenCL library that a lookup in `library` leads to.
fn loader_in(library: Address) -> Option<&'static Loader> {
    let first = Some(symbol(library, FIRST_FUNCTION)).filter(|&first| first != 0 && !is_ours(first))?;
    LOADERS.iter().map_while(OnceLock::get).find(|loader| loader.functions[0] == first).or_else(|| {
        // Our table would dangle if the program unloaded it.
        Module::containing(first)?.open();
        let mut table = [0; TABLE_LENGTH];
        for function in functions::all() {
            table[function.place] =
                Some(symbol(library, function.name)).filter(|&it| !is_ours(it)).unwrap_or(0);
        }
        Loader::add(table)
    })
}

/// The loader that the caller of an exported function would have been bound to without us.
#[inline(never)]
pub fn linked() -> Option<&'static Loader> {
    LINKED_AT_START.get().copied().or_else(|| callers_loader(true))
}

/// For modules that were loaded later, such as Python's, each of which may have brought its own loader.
fn callers_loader(is_calling: bool) -> Option<&'static Loader> {
    let resolve = |returns: &[Address]| {
        let caller = returns.first().and_then(|&address| Module::containing(address));
        let global = loader_in(RTLD_NEXT);
        let global_order =
            global.and_then(|loader| Module::containing(loader.functions[0])).map(|it| it.order);
        // The dynamic linker prefers a global library, if it was there when the module was loaded.
        let own = caller.filter(|caller| global_order.is_none_or(|order| caller.order < order));
        let loader = own.and_then(|module| loader_of(&module)).or(global);
        loader.or_else(|| is_calling.then(any_loader)?).map(Some)
    };
    match Thread::current().loaders.try_borrow_mut() {
        Ok(mut loaders) if is_calling => loaders.get(0, 1, resolve),
        _ => crate::stack::StackCache::default().get(0, 1, resolve),
    }
    .flatten()
}

fn loader_of(module: &Module) -> Option<&'static Loader> {
    Some(module.open()).filter(|&library| library != 0).and_then(loader_in)
}

/// For a caller that cannot be told, as after a tail call from another module.
fn any_loader() -> Option<&'static Loader> {
    (0..)
        .map_while(|order| Module::find(|module| module.order == order))
        .find_map(|module| loader_of(&module))
}

/// # Safety
/// As the layer specification says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(name: u32, bytes: usize, value: Address, bytes_at: Address) -> i32 {
    let answer: &[u8] = match name {
        cl::LAYER_API_VERSION => &100u32.to_ne_bytes(),
        cl::LAYER_NAME => b"clscope\0",
        _ => return cl::INVALID_VALUE,
    };
    // SAFETY: the loader gives room for `bytes`.
    unsafe { functions::answer(answer, bytes, value, bytes_at) }
}

/// # Safety
/// As the layer specification says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    length: u32,
    target: Address,
    length_at: Address,
    table_at: Address,
) -> i32 {
    // SAFETY: the loader passes a table of that length.
    let target = unsafe { system::slice::<Address>(target, length as usize) };
    let loader = Loader::add(std::array::from_fn(|place| target.get(place).copied().unwrap_or(0)));
    let Some(loader) = loader.filter(|_| !target.is_empty()) else { return cl::INVALID_VALUE };
    let table = target.to_vec().leak();
    for function in functions::all() {
        if let Some((place, entry)) = table.get_mut(function.place).zip(entry(loader, function)) {
            *place = entry;
        }
    }
    // SAFETY: the loader gives room for both.
    unsafe { (system::write(length_at, length), system::write(table_at, table.as_ptr())) };
    0
}

/// # Safety
/// As the layer specification says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayerWithProperties(
    length: u32,
    target: Address,
    length_at: Address,
    table_at: Address,
    _properties: Address,
) -> i32 {
    // SAFETY: the loader's arguments go on unchanged.
    unsafe { clInitLayer(length, target, length_at, table_at) }
}

#[unsafe(no_mangle)]
pub extern "C" fn clDeinitLayer() -> i32 {
    0
}
