//! The sites of a process's calls, and where one call of a library function ends and the next begins.

use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols::StackFrame;
use super::{Stream, path, text};
use crate::record::{Api, Call, Invocation, Site, SiteId, Span, ThreadId};
use crate::tracer::protocol::Fact;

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

/// A library call that may not have returned yet.
struct Running {
    invocation: Invocation,
    /// The site numbers that would begin another if they came again.
    numbers: FxHashSet<u32>,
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
                return self.frames.push(StackFrame { file: path(file), offset, in_executable });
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

    /// A call of a native function from Python. One of pyopencl's Python functions makes several, each from a
    /// number of its own, and they are joined.
    pub fn timed_invocation(&mut self, thread: ThreadId, number: u32, span: Span, stream: &mut Stream) {
        let Some(place) = self.places.get_mut(&number) else { return };
        let invocation = Invocation { thread, site: place.id(None, stream), span };
        if let Some(running) = self.running.get_mut(&thread)
            && running.invocation.site == invocation.site
            && running.numbers.insert(number)
        {
            return running.invocation.span.end = span.end;
        }
        let may_go_on = !place.site.function.starts_with("cv2");
        self.switch(
            thread,
            may_go_on.then(|| Running { invocation, numbers: [number].into_iter().collect() }),
            stream,
        );
        if !may_go_on {
            stream.encoder.invocation(invocation);
        }
    }

    /// Ends the invocation that is running on a thread.
    fn switch(&mut self, thread: ThreadId, next: Option<Running>, stream: &mut Stream) {
        if let Some(ended) = self.running.remove(&thread) {
            stream.encoder.invocation(ended.invocation);
        }
        self.running.extend(next.map(|next| (thread, next)));
    }

    /// A native library call is taken to begin where the site changes. At one site, the next begins when a
    /// stack comes again that has begun a call before, or that makes a kernel or maps memory.
    pub fn of_call(&mut self, call: &Call, number: u32, stream: &mut Stream) -> Option<SiteId> {
        let place = self.places.get_mut(&number)?;
        let (site, thread) = (place.id(Some(call.api), stream), call.thread);
        if !place.is_native {
            return Some(site);
        }
        let is_library = !place.site.function.is_empty();
        let is_telling = matches!(call.api, Api::CreateKernel | Api::EnqueueMapBuffer);
        match self.running.get_mut(&thread) {
            Some(running) if running.invocation.site == site => {
                if !(is_telling || place.opens_invocation) || running.numbers.insert(number) {
                    running.invocation.span.end = call.span.end;
                    return Some(site);
                }
            }
            _ if is_library => place.opens_invocation = true,
            Some(_) => {}
            None => return Some(site),
        }
        let (invocation, numbers) = (Invocation { thread, site, span: call.span }, [number]);
        self.switch(
            thread,
            is_library.then(|| Running { invocation, numbers: numbers.into_iter().collect() }),
            stream,
        );
        Some(site)
    }

    pub fn end_invocations(&mut self, stream: &mut Stream) {
        self.running.drain().for_each(|(_, running)| stream.encoder.invocation(running.invocation));
    }
}
