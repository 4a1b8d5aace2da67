//! Cuts frames at the calls that the user named.

use super::FrameOn;
use crate::capture::{Capture, Cut};
use crate::record::{ApiClass, Nanos, Span, ThreadId};

#[derive(Default)]
pub struct NamedCutter {
    /// How many calls and invocations of each thread have been looked at.
    seen: Vec<(u64, u64)>,
    /// The thread of the latest match.
    pub thread: Option<ThreadId>,
    /// When the latest match returned.
    pub end: Nanos,
}

impl NamedCutter {
    pub fn advance(&mut self, capture: &Capture) -> Vec<Cut> {
        let on = &capture.framing.on;
        let is_named = |name: &str| matches!(on, FrameOn::Call(wanted) if wanted == name);
        self.seen.resize(capture.threads.len(), (0, 0));
        // Each match's span and thread, and whether it ends its frame.
        let mut matches = Vec::new();
        for (lane, seen) in capture.threads.iter().zip(&mut self.seen) {
            for call in lane.calls.since(seen.0).iter().filter(|call| is_named(call.api.name())) {
                matches.push((call.span, lane.id, call.api.class() == ApiClass::Wait));
            }
            for invocation in lane.invocations.since(seen.1) {
                let site = capture.site(invocation.site);
                if is_named(&site.function) || matches!(on, FrameOn::Site(wanted) if wanted == site) {
                    matches.push((invocation.span, lane.id, false));
                }
            }
            *seen = (lane.calls.end(), lane.invocations.end());
        }
        matches.sort_by_key(|&(span, ..)| span.start);
        let cut = |(span, thread, ends): (Span, _, _)| {
            let last_end = std::mem::replace(&mut self.end, span.end);
            self.thread
                .replace(thread)
                .map(|thread| Cut { end: if ends { last_end } else { span.start }, thread })
        };
        matches.into_iter().filter_map(cut).collect()
    }
}
