//! Picks the anchor that a program's frames are cut on.
//!
//! A candidate must recur through most of the run, with like work between its occurrences. Of those, the
//! upload of a whole picture is best, because inner loops and every-nth-frame work leave it alone. Next comes
//! the download of one, and then the outermost thing that repeats.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::anchor::{Anchor, Progress, next_kernel};
use super::landmarks::{Key, Landmark};

/// Smaller transfers are parameters or results, not pictures.
const PICTURE_BYTES: u64 = 1_024;
/// Transfers this many times smaller than the largest can still be the frame, as YUV is beside floats.
const SIZE_RATIO: u64 = 16;
const LONGEST_LEAD: usize = 16;

struct Candidate {
    anchor: Anchor,
    /// Where it occurs among the landmarks.
    positions: Vec<usize>,
}

struct Evidence<'a> {
    landmarks: &'a [Landmark],
    /// How many launches come before each landmark, and in all. Without launches, every landmark is work.
    work: Vec<usize>,
}

pub fn choose(landmarks: &[Landmark]) -> Option<Anchor> {
    let evidence = Evidence::new(landmarks);
    let candidates = evidence.candidates();
    let best = evidence.picture(&candidates).or_else(|| evidence.outermost(&candidates))?;
    Some(Anchor { lead: evidence.lead(best), ..best.anchor.clone() })
}

impl<'a> Evidence<'a> {
    fn new(landmarks: &'a [Landmark]) -> Self {
        let launches = next_kernel(landmarks).is_some();
        let mut work = vec![0];
        for landmark in landmarks {
            work.push(work[work.len() - 1] + usize::from(!launches || landmark.key.kernel().is_some()));
        }
        Self { landmarks, work }
    }

    /// In the order of their first occurrence.
    fn candidates(&self) -> Vec<Candidate> {
        let (mut progress, mut last) = (Progress::default(), FxHashMap::default());
        let occurrences = (0..self.landmarks.len()).filter(|&at| {
            let key = self.landmarks[at].key;
            let now = progress.step(key);
            last.insert(key, now) != Some(now)
        });
        group(occurrences, |at| self.landmarks[at].key)
            .into_iter()
            .filter(|(_, positions)| self.recurs(positions))
            .map(|(key, positions)| self.once_per_frame(Candidate { anchor: Anchor::on(key), positions }))
            .collect()
    }

    /// Whether the positions spread over most of the work.
    fn recurs(&self, positions: &[usize]) -> bool {
        let gaps = || positions.windows(2).map(|pair| self.work[pair[1]] - self.work[pair[0]]);
        let (total, covered) = (self.work[self.landmarks.len()], gaps().sum::<usize>());
        gaps().max().is_some_and(|widest| {
            5 * widest <= 3 * total && 5 * (covered + covered / (positions.len() - 1)) >= 3 * total
        })
    }

    /// Narrows a candidate that comes several times in a frame, from different lines or for different
    /// kernels.
    fn once_per_frame(&self, candidate: Candidate) -> Candidate {
        let Candidate { anchor, positions } = &candidate;
        let mut by_site = group(positions.iter().copied(), |at| self.landmarks[at].site);
        by_site.retain(|(_, positions)| self.recurs(positions));
        if let [(Some(site), first), others @ ..] = &by_site[..]
            && !others.is_empty()
            && others.iter().all(|(_, other)| other.len() <= first.len() + 1)
        {
            return Candidate {
                anchor: Anchor { site: Some(*site), ..anchor.clone() },
                positions: first.clone(),
            };
        }
        if matches!(anchor.key, Key::Upload(_)) && next_kernel(self.landmarks).is_some() {
            let mut by_kernel = group(positions.iter().copied(), |at| next_kernel(&self.landmarks[at..]));
            by_kernel.retain(|(_, positions)| self.recurs(positions));
            if let [(next_kernel @ Some(_), first), others @ ..] = &by_kernel[..]
                && !others.is_empty()
                && others.iter().all(|(_, other)| other.len().abs_diff(first.len()) <= 1)
            {
                let anchor = Anchor { next_kernel: *next_kernel, ..anchor.clone() };
                return Candidate { anchor, positions: first.clone() };
            }
        }
        candidate
    }

