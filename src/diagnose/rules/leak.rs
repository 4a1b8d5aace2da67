//! `leak`: objects that steady frames make and never release.

use itertools::Itertools;

use crate::diagnose::study::{Advice, Seen, Study};
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::{MemoryKind, Nanos, Object};
use crate::units;

/// Libraries release objects from a callback some time after their commands have ended.
const GRACE_NS: Nanos = 250_000_000;
const FEWEST_FRAMES: usize = 4;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let Some(last) = study.steady.last() else { return Vec::new() };
    let deadline = |frame: usize| {
        let frame = &study.frames[frame];
        frame.span.end.max(frame.calls_span().start + frame.latency.unwrap_or(0)) + GRACE_NS
    };
    // OpenCV lets go of a launch's kernel object and buffers together, in a callback. One that came as late
    // as the last frame may leave its buffers to a clean-up that the program never gets to.
    let is_late = |seen: &&Seen| {
        let mut made = seen.call.created().filter_map(|id| capture.objects.get(id));
        deadline(seen.frame) > last.span.end
            && made.any(|entry| {
                matches!(entry.object, Object::Kernel { .. }) && entry.destroyed_at >= Some(last.span.start)
            })
    };
    let prompt = study.calls.iter().find(is_late).map_or(study.frames.len(), |seen| seen.frame);
    // While the program runs, its latest frames cannot be judged yet.
    let judged =
        (0..prompt).take_while(|&frame| capture.end.is_some() || deadline(frame) < capture.now).count();
    let kept = study.calls.iter().filter(|seen| seen.frame < judged).flat_map(|seen| {
        let entries = seen.call.created().filter_map(|id| capture.objects.get(id));
        let kept = entries.filter(|entry| {
            entry.destroyed_at.is_none_or(|at| at > deadline(seen.frame) && at >= last.span.start)
        });
        kept.filter_map(|entry| Some((noun(entry.object)?, (*seen, entry.object))))
    });
    let kinds = kept.into_group_map().into_iter().sorted_by_key(|(noun, _)| *noun);
    // A pool fills in the first frames, and the last frames' objects may be in use. A leak is everywhere.
    let throughout = |kept: &[(Seen, Object)]| {
        judged >= FEWEST_FRAMES
            && kept.iter().map(|(seen, _)| seen.frame * 4 / judged).unique().count() == 4
            && kept.len() * 10 >= judged
    };
    kinds
        .filter(|(_, kept)| throughout(kept))
        .map(|(noun, kept)| describe(study, noun, &kept, judged))
        .collect()
}

/// Programs are left to the rebuild rules: keeping each one that is built is what a cache does.
fn noun(object: Object) -> Option<&'static str> {
    match object {
        Object::Unknown => None,
        Object::Context { .. } => Some("context"),
        Object::Queue { .. } => Some("queue"),
        Object::Kernel { .. } => Some("kernel object"),
        Object::Memory { .. } => Some("buffer"),
        Object::Program { .. } => None,
    }
}

fn describe(study: &Study, noun: &str, kept: &[(Seen, Object)], frames: usize) -> Finding {
    let size = |(_, object): &(Seen, Object)| match *object {
        Object::Memory { kind, bytes, .. } if kind != MemoryKind::View => bytes,
        _ => 0,
    };
    let bytes = kept.iter().map(size).fold(0, u64::saturating_add);
    let growth = if bytes > 0 {
        format!(", by {} a frame", units::bytes(bytes / frames as u64))
    } else {
        String::new()
    };
    let summary = format!("The number of live {noun}s rises frame after frame{growth}.");
    let evidence = format!(
        "{} from {} outlived the last frame.",
        units::count(kept.len() as u64, noun),
        units::count(frames as u64, "frame")
    );
    let advice = Advice {
        switches: "",
        opencl: &format!("Release each {noun} when its frame is done with it, or make it once and reuse it."),
        opencv: "Something keeps each frame's UMats alive, such as a list that grows. Drop them, or keep \
                 .get() copies instead.",
    };
    let calls = kept.iter().map(|(seen, _)| *seen).collect_vec();
    study.advise(
        Finding {
            severity: Severity::Problem,
            ..study.finding("leak", Cost::Unknown, &calls, summary, evidence)
        },
        advice,
    )
}
