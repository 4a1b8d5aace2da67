//! The calling thread's Python stack, read straight from the interpreter's memory.
//!
//! ctypes, cffi and most bindings let go of the interpreter lock around a native call. Taking it again could
//! wait, or deadlock, so CPython's functions for frames are of no use. But no lock is needed: a thread's frames
//! change only while that thread runs Python code, and they keep their code and functions alive.

use std::ffi::{CStr, c_char, c_int};
use std::hash::Hasher;

use super::api::{Api, Object, Python};
use super::{WORD, field, type_name, type_of};
use crate::sys::{self, Address, WordHasher};

const NEWEST_KNOWN_VERSION: u32 = 15;
const TYPE_SIZE: usize = 4 * WORD;
const TYPE_MEMBERS: usize = 30 * WORD;
const FUNCTION_QUALIFIED_NAME: usize = 5 * WORD;
const FUNCTION_MODULE: usize = 13 * WORD;
/// Where a frame object points to the frame proper, from 3.11 on.
const FRAME_OF_OBJECT: usize = 3 * WORD;
/// From 3.14 on, frames keep flags in the low bits of their references.
const REFERENCE_BITS: Address = !3;

/// Where things are, in bytes. The names are those of CPython's headers.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub is_known: bool,
    version: u32,
    /// In the thread's state. In 3.11 and 3.12 that holds a `cframe`, and this the current frame.
    frame: usize,
    in_cframe: Option<usize>,
    // In a frame:
    previous: usize,
    code: usize,
    globals: usize,
    instruction: usize,
    localsplus: usize,
    function: Option<usize>,
    frame_obj: Option<usize>,
    // In a code object:
    co_filename: usize,
    co_name: usize,
    co_firstlineno: usize,
    co_flags: usize,
    co_nlocals: usize,
    co_code_adaptive: usize,
}

/// A `PyMemberDef`.
#[repr(C)]
struct Member {
    name: *const c_char,
    _kind: c_int,
    offset: usize,
    _flags: c_int,
    _doc: *const c_char,
}

/// Where a type says that its objects keep an attribute.
fn member(kind: Object, name: &CStr) -> Option<usize> {
    // SAFETY: our caller passes one of the interpreter's static types, whose members end with one that has no name.
    unsafe {
        let mut member = field::<Address>(kind, TYPE_MEMBERS) as *const Member;
        while !member.as_ref()?.name.is_null() {
            if sys::text((*member).name) == name.to_bytes() {
                return Some((*member).offset);
            }
            member = member.add(1);
        }
    }
    None
}

impl Layout {
    /// For Python 3.`version`.
    pub(super) fn of(version: u32, api: &Api) -> Option<Self> {
        // SAFETY: both are static types.
        let [code_size, frame_size] =
            [api.code_type, api.frame_type].map(|kind| unsafe { field::<usize>(kind, TYPE_SIZE) });
        let mut layout = Self {
            is_known: version <= NEWEST_KNOWN_VERSION,
            version,
            co_filename: member(api.code_type, c"co_filename")?,
            co_name: member(api.code_type, c"co_name")?,
            co_firstlineno: member(api.code_type, c"co_firstlineno")?,
            co_flags: member(api.code_type, c"co_flags")?,
            co_nlocals: member(api.code_type, c"co_nlocals")?,
            co_code_adaptive: code_size,
            ..Self::default()
        };
        (layout.frame, layout.in_cframe) = match version {
            ..9 => return None,
            9 | 10 => (3 * WORD, None),
            11 => ((3 * WORD + 28).next_multiple_of(WORD), Some(WORD)),
            12 => ((3 * WORD + 28).next_multiple_of(WORD), Some(0)),
            13.. => ((4 * WORD + 36).next_multiple_of(WORD), None),
        };
        [layout.previous, layout.code, layout.globals] = match version {
            ..=10 => [3 * WORD, 4 * WORD, 6 * WORD],
            11 => [6 * WORD, 4 * WORD, WORD],
            12.. => [WORD, 0, 3 * WORD],
        };
        (layout.instruction, layout.localsplus) = match version {
            ..=9 => (13 * WORD, frame_size - WORD),
            10 => (11 * WORD + 8, frame_size - WORD),
            11..=13 => (7 * WORD, 8 * WORD + 8),
            14.. => (7 * WORD, 9 * WORD + 8),
        };
        (layout.function, layout.frame_obj) = match version {
            ..=10 => (None, None),
            11 => (Some(0), Some(5 * WORD)),
            12.. => (Some(2 * WORD), Some(6 * WORD)),
        };
        Some(layout)
    }
}

/// A running call of a Python function. It must not outlast the native call in which it was found.
#[derive(Clone, Copy)]
pub struct Frame {
    python: &'static Python,
    pub address: Address,
    code: Object,
    /// 0 before 3.11.
    function: Object,
}

