//! The store: everything that a record stream said, indexed by time and accounted by frame.
//!
//! Feed it with [`Capture::apply`], and call [`Capture::refresh`] before reading frames. Frames are a pure
//! function of the records and the cuts, so a live view and a reopened file agree.

mod account;
mod calls;
mod commands;
mod disturbances;
pub mod first_launch;
mod fixes;
mod frame;
pub mod frame_set;
mod frames;
pub mod framing;
pub mod host;
mod index;
pub mod indirect_waits;
mod ingest;
pub mod kernels;

mod load;
#[cfg(feature = "gui")]
pub mod lookup;
mod objects;
mod presence;
mod recording;
pub mod set_up;
mod shares;
pub mod sites;

#[cfg(feature = "gui")]
pub mod stages;
mod stats;
mod tail;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod texts;
mod traced;
mod trim;
mod waits;
mod warm_up;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use calls::{CallEntry, CallRef, ThreadLane};
pub use commands::{CommandEntry, Commands};
pub use frame::{COUNT_COLUMNS, Counts, Frame, TIME_COLUMNS, Timing};
pub use frame_set::{Basis, FrameSet};
pub use frames::Cut;
pub use framing::{FrameOn, OtherCut};
#[cfg(feature = "gui")]
pub use index::{Interval, leading};
pub use indirect_waits::Poll;
pub use kernels::{KernelRow, ShapeRow, by_shape, outside_the_loop};
pub use load::{Loading, load, read};
pub use objects::{BuildEntry, ObjectEntry, Objects};
pub use recording::Recording;
pub use set_up::{SetUpKind, SetUpStep};
pub use shares::Share;
pub use sites::SiteTotals;

#[cfg(feature = "gui")]
pub use stages::{Stage, StageKind, Stages};
pub use stats::Stats;

use crate::record::{
    Api, Begin, Device, DeviceId, End, Mark, Missing, Nanos, Note, Producer, Site, SiteId, Span, TextId,
};
use index::IntervalIndex;

#[derive(Default)]
pub struct Capture {
    pub begin: Begin,
    /// None while the producer runs, and if the stream was cut off.
    pub end: Option<End>,
    pub devices: Vec<Device>,
    pub sites: Vec<Site>,
    pub site_totals: Vec<SiteTotals>,
    pub threads: Vec<ThreadLane>,
    pub commands: Commands,
    pub objects: Objects,
    pub host: host::Host,
    pub fixes: fixes::Fixes,
    pub disturbances: disturbances::Disturbances,
    pub marks: Vec<Mark>,
    pub notes: Vec<Note>,
    pub lost_records: u64,
    /// Counts over the whole recording, teardown included. Trimming leaves them exact.
    pub totals: Counts,
    /// How many commands lack device times, for each reason.
    pub missing: BTreeMap<Missing, u64>,
    /// How often each call failed with each status, and the last time that it did.
    pub failures: BTreeMap<(Api, i32), (u64, CallRef)>,
    /// The latest time that any record has named.
    pub now: Nanos,
    /// Calls and commands before this have left memory.
    pub detail_from: Nanos,
    /// A bit for each function that has been called.
    called: [u128; 2],
    texts: texts::Texts,
    /// When each thread made calls.
    busy_threads: presence::Presence,
    /// The fingerprints of what transfer calls sent or fetched.
    contents: rustc_hash::FxHashMap<CallRef, u32>,
    pub traced: traced::Traced,
    frames: frames::Frames,
    pub framing: framing::Framing,
    landmarks: framing::Landmarks,
    /// Builds on any thread, and compilation inferred at first launches.
    compiles: IntervalIndex<()>,
    waits: waits::Waits,
    watched: indirect_waits::Watched,
    retired: trim::Retired,
    first_launches: first_launch::FirstLaunches,
    /// No more records will come, so no frame is held back for them.
    closed: bool,
}

impl Capture {
    pub fn text(&self, id: TextId) -> &str {
        self.texts.get(id)
    }

    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id.index()]
    }

    pub fn device(&self, id: DeviceId) -> &Device {
        &self.devices[id.index()]
    }

    /// The device of the latest settings or, in a trace, the one that got the most commands.
    pub fn main_device(&self) -> Option<&Device> {
        let busiest =
            || self.commands.lanes.iter().max_by_key(|lane| lane.command_count).map(|lane| lane.device);
        self.marks.last().and_then(|mark| mark.device).or_else(busiest).map(|id| self.device(id))
    }

    /// Whether any thread has called this function, even if those calls have left memory.
    pub fn has_called(&self, api: Api) -> bool {
        self.called[api as usize / 128] >> (api as usize % 128) & 1 != 0
    }

    /// None if the call has left memory.
    pub fn call(&self, at: CallRef) -> Option<&CallEntry> {
        self.threads[at.thread().index()].calls.get(at.position())
    }

    /// The threads that made calls during `span`, and some that did not.
    pub fn threads_during(&self, span: Span) -> impl Iterator<Item = &ThreadLane> + use<'_> {
        self.busy_threads.during(span).into_iter().map(|thread| &self.threads[thread])
    }

    /// The calls of all threads during `span`, in order of their start.
    pub fn calls_in_order(&self, span: Span) -> impl Iterator<Item = (CallRef, &CallEntry)> {
        self.threads.iter().map(|lane| lane.calls_in(span)).kmerge_by(|a, b| a.1.span.start < b.1.span.start)
    }

    /// The fingerprint of the host bytes that a call sent or fetched, if the producer took one.
    pub fn content(&self, at: CallRef) -> Option<u32> {
        self.contents.get(&at).copied()
    }

    /// The settings that a frame ran under.
    pub fn mark_of(&self, frame: u32) -> Option<&Mark> {
        self.marks[..self.marks.partition_point(|mark| mark.frame <= frame)].last()
    }

    /// The kernel of a launch, or the op of a CPU reference run.
    pub fn kernel_name(&self, call: &CallEntry) -> Option<&str> {
        match call.api {
            Api::Reference => Some(&self.site(call.site()?).function),
            _ => Some(self.text(self.command_of(call)?.kernel_name()?)),
        }
    }

    /// The settings of the built-in pipeline at a frame, or its last. A trace has none.
    pub fn pipeline_settings(&self, frame: Option<u32>) -> Option<&Mark> {
        self.mark_of(frame.unwrap_or(u32::MAX)).filter(|_| self.begin.producer == Producer::Engine)
    }

    /// No more records will come.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// The stream stopped without its producer having ended it.
    pub fn is_cut_off(&self) -> bool {
        self.closed && self.end.is_none()
    }
}
