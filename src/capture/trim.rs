//! Holds a live recording to a memory budget. Totals stay exact, and the capture file keeps everything.

use super::{CallRef, Capture};
use crate::record::{CommandId, Nanos};

impl Capture {
    /// The memory taken by calls, commands and objects.
    pub fn detail_bytes(&self) -> usize {
        self.threads.iter().map(|lane| lane.calls.bytes() + lane.invocations.bytes()).sum::<usize>()
            + self.framing.landmarks.list.bytes()
            + self.commands.bytes()
            + self.objects.bytes()
            + self.compiles.bytes()
            + self.waits.blind_spots.bytes()
            + self.contents.len() * size_of::<(CallRef, u32)>()
    }

    /// If the detail exceeds `budget_bytes`, drops about the older half of it. Frames keep their numbers.
    pub fn trim_detail(&mut self, budget_bytes: usize) {
        if self.detail_bytes() <= budget_bytes {
            return;
        }
        let fullest = self.threads.iter().map(|lane| lane.calls.kept()).max_by_key(|calls| calls.len());
        let by_calls = fullest.and_then(|calls| Some((calls.len(), calls.get(calls.len() / 2)?.span.start)));
        let by_invocations = self.threads.iter().map(|lane| lane.invocations.kept());
        let by_invocations =
            by_invocations.filter_map(|all| Some((all.len(), all.get(all.len() / 2)?.span.start)));
        let Some((_, middle)) = by_invocations.chain(by_calls).max() else { return };
        // Cut between frames, so that each is either whole or gone. A frame that fills the budget is cut too.
        let ended = self.frames().partition_point(|frame| frame.span.end <= middle);
        let boundary = self.frames()[..ended].last().map(|frame| frame.span.end);
        self.drop_detail_before(boundary.filter(|&end| end > self.detail_from).unwrap_or(middle));
    }

    /// If there are more than `most` frames, drops the older half of them.
    pub fn trim_frames(&mut self, most: usize) {
        if self.frames().len() > most {
            self.frames.keep_last(most.div_ceil(2).max(1));
        }
    }

    fn drop_detail_before(&mut self, time: Nanos) {
        let is_old = |at| self.call(at).is_none_or(|call| call.span.end <= time);
        let old = self.commands.entries.kept().iter().take_while(|command| is_old(command.call)).count();
        let first_kept = CommandId(self.commands.entries.start() + old as u64);
        self.commands.drop_before(first_kept.0, time);
        for lane in &mut self.threads {
            let old = lane.calls.kept().partition_point(|call| call.span.end <= time);
            lane.calls.drop_before(lane.calls.start() + old as u64);
            let old = lane.invocations.kept().partition_point(|invocation| invocation.span.end <= time);
            lane.invocations.drop_before(lane.invocations.start() + old as u64);
        }
        self.framing.landmarks.drop_before(time);
        self.objects.drop_before(time);
        self.compiles.drop_before(time);
        self.waits.drop_before(time, first_kept);
        self.contents.retain(|at, _| at.position() >= self.threads[at.thread().index()].calls.start());
        self.first_launches.forget(first_kept, |program| self.objects.get(program).is_some());
        self.detail_from = time;
    }
}