/// The object that stands for a frame in Python. The interpreter makes one only when asked, so its presence
/// tells a call that we have seen from a new one in the same place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mark(Object);

impl Python {
    /// This thread's innermost frame.
    #[inline]
    pub fn top_frame(&'static self) -> Option<Frame> {
        self.frame_from(self.top_address())
    }

    #[inline]
    fn top_address(&self) -> Address {
        let state = self.thread_state();
        if state == 0 {
            return 0;
        }
        // SAFETY: the state is this thread's, and always has a `cframe` if its version has any.
        unsafe {
            let frame = field(state, self.layout.frame);
            self.layout.in_cframe.map_or(frame, |offset| field(frame, offset))
        }
    }

    /// The first frame from `address` outwards that runs a function. The interpreter puts others in between.
    #[inline]
    fn frame_from(&'static self, mut address: Address) -> Option<Frame> {
        /// In 3.12 a frame with this owner has code, but its function is left unset.
        const OWNED_BY_C_STACK: u8 = 3;
        let Self { api, layout } = self;
        while address != 0 {
            // SAFETY: the frame is on this thread's stack. Its function is read only if it has one.
            unsafe {
                let code = field::<Object>(address, layout.code) & REFERENCE_BITS;
                let is_shim = layout.version == 12 && field::<u8>(address, 8 * WORD + 6) == OWNED_BY_C_STACK;
                if !is_shim && code != 0 && type_of(code) == api.code_type {
                    let function = layout.function.map(|at| field::<Object>(address, at) & REFERENCE_BITS);
                    if function.is_none_or(|it| it != 0 && type_of(it) == api.function_type) {
                        return Some(Frame { python: self, address, code, function: function.unwrap_or(0) });
                    }
                }
                address = field(address, layout.previous);
            }
        }
        None
    }

    /// None if there is no telling just now.
    pub(super) fn agrees_with_interpreter(&'static self) -> Option<bool> {
        if !self.is_locked_by_us() {
            return None;
        }
        let api = &self.api;
        // SAFETY: we hold the lock. Our own reading follows a pointer only once the interpreter has confirmed
        // the one before.
        unsafe {
            let object = self.quietly(|| (api.frame_of_thread)(self.thread_state()));
            if object == 0 {
                return None;
            }
            let (code, line) = ((api.code_of_frame)(object), (api.line_of_frame)(object));
            let address = if self.layout.version < 11 { object } else { field(object, FRAME_OF_OBJECT) };
            let caller = self.quietly(|| (api.calling_frame)(object));
            let callers_code = if caller == 0 { 0 } else { (api.code_of_frame)(caller) };
            let agrees = address == self.top_address()
                && field::<Object>(address, self.layout.code) & REFERENCE_BITS == code
                && self.top_frame().is_some_and(|frame| {
                    frame.line() as c_int == line && frame.caller().map_or(0, |it| it.code) == callers_code
                });
            for reference in [callers_code, caller, code, object] {
                (api.release)(reference);
            }
            Some(agrees)
        }
    }
}

impl Frame {
    #[inline]
    fn get<T: Copy + Default>(self, offset: usize) -> T {
        // SAFETY: the frame is running, and our callers take the offset from its layout.
        unsafe { field(self.address, offset) }
    }

    #[inline]
    fn of_code<T: Copy + Default>(self, offset: usize) -> T {
        // SAFETY: the frame keeps its code alive, and our callers take the offset from its layout.
        unsafe { field(self.code, offset) }
    }

    /// 0 before 3.11.
    #[inline]
    fn of_function(self, offset: usize) -> Object {
        // SAFETY: the frame keeps its function alive, and our callers pass an offset within that.
        if self.function == 0 { 0 } else { unsafe { field(self.function, offset) } }
    }

    fn text(self, text: Object) -> String {
        // SAFETY: our callers pass what the frame's code or function keeps alive.
        unsafe { self.python.text(text) }
    }

    #[inline]
    pub fn caller(self) -> Option<Self> {
        self.python.frame_from(self.get(self.python.layout.previous))
    }

    /// Tells its code from any other. The address alone does not: we cannot keep code alive without the lock,
    /// so other code may come to lie there.
    #[inline]
    pub fn code_key(self) -> u64 {
        let (layout, mut hasher) = (&self.python.layout, WordHasher::default());
        hasher.write_usize(self.code);
        hasher.write_usize(self.of_code(layout.co_filename));
        hasher.write_usize(self.of_code(layout.co_name));
        hasher.write_usize(self.of_code::<c_int>(layout.co_firstlineno) as usize);
        hasher.finish()
    }

    /// Tells apart the functions that share a decorator's code.
    #[inline]
    pub fn name_key(self) -> usize {
        self.of_function(FUNCTION_QUALIFIED_NAME)
    }

