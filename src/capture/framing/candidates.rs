//! Lists what recurs through a run, each narrowed to the first of its kind in a turn of the loop.

use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::anchor::{Anchor, Bursts, Progress, next_kernel};
use super::landmarks::{Key, Landmark};
use crate::capture::Capture;
use crate::record::ThreadId;

/// Smaller transfers are parameters or results, not pictures.
pub const PICTURE_BYTES: u64 = 1_024;
/// Twice is a program that does two things.
pub const FEWEST_TURNS: usize = 3;
/// Each candidate costs a pass over the evidence. Past this many of a class, the commonest are taken.
const MOST_OF_A_CLASS: usize = 24;
/// A picture has at most this many planes or pyramid levels.
const MOST_PARTS: usize = 16;

pub struct Candidate {
    pub anchor: Anchor,
    /// Where it occurs among the landmarks.
    pub positions: Vec<usize>,
    /// The fraction of its turns that launch the commonest kernel, from the same line.
    pub likeness: f64,
    /// What it transfers in all.
    pub volume: u64,
}

impl Candidate {
    pub fn count(&self) -> usize {
        self.positions.len()
    }

    /// What it transfers in a turn.
    pub fn bytes(&self) -> u64 {
        self.volume / self.count() as u64
    }

    /// It moves a picture, whole or in many small pieces.
    pub fn is_picture(&self) -> bool {
        self.anchor.key.bytes() >= PICTURE_BYTES || self.bytes() >= 16 * PICTURE_BYTES
    }
}

pub struct Evidence<'a> {
    pub capture: &'a Capture,
    pub landmarks: &'a [Landmark],
    /// How many launches come before each landmark, and in all. Without launches, every landmark is work.
    pub work: Vec<usize>,
    progress: Vec<u64>,
    /// The threads that launch kernels.
    launchers: FxHashSet<ThreadId>,
}

impl<'a> Evidence<'a> {
    pub fn new(capture: &'a Capture, landmarks: &'a [Landmark]) -> Self {
        let launchers: FxHashSet<_> =
            landmarks.iter().filter(|it| it.key.kernel().is_some()).map(|it| it.thread).collect();
        let mut work = vec![0];
        for landmark in landmarks {
            work.push(
                work[work.len() - 1] + usize::from(launchers.is_empty() || landmark.key.kernel().is_some()),
            );
        }
        let mut counter = Progress::default();
        let progress = landmarks.iter().map(|landmark| counter.step(landmark)).collect();
        Self { capture, landmarks, work, progress, launchers }
    }

    /// In the order of their first occurrence.
    pub fn candidates(&self) -> Vec<Candidate> {
        let all = || 0..self.landmarks.len();
        let (mut found, mut is_taken) = (Vec::new(), vec![false; self.landmarks.len()]);
        let pictures = all().filter(|&at| self.landmarks[at].key.bytes() >= PICTURE_BYTES);
        for (_, positions) in self.commonest(group(pictures, |at| self.landmarks[at].step())) {
            if let Some(candidate) = self.of_any_size(&positions) {
                for &at in &positions {
                    is_taken[at] = true;
                }
                found.push(candidate);
            }
        }
        let by_key = group(all().filter(|&at| !is_taken[at]), |at| self.landmarks[at].key);
        let class = |(key, _): &(Key, _)| (std::mem::discriminant(key), key.bytes() >= PICTURE_BYTES);
        for of_a_class in by_key.into_iter().into_group_map_by(class).into_values() {
            for (key, positions) in self.commonest(of_a_class) {
                found.extend(self.by_line(key, &positions));
            }
        }
        found.sort_by_key(|candidate| candidate.positions[0]);
        found
    }

    /// The groups that recur, as many as can be afforded.
    fn commonest<K>(&self, mut groups: Vec<(K, Vec<usize>)>) -> Vec<(K, Vec<usize>)> {
        groups.retain(|(_, positions)| self.recurs(&self.burst_starts(positions)));
        groups.sort_by_key(|(_, positions)| std::cmp::Reverse(positions.len()));
        groups.truncate(MOST_OF_A_CLASS);
        groups
    }

