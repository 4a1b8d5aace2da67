//! The executable and the shared libraries in memory, and their symbols.

use std::ffi::{CStr, c_char, c_int, c_ulong};
use std::mem::transmute;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::path_from;
use crate::sys::{Address, read, slice, text};

pub type Dlsym = unsafe extern "C" fn(Address, *const c_char) -> Address;

const RTLD_DEFAULT: Address = 0;
pub const RTLD_NEXT: Address = Address::MAX;

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: c_int) -> Address;
    fn dlvsym(library: Address, name: *const c_char, version: *const c_char) -> Address;
    safe fn dlerror() -> Address;
    fn getauxval(kind: c_ulong) -> Address;
    fn dl_iterate_phdr(
        visit: unsafe extern "C" fn(&ModuleInfo, usize, Address) -> c_int,
        data: Address,
    ) -> c_int;
}

/// Allocates nothing, because allocators and sanitizers call `dlsym` before they are ready.
pub fn real_dlsym() -> Dlsym {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    for version in [c"GLIBC_2.34", c"GLIBC_2.2.5", c"GLIBC_2.17", c"GLIBC_2.4", c"GLIBC_2.0", c"GLIBC_2.27"] {
        if REAL.load(Relaxed) == 0 {
            // SAFETY: the arguments are C strings.
            REAL.store(unsafe { dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) }, Relaxed);
        }
    }
    // SAFETY: glibc has `dlsym` under one of those versions.
    unsafe { transmute::<Address, Dlsym>(REAL.load(Relaxed)) }
}

/// Looks a symbol up for ourselves, and leaves no error for the program's `dlerror` to find.
pub fn symbol(library: Address, name: &CStr) -> Address {
    // SAFETY: `library` is a handle from `dlopen`, or a pseudo-handle.
    let address = unsafe { real_dlsym()(library, name.as_ptr()) };
    dlerror();
    address
}

/// Like [`symbol`], in all that is loaded.
pub fn global_symbol(name: &CStr) -> Address {
    symbol(RTLD_DEFAULT, name)
}

#[repr(C)]
struct ModuleInfo {
    base: Address,
    name: *const c_char,
    segments: *const Segment,
    segment_count: u16,
}

/// An ELF program header.
#[repr(C)]
struct Segment {
    kind: u32,
    #[cfg(target_pointer_width = "64")]
    _flags: u32,
    _offset: usize,
    address: Address,
    _physical: Address,
    _file_bytes: usize,
    bytes: usize,
    #[cfg(target_pointer_width = "32")]
    _flags: u32,
    _alignment: usize,
}

/// An executable or a shared library in memory.
#[derive(Clone)]
pub struct Module {
    /// Its place in the order of loading.
    pub order: usize,
    pub base: Address,
    pub addresses: Range<Address>,
    /// A C string that lasts while it is loaded.
    name: *const c_char,
    pub is_executable: bool,
    pub read_only_after_linking: Range<Address>,
    /// Its table for the dynamic linker, or 0.
    dynamic: Address,
}

impl Module {
    pub fn containing(address: Address) -> Option<Self> {
        Self::find(|module| module.addresses.contains(&address))
    }

