//! `drift`: the same work getting slower.

use itertools::Itertools;

use crate::capture::{Frame, Share, Stats};
use crate::diagnose::study::{Advice, Study};
use crate::diagnose::{Cost, Finding};
use crate::record::Nanos;
use crate::units::duration;

const FEWEST_FRAMES: usize = 40;
/// Frames are sampled down to about this many.
const MOST_FRAMES: usize = 4_000;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let sample = study.steady.iter().step_by((study.steady.len() / MOST_FRAMES) | 1);
    let work = |frame: &Frame| (frame.counts.launches, frame.counts.upload_bytes, frame.counts.builds);
    let commonest = sample.clone().map(work).counts().into_iter().max_by_key(|&(work, count)| (count, work));
    let alike =
        sample.filter(|frame| commonest.is_some_and(|(common, _)| work(frame) == common)).collect_vec();
    if alike.len() < FEWEST_FRAMES {
        return Vec::new();
    }
    let quarters = alike.chunks_exact(alike.len() / 4).take(4).collect_vec();
    let median = |quarter: usize, time: &dyn Fn(&Frame) -> Nanos| {
        Stats::median_of(quarters[quarter].iter().map(|frame| time(frame))).unwrap_or(0)
    };
    let medians = [0, 1, 2, 3].map(|quarter| median(quarter, &Frame::active));
    let (early, late) = (medians[0], medians[3]);
    // Slower by a quarter, never recovering, and beyond what the early frames did now and then.
    let never_recovers = medians.is_sorted_by(|before, after| *after > before - before / 20);
    let early_p95 = Stats::of(quarters[0].iter().map(|frame| frame.active())).map_or(0, |stats| stats.p95);
    if !never_recovers || medians[2] <= early_p95 || late - early < (early / 4).max(study.negligible()) {
        return Vec::new();
    }
    let growth =
        |share: Share| median(3, &|frame| frame.charged(share)) - median(0, &|frame| frame.charged(share));
    let share = Share::ALL
        .into_iter()
        .filter(|&share| share != Share::Idle)
        .max_by_key(|&share| growth(share))
        .unwrap_or(Share::Host);
    let summary = format!(
        "The same work has slowed from {} to {} a frame, mostly in `{}`.",
        duration(early),
        duration(late),
        share.name()
    );
    let evidence = format!(
        "Medians of the four quarters of {} frames with equal launches and uploads: {}.",
        alike.len(),
        medians.map(duration).join(", ")
    );
    let fix = "Look for heat or power throttling, another program on the device, something that grows, or \
               frames with harder content.";
    vec![study.advise(
        study.finding("drift", Cost::AtMost(late - early), &[], summary, evidence),
        Advice::for_all(fix),
    )]
}
