//! The part of CPython's interface that we use, looked up in whichever version from 3.9 on is running.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::frames::Layout;
use super::type_of;
use crate::sys::{self, Address, global_symbol};

/// A `PyObject *`.
pub type Object = Address;

static PYTHON: OnceLock<Python> = OnceLock::new();
/// The interpreter's frames are known to be laid out as we think.
static IS_READABLE: AtomicBool = AtomicBool::new(false);
static IS_PRESENT: AtomicBool = AtomicBool::new(false);

macro_rules! python_api {
    ($($field:ident = $name:literal $(or $older:literal)?: $type:ty;)*) => {
        pub(super) struct Api {
            $(pub $field: $type,)*
            /// Absent before 3.10. They return whether the collector was on.
            pub collector_switches: Option<[unsafe extern "C" fn() -> c_int; 2]>,
        }

        impl Api {
            // The types are those of the fields.
            #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
            fn find() -> Option<Self> {
                let switches = find(c"PyGC_Disable").zip(find(c"PyGC_Enable"));
                // SAFETY: each symbol has its field's type.
                unsafe {
                    Some(Self {
                        $($field: std::mem::transmute(find($name)$(.or_else(|| find($older)))??),)*
                        collector_switches: switches.map(|(off, on)| std::mem::transmute([off, on])),
                    })
                }
            }
        }
    };
}

python_api! {
    // These only read, and need no interpreter lock.
    code_type = c"PyCode_Type": Object;
    frame_type = c"PyFrame_Type": Object;
    function_type = c"PyFunction_Type": Object;
    text_type = c"PyUnicode_Type": Object;
    version = c"Py_GetVersion": unsafe extern "C" fn() -> *const c_char;
    is_initialized = c"Py_IsInitialized": unsafe extern "C" fn() -> c_int;
    running_thread = c"PyThreadState_GetUnchecked" or c"_PyThreadState_UncheckedGet":
        unsafe extern "C" fn() -> Address;
    this_thread = c"PyGILState_GetThisThreadState": unsafe extern "C" fn() -> Address;
    line_of_instruction = c"PyCode_Addr2Line": unsafe extern "C" fn(Object, c_int) -> c_int;
    text_length = c"PyUnicode_GetLength": unsafe extern "C" fn(Object) -> isize;
    character = c"PyUnicode_ReadChar": unsafe extern "C" fn(Object, isize) -> u32;
    // These need it.
    frame_of_thread = c"PyThreadState_GetFrame": unsafe extern "C" fn(Address) -> Object;
    calling_frame = c"PyFrame_GetBack": unsafe extern "C" fn(Object) -> Object;
    code_of_frame = c"PyFrame_GetCode": unsafe extern "C" fn(Object) -> Object;
    line_of_frame = c"PyFrame_GetLineNumber": unsafe extern "C" fn(Object) -> c_int;
    release = c"Py_DecRef": unsafe extern "C" fn(Object);
    get_attribute = c"PyObject_GetAttrString": unsafe extern "C" fn(Object, *const c_char) -> Object;
    next_item = c"PyDict_Next": unsafe extern "C" fn(Object, &mut isize, &mut Object, &mut Object) -> c_int;
    module_items = c"PyModule_GetDict": unsafe extern "C" fn(Object) -> Object;
    take_error = c"PyErr_Fetch": unsafe extern "C" fn(&mut Object, &mut Object, &mut Object);
    restore_error = c"PyErr_Restore": unsafe extern "C" fn(Object, Object, Object);
}

fn find(name: &CStr) -> Option<Address> {
    Some(global_symbol(name)).filter(|&address| address != 0)
}

pub struct Python {
    pub(super) api: Api,
    pub(super) layout: Layout,
}

