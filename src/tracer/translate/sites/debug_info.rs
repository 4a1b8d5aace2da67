//! What a binary's debug information and symbols say of an address in its code.

use std::path::Path;

use addr2line::Loader;

#[cfg(windows)]
use super::pdb::Pdb;
use crate::tracer::translate::symbols::{demangled, short_name};

/// A function on the stack. One frame can hold several, inlined into each other.
#[derive(Clone, Default)]
pub struct Function {
    pub name: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

/// Its addresses count from where the binary is loaded.
pub struct DebugInfo {
    dwarf: Loader,
    #[cfg(windows)]
    pdb: Option<Pdb>,
}

impl DebugInfo {
    pub fn open(binary: &Path) -> Option<Self> {
        Some(Self {
            dwarf: Loader::new(binary).ok()?,
            #[cfg(windows)]
            pdb: Pdb::of(binary),
        })
    }

    pub fn symbol(&self, address: u64) -> Option<String> {
        #[cfg(windows)]
        if let Some(pdb) = &self.pdb {
            return pdb.functions(address).pop()?.name;
        }
        self.dwarf.find_symbol(self.dwarf.relative_address_base() + address).map(demangled)
    }

    /// Innermost first.
    pub fn functions(&self, address: u64) -> Vec<Function> {
        #[cfg(windows)]
        if let Some(pdb) = &self.pdb {
            return pdb.functions(address);
        }
        let mut functions = Vec::new();
        if let Ok(mut found) = self.dwarf.find_frames(self.dwarf.relative_address_base() + address) {
            while let Ok(Some(inlined)) = found.next() {
                let location = inlined.location.as_ref();
                functions.push(Function {
                    name: inlined.function.and_then(|function| Some(short_name(&function.demangle().ok()?))),
                    file: location.and_then(|location| location.file).map(Into::into),
                    line: location.and_then(|location| location.line),
                    column: location.and_then(|location| location.column),
                });
            }
        }
        functions
    }
}
