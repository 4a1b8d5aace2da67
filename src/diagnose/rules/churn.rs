//! `context-churn`, `kernel-churn` and `buffer-churn`: objects that frame after frame makes again.
//!
//! Billed: creation, release, and the time that the first use spends before its command is queued. Buffers and
//! images also carry the page faults of their fresh memory.

use rustc_hash::FxHashSet;

use crate::capture::{Basis, Share};
use crate::diagnose::study::{Advice, Draft, StudiedCall, Study, Under};
use crate::diagnose::{Cost, Finding, Role, Severity};
use crate::libraries::{Library, Topic, opencv};
use crate::record::{ApiClass, MemoryKind, Nanos, Object, ObjectId, TextId};
use crate::units::duration;

struct Churn {
    rule: &'static str,
    title: &'static str,
    noun: &'static str,
    /// What users fear about it, and need not.
    comfort: &'static str,
    covers: fn(Object) -> bool,
    topic: Topic,
    switches: &'static str,
}

pub fn contexts(study: &mut Study) -> Vec<Finding> {
    let churn = Churn {
        rule: "context-churn",
        title: "Contexts or queues are made again and again",
        noun: "context or queue object",
        comfort: "",
        covers: |object| matches!(object, Object::Context { .. } | Object::Queue { .. }),
        topic: Topic::ContextChurn,
        switches: "context=once",
    };
    price(study, &churn).into_iter().collect()
}

pub fn kernels(study: &mut Study) -> Vec<Finding> {
    let churn = Churn {
        rule: "kernel-churn",
        title: "Kernel objects are made again and again",
        noun: "kernel object",
        comfort: ", from programs that are built already, so nothing is compiled again",
        covers: |object| matches!(object, Object::Kernel { .. }),
        topic: Topic::KernelChurn,
        switches: "kernel=once",
    };
    price(study, &churn).into_iter().collect()
}

pub fn buffers(study: &mut Study) -> Vec<Finding> {
    let churn = Churn {
        rule: "buffer-churn",
        title: "Buffers are made again and again",
        noun: "buffer",
        comfort: "",
        covers: |object| matches!(object, Object::Memory { kind, .. } if kind != MemoryKind::View),
        topic: Topic::BufferChurn,
        switches: "buffers=once",
    };
    price(study, &churn).into_iter().collect()
}