    /// One line's transfers, if they are pictures of differing sizes. A helper function that sends frames of
    /// one size and now and then something else gives turns that lack the frames' kernels.
    fn of_any_size(&self, positions: &[usize]) -> Option<Candidate> {
        let sizes = group(positions.iter().copied(), |at| self.landmarks[at].key);
        let smallest = sizes.iter().map(|&(key, _)| key).min_by_key(|key| key.bytes())?;
        let of_one_size = sizes.iter().map(|(_, positions)| self.burst_starts(positions).len()).max()?;
        let of_any_size = self.burst_starts(positions).len();
        if of_any_size <= of_one_size {
            return None;
        }
        let site = self.landmarks[positions[0]].site;
        let candidate =
            self.once_per_turn(Anchor { or_larger: true, site, ..Anchor::on(smallest) }, positions);
        (candidate.likeness > 0.99 || 2 * of_one_size <= of_any_size).then_some(candidate)
    }

    /// A candidate for each line that makes this call, or one for all if each turn takes only one of them, as
    /// the branches of an `if` do and loops that follow each other.
    fn by_line(&self, key: Key, positions: &[usize]) -> Vec<Candidate> {
        let lines = group(positions.iter().copied(), |at| self.landmarks[at].site);
        let counts: Vec<_> = lines.iter().map(|(_, positions)| self.burst_starts(positions).len()).collect();
        let (all, most) = (self.burst_starts(positions), counts.iter().copied().max().unwrap_or(0));
        let in_turn = counts.iter().all(|&count| count + 1 >= most || count == 1)
            && all.iter().map(|&at| self.landmarks[at].site).dedup().count() >= most;
        let are_branches = !in_turn
            && self.all_turns_end(&all)
            && !lines.iter().any(|(_, positions)| self.are_mostly_sent_back(positions));
        let each_line = if lines.len() == 1 || are_branches { Vec::new() } else { self.commonest(lines) };
        if each_line.is_empty() {
            return vec![self.once_per_turn(Anchor::on(key), positions)];
        }
        let of_line = |(site, own): (_, Vec<_>)| self.once_per_turn(Anchor { site, ..Anchor::on(key) }, &own);
        each_line.into_iter().map(of_line).collect()
    }

    /// Whether a download or a wait comes between each two positions.
    fn all_turns_end(&self, positions: &[usize]) -> bool {
        positions.windows(2).all(|pair| self.landmarks[pair[0]..pair[1]].iter().any(|it| it.key.closes()))
    }

    /// The first of each run of `positions` that has no work in it.
    fn burst_starts(&self, positions: &[usize]) -> Vec<usize> {
        let mut bursts = Bursts::default();
        let begins = |&at: &usize| bursts.begins_one(self.landmarks[at].thread, self.progress[at]);
        positions.iter().copied().filter(begins).collect()
    }

    /// Whether the positions spread over most of the work.
    fn recurs(&self, positions: &[usize]) -> bool {
        let gaps = || positions.windows(2).map(|pair| self.work[pair[1]] - self.work[pair[0]]);
        let (total, covered) = (self.work[self.landmarks.len()], gaps().sum::<usize>());
        positions.len() >= FEWEST_TURNS
            && gaps().max().is_some_and(|widest| 5 * widest <= 3 * total)
            && 2 * (covered + covered / (positions.len() - 1)) >= total
    }

    /// Narrows what one line does several times in a turn: for several kernels, or for a picture's parts.
    fn once_per_turn(&self, mut anchor: Anchor, all: &[usize]) -> Candidate {
        let volume = all.iter().map(|&at| self.landmarks[at].key.bytes()).fold(0, u64::saturating_add);
        let mut positions = self.burst_starts(all);
        // A thread that only fetches or sends for the others sometimes finds two frames ready at once.
        let serves_others = all.iter().all(|&at| !self.launchers.contains(&self.landmarks[at].thread));
        if serves_others && anchor.key.bytes() > 0 && 3 * positions.len() >= 2 * all.len() {
            (anchor.literal, positions) = (true, all.into());
        }
        if matches!(anchor.key, Key::Upload(_)) {
            let mut by_kernel = group(positions.iter().copied(), |at| next_kernel(&self.landmarks[at..]));
            by_kernel.retain(|(_, positions)| self.recurs(positions));
            if let [(next_kernel @ Some(_), first), others @ ..] = &by_kernel[..]
                && !others.is_empty()
                && others.iter().all(|(_, other)| other.len().abs_diff(first.len()) <= 1)
                && others.iter().all(|(_, other)| take_turns(first, other))
            {
                (anchor.next_kernel, positions) = (*next_kernel, first.clone());
            }
        }
        if let Some(parts) = self.parts(&positions).or_else(|| self.trips(&positions)) {
            let first = if anchor.key.closes() { parts - 1 } else { 0 };
            (anchor.stride, positions) = (parts, positions.into_iter().skip(first).step_by(parts).collect());
        }
        Candidate { likeness: self.likeness(&positions), anchor, positions, volume }
    }

