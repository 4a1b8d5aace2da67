//! Waits that are no blocking call: asking for a command's status again and again, or sleeping until its
//! callback has come.

use rustc_hash::FxHashSet;

use super::index::leading;
use super::tail::Tail;
use super::{CallRef, Capture};
use crate::libraries::Library;
use crate::record::{Api, Call, CommandId, Nanos, Producer, Span, State, ThreadId};

/// A thread whose next call comes within this of a command's end, or within a quarter of its silence, was
/// woken by that command's callback.
const WAKING_NS: Nanos = 200_000;

/// Status queries in a row, with no other call of their thread between them.
#[derive(Clone, Copy, Debug)]
pub struct Poll {
    pub first: CallRef,
    /// What the last of them asked about.
    pub command: CommandId,
    pub looks: u64,
    pub span: Span,
    /// When the call before the first returned.
    pub after: Nanos,
}

#[derive(Clone, Copy, Debug)]
pub struct IndirectWait {
    pub span: Span,
    /// None for a wait by callback.
    pub poll: Option<Poll>,
}

#[derive(Default)]
pub struct Watched {
    /// By thread.
    polls: Vec<Tail<Poll>>,
    /// The commands at whose end the program has asked to be called back.
    callbacks: FxHashSet<CommandId>,
}

impl Watched {
    pub fn drop_before(&mut self, time: Nanos, first_kept: CommandId) {
        for polls in &mut self.polls {
            let old = polls.kept().partition_point(|poll| poll.span.end <= time);
            polls.drop_before(polls.start() + old as u64);
        }
        self.callbacks.retain(|&id| id >= first_kept);
    }

    pub fn bytes(&self) -> usize {
        self.polls.iter().map(Tail::bytes).sum::<usize>() + self.callbacks.len() * size_of::<CommandId>()
    }
}

/// Notes a call that has been stored at `at`, if it asks about a command.
pub(super) fn note_watching(capture: &mut Capture, call: &Call, at: CallRef) {
    let (Some(&command), Producer::Tracer) = (call.waits_for.first(), capture.begin.producer) else {
        return;
    };
    if call.api == Api::SetEventCallback {
        // OpenCV's callbacks only free what a launch used.
        if call.site.is_none_or(|site| Library::of(capture.site(site)) != Library::OpenCv) {
            capture.watched.callbacks.insert(command);
        }
    } else if call.api == Api::GetEventInfo {
        let calls = &capture.threads[call.thread.index()].calls;
        let before = at.position().checked_sub(1).and_then(|position| calls.get(position));
        let all = &mut capture.watched.polls;
        all.resize_with(all.len().max(call.thread.index() + 1), Tail::default);
        let polls = &mut all[call.thread.index()];
        match polls.kept_mut().last_mut() {
            Some(poll) if poll.first.position() + poll.looks == at.position() => {
                (poll.command, poll.looks, poll.span.end) = (command, poll.looks + 1, call.span.end);
            }
            _ => {
                let after = before.map_or(call.span.start, |before| before.span.end);
                polls.push(Poll { first: at, command, looks: 1, span: call.span, after });
            }
        }
    }
}

/// A thread's waits that overlap `span`. No two overlap each other, or a call that blocks.
pub fn indirect_waits(capture: &Capture, thread: ThreadId, span: Span) -> Vec<IndirectWait> {
    let mut waits = Vec::new();
    if let Some(polls) = capture.watched.polls.get(thread.index()).map(Tail::kept) {
        let rest = &polls[polls.partition_point(|poll| poll.span.end <= span.start)..];
        for poll in &rest[..leading(rest, |poll| poll.after < span.end)] {
            waits.extend(polling(capture, thread, poll).map(|span| IndirectWait { span, poll: Some(*poll) }));
        }
    }
    if !capture.watched.callbacks.is_empty() {
        // A silence that overlaps `span` may end with a command that runs after it.
        let reach = silence_at(capture, thread, span.end).map_or(span.end, |silence| silence.end);
        let mut awaited: Vec<_> = (capture.commands.runs_near(Span::new(span.start, reach)))
            .filter(|run| capture.watched.callbacks.contains(&run.item))
            .filter_map(|run| awaiting_callback(capture, thread, run.span.end))
            .collect();
        awaited.sort_by_key(|wait| (wait.start, -wait.end));
        awaited.dedup_by_key(|wait| wait.start);
        awaited.retain(|wait| !waits.iter().any(|other| !other.span.intersect(*wait).is_empty()));
        waits.extend(awaited.into_iter().map(|span| IndirectWait { span, poll: None }));
    }
    waits
}

/// Looks in a row are a wait. So is a sleep that ends with a look, be it the only one.
fn polling(capture: &Capture, thread: ThreadId, poll: &Poll) -> Option<Span> {
    let before = Span::new(poll.after, poll.span.start);
    if was_asleep(capture, thread, before) {
        return Some(before.hull(poll.span));
    }
    (poll.looks > 1).then_some(poll.span)
}

/// Whether the host's samples show a thread asleep for most of `span`.
fn was_asleep(capture: &Capture, thread: ThreadId, span: Span) -> bool {
    let samples = capture.host.samples_in(capture.threads[thread.index()].info.tid, span);
    let looks = samples.iter().filter(|sample| sample.state != State::Probed);
    let asleep = looks.clone().filter(|sample| sample.state.is_asleep()).count();
    asleep > 0 && 4 * asleep >= 3 * looks.count()
}

/// The thread's silence until a command ended, if it slept or that is what woke it.
fn awaiting_callback(capture: &Capture, thread: ThreadId, ended: Nanos) -> Option<Span> {
    let silence = silence_at(capture, thread, ended)?;
    let wait = Span::new(silence.start, ended);
    let is_woken = silence.end - ended <= WAKING_NS.max(silence.duration() / 4);
    (is_woken || was_asleep(capture, thread, wait)).then_some(wait)
}

/// From a thread's last call before `time` to its next. None if it is in a call, or has none on one side.
fn silence_at(capture: &Capture, thread: ThreadId, time: Nanos) -> Option<Span> {
    let calls = capture.threads[thread.index()].calls.kept();
    let next = calls.partition_point(|call| call.span.end <= time);
    let silence = Span::new(calls.get(next.checked_sub(1)?)?.span.end, calls.get(next)?.span.start);
    (silence.end >= time).then_some(silence)
}
