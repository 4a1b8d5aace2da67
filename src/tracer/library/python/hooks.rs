//! Redirects the native functions of extension modules as those are made, so that a call of one has its name,
//! its start and its end.
//!
//! Any module may turn out to use OpenCL, but a redirection costs a few tens of nanoseconds in each call. So it
//! is done for OpenCV, for modules that are linked to OpenCL, and for functions that pybind11 or nanobind
//! dispatch, which takes far longer anyway. numpy and the standard library are left as they are.
//!
//! Only function pointers change. The Python objects keep their identity, type, name and documentation.
//! The offsets here have been the same in every CPython with an interpreter lock since 3.8.

use std::ffi::{CStr, OsStr, c_int};
use std::ops::Range;
use std::sync::Mutex;

use super::api::{Object, Python};
use super::stubs::{self, Around, Hook};
use super::{WORD, field, type_name, type_of};
use crate::sys::{self, Address, Module, is_ours, lock};

const TYPE_VECTORCALL_OFFSET: usize = 7 * WORD;
const TYPE_FLAGS: usize = 21 * WORD;
const TYPE_ITEMS: usize = 33 * WORD;
const TYPE_INIT: usize = 37 * WORD;
const FUNCTION_DEFINITION: usize = 2 * WORD;
const FUNCTION_SELF: usize = 3 * WORD;
const DESCRIPTOR_DEFINITION: usize = 5 * WORD;
const DEFINITION_FUNCTION: usize = WORD;
const DEFINITION_OF_MODULE: usize = 3 * WORD;
const MODULE_DEFINITION_STEPS: usize = 9 * WORD;
const IS_A_TYPE: usize = 1 << 31;

#[derive(Clone)]
struct Extension {
    /// The stub that stands in for its `PyInit_` function, and the real one.
    init: Address,
    real_init: Address,
    /// Its `PyModuleDef`, if it is made in steps.
    definition: Address,
    code: Range<Address>,
    /// It is OpenCV's, or linked to OpenCL.
    is_opencl_user: bool,
    around: Around,
}

static EXTENSIONS: Mutex<Vec<Extension>> = Mutex::new(Vec::new());

/// What Python is to call in place of the function `name` that makes an extension module. The module's
/// functions will then be run by `around`.
pub fn wrap_init(name: &CStr, real: Address, links_opencl: bool, around: Around) -> Address {
    Python::look_for();
    Python::check_layout();
    let module = Module::containing(real).filter(|_| stubs::AVAILABLE && Python::get().is_some());
    let Some(module) = module.filter(|module| !is_left_alone(module)) else { return real };
    let mut extensions = lock(&EXTENSIONS);
    if let Some(known) = extensions.iter().find(|known| known.real_init == real) {
        return known.init;
    }
    let Some(init) = stubs::claim(Hook { real, name: String::new(), around: make_module }, true) else {
        return real;
    };
    let is_opencl_user = links_opencl || name == c"PyInit_cv2";
    let code = module.addresses;
    extensions.push(Extension { init, real_init: real, definition: 0, code, is_opencl_user, around });
    init
}

fn is_left_alone(module: &Module) -> bool {
    // SAFETY: Python has just loaded the module.
    let file = unsafe { module.file() };
    let is_left_alone = |folder: &OsStr| ["lib-dynload", "DLLs", "numpy"].iter().any(|name| folder == *name);
    module.is_executable || file.iter().any(is_left_alone)
}

/// Runs a `PyInit_` function.
fn make_module(hook: &'static Hook, real: &dyn Fn() -> Object) -> Object {
    let made = real();
    let mut extensions = lock(&EXTENSIONS);
    let extension = extensions.iter_mut().find(|it| it.real_init == hook.real && made != 0);
    let Some(extension) = extension else { return made };
    // SAFETY: Python has called us with its lock held, and `made` is a module or a module's definition.
    unsafe {
        match type_name(type_of(made)) {
            b"moduledef" if extension.definition != made => {
                extension.definition = made;
                add_last_step(made);
            }
            b"module" => {
                let extension = extension.clone();
                drop(extensions);
                hook_module(made, &extension);
            }
            _ => {}
        }
    }
    made
}

/// The module is filled later, by the steps in its definition. Ours goes last.
unsafe fn add_last_step(definition: Address) {
    /// A `PyModuleDef_Slot`.
    #[derive(Clone, Copy, Default)]
    #[repr(C)]
    struct Step(c_int, Address);
    const CREATE: c_int = 1;
    const EXECUTE: c_int = 2;

    unsafe extern "C" fn last_step(module: Object) -> c_int {
        // SAFETY: Python holds its lock and the module.
        unsafe {
            let definition = field::<Address>(module, DEFINITION_OF_MODULE);
            let extension = lock(&EXTENSIONS).iter().find(|it| it.definition == definition).cloned();
            if let Some(extension) = extension {
                hook_module(module, &extension);
            }
        }
        0
    }

    // SAFETY: the caller passes a definition, which Python writes to as well. Its steps end with an empty one.
    unsafe {
        let (mut next, mut steps) = (field::<Address>(definition, MODULE_DEFINITION_STEPS), Vec::new());
        while let step @ Step(CREATE.., _) = sys::read(next as *const Step) {
            steps.push(step);
            next += size_of::<Step>();
        }
        // A definition that executes nothing may create something other than a module, and then must not.
        if steps.iter().any(|step| step.0 == EXECUTE) || steps.iter().all(|step| step.0 != CREATE) {
            steps.extend([Step(EXECUTE, last_step as *const () as Address), Step::default()]);
            set(definition + MODULE_DEFINITION_STEPS, steps.leak().as_ptr() as Address);
        }
    }
}

