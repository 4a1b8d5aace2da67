//! On Windows a thread of the launcher's loads us before the program starts. We then redirect the imports of every
//! module, also of those that are loaded later: the OpenCL functions, `GetProcAddress`, and the functions that start
//! and end processes. No code is changed, only the words that the system's loader has filled.

mod processes;

use std::ffi::{CStr, c_char};

use super::{module_maker, stand_in};
use crate::layout::Route;
use crate::observe::{functions, process};
use crate::sys::{self, Address, Module, is_ours};

/// These implement the functions that we stand in for, partly by importing them from each other.
const SYSTEM_CORE: [&str; 3] = ["ntdll.dll", "kernel32.dll", "kernelbase.dll"];

/// What the system's loader tells of a DLL.
#[repr(C)]
struct Notice {
    _flags: u32,
    _path: Address,
    _name: Address,
    base: Address,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn VirtualProtect(first: Address, bytes: usize, access: u32, before: &mut u32) -> i32;
}

#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    fn LdrRegisterDllNotification(
        flags: u32,
        callback: extern "system" fn(u32, &Notice, Address),
        data: Address,
        cookie: &mut Address,
    ) -> i32;
}

/// # Safety
/// Only the system calls it, under its loader's lock.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn DllMain(library: Address, reason: u32, _: Address) -> i32 {
    const PROCESS_ATTACH: u32 = 1;
    const THREAD_DETACH: u32 = 3;
    match reason {
        PROCESS_ATTACH if process::session().is_some() => {
            // The program's modules are about to point into us, so we must never be unloaded.
            Module::containing(library).map(|us| us.open());
            // SAFETY: the callback lasts for ever, and under the lock no module goes away.
            unsafe {
                LdrRegisterDllNotification(0, on_notice, 0, &mut 0);
                for module in Module::all() {
                    redirect_imports(&module);
                }
            }
        }
        // SAFETY: the thread is ending.
        THREAD_DETACH => unsafe { sys::end_thread() },
        _ => {}
    }
    1
}

/// A DLL is announced once its imports are filled in, and before its own code runs.
extern "system" fn on_notice(reason: u32, notice: &Notice, _: Address) {
    const LOADED: u32 = 1;
    if reason == LOADED
        && let Some(module) = Module::containing(notice.base)
    {
        // SAFETY: it cannot be unloaded before it has been loaded.
        unsafe { redirect_imports(&module) };
    }
}

/// # Safety
/// The module must stay loaded.
unsafe fn redirect_imports(module: &Module) {
    // SAFETY: the caller's promise.
    let (file, imports) = unsafe { (module.file(), module.imports()) };
    let name = file.file_name().unwrap_or_default();
    if is_ours(module.base) || SYSTEM_CORE.iter().any(|core| name.eq_ignore_ascii_case(core)) {
        return;
    }
    for (name, word) in imports.into_iter().filter(|(name, _)| concerns_us(name)) {
        // SAFETY: the word is one of the module's imports.
        let found = unsafe { sys::read(word as *const Address) };
        // What points into no module has been taken by another tool.
        let Some(library) = Module::containing(found) else { continue };
        let ours = substitute(library.base, name, found, Route::Linked);
        if ours != found {
            // SAFETY: likewise, and ours has the same signature.
            unsafe { overwrite(word, ours) };
        }
    }
}

unsafe fn overwrite(word: Address, value: Address) {
    /// The word may share its page with code.
    const EXECUTE_READ_WRITE: u32 = 0x40;
    const READ_WRITE: u32 = 4;
    let (bytes, mut before) = (size_of::<Address>(), 0);
    // SAFETY: the caller passes a word that may be changed. The page gets its protection back.
    unsafe {
        if VirtualProtect(word, bytes, EXECUTE_READ_WRITE, &mut before) != 0
            || VirtualProtect(word, bytes, READ_WRITE, &mut before) != 0
        {
            sys::write(word as *mut Address, value);
            VirtualProtect(word, bytes, before, &mut 0);
        }
    }
}

fn opencl_function(name: &[u8]) -> Option<&'static functions::Function> {
    if name.starts_with(b"cl") { functions::named(name) } else { None }
}

fn system_function(name: &[u8]) -> Option<Address> {
    let function = match name {
        b"GetProcAddress" => get_proc_address as *const (),
        b"CreateProcessA" => processes::create_narrow as *const (),
        b"CreateProcessW" => processes::create_wide as *const (),
        b"CreateProcessAsUserW" => processes::create_as_user as *const (),
        b"ExitProcess" => processes::exit as *const (),
        _ => return None,
    };
    Some(function as Address)
}

fn concerns_us(name: &[u8]) -> bool {
    opencl_function(name).is_some() || system_function(name).is_some()
}

/// What the program gets in place of a function that it has `found` in a library.
fn substitute(library: Address, name: &[u8], found: Address, route: Route) -> Address {
    match opencl_function(name) {
        Some(function) => stand_in(library, function, found, route),
        None => system_function(name).unwrap_or(found),
    }
}

unsafe extern "system" fn get_proc_address(library: Address, name: *const c_char) -> Address {
    /// In place of a name, the program may give a number below this.
    const ORDINALS: Address = 1 << 16;
    // SAFETY: the program's arguments go on unchanged.
    let found = unsafe { sys::real_get_proc_address(library, name) };
    // After a failure nothing more is called, so that the program's `GetLastError` can explain it.
    if found == 0 || (name as Address) < ORDINALS {
        return found;
    }
    // SAFETY: the system has just read it as a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let is_module_maker = name.to_bytes().starts_with(b"PyInit_");
    if !is_module_maker && !concerns_us(name.to_bytes()) {
        return found;
    }
    let Some(module) = Module::containing(found) else { return found };
    if is_module_maker {
        // SAFETY: Python has just loaded the module, and keeps it.
        let links_opencl =
            unsafe { module.imports() }.iter().any(|(name, _)| opencl_function(name).is_some());
        return module_maker(name, found, links_opencl);
    }
    substitute(module.base, name.to_bytes(), found, Route::LookedUp)
}
