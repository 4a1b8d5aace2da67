//! The row that shows where samples found a thread between its calls.

use super::blocks::{Block, Lens, Subject};
use crate::capture::{Capture, Share, ThreadLane};
use crate::record::{Nanos, PlaceId, Sample, Site, Span, State, ThreadId};

/// A look that found a thread running gives way to a probe among this many neighbours on each side.
const NEIGHBOURS: usize = 2;

impl Lens<'_> {
    /// Each sample reaches halfway to its neighbours, but not into a call. Like neighbours make one block.
    /// Where there are more samples than cells, one in each cell stands for the rest.
    pub fn host(&self, thread: ThreadId) -> Vec<Block> {
        let lane = &self.capture.threads[thread.index()];
        let margin = self.view.duration().max(20_000_000) / 2;
        let around = Span::new(self.view.start - margin, self.view.end.saturating_add(margin));
        let samples = pick(self.capture.host.samples_in(lane.info.tid, around), self.cell);
        let mut blocks = Vec::<Block>::new();
        for (index, sample) in samples.iter().enumerate() {
            let reach = Nanos::from(sample.weight).max(self.cell * 2);
            let before =
                index.checked_sub(1).map_or(Nanos::MIN, |before| samples[before].at.midpoint(sample.at));
            let after = samples.get(index + 1).map_or(Nanos::MAX, |after| after.at.midpoint(sample.at));
            let span = Span::new(before.max(sample.at - reach), after.min(sample.at + reach));
            let Some(span) = Self::outside_calls(lane, sample.at, span) else { continue };
            let state = if sample.state == State::Probed { State::Running } else { sample.state };
            let place = sample.place.map(|id| self.capture.host.outermost_call(id));
            let subject = Subject::Host { place, state };
            match blocks.last_mut() {
                Some(last) if last.subject == subject && last.span.end >= span.start => {
                    last.span.end = span.end
                }
                _ => {
                    let share = if state.is_asleep() { Share::Idle } else { Share::Host };
                    blocks.push(Block { span, share, subject, lit: self.matches.is_none() });
                }
            }
        }
        blocks.retain(|block| !block.span.intersect(self.view).is_empty());
        blocks
    }

    /// The part of `span` around `at` that is in no call.
    fn outside_calls(lane: &ThreadLane, at: Nanos, span: Span) -> Option<Span> {
        let calls = lane.slice(span).1;
        let (earlier, later) = calls.split_at(calls.partition_point(|call| call.span.start <= at));
        let start = earlier.last().map_or(span.start, |call| call.span.end);
        let end = later.first().map_or(span.end, |call| call.span.start);
        (start <= at).then_some(Span::new(start, end))
    }
}

/// At most one sample for each cell, without the looks that say less than a probe beside them.
fn pick(mut samples: &[Sample], cell: Nanos) -> Vec<Sample> {
    let (all, cell, mut picked) = (samples, cell.max(1), Vec::new());
    while let Some(first) = samples.first() {
        let index = all.len() - samples.len();
        let near = &all[index.saturating_sub(NEIGHBOURS)..all.len().min(index + NEIGHBOURS + 1)];
        let is_bare = first.state == State::Running && first.place.is_none();
        if is_bare && near.iter().any(|sample| sample.state == State::Probed) {
            samples = &samples[1..];
            continue;
        }
        picked.push(*first);
        let cell_end = (first.at.div_euclid(cell) + 1) * cell;
        samples = &samples[samples.partition_point(|sample| sample.at < cell_end)..];
    }
    picked
}

/// Such as `app.c:12 · usleep`, or only the state if the line is unknown.
pub fn name(capture: &Capture, place: Option<PlaceId>, state: State) -> String {
    let Some(id) = place else {
        return match state {
            State::Running | State::Probed => "running".into(),
            State::Waiting => "no core".into(),
            _ => "asleep".into(),
        };
    };
    let (own, functions) = capture.host.path(id);
    let function = functions.first().copied().unwrap_or(&own.function);
    let place = Site { file: own.file.clone(), line: own.line, ..Site::default() }.place();
    if place.is_empty() { function.into() } else { format!("{place} · {function}") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capture::testing::{Script, US};

    #[test]
    fn samples_make_blocks_between_calls_and_no_more_than_there_are_cells() {
        let mut script = Script::trace();
        let (work, nap) = (script.line(10, &[]), script.line(11, &["usleep", "nanosleep"]));
        script.finish((4_200, 8_000));
        script.samples((0, 8_000), State::Running, Some(work));
        script.samples((8_000, 12_000), State::Sleeping, Some(nap));
        for at in (20_000..1_000_000).step_by(2_000) {
            script.samples((at, at + 1_000), State::Running, Some(work));
            script.samples((at + 1_000, at + 2_000), State::Sleeping, Some(nap));
        }
        let (thread, capture) = (script.thread, script.capture());

        let lens = Lens { capture: &capture, view: Span::new(0, 11_000 * US), cell: 10 * US, matches: None };
        let [running, asleep] = lens.host(thread)[..] else { panic!("{:?}", lens.host(thread)) };
        assert_eq!((running.span.end, asleep.span.start), (4_000 * US, 8_000 * US));
        let Subject::Host { place, state } = asleep.subject else { panic!() };
        assert_eq!(name(&capture, place, state), "app.c:11 · usleep");

        let whole = Lens { view: Span::new(0, 1_000_000 * US), cell: 25_000 * US, ..lens };
        assert!((1..=40).contains(&whole.host(thread).len()));
    }
}
