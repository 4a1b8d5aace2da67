//! The calls that frames can be recognised by: launches, transfers, waits, and reads of a video.

use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::capture::tail::Tail;
use crate::capture::{CallEntry, CallRef, Capture, CommandEntry};
use crate::libraries;
use crate::record::{
    Api, ApiClass, CommandKind, HostBacking, Invocation, Nanos, Object, SiteId, TextId, ThreadId,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// A library call that gives the program its next picture.
    Input,
    Launch(TextId),
    Upload(u64),
    Download(u64),
    Wait,
}

impl Key {
    /// Whether it belongs at the end of a frame rather than at the start.
    pub fn closes(self) -> bool {
        matches!(self, Self::Download(_) | Self::Wait)
    }

    pub fn kernel(self) -> Option<TextId> {
        if let Self::Launch(name) = self { Some(name) } else { None }
    }

    /// 0 unless it is a transfer.
    pub fn bytes(self) -> u64 {
        if let Self::Upload(bytes) | Self::Download(bytes) = self { bytes } else { 0 }
    }

    /// The same for transfers in one direction, whatever their size.
    pub fn without_size(self) -> Self {
        match self {
            Self::Upload(_) => Self::Upload(0),
            Self::Download(_) => Self::Download(0),
            other => other,
        }
    }
}

/// What happened, and where. A program has few of these, and millions of landmarks share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub key: Key,
    pub thread: ThreadId,
    pub site: Option<SiteId>,
}

#[derive(Debug)]
pub struct Landmark {
    kind: Arc<Kind>,
    /// The start of the calls that prepared for it: making its objects and setting its arguments.
    pub opens: Nanos,
    /// None for an input, which is no OpenCL call.
    pub call: Option<CallRef>,
}

impl Landmark {
    /// What it has in common with its like in other frames.
    pub fn step(&self) -> (Key, Option<SiteId>) {
        (self.key.without_size(), self.site)
    }

    pub fn command<'a>(&self, capture: &'a Capture) -> Option<&'a CommandEntry> {
        capture.command_of(capture.call(self.call?)?)
    }
}

impl Deref for Landmark {
    type Target = Kind;

    fn deref(&self) -> &Kind {
        &self.kind
    }
}

#[derive(Default)]
pub struct Landmarks {
    /// In the order in which their calls returned.
    pub list: Tail<Landmark>,
    /// When the last call that queued or waited for work returned.
    pub work_end: Nanos,
    kinds: FxHashSet<Arc<Kind>>,
    /// For each thread, since when its calls have only prepared.
    preparing: Vec<Option<Nanos>>,
}

impl Landmarks {
    pub fn drop_before(&mut self, time: Nanos) {
        let old = self.list.kept().iter().take_while(|landmark| landmark.opens < time).count();
        self.list.drop_before(self.list.start() + old as u64);
        self.kinds.retain(|kind| Arc::strong_count(kind) > 1);
    }

    fn push(&mut self, kind: Kind, opens: Nanos, call: Option<CallRef>) {
        let kind = self.kinds.get(&kind).cloned().unwrap_or_else(|| {
            let kind = Arc::new(kind);
            self.kinds.insert(kind.clone());
            kind
        });
        self.list.push(Landmark { kind, opens, call });
    }
}

pub(in crate::capture) fn note_landmark(capture: &mut Capture, at: CallRef, call: &CallEntry) {
    let (key, thread) = (landmark_key(capture, call), at.thread());
    let landmarks = &mut capture.landmarks;
    landmarks.preparing.resize(capture.threads.len(), None);
    let preparing = &mut landmarks.preparing[thread.index()];
    let opens = preparing.unwrap_or(call.span.start);
    let works = key.is_some() || call.command().is_some();
    *preparing = (!works && !tidies_up(call.api)).then_some(opens);
    if works {
        landmarks.work_end = landmarks.work_end.max(call.span.end);
    }
    if let Some(key) = key {
        landmarks.push(Kind { key, thread, site: call.site() }, opens, Some(at));
    }
}

/// An invocation is reported after its calls. One that made landmarks of its own is left to those.
pub(in crate::capture) fn note_input(capture: &mut Capture, invocation: &Invocation) {
    let is_input = libraries::input_kind(capture.site(invocation.site)).is_some();
    let landmarks = &mut capture.landmarks;
    if is_input && landmarks.work_end <= invocation.span.start {
        let kind = Kind { key: Key::Input, thread: invocation.thread, site: Some(invocation.site) };
        landmarks.push(kind, invocation.span.start, None);
    }
}

fn landmark_key(capture: &Capture, call: &CallEntry) -> Option<Key> {
    if let Some(command) = capture.command_of(call) {
        return match command.kind {
            CommandKind::Kernel => command.kernel_name().map(Key::Launch),
            CommandKind::Write | CommandKind::MapWrite => Some(Key::Upload(command.bytes())),
            CommandKind::Read | CommandKind::MapRead => Some(Key::Download(command.bytes())),
            _ => None,
        };
    }
    match call.created().next().and_then(|id| capture.objects.get(id)).map(|entry| entry.object) {
        Some(Object::Memory { bytes, copied_in, backing, .. })
            if copied_in || backing == HostBacking::Used =>
        {
            Some(Key::Upload(bytes))
        }
        _ => call.asks_to_wait().then_some(Key::Wait),
    }
}

/// Whether such a call follows work, rather than prepares for it.
fn tidies_up(api: Api) -> bool {
    use Api::*;
    api.class() == ApiClass::Release
        || matches!(api, Flush | ReleaseEvent | SetEventCallback | GetEventInfo | GetEventProfilingInfo)
}
