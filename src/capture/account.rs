//! Works out one frame: shares by the clock, and counts and busy times by the frame that made the call.

use super::frame::BUSY_SHARES;
use super::shares::{Activity, Ledger};
use super::{CallEntry, Capture, CommandEntry, Counts, Frame, Share, Timing, first_launch, indirect_waits};
use crate::record::{
    Api, ApiClass, CommandKind, DeviceKind, MemoryKind, Missing, Nanos, Object, Span, ThreadId,
};

/// Where a frame lies.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub index: u32,
    pub span: Span,
    pub thread: ThreadId,
    /// When its calls were made.
    pub calls: Span,
}

impl Capture {
    pub(super) fn account(&self, Place { index, span, thread, calls }: Place) -> Frame {
        let mut frame = Frame {
            index,
            span,
            thread,
            warm_up: false,
            disturbed: self.disturbances.disturb(span),
            counts: Counts::default(),
            latency: None,
            blocked: 0,
            timing: Timing::Whole,
            calls,
            charges: self.ledger(span, thread).settle(),
            busy: [Some(0); BUSY_SHARES.len()],
        };
        let (mut work, mut all_timed) = (None::<Span>, true);
        let (mut in_burst, mut between_bursts) = (false, false);
        let (mut counts, mut blocked, mut busy) = (frame.counts, 0, frame.busy);
        let mut add_busy = |share: Share, time: Option<Nanos>| {
            let sum = &mut busy[share as usize];
            *sum = sum.zip(time).map(|(sum, time)| sum.saturating_add(time));
        };
        for (_, call) in self.calls_of(&frame) {
            self.count(call, &mut counts);
            if self.waits_in(call) {
                blocked = call.span.duration().saturating_add(blocked);
            }
            let share = self.call_share(call);
            if BUSY_SHARES.contains(&share) {
                add_busy(share, Some(call.span.duration()));
            }
            let mut end = (share == Share::Kernel).then_some(call.span.end);
            if let Some((command, share)) = self.command_of(call).and_then(|c| Some((c, c.share()?))) {
                add_busy(share, command.run().map(Span::duration));
                match command.stamps() {
                    Err(Missing::BetweenBursts) => between_bursts = true,
                    _ => in_burst = true,
                }
                if command.first_launch {
                    // Without device times, it is unknown whether the driver compiled here.
                    let inferred = call
                        .command()
                        .and_then(|id| first_launch::inferred_compile(self, id))
                        .unwrap_or_default();
                    add_busy(Share::Compile, command.run().map(|_| inferred.duration()));
                }
                end = command.run().map(|run| run.end);
                all_timed &= end.is_some();
            }
            if let Some(end) = end {
                let span = Span::new(call.span.start, end);
                work = Some(work.map_or(span, |work| work.hull(span)));
            }
        }
        let indirect = indirect_waits::indirect_waits(self, thread, calls)
            .into_iter()
            .map(|wait| wait.span.intersect(calls));
        blocked = indirect.map(Span::duration).fold(blocked, Nanos::saturating_add);
        (frame.counts, frame.blocked, frame.busy) = (counts, blocked, busy);
        frame.timing = match (in_burst, between_bursts) {
            (_, false) => Timing::Whole,
            (true, true) => Timing::Part,
            (false, true) => Timing::Skipped,
        };
        frame.latency = work.filter(|_| all_timed).map(Span::duration);
        frame
    }

    /// Everything that went on during `span`, with `thread` as the host.
    pub(super) fn ledger(&self, span: Span, thread: ThreadId) -> Ledger {
        let mut ledger = Ledger::new(span);
        for call in self.threads[thread.index()].slice(span).1 {
            match self.call_share(call) {
                Share::Sync => {}
                share => ledger.add(Activity::Claim(share), call.span),
            }
            if self.waits_in(call) {
                ledger.add(Activity::Waiting, call.span);
            }
            if let Some((share, staging)) = self.staging(call) {
                ledger.add(Activity::Claim(share), staging);
            }
        }
        for wait in indirect_waits::indirect_waits(self, thread, span) {
            ledger.add(Activity::Waiting, wait.span);
        }
        for hashing in self.traced.hashing_in(thread, span) {
            ledger.add(Activity::Claim(Share::Idle), hashing);
        }
        for run in self.commands.runs_near(span) {
            if let Some(share) = self.commands.get(run.item).and_then(CommandEntry::share) {
                ledger.add(Activity::Device(share), run.span);
            }
        }
        for compile in self.compiles.near(span) {
            ledger.add(Activity::Claim(Share::Compile), compile.span);
        }
        for spot in self.waits.blind_spots.near(span) {
            ledger.add(Activity::Blind, spot.span);
        }
        let blind_from = self.unresolved_since().min(self.traced.incomplete_from().unwrap_or(Nanos::MAX));
        ledger.add(Activity::Blind, Span::new(blind_from, span.end));
        ledger
    }