    /// How many bytes into its code it has got.
    #[inline]
    pub fn instruction(self) -> c_int {
        let layout = &self.python.layout;
        match layout.version {
            ..=9 => self.get(layout.instruction),
            10 => 2 * self.get::<c_int>(layout.instruction),
            11.. => {
                let first = self.code + layout.co_code_adaptive;
                self.get::<Address>(layout.instruction).wrapping_sub(first) as c_int
            }
        }
    }

    /// 0 if it is unknown.
    pub fn line(self) -> u32 {
        // SAFETY: the frame keeps its code alive, and the function only reads that.
        unsafe { (self.python.api.line_of_instruction)(self.code, self.instruction()) }.max(0) as u32
    }

    pub fn file(self) -> String {
        self.text(self.of_code(self.python.layout.co_filename))
    }

    /// From 3.11 on it is qualified, and a decorator's wrapper has the name of what it wraps.
    pub fn name(self) -> String {
        match self.name_key() {
            0 => self.text(self.of_code(self.python.layout.co_name)),
            name => self.text(name),
        }
    }

    /// The module that its function claims to be from. Empty before 3.11.
    pub fn module(self) -> String {
        if self.python.layout.is_known { self.text(self.of_function(FUNCTION_MODULE)) } else { String::new() }
    }

    /// A number that stays the same while this frame waits for one call, and mostly differs in a loop's next
    /// turn: a hash of its variables.
    pub fn witness(self) -> u32 {
        const MOST_VARIABLES: usize = 64;
        /// Until 3.13, dictionaries have a number that changes with their contents.
        const DICTIONARY_VERSION: usize = (3 * WORD).next_multiple_of(align_of::<u64>());
        let (layout, mut hasher) = (&self.python.layout, WordHasher::default());
        let count = (self.of_code::<c_int>(layout.co_nlocals) as usize).min(MOST_VARIABLES);
        if layout.is_known {
            for n in 0..count {
                hasher.write_usize(self.get(layout.localsplus + n * WORD));
            }
        }
        if layout.version >= 14 && layout.is_known {
            self.hash_iterators(&mut hasher);
        }
        if layout.version <= 13 && self.of_code::<c_int>(layout.co_flags) & code_flags::OPTIMIZED == 0 {
            // SAFETY: the frame keeps its globals alive, and they are a dictionary.
            hasher
                .write_usize(unsafe { field::<u64>(self.get(layout.globals), DICTIONARY_VERSION) } as usize);
        }
        hasher.folded()
    }

    /// Adds how far the frame's loops have got. Only from 3.14 on does a frame say which values it has in hand.
    fn hash_iterators(self, hasher: &mut WordHasher) {
        const STACK_POINTER: usize = 8 * WORD;
        const MOST_VALUES: usize = 32;
        const IS_A_NUMBER: Address = 3;
        let values = self.address + self.python.layout.localsplus..self.get(STACK_POINTER);
        for place in values.step_by(WORD).take(MOST_VALUES) {
            // SAFETY: the frame keeps those values alive. The first field of the interpreter's iterators is
            // their position.
            unsafe {
                let value = field::<Address>(place, 0);
                if value & IS_A_NUMBER == IS_A_NUMBER {
                    hasher.write_usize(value);
                } else if let object @ 1.. = value & REFERENCE_BITS
                    && let b"range_iterator" | b"list_iterator" | b"tuple_iterator" | b"enumerate" =
                        type_name(type_of(object))
                {
                    hasher.write_usize(field(object, 2 * WORD));
                }
            }
        }
    }

    /// A generator's frame outlasts the calls that resume it, so a mark would say nothing.
    fn mark_offset(self) -> Option<usize> {
        let layout = &self.python.layout;
        let is_resumable = self.of_code::<c_int>(layout.co_flags) & code_flags::RESUMABLE != 0;
        layout.frame_obj.filter(|_| layout.is_known && !is_resumable)
    }

    pub fn mark(self) -> Option<Mark> {
        Some(Mark(self.get(self.mark_offset()?))).filter(|&mark| mark != Mark(0))
    }

    /// Has the interpreter make the frame's object, as a debugger would. None unless this thread holds the lock.
    pub fn put_mark(self) -> Option<Mark> {
        let (python, api) = (self.python, &self.python.api);
        if self.mark_offset().is_none() || !python.is_locked_by_us() {
            return None;
        }
        // SAFETY: we hold the lock. A frame keeps its object until it returns, so we need not.
        unsafe {
            python.quietly(|| {
                let mut object = (api.frame_of_thread)(python.thread_state());
                while object != 0 {
                    let caller = if self.mark().is_some() { 0 } else { (api.calling_frame)(object) };
                    (api.release)(std::mem::replace(&mut object, caller));
                }
            });
        }
        self.mark()
    }
}

/// Bits of `co_flags`.
mod code_flags {
    /// It is a function's, and keeps its variables in the frame.
    pub const OPTIMIZED: i32 = 1;
    /// It is a generator's, a coroutine's or both.
    pub const RESUMABLE: i32 = 0x20 | 0x80 | 0x200;
}
