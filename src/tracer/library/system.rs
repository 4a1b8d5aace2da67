//! What the library needs of glibc, and raw access to the program's memory.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_long, c_ulong};
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A pointer or an OpenCL handle.
pub type Address = usize;

unsafe extern "C" {
    pub fn dlopen(file: *const c_char, flags: c_int) -> Address;
    pub fn dlvsym(library: Address, name: *const c_char, version: *const c_char) -> Address;
    pub safe fn dlerror() -> Address;
    pub fn mmap64(
        at: Address,
        bytes: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> Address;
    pub safe fn posix_fallocate64(file: c_int, offset: i64, bytes: i64) -> c_int;
    pub fn getrlimit64(resource: c_int, limits: *mut [u64; 2]) -> c_int;
    pub fn pthread_atfork(prepare: Address, parent: Address, child: extern "C" fn()) -> c_int;
    pub fn pthread_key_create(key: *mut u32, destroy: unsafe extern "C" fn(Address)) -> c_int;
    pub fn pthread_setspecific(key: u32, value: Address) -> c_int;
    fn clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int;
    fn getauxval(kind: c_ulong) -> Address;
    fn dl_iterate_phdr(
        visit: unsafe extern "C" fn(&ModuleInfo, usize, Address) -> c_int,
        data: Address,
    ) -> c_int;
}

pub fn now() -> u64 {
    const CLOCK_MONOTONIC: c_int = 1;
    let mut time = [0; 2];
    // SAFETY: `time` is laid out as a `timespec`.
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] as u64 * 1_000_000_000 + time[1] as u64
}

/// # Safety
/// `count` values of `T` must lie at `address`, unless that is null.
pub unsafe fn slice<'a, T>(address: Address, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if address == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const T, count) } }
}

/// The `T` at `address`, or zero if that is null.
///
/// # Safety
/// As for [`slice`].
pub unsafe fn read<T: Copy + Default>(address: Address) -> T {
    // SAFETY: the caller's promise.
    if address == 0 { T::default() } else { unsafe { (address as *const T).read_unaligned() } }
}

/// # Safety
/// There must be room for a `T` at `address`, unless that is null.
pub unsafe fn write<T>(address: Address, value: T) {
    if address != 0 {
        // SAFETY: the caller's promise.
        unsafe { (address as *mut T).write_unaligned(value) };
    }
}

/// # Safety
/// `address` must be null or a C string.
pub unsafe fn text<'a>(address: Address) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if address == 0 { &[] } else { unsafe { CStr::from_ptr(address as *const c_char) }.to_bytes() }
}

/// A panic aborts, so no lock is ever poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A map for keys that are addresses and small numbers, where the standard hash would cost more than the
/// call.
pub type Map<K, V> = HashMap<K, V, BuildHasherDefault<WordHasher>>;

#[derive(Default)]
pub struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    fn write_usize(&mut self, word: usize) {
        self.0 = (self.0 ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[repr(C)]
struct ModuleInfo {
    base: Address,
    name: Address,
    segments: Address,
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
pub struct Module {
    /// Its place in the order of loading.
    pub order: usize,
    pub base: Address,
    pub addresses: Range<Address>,
    /// A C string that lasts while it is loaded.
    pub name: Address,
    pub is_executable: bool,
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
            const AT_PHDR: c_ulong = 3;
            // SAFETY: `search` is the one below, and glibc describes a loaded module.
            let ((test, order, found), segments, executable) = unsafe {
                let segments = slice::<Segment>(info.segments, info.segment_count.into());
                (&mut *(search as *mut Search), segments, getauxval(AT_PHDR))
            };
            let loaded = segments.iter().filter(|segment| segment.kind == PT_LOAD);
            let start = loaded.clone().map(|segment| segment.address).min().unwrap_or(0);
            let end = loaded.map(|segment| segment.address + segment.bytes).max().unwrap_or(0);
            let addresses = info.base.wrapping_add(start)..info.base.wrapping_add(end);
            let is_executable = info.segments == executable;
            let module = Module { order: *order, base: info.base, addresses, name: info.name, is_executable };
            *order += 1;
            *found = test(&module).then_some(module);
            found.is_some().into()
        }
        let mut search: Search = (&mut test, 0, None);
        // SAFETY: `search` outlives the call.
        unsafe { dl_iterate_phdr(visit, &raw mut search as Address) };
        search.2
    }

    /// A handle for `dlsym`, or 0. It is never closed, so the module stays loaded.
    pub fn open(&self) -> Address {
        const RTLD_LAZY_NOLOAD: c_int = 1 | 4;
        // SAFETY: `name` is a C string, and nothing new is loaded.
        unsafe { dlopen(self.name as *const c_char, RTLD_LAZY_NOLOAD) }
    }
}

/// Whether an address lies in this library.
pub fn is_ours(address: Address) -> bool {
    static OURS: std::sync::OnceLock<Range<Address>> = std::sync::OnceLock::new();
    let find = || Module::containing(is_ours as *const () as Address).map_or(0..0, |module| module.addresses);
    OURS.get_or_init(find).contains(&address)
}
