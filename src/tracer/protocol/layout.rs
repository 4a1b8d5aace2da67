//! The files that the launcher and the library both map.

use std::sync::atomic::{AtomicU32, AtomicU64};

/// Names the session's folder, which holds the session file and a ring for each process that has spoken.
pub const SESSION_VARIABLE: &str = "CLSCOPE_TRACE_SESSION";
/// The launcher keeps it locked for as long as it listens.
pub const SESSION_FILE: &str = "session";
/// The paths that count as the user's own, each ended by a zero.
pub const OWN_FILE: &str = "own";
pub const RING_EXTENSION: &str = "ring";
/// A ring's bytes follow its header at this offset. Their number is a power of two.
pub const RING_OFFSET: usize = 4_096;

#[repr(C)]
pub struct SessionHeader {
    /// 1 or 0. The launcher sets both before the program starts.
    pub device_times: AtomicU32,
    pub sites: AtomicU32,
    /// How many processes have loaded the library.
    pub loaded: AtomicU32,
    /// How many rings have been put in the folder.
    pub rings: AtomicU32,
    /// How many processes could not make a ring.
    pub without_ring: AtomicU32,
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
}
