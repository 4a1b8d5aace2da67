//! Host time by line.
//!
//! How long a thread was outside OpenCL is known exactly from its calls, and so is how that time divides among
//! the kinds of gap between them. Samples only share out each kind's time: first among running, waiting for a
//! core and being asleep, and then among lines. A line that fills a gap alone therefore gets its exact time,
//! however few the samples, and time that no sample saw stays unknown between two known calls.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::gaps::GapKind;
use crate::capture::Capture;
use crate::record::{Nanos, PlaceId, Sample, Site, SiteId, Span, State, ThreadId};

/// Samples speak for at most this many times the time that they stand for.
const MOST_STRETCH: f64 = 2.0;
/// If samples with a place cover this much of a state's time, the others are taken to be like them.
const ENOUGH_PLACED: f64 = 0.9;

/// A time, by what the thread did in it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Split {
    pub cpu: Nanos,
    pub asleep: Nanos,
    /// For a core.
    pub waiting: Nanos,
    /// No sample saw it.
    pub unknown: Nanos,
}

impl Split {
    pub fn total(self) -> Nanos {
        self.cpu.saturating_add(self.asleep).saturating_add(self.waiting).saturating_add(self.unknown)
    }

    fn add(&mut self, state: Option<State>, time: Nanos) {
        let sum = match state {
            None => &mut self.unknown,
            Some(State::Running | State::Probed) => &mut self.cpu,
            Some(State::Waiting) => &mut self.waiting,
            Some(_) => &mut self.asleep,
        };
        *sum = sum.saturating_add(time);
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostLine {
    /// The program's own line and function, and the hottest function at or under it.
    pub site: Site,
    /// The library function that the line called to get there.
    pub called: Option<String>,
    pub time: Split,
    /// What it was mostly asleep for.
    pub asleep_for: Option<State>,
}

impl HostLine {
    /// Such as `numpy.median → numpy.partition`.
    pub fn functions(&self) -> String {
        match &self.called {
            Some(called) if *called != self.site.function => format!("{called} → {}", self.site.function),
            _ => self.site.function.clone(),
        }
    }
}

/// Time whose line is unknown, and the calls that it lies between.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unplaced {
    pub after: Option<SiteId>,
    pub before: Option<SiteId>,
    pub time: Split,
    pub asleep_for: Option<State>,
}

/// Both lists have the most time first, and together they make up `total`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostTime {
    pub lines: Vec<HostLine>,
    pub unplaced: Vec<Unplaced>,
    pub total: Split,
}

impl HostTime {
    /// What the thread was mostly asleep for.
    pub fn asleep_for(&self) -> Option<State> {
        let lines = self.lines.iter().map(|line| (line.asleep_for, line.time.asleep));
        let mut sum = Sum::default();
        for (state, time) in lines.chain(self.unplaced.iter().map(|gap| (gap.asleep_for, gap.time.asleep))) {
            sum.add(state, time);
        }
        sum.asleep_for()
    }
}

/// The weights of the samples in one kind of gap.
#[derive(Default)]
struct Tally {
    time: Nanos,
    weights: FxHashMap<(State, Option<PlaceId>), f64>,
}

impl Tally {
    fn count(&mut self, samples: &[Sample]) {
        for sample in samples {
            *self.weights.entry((sample.state, sample.place)).or_default() += f64::from(sample.weight);
        }
    }

