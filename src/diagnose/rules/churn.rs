//! `context-churn`, `kernel-churn` and `buffer-churn`: objects that are made in frame after frame.

use std::collections::HashSet;

use crate::capture::Share;
use crate::diagnose::study::{Advice, Seen, Study, Under};
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::{ApiClass, MemoryKind, Nanos, Object, Span};
use crate::units::duration;

struct Churn {
    rule: &'static str,
    noun: &'static str,
    /// What users fear about it, and need not.
    comfort: &'static str,
    covers: fn(Object) -> bool,
    advice: Advice<'static>,
}

const CHURNS: [Churn; 3] = [
    Churn {
        rule: "context-churn",
        noun: "context or queue object",
        comfort: "",
        covers: |object| matches!(object, Object::Context { .. } | Object::Queue { .. }),
        advice: Advice {
            switches: "context=once",
            opencl: "Create the context and its queues once, before the first frame.",
            opencv: "OpenCV makes a queue for each thread that uses UMats. Keep your threads, and any \
                     ocl::Context, alive between frames.",
        },
    },
    Churn {
        rule: "kernel-churn",
        noun: "kernel object",
        comfort: " from programs that are built already, so nothing is compiled again",
        covers: |object| matches!(object, Object::Kernel { .. }),
        advice: Advice {
            switches: "kernel=once",
            opencl: "Create each kernel object once, and only set its arguments for each launch.",
            opencv: "OpenCV makes a kernel object for every call, and that cannot be changed from outside. \
                     With this driver, make fewer calls on UMats, and pass a Mat to the small ones.",
        },
    },
    Churn {
        rule: "buffer-churn",
        noun: "buffer",
        comfort: "",
        covers: |object| matches!(object, Object::Memory { kind, .. } if kind != MemoryKind::View),
        advice: Advice {
            switches: "buffers=once",
            opencl: "Create the buffers once, and write each frame into them.",
            opencv: "Turn on OpenCV's buffer pool (OPENCV_OPENCL_BUFFERPOOL_LIMIT=256MB in the \
                     environment), or keep your UMats and pass them as `dst`.",
        },
    },
];

pub fn check(study: &mut Study) -> Vec<Finding> {
    CHURNS.into_iter().filter_map(|churn| price(study, churn)).collect()
}

fn price(study: &mut Study, churn: Churn) -> Option<Finding> {
    let capture = study.capture;
    let covered = |seen: &&Seen| {
        matches!(seen.call.api.class(), ApiClass::Create | ApiClass::Release)
            && seen.call.object().and_then(|id| study.object(id)).is_some_and(churn.covers)
    };
    let calls: Vec<_> = study.calls.iter().filter(covered).copied().collect();
    // A kernel that comes with a new program is that program's cost.
    let creations: Vec<_> = calls
        .iter()
        .filter(|seen| seen.call.created().next().is_some() && !of_new_program(study, seen))
        .copied()
        .collect();
    if !study.recur(&creations) {
        return None;
    }
    let mut unused: HashSet<_> = creations.iter().flat_map(|seen| seen.call.created()).collect();
    let made = unused.len();
    let mut first_uses = Vec::new();
    for seen in study.calls.iter().filter(|seen| seen.on_host) {
        let Some(command) = seen.command else { continue };
        let used = capture.commands.memory(command).map(|memory| memory.object).chain([command.queue]);
        if used.filter(|id| unused.remove(id)).count() > 0 {
            first_uses.extend(seen.before_queued());
        }
    }
    // Creating a buffer from host data is an upload, which any other way would have to pay for too.
    let handling =
        calls.iter().filter(|seen| seen.on_host && capture.call_share(seen.call) == Share::Objects);
    let handling: Vec<Span> = handling.map(|seen| seen.call.span).collect();
    let each = |time: Nanos| duration(time * study.frames.len() as Nanos / made as Nanos);
    let creating = study.usual_sum(&creations, |seen| {
        seen.call.span.duration() * Nanos::from(capture.call_share(seen.call) == Share::Objects)
    });
    let releasing = study.usual_sum(&calls, |seen| {
        seen.call.span.duration() * Nanos::from(seen.call.api.class() == ApiClass::Release)
    });
    let mut evidence = format!("Each takes {} to create and {} to release", each(creating), each(releasing));
    if !first_uses.is_empty() {
        evidence += &format!(
            ", and {} inside the call that first uses it",
            each(study.time_of(&first_uses.iter().copied().collect()))
        );
    }
    evidence += ". Time in which the device had other work anyway is not billed.";
    let cost = study.bill(handling.into_iter().chain(first_uses), Under::AnyDeviceWork);
    let made = study.per_frame(made, churn.noun);
    let summary = match study.severity(cost) {
        Severity::Harmless => format!(
            "Each frame makes {made}{}. That is harmless here: it costs {} a frame.",
            churn.comfort,
            duration(cost)
        ),
        _ => format!("Each frame makes {made}. That takes {} of the frame.", study.percent(cost)),
    };
    Some(
        study.advise(
            study.finding(churn.rule, Cost::Measured(cost), &creations, summary, evidence),
            churn.advice,
        ),
    )
}

fn of_new_program(study: &Study, seen: &Seen) -> bool {
    let Some(Object::Kernel { program, .. }) = seen.call.object().and_then(|id| study.object(id)) else {
        return false;
    };
    study
        .capture
        .objects
        .get(program)
        .is_some_and(|program| program.created.start >= study.frames[seen.frame].calls_span().start)
}
