//! Changes what a program's calls do, as the launcher's plan asks.
//!
//! A call goes from the observer to a function here, and from there to the driver, unless a fix can answer it.
//! Each fix decides call by call, and makes the real call whenever it cannot show that leaving it out is safe.
//! All of it is off unless the plan asks for objects to be tracked.
//!
//! The functions that stand in for OpenCL's are unsafe as those are: they take the program's arguments.

pub mod buffers;
pub mod builds;
pub mod contexts;
pub mod kernels;
pub mod launches;
mod lift;
mod lookups;
mod notices;
mod objects;
pub mod programs;
pub mod replacements;
mod source_text;
pub mod waits;

use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use crate::fix::{Fix, FixKind, Refusal};
use crate::layout::FixCounts;
use crate::sys::handles::{Context, Kernel, Memory, Program, Queue};
use crate::sys::loader::Loader;
use crate::sys::lock;
pub use notices::Hazard;
pub use objects::Argument;
use objects::Objects;

/// One process's objects, and what the fixes keep for it.
pub struct Fixes {
    state: Mutex<State>,
}

struct State {
    counts: &'static FixCounts,
    plan: Arc<[Fix]>,
    objects: Objects,
    builds: builds::Kept,
    contexts: contexts::Kept,
    kernels: kernels::Kept,
    buffers: buffers::Kept,
    waits: waits::Waits,
    shapes: launches::Shapes,
    lift: lift::Wanted,
    /// The program has a function that can use its objects without our seeing it.
    has_unknown_function: bool,
    /// The program waits to hear of the end of a context or a program, which anything kept would put off.
    watches_ends: bool,
    /// References of ours that are to be given back once the lock is free.
    unwanted: Vec<(&'static Loader, Reference)>,
}

enum Reference {
    Context(Context),
    Queue(Queue),
    Program(Program),
    Kernel(Kernel),
    Memory(Memory),
}

/// The fixes, for the length of one call.
pub struct Layer {
    fixes: &'static Fixes,
    loader: &'static Loader,
    /// A driver may hold its locks there, so we must not wait.
    is_in_callback: bool,
    /// How many commands the call's queue had been given when the call began.
    queued_before: u64,
    /// The driver did not get the call.
    pub is_skipped: bool,
    /// The local size that a launch got in place of its own. Empty if the driver chose.
    pub local_size: Option<Vec<usize>>,
    /// The names of the kernels that were handed out together.
    pub kernel_names: Option<Arc<[Arc<CStr>]>>,
    /// The log of a replacement that did not build.
    pub failed_log: Option<Vec<u8>>,
}

impl Fixes {
    pub fn new(counts: &'static FixCounts) -> Self {
        let state = State {
            counts,
            plan: Arc::default(),
            objects: Objects::default(),
            builds: builds::Kept::default(),
            contexts: contexts::Kept::default(),
            kernels: kernels::Kept::default(),
            buffers: buffers::Kept::default(),
            waits: waits::Waits::default(),
            shapes: launches::Shapes::default(),
            lift: lift::Wanted::default(),
            has_unknown_function: false,
            watches_ends: false,
            unwanted: Vec::new(),
        };
        Self { state: Mutex::new(state) }
    }

    pub fn layer(&'static self, loader: &'static Loader, is_in_callback: bool) -> Layer {
        Layer {
            fixes: self,
            loader,
            is_in_callback,
            queued_before: 0,
            is_skipped: false,
            local_size: None,
            kernel_names: None,
            failed_log: None,
        }
    }
}

impl Layer {
    /// Runs `change` under the lock. No driver is called there: what it lets go of is released afterwards.
    fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.fixes.state);
        let result = change(&mut state);
        if state.unwanted.is_empty() {
            return result;
        }
        let unwanted = std::mem::take(&mut state.unwanted);
        drop(state);
        for (loader, reference) in unwanted {
            // SAFETY: each is a reference that we held, and that nothing of ours names any more.
            unsafe {
                match reference {
                    Reference::Context(context) => loader.release_context(context),
                    Reference::Queue(queue) => loader.release_command_queue(queue),
                    Reference::Program(program) => loader.release_program(program),
                    Reference::Kernel(kernel) => loader.release_kernel(kernel),
                    Reference::Memory(memory) => loader.release_mem_object(memory),
                }
            };
        }
        result
    }

    /// Takes up a new plan, and lets go of what only the old one kept.
    pub fn follow(&self, plan: Vec<Fix>) {
        self.with(|state| {
            state.plan = plan.into();
            state.drop_what_is_not_wanted();
        });
    }

    /// Answers a call that makes an object with one that was kept.
    ///
    /// # Safety
    /// `status` must be null or have room for a status.
    unsafe fn reuse<T>(&mut self, object: T, status: *mut i32) -> T {
        self.is_skipped = true;
        // SAFETY: the caller's promise.
        unsafe { crate::sys::write(status, 0) };
        object
    }
}

impl State {
    fn is_on(&self, kind: FixKind) -> bool {
        self.plan.iter().any(|fix| fix.kind() == kind)
    }

    fn applied(&self, kind: FixKind) {
        self.counts[kind as usize].applied.fetch_add(1, Relaxed);
    }

    fn refused(&self, kind: FixKind, why: Refusal) {
        if self.is_on(kind) {
            self.counts[kind as usize].refused[why as usize].fetch_add(1, Relaxed);
        }
    }

    /// Why a fix may keep nothing at all, if that is so.
    fn general_objection(&self, kind: FixKind) -> Option<Refusal> {
        if self.watches_ends {
            Some(Refusal::Destructor)
        } else if self.has_unknown_function && kind != FixKind::Builds {
            Some(Refusal::Extension)
        } else {
            None
        }
    }

    /// Whether a fix keeps an object. It counts the refusal if there is an objection.
    fn keeps(&self, kind: FixKind, objection: Option<Refusal>) -> bool {
        let objection = self.general_objection(kind).or(objection);
        if let Some(why) = objection {
            self.refused(kind, why);
        }
        objection.is_none() && self.is_on(kind)
    }

    fn drop_what_is_not_wanted(&mut self) {
        let is_off = |state: &Self, kind| !state.is_on(kind) || state.general_objection(kind).is_some();
        if is_off(self, FixKind::Buffers) {
            self.drop_buffers(|_| true);
        }
        if is_off(self, FixKind::Kernels) {
            self.drop_kernels(|_, _| true);
        }
        if is_off(self, FixKind::Builds) {
            self.drop_builds(|_| true);
        }
        if is_off(self, FixKind::Contexts) {
            self.drop_contexts();
        }
    }
}
