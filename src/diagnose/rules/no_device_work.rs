//! `no-device-work`: nothing was launched, or a CPU device did the work beside an idle GPU.

use crate::diagnose::dialect::Dialect;
use crate::diagnose::study::{Advice, Study};
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::{DeviceKind, Nanos, Span};

const RULE: &str = "no-device-work";
/// A program that is still running gets this long to start its first kernel.
const START_UP_NS: Nanos = 5_000_000_000;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let capture = study.capture;
    let has_had_its_chance = capture.end.is_some() || capture.now > START_UP_NS;
    if study.dialect != Dialect::Engine && capture.totals.launches == 0 && has_had_its_chance {
        // Without a single call, the tracer may not have got into the process that does the work.
        let has_calls = capture.detail_from > 0 || capture.calls_in_order(Span::ALL).next().is_some();
        let summary = match has_calls {
            true => "No kernel was launched: whatever work the program did ran as plain CPU code.",
            false => {
                "No kernel launch was seen: the work ran as plain CPU code, or where the tracer was not."
            }
        };
        let names: Vec<_> = capture
            .devices
            .iter()
            .map(|device| format!("{} ({})", device.name, device.kind.name()))
            .collect();
        let evidence = match (!has_calls, names.is_empty()) {
            (true, _) => "No OpenCL call was recorded.".into(),
            (false, true) => "The program looked for a device, and got none.".into(),
            (false, false) => format!("The program found {}, and launched nothing.", names.join(", ")),
        };
        let advice = Advice {
            switches: "",
            opencl: "Check the program's choice of platform and device against `clscope devices`, and that \
                     it does not fall back silently. If it uses OpenCV, see that OPENCV_OPENCL_DEVICE and \
                     OPENCV_OPENCL_RUNTIME are not `disabled`.",
            opencv: "OpenCV falls back without a word. Pass UMats, and check ocl.useOpenCL(). It takes only \
                     a GPU by itself: OPENCV_OPENCL_DEVICE=:CPU: selects a CPU device. `clscope devices` \
                     shows what there is.",
        };
        let finding = Finding {
            severity: Severity::Problem,
            ..study.finding(RULE, Cost::Unknown, &[], summary.into(), evidence)
        };
        return vec![study.advise(finding, advice)];
    }
    let is_used = |index: usize| {
        capture.commands.lanes.iter().any(|lane| lane.device.index() == index && lane.command_count > 0)
    };
    let mut gpus = capture.devices.iter().enumerate().filter(|(_, device)| device.kind == DeviceKind::Gpu);
    let all_idle = study.dialect == Dialect::Engine || !gpus.clone().any(|(index, _)| is_used(index));
    let Some((cpu, (_, gpu))) =
        study.device.filter(|device| device.kind == DeviceKind::Cpu && all_idle).zip(gpus.next())
    else {
        return Vec::new();
    };
    let summary = format!("The kernels ran on a CPU device, while the GPU {} was idle.", gpu.name);
    let evidence = format!(
        "Every command went to {}. Whether the GPU is faster is unknown until it is measured.",
        cpu.name
    );
    let advice = Advice {
        switches: "",
        opencl: "Choose the device by type, not the first one of the first platform.",
        opencv: "Remove OPENCV_OPENCL_DEVICE from the environment, or set it to :GPU:.",
    };
    vec![study.advise(study.finding(RULE, Cost::Unknown, &[], summary, evidence), advice)]
}
