//! `no-device-work`: nothing was launched, or a CPU device did the work beside an idle GPU.
//!
//! A traced program launches nothing when, say, it asks only for GPUs and there is none, or OpenCV falls back
//! silently. A CPU device beside an idle GPU is only a note.

use cl3::device::CL_DEVICE_TYPE_GPU;

use crate::diagnose::study::{Draft, Study};
use crate::diagnose::{Cost, Finding, Precedence, Role, Severity};
use crate::libraries::{Library, Topic, opencv};
use crate::record::{DeviceKind, Nanos, Span};

/// A program that is still running gets this long to start its first kernel.
const START_UP_NS: Nanos = 5_000_000_000;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let has_had_its_chance =
        (capture.end.is_some() || capture.now > START_UP_NS) && !super::stuck::is_stuck(capture);
    let launched_nothing = capture.totals.launches == 0 && capture.traced.incomplete_from().is_none();
    if !study.is_pipeline() && launched_nothing && has_had_its_chance {
        return vec![nothing_launched(study)];
    }
    idle_gpu(study).into_iter().collect()
}

fn finding(study: &Study, title: &str, summary: String, evidence: String) -> Finding {
    let (rule, title, role, cost) = ("no-device-work", title.into(), Role::Fault, Cost::Unknown);
    study.finding(Draft { rule, title, role, cost, bill: None, calls: &[], summary, evidence })
}

fn nothing_launched(study: &Study) -> Finding {
    let capture = study.capture;
    // Without a single call, the tracer may not have got into the process that does the work.
    let has_calls = capture.detail_from > 0 || capture.calls_in_order(Span::ALL).next().is_some();
    let summary = match has_calls {
        true => "No kernel was launched: whatever work the program did ran as plain CPU code.",
        false => "No kernel launch was seen: the work ran as plain CPU code, or where the tracer was not.",
    };
    let names: Vec<_> =
        capture.devices.iter().map(|it| format!("{} ({})", it.name, it.kind.name())).collect();
    let wants_gpu = capture.traced.asked_device_types() == CL_DEVICE_TYPE_GPU
        && capture.devices.iter().all(|it| it.kind != DeviceKind::Gpu);
    let (title, evidence, topic) = if !has_calls {
        ("No OpenCL call was seen", "No OpenCL call was recorded.".into(), Topic::NoLaunch)
    } else if wants_gpu {
        let evidence = "Every request for a device named CL_DEVICE_TYPE_GPU, and no platform has one.";
        (
            "The program asked only for GPUs and found none, so no kernel was launched",
            evidence.into(),
            Topic::NoGpu,
        )
    } else if names.is_empty() {
        let evidence = "The program looked for a device, and got none.";
        ("The program found no device, so no kernel was launched", evidence.into(), Topic::NoLaunch)
    } else {
        let evidence = format!("The program found {}, and launched nothing.", names.join(", "));
        ("No kernel was launched", evidence, Topic::NoLaunch)
    };
    let finding = Finding {
        severity: Severity::Problem,
        precedence: Precedence::NothingLaunched,
        ..finding(study, title, summary.into(), evidence)
    };
    let mut finding = study.advise(finding, topic);
    if !has_calls && study.library != Library::OpenCv {
        finding.fix += opencv::IF_IT_IS_LINKED_IN;
    }
    finding
}

fn idle_gpu(study: &Study) -> Option<Finding> {
    let capture = study.capture;
    let is_used = |index: usize| {
        capture.commands.lanes.iter().any(|it| it.device.index() == index && it.command_count > 0)
    };
    let mut gpus = capture.devices.iter().enumerate().filter(|(_, device)| device.kind == DeviceKind::Gpu);
    let all_idle = study.is_pipeline() || !gpus.clone().any(|(index, _)| is_used(index));
    let cpu = study.device.filter(|device| device.kind == DeviceKind::Cpu && all_idle)?;
    let (_, gpu) = gpus.next()?;
    let summary = format!("The kernels ran on a CPU device, while the GPU {} was idle.", gpu.name);
    let evidence = format!(
        "Every command went to {}. Whether the GPU is faster is unknown until it is measured.",
        cpu.name
    );
    Some(study.advise(finding(study, "The GPU is idle", summary, evidence), Topic::IdleGpu))
}
