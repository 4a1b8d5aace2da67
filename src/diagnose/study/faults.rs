//! Which commands and calls took the page faults that the threads' counters show, and what those cost.
//!
//! A counter is read about every millisecond while its thread faults, and much can happen in that time. So each
//! kind of work is taken to fault at a rate of its own, and the rates are fitted to all the readings: each
//! reading's faults are shared among the work that it overlaps, by the rates so far, and the shares give the next
//! rates. A thread that calls OpenCL faults in its calls or between them. A thread that neither calls OpenCL nor
//! runs the program's own code is a driver's, and faults in the commands that run meanwhile.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Bill, Piece, StudiedCall, Study, Under};
use crate::capture::Basis;
use crate::capture::host::Used;
use crate::record::{Api, CommandKind, Nanos, Object, ObjectId, SiteId, Span, TextId};
use crate::units;

const FITTING_ROUNDS: usize = 24;
/// Where the readings cannot tell two kinds of work apart, one that has no reason to fault gets this little.
const UNLIKELY: f64 = 0.02;
/// A fault costs what the threads' time in the kernel says, but no less than the launcher measured and no more
/// than this many times that, since they may be in the kernel for other reasons too. Threads that fault at once
/// also wait for each other's locks, so each of those adds one.
const MOST_COST_FACTOR: f64 = 4.0;
/// Fewer faults than this in all are not worth fitting.
const FEWEST: f64 = 64.0;

/// The page faults of one command or call.
#[derive(Clone)]
pub struct Faults<'a> {
    pub seen: StudiedCall<'a>,
    pub count: f64,
    /// As much of its time as they took.
    pub piece: Piece,
    /// The new memory objects that it is the first to use, or to fill.
    pub fresh: SmallVec<[ObjectId; 2]>,
}

/// A command's run or a call.
struct Work<'a> {
    seen: StudiedCall<'a>,
    span: Span,
    fresh: SmallVec<[ObjectId; 2]>,
    /// The host's and the device's memory that it could touch.
    bytes: u64,
}

/// What a group of threads did, and their readings that have faults.
#[derive(Default)]
struct Group<'a> {
    works: Vec<Work<'a>>,
    readings: Vec<(Span, f64)>,
    used: Used,
}

