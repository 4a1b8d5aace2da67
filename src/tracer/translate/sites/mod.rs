//! The sites of a process's calls: the user's own line, and the library function that it called.

mod debug_info;
#[cfg_attr(unix, path = "elf.rs")]
#[cfg_attr(windows, path = "pe.rs")]
mod exports;
mod invocations;
mod lacks;
mod native;
#[cfg(windows)]
mod pdb;
mod python;

use rustc_hash::FxHashMap;

pub use exports::Exports;
pub use lacks::Lacks;
pub use native::Binaries;

use super::{Stream, path, text};
use crate::record::{Api, ApiClass, Call, Inside, Nanos, Site, SiteId, Span, ThreadId, TraceRecord};
use crate::tracer::ownership::Owner;
use crate::tracer::protocol::{Activation, Fact};
use invocations::{Invocations, Step};
use lacks::Lack;
use native::{NativeFrame, NativeStack};
use python::{PythonFrame, PythonStack};

/// How often the time spent at places inside libraries is written out.
const INSIDE_INTERVAL: Nanos = 1_000_000_000;

/// What a stack comes to.
#[derive(Default)]
struct Origin {
    /// None if nothing is known. Its function is empty if the OpenCL call is all that was called.
    site: Option<Site>,
    /// Tells the user's calls apart, even two on one line.
    position: u64,
    /// The innermost place in the library that has a name.
    inside: Option<Site>,
    /// Why it has no line.
    lack: Option<Lack>,
    is_python: bool,
}

/// What one of the library's site numbers stands for.
struct Place {
    origin: Origin,
    /// The last call from here, and the id that it gave.
    last: Option<(Option<Api>, SiteId)>,
    /// The OpenCL calls from here that have not been written to an `Inside` record, and their time.
    calls: u64,
    time: Nanos,
}

#[derive(Default)]
pub struct Sites {
    places: FxHashMap<u32, Place>,
    native_stacks: FxHashMap<u32, NativeStack>,
    /// Of the stack that is being defined.
    native_frames: Vec<NativeFrame>,
    python_frames: Vec<PythonFrame>,
    invocations: Invocations,
    /// The places whose `calls` are not 0, and when they were last written.
    unwritten: Vec<u32>,
    written_at: Nanos,
}

impl Place {
    fn id(&mut self, api: Option<Api>, stream: &mut Stream) -> Option<SiteId> {
        let site = self.origin.site.as_ref()?;
        let api = api.filter(|_| site.function.is_empty());
        if let Some((_, id)) = self.last.filter(|&(last, _)| last == api) {
            return Some(id);
        }
        let site = Site { function: api.map_or(&*site.function, |api| api.name()).into(), ..site.clone() };
        let id = *stream.sites.entry(site).or_insert_with_key(|site| stream.encoder.site(site));
        self.last = Some((api, id));
        Some(id)
    }

    fn is_library_call(&self) -> bool {
        self.origin.site.as_ref().is_some_and(|site| !site.function.is_empty())
    }
}

impl Sites {
    pub fn define(&mut self, fact: Fact, stream: &mut Stream) {
        let (number, origin) = match fact {
            Fact::Frame { offset, in_executable, file } => {
                return self.native_frames.push(NativeFrame { file: path(file), offset, in_executable });
            }
            Fact::PythonFrame { owner, line, instruction, file, name, module } => {
                let owners = [Owner::User, Owner::Package, Owner::Standard];
                let owner = owners.into_iter().find(|&it| it as u8 == owner).unwrap_or(Owner::Generated);
                let [file, name, module] = [file, name, module].map(text);
                return self.python_frames.push(PythonFrame { owner, line, instruction, file, name, module });
            }
            Fact::Stack { site, on_other_stack, in_unreadable_python } => {
                let stack = stream.binaries.resolve(&std::mem::take(&mut self.native_frames));
                let mut origin = stack.origin();
                if in_unreadable_python && origin.lack.is_some() {
                    origin.lack = Some(Lack::UnreadablePython);
                } else if on_other_stack && origin.site.is_none() {
                    origin.lack = Some(Lack::OtherStack);
                }
                self.native_stacks.insert(site, stack);
                (site, origin)
            }
            Fact::PythonStack { site, has_users_line, native, direct_hook, inner_hook } => {
                let stack = PythonStack {
                    frames: std::mem::take(&mut self.python_frames),
                    has_users_line,
                    direct_hook: text(direct_hook),
                    inner_hook: text(inner_hook),
                    native: self.native_stacks.get(&native),
                };
                (site, stack.origin())
            }
            _ => return,
        };
        self.places.insert(number, Place { origin, last: None, calls: 0, time: 0 });
    }