    /// The fraction of the stretches between occurrences that launch the commonest kernel.
    fn likeness(&self, candidate: &Candidate) -> f64 {
        let mut stretches_with = FxHashMap::default();
        for (n, pair) in candidate.positions.windows(2).enumerate() {
            for name in self.landmarks[pair[0]..pair[1]].iter().filter_map(|landmark| landmark.key.kernel()) {
                let (count, latest) = stretches_with.entry(name).or_insert((1, n));
                *count += usize::from(std::mem::replace(latest, n) != n);
            }
        }
        let most = stretches_with.values().map(|&(count, _)| count).max();
        most.map_or(1.0, |most| most as f64 / (candidate.positions.len() - 1) as f64)
    }

    /// The first upload of about the largest size, or else the largest download.
    fn picture<'c>(&self, candidates: &'c [Candidate]) -> Option<&'c Candidate> {
        let bytes = |candidate: &Candidate| match candidate.anchor.key {
            Key::Upload(bytes) | Key::Download(bytes) => bytes,
            _ => 0,
        };
        let least = PICTURE_BYTES.max(candidates.iter().map(bytes).max()? / SIZE_RATIO);
        let pictures = candidates.iter().filter(|it| bytes(it) >= least && self.likeness(it) > 0.5);
        pictures.clone().find(|it| !it.anchor.key.closes()).or_else(|| pictures.max_by_key(|it| bytes(it)))
    }

    /// What repeats least often, unless that is work which is done at every nth wait.
    fn outermost<'c>(&self, candidates: &'c [Candidate]) -> Option<&'c Candidate> {
        let mut rarest_first: Vec<_> = candidates.iter().collect();
        rarest_first.sort_by_key(|candidate| candidate.positions.len());
        // What comes before the first launch does not end frames.
        rarest_first.retain(|it| !it.anchor.key.closes() || self.work[it.positions[0]] > 0);
        let closer =
            rarest_first.iter().copied().find(|it| it.anchor.key.closes() && self.likeness(it) >= 0.9);
        let opener =
            rarest_first.iter().copied().find(|it| !it.anchor.key.closes() && self.likeness(it) > 0.5);
        let (Some(opener), Some(closer)) = (opener, closer) else { return opener.or(closer) };
        let waits_before = |at: usize| closer.positions.partition_point(|&wait| wait < at);
        let mut waits = opener.positions.windows(2).map(|pair| waits_before(pair[1]) - waits_before(pair[0]));
        let first = waits.next();
        let is_inner_loop =
            closer.positions.len() >= 2 * opener.positions.len() && waits.any(|count| Some(count) != first);
        Some(if is_inner_loop { opener } else { closer })
    }

    /// What comes before each of the first occurrences, the very first included, and so belongs to their
    /// frames.
    fn lead(&self, candidate: &Candidate) -> Vec<Key> {
        let before = |at: usize| self.landmarks[..at].iter().rev().map(|landmark| landmark.key);
        let mut lead: Vec<_> = before(candidate.positions[0]).take(LONGEST_LEAD).collect();
        for &at in candidate.positions.iter().skip(1).take(2) {
            let shared =
                before(at).zip(&lead).take_while(|(key, led)| key == *led && *key != candidate.anchor.key);
            lead.truncate(shared.count());
        }
        lead.truncate(lead.iter().rposition(|key| !key.closes()).map_or(0, |last| last + 1));
        lead
    }
}

/// The positions for each value of `key`, in the order of their first.
fn group<K: Copy + Eq + Hash>(
    positions: impl Iterator<Item = usize>,
    key: impl Fn(usize) -> K,
) -> Vec<(K, Vec<usize>)> {
    let mut groups = FxHashMap::<K, Vec<usize>>::default();
    positions.for_each(|at| groups.entry(key(at)).or_default().push(at));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, positions)| positions[0]);
    groups
}
