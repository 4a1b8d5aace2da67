//! `leak`: objects that are made again and again, and neither used later nor released.
//!
//! It applies when buffers, kernels, queues or contexts from every quarter of the run outlive it, unused. A pool
//! that fills early and a cache of programs do not count. Events are not tracked. Billed: the page faults of their
//! fresh memory.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::capture::{Basis, Frame, ObjectEntry};
use crate::diagnose::study::{Advice, Draft, StudiedCall, Study};
use crate::diagnose::{Cost, Finding, Precedence, Role, Severity};
use crate::libraries::Topic;
use crate::record::{MemoryKind, Nanos, Object, ObjectId, Span, TextId};
use crate::units;

/// Libraries release objects from a callback some time after their commands have ended.
const GRACE_NS: Nanos = 250_000_000;
const FEWEST_FRAMES: usize = 4;
/// In a run, one line must leave this many behind.
const FEWEST_IN_A_RUN: usize = 24;

/// An object that was kept, and the call that made it.
#[derive(Clone, Copy)]
struct Kept<'a> {
    seen: StudiedCall<'a>,
    entry: &'a ObjectEntry,
}

pub fn check(study: &mut Study) -> Vec<Finding> {
    let (kept, over) = match study.basis {
        _ if study.steady.is_empty() => return Vec::new(),
        Basis::Frames => in_frames(study),
        Basis::Run => (in_a_run(study), 1),
    };
    kept.into_iter().map(|(noun, kept)| describe(study, noun, &kept, over)).collect()
}

/// The objects of each kind that pass `is_kept` and are no part of a cache.
fn by_noun<'a>(study: &Study<'a>, is_kept: impl Fn(&Kept) -> bool) -> Vec<(&'static str, Vec<Kept<'a>>)> {
    let firsts = first_kernel_objects(study);
    let mut all = Vec::new();
    for &seen in &study.calls {
        for (id, entry) in seen.call.created().filter_map(|id| Some((id, study.capture.objects.get(id)?))) {
            let is_cached = identity(entry).is_some_and(|kernel| firsts.get(&kernel) == Some(&id));
            let kept = Kept { seen, entry };
            all.extend(noun(entry.object).filter(|_| !is_cached && is_kept(&kept)).map(|noun| (noun, kept)));
        }
    }
    all.into_iter().into_group_map().into_iter().sorted_by_key(|(noun, _)| *noun).collect()
}

/// A kernel object's program and name.
fn identity(entry: &ObjectEntry) -> Option<(ObjectId, TextId)> {
    if let Object::Kernel { program, name, .. } = entry.object { Some((program, name)) } else { None }
}

/// A library that keeps each program that it builds keeps one kernel object with it. Whether the builds were
/// needed is for the rebuild rules to say.
fn first_kernel_objects(study: &Study) -> FxHashMap<(ObjectId, TextId), ObjectId> {
    study.capture.objects.iter().rev().filter_map(|(id, entry)| Some((identity(entry)?, id))).collect()
}

/// What leaks, and how many frames could be judged.
fn in_frames<'a>(study: &Study<'a>) -> (Vec<(&'static str, Vec<Kept<'a>>)>, usize) {
    let capture = study.capture;
    let Some(last) = study.steady.last() else { return (Vec::new(), 0) };
    let finish = |frame: &Frame| frame.span.end.max(frame.calls_span().start + frame.latency.unwrap_or(0));
    let deadline = |frame: usize| finish(study.frames[frame]) + GRACE_NS;
    // OpenCV lets go of a launch's kernel object and buffers together, in a callback. One that came as late
    // as the last frame may leave its buffers to a clean-up that the program never gets to.
    let is_late = |seen: &&StudiedCall| {
        let mut made = seen.call.created().filter_map(|id| capture.objects.get(id));
        deadline(seen.frame()) > last.span.end
            && made.any(|it| {
                matches!(it.object, Object::Kernel { .. }) && it.destroyed_at >= Some(last.span.start)
            })
    };
    let prompt = study.calls.iter().find(is_late).map_or(study.frames.len(), StudiedCall::frame);
    // While the program runs, its latest frames cannot be judged yet.
    let judged =
        (0..prompt).take_while(|&frame| capture.end.is_some() || deadline(frame) < capture.now).count();
    let mut kinds = by_noun(study, |&Kept { seen, entry }| {
        // What is used after the loop was kept on purpose.
        let is_collected = entry.last_used >= last.calls_span().end;
        let outlives = |at| at > deadline(seen.frame()).min(finish(last)) && at >= last.span.start;
        seen.frame() < judged && !is_collected && entry.destroyed_at.is_none_or(outlives)
    });
    // A pool fills in the first frames, and the last frames' objects may be in use. A leak is everywhere.
    kinds.retain(|(_, kept)| {
        judged >= FEWEST_FRAMES
            && kept.iter().map(|it| it.seen.frame() * 4 / judged).unique().count() == 4
            && kept.len() * 10 >= judged
    });
    (kinds, judged)
}