    /// The site of a call that has not returned.
    pub fn of_open_call(&mut self, api: Api, number: u32, stream: &mut Stream) -> Option<SiteId> {
        self.places.get_mut(&number)?.id(Some(api), stream)
    }

    /// `signs` are the fields of the call's `Activation`, if it has one.
    pub fn of_call(
        &mut self,
        call: &Call,
        number: u32,
        signs: Option<(u8, u32)>,
        stream: &mut Stream,
    ) -> Option<SiteId> {
        let place = self.places.get_mut(&number)?;
        stream.lacks.count(place.origin.lack.as_ref());
        let site = place.id(Some(call.api), stream)?;
        if !place.is_library_call() {
            self.invocations.leave(call.thread, &mut stream.encoder);
            return Some(site);
        }
        if place.origin.inside.is_some() {
            if place.calls == 0 {
                self.unwritten.push(number);
            }
            place.calls += 1;
            place.time += call.span.duration();
        }
        // A hook that the user's line has called reports its own start and end.
        if signs.is_some() || !place.origin.is_python {
            self.step(call.thread, number, Some(call.api), call.span, signs.unwrap_or_default(), stream);
        }
        Some(site)
    }

    /// Something has happened within a call of a library: an OpenCL call, or that of a hooked function.
    pub fn step(
        &mut self,
        thread: ThreadId,
        number: u32,
        api: Option<Api>,
        span: Span,
        signs: (u8, u32),
        stream: &mut Stream,
    ) {
        let Some(place) = self.places.get_mut(&number).filter(|place| place.is_library_call()) else {
            return;
        };
        let Some(site) = place.id(None, stream) else { return };
        let activations = [Activation::Same, Activation::New, Activation::SameStep];
        let activation =
            activations.into_iter().find(|&it| it as u8 == signs.0).unwrap_or(Activation::Unknown);
        let is_release = api.is_some_and(|api| api.class() == ApiClass::Release || api == Api::ReleaseEvent);
        let step = Step { stack: number, span, activation, witness: signs.1, is_release };
        let Origin { position, is_python, .. } = place.origin;
        self.invocations.step(thread, (site, position), is_python, step, &mut stream.encoder);
    }

    /// Writes what has been held back for long enough by `now`.
    pub fn flush(&mut self, now: Nanos, stream: &mut Stream) {
        if now - self.written_at >= INSIDE_INTERVAL {
            self.written_at = now;
            self.write_insides(stream);
        }
    }

    pub fn end(&mut self, stream: &mut Stream) {
        self.invocations.end(&mut stream.encoder);
        self.write_insides(stream);
    }

    fn write_insides(&mut self, stream: &mut Stream) {
        // Many stacks end at the same place.
        let mut sums: FxHashMap<(SiteId, Site), (u64, Nanos)> = FxHashMap::default();
        for number in self.unwritten.drain(..) {
            let Some(place) = self.places.get_mut(&number) else { continue };
            if let Some(key) = place.id(None, stream).zip(place.origin.inside.clone()) {
                let (calls, time) = sums.entry(key).or_default();
                *calls += std::mem::take(&mut place.calls);
                *time += std::mem::take(&mut place.time);
            }
        }
        for ((site, place), (calls, time)) in sums {
            stream.encoder.trace(&TraceRecord::Inside(Inside { site, place, calls, time }));
        }
    }
}
