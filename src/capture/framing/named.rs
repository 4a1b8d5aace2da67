//! Cuts frames at the calls, or the line, that the user named.

use rustc_hash::FxHashMap;

use super::FrameOn;
use crate::capture::{CallEntry, Capture, Cut, ThreadLane};
use crate::record::{ApiClass, Nanos, SiteId, Span, ThreadId};

/// A call that frames are cut on.
struct Match {
    span: Span,
    thread: ThreadId,
    /// It is a wait, and so ends its frame.
    ends: bool,
}

pub struct NamedCutter {
    on: FrameOn,
    /// How many calls and invocations of each thread have been looked at.
    seen: Vec<(u64, u64)>,
    /// The one call on a named line that stands for it.
    marker: Option<SiteId>,
    /// When each thread last made that call.
    visits: FxHashMap<ThreadId, Nanos>,
    /// The thread of the latest match.
    pub thread: Option<ThreadId>,
    /// When the latest match returned.
    pub end: Nanos,
}

impl NamedCutter {
    pub fn new(on: FrameOn) -> Self {
        Self { on, seen: Vec::new(), marker: None, visits: FxHashMap::default(), thread: None, end: 0 }
    }

    pub fn advance(&mut self, capture: &Capture) -> Vec<Cut> {
        if matches!(self.on, FrameOn::Line(..)) && self.marker.is_none() {
            self.marker = marker(capture, &self.on);
            if self.marker.is_none() {
                return Vec::new();
            }
        }
        let mut matches = self.new_matches(capture);
        matches.sort_by_key(|found| found.span.start);
        let mut cuts = Vec::new();
        for Match { span, thread, ends } in matches {
            if self.marker.is_some() && !self.is_new_visit(capture, thread, span) {
                continue;
            }
            let last_end = std::mem::replace(&mut self.end, span.end);
            if let Some(thread) = self.thread.replace(thread) {
                cuts.push(Cut { end: if ends { last_end } else { span.start }, thread });
            }
        }
        cuts
    }

    fn new_matches(&mut self, capture: &Capture) -> Vec<Match> {
        let is_named = |name: &str| matches!(&self.on, FrameOn::Call(wanted) if wanted == name);
        // A library's calls are matched by its invocations, and the program's own as they are.
        let own_marker = self.marker.filter(|id| !capture.site_totals[id.index()].is_invoked());
        let is_wanted = |call: &CallEntry| {
            is_named(call.api.name()) || (own_marker.is_some() && call.site() == own_marker)
        };
        self.seen.resize(capture.threads.len(), (0, 0));
        let mut matches = Vec::new();
        for (lane, seen) in capture.threads.iter().zip(&mut self.seen) {
            for call in lane.calls.since(seen.0).iter().filter(|call| is_wanted(call)) {
                matches.push(Match {
                    span: call.span,
                    thread: lane.id,
                    ends: call.api.class() == ApiClass::Wait,
                });
            }
            for invocation in lane.invocations.since(seen.1) {
                let site = capture.site(invocation.site);
                if is_named(&site.function)
                    || self.marker == Some(invocation.site)
                    || matches!(&self.on, FrameOn::Site(wanted) if wanted == site)
                {
                    matches.push(Match { span: invocation.span, thread: lane.id, ends: false });
                }
            }
            *seen = (lane.calls.end(), lane.invocations.end());
        }
        matches
    }

    /// A line that sets three arguments, or uploads a picture row by row, is visited once until the next launch.
    fn is_new_visit(&mut self, capture: &Capture, thread: ThreadId, span: Span) -> bool {
        let Some(last) = self.visits.insert(thread, span.start) else { return true };
        let lane: &ThreadLane = &capture.threads[thread.index()];
        let mut between = lane.slice(Span::new(last, span.start)).1.iter();
        lane.launches == 0 || between.any(|call| capture.kernel_name(call).is_some())
    }
}

/// The first call on the line that has come more than once. At the end, any.
fn marker(capture: &Capture, on: &FrameOn) -> Option<SiteId> {
    let on_line = (0..).map(SiteId).zip(&capture.sites).filter(|(_, site)| on.is_line_of(site));
    let mut ids = on_line.map(|(id, _)| id);
    let repeated = ids.clone().find(|id| capture.site_totals[id.index()].calls > 1);
    repeated.or_else(|| ids.next().filter(|_| capture.closed))
}
