//! The site of a call in a Python program: the frames from the innermost out to the user's own line.

use std::hash::Hasher;
use std::sync::atomic::Ordering::Relaxed;

use super::{Site, native};
use crate::api::Api;
use crate::facts::Activation;
use crate::observe::message::{Fact, Message, Priority};
use crate::observe::process::Process;
use crate::observe::thread::Thread;
use crate::ownership::{Owner, users_frame};
use crate::python::{Frame, Hook, Mark, Object, Python};
use crate::sys::{Address, Map, WordHasher};

const DEEPEST: usize = 256;
/// Past this many, all is forgotten, so that a program which keeps compiling more code stays flat.
const MOST_REMEMBERED: usize = 1 << 16;

/// One thread's.
#[derive(Default)]
pub struct State {
    /// By the key of a frame's code.
    owners: Map<u64, Owner>,
    /// By a hash of the stack.
    sites: Map<u64, u32>,
    /// The hooked functions that are running, outermost first.
    hooks: Vec<Running>,
    /// The call of a library's Python function that was seen last.
    marked: Option<Marked>,
    /// The stack that was walked last, innermost first. Kept for their capacity.
    frames: Vec<Frame>,
    frame_owners: Vec<Owner>,
}

struct Running {
    hook: &'static Hook,
    /// The Python frame that called it.
    frame: Address,
    /// The site of its first OpenCL call, or 0.
    site: u32,
    /// The user's own line called it.
    is_direct: bool,
}

#[derive(Clone, Copy)]
struct Marked {
    /// The user's frame and its instruction.
    caller: (Address, i32),
    /// None if somebody else marks frames too, such as a profiler. A mark then proves nothing.
    mark: Option<Mark>,
}

impl State {
    pub fn forget(&mut self) {
        self.sites.clear();
        for running in &mut self.hooks {
            running.site = 0;
        }
    }

    /// Fills `frames`, and returns which of them has the user's line. If one has, it is the last.
    fn walk(&mut self, process: &Process, top: Frame) -> Option<usize> {
        if self.owners.len() + self.sites.len() > MOST_REMEMBERED {
            self.owners.clear();
            self.sites.clear();
        }
        self.frames.clear();
        self.frame_owners.clear();
        let mut next = Some(top);
        while let Some(frame) = next.filter(|_| self.frames.len() < DEEPEST) {
            let find_owner = || process.session.ownership.of_python(&frame.file());
            let owner = *self.owners.entry(frame.code_key()).or_insert_with(find_owner);
            self.frames.push(frame);
            self.frame_owners.push(owner);
            next = if owner == Owner::User { None } else { frame.caller() };
        }
        let own = users_frame(&self.frame_owners)?;
        self.frames.truncate(own + 1);
        Some(own)
    }

    /// The outermost hook that the user's frame has called.
    fn direct_hook(&self, own: Option<usize>) -> Option<usize> {
        let user = self.frames[own?].address;
        self.hooks.iter().position(|running| running.frame == user)
    }

    /// The number of the stack that was walked last, or 0 if the launcher could not be told of it.
    fn number(&mut self, process: &Process, own: Option<usize>, native: u32) -> u32 {
        let direct = self.direct_hook(own).map(|n| self.hooks[n].hook);
        let inner = self.hooks.last().filter(|it| it.frame == self.frames[0].address).map(|it| it.hook);
        let mut hasher = WordHasher::default();
        for hook in [direct, inner] {
            hasher.write_usize(hook.map_or(0, |hook| &raw const *hook as usize));
        }
        hasher.write_usize(native as usize);
        for frame in &self.frames {
            hasher.write_u64(frame.code_key());
            hasher.write_usize(frame.name_key());
            hasher.write_usize(frame.instruction() as usize);
        }
        if let Some(&site) = self.sites.get(&hasher.finish()) {
            return site;
        }
        let (mut message, site) = (Message::vital(), process.number());
        for (&frame, &owner) in self.frames.iter().zip(&self.frame_owners) {
            message.add(Fact::PythonFrame {
                owner: owner as u8,
                line: frame.line(),
                instruction: frame.instruction(),
                file: absolute(frame.file()).as_bytes(),
                name: frame.name().as_bytes(),
                module: frame.module().as_bytes(),
            });
        }
        let [direct_hook, inner_hook] = [direct, inner].map(|hook| hook.map_or("", |it| &it.name).as_bytes());
        message.add(Fact::PythonStack {
            site,
            has_users_line: own.is_some(),
            native,
            direct_hook,
            inner_hook,
        });
        if !process.send(&message) {
            return 0;
        }
        self.sites.insert(hasher.finish(), site);
        site
    }

