//! The record stream: what the engine and the tracer emit, and what a capture file holds.
//!
//! Ids are not written down. The nth text, thread, device, site, object or command of a stream has id n,
//! and is defined before anything refers to it. `docs/reference/formats.md` describes the bytes.

#[macro_use]
mod coded;

mod api;
mod call;
mod clock;
mod decode;
mod describe;
mod encode;
mod ending;
mod fingerprint;
pub mod fix;
mod host;
mod ids;
mod mangling;
mod object;
mod status;
#[cfg(test)]
mod tests;
mod time;
mod traced;
pub mod wire;

use std::sync::Arc;

pub use api::{Api, ApiClass};
pub use call::{Call, Command, CommandKind, Effect, Invocation, MemoryUse, Missing, Shape, Stamps, Times};
pub use clock::{DeviceClock, RawTimes};
pub use decode::{Decoder, StreamError};
pub use describe::{Begin, Device, DeviceKind, End, Level, Mark, Note, Producer, Site, Thread};
pub use encode::Encoder;
pub use ending::ExitStatus;
pub use fingerprint::fingerprint;
pub use fix::{Fix, FixKind};
pub use host::{HostRecord, Load, Place, Sample, State, Task, Usage, Watch};
pub use ids::{CommandId, DeviceId, IdCounts, ObjectId, PlaceId, SiteId, TextId, ThreadId};
pub use object::{Build, HostBacking, MemoryKind, Object, ProgramOrigin};
pub use status::status_name;
pub use time::{Nanos, Span, to_ms};
pub use traced::{
    Arguments, Asked, Disturbance, Extension, FixCalls, Hashing, Inside, Linked, OpenCall, Plan, Scalar,
    TraceRecord,
};
pub use wire::MAGIC;

#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    /// Opens a producer's part of the stream. A restarted worker adds another part.
    Begin(Begin),
    Text(Arc<str>),
    Thread(Thread),
    Device(Box<Device>),
    Site(Site),
    /// Comes before the call that creates the object.
    Object(Object),
    /// Comes directly before the call that builds.
    Build(Build),
    Call(Call),
    Times(Times),
    /// Comes after the calls that it made.
    Invocation(Invocation),
    /// The engine's host has a frame's result. Traced programs have no such record; their frames are found.
    FrameEnd {
        thread: ThreadId,
        at: Nanos,
    },
    Host(HostRecord),
    Trace(Box<TraceRecord>),
    Mark(Mark),
    Note(Note),
    /// This many records could not be kept.
    Lost(u64),
    End(End),
}
