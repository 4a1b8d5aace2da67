//! The files that the launcher and the library both map.

use std::sync::atomic::{AtomicU32, AtomicU64};

use super::fix::{FixKind, Refusal};

/// Names the session's folder, which holds the session file and a ring for each process that has spoken.
pub const SESSION_VARIABLE: &str = "CLSCOPE_TRACE_SESSION";
/// The launcher keeps it locked for as long as it listens.
pub const SESSION_FILE: &str = "session";
/// The paths that count as the user's own, each ended by a zero.
pub const OWN_FILE: &str = "own";
/// The fixes, each as it is written and ended by a zero. It is replaced whole when they change.
pub const PLAN_FILE: &str = "plan";
/// A request to lift a launch: a folder, a kernel's name and a launch's number, each ended by a zero. It is read with
/// the plan, and the launches are counted from then.
pub const LIFT_FILE: &str = "lift";
/// Names a folder in which each process keeps the bytes that it reads back, in a file named by its id.
pub const KEPT_BYTES_VARIABLE: &str = "CLSCOPE_TRACE_KEPT_BYTES";
pub const RING_EXTENSION: &str = "ring";
/// A ring's bytes follow its header at this offset. Their number is a power of two.
pub const RING_OFFSET: usize = size_of::<RingHeader>().next_multiple_of(4_096);
/// For more lanes than this at once, open calls are not shown.
const MOST_OPEN_CALLS: usize = 1_000;

#[repr(C)]
pub struct SessionHeader {
    /// 1 or 0. The launcher sets both before the program starts.
    pub device_times: AtomicU32,
    pub sites: AtomicU32,
    /// Device times are taken for one part in this many of the run. 0 means 1.
    pub time_every: AtomicU32,
    /// 1 or 0: whether objects are tracked, so that fixes can apply; whether all that reaches the host is hashed.
    pub tracks_objects: AtomicU32,
    pub checks_output: AtomicU32,
    /// Grows each time that the plan's file has been written.
    pub plans: AtomicU32,
    /// Likewise for the file that asks for pictures.
    pub picture_requests: AtomicU32,
    /// How many processes have loaded the library.
    pub loaded: AtomicU32,
    /// How often the library has got between a program and OpenCL: by its links, by a lookup, and as a layer.
    pub routes: [AtomicU32; 3],
    /// How many rings have been put in the folder.
    pub rings: AtomicU32,
    /// How many processes could not make a ring.
    pub without_ring: AtomicU32,
    /// On Windows: how many child processes could not be entered, since they are 32-bit or for another reason.
    pub children_32_bit: AtomicU32,
    pub children_closed: AtomicU32,
}

/// A ring holds messages, each after its length as a `u32`. The counts of bytes only grow.
#[repr(C)]
pub struct RingHeader {
    /// Moves once a message is whole, so a process that is killed leaves none half written.
    pub written: AtomicU64,
    pub pid: AtomicU64,
    /// Messages that found no room.
    pub lost: AtomicU64,
    /// The time that the library has taken, and the part of it that went to call sites.
    pub cost_ns: AtomicU64,
    pub sites_cost_ns: AtomicU64,
    /// Keeps what the launcher writes out of the cache line that the library writes.
    _gap: [u64; 11],
    pub read: AtomicU64,
    /// How many of `open_calls` have ever been in use.
    pub open_calls_used: AtomicU32,
    pub open_calls: [OpenCall; MOST_OPEN_CALLS],
    pub fix_counts: FixCounts,
}

/// For each kind of fix, the calls since the launcher last looked.
pub type FixCounts = [FixCount; FixKind::ALL.len()];

#[repr(C)]
pub struct FixCount {
    pub applied: AtomicU64,
    pub refused: [AtomicU64; Refusal::REASONS.len()],
}

/// The call that a lane is in. Each has a cache line to itself, because it is written in every call.
#[repr(C, align(64))]
pub struct OpenCall {
    /// 0 between calls. It is written last, so the others belong to it if it is the same before and after they
    /// are read.
    pub start: AtomicU64,
    pub lane: AtomicU32,
    pub api: AtomicU32,
    pub site: AtomicU32,
}

/// A place in [`SessionHeader::routes`].
#[derive(Clone, Copy)]
pub enum Route {
    Linked,
    LookedUp,
    Layer,
}
