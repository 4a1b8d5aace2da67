//! The site of a call in native code.

use std::hash::Hasher;

use super::Site;
use crate::api::Api;
use crate::facts::Activation;
use crate::observe::message::{Fact, Message};
use crate::observe::process::Process;
use crate::observe::thread::Thread;
use crate::python::Python;
use crate::sys::stack::{self, Frame};
use crate::sys::{Address, Module, WordHasher};

const WORD: usize = size_of::<Address>();
/// A function begins by pushing those of its caller's registers that it will use, below its return address.
const PUSHED_WORDS: usize = if cfg!(windows) {
    9
} else if cfg!(target_arch = "x86_64") {
    7
} else {
    0
};
const MOST_WITNESS_WORDS: usize = 256;

#[derive(Clone, Copy)]
pub struct Stack {
    number: u32,
    /// Where the user's function keeps its variables while it waits for a library, and how many words of them.
    variables: (Address, usize),
}

#[inline]
pub fn site(process: &Process, thread: &Thread, api: Api) -> Site {
    let describe = |frames: &[Frame]| describe(process, frames);
    let stack = thread.sites.native.borrow_mut().get(api as usize, stack::DEEPEST, describe);
    match stack {
        None => Site::default(),
        Some(Stack { number, variables: (_, 0) }) => Site { number, activation: None },
        Some(Stack { number, variables }) => {
            Site { number, activation: Some((Activation::Unknown, witness(variables))) }
        }
    }
}

/// A hash of the user's variables. One turn of a loop mostly leaves them different from the last.
fn witness((first, count): (Address, usize)) -> u32 {
    let mut sum: Address = 0;
    for n in 0..count {
        // SAFETY: the words lie between two frames of the stack that has just been recognised.
        let word = unsafe { ((first + n * WORD) as *const Address).read_volatile() };
        sum = sum.rotate_left(7) ^ word;
    }
    let mut hasher = WordHasher::default();
    hasher.write_usize(sum);
    hasher.folded()
}

fn describe(process: &Process, frames: &[Frame]) -> Option<Stack> {
    let (mut message, number) = (Message::vital(), process.number());
    let mut own = None;
    for (n, frame) in frames.iter().enumerate() {
        let Some(module) = Module::containing(frame.returns_to) else { continue };
        // SAFETY: the module is on the stack, so it is loaded.
        let file = unsafe { module.file() };
        if own.is_none() && process.session.ownership.is_own_binary(&file, module.is_executable) {
            own = Some(n);
        }
        message.add(Fact::Frame {
            offset: frame.returns_to.wrapping_sub(module.base) as u64,
            in_executable: module.is_executable,
            file: file.as_os_str().as_encoded_bytes(),
        });
    }
    message.add(Fact::Stack {
        site: number,
        on_other_stack: !stack::is_on_own_stack(),
        in_unreadable_python: Python::is_unreadable(),
    });
    let variables = match own.filter(|&n| n > 0).and_then(|n| frames.get(n - 1..=n + 1)) {
        Some([library, user, caller]) => {
            let first = (user.pointer - PUSHED_WORDS * WORD).max(library.pointer);
            (first, ((caller.pointer - first) / WORD).min(MOST_WITNESS_WORDS))
        }
        _ => (0, 0),
    };
    process.send(&message).then_some(Stack { number, variables })
}
