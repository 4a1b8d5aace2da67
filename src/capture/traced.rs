//! What only a trace says: places inside libraries, open calls, extensions, and what the program asked for.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::index::IntervalIndex;
use super::{CallRef, Capture, ThreadLane, disturbances};
use crate::record::{
    Api, Arguments, Call, CommandKind, Extension, Hashing, Inside, Nanos, Note, ObjectId, OpenCall, Scalar,
    Site, SiteId, Span, ThreadId, TraceRecord,
};

#[derive(Default)]
pub struct Traced {
    /// The calls and their time, for each site and place.
    insides: FxHashMap<SiteId, FxHashMap<Site, (u64, Nanos)>>,
    device_types: u64,
    /// The latest of each thread, which may have returned since.
    open_calls: BTreeMap<ThreadId, OpenCall>,
    /// By name.
    extensions: BTreeMap<String, Extension>,
    incomplete_from: Option<Nanos>,
    pub(super) full_hashes: FxHashMap<CallRef, u64>,
    /// When each thread was making those.
    pub(super) hashing: IntervalIndex<ThreadId>,
    /// By the kernel's name, in the order of their commands.
    arguments: FxHashMap<String, Vec<Arguments>>,
    links: FxHashMap<u32, Vec<u32>>,
    has_unknown_codes: bool,
}

pub(super) fn add_trace_record(capture: &mut Capture, record: TraceRecord) {
    let traced = &mut capture.traced;
    match record {
        TraceRecord::Inside(Inside { site, place, calls, time }) => {
            let sum = traced.insides.entry(site).or_default().entry(place).or_default();
            *sum = (sum.0.saturating_add(calls), sum.1.saturating_add(time));
        }
        TraceRecord::Asked(asked) => traced.device_types |= asked.device_types,
        TraceRecord::Arguments(it) => traced.arguments.entry(it.kernel.clone()).or_default().push(it),
        TraceRecord::Linked(it) => drop(traced.links.insert(it.program, it.inputs)),
        TraceRecord::Disturbance(it) => disturbances::add_disturbance(capture, it),
        TraceRecord::Hashing(Hashing { thread, start, end }) => {
            traced.hashing.insert(Span::new(start, end), thread);
            capture.frames.touch(Span::new(start, end), None);
        }
        TraceRecord::Plan(plan) => capture.fixes.add_plan(plan),
        TraceRecord::FixCalls(calls) => capture.fixes.add_calls(&calls),
        TraceRecord::OpenCall(call) => {
            capture.now = capture.now.max(call.at);
            traced.open_calls.insert(call.thread, call);
        }
        TraceRecord::Extension(extension) => {
            if extension.can_enqueue && traced.incomplete_from.is_none() {
                traced.incomplete_from = Some(extension.at);
                capture.frames.touch(Span::new(extension.at, capture.now), None);
            }
            traced.extensions.entry(extension.name.clone()).or_insert(extension);
        }
    }
}

/// Takes in what only a traced call can have or do.
#[inline]
pub(super) fn note_traced_call(capture: &mut Capture, call: &Call, at: CallRef) {
    if let Some(hash) = call.full_hash {
        capture.traced.full_hashes.insert(at, hash);
    }
    match (call.api, &call.command) {
        (Api::EnqueueSVMFree, Some(command)) => {
            for memory in &command.memory {
                if let Some(entry) = capture.objects.get_mut(memory.object) {
                    entry.destroyed_at.get_or_insert(call.span.end);
                }
            }
        }
        (Api::Unknown, _) => note_unknown_code(capture),
        (_, Some(command)) if command.kind == CommandKind::Unknown => note_unknown_code(capture),
        _ => {}
    }
}

pub(super) fn note_unknown_code(capture: &mut Capture) {
    if !std::mem::replace(&mut capture.traced.has_unknown_codes, true) {
        capture.notes.push(Note::of_newer_version(capture.now));
    }
}

impl Traced {
    /// Hashes of all the bytes that calls uploaded. Only some uploads have one: the first few that repeat an
    /// earlier one's size and [`content`](Capture::content), and then ever fewer.
    pub fn full_hashes(&self) -> impl Iterator<Item = (CallRef, u64)> {
        self.full_hashes.iter().map(|(&at, &hash)| (at, hash))
    }

    /// The parts of `span` that a thread spent on those hashes, in order. That is our time, not the program's.
    pub fn hashing_in(&self, thread: ThreadId, span: Span) -> impl Iterator<Item = Span> {
        let of_thread = self.hashing.near(span).iter().filter(move |it| it.item == thread);
        of_thread.map(move |it| it.span.intersect(span)).filter(|part| !part.is_empty())
    }

    /// What a launch was given by value. None if that was not recorded.
    #[cfg(feature = "gui")]
    pub fn scalars(&self, kernel: &str, launch: &super::CallEntry) -> Option<&[Scalar]> {
        let (changes, command) = (self.arguments.get(kernel)?, launch.command()?);
        changes[..changes.partition_point(|it| it.from <= command.0)].last()?.values.as_deref()
    }

    /// What a kernel's first launch was given by value, and whether a later one got another value there.
    pub fn first_scalars(&self, kernel: &str) -> Vec<(&Scalar, Option<bool>)> {
        let changes = self.arguments.get(kernel).map_or(&[][..], Vec::as_slice);
        let is_complete = changes.iter().all(|it| it.values.is_some());
        let varies = |scalar| {
            let has_varied = changes.iter().flat_map(|it| &it.values).any(|values| !values.contains(scalar));
            (has_varied || is_complete).then_some(has_varied)
        };
        changes.iter().take(1).flat_map(|it| it.values.iter().flatten()).map(|it| (it, varies(it))).collect()
    }

    pub fn linked_from(&self, program: ObjectId) -> impl Iterator<Item = ObjectId> {
        self.links.get(&program.0).into_iter().flatten().copied().map(ObjectId)
    }

    /// The union of the `cl_device_type` bits that the program looked for. 0 if that is unknown.
    pub fn asked_device_types(&self) -> u64 {
        self.device_types
    }

    /// Where in its library a site's OpenCL calls were made, most time first.
    pub fn inside(&self, site: SiteId) -> Vec<Inside> {
        let mut places = Vec::new();
        for (place, &(calls, time)) in self.insides.get(&site).into_iter().flatten() {
            places.push(Inside { site, place: place.clone(), calls, time });
        }
        places.sort_by_cached_key(|inside| (std::cmp::Reverse(inside.time), inside.place.to_string()));
        places
    }

    /// The calls that have been open for a second or more, and those in which a process ended.
    pub fn open_calls<'a>(&'a self, threads: &'a [ThreadLane]) -> impl Iterator<Item = &'a OpenCall> {
        self.open_calls.values().filter(|open| {
            let last = threads[open.thread.index()].calls.kept().last();
            last.is_none_or(|last| last.span.end <= open.start)
        })
    }

    /// From when the program could queue work through a function whose calls are not recorded.
    pub fn incomplete_from(&self) -> Option<Nanos> {
        self.incomplete_from
    }

    /// The functions of extensions whose calls are not recorded, by name.
    pub fn extensions(&self) -> impl Iterator<Item = &Extension> {
        self.extensions.values()
    }
}
