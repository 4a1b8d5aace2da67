//! Two tests that a loop must pass before its turns are called frames.

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::{Evidence, PICTURE_BYTES};
use super::landmarks::{Key, Landmark};
use crate::capture::CommandEntry;
use crate::record::{MemoryUse, Nanos, Object, ObjectId};

/// The flow of data is followed through this many turns, from the middle of the run.
const TURNS_FOLLOWED: usize = 8;
/// A loop that lasts this many times as long as the work outside it is the run, however light its kernels.
const DURATION_RATIO: Nanos = 10;
/// This much of the first launch of a loop's own kernel may be the driver loading it, and is no work outside the loop.
const FIRST_LAUNCH_NS: Nanos = 20_000_000;

impl Evidence<'_> {
    /// Whether most of the device's work is done by kernels that come in turn after turn.
    ///
    /// Without device times, launches are counted instead.
    pub fn explains_most_work(&self, positions: &[usize]) -> bool {
        let run = |landmark: &Landmark| Some(landmark.command(self.capture)?.run()?.duration());
        let launches = || self.landmarks.iter().enumerate().filter(|(_, it)| it.key.kernel().is_some());
        let is_timed = 2 * launches().filter(|(_, it)| run(it).is_some()).count() > launches().count();
        let weight = |landmark: &Landmark| if is_timed { run(landmark).unwrap_or(0) } else { 1 };

        // Turn 0 is what comes before the first position, and the last turn what follows the last.
        let turn_of = |at: usize| positions.partition_point(|&start| start <= at);
        let mut turns_with = FxHashMap::<Key, (usize, usize)>::default();
        for (at, launch) in launches() {
            let (first, last) = turns_with.entry(launch.key).or_insert((turn_of(at), 0));
            *last = turn_of(at).max(*first);
        }
        let (mut turns, mut total) = (vec![0; positions.len() + 1], 0);
        for (at, launch) in launches() {
            let ((first, last), mut weight) = (turns_with[&launch.key], weight(launch));
            if first != last {
                if is_timed
                    && launch.command(self.capture).is_some_and(|it| it.first_launch)
                    && turn_of(at) <= 1
                {
                    weight = (weight - FIRST_LAUNCH_NS).max(0);
                }
                turns[turn_of(at)] = weight.saturating_add(turns[turn_of(at)]);
            }
            total = weight.saturating_add(total);
        }
        // The turns at either end hold whatever comes before and after the loop too.
        let inner = &turns[2..positions.len()];
        let heaviest = inner.iter().copied().max().unwrap_or(0);
        let ends = [turns[0].saturating_add(turns[1]), turns[positions.len()]].map(|work| work.min(heaviest));
        let inside = inner.iter().chain(&ends).copied().fold(0, Nanos::saturating_add);
        let lasts = self.landmarks[positions[positions.len() - 1]].opens - self.landmarks[positions[1]].opens;
        inside >= total - inside || (is_timed && lasts / DURATION_RATIO >= total - inside)
    }

    /// Whether each turn goes on with the picture that the turn before left on the device.
    ///
    /// A loop that makes a new picture in each turn and never looks at a result is a chain of library calls,
    /// whose calls are worth comparing. It is left as frames.
    pub fn are_passes(&self, positions: &[usize]) -> bool {
        let followed = &positions[(positions.len() - 1) / 2 - 1..];
        let followed = &followed[..followed.len().min(TURNS_FOLLOWED + 1)];
        let mut written_before = FxHashSet::default();
        let (mut carried, mut makes_pictures) = (0, true);
        for pair in followed.windows(2) {
            let (turn, mut written) = (&self.landmarks[pair[0]..pair[1]], FxHashSet::default());
            let mut goes_on = false;
            for command in
                turn.iter().filter(|it| it.key.kernel().is_some()).filter_map(|it| it.command(self.capture))
            {
                let (inputs, outputs) = self.pictures_of(command);
                goes_on |= inputs.iter().any(|id| !written.contains(id) && written_before.contains(id));
                written.extend(outputs);
            }
            let is_new = |&id: &ObjectId| {
                self.capture
                    .objects
                    .get(id)
                    .is_some_and(|it| it.created.end > self.landmarks[followed[0]].opens)
            };
            makes_pictures &= pair[0] == followed[0] || written.iter().any(is_new);
            carried += usize::from(goes_on);
            written_before = written;
        }
        let range = &self.landmarks[followed[0]..followed[followed.len() - 1]];
        let looks_at_results = range.iter().any(|it| matches!(it.key, Key::Download(_)));
        carried + 2 >= followed.len() && (looks_at_results || !makes_pictures)
    }

    /// The pictures that a launch reads, and those that it writes.
    ///
    /// Where no argument is known to be read-only, the first is taken for the input, as is the custom.
    fn pictures_of(&self, launch: &CommandEntry) -> (Vec<ObjectId>, Vec<ObjectId>) {
        let is_picture = |used: &MemoryUse| {
            let object = self.capture.objects.get(used.object).map(|entry| entry.object);
            matches!(object, Some(Object::Memory { bytes: PICTURE_BYTES.., .. }))
        };
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for used in self.capture.commands.memory(launch).filter(is_picture) {
            if used.written { &mut outputs } else { &mut inputs }.push(used.object);
        }
        match outputs[..] {
            [only] if inputs.is_empty() => inputs.push(only),
            [_, ..] if inputs.is_empty() => inputs.push(outputs.remove(0)),
            _ => {}
        }
        (inputs, outputs)
    }
}