/// What one line makes all through the launches, uses at once, and never releases.
fn in_a_run<'a>(study: &Study<'a>) -> Vec<(&'static str, Vec<Kept<'a>>)> {
    let launches = study.calls.iter().filter(|seen| seen.command.is_some_and(|it| it.kernel().is_some()));
    let starts = launches.map(|seen| seen.call.span.start).collect_vec();
    let quarter =
        |time: Nanos| (starts.partition_point(|&start| start < time) * 4 / starts.len().max(1)).min(3);
    let mut kinds = by_noun(study, |Kept { entry, .. }| {
        let used = Span::new(entry.created.start, entry.last_used);
        entry.destroyed_at.is_none() && (used.is_empty() || quarter(used.end) <= quarter(used.start) + 1)
    });
    for (_, kept) in &mut kinds {
        let mut lines = kept.iter().copied().into_group_map_by(|it| it.seen.call.site());
        lines.retain(|_, kept| {
            kept.len() >= FEWEST_IN_A_RUN
                && kept.iter().map(|it| quarter(it.entry.created.start)).unique().count() == 4
        });
        kept.retain(|it| lines.contains_key(&it.seen.call.site()));
    }
    kinds.retain(|(_, kept)| !kept.is_empty() && study.capture.end.is_some());
    kinds
}

/// Programs are left to the rebuild rules: keeping each one that is built is what a cache does.
fn noun(object: Object) -> Option<&'static str> {
    match object {
        Object::Context { .. } => Some("context"),
        Object::Queue { .. } => Some("queue"),
        Object::Kernel { .. } => Some("kernel object"),
        Object::Memory { .. } => Some("buffer"),
        Object::Program { .. } | Object::Unknown => None,
    }
}

fn describe(study: &mut Study, noun: &str, kept: &[Kept], frames: usize) -> Finding {
    let size = |kept: &Kept| match kept.entry.object {
        Object::Memory { kind, bytes, .. } if kind != MemoryKind::View => bytes,
        _ => 0,
    };
    let bytes = kept.iter().map(size).fold(0, u64::saturating_add) / frames as u64;
    let (when, each) = match study.basis {
        Basis::Frames => ("frame after frame", " a frame"),
        Basis::Run => ("all through the run", " in all"),
    };
    let growth = if bytes > 0 { format!(", by {}{each}", units::bytes(bytes)) } else { String::new() };
    let objects = units::count(kept.len() as u64, noun);
    let is_freed_in_the_end = kept.iter().all(|kept| kept.entry.destroyed_at.is_some());
    let (faults, sentence) =
        study.bill_fresh(&kept.iter().flat_map(|kept| kept.seen.call.created()).collect());
    let finding = study.finding(Draft {
        rule: "leak",
        title: format!("The program keeps more and more {}", units::plural(noun)),
        role: Role::Fault,
        cost: if faults.time > 0 { Cost::Estimated(faults.time) } else { Cost::Unknown },
        bill: Some(&faults),
        calls: &kept.iter().map(|kept| kept.seen).collect_vec(),
        summary: format!("The number of live {noun}s rises {when}{growth}."),
        evidence: match (study.basis, is_freed_in_the_end) {
            (Basis::Run, _) => format!("{objects} were never released."),
            (_, false) => {
                format!("{objects} from {} outlived the last frame.", units::count(frames as u64, "frame"))
            }
            (_, true) => {
                format!("{objects} were released only at the end, and no work after the loop used them.")
            }
        } + &sentence,
    });
    let severity = if is_freed_in_the_end { Severity::Note } else { Severity::Problem };
    let advice = Advice { subject: noun, ..Topic::Leak.into() };
    study.advise(Finding { severity, precedence: Precedence::Leak, ..finding }, advice)
}