    /// `test` runs under the dynamic linker's lock.
    pub fn find(mut test: impl FnMut(&Self) -> bool) -> Option<Self> {
        type Search<'a> = (&'a mut dyn FnMut(&Module) -> bool, usize, Option<Module>);
        unsafe extern "C" fn visit(info: &ModuleInfo, _: usize, search: Address) -> c_int {
            const PT_LOAD: u32 = 1;
            const PT_DYNAMIC: u32 = 2;
            const PT_GNU_RELRO: u32 = 0x6474_e552;
            const AT_PHDR: c_ulong = 3;
            // SAFETY: `search` is the one below, and glibc describes a loaded module.
            let ((test, order, found), segments, executable) = unsafe {
                let segments = slice(info.segments, info.segment_count.into());
                (&mut *(search as *mut Search), segments, getauxval(AT_PHDR))
            };
            let loaded = segments.iter().filter(|segment| segment.kind == PT_LOAD);
            let start = loaded.clone().map(|segment| segment.address).min().unwrap_or(0);
            let end = loaded.map(|segment| segment.address + segment.bytes).max().unwrap_or(0);
            let addresses = info.base.wrapping_add(start)..info.base.wrapping_add(end);
            let is_executable = info.segments as Address == executable;
            let range_of = |kind| match segments.iter().find(|segment| segment.kind == kind) {
                Some(it) => info.base.wrapping_add(it.address)..info.base.wrapping_add(it.address + it.bytes),
                None => 0..0,
            };
            let module = Module {
                order: *order,
                base: info.base,
                addresses,
                name: info.name,
                is_executable,
                read_only_after_linking: range_of(PT_GNU_RELRO),
                dynamic: range_of(PT_DYNAMIC).start,
            };
            *order += 1;
            *found = test(&module).then_some(module);
            found.is_some().into()
        }
        let mut search: Search = (&mut test, 0, None);
        // SAFETY: `search` outlives the call.
        unsafe { dl_iterate_phdr(visit, &raw mut search as Address) };
        search.2
    }

    /// The words that hold the addresses of weak symbols which it does not define, with the symbols' names.
    ///
    /// # Safety
    /// The module must stay loaded.
    pub unsafe fn weak_references<'a>(&self) -> Vec<(Address, &'a [u8])> {
        const WORD: usize = size_of::<Address>();
        const STRINGS: usize = 5;
        const SYMBOLS: usize = 6;
        /// For relocations with addends and without: the tags of their table, of its size and of the number of
        /// entries at its start that name no symbol; and the words in an entry.
        const TABLES: [([usize; 3], usize); 2] = [([7, 8, 0x6fff_fff9], 3), ([17, 18, 0x6fff_fffa], 2)];
        /// A symbol's size, where its binding and its section lie, and where a relocation keeps its number.
        const LAYOUT: [usize; 4] = if WORD == 8 { [24, 4, 6, 32] } else { [16, 12, 14, 8] };
        const WEAK: u8 = 2;
        let [symbol_bytes, binding_at, section_at, number_shift] = LAYOUT;
        let mut found = Vec::new();
        // SAFETY: the dynamic linker has read these same tables.
        unsafe {
            let entries = (0..).map(|n| read((self.dynamic as *const [usize; 2]).wrapping_add(n)));
            let entries: Vec<_> = entries.take_while(|&[tag, _]| tag != 0).collect();
            let value =
                |wanted| entries.iter().find(|[tag, _]| *tag == wanted).map_or(0, |&[_, value]| value);
            // glibc adds the base to these, unless the table is read-only.
            let address = |tag| if value(tag) < self.base { self.base + value(tag) } else { value(tag) };
            for ([table, bytes, plain], words) in
                TABLES.into_iter().filter(|&([table, ..], _)| value(table) != 0)
            {
                let relocations =
                    slice(address(table) as *const usize, value(bytes) / WORD).chunks_exact(words);
                let (symbols, strings) = (address(SYMBOLS), address(STRINGS));
                for relocation in relocations.skip(value(plain)) {
                    let symbol = symbols + (relocation[1] >> number_shift) * symbol_bytes;
                    let is_undefined = read((symbol + section_at) as *const u16) == 0;
                    if is_undefined && read((symbol + binding_at) as *const u8) >> 4 == WEAK {
                        let name = strings + read(symbol as *const u32) as usize;
                        found.push((self.base + relocation[0], text(name as *const c_char)));
                    }
                }
            }
        }
        found
    }

    /// Its absolute path, since the launcher may be in another folder.
    ///
    /// # Safety
    /// The module must still be loaded.
    pub unsafe fn file(&self) -> PathBuf {
        static EXECUTABLE: OnceLock<PathBuf> = OnceLock::new();
        if self.is_executable {
            return EXECUTABLE.get_or_init(|| std::env::current_exe().unwrap_or_default()).clone();
        }
        // SAFETY: the caller's promise.
        std::path::absolute(path_from(unsafe { text(self.name) })).unwrap_or_default()
    }

    /// A handle for `dlsym`, or 0. It is never closed, so the module stays loaded.
    pub fn open(&self) -> Address {
        const RTLD_LAZY_NOLOAD: c_int = 1 | 4;
        // SAFETY: `name` is a C string, and nothing new is loaded.
        unsafe { dlopen(self.name, RTLD_LAZY_NOLOAD) }
    }
}
