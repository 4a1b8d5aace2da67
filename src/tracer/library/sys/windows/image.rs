//! The tables of imports and exports in a module that is loaded. The offsets are those of the PE32+ format.
//!
//! We read them ourselves because that takes no lock and starts no DLL, so it can be done while one is being loaded.

use std::ffi::c_char;
use std::ops::Range;

use crate::sys::{Address, read, slice, text};

const EXPORTS: usize = 0;
const IMPORTS: usize = 1;

/// Whoever makes one promises that the module stays loaded while it is used.
#[derive(Clone, Copy)]
pub struct Image {
    base: Address,
}

pub enum Export {
    At(Address),
    /// It stands for a function of another DLL.
    Forwarded,
}

impl Image {
    /// # Safety
    /// A module must be loaded at `base`, and stay so.
    pub unsafe fn at(base: Address) -> Self {
        Self { base }
    }

    fn number(self, offset: usize) -> usize {
        // SAFETY: all offsets come from the module's own tables, which the system's loader has followed too.
        unsafe { read((self.base + offset) as *const u32) as usize }
    }

    fn text(self, offset: usize) -> &'static [u8] {
        // SAFETY: as in `number`.
        unsafe { text((self.base + offset) as *const c_char) }
    }

    fn optional_header(self) -> usize {
        self.number(0x3c) + 24
    }

    pub fn addresses(self) -> Range<Address> {
        self.base..self.base + self.number(self.optional_header() + 56)
    }

    /// None too for a .NET assembly that has kept its 32-bit headers.
    fn table(self, which: usize) -> Option<Range<usize>> {
        const PE32_PLUS: u16 = 0x20b;
        let header = self.optional_header();
        if self.number(header) as u16 != PE32_PLUS || which >= self.number(header + 108) {
            return None;
        }
        let (start, bytes) = (self.number(header + 112 + 8 * which), self.number(header + 116 + 8 * which));
        (start != 0).then_some(start..start + bytes)
    }

    pub fn export(self, name: &[u8]) -> Option<Export> {
        let table = self.table(EXPORTS)?;
        let [count, functions, names, ordinals] = [24, 28, 32, 36].map(|at| self.number(table.start + at));
        if count == 0 {
            return None;
        }
        // SAFETY: as in `number`. The names are sorted, and each has an ordinal.
        let ordinal = unsafe {
            let names = slice((self.base + names) as *const [u8; 4], count);
            let found =
                names.binary_search_by(|&at| self.text(u32::from_le_bytes(at) as usize).cmp(name)).ok()?;
            read((self.base + ordinals + 2 * found) as *const u16)
        };
        let offset = self.number(functions + 4 * usize::from(ordinal));
        Some(if table.contains(&offset) { Export::Forwarded } else { Export::At(self.base + offset) })
    }

    /// The functions that it imports by name, each with the word that holds its address.
    pub fn imports(self) -> Vec<(&'static [u8], Address)> {
        const DESCRIPTOR_BYTES: usize = 20;
        const BY_ORDINAL: usize = 1 << 31;
        let mut imports = Vec::new();
        let Some(table) = self.table(IMPORTS) else { return imports };
        for descriptor in (table.start..).step_by(DESCRIPTOR_BYTES) {
            let (names, words) = (self.number(descriptor), self.number(descriptor + 16));
            if words == 0 {
                break;
            }
            // Without a list of its own, the names were in the words, and are gone.
            if names == 0 {
                continue;
            }
            for at in (0..).step_by(size_of::<Address>()) {
                match (self.number(names + at), self.number(names + at + 4)) {
                    (_, BY_ORDINAL..) => {}
                    (0, _) => break,
                    // A hint of two bytes comes before the name.
                    (name, _) => imports.push((self.text(name + 2), self.base + words + at)),
                }
            }
        }
        imports
    }
}
