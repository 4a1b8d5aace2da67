//! Finds the loader behind the functions that we export. Linux binds a program to those, and so hides its choice.

use std::sync::OnceLock;

use super::loader_in;
use crate::observe::thread::Thread;
use crate::sys::loader::Loader;
use crate::sys::stack::{Frame, StackCache};
use crate::sys::{Module, RTLD_NEXT};

/// The loader that the program was linked to.
static LINKED_AT_START: OnceLock<&Loader> = OnceLock::new();

/// To be called as the process starts. Returns whether it is linked to a loader.
pub fn note_linked() -> bool {
    loader_in(RTLD_NEXT).is_some_and(|loader| LINKED_AT_START.set(loader).is_ok())
}

/// The loader that the caller of `dlsym` would find if it searched everything that is loaded.
pub fn visible_to_caller() -> Option<&'static Loader> {
    LINKED_AT_START.get().copied().or_else(|| callers_loader(false))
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
