//! The calls that have not returned.

use super::{Process, Stream};
use crate::record::{Api, Nanos, OpenCall, TraceRecord};

/// A call is reported once it has been open this long.
const LONG: Nanos = 1_000_000_000;
/// And then this often.
const INTERVAL: Nanos = 250_000_000;

/// As the library shows it.
pub struct Open {
    pub lane: u32,
    pub api: u8,
    pub site: u32,
    pub start: u64,
}

impl Process {
    /// `calls` were open at `now`, or when the process ended.
    pub fn note_open_calls(&mut self, calls: &[Open], now: Nanos, has_ended: bool, stream: &mut Stream) {
        if !has_ended && now - self.open_calls_at < INTERVAL {
            return;
        }
        for open in calls {
            let start = stream.time(open.start);
            let Some((api, &thread)) = Api::from_code(open.api).zip(self.lanes.get(&open.lane)) else {
                continue;
            };
            if has_ended || now - start >= LONG {
                self.open_calls_at = now;
                let call = OpenCall {
                    thread,
                    name: api.name().into(),
                    site: self.sites.of_open_call(api, open.site, stream),
                    start,
                    at: now.max(start),
                    process_ended: has_ended,
                    unset_user_events: self.user_events.len() as u32,
                };
                stream.encoder.trace(&TraceRecord::OpenCall(call));
            }
        }
    }
}
