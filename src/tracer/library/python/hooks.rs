//! Redirects the native functions of `cv2` and pyopencl as their modules are made.
//!
//! Only function pointers change. The Python objects keep their identity, type, name and documentation.
//! The offsets here are in words, and have been the same in every CPython with an interpreter lock since 3.8.

use std::ffi::{CStr, c_int};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::api::{Object, Python};
use super::stubs;
use crate::observe::process::session;
use crate::sys::{self, Address, Module, is_ours};

const OBJECT_TYPE: usize = 1;
const TYPE_NAME: usize = 3;
const TYPE_VECTORCALL_OFFSET: usize = 7;
const TYPE_FLAGS: usize = 21;
const TYPE_ITEMS: usize = 33;
const TYPE_INIT: usize = 37;
const FUNCTION_DEFINITION: usize = 2;
const DESCRIPTOR_DEFINITION: usize = 5;
const DEFINITION_FUNCTION: usize = 1;
const MODULE_DEFINITION_STEPS: usize = 9;
const IS_A_TYPE: usize = 1 << 31;

const MODULES: [&CStr; 2] = [c"PyInit_cv2", c"PyInit__cl"];
static REAL_INITS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
static HOOKED: AtomicBool = AtomicBool::new(false);

pub struct Hook {
    pub real: Address,
    /// Such as `cv2.UMat.get`.
    pub name: String,
}

#[inline]
pub fn is_hooked() -> bool {
    HOOKED.load(Relaxed)
}

/// What Python is to call in place of the function `name` that makes an extension module.
pub fn wrap_init(name: &CStr, real: Address) -> Address {
    let wanted = stubs::AVAILABLE && session().is_some_and(|session| session.sites);
    let Some(module) = MODULES.iter().position(|&module| module == name && wanted) else { return real };
    // A second module of the same name is left alone.
    match REAL_INITS[module].compare_exchange(0, real, Release, Acquire) {
        Err(other) if other != real => real,
        _ if Python::get().is_none() => real,
        _ => [init::<0> as *const (), init::<1> as *const ()][module] as Address,
    }
}

unsafe extern "C" fn init<const MODULE: usize>() -> Object {
    /// A `PyModuleDef_Slot`.
    #[derive(Clone, Copy, Default)]
    #[repr(C)]
    struct Step(c_int, Address);
    const EXECUTE: c_int = 2;
    // SAFETY: Python calls this with its lock held. The real function returns a module or a module's
    // definition.
    unsafe {
        let made =
            std::mem::transmute::<Address, extern "C" fn() -> Object>(REAL_INITS[MODULE].load(Acquire))();
        match (made != 0).then(|| type_name(read(word(made, OBJECT_TYPE)))) {
            Some(b"moduledef") => {
                // The module is filled later, in steps. Ours goes last.
                let steps = read::<Address>(word(made, MODULE_DEFINITION_STEPS));
                let step = |n| read::<Step>(if steps == 0 { 0 } else { steps + n * size_of::<Step>() });
                let ours = [Step(EXECUTE, hook_package as *const () as Address), Step::default()];
                let steps: Vec<_> = (0..).map(step).take_while(|step| step.0 != 0).chain(ours).collect();
                write(word(made, MODULE_DEFINITION_STEPS), steps.leak().as_ptr());
            }
            Some(b"module") => drop(hook_package(made)),
            _ => {}
        }
        made
    }
}

unsafe extern "C" fn hook_package(module: Object) -> c_int {
    let Some(python) = Python::get() else { return 0 };
    // SAFETY: Python holds its lock and the module.
    unsafe {
        let name = python.text_of(module, c"__name__");
        if let Some(package @ ("cv2" | "pyopencl")) = name.split('.').next() {
            let native = REAL_INITS.iter().filter_map(|init| Module::containing(init.load(Acquire)));
            let native = native.map(|module| module.addresses).collect();
            Patcher { python, package, native, seen: vec![module] }
                .hook_items((python.module_items)(module), package);
            HOOKED.store(true, Relaxed);
        }
    }
    0
}

