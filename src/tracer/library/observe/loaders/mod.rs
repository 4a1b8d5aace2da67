//! Which OpenCL library a call is forwarded to: always the one that the program would have reached without us.

#[cfg(unix)]
mod preloaded;

use std::ffi::CStr;
use std::sync::OnceLock;

#[cfg(unix)]
pub use preloaded::{linked, note_linked, visible_to_caller};

use super::functions::{self, Function};
use crate::sys::loader::{LOADERS, Loader, TABLE_LENGTH};
use crate::sys::{Address, Module, is_ours, symbol};

pub const FIRST_FUNCTION: &CStr = c"clGetPlatformIDs";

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
