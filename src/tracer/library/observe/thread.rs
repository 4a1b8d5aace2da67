//! What the library keeps for each thread.
//!
//! It is freed by the system's own hook, not by Rust's own thread-local destructors: those run at the start of
//! `exit`, before the static destructors in which programs release their OpenCL objects.

use std::cell::{Cell, RefCell};

use crate::layout::OpenCall;
use crate::observe::message::{Fact, Message};
use crate::observe::process::Process;
use crate::observe::sites::Sites;
use crate::sys::clock::Clock;
use crate::sys::handles::Queue;

use crate::sys::{self, Address, ThreadFacts};

thread_local! {
    static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
    /// Set while a call is being forwarded. Calls that arrive then are that same call on its way through a
    /// loader, a layer or a wrapper, or else the driver's or our own, and are passed on unrecorded.
    pub static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// A row of calls that do not overlap.
#[derive(Clone, Copy, Default)]
pub struct Lane {
    /// 0 until the launcher has been told of it.
    pub number: u32,
    pub open_call: Option<&'static OpenCall>,
}

#[derive(Default)]
pub struct Thread {
    /// The process that `lanes` and `sites` were told to.
    process: Cell<Option<&'static Process>>,
    lanes: RefCell<Vec<Lane>>,
    pub sites: Sites,
    #[cfg(unix)]
    pub loaders: RefCell<sys::stack::StackCache<Option<&'static sys::loader::Loader>>>,
    /// How many of this thread's calls have a callback running within them.
    pub depth: Cell<usize>,
    pub calls: Cell<u64>,
    pub clock: Clock,
    /// Until then, its looks at unfinished commands are spare.
    pub next_look: Cell<u64>,
    /// A queue that the launcher has been told of.
    pub known_queue: Cell<Queue>,
    /// Kept for its capacity.
    pub message: Cell<Message>,
}

impl Thread {
    /// The reference must not leave the thread or outlast the call that asked for it.
    #[inline]
    pub fn current() -> &'static Self {
        CURRENT.get().unwrap_or_else(Self::start)
    }

    #[cold]
    fn start() -> &'static Self {
        unsafe extern "C" fn end(thread: Address) {
            CURRENT.set(None);
            // SAFETY: it is the box from below, and the thread is in no call of ours.
            drop(unsafe { Box::from_raw(thread as *mut Thread) });
        }
        let thread = Box::into_raw(Box::<Self>::default());
        // SAFETY: `thread` stays alive until `end` runs.
        unsafe {
            sys::at_thread_end(end, thread as Address);
            CURRENT.set(Some(&*thread));
            &*thread
        }
    }

    /// The lane that this thread's calls go in. Callbacks within a call get another, so that no two overlap.
    #[inline]
    pub fn lane(&self, process: &'static Process) -> Lane {
        if !self.process.replace(Some(process)).is_some_and(|last| std::ptr::eq(last, process)) {
            self.lanes.take();
            self.sites.forget();
            self.known_queue.take();
        }
        let lane = self.lanes.borrow().get(self.depth.get()).copied();
        lane.filter(|lane| lane.number != 0).unwrap_or_else(|| self.announce(process))
    }

    #[cold]
    fn announce(&self, process: &Process) -> Lane {
        let ThreadFacts { id, name, process_name, libraries } = &sys::describe_thread();
        let (lane, depth) = (process.number(), self.depth.get());
        let fact = Fact::Lane { lane, tid: *id, nested: depth > 0, name, process: process_name, libraries };
        if process.send(&Message::of(fact)) {
            let mut lanes = self.lanes.borrow_mut();
            let length = lanes.len().max(depth + 1);
            lanes.resize(length, Lane::default());
            lanes[depth] = Lane { number: lane, open_call: process.claim_open_call(lane) };
            return lanes[depth];
        }
        Lane { number: lane, open_call: None }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if let Some(process) = self.process.get().filter(|process| process.is_current()) {
            for open in self.lanes.get_mut().iter().filter_map(|lane| lane.open_call) {
                process.give_back(open);
            }
        }
    }
}