impl<'a> Study<'a> {
    pub(super) fn find_faults(&self) -> Vec<Faults<'a>> {
        let host = &self.capture.host;
        let Some((watch, whole)) = host.watch.as_ref().zip(self.read.spans().reduce(Span::hull)) else {
            return Vec::new();
        };
        let faults: f64 = host.readings_in(whole).map(|usage| usage.faults as f64).sum();
        let Some(least_cost) = watch.fault_cost.filter(|_| faults >= FEWEST).map(f64::from) else {
            return Vec::new();
        };
        let mut all = Vec::new();
        for (caller, group) in self.groups(whole) {
            let counts = group.fit(self.read.time(), caller.is_some());
            let in_kernels = if caller.is_none() { self.threads_in_kernels(&group) } else { 1.0 };
            for (work, count) in group.works.into_iter().zip(counts) {
                let count = count.min(work.bytes as f64 / f64::from(watch.page_bytes.max(1)) * 1.1);
                if count < 1.0 {
                    continue;
                }
                let threads = if work.seen.is(CommandKind::Kernel) { in_kernels } else { 1.0 };
                let most_cost = least_cost * (MOST_COST_FACTOR + threads - 1.0);
                let cost = (group.used.system as f64 / group.used.faults).clamp(least_cost, most_cost);
                let part = count * cost / threads / work.span.duration().max(1) as f64;
                let piece = work.seen.piece(work.span).last_part(part);
                all.push(Faults { seen: work.seen, count, piece, fresh: work.fresh });
            }
        }
        all.sort_by_key(|faults| faults.seen.call.span.start);
        all
    }

    /// How many of the driver's threads work on a kernel at once. One does each transfer.
    fn threads_in_kernels(&self, drivers: &Group) -> f64 {
        let (mut kernels, mut others) = (0.0_f64, 0.0);
        for work in &drivers.works {
            let sum = if work.seen.is(CommandKind::Kernel) { &mut kernels } else { &mut others };
            *sum += work.span.duration() as f64;
        }
        let units = self.device.and_then(|device| device.compute_units).unwrap_or(1).max(1);
        ((drivers.used.cpu as f64 - others) / kernels.max(1.0)).clamp(1.0, units.into())
    }

    /// One for each thread that queues commands, by the system's id, and one for all the drivers' threads.
    fn groups(&self, whole: Span) -> FxHashMap<Option<u64>, Group<'a>> {
        let capture = self.capture;
        let tid = |seen: &StudiedCall| capture.threads[seen.at.thread().index()].info.tid;
        let callers: FxHashSet<_> =
            self.calls.iter().filter(|seen| seen.command.is_some()).map(tid).collect();
        let mut groups = FxHashMap::<_, Group>::default();
        // A reading that begins before the frames holds the faults of warm-up.
        for usage in capture.host.readings_in(whole).filter(|usage| usage.span.start >= whole.start) {
            let caller = Some(u64::from(usage.tid)).filter(|tid| callers.contains(tid));
            if caller.is_some() || !capture.host.has_samples_of(usage.tid.into()) {
                let group = groups.entry(caller).or_default();
                group.used.add(usage.into());
                if usage.faults > 0 {
                    group.readings.push((usage.span, usage.faults as f64));
                }
            }
        }
        groups.retain(|_, group| !group.readings.is_empty());
        let mut unused = FxHashSet::default();
        for &seen in &self.calls {
            let (fresh, bytes) = self.touched_by(&seen, &mut unused);
            if let Some((group, span)) = groups.get_mut(&None).zip(seen.run()) {
                group.works.push(Work { seen, span, fresh: fresh.clone(), bytes });
            }
            if let Some(group) = groups.get_mut(&Some(tid(&seen))) {
                group.works.push(Work { seen, span: seen.call.span, fresh, bytes });
            }
        }
        for group in groups.values_mut() {
            group.works.sort_by_key(|work| work.span.start);
        }
        groups
    }

    /// The fresh memory objects of a call, and all the bytes that it could touch. `unused` follows the calls.
    fn touched_by(
        &self,
        seen: &StudiedCall,
        unused: &mut FxHashSet<ObjectId>,
    ) -> (SmallVec<[ObjectId; 2]>, u64) {
        let size = |id| if let Some(Object::Memory { bytes, .. }) = self.object(id) { bytes } else { 0 };
        let Some(command) = seen.command else {
            let made: SmallVec<_> = seen.call.created().filter(|&id| size(id) > 0).collect();
            unused.extend(made.iter().copied());
            let bytes = made.iter().map(|&id| size(id)).fold(0, u64::saturating_add);
            return (made, bytes);
        };
        let frame_start = self.frames[seen.frame()].calls_span().start;
        let is_new = |id| self.capture.objects.get(id).is_some_and(|it| it.created.start >= frame_start);
        let (mut fresh, mut bytes) = (SmallVec::new(), command.bytes());
        for memory in self.capture.commands.memory(command) {
            let is_filled = memory.written && !seen.is(CommandKind::Kernel) && is_new(memory.object);
            let is_fresh = unused.remove(&memory.object) || is_filled;
            if is_fresh {
                fresh.push(memory.object);
            }
            if is_fresh || seen.is(CommandKind::Kernel) {
                bytes = bytes.saturating_add(size(memory.object));
            }
        }
        (fresh, bytes)
    }
}

