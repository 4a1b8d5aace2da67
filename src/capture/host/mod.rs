//! What the host's threads did: samples of where they were, what they used, and who else had the cores.

mod gaps;
mod lines;
mod report;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod usage;

use rustc_hash::FxHashMap;

pub use lines::{HostTime, Split, Unplaced, host_time, host_time_beside};
pub use report::HostReport;
pub use report::host_report;
pub use usage::{Crowding, Used};

use super::index::{IntervalIndex, leading};
use crate::record::{HostRecord, Load, Nanos, Place, PlaceId, Sample, Span, Task, Usage, Watch};

/// Places are looked at to this depth, whatever a stream says.
const DEEPEST: usize = 64;

#[derive(Default)]
pub struct Host {
    /// None if nothing was recorded, as by earlier releases and on other systems than Linux.
    pub watch: Option<Watch>,
    tasks: FxHashMap<u32, Task>,
    places: Vec<Place>,
    /// For each thread, in order of time.
    samples: FxHashMap<u32, Vec<Sample>>,
    sample_count: usize,
    usage: IntervalIndex<Usage>,
    loads: IntervalIndex<Load>,
}

impl Host {
    pub(super) fn apply(&mut self, record: HostRecord) {
        match record {
            HostRecord::Watch(watch) => self.watch = Some(watch),
            HostRecord::Task(task) => drop(self.tasks.insert(task.tid, task)),
            HostRecord::Place(place) => self.places.push(place),
            HostRecord::Sample(mut sample) => {
                let earlier = self.samples.entry(sample.tid).or_default();
                // Searches rely on the order, whatever a stream says.
                sample.at = sample.at.max(earlier.last().map_or(0, |last| last.at));
                earlier.push(sample);
                self.sample_count += 1;
            }
            HostRecord::Usage(usage) => self.usage.insert(usage.span, usage),
            HostRecord::Load(load) => self.loads.insert(load.span, load),
        }
    }

    pub fn task(&self, tid: u32) -> Option<&Task> {
        self.tasks.get(&tid)
    }

    pub fn has_samples(&self) -> bool {
        self.sample_count > 0
    }

    pub fn has_samples_of(&self, tid: u64) -> bool {
        u32::try_from(tid).is_ok_and(|tid| self.samples.contains_key(&tid))
    }

    /// The samples of the thread with this id of the system's, during `span`.
    pub fn samples_in(&self, tid: u64, span: Span) -> &[Sample] {
        let Some(all) = u32::try_from(tid).ok().and_then(|tid| self.samples.get(&tid)) else { return &[] };
        let rest = &all[all.partition_point(|sample| sample.at < span.start)..];
        &rest[..leading(rest, |sample| sample.at < span.end)]
    }

    /// The program's own line at or above a place, and the library functions from there down to the place.
    pub fn path(&self, id: PlaceId) -> (&Place, Vec<&str>) {
        let (mut place, mut functions) = (&self.places[id.index()], Vec::new());
        while let Some(parent) = place.parent.filter(|_| functions.len() < DEEPEST) {
            functions.push(place.function.as_str());
            place = &self.places[parent.index()];
        }
        functions.reverse();
        (place, functions)
    }

    /// The library function above a place that the program's own line called, or else that line.
    #[cfg(feature = "gui")]
    pub fn outermost_call(&self, mut id: PlaceId) -> PlaceId {
        let parent_of = |id: PlaceId| self.places[id.index()].parent;
        for _ in 0..DEEPEST {
            match parent_of(id) {
                Some(parent) if parent_of(parent).is_some() => id = parent,
                _ => break,
            }
        }
        id
    }

    /// The memory taken by what [`Host::drop_before`] can drop.
    pub(super) fn bytes(&self) -> usize {
        self.sample_count * size_of::<Sample>() + self.usage.bytes() + self.loads.bytes()
    }

    /// The time that halves what is in memory, if that came at an even rate.
    pub(super) fn middle(&self) -> Option<Nanos> {
        let mut whole = None::<Span>;
        let mut include = |span: Span| whole = Some(whole.map_or(span, |whole| whole.hull(span)));
        for samples in self.samples.values() {
            include(Span::new(samples[0].at, samples[samples.len() - 1].at));
        }
        for load in self.loads.near(Span::ALL) {
            include(load.span);
        }
        for usage in self.usage.near(Span::ALL) {
            include(usage.span);
        }
        whole.map(|whole| whole.start.midpoint(whole.end))
    }

    pub(super) fn drop_before(&mut self, time: Nanos) {
        self.samples.retain(|_, samples| {
            samples.drain(..samples.partition_point(|sample| sample.at < time));
            !samples.is_empty()
        });
        self.sample_count = self.samples.values().map(Vec::len).sum();
        self.usage.drop_before(time);
        self.loads.drop_before(time);
    }
}
