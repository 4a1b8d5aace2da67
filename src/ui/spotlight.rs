//! Calls that stand out on the timeline while all else is dimmed: a search, a histogram's bar, evidence.

use std::ops::Range;
use std::sync::Arc;

use super::format;
use crate::capture::{CallEntry, CallRef, Capture};
use crate::record::{Api, Nanos, SiteId, Span, ThreadId, status_name};

/// Calls that belong together in a table's row.
#[derive(Clone, Debug, PartialEq)]
pub enum Group {
    Kernel(Arc<str>),
    Api(Api),
    Site(SiteId),
}

impl Group {
    pub fn name(&self, capture: &Capture) -> String {
        match self {
            Self::Kernel(name) => name.to_string(),
            Self::Api(api) => api.name().into(),
            Self::Site(id) => capture.site(*id).to_string(),
        }
    }

    /// How long this call took, if it is one of the group: on the device for a kernel, else on the host.
    pub fn time_of(&self, capture: &Capture, call: &CallEntry) -> Option<Nanos> {
        let span = match self {
            Self::Kernel(name) if capture.kernel_name(call) == Some(name) => {
                capture.command_of(call).map_or(Some(call.span), |command| command.run())?
            }
            Self::Api(api) if call.api == *api => call.span,
            Self::Site(id) if call.site() == Some(*id) => call.span,
            _ => return None,
        };
        Some(span.duration())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Spotlight {
    Search(String),
    /// A group's calls within `span`, perhaps only those that took a certain time.
    Occurrences {
        group: Group,
        span: Span,
        times: Option<Range<Nanos>>,
    },
    Evidence {
        title: String,
        calls: Arc<[CallRef]>,
    },
}

impl Spotlight {
    pub fn title(&self, capture: &Capture) -> String {
        match self {
            Self::Search(text) => text.clone(),
            Self::Evidence { title, .. } => title.replace('`', ""),
            Self::Occurrences { group, times: None, .. } => group.name(capture),
            Self::Occurrences { group, times: Some(times), .. } => {
                format!(
                    "{}, {} to {}",
                    group.name(capture),
                    format::time(times.start),
                    format::time(times.end)
                )
            }
        }
    }

    pub fn matches(&self, capture: &Capture) -> Matches {
        let calls_in = |span| capture.threads.iter().flat_map(move |lane| lane.calls_in(span));
        match self {
            Self::Search(text) => {
                let mut search = Search::new(capture, text);
                Matches::of(capture, calls_in(Span::ALL).filter(|(_, call)| search.finds(call)))
            }
            Self::Occurrences { group, span, times } => {
                let fits = |time| times.as_ref().is_none_or(|times| times.contains(&time));
                Matches::of(
                    capture,
                    calls_in(*span).filter(|(_, call)| group.time_of(capture, call).is_some_and(fits)),
                )
            }
            Self::Evidence { calls, .. } => {
                Matches::of(capture, calls.iter().filter_map(|&at| Some((at, capture.call(at)?))))
            }
        }
    }
}

/// Looks for text in the names of calls, kernels, sites and errors, comparing each name only once.
struct Search<'a> {
    capture: &'a Capture,
    wanted: String,
    apis: [Option<bool>; 256],
    sites: Vec<bool>,
    kernels: rustc_hash::FxHashMap<&'a str, bool>,
}

impl<'a> Search<'a> {
    fn new(capture: &'a Capture, text: &str) -> Self {
        let wanted = text.trim().to_lowercase();
        let sites =
            capture.sites.iter().map(|site| site.to_string().to_lowercase().contains(&wanted)).collect();
        Self { capture, wanted, apis: [None; 256], sites, kernels: Default::default() }
    }

    fn finds(&mut self, call: &CallEntry) -> bool {
        let has = |name: &str| name.to_lowercase().contains(&self.wanted);
        *self.apis[call.api as usize].get_or_insert_with(|| has(call.api.name()))
            || call.site().is_some_and(|site| self.sites[site.index()])
            || self
                .capture
                .kernel_name(call)
                .is_some_and(|name| *self.kernels.entry(name).or_insert_with(|| has(name)))
            || (call.status != 0 && has(&status_name(call.status)))
    }
}

/// The calls in the spotlight, sorted so that a fold of any size is tested by one binary search.
pub struct Matches {
    /// Positions, for each thread.
    calls: Vec<Vec<u64>>,
    /// When their commands started and their ids, for each queue lane.
    runs: Vec<Vec<(Nanos, u64)>>,
}

impl Matches {
    fn of<'a>(capture: &Capture, found: impl Iterator<Item = (CallRef, &'a CallEntry)>) -> Self {
        let mut calls = vec![Vec::new(); capture.threads.len()];
        let mut runs = vec![Vec::new(); capture.commands.lanes.len()];
        for (at, call) in found {
            calls[at.thread().index()].push(at.position());
            if let Some((id, command)) = call.command().zip(capture.command_of(call))
                && let Some((lane, run)) = runs.get_mut(usize::from(command.lane)).zip(command.run())
            {
                lane.push((run.start, id.0));
            }
        }
        for lane in &mut calls {
            lane.sort_unstable();
        }
        calls.iter_mut().for_each(Vec::dedup);
        for lane in &mut runs {
            lane.sort_unstable();
        }
        Self { calls, runs }
    }

    pub fn count(&self) -> usize {
        self.calls.iter().map(Vec::len).sum()
    }

    pub fn has_call(&self, thread: ThreadId, first: u64, last: u64) -> bool {
        any_between(self.calls.get(thread.index()), first, last)
    }

    pub fn has_run(&self, lane: usize, first: (Nanos, u64), last: (Nanos, u64)) -> bool {
        any_between(self.runs.get(lane), first, last)
    }

    /// The first match after `from`, or the last before it. Wraps around.
    pub fn next(&self, capture: &Capture, from: (Nanos, u64), forwards: bool) -> Option<CallRef> {
        let nearest = |from: (Nanos, u64)| {
            let candidates = capture.threads.iter().zip(&self.calls).filter_map(|(lane, positions)| {
                let key = |position| {
                    capture.call(CallRef::new(lane.id, position)).map(|call| (call.span.start, position))
                };
                let is_before =
                    |&position: &u64| key(position).is_none_or(|key| key < from || (forwards && key == from));
                let split = positions.partition_point(is_before);
                let position = *positions.get(if forwards { split } else { split.checked_sub(1)? })?;
                Some((key(position)?, CallRef::new(lane.id, position)))
            });
            if forwards {
                candidates.min_by_key(|&(key, _)| key)
            } else {
                candidates.max_by_key(|&(key, _)| key)
            }
        };
        nearest(from)
            .or_else(|| nearest((if forwards { Nanos::MIN } else { Nanos::MAX }, 0)))
            .map(|(_, at)| at)
    }
}

fn any_between<T: Ord + Copy>(sorted: Option<&Vec<T>>, first: T, last: T) -> bool {
    sorted.is_some_and(|sorted| {
        sorted.get(sorted.partition_point(|&item| item < first)).is_some_and(|&item| item <= last)
    })
}
