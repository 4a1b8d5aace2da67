//! `kernel-bound`, `host-bound`, `launch-bound` and `source-bound`: what limits the frame rate, if no fault
//! does.

use itertools::Itertools;

use crate::capture::Share;
use crate::diagnose::spans::SpanSet;
use crate::diagnose::study::{Advice, Seen, Study, Under};
use crate::diagnose::{Cost, Finding};
use crate::record::{Api, Nanos, Span};
use crate::units::duration;

pub fn check(study: &mut Study) -> Vec<Finding> {
    if study.steady.is_empty() || study.frames.is_empty() {
        return Vec::new();
    }
    let of_share = |shares: &[Share]| {
        study
            .calls
            .iter()
            .filter(|seen| seen.on_host && shares.contains(&study.capture.call_share(seen.call)))
            .copied()
            .collect_vec()
    };
    let time = |calls: &[Seen], under| {
        study.time_of(&study.unbilled(calls.iter().map(|seen| seen.call.span), under))
    };
    let in_calls: SpanSet =
        study.calls.iter().filter(|seen| seen.on_host).map(|seen| seen.call.span).collect();
    let own_code = study.frames.iter().map(|frame| frame.span).collect::<SpanSet>().without(&in_calls);
    let own_code = study.time_of(&study.unbilled(own_code.spans(), Under::Nothing));
    let (api, source) = (of_share(&[Share::Api]), of_share(&[Share::Source]));
    let launches = study
        .calls
        .iter()
        .filter(|seen| seen.share() == Some(Share::Kernel) || seen.call.api == Api::Reference)
        .copied()
        .collect_vec();
    let kernels = study.time_of(&study.unbilled(launches.iter().filter_map(running), Under::Nothing));
    let overhead = study.usual(|frame| frame.charged(Share::Sync)) + time(&api, Under::AnyDeviceWork);

    // The host's work and the device's go on at once, so the longer one sets the pace.
    let candidates: [(Nanos, &dyn Fn(Nanos) -> Finding); 4] = [
        (time(&source, Under::AnyDeviceWork), &|time| source_bound(study, time, &source)),
        (overhead.min(study.time_of(&study.unbilled(in_calls.spans(), Under::Nothing))), &|time| {
            launch_bound(study, time, &launches)
        }),
        (own_code, &|time| host_bound(study, time, kernels)),
        (kernels, &|time| kernel_bound(study, time, &launches)),
    ];
    let limit =
        candidates.into_iter().max_by_key(|(time, _)| *time).filter(|(time, _)| *time * 2 > study.frame_time);
    limit.map(|(time, describe)| describe(time)).into_iter().collect()
}

fn running(seen: &Seen) -> Option<Span> {
    if seen.call.api == Api::Reference { Some(seen.call.span) } else { seen.run() }
}

fn kernel_bound(study: &Study, time: Nanos, launches: &[Seen]) -> Finding {
    let named = launches
        .iter()
        .map(|seen| (study.capture.kernel_name(seen.call).unwrap_or("fills and copies"), *seen));
    let totals = named.into_group_map().into_iter().map(|(name, calls)| {
        (study.usual_sum(&calls, |seen| running(seen).map_or(0, Span::duration)), name, calls)
    });
    let ranked = totals.sorted_by_key(|&(time, name, _)| (-time, name)).collect_vec();
    let (name, calls) = ranked.first().map_or(("", &[][..]), |(_, name, calls)| (name, calls));
    let summary = format!(
        "Kernels limit the frame rate: they run for {} of a frame, `{name}` the longest.{}",
        study.percent(time),
        study.acquittal()
    );
    let evidence =
        ranked.iter().take(3).map(|(time, name, _)| format!("`{name}` {}", duration(*time))).join(", ")
            + " a frame.";
    let advice = Advice {
        switches: "",
        opencl: &format!(
            "Make `{name}` faster, give it fewer pixels, or use a faster device. Changes to the host code \
             will win little."
        ),
        opencv: "Give that call fewer pixels or cheaper parameters, or try it on a Mat: `clscope whatif -- \
                 PROGRAM` compares the two.",
    };
    study.advise(study.finding("kernel-bound", Cost::AtMost(time), calls, summary, evidence), advice)
}

fn host_bound(study: &Study, time: Nanos, kernels: Nanos) -> Finding {
    let summary = format!(
        "The program's own code limits the frame rate: {} of a frame is spent outside OpenCL.{}",
        study.percent(time),
        study.acquittal()
    );
    let mut evidence = format!("The host works for {} a frame between its OpenCL calls.", duration(time));
    if study.frames.iter().all(|frame| frame.hidden().is_some()) {
        let hidden = study.usual(|frame| frame.hidden().unwrap_or(0));
        evidence += &format!(
            " Kernels take {}; {} of device time is hidden under the host's work already.",
            duration(kernels),
            duration(hidden)
        );
    }
    let advice = Advice {
        switches: "",
        opencl: "Profile the host code with a CPU profiler, or move its largest part to the device or \
                 another thread.",
        opencv: "Profile the code between the UMat calls with a CPU profiler: decoding, drawing and calls \
                 that run on the CPU are all in it.",
    };
    study.advise(study.finding("host-bound", Cost::AtMost(time), &[], summary, evidence), advice)
}

fn launch_bound(study: &Study, time: Nanos, launches: &[Seen]) -> Finding {
    let summary = format!(
        "The cost of making calls limits the frame rate: {} of a frame goes to the driver's own work.",
        study.percent(time)
    );
    let commands =
        study.per_frame(study.calls.iter().filter(|seen| seen.command.is_some()).count(), "command");
    let mut evidence = format!("Each frame queues {commands}");
    if study.frames.iter().all(|frame| frame.hidden().is_some()) {
        let idle = (study.frame_time - study.time_of(&study.device_runs)).max(0);
        evidence += &format!(", and leaves the device idle for {} of it", study.percent(idle));
        evidence += ". Timing the commands adds to the cost";
    }
    evidence += ".";
    let advice = Advice {
        switches: "",
        opencl: "Do more in each launch: merge kernels, or process larger or several frames at once. Small \
                 work is often faster on the CPU.",
        opencv: "Pass a Mat to calls on small images: the device wins only where a call has much work.",
    };
    study.advise(study.finding("launch-bound", Cost::AtMost(time), launches, summary, evidence), advice)
}

fn source_bound(study: &Study, time: Nanos, calls: &[Seen]) -> Finding {
    let copying =
        study.usual_sum(calls, |seen| seen.call.span.duration() * Nanos::from(seen.call.api == Api::CopyIn));
    let summary = format!(
        "The source limits the frame rate: {} of a frame goes to getting its pixels.",
        study.percent(time)
    );
    let evidence =
        format!("Copying the frame in takes {}; the rest is waiting for the decoder.", duration(copying));
    let fix = "Use --preload to measure the device alone. In your own code: decode on another thread, \
               straight into pinned or mapped memory.";
    study.advise(
        study.finding("source-bound", Cost::AtMost(time), calls, summary, evidence),
        Advice::for_all(fix),
    )
}