/// Python's objects are read by their layout, for which Rust has no types.
unsafe fn read<T: Copy + Default>(place: Address) -> T {
    // SAFETY: the caller's promise.
    unsafe { sys::read(place as *const T) }
}

unsafe fn write<T>(place: Address, value: T) {
    // SAFETY: the caller's promise.
    unsafe { sys::write(place as *mut T, value) }
}

fn word(object: Object, offset: usize) -> Address {
    object + offset * size_of::<Address>()
}

unsafe fn type_name<'a>(kind: Object) -> &'a [u8] {
    // SAFETY: the caller passes a type.
    unsafe { sys::text(read(word(kind, TYPE_NAME))) }
}

/// Its functions need the interpreter lock, and objects that are alive.
struct Patcher<'a> {
    python: &'a Python,
    package: &'a str,
    /// Where the extension modules' own code lies.
    native: Vec<Range<Address>>,
    seen: Vec<Object>,
}

impl Patcher<'_> {
    unsafe fn hook_items(&mut self, items: Object, owner: &str) {
        let (mut position, mut key, mut value) = (0, 0, 0);
        // SAFETY: `items` is a dictionary, which nothing here changes.
        unsafe {
            while items != 0 && (self.python.next_item)(items, &mut position, &mut key, &mut value) != 0 {
                match self.python.text(key).as_str() {
                    "__init__" => self.hook(value, owner.into()),
                    name if name.starts_with("__") && name != "__call__" => {}
                    name => self.hook(value, format!("{owner}.{name}")),
                }
            }
        }
    }

    unsafe fn hook(&mut self, object: Object, name: String) {
        // SAFETY: each arm reads the object as the type that it has found it to be.
        unsafe {
            let kind = read::<Object>(word(object, OBJECT_TYPE));
            match type_name(kind) {
                b"builtin_function_or_method" => {
                    self.hook_definition(word(object, FUNCTION_DEFINITION), name)
                }
                b"method_descriptor" => self.hook_definition(word(object, DESCRIPTOR_DEFINITION), name),
                b"nanobind.nb_func" | b"nanobind.nb_method" => {
                    hook_pointer(object + read::<usize>(word(kind, TYPE_VECTORCALL_OFFSET)), name);
                }
                b"staticmethod" | b"instancemethod" => {
                    self.python.with_attribute(object, c"__func__", |function| self.hook(function, name));
                }
                b"module" if !self.seen.contains(&object) => {
                    self.seen.push(object);
                    if self.python.text_of(object, c"__name__").starts_with(self.package) {
                        self.hook_items((self.python.module_items)(object), &name);
                    }
                }
                _ if read::<usize>(word(kind, TYPE_FLAGS)) & IS_A_TYPE != 0
                    && !self.seen.contains(&object) =>
                {
                    self.seen.push(object);
                    if self.python.text_of(object, c"__module__").starts_with(self.package) {
                        self.hook_items(read(word(object, TYPE_ITEMS)), &name);
                        // The only constructors of OpenCV's that do work of note.
                        if name == "cv2.UMat" || name == "cv2.VideoCapture" {
                            hook_pointer(word(object, TYPE_INIT), name);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Points an object at a hooked copy of its `PyMethodDef`. The original may be read-only.
    unsafe fn hook_definition(&self, place: Address, name: String) {
        // SAFETY: the caller passes where an object keeps its definition, which is four words long.
        unsafe {
            let definition = read::<[Address; 4]>(read(place));
            // A class can hold the interpreter's own functions, some of which it recognises by their address.
            if self.native.iter().any(|code| code.contains(&definition[DEFINITION_FUNCTION])) {
                let copy = Box::into_raw(Box::new(definition)) as Address;
                hook_pointer(word(copy, DEFINITION_FUNCTION), name);
                write(place, copy);
            }
        }
    }
}

unsafe fn hook_pointer(place: Address, name: String) {
    // SAFETY: the caller passes where a function pointer is kept, in memory that can be written.
    unsafe {
        let real = read::<Address>(place);
        if let Some(stub) = (real != 0 && !is_ours(real)).then(|| stubs::claim(Hook { real, name })).flatten()
        {
            write(place, stub);
        }
    }
}