    /// How many transfers make one picture, if their sizes fall from a largest in a fixed cycle, as those of
    /// planes and pyramid levels do.
    fn parts(&self, positions: &[usize]) -> Option<usize> {
        let sizes: Vec<_> = positions.iter().map(|&at| self.landmarks[at].key.bytes()).collect();
        let period = 1 + sizes.iter().skip(1).take(MOST_PARTS).position(|&size| size == sizes[0])?;
        let is_cycle = sizes.iter().zip(&sizes[period..]).all(|(a, b)| a == b);
        let falls = period > 1 && sizes[..period].is_sorted_by(|a, b| a >= b);
        (is_cycle && falls && sizes.len() >= FEWEST_TURNS * period).then_some(period)
    }

    /// How many uploads one picture makes, if all but every nth only send back what has just come down.
    fn trips(&self, positions: &[usize]) -> Option<usize> {
        let fresh: Vec<_> = positions.iter().map(|&at| !self.is_sent_back(at)).collect();
        let period = 1 + fresh.iter().skip(1).position(|&is_fresh| is_fresh)?;
        let is_cycle = fresh.iter().enumerate().all(|(n, &is_fresh)| is_fresh == n.is_multiple_of(period));
        (period > 1 && is_cycle && fresh.len() >= FEWEST_TURNS * period).then_some(period)
    }

    pub fn content(&self, at: usize) -> Option<u32> {
        self.capture.content(self.landmarks[at].call?)
    }

    pub fn are_mostly_sent_back(&self, positions: &[usize]) -> bool {
        2 * positions.iter().filter(|&&at| self.is_sent_back(at)).count() > positions.len()
    }

    /// Whether an upload has the bytes of a download shortly before it.
    fn is_sent_back(&self, at: usize) -> bool {
        const LOOK_BACK: usize = 8;
        let (Key::Upload(bytes), content @ Some(_)) = (self.landmarks[at].key, self.content(at)) else {
            return false;
        };
        (at.saturating_sub(LOOK_BACK)..at).any(|before| {
            self.landmarks[before].key == Key::Download(bytes) && self.content(before) == content
        })
    }

    /// A thread that launches has turns of its own, whatever other threads do meanwhile.
    fn likeness(&self, positions: &[usize]) -> f64 {
        let owner = |landmark: &Landmark| Some(landmark.thread).filter(|it| self.launchers.contains(it));
        let mut open = FxHashMap::<Option<ThreadId>, FxHashSet<_>>::default();
        let (mut turns, mut turns_with) = (0, FxHashMap::<_, usize>::default());
        let mut count = |turn: FxHashSet<_>| {
            turns += 1;
            for step in turn {
                *turns_with.entry(step).or_default() += 1;
            }
        };
        let mut starts = positions.iter().peekable();
        for (at, landmark) in self.landmarks.iter().enumerate() {
            if starts.next_if_eq(&&at).is_some()
                && let Some(ended) = open.insert(owner(landmark), FxHashSet::default())
            {
                count(ended);
            }
            if landmark.key.kernel().is_some() {
                let whose = owner(landmark).filter(|&thread| open.contains_key(&Some(thread)));
                if let Some(turn) = open.get_mut(&whose) {
                    turn.insert(landmark.step());
                }
            }
        }
        open.into_values().filter(|turn| !turn.is_empty()).for_each(count);
        match turns_with.into_values().max() {
            Some(most) => most as f64 / f64::from(turns),
            None => f64::from(self.launchers.is_empty()),
        }
    }
}

/// Whether `second` keeps pace with `first`, rather than having a stretch of the run to itself. Loops in
/// several threads interleave, so they need not alternate strictly.
fn take_turns(first: &[usize], second: &[usize]) -> bool {
    const MOST_THREADS: usize = 16;
    let lag = first.len().min(MOST_THREADS * 4) / 4;
    second.iter().enumerate().all(|(n, at)| first.partition_point(|it| it < at).abs_diff(n + 1) <= lag)
}

/// The positions for each value of `key`, in the order of their first.
fn group<K: Copy + Eq + Hash>(
    positions: impl Iterator<Item = usize>,
    key: impl Fn(usize) -> K,
) -> Vec<(K, Vec<usize>)> {
    let mut groups = FxHashMap::<K, Vec<usize>>::default();
    for at in positions {
        groups.entry(key(at)).or_default().push(at);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, positions)| positions[0]);
    groups
}
