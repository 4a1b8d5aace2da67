//! The calls with which a program gets ready to work.

use super::{CallEntry, CallRef, Capture, Share, first_launch};
use crate::record::{Api, Object, SiteId, Span};

/// A first launch whose call takes this long before the command is queued is loading something.
const LOADING_NS: i64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetUpKind {
    Builds,
    FirstLaunches,
    Contexts,
    Drivers,
    Buffers,
}

impl SetUpKind {
    pub const ALL: [Self; 5] =
        [Self::Builds, Self::FirstLaunches, Self::Contexts, Self::Drivers, Self::Buffers];
}

#[derive(Clone, Copy, Debug)]
pub struct SetUpStep {
    pub kind: SetUpKind,
    pub span: Span,
    pub call: CallRef,
    pub site: Option<SiteId>,
}

/// The steps whose calls began during `span`. Those at the start of a run never leave memory.
pub fn set_up_in(capture: &Capture, span: Span) -> Vec<SetUpStep> {
    let is_within = |start| (span.start..span.end).contains(&start);
    let mut steps: Vec<_> =
        capture.retired.set_up.iter().filter(|it| is_within(it.span.start)).copied().collect();
    for (at, call) in capture.threads_during(span).flat_map(|lane| lane.calls_in(span)) {
        if is_within(call.span.start) {
            steps.extend(set_up_steps(capture, at, call));
        }
    }
    steps
}

fn set_up_steps(capture: &Capture, at: CallRef, call: &CallEntry) -> impl Iterator<Item = SetUpStep> + use<> {
    let object = call.object().and_then(|id| capture.objects.get(id)).map(|entry| entry.object);
    let first_launch = capture.command_of(call).filter(|command| command.first_launch);
    let own = match (capture.call_share(call), object) {
        (Share::Compile, _) | (Share::Objects, Some(Object::Program { .. } | Object::Kernel { .. })) => {
            Some((SetUpKind::Builds, call.span))
        }
        (Share::Objects, Some(Object::Memory { .. })) => Some((SetUpKind::Buffers, call.span)),
        (Share::Objects, _) => Some((SetUpKind::Contexts, call.span)),
        _ if is_query_for_devices(call.api) => Some((SetUpKind::Drivers, call.span)),
        _ => first_launch
            .and_then(|command| Some(Span::new(call.span.start, command.stamps().ok()?.queued)))
            .filter(|loading| loading.duration() >= LOADING_NS)
            .map(|loading| (SetUpKind::FirstLaunches, loading)),
    };
    let compiling = call.command().and_then(|id| first_launch::inferred_compile(capture, id));
    let site = call.site();
    let parts = own.into_iter().chain(compiling.map(|span| (SetUpKind::FirstLaunches, span)));
    parts.map(move |(kind, span)| SetUpStep { kind, span, call: at, site })
}

fn is_query_for_devices(api: Api) -> bool {
    matches!(api, Api::GetPlatformIDs | Api::GetPlatformInfo | Api::GetDeviceIDs | Api::GetDeviceInfo)
}
