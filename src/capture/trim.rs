//! Holds a live recording to a memory budget. Totals stay exact, and the capture file keeps everything.

use rustc_hash::FxHashSet;

use super::framing::KindsOfFrames;
use super::{CallRef, Capture, CommandEntry, SetUpStep, kernels, set_up};
use crate::capture::framing::kinds;

use crate::record::{CommandId, Nanos, Object, Producer, Span};

/// What is kept of the calls that have left memory, besides their frames.
#[derive(Default)]
pub(super) struct Retired {
    pub kernels: kernels::Tallies,
    pub kinds: KindsOfFrames,
    pub set_up: Vec<SetUpStep>,
}

impl Capture {
    /// The memory taken by calls, commands, objects and samples.
    pub fn detail_bytes(&self) -> usize {
        self.threads.iter().map(|lane| lane.calls.bytes() + lane.invocations.bytes()).sum::<usize>()
            + self.landmarks.list.bytes()
            + self.busy_threads.bytes()
            + self.watched.bytes()
            + self.commands.bytes()
            + self.objects.bytes()
            + self.host.bytes()
            + self.compiles.bytes()
            + self.traced.hashing.bytes()
            + self.waits.blind_spots.bytes()
            + self.contents.len() * size_of::<(CallRef, u32)>()
    }

    /// If the detail exceeds `budget_bytes`, drops about the older half of it. Frames keep their numbers.
    ///
    /// Program sources get an eighth as much again, for programs that generate new ones as they go.
    pub fn trim_detail(&mut self, budget_bytes: usize) {
        if self.texts.source_bytes > budget_bytes / 8 {
            self.drop_old_sources();
        }
        if self.detail_bytes() <= budget_bytes {
            return;
        }
        self.framing.review_frames_soon();
        self.refresh();
        let fullest = self.threads.iter().map(|lane| lane.calls.kept()).max_by_key(|calls| calls.len());
        let by_calls = fullest.and_then(|calls| Some((calls.len(), calls.get(calls.len() / 2)?.span.start)));
        let by_invocations = self.threads.iter().map(|lane| lane.invocations.kept());
        let by_invocations =
            by_invocations.filter_map(|all| Some((all.len(), all.get(all.len() / 2)?.span.start)));
        let mut middle = by_invocations.chain(by_calls).max().map(|(_, middle)| middle);
        if self.host.bytes() > self.detail_bytes() / 2 {
            middle = self.host.middle();
        }
        let Some(middle) = middle else { return };
        // Cut between frames, so that each is either whole or gone. A frame that fills the budget is cut too.
        let ended = self.frames().partition_point(|frame| frame.span.end <= middle);
        let boundary = self.frames()[..ended].last().map(|frame| frame.span.end);
        self.drop_detail_before(boundary.filter(|&end| end > self.detail_from).unwrap_or(middle));
    }

    /// If there are more than `most` frames, drops the older half of them.
    pub fn trim_frames(&mut self, most: usize) {
        if self.frames().len() > most {
            self.frames.keep_last(most.div_ceil(2).max(1));
            let first = self.frames().first().map_or(0, |frame| frame.index);
            self.retired.kinds.retain(|_, frames| {
                frames.retain(|&index| index >= first);
                !frames.is_empty()
            });
        }
    }

    fn drop_old_sources(&mut self) {
        let living = self.objects.iter().filter(|(_, entry)| entry.destroyed_at.is_none());
        // A kernel keeps its program in use after the program's own release.
        let programs = living.filter_map(|(_, entry)| match entry.object {
            Object::Kernel { program, .. } => self.objects.get(program),
            _ => Some(entry),
        });
        let in_use: FxHashSet<_> = programs
            .filter_map(|entry| if let Object::Program { source, .. } = entry.object { source } else { None })
            .collect();
        self.texts.drop_old_sources(|id| in_use.contains(&id));
    }

    fn retire_before(&mut self, time: Nanos) {
        let mut retired = std::mem::take(&mut self.retired);
        let calls = self.threads.iter().flat_map(|lane| lane.slice(Span::new(0, time + 1)).1);
        kernels::tally_launches(self, &mut retired.kernels, calls.filter(|call| call.span.end <= time));
        kernels::round(&mut retired.kernels);
        kinds::sort_into_kinds(self, &mut retired.kinds, time);
        if self.detail_from == 0 {
            let steady_from = self.steady_frames().next().map_or(time, |frame| frame.calls.start);
            retired.set_up = set_up::set_up_in(self, Span::new(0, steady_from.min(time)));
        }
        self.retired = retired;
        self.carry_until(time);
    }

    fn drop_detail_before(&mut self, time: Nanos) {
        self.retire_before(time);
        // A traced program can be any distance ahead of its device, whose work still has to be accounted.
        let is_traced = self.begin.producer == Producer::Tracer;
        let is_old = |command: &&CommandEntry| {
            self.call(command.call).is_none_or(|call| call.span.end <= time)
                && command.run().is_none_or(|run| run.end <= time || !is_traced)
        };
        let old = self.commands.entries.kept().iter().take_while(is_old).count();
        let first_kept = CommandId(self.commands.entries.start() + old as u64);
        self.commands.drop_before(first_kept.0, time);
        for lane in &mut self.threads {
            let old = lane.calls.kept().partition_point(|call| call.span.end <= time);
            lane.calls.drop_before(lane.calls.start() + old as u64);
            let old = lane.invocations.kept().partition_point(|invocation| invocation.span.end <= time);
            lane.invocations.drop_before(lane.invocations.start() + old as u64);
        }
        self.landmarks.drop_before(time);
        self.busy_threads.drop_before(time);
        self.objects.drop_before(time);
        self.host.drop_before(time);
        self.compiles.drop_before(time);
        self.disturbances.drop_before(time);
        self.waits.drop_before(time, first_kept);
        self.watched.drop_before(time, first_kept);
        self.contents.retain(|at, _| at.position() >= self.threads[at.thread().index()].calls.start());
        self.traced.full_hashes.retain(|at, _| self.contents.contains_key(at));
        self.traced.hashing.drop_before(time);
        self.first_launches.forget(first_kept, |program| self.objects.get(program).is_some());
        self.detail_from = time;
    }
}

#[cfg(test)]
mod tests {
    use crate::capture::testing::Script;
    use crate::record::{Api, Effect, Object, ProgramOrigin};

    #[test]
    fn sources_that_keep_coming_leave_memory_unless_their_program_lives() {
        let mut script = Script::trace();
        let sources = [0, 1, 2, 3].map(|n| {
            let source = script.encoder.text(&n.to_string().repeat(100_000));
            let program = Object::Program { origin: ProgramOrigin::Source, source: Some(source), digest: n };
            let id = script.create(Api::CreateProgramWithSource, (0, 0), program);
            let effect = if n == 0 { Effect::None } else { Effect::Destroys };
            script.call(Api::ReleaseProgram, (0, 0), |call| (call.object, call.effect) = (Some(id), effect));
            source
        });
        let mut capture = script.capture();
        capture.trim_detail(8 * 300_000);
        assert_eq!(sources.map(|id| capture.text(id).contains("left memory")), [false, true, false, false]);
    }
}
