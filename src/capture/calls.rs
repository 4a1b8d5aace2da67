//! Host calls, kept compactly and in order for each thread.

use super::index::leading;
use super::tail::Tail;
use crate::record::{
    Api, ApiClass, Call, CommandId, Effect, Invocation, ObjectId, SiteId, Span, Thread, ThreadId,
};

/// Where a call is stored: its thread and its position there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallRef(std::num::NonZeroU64);

impl CallRef {
    const POSITION_BITS: u32 = 40;

    pub fn new(thread: ThreadId, position: u64) -> Self {
        Self(std::num::NonZeroU64::MIN.saturating_add(u64::from(thread.0) << Self::POSITION_BITS | position))
    }

    pub fn thread(self) -> ThreadId {
        ThreadId(((self.0.get() - 1) >> Self::POSITION_BITS) as u32)
    }

    pub fn position(self) -> u64 {
        (self.0.get() - 1) & ((1 << Self::POSITION_BITS) - 1)
    }
}

const HAS_OBJECT: u8 = 1;
const HAS_COMMAND: u8 = 1 << 1;
const CREATES: u8 = 1 << 2;
const DESTROYS: u8 = 1 << 3;
const BLOCKS: u8 = 1 << 4;
const SKIPPED: u8 = 1 << 5;
const ABSENT: u32 = u32::MAX;

/// A call in 40 bytes: a capture can hold many millions.
#[derive(Clone, Copy, Debug)]
pub struct CallEntry {
    pub span: Span,
    /// A command id, or an object id with the number of objects created above it.
    subject: u64,
    frame: u32,
    site: u32,
    pub status: i32,
    pub api: Api,
    flags: u8,
}

impl CallEntry {
    pub(super) fn new(call: &Call, command: Option<CommandId>) -> Self {
        let (subject, mut flags) = match (command, call.object, call.effect) {
            (Some(command), ..) => (command.0, HAS_COMMAND),
            (None, None, _) => (0, 0),
            (None, Some(object), Effect::None) => (object.0.into(), HAS_OBJECT),
            (None, Some(object), Effect::Destroys) => (object.0.into(), HAS_OBJECT | DESTROYS),
            (None, Some(object), Effect::Creates(count)) => {
                (u64::from(count) << 32 | u64::from(object.0), HAS_OBJECT | CREATES)
            }
        };
        let is_blocking = call.command.as_ref().is_some_and(|command| command.blocking);
        if call.skipped {
            flags |= SKIPPED;
        } else if call.api.class() == ApiClass::Wait || is_blocking {
            flags |= BLOCKS;
        }
        let (frame, site) = (call.frame.unwrap_or(ABSENT), call.site.map_or(ABSENT, |id| id.0));
        Self { span: call.span, subject, frame, site, status: call.status, api: call.api, flags }
    }

    pub fn command(&self) -> Option<CommandId> {
        (self.flags & HAS_COMMAND != 0).then_some(CommandId(self.subject))
    }

    /// What a call without a command created, released, built or finished.
    pub fn object(&self) -> Option<ObjectId> {
        (self.flags & HAS_OBJECT != 0).then_some(ObjectId(self.subject as u32))
    }

    pub fn created(&self) -> impl Iterator<Item = ObjectId> + use<> {
        let (first, count) = (self.subject as u32, (self.subject >> 32) as u32);
        (0..if self.flags & CREATES != 0 { count } else { 0 }).map(move |n| ObjectId(first + n))
    }

    pub fn destroyed(&self) -> Option<ObjectId> {
        self.object().filter(|_| self.flags & DESTROYS != 0)
    }

    /// A finish, an event wait, or a blocking transfer or map.
    pub fn is_sync(&self) -> bool {
        self.flags & BLOCKS != 0
    }

    /// A fix answered it in the driver's place.
    pub fn is_skipped(&self) -> bool {
        self.flags & SKIPPED != 0
    }

    /// The program meant it to wait, though a fix may have left that out.
    pub fn asks_to_wait(&self) -> bool {
        self.is_sync() || self.api.class() == ApiClass::Wait
    }

    /// The frame that the engine named. [`Capture::frame_of`](super::Capture::frame_of) serves traces too.
    pub(super) fn frame_tag(&self) -> Option<u32> {
        (self.frame != ABSENT).then_some(self.frame)
    }

    pub fn site(&self) -> Option<SiteId> {
        (self.site != ABSENT).then_some(SiteId(self.site))
    }
}

pub struct ThreadLane {
    pub id: ThreadId,
    pub info: Thread,
    /// How many kernels it has launched.
    pub(super) launches: u64,
    /// In order, and without overlap.
    pub(super) calls: Tail<CallEntry>,
    pub(super) invocations: Tail<Invocation>,
}

impl ThreadLane {
    /// The calls that overlap `span` or take no time within it, and the position of the first.
    pub fn slice(&self, span: Span) -> (u64, &[CallEntry]) {
        let calls = self.calls.kept();
        let first = calls.partition_point(|call| call.span.end <= span.start && call.span.start < span.start);
        let count = leading(&calls[first..], |call| call.span.start < span.end);
        (self.calls.start() + first as u64, &calls[first..first + count])
    }

    /// The library calls that overlap `span`, in order. Each one's OpenCL calls are `calls_in` its own span.
    pub fn invocations_in(&self, span: Span) -> &[Invocation] {
        let all = self.invocations.kept();
        let rest = &all[all.partition_point(|invocation| invocation.span.end <= span.start)..];
        &rest[..leading(rest, |invocation| invocation.span.start < span.end)]
    }

    /// Its last calls, latest first.
    pub fn latest_calls(&self, most: usize) -> impl Iterator<Item = (CallRef, &CallEntry)> {
        let calls = self.calls.kept().iter().enumerate().rev().take(most);
        calls.map(|(n, call)| (CallRef::new(self.id, self.calls.start() + n as u64), call))
    }

    pub fn calls_in(&self, span: Span) -> impl Iterator<Item = (CallRef, &CallEntry)> {
        let (first, calls) = self.slice(span);
        (first..).map(|position| CallRef::new(self.id, position)).zip(calls)
    }
}
