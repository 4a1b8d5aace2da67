//! Picks the anchor that a program's frames are cut on.
//!
//! A frame is one picture's way through the program. So the best evidence is a call that reads a video, then
//! the transfer of a picture, and only then the outermost thing that repeats. Whatever wins must explain most
//! of the device's work, and must not be a solver's passes over one picture.

use itertools::Itertools;

use super::anchor::Anchor;
use super::candidates::{Candidate, Evidence, FEWEST_TURNS};
use super::landmarks::{Key, Landmark};
use crate::capture::Capture;
use crate::libraries::{self, InputKind};

/// Transfers this many times smaller than the largest can still be the frame, as YUV is beside floats.
const SIZE_RATIO: u64 = 16;
/// A transfer this large is a frame whatever else is sent. Smaller ones may be patches of one.
const WHOLE_PICTURE_BYTES: u64 = 64 << 10;
/// A picture that is made on the device is the frame if this many come back for each upload.
const DOWNLOADS_PER_UPLOAD: usize = 10;
/// Turns are alike if more than this part of them launch the same kernel from the same line.
const LEAST_LIKENESS: f64 = 0.6;
const LONGEST_LEAD: usize = 16;

/// Why a run that repeats something has no frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objection {
    /// Each turn works on the result of the turn before, and no picture comes or goes.
    Passes,
    /// Most of the device's work lies outside the loop.
    MinorLoop,
}

#[derive(Default)]
pub struct Choice {
    pub anchor: Option<Anchor>,
    pub objection: Option<Objection>,
    /// Another cut that is plausible: what it is cut on, and where that occurs.
    pub rival: Option<Candidate>,
}

pub fn choose(capture: &Capture, landmarks: &[Landmark]) -> Choice {
    let evidence = Evidence::new(capture, landmarks);
    let mut candidates = evidence.candidates();
    evidence.drop_set_up_of_processes(&mut candidates);
    log::debug!("choosing frames from {} launches, transfers and waits", landmarks.len());
    for (number, candidate) in candidates.iter().enumerate() {
        log_candidate(capture, landmarks, number, candidate);
    }
    let is_alike = |at: &usize| candidates[*at].likeness > LEAST_LIKENESS;
    let pictures: Vec<_> =
        (0..candidates.len()).filter(is_alike).filter(|&at| candidates[at].is_picture()).collect();
    let inputs: Vec<_> = (0..candidates.len())
        .filter(is_alike)
        .filter(|&at| candidates[at].anchor.key == Key::Input)
        .collect();

    let picture = evidence.picture(&candidates, &pictures);
    let of_pictures = evidence.input(&candidates, &inputs, picture).or(picture);
    let Some(best) = of_pictures.or_else(|| evidence.outermost(&candidates)) else {
        log::debug!("nothing recurs with like kernels in between");
        return Choice::default();
    };
    let kind = match of_pictures {
        Some(_) if picture == of_pictures => "the transfer of a picture",
        Some(_) => "the read of a video",
        None => "the outermost thing that repeats",
    };
    log::debug!("candidate {best} is the best, as {kind}");
    let objection = if of_pictures.is_none() && evidence.are_passes(&candidates[best].positions) {
        Some(Objection::Passes)
    } else {
        (!evidence.explains_most_work(&candidates[best].positions)).then_some(Objection::MinorLoop)
    };
    if let Some(objection) = objection {
        log::debug!("it is turned down: {objection:?}");
        return Choice {
            anchor: None,
            objection: Some(objection),
            rival: Some(candidates.swap_remove(best)),
        };
    }
    let anchor = Anchor { lead: evidence.lead(&candidates[best]), ..candidates[best].anchor.clone() };
    let is_rival = |&at: &usize| {
        let counts = [candidates[at].count(), candidates[best].count()];
        // The downloads of a frame's steps or planes only repeat what its uploads have been narrowed from.
        let is_narrowed = anchor.stride > 1 || anchor.next_kernel.is_some();
        2 * counts[0].max(counts[1]) >= 3 * counts[0].min(counts[1])
            && !(is_narrowed && candidates[at].anchor.key.closes())
            && (candidates[at].anchor.key == Key::Input
                || candidates[at].bytes() >= WHOLE_PICTURE_BYTES.min(candidates[best].bytes().max(1)))
    };
    let rival = inputs
        .into_iter()
        .chain(pictures)
        .filter(is_rival)
        .min_by_key(|&at| candidates[at].anchor.key.closes());
    Choice { anchor: Some(anchor), objection: None, rival: rival.map(|at| candidates.swap_remove(at)) }
}