    pub fn command_of(&self, call: &CallEntry) -> Option<&CommandEntry> {
        self.commands.get(call.command()?)
    }

    /// Whether its device is the host's own processor.
    pub fn runs_on_cpu(&self, command: &CommandEntry) -> bool {
        let lane = self.commands.lanes.get(usize::from(command.lane));
        lane.is_some_and(|lane| self.device(lane.device).kind == DeviceKind::Cpu)
    }

    /// The share that a call's own time goes to, unless something with precedence goes on meanwhile.
    pub fn call_share(&self, call: &CallEntry) -> Share {
        let copies_in = |id| {
            self.objects
                .get(id)
                .is_some_and(|entry| matches!(entry.object, Object::Memory { copied_in: true, .. }))
        };
        match call.api.class() {
            _ if call.is_sync() => Share::Sync,
            ApiClass::Build | ApiClass::Binary => Share::Compile,
            ApiClass::Create if call.created().any(copies_in) => Share::Upload,
            ApiClass::Create | ApiClass::Release => Share::Objects,
            ApiClass::Wait | ApiClass::Other => Share::Api,
            ApiClass::Idle => Share::Idle,
            ApiClass::Source => Share::Source,
            ApiClass::Reference => Share::Kernel,
        }
    }

    /// Whether the host waited for the device in this call. Some drivers make a non-blocking transfer of
    /// pageable memory wait too, which shows in its having ended before the call returned.
    pub fn waits_in(&self, call: &CallEntry) -> bool {
        call.is_sync()
            || self.command_of(call).is_some_and(|command| {
                command.is_transfer()
                    && !command.pinned
                    && command.run().is_some_and(|run| run.end <= call.span.end)
            })
    }

    /// The part of a transfer call that comes after the commands before it have ended.
    ///
    /// A CPU device stages nothing: its command is the copy, and the rest of the call is threads waking up.
    pub fn staging(&self, call: &CallEntry) -> Option<(Share, Span)> {
        let command = self.command_of(call).filter(|command| command.is_transfer())?;
        if command.run().is_none() || (command.pinned && !call.is_sync()) || self.runs_on_cpu(command) {
            return None;
        }
        // Unrecorded work may lie before it in its queue.
        if self.traced.incomplete_from().is_some_and(|from| from <= call.span.start) {
            return None;
        }
        let start = self.commands.unblocked_at(command)?.max(call.span.start);
        Some((command.share()?, Span::new(start, call.span.end)))
    }

    /// Like `totals`, for the calls in memory that began during `span`.
    pub fn counts_in(&self, span: Span) -> Counts {
        let (mut counts, calls) =
            (Counts::default(), self.threads.iter().flat_map(|lane| lane.slice(span).1));
        for call in calls.filter(|call| call.span.start >= span.start) {
            self.count(call, &mut counts);
        }
        counts
    }

    pub(super) fn count(&self, call: &CallEntry, counts: &mut Counts) {
        let add = |sum: &mut u64, bytes: u64| *sum = sum.saturating_add(bytes);
        let object = |id| self.objects.get(id).map(|entry| entry.object);
        counts.builds += u64::from(call.api.class() == ApiClass::Build);
        counts.launches += u64::from(call.api == Api::Reference);
        counts.syncs += u64::from(call.is_sync());
        for created in call.created().filter_map(object) {
            match created {
                Object::Kernel { .. } => counts.kernels_created += 1,
                Object::Memory { kind, bytes, copied_in, .. } => {
                    counts.buffers_created += u64::from(kind != MemoryKind::Pipe);
                    add(&mut counts.upload_bytes, if copied_in { bytes } else { 0 });
                }
                _ => {}
            }
        }
        if let Some(Object::Kernel { .. }) = call.destroyed().and_then(object) {
            counts.kernels_released += 1;
        }
        if let Some(command) = self.command_of(call) {
            match command.kind {
                CommandKind::Kernel => counts.launches += 1,
                CommandKind::Write => add(&mut counts.upload_bytes, command.bytes()),
                CommandKind::Read => add(&mut counts.download_bytes, command.bytes()),
                CommandKind::MapRead | CommandKind::MapWrite => {
                    add(&mut counts.mapped_bytes, command.bytes())
                }
                _ => {}
            }
        }
    }
}