    /// Its time in parts, each with its state and place as far as they are known.
    fn parts(&self, probes_miss_kernel: bool) -> Vec<(Option<State>, Option<PlaceId>, f64)> {
        /// The weight of the looks at the clock that found a state, and the samples that say where it was.
        #[derive(Default)]
        struct Weights {
            seen: f64,
            places: Vec<(Option<PlaceId>, f64)>,
            is_probed: bool,
        }
        let mut states = BTreeMap::<State, Weights>::new();
        let has_looks = self.weights.keys().any(|&(state, _)| state != State::Probed);
        for (&(state, place), &weight) in &self.weights {
            let is_probe = state == State::Probed;
            let weights = states.entry(if is_probe { State::Running } else { state }).or_default();
            weights.is_probed |= is_probe;
            if !is_probe || !has_looks {
                weights.seen += weight;
            }
            if is_probe || place.is_some() {
                weights.places.push((place, weight));
            }
        }
        let (time, seen) = (self.time as f64, states.values().map(|weights| weights.seen).sum::<f64>());
        let scale = if seen > 0.0 { (time / seen).min(MOST_STRETCH) } else { 0.0 };
        let mut parts = vec![(None, None, time - seen * scale)];
        for (state, weights) in states.into_iter().filter(|(_, weights)| weights.seen > 0.0) {
            let covered: f64 = weights.places.iter().map(|(_, weight)| weight).sum();
            // Probes that miss nothing are a fair sample of running time, however the two counts differ.
            let is_fair = weights.is_probed && !probes_miss_kernel;
            let enough = if is_fair { 1.0 / MOST_STRETCH } else { ENOUGH_PLACED };
            let whole = if covered >= weights.seen * enough { covered } else { weights.seen };
            let per_weight = weights.seen * scale / whole;
            parts.push((Some(state), None, (whole - covered) * per_weight));
            for (place, weight) in weights.places {
                parts.push((Some(state), place, weight * per_weight));
            }
        }
        parts
    }
}

/// The parts of one line's time, or of the time without a line in one kind of gap.
#[derive(Default)]
struct Sum<'a> {
    time: Split,
    asleep: BTreeMap<State, Nanos>,
    caller: Option<&'a str>,
    /// The library functions under the line, outermost first, for each part.
    paths: Vec<(Vec<&'a str>, Nanos)>,
}

impl<'a> Sum<'a> {
    fn add(&mut self, state: Option<State>, time: Nanos) {
        self.time.add(state, time);
        if let Some(state) = state.filter(|state| state.is_asleep()) {
            let sum = self.asleep.entry(state).or_default();
            *sum = sum.saturating_add(time);
        }
    }

    fn asleep_for(&self) -> Option<State> {
        self.asleep.iter().max_by_key(|&(_, time)| time).map(|(&state, _)| state)
    }

    /// The function that the line spent most time in, if that is more than it spent in its own code, and then
    /// the callees that hold over half of the line's time.
    fn hot_path(&self) -> Vec<&'a str> {
        let mut hot = Vec::new();
        loop {
            let mut callees = BTreeMap::<Option<&str>, Nanos>::new();
            for (path, time) in self.paths.iter().filter(|(path, _)| path.starts_with(&hot)) {
                let sum = callees.entry(path.get(hot.len()).copied()).or_default();
                *sum = sum.saturating_add(*time);
            }
            match callees.into_iter().max_by_key(|&(_, time)| time) {
                Some((Some(callee), time)) if hot.is_empty() || time > self.time.total() / 2 => {
                    hot.push(callee)
                }
                _ => return hot,
            }
        }
    }
}

/// A line is known by its file and number, and without those by its function.
type LineKey<'a> = (Option<&'a str>, Option<u32>, Option<&'a str>);

fn line_key<'a>(file: &'a Option<String>, line: Option<u32>, function: Option<&'a str>) -> LineKey<'a> {
    (file.as_deref(), line, function.filter(|_| line.is_none()))
}

/// The time outside OpenCL in these stretches of threads, divided by `frames`. The tracer's hashing is left
/// out, as is what has left memory. The cost follows the number of calls and samples in the stretches.
pub fn host_time(capture: &Capture, stretches: &[(ThreadId, Span)], frames: f64) -> HostTime {
    let mut tallies = BTreeMap::<GapKind, Tally>::new();
    for &(thread, span) in stretches {
        let lane = &capture.threads[thread.index()];
        let span = span.intersect(Span::new(capture.detail_from, capture.now));
        let mut samples = capture.host.samples_in(lane.info.tid, span);
        let mut count_gap = |kind, gap: Span| {
            let tally = tallies.entry(kind).or_default();
            tally.time = tally.time.saturating_add(gap.duration());
            let rest = &samples[super::leading(samples, |sample| sample.at < gap.start)..];
            let inside;
            (inside, samples) = rest.split_at(super::leading(rest, |sample| sample.at < gap.end));
            tally.count(inside);
        };
        let mut start = span.start;
        for hashing in capture.traced.hashing_in(thread, span) {
            lane.visit_gaps(Span::new(start, hashing.start), &mut count_gap);
            start = start.max(hashing.end);
        }
        lane.visit_gaps(Span::new(start, span.end), &mut count_gap);
    }
    share_out(capture, tallies, frames)
}

