//! The executable and the DLLs in memory, and their symbols.

use std::ffi::{CStr, OsString, c_char};
use std::ops::Range;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;

use super::image::{Export, Image};
use crate::sys::Address;

#[link(name = "kernel32")]
unsafe extern "system" {
    #[link_name = "GetProcAddress"]
    pub fn real_get_proc_address(module: Address, name: *const c_char) -> Address;
    safe fn RtlPcToFileHeader(address: Address, base: &mut Address) -> Address;
    fn GetModuleHandleExW(flags: u32, name_or_address: Address, module: &mut Address) -> i32;
    fn GetModuleFileNameW(module: Address, name: *mut u16, room: u32) -> u32;
    fn K32EnumProcessModules(process: isize, modules: *mut Address, bytes: u32, needed: &mut u32) -> i32;
}

/// `library` is where a module is loaded. 0 if it does not export the name.
pub fn symbol(library: Address, name: &CStr) -> Address {
    // SAFETY: our callers pass a module that the program is using, and `name` is a C string.
    unsafe {
        match Image::at(library).export(name.to_bytes()) {
            Some(Export::At(address)) => address,
            Some(Export::Forwarded) => real_get_proc_address(library, name.as_ptr()),
            None => 0,
        }
    }
}

/// Like [`symbol`], in all that is loaded.
pub fn global_symbol(name: &CStr) -> Address {
    let look_in = |module: Module| {
        // SAFETY: the system checks that the module is still there, and `name` is a C string.
        unsafe { real_get_proc_address(module.base, name.as_ptr()) }
    };
    Module::all().into_iter().map(look_in).find(|&address| address != 0).unwrap_or(0)
}

/// An executable or a DLL in memory.
#[derive(Clone)]
pub struct Module {
    pub base: Address,
    pub addresses: Range<Address>,
    pub is_executable: bool,
}

impl Module {
    pub fn containing(address: Address) -> Option<Self> {
        const KEEP_COUNT: u32 = 2;
        let (base @ 1.., mut executable) = (RtlPcToFileHeader(address, &mut 0), 0) else { return None };
        // SAFETY: no name asks for the executable, and the system has just said that a module lies at `base`.
        let addresses = unsafe {
            GetModuleHandleExW(KEEP_COUNT, 0, &mut executable);
            Image::at(base).addresses()
        };
        Some(Self { base, addresses, is_executable: base == executable })
    }

    pub fn all() -> Vec<Self> {
        const THIS_PROCESS: isize = -1;
        const MOST: usize = 4_096;
        let (mut bases, mut bytes) = (vec![0; MOST], 0);
        // SAFETY: the list has room for as many bytes as we say.
        unsafe {
            K32EnumProcessModules(
                THIS_PROCESS,
                bases.as_mut_ptr(),
                size_of_val(&bases[..]) as u32,
                &mut bytes,
            )
        };
        bases.into_iter().take_while(|&base| base != 0).filter_map(Self::containing).collect()
    }

    /// # Safety
    /// As on Linux, where the module must still be loaded.
    pub unsafe fn file(&self) -> PathBuf {
        const LONGEST: usize = 32_768;
        let mut name = vec![0; LONGEST];
        // SAFETY: `name` has the room that we say.
        let length = unsafe { GetModuleFileNameW(self.base, name.as_mut_ptr(), LONGEST as u32) };
        OsString::from_wide(&name[..length as usize]).into()
    }

    /// The functions that it imports by name, each with the word that holds its address.
    ///
    /// # Safety
    /// The module must stay loaded.
    pub unsafe fn imports(&self) -> Vec<(&[u8], Address)> {
        // SAFETY: the caller's promise.
        unsafe { Image::at(self.base) }.imports()
    }

    /// A handle for [`symbol`], or 0. The module stays loaded from now on.
    pub fn open(&self) -> Address {
        const PIN_BY_ADDRESS: u32 = 1 | 4;
        let mut handle = 0;
        // SAFETY: with these flags the address is only looked up.
        unsafe { GetModuleHandleExW(PIN_BY_ADDRESS, self.base, &mut handle) };
        handle
    }
}