fn price(study: &mut Study, churn: &Churn) -> Option<Finding> {
    let capture = study.capture;
    let calls = study.calls_where(|seen| {
        matches!(seen.call.api.class(), ApiClass::Create | ApiClass::Release)
            && seen.call.object().and_then(|id| study.object(id)).is_some_and(churn.covers)
    });
    let creations = needless_creations(study, &calls);
    if !study.recur(&creations) {
        return None;
    }
    let made: FxHashSet<_> = creations.iter().flat_map(|seen| seen.call.created()).collect();
    let (mut unused, mut first_uses) = (made.clone(), Vec::new());
    for seen in study.calls.iter().filter(|seen| seen.on_host) {
        let Some(command) = seen.command else { continue };
        let used = capture.commands.memory(command).map(|memory| memory.object).chain([command.queue]);
        if used.filter(|id| unused.remove(id)).count() > 0 {
            first_uses.extend(seen.before_queued().map(|span| seen.piece(span)));
        }
    }
    // Creating a buffer from host data is an upload, which any other way would have to pay for too.
    let mut handling = calls;
    handling.retain(|seen| {
        let is_of_churn =
            study.basis == Basis::Frames || seen.call.object().is_some_and(|id| made.contains(&id));
        is_of_churn && capture.call_share(seen.call) == Share::Objects
    });
    let each = |time: Nanos| duration(time / made.len() as Nanos);
    let spent = |class| {
        let of_class = handling.iter().filter(|seen| seen.call.api.class() == class);
        each(of_class.map(|seen| seen.call.span.duration()).sum())
    };
    let mut evidence = format!(
        "Each takes {} to create and {} to release",
        spent(ApiClass::Create),
        spent(ApiClass::Release)
    );
    if !first_uses.is_empty() {
        let time = each(first_uses.iter().map(|piece| piece.span.duration()).sum());
        evidence += &format!(", and {time} inside the call that first uses it");
    }
    evidence += ". Time in which the device was busy anyway is left out.";
    let on_host = handling.iter().filter(|seen| seen.on_host).map(|seen| seen.piece(seen.call.span));
    let bill = study.bill(on_host.chain(first_uses), Under::AnyDeviceWork);
    let (faults, sentence) = study.bill_fresh(&made);
    let is_estimate = faults.time > 0;
    let bill = bill.and(faults);
    evidence += &sentence;
    let how_often = study.how_often(made.len(), churn.noun);
    let summary = match study.severity(bill.time) {
        Severity::Harmless => format!(
            "The program makes {how_often}{}. That is harmless here: it costs {}.",
            churn.comfort,
            study.each(bill.time)
        ),
        _ => format!("The program makes {how_often}. That takes {}.", study.part(bill.time)),
    };
    let mut finding = study.finding(Draft {
        rule: churn.rule,
        title: churn.title.into(),
        role: Role::Fault,
        cost: if is_estimate { Cost::Estimated(bill.time) } else { Cost::Measured(bill.time) },
        bill: Some(&bill),
        calls: &creations,
        summary,
        evidence,
    });
    // OpenCV makes objects in nearly every call, however it is used, so that is a problem only where it dominates.
    if study.library_of(&finding) == Library::OpenCv && bill.time * 3 < study.frame_time {
        finding.severity = finding.severity.min(Severity::Note);
    }
    let largest = made.iter().filter_map(|&id| match study.object(id)? {
        Object::Memory { bytes, .. } => Some(bytes),
        _ => None,
    });
    let subject = &opencv::pool_limit_for(largest.max().unwrap_or(0));
    Some(study.advise(finding, Advice { topic: churn.topic, subject, switches: churn.switches }))
}

/// What an object could be reused as.
#[derive(PartialEq, Eq, Hash)]
enum Like {
    Context,
    Queue,
    Kernel(ObjectId, TextId),
    Memory(u64),
}

fn like(study: &Study, seen: &StudiedCall) -> Option<(u32, Like)> {
    let like = match study.object(seen.call.object()?)? {
        Object::Context { .. } => Like::Context,
        Object::Queue { .. } => Like::Queue,
        Object::Kernel { program, name, .. } => Like::Kernel(program, name),
        Object::Memory { bytes, .. } => Like::Memory(bytes),
        Object::Program { .. } | Object::Unknown => return None,
    };
    Some((study.capture.threads[seen.at.thread().index()].info.pid, like))
}

/// In steady frames, any. In a run, those that replace an object of the same kind which was released.
fn needless_creations<'a>(study: &Study, calls: &[StudiedCall<'a>]) -> Vec<StudiedCall<'a>> {
    let (mut released, mut creations) = (FxHashSet::default(), Vec::new());
    for seen in calls {
        if seen.call.destroyed().is_some() {
            released.extend(like(study, seen));
        } else if seen.call.created().next().is_some() {
            let is_needless = match study.basis {
                Basis::Frames => !is_first_of_new_program(study, seen),
                Basis::Run => like(study, seen).is_some_and(|like| released.contains(&like)),
            };
            if is_needless {
                creations.push(*seen);
            }
        }
    }
    creations
}

/// A kernel that comes with a new program is that program's cost.
fn is_first_of_new_program(study: &Study, seen: &StudiedCall) -> bool {
    let Some(Object::Kernel { program, .. }) = seen.call.object().and_then(|id| study.object(id)) else {
        return false;
    };
    let frame_start = study.frames[seen.frame()].calls_span().start;
    study.capture.objects.get(program).is_some_and(|program| program.created.start >= frame_start)
}
