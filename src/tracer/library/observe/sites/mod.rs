//! Where the program is making its call from.
//!
//! Each distinct stack is described to the launcher once, and has a number from then on. The launcher works out
//! the names and lines.

mod native;
mod python;

use std::cell::RefCell;

pub use python::around_hook;

use super::process::Process;
use super::thread::Thread;
use crate::api::Api;
use crate::facts::Activation;
use crate::python::Python;
use crate::sys::stack::StackCache;

#[derive(Clone, Copy, Default)]
pub struct Site {
    /// 0 if there is none.
    pub number: u32,
    /// If a library lies between the user's line and this call: the signs of whether the line has called it anew.
    pub activation: Option<(Activation, u32)>,
}

/// What one thread has told the launcher.
#[derive(Default)]
pub struct Sites {
    native: RefCell<StackCache<native::Stack>>,
    python: RefCell<python::State>,
}

impl Sites {
    /// For a forked child, whose launcher knows nothing of them.
    pub fn forget(&self) {
        self.native.take();
        self.python.borrow_mut().forget();
    }
}

#[inline]
pub fn of_call(process: &Process, thread: &Thread, api: Api) -> Site {
    if let Some(frame) = Python::get().and_then(Python::top_frame) {
        return python::site(process, thread, frame, api);
    }
    native::site(process, thread, api)
}