impl Group<'_> {
    /// The faults of each work. `time` is that of the frames.
    fn fit(&self, time: Nanos, runs_own_code: bool) -> Vec<f64> {
        // Kind 0 is all the time in which none of the works goes on.
        let mut kinds = FxHashMap::<(Option<SiteId>, Api, Option<TextId>, bool), usize>::default();
        let (mut rates, mut times) = (vec![if runs_own_code { 1.0 } else { UNLIKELY }], vec![0.0]);
        let mut kind_of = Vec::new();
        for Work { seen, span, fresh, .. } in &self.works {
            let kernel = seen.command.and_then(|command| command.kernel_name());
            let kind = *kinds
                .entry((seen.call.site(), seen.call.api, kernel, fresh.is_empty()))
                .or_insert(rates.len());
            if kind == rates.len() {
                let fills_host_memory = seen.is(CommandKind::Read) || seen.is(CommandKind::MapRead);
                rates.push(if fills_host_memory || !fresh.is_empty() { 1.0 } else { UNLIKELY });
                times.push(0.0);
            }
            times[kind] += span.duration() as f64;
            kind_of.push(kind);
        }
        times[0] = (time as f64 - times.iter().sum::<f64>()).max(time as f64 / 100.0);

        let overlaps = self.overlaps(&kind_of);
        let mut faults = vec![0.0; rates.len()];
        for _ in 0..FITTING_ROUNDS {
            faults.fill(0.0);
            for (kinds, &(_, count)) in overlaps.iter().zip(&self.readings) {
                let expected: f64 = kinds.iter().map(|&(kind, time)| rates[kind] * time).sum();
                for &(kind, time) in kinds.iter().filter(|_| expected > 0.0) {
                    faults[kind] += count * rates[kind] * time / expected;
                }
            }
            for (kind, rate) in rates.iter_mut().enumerate() {
                *rate = faults[kind] / times[kind].max(1.0);
            }
        }
        self.works.iter().zip(kind_of).map(|(work, kind)| rates[kind] * work.span.duration() as f64).collect()
    }

    /// For each reading, how long each kind of work went on in it.
    fn overlaps(&self, kind_of: &[usize]) -> Vec<Vec<(usize, f64)>> {
        let mut reach = Nanos::MIN;
        let mut reaches = Vec::new();
        for work in &self.works {
            reach = reach.max(work.span.end);
            reaches.push(reach);
        }
        let mut all = Vec::new();
        for &(reading, _) in &self.readings {
            let first = reaches.partition_point(|&reach| reach <= reading.start);
            let end = self.works.partition_point(|work| work.span.start < reading.end).max(first);
            let (mut times, mut rest) = (FxHashMap::<usize, f64>::default(), reading.duration() as f64);
            for (work, &kind) in self.works[first..end].iter().zip(&kind_of[first..]) {
                let time = work.span.intersect(reading).duration() as f64;
                *times.entry(kind).or_default() += time;
                rest -= time;
            }
            times.insert(0, rest.max(0.0));
            all.push(times.into_iter().collect());
        }
        all
    }
}

impl<'a> Study<'a> {
    /// The faults that are paid for touching these new memory objects.
    fn faults_of(&self, objects: &FxHashSet<ObjectId>) -> Vec<Faults<'a>> {
        let is_theirs = |faults: &&Faults| faults.fresh.iter().any(|id| objects.contains(id));
        self.faults.iter().filter(is_theirs).cloned().collect()
    }

    /// Such as `9000 page faults a frame`.
    pub fn count_of(&self, faults: &[Faults]) -> String {
        let count = self.in_a_frame(faults.iter().map(|faults| faults.count).sum::<f64>() as Nanos);
        let each = if self.basis == Basis::Run { "" } else { " a frame" };
        units::count(count as u64, "page fault") + each
    }

    /// Bills the faults of new memory objects to whatever made those. Returns a sentence on them too, which is
    /// empty if they are not worth one.
    pub fn bill_fresh(&mut self, objects: &FxHashSet<ObjectId>) -> (Bill, String) {
        let faults = self.faults_of(objects);
        // The line that makes an object is to blame, not the one that happens to touch it first.
        let made_at = self.calls.iter().flat_map(|seen| seen.call.created().map(|id| (id, seen.call.site())));
        let made_at: FxHashMap<_, _> = made_at.filter(|(id, _)| objects.contains(id)).collect();
        let size = |&&id: &&ObjectId| {
            if let Some(Object::Memory { bytes, .. }) = self.object(id) { bytes } else { 0 }
        };
        let blamed = faults.iter().map(|faults| {
            let largest = faults.fresh.iter().filter(|id| objects.contains(id)).max_by_key(size);
            Piece { site: largest.and_then(|id| *made_at.get(id)?), ..faults.piece }
        });
        let blamed: Vec<_> = blamed.collect();
        if self.measure(blamed.iter().copied(), Under::Nothing).time < self.negligible() {
            return (Bill::default(), String::new());
        }
        let bill = self.bill(blamed, Under::Nothing);
        let sentence = format!(
            " Touching their fresh memory takes {}, which cost about {}.",
            self.count_of(&faults),
            units::duration(bill.time)
        );
        (bill, sentence)
    }
}