/// Where the other sampled threads were during these stretches, whether or not they call OpenCL, divided
/// by `frames`. The stretches are in order. Time in OpenCL calls is left out.
pub fn host_time_beside(capture: &Capture, stretches: &[(ThreadId, Span)], frames: f64) -> HostTime {
    let Some(whole) = stretches.iter().map(|&(_, span)| span).reduce(Span::hull) else {
        return HostTime::default();
    };
    let lanes: FxHashMap<_, _> = capture.threads.iter().rev().map(|lane| (lane.info.tid, lane)).collect();
    let mut tally = Tally::default();
    for tid in capture.host.samples.keys().map(|&tid| u64::from(tid)) {
        for sample in capture.host.samples_in(tid, whole) {
            let (thread, span) = stretches[stretches.partition_point(|(_, span)| span.end <= sample.at)];
            let instant = Span::new(sample.at, sample.at + 1);
            let is_in_call = lanes.get(&tid).is_some_and(|lane| !lane.slice(instant).1.is_empty());
            if span.start <= sample.at && capture.threads[thread.index()].info.tid != tid && !is_in_call {
                tally.count(&[*sample]);
                tally.time += if sample.state == State::Probed { 0 } else { sample.weight.into() };
            }
        }
    }
    share_out(capture, [(GapKind::Between(None, None), tally)].into(), frames)
}

fn share_out(capture: &Capture, tallies: BTreeMap<GapKind, Tally>, frames: f64) -> HostTime {
    let mut lines = BTreeMap::<LineKey, Sum>::new();
    let mut host = HostTime::default();
    let probes_miss_kernel = capture.host.watch.as_ref().is_some_and(|watch| watch.probes_miss_kernel);
    for (kind, tally) in tallies {
        let (within, after, before) = match kind {
            GapKind::Within(id) => (Some(capture.site(id)), Some(id), Some(id)),
            GapKind::Between(after, before) => (None, after, before),
        };
        let within = within.map(|site| (line_key(&site.file, site.line, site.caller.as_deref()), site));
        let mut unplaced = Sum::default();
        for (state, place, time) in tally.parts(probes_miss_kernel) {
            let time = (time / frames).round() as Nanos;
            if time <= 0 {
                continue;
            }
            host.total.add(state, time);
            let (key, caller, mut path) = match (place.map(|id| capture.host.path(id)), within) {
                (Some((own, path)), _) => {
                    let caller = Some(own.function.as_str());
                    (line_key(&own.file, own.line, caller), caller, path)
                }
                (None, Some((key, site))) if state.is_some() => (key, site.caller.as_deref(), Vec::new()),
                (None, _) => {
                    unplaced.add(state, time);
                    continue;
                }
            };
            // Python's stack does not show native functions, but the tracer knows which was running.
            if let Some((_, site)) = within.filter(|&(of_site, _)| path.is_empty() && of_site == key) {
                path.push(&site.function);
            }
            let sum = lines.entry(key).or_default();
            sum.add(state, time);
            sum.caller = sum.caller.or(caller);
            sum.paths.push((path, time));
        }
        if unplaced.time.total() > 0 {
            let asleep_for = unplaced.asleep_for();
            host.unplaced.push(Unplaced { after, before, time: unplaced.time, asleep_for });
        }
    }
    for ((file, line, _), sum) in lines {
        let hot = sum.hot_path();
        let function = hot.last().copied().or(sum.caller).unwrap_or_default().into();
        host.lines.push(HostLine {
            site: Site { function, caller: sum.caller.map(Into::into), file: file.map(Into::into), line },
            called: hot.first().map(|&called| called.into()),
            time: sum.time,
            asleep_for: sum.asleep_for(),
        });
    }
    host.lines.sort_by_key(|line| Reverse(line.time.total()));
    host.unplaced.sort_by_key(|gap| Reverse(gap.time.total()));
    host
}