unsafe fn hook_module(module: Object, extension: &Extension) {
    let Some(python) = Python::get() else { return };
    // SAFETY: the caller holds the lock and the module.
    unsafe {
        let name = python.text_of(module, c"__name__");
        let package = name.split('.').next().unwrap_or_default();
        let mut patcher = Patcher { python, package, extension, seen: vec![module] };
        patcher.hook_items((python.api.module_items)(module), package);
    }
}

unsafe fn set(place: Address, value: Address) {
    // SAFETY: the caller passes a word that can be written.
    unsafe { sys::write(place as *mut Address, value) }
}

/// Its functions need the interpreter lock, and objects that are alive.
struct Patcher<'a> {
    python: &'a Python,
    package: &'a str,
    extension: &'a Extension,
    seen: Vec<Object>,
}

impl Patcher<'_> {
    unsafe fn hook_items(&mut self, items: Object, owner: &str) {
        let (mut position, mut key, mut value) = (0, 0, 0);
        // SAFETY: `items` is a dictionary, which nothing here changes.
        unsafe {
            while items != 0 && (self.python.api.next_item)(items, &mut position, &mut key, &mut value) != 0 {
                match self.python.text(key).as_str() {
                    "__init__" => self.hook(value, owner.into()),
                    name if name.starts_with("__") && name != "__call__" => {}
                    name => self.hook(value, format!("{owner}.{name}")),
                }
            }
        }
    }

    unsafe fn hook(&mut self, object: Object, name: String) {
        let python = self.python;
        // SAFETY: each arm reads the object as the type that it has found it to be.
        unsafe {
            let kind = type_of(object);
            match type_name(kind) {
                // pybind11 frees a definition's text later, so that must not be copied. It lies on the heap.
                b"builtin_function_or_method" if is_pybind11s(object) => {
                    let place = field::<Address>(object, FUNCTION_DEFINITION) + DEFINITION_FUNCTION;
                    if self.extension.code.contains(&field(place, 0)) {
                        self.hook_pointer(place, name);
                    }
                }
                b"builtin_function_or_method" => self.hook_definition(object + FUNCTION_DEFINITION, name),
                b"method_descriptor" => self.hook_definition(object + DESCRIPTOR_DEFINITION, name),
                other if other.ends_with(b"cython_function_or_method") => {
                    self.hook_definition(object + FUNCTION_DEFINITION, name);
                }
                b"nanobind.nb_func" | b"nanobind.nb_method" => {
                    self.hook_pointer(object + field::<usize>(kind, TYPE_VECTORCALL_OFFSET), name);
                }
                b"staticmethod" | b"instancemethod" => {
                    python.with_attribute(object, c"__func__", |function| self.hook(function, name));
                }
                b"module" if self.is_new_in_package(object, c"__name__") => {
                    self.hook_items((python.api.module_items)(object), &name);
                }
                _ if field::<usize>(kind, TYPE_FLAGS) & IS_A_TYPE != 0
                    && self.is_new_in_package(object, c"__module__") =>
                {
                    self.hook_items(field(object, TYPE_ITEMS), &name);
                    // The only constructors of OpenCV's that do work of note.
                    if name == "cv2.UMat" || name == "cv2.VideoCapture" {
                        self.hook_pointer(object + TYPE_INIT, name);
                    }
                }
                _ => {}
            }
        }
    }

    unsafe fn is_new_in_package(&mut self, object: Object, attribute: &CStr) -> bool {
        if self.seen.contains(&object) {
            return false;
        }
        self.seen.push(object);
        // SAFETY: the object is alive.
        unsafe { self.python.text_of(object, attribute) }.split('.').next() == Some(self.package)
    }

    /// Points an object at a hooked copy of its `PyMethodDef`. The original may be read-only.
    unsafe fn hook_definition(&self, place: Address, name: String) {
        // SAFETY: the caller passes where an object keeps its definition, which is four words long.
        unsafe {
            let definition = field::<[Address; 4]>(field(place, 0), 0);
            // A class can hold the interpreter's own functions, some of which it recognises by their address.
            if self.extension.is_opencl_user && self.extension.code.contains(&definition[1]) {
                let copy = Box::into_raw(Box::new(definition)) as Address;
                self.hook_pointer(copy + DEFINITION_FUNCTION, name);
                set(place, copy);
            }
        }
    }

    unsafe fn hook_pointer(&self, place: Address, name: String) {
        let Extension { around, is_opencl_user, .. } = *self.extension;
        // SAFETY: the caller passes where a function pointer is kept, in memory that can be written.
        unsafe {
            let real = field::<Address>(place, 0);
            if real != 0
                && !is_ours(real)
                && let Some(stub) = stubs::claim(Hook { real, name, around }, is_opencl_user)
            {
                set(place, stub);
            }
        }
    }
}

/// pybind11 binds each function to its record, which it keeps in a capsule or, from version 3 on, an object.
unsafe fn is_pybind11s(function: Object) -> bool {
    // SAFETY: the caller passes a built-in function.
    unsafe {
        let record = field::<Object>(function, FUNCTION_SELF);
        let kind = if record == 0 { b"" } else { type_name(type_of(record)) };
        let is_on_heap = || Module::containing(field(function, FUNCTION_DEFINITION)).is_none();
        kind.starts_with(b"pybind11") || (kind == b"PyCapsule" && is_on_heap())
    }
}