    /// Whether the library function in the stack that was walked last has been called anew.
    ///
    /// The stack alone cannot tell a loop in the library from one around it. So the library's outermost frame
    /// is marked when that is possible: if the next frame in its place has no mark, it belongs to a new call.
    fn activation(&mut self, own: usize) -> (Activation, u32) {
        let user = self.frames[own];
        let Some(library) = own.checked_sub(1).map(|n| self.frames[n]) else {
            return (Activation::Unknown, user.witness());
        };
        let caller = (user.address, user.instruction());
        let earlier = self.marked.filter(|marked| marked.caller == caller).and_then(|marked| marked.mark);
        let activation = match (earlier, library.mark()) {
            (Some(earlier), Some(now)) if earlier == now => return (Activation::Same, user.witness()),
            (Some(_), _) => Activation::New,
            (None, _) => Activation::Unknown,
        };
        self.marked = None;
        self.mark(own);
        (activation, user.witness())
    }

    /// Marks the library's outermost frame, unless it has a mark or this thread lacks the interpreter lock.
    fn mark(&mut self, own: usize) {
        if let Some(&[library, user]) = self.frames.get(own.wrapping_sub(1)..)
            && library.mark().is_none()
        {
            self.marked =
                Some(Marked { caller: (user.address, user.instruction()), mark: library.put_mark() });
        }
    }
}

/// The launcher may be in another folder.
fn absolute(file: String) -> String {
    match std::path::absolute(&file) {
        Ok(path) if !file.starts_with('<') => path.display().to_string(),
        _ => file,
    }
}

/// The site of an OpenCL call. `top` is the thread's innermost frame.
pub fn site(process: &Process, thread: &Thread, top: Frame, api: Api) -> Site {
    let Ok(mut state) = thread.sites.python.try_borrow_mut() else { return Site::default() };
    let inner = state.hooks.last().filter(|running| running.frame == top.address);
    if let Some(running) = inner.filter(|running| running.site != 0) {
        // No Python code has run since its first call.
        let activation = (!running.is_direct).then_some((Activation::SameStep, 0));
        return Site { number: running.site, activation };
    }
    // Without a hook, only the native stack can say which function Python has called.
    let is_hooked = inner.is_some();
    let native = if is_hooked { 0 } else { native::site(process, thread, api).number };
    let own = state.walk(process, top);
    let (number, direct) = (state.number(process, own, native), state.direct_hook(own));
    let innermost = is_hooked.then(|| state.hooks.len() - 1);
    for n in [direct, innermost].into_iter().flatten() {
        let running = &mut state.hooks[n];
        if running.site == 0 {
            (running.site, running.is_direct) = (number, direct.is_some());
        }
    }
    Site { number, activation: own.filter(|_| direct.is_none()).map(|own| state.activation(own)) }
}

/// Runs a hooked function of an extension module. The interpreter lock is held before and after it.
pub fn around_hook(hook: &'static Hook, real: &dyn Fn() -> Object) -> Object {
    let (thread, top) = (Thread::current(), Python::get().and_then(Python::top_frame));
    let (Some(top), Ok(mut state)) = (top, thread.sites.python.try_borrow_mut()) else { return real() };
    let depth = state.hooks.len();
    state.hooks.push(Running { hook, frame: top.address, site: 0, is_direct: false });
    drop(state);
    let start = thread.clock.now();
    let result = real();
    let mut state = thread.sites.python.borrow_mut();
    // Greenlets can leave hooks in any order.
    if state.hooks.get(depth).is_some_and(|running| running.frame == top.address) {
        state.hooks.truncate(depth + 1);
        // OpenCV's calls matter even when they stay on the CPU.
        if (state.hooks[depth].site != 0 || hook.name.starts_with("cv2."))
            && let Some(process) = Process::current()
        {
            let end = thread.clock.now().max(start);
            // This makes a forked child forget its parent's sites.
            drop(state);
            let lane = thread.lane(process).number;
            state = thread.sites.python.borrow_mut();
            report_hook(process, thread, &mut state, top, lane, [start, end]);
            let cost = thread.clock.now().saturating_sub(end);
            process.header.cost_ns.fetch_add(cost, Relaxed);
            process.header.sites_cost_ns.fetch_add(cost, Relaxed);
        }
        state.hooks.truncate(depth);
    }
    result
}

/// Tells the launcher of the innermost hook, which has just returned.
fn report_hook(process: &Process, thread: &Thread, state: &mut State, top: Frame, lane: u32, span: [u64; 2]) {
    let (innermost, [start, end]) = (state.hooks.len() - 1, span);
    let own = state.walk(process, top);
    let direct = state.direct_hook(own);
    let made_calls = state.hooks[innermost].site != 0;
    let (activation, witness) = match (direct, own) {
        (Some(n), _) if n == innermost => (Activation::New, 0),
        (Some(_), _) | (None, None) => return,
        (None, Some(own)) if made_calls => {
            // Its calls may have been made without the lock.
            state.mark(own);
            (Activation::SameStep, 0)
        }
        (None, Some(own)) => state.activation(own),
    };
    let site = if made_calls { state.hooks[innermost].site } else { state.number(process, own, 0) };
    let mut message = thread.message.take();
    message.restart(Priority::Usual);
    message.add(Fact::Invocation { lane, site, start, end, activation: activation as u8, witness });
    process.send(&message);
    thread.message.set(message);
}
