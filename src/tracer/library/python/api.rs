//! The part of CPython's interface that we use, looked up in whichever version from 3.9 on is running.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use crate::sys::{self, Address, RTLD_DEFAULT, symbol};

/// A `PyObject *`.
pub type Object = Address;

macro_rules! python_api {
    ($($field:ident = $name:literal $(or $older:literal)?: $type:ty;)*) => {
        pub struct Python {
            $(pub $field: $type,)*
            /// Absent before 3.10. They return whether the collector was on.
            pub collector_switches: Option<[unsafe extern "C" fn() -> c_int; 2]>,
        }

        impl Python {
            // The types are those of the fields.
            #[allow(clippy::missing_transmute_annotations)]
            fn find() -> Option<Self> {
                let find = |name| Some(symbol(RTLD_DEFAULT, name)).filter(|&address| address != 0);
                // Builds without the interpreter lock lay their objects out differently.
                if find(c"_Py_MergeZeroLocalRefcount").is_some() {
                    return None;
                }
                let switches = find(c"PyGC_Disable").zip(find(c"PyGC_Enable"));
                // SAFETY: each function has its field's signature.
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
    is_initialized = c"Py_IsInitialized": unsafe extern "C" fn() -> c_int;
    running_thread = c"PyThreadState_GetUnchecked" or c"_PyThreadState_UncheckedGet": unsafe extern "C" fn() -> Address;
    this_thread = c"PyGILState_GetThisThreadState": unsafe extern "C" fn() -> Address;
    frame_of_thread = c"PyThreadState_GetFrame": unsafe extern "C" fn(Address) -> Object;
    calling_frame = c"PyFrame_GetBack": unsafe extern "C" fn(Object) -> Object;
    code_of_frame = c"PyFrame_GetCode": unsafe extern "C" fn(Object) -> Object;
    line_of_frame = c"PyFrame_GetLineNumber": unsafe extern "C" fn(Object) -> c_int;
    retain = c"Py_IncRef": unsafe extern "C" fn(Object);
    release = c"Py_DecRef": unsafe extern "C" fn(Object);
    get_attribute = c"PyObject_GetAttrString": unsafe extern "C" fn(Object, *const c_char) -> Object;
    as_utf8 = c"PyUnicode_AsUTF8": unsafe extern "C" fn(Object) -> *const c_char;
    next_item = c"PyDict_Next": unsafe extern "C" fn(Object, &mut isize, &mut Object, &mut Object) -> c_int;
    module_items = c"PyModule_GetDict": unsafe extern "C" fn(Object) -> Object;
    take_error = c"PyErr_Fetch": unsafe extern "C" fn(&mut Object, &mut Object, &mut Object);
    restore_error = c"PyErr_Restore": unsafe extern "C" fn(Object, Object, Object);
}

impl Python {
    pub fn get() -> Option<&'static Self> {
        static PYTHON: OnceLock<Option<Python>> = OnceLock::new();
        PYTHON.get_or_init(Self::find).as_ref()
    }

    /// Runs `work`, drops any exception that it raises, and keeps the one that was being raised.
    ///
    /// # Safety
    /// This and the functions below need the interpreter lock, and objects that are alive.
    pub unsafe fn quietly<T>(&self, work: impl FnOnce() -> T) -> T {
        let (mut kind, mut value, mut traceback) = (0, 0, 0);
        // SAFETY: the caller's promise.
        unsafe { (self.take_error)(&mut kind, &mut value, &mut traceback) };
        let result = work();
        // SAFETY: the caller's promise.
        unsafe { (self.restore_error)(kind, value, traceback) };
        result
    }

    /// What `look` makes of an attribute, if there is one.
    pub unsafe fn with_attribute<T>(
        &self,
        owner: Object,
        name: &CStr,
        look: impl FnOnce(Object) -> T,
    ) -> Option<T> {
        // SAFETY: the caller's promise.
        unsafe {
            let value = self.quietly(|| (self.get_attribute)(owner, name.as_ptr()));
            let result = (value != 0).then(|| look(value));
            (self.release)(value);
            result
        }
    }

    /// Empty unless there is such an attribute, and it is a string.
    pub unsafe fn text_of(&self, owner: Object, name: &CStr) -> String {
        // SAFETY: the caller's promise.
        unsafe { self.with_attribute(owner, name, |value| self.text(value)) }.unwrap_or_default()
    }

    /// Empty unless `text` is a string.
    pub unsafe fn text(&self, text: Object) -> String {
        // SAFETY: the caller's promise.
        let bytes = unsafe {
            sys::text(if text == 0 { std::ptr::null() } else { self.quietly(|| (self.as_utf8)(text)) })
        };
        String::from_utf8_lossy(bytes).into_owned()
    }
}
