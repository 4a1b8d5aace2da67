//! All that reports say about the host, for one frame.

use std::cmp::Reverse;

use super::{Crowding, HostTime, Used};
use crate::capture::{Capture, frame_set, host};
use crate::record::{Nanos, Span};

/// Means over the frames.
pub struct HostReport {
    /// How many frames they are over.
    pub frames: usize,
    pub frame_time: Nanos,
    pub time: HostTime,
    /// By the system's id, most CPU time first.
    pub threads: Vec<(u32, Used)>,
    /// Over all the frames.
    pub crowding: Option<Crowding>,
}

/// For the frames of `frame_set` that are in memory.
pub fn host_report(capture: &Capture, span: Span) -> Option<HostReport> {
    let set = frame_set::frame_set(capture, span);
    let frames: Vec<_> = set.frames().filter(|frame| frame.span.end > capture.detail_from).collect();
    let count = frames.len();
    let whole = frames.first()?.span.hull(frames.last()?.span);
    let stretches: Vec<_> = frames.iter().map(|frame| (frame.thread, frame.span)).collect();
    let wall: Nanos = frames.iter().map(|frame| frame.wall()).sum();
    // Warm-up after a change of settings can lie between the steady frames.
    let part = wall as f64 / whole.duration().max(1) as f64 / count as f64;
    let mut threads: Vec<_> =
        capture.host.used_in(whole).into_iter().map(|(tid, used)| (tid, used.scaled(part))).collect();
    threads.sort_by_key(|&(tid, used)| (Reverse(used.cpu), tid));
    Some(HostReport {
        frames: count,
        frame_time: wall / count as Nanos,
        time: host::host_time(capture, &stretches, count as f64),
        threads,
        crowding: capture.host.crowding_in(whole),
    })
}
