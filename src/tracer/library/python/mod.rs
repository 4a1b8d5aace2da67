//! Call sites in Python programs.
//!
//! When `cv2` or pyopencl is imported, its native functions are made to call us on their way in and out.
//! Other Python code runs as fast as ever, and `sys.setprofile`, `sitecustomize` and `sys.path` stay the
//! program's own.

mod api;
mod hooks;
mod stubs;

use std::sync::atomic::Ordering::Relaxed;

pub use hooks::{is_hooked, wrap_init};

use crate::observe::message::{Fact, Message};
use crate::observe::process::Process;
use crate::observe::thread::Thread;
use crate::sys::{Map, lock};
use api::{Object, Python};
use hooks::Hook;

/// Past this many, new pieces of code get no site, so that a program which keeps compiling more stays flat.
const MOST_CODES: usize = 1 << 14;
/// Code in these packages is a library's, not the program's.
const LIBRARIES: [&str; 3] = ["pyopencl", "pytools", "cv2"];

/// The sites that the launcher has been told of.
#[derive(Default)]
pub struct Lines {
    /// Whether each code object is a library's, or None if it is the import machinery's, which has no site.
    /// We keep them alive, so their addresses are not reused.
    codes: Map<Object, Option<bool>>,
    /// By hook, outermost library code, program's code, and line.
    sites: Map<[usize; 4], u32>,
}

/// Records a call of a library function around `real`. The interpreter lock is held before and after it.
fn invoke(hook: &'static Hook, real: impl FnOnce() -> Object) -> Object {
    let thread = Thread::current();
    let (Some(python), Some(process), None) = (Python::get(), Process::current(), thread.invocation.get())
    else {
        return real();
    };
    let (entered, lane, calls) = (thread.clock.now(), thread.lane(process), thread.calls.get());
    // SAFETY: Python has called us.
    let site = unsafe { site(python, process, Some(hook)) }.unwrap_or(0);
    thread.invocation.set(Some(site));
    let start = thread.clock.now();
    let result = real();
    let end = thread.clock.now();
    thread.invocation.set(None);
    // OpenCV's calls matter even when they stay on the CPU.
    if site != 0 && (hook.name.starts_with("cv2") || thread.calls.get() != calls) {
        let mut message = thread.message.take();
        message.bytes.clear();
        message.vital = false;
        message.add(Fact::Invocation { lane, site, start, end });
        process.send(&message);
        thread.message.set(message);
    }
    let cost = start.saturating_sub(entered) + thread.clock.now().saturating_sub(end);
    process.header.cost_ns.fetch_add(cost, Relaxed);
    process.header.sites_cost_ns.fetch_add(cost, Relaxed);
    result
}

/// The site of an OpenCL call that no hooked function made, as when an object is freed, or 0.
pub fn site_outside_invocations(process: &Process) -> u32 {
    let Some(python) = Python::get() else { return 0 };
    // SAFETY: the first three need no lock, and the rest runs only if this thread holds it.
    unsafe {
        let running = (python.running_thread)();
        if (python.is_initialized)() == 0 || running == 0 || running != (python.this_thread)() {
            return 0;
        }
        site(python, process, None).unwrap_or(0)
    }
}

/// # Safety
/// This thread must hold the interpreter lock.
unsafe fn site(python: &Python, process: &Process, hook: Option<&'static Hook>) -> Option<u32> {
    // SAFETY: the caller's promise. Frames and their code stay alive while they are on this thread's stack.
    unsafe {
        // Looking at frames can allocate, and a collection would run the program's code in our midst.
        let paused = python.collector_switches.filter(|[off, _]| off() != 0);
        let (mut frame, mut library) = ((python.frame_of_thread)((python.running_thread)()), 0);
        let mut found = None;
        while frame != 0 {
            let code = (python.code_of_frame)(frame);
            let is_library = is_library(python, process, code);
            found = (is_library == Some(false)).then(|| (code, (python.line_of_frame)(frame).max(0) as u32));
            let caller = if is_library == Some(true) { (python.calling_frame)(frame) } else { 0 };
            library = if is_library == Some(true) { code } else { library };
            (python.release)(code);
            (python.release)(std::mem::replace(&mut frame, caller));
        }
        let site = found.and_then(|(code, line)| number(python, process, hook, [library, code], line));
        paused.map(|[_, on]| on());
        site
    }
}

unsafe fn is_library(python: &Python, process: &Process, code: Object) -> Option<bool> {
    let lines = lock(&process.lines);
    let (known, count) = (lines.codes.get(&code).copied(), lines.codes.len());
    drop(lines);
    if known.is_some() || count >= MOST_CODES {
        return known?;
    }
    // SAFETY: as for `site`.
    let file = unsafe {
        (python.retain)(code);
        python.text_of(code, c"co_filename")
    };
    let is_library = (!file.starts_with("<frozen importlib")).then(|| package_of(&file).is_some());
    lock(&process.lines).codes.insert(code, is_library);
    is_library
}

/// The library that a file belongs to. Code that a library generates has a name such as `<pyopencl invoker>`.
fn package_of(file: &str) -> Option<&'static str> {
    let is_in = |package: &&str| match file.strip_prefix('<') {
        Some(made_up) => made_up.contains(package),
        None => file.contains(&format!("-packages/{package}/")),
    };
    LIBRARIES.into_iter().find(is_in).map(|package| if package == "pytools" { "pyopencl" } else { package })
}

unsafe fn number(
    python: &Python,
    process: &Process,
    hook: Option<&'static Hook>,
    [library, code]: [Object; 2],
    line: u32,
) -> Option<u32> {
    let key = [hook.map_or(0, |hook| &raw const *hook as usize), library, code, line as usize];
    if let Some(&site) = lock(&process.lines).sites.get(&key) {
        return Some(site);
    }
    // SAFETY: as for `site`.
    let text = |code, name| unsafe { python.text_of(code, name) };
    let name_of =
        |code| Some(text(code, c"co_qualname")).filter(|it| !it.is_empty()).unwrap_or(text(code, c"co_name"));
    let function = match (library, hook) {
        (0, hook) => hook.map_or_else(String::new, |hook| hook.name.clone()),
        _ => format!("{}.{}", package_of(&text(library, c"co_filename"))?, name_of(library)),
    };
    let mut file = text(code, c"co_filename");
    if !file.starts_with('<') {
        file = std::path::absolute(&file).map_or(file, |path| path.display().to_string());
    }
    let (site, caller) = (process.number(), name_of(code));
    let (function, caller, file) = (function.as_bytes(), caller.as_bytes(), file.as_bytes());
    process.send(&Message::of(Fact::Line { site, line, function, caller, file })).then(|| {
        lock(&process.lines).sites.insert(key, site);
        site
    })
}