fn log_candidate(capture: &Capture, landmarks: &[Landmark], number: usize, candidate: &Candidate) {
    log::debug!(
        "candidate {number}: {} at {}, {} times, {:.0}% of them alike",
        match candidate.anchor.key {
            Key::Launch(name) => format!("Launch({})", capture.text(name)),
            key => format!("{key:?}"),
        },
        landmarks[candidate.positions[0]]
            .site
            .map_or("an unknown place".into(), |site| capture.site(site).short()),
        candidate.count(),
        100.0 * candidate.likeness,
    );
}

impl Evidence<'_> {
    /// Where processes run loops of their own, what each does once is its set-up.
    fn drop_set_up_of_processes(&self, candidates: &mut Vec<Candidate>) {
        let turns_per_process = |candidate: &Candidate| {
            let process = |&at: &usize| self.capture.threads[self.landmarks[at].thread.index()].info.pid;
            candidate.count() / candidate.positions.iter().map(process).unique().count()
        };
        let has_loop = |it: &Candidate| it.is_picture() && it.likeness > LEAST_LIKENESS;
        if candidates.iter().any(|it| has_loop(it) && turns_per_process(it) >= FEWEST_TURNS) {
            candidates.retain(|candidate| turns_per_process(candidate) > 1);
        }
    }

    /// A read of a video on the thread that does the work. A read of a file may fetch a mask or a background
    /// instead, so it must agree with the pictures that go to the device, unless those are patches.
    fn input(&self, all: &[Candidate], inputs: &[usize], picture: Option<usize>) -> Option<usize> {
        inputs.iter().copied().find(|&at| {
            let (input, first) = (&all[at], &self.landmarks[all[at].positions[0]]);
            let turn = &self.landmarks[input.positions[0] + 1..];
            let does_the_work = turn.iter().any(|it| it.thread == first.thread && it.key != Key::Input);
            let has_no_work = self.landmarks.iter().all(|it| it.key == Key::Input);
            let is_video = first.site.and_then(|id| libraries::input_kind(self.capture.site(id)))
                == Some(InputKind::Video);
            let agrees = picture.map(|at| &all[at]).is_none_or(|picture| {
                picture.count().abs_diff(input.count()) <= 1 || picture.bytes() < WHOLE_PICTURE_BYTES
            });
            (does_the_work || has_no_work) && (is_video || agrees)
        })
    }

    /// The upload that comes in each frame, or else the download.
    fn picture(&self, all: &[Candidate], pictures: &[usize]) -> Option<usize> {
        let (downloads, uploads): (Vec<_>, Vec<_>) =
            pictures.iter().partition(|&&at| all[at].anchor.key.closes());
        let upload = self.commonest_whole(all, &uploads);
        // Of those that come equally often, the last ends the frame.
        let download = self.commonest_whole(all, &downloads.into_iter().rev().collect_vec());
        let (Some(upload), Some(download)) = (upload, download) else { return upload.or(download) };
        let is_made_on_device = all[download].count() >= DOWNLOADS_PER_UPLOAD * all[upload].count()
            && all[download].bytes() >= all[upload].bytes() / 2;
        Some(if is_made_on_device { download } else { upload })
    }

    /// The commonest transfer that is not a part of a rarer one. Of those that come equally often, the first.
    fn commonest_whole(&self, all: &[Candidate], among: &[usize]) -> Option<usize> {
        let is_part = |&inner: &usize| {
            let is_rarer = |outer: &Candidate| outer.count() + 1 < all[inner].count();
            among.iter().any(|&outer| is_rarer(&all[outer]) && self.is_inside(&all[inner], &all[outer]))
        };
        let wholes = among.iter().copied().filter(|at| !is_part(at)).collect_vec();
        let most = wholes.iter().map(|&at| all[at].count()).max()?;
        let commonest = wholes.into_iter().filter(|&at| all[at].count() + 1 >= most).collect_vec();
        let largest = commonest.iter().map(|&at| all[at].bytes()).max()?;
        commonest.into_iter().find(|&at| all[at].bytes() >= largest / SIZE_RATIO)
    }

    /// Whether the commoner of two transfers is an inner loop of the rarer one's frames. If not, the rarer one
    /// is a background, a table or a key frame.
    fn is_inside(&self, inner: &Candidate, outer: &Candidate) -> bool {
        let is_constant = |candidate: &Candidate| {
            let contents = candidate.positions.iter().map(|&at| self.content(at));
            contents.clone().all(|content| content.is_some()) && contents.dedup().count() == 1
        };
        if self.are_mostly_sent_back(&inner.positions) || (is_constant(inner) && !is_constant(outer)) {
            return !inner.anchor.key.closes() || inner.bytes() < outer.bytes();
        }
        let has_own_launch = |&at: &usize| {
            let next = inner.positions.get(inner.positions.partition_point(|&other| other < at));
            next.is_none_or(|&next| self.work[next] > self.work[at])
        };
        let is_worked_on = outer.positions.iter().all(has_own_launch);
        let is_small = inner.bytes() < outer.bytes() / SIZE_RATIO
            && inner.volume / 2 < outer.volume
            && (is_worked_on || inner.bytes() < WHOLE_PICTURE_BYTES);
        let are_its_parts = is_worked_on
            && (outer.positions[0] < inner.positions[0] || inner.anchor.key.closes())
            && inner.bytes() <= outer.bytes() / 2
            && inner.volume <= outer.volume;
        is_small || are_its_parts
    }

    /// What repeats least often, unless that is work which is done at every nth wait.
    fn outermost(&self, all: &[Candidate]) -> Option<usize> {
        // Two threads that each do something twice are no loop.
        let is_loop = |&at: &usize| {
            let turns = all[at].positions.iter().counts_by(|&position| self.landmarks[position].thread);
            turns.len() >= FEWEST_TURNS || turns.values().any(|&turns| turns >= FEWEST_TURNS)
        };
        let rarest_first = (0..all.len()).filter(is_loop).sorted_by_key(|&at| all[at].count()).collect_vec();
        // What comes before the first launch does not end frames.
        let closer = rarest_first.iter().copied().find(|&at| {
            all[at].anchor.key.closes() && self.work[all[at].positions[0]] > 0 && all[at].likeness >= 0.9
        });
        let opener = rarest_first.iter().copied().find(|&at| {
            !all[at].anchor.key.closes()
                && all[at].anchor.key != Key::Input
                && all[at].likeness > LEAST_LIKENESS
        });
        let (Some(opener), Some(closer)) = (opener, closer) else { return opener.or(closer) };
        let waits_before = |at: &usize| all[closer].positions.partition_point(|wait| wait < at);
        let mut waits = all[opener].positions.iter().map(waits_before).tuple_windows().map(|(a, b)| b - a);
        let is_inner_loop = all[closer].count() >= 2 * all[opener].count() && !waits.all_equal();
        Some(if is_inner_loop { opener } else { closer })
    }

    /// What comes before each of the first occurrences, the very first included, and so belongs to their
    /// frames.
    fn lead(&self, candidate: &Candidate) -> Vec<Key> {
        let before = |at: usize| self.landmarks[..at].iter().rev();
        let mut lead: Vec<_> = before(candidate.positions[0]).take(LONGEST_LEAD).map(|it| it.key).collect();
        for &at in candidate.positions.iter().skip(1).take(2) {
            let shared =
                before(at).zip(&lead).take_while(|(it, led)| it.key == **led && !candidate.anchor.fits(it));
            lead.truncate(shared.count());
        }
        lead.truncate(lead.iter().rposition(|key| !key.closes()).map_or(0, |last| last + 1));
        lead
    }
}
