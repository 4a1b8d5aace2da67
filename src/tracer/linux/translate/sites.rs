//! The sites of a process's calls, and where one call of a library function ends and the next begins.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Stream, text};
use crate::record::{Api, Call, Invocation, Site, SiteId, Span, ThreadId};
use crate::tracer::linux::message::Fact;
use crate::tracer::linux::symbols::StackFrame;

/// What one of the library's site numbers stands for: a Python line, or a whole native stack.
struct Place {
    /// Its function is empty if the program called OpenCL itself.
    site: Site,
    is_native: bool,
    /// The last call from here, and the id that it gave.
    last: Option<(Option<Api>, SiteId)>,
    /// A native stack from which a library function has made its first OpenCL call.
    opens_invocation: bool,
}

/// A native library call that may not have returned yet.
struct Running {
    invocation: Invocation,
    /// The stacks from which it has made a kernel or mapped memory.
    stacks: FxHashSet<u32>,
}

#[derive(Default)]
pub struct Sites {
    places: FxHashMap<u32, Place>,
    /// Of the stack that is being defined.
    frames: Vec<StackFrame>,
    running: FxHashMap<ThreadId, Running>,
}

impl Place {
    fn id(&mut self, api: Option<Api>, stream: &mut Stream) -> SiteId {
        let api = api.filter(|_| self.site.function.is_empty());
        if let Some((_, id)) = self.last.filter(|&(last, _)| last == api) {
            return id;
        }
        let function = api.map_or(&*self.site.function, |api| api.name()).into();
        let site = Site { function, ..self.site.clone() };
        let id = *stream.sites.entry(site).or_insert_with_key(|site| stream.encoder.site(site));
        self.last = Some((api, id));
        id
    }
}

impl Sites {
    pub fn define(&mut self, fact: Fact, stream: &mut Stream) {
        let (number, site, is_native) = match fact {
            Fact::Frame { offset, in_executable, file } => {
                return self.frames.push(StackFrame {
                    file: OsStr::from_bytes(file).into(),
                    offset,
                    in_executable,
                });
            }
            Fact::Stack { site } => (site, stream.symbols.site(&std::mem::take(&mut self.frames)), true),
            Fact::Line { site, line, function, caller, file } => {
                let (caller, file, line) = (Some(text(caller)), Some(text(file)), (line > 0).then_some(line));
                (site, Some(Site { function: text(function), caller, file, line }), false)
            }
            _ => return,
        };
        self.places.extend(
            site.map(|site| (number, Place { site, is_native, last: None, opens_invocation: false })),
        );
    }

    pub fn timed_invocation(&mut self, thread: ThreadId, number: u32, span: Span, stream: &mut Stream) {
        if let Some(site) = self.places.get_mut(&number).map(|place| place.id(None, stream)) {
            stream.encoder.invocation(Invocation { thread, site, span });
        }
    }

    /// A native library call is taken to begin where the site changes. At one site, the next begins with a
    /// stack that has begun one before, or when a kernel is made or memory mapped again from the same stack.
    pub fn of_call(&mut self, call: &Call, number: u32, stream: &mut Stream) -> Option<SiteId> {
        let place = self.places.get_mut(&number)?;
        let (site, thread) = (place.id(Some(call.api), stream), call.thread);
        let is_library = place.is_native && !place.site.function.is_empty();
        let is_telling = matches!(call.api, Api::CreateKernel | Api::EnqueueMapBuffer);
        match self.running.get_mut(&thread) {
            Some(running) if running.invocation.site == site => {
                if !place.opens_invocation && (!is_telling || running.stacks.insert(number)) {
                    running.invocation.span.end = call.span.end;
                    return Some(site);
                }
            }
            _ if is_library => place.opens_invocation = true,
            Some(_) => {}
            None => return Some(site),
        }
        let ended = if is_library {
            let stacks = is_telling.then_some(number).into_iter().collect();
            self.running
                .insert(thread, Running { invocation: Invocation { thread, site, span: call.span }, stacks })
        } else {
            self.running.remove(&thread)
        };
        if let Some(ended) = ended {
            stream.encoder.invocation(ended.invocation);
        }
        Some(site)
    }

    pub fn end_invocations(&mut self, stream: &mut Stream) {
        self.running.drain().for_each(|(_, running)| stream.encoder.invocation(running.invocation));
    }
}