impl Python {
    /// None unless this process has an interpreter whose stacks we can read.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        if IS_READABLE.load(Relaxed) { PYTHON.get() } else { None }
    }

    /// Whether this process has an interpreter that is too old, too new or without a lock.
    pub fn is_unreadable() -> bool {
        IS_PRESENT.load(Relaxed) && !IS_READABLE.load(Relaxed)
    }

    /// Looks for an interpreter. A program can load one at any time, so this is worth repeating.
    pub fn look_for() {
        if IS_PRESENT.load(Relaxed) || find(c"Py_IsInitialized").is_none() {
            return;
        }
        IS_PRESENT.store(true, Relaxed);
        // Builds without the interpreter lock lay their objects out differently.
        let Some(api) = Api::find().filter(|_| find(c"_Py_MergeZeroLocalRefcount").is_none()) else { return };
        // SAFETY: the function may be called at any time, and gives a C string.
        let version = String::from_utf8_lossy(unsafe { sys::text((api.version)()) });
        let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
        let (Some(Ok(3)), Some(Ok(minor))) = (numbers.next(), numbers.next()) else { return };
        let Some(layout) = Layout::of(minor, &api) else { return };
        let is_known = layout.is_known;
        PYTHON.get_or_init(|| Self { api, layout });
        IS_READABLE.store(is_known, Relaxed);
    }

    /// Compares what we read of the stack with what the interpreter says, once. That admits a version that is
    /// newer than we know, if it has not changed in this respect, and rules out an unusual build.
    pub(super) fn check_layout() {
        static IS_CHECKED: AtomicBool = AtomicBool::new(false);
        let Some(python) = PYTHON.get().filter(|_| !IS_CHECKED.load(Relaxed)) else { return };
        if let Some(agrees) = python.agrees_with_interpreter() {
            IS_CHECKED.store(true, Relaxed);
            IS_READABLE.store(agrees, Relaxed);
        }
    }

    /// The interpreter's state for this thread, or 0.
    #[inline]
    pub(super) fn thread_state(&self) -> Address {
        // SAFETY: both may be called at any time. Once the interpreter begins to shut down it says that it is
        // not initialized, and only after that does it take other threads' states away.
        unsafe { if (self.api.is_initialized)() == 0 { 0 } else { (self.api.this_thread)() } }
    }

    pub(super) fn is_locked_by_us(&self) -> bool {
        let state = self.thread_state();
        // SAFETY: it may be called at any time.
        state != 0 && state == unsafe { (self.api.running_thread)() }
    }

    /// Empty unless `text` is a string. This allocates nothing in the interpreter, so it needs no lock.
    ///
    /// # Safety
    /// The object must be null or alive.
    pub(super) unsafe fn text(&self, text: Object) -> String {
        // SAFETY: the caller's promise. The two functions cannot fail on a string and an index within it.
        unsafe {
            if text == 0 || type_of(text) != self.api.text_type {
                return String::new();
            }
            let character = |n| char::from_u32((self.api.character)(text, n));
            (0..(self.api.text_length)(text)).map(|n| character(n).unwrap_or('\u{fffd}')).collect()
        }
    }

    /// Runs `work`, drops any exception that it raises, and keeps the one that was being raised. No garbage is
    /// collected meanwhile, because that would run the program's code in our midst.
    ///
    /// # Safety
    /// This and the functions below need the interpreter lock, and objects that are alive.
    pub(super) unsafe fn quietly<T>(&self, work: impl FnOnce() -> T) -> T {
        let (mut kind, mut value, mut traceback) = (0, 0, 0);
        // SAFETY: the caller's promise.
        unsafe {
            let paused = self.api.collector_switches.filter(|[off, _]| off() != 0);
            (self.api.take_error)(&mut kind, &mut value, &mut traceback);
            let result = work();
            (self.api.restore_error)(kind, value, traceback);
            if let Some([_, on]) = paused {
                on();
            }
            result
        }
    }

    /// What `look` makes of an attribute, if there is one.
    pub(super) unsafe fn with_attribute<T>(
        &self,
        owner: Object,
        name: &CStr,
        look: impl FnOnce(Object) -> T,
    ) -> Option<T> {
        // SAFETY: the caller's promise.
        unsafe {
            let value = self.quietly(|| (self.api.get_attribute)(owner, name.as_ptr()));
            let result = (value != 0).then(|| look(value));
            (self.api.release)(value);
            result
        }
    }

    /// Empty unless there is such an attribute, and it is a string.
    pub(super) unsafe fn text_of(&self, owner: Object, name: &CStr) -> String {
        // SAFETY: the caller's promise.
        unsafe { self.with_attribute(owner, name, |value| self.text(value)) }.unwrap_or_default()
    }
}
