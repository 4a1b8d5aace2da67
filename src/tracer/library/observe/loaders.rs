//! Which OpenCL library a call is forwarded to: always the one that the program would have reached without us.

use std::ffi::CStr;
use std::sync::OnceLock;

use super::functions::{self, Function};
use super::thread::Thread;
use crate::sys::loader::{LOADERS, Loader, TABLE_LENGTH};
use crate::sys::stack::{Frame, StackCache};
use crate::sys::{Address, Module, RTLD_NEXT, is_ours, symbol};

const FIRST_FUNCTION: &CStr = c"clGetPlatformIDs";

/// The loader that the program was linked to.
static LINKED_AT_START: OnceLock<&Loader> = OnceLock::new();

/// To be called as the process starts.
pub fn note_linked() {
    if let Some(loader) = loader_in(RTLD_NEXT) {
        LINKED_AT_START.get_or_init(|| loader);
    }
}

/// The loader that the caller of `dlsym` would find if it searched everything that is loaded.
pub fn visible_to_caller() -> Option<&'static Loader> {
    LINKED_AT_START.get().copied().or_else(|| callers_loader(false))
}

/// Our stand-in for a loader's function. None if the loader lacks it.
pub fn entry(loader: &Loader, function: &Function) -> Option<Address> {
    let real = Some(loader.functions[function.place]).filter(|&real| real != 0)?;
    Some(function.entries.get(loader.number).map_or(real, |&entry| entry as Address))
}

/// The OpenCL library that a lookup in `library` leads to.
pub fn loader_in(library: Address) -> Option<&'static Loader> {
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
    let resolve = |frames: &[Frame]| {
        let caller = frames.first().and_then(|frame| Module::containing(frame.returns_to));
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
        _ => StackCache::default().get(0, 1, resolve),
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
