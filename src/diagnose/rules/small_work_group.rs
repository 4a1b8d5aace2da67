//! `small-work-group`: launches whose groups leave most of the device's lanes empty.

use itertools::Itertools;

use crate::diagnose::study::{Advice, Seen, Study, Under, listed};
use crate::diagnose::{Cost, Finding, Severity};
use crate::record::{DeviceKind, Object};

/// A launch of fewer than this many full groups is too small for its shape to matter.
const FEWEST_GROUPS: u64 = 64;

pub fn check(study: &mut Study) -> Vec<Finding> {
    let small: Vec<_> =
        study.calls.iter().filter_map(|seen| Some((*seen, description(study, seen)?))).collect();
    if small.is_empty() {
        return Vec::new();
    }
    let calls = small.iter().map(|(seen, _)| *seen).collect_vec();
    let kernels = listed(
        &calls
            .iter()
            .filter_map(|seen| study.capture.kernel_name(seen.call))
            .unique()
            .map(|name| format!("`{name}`"))
            .collect_vec(),
    );
    let is_gpu = study.device.is_some_and(|device| device.kind == DeviceKind::Gpu);
    let time =
        calls.iter().map(Seen::run).collect::<Option<Vec<_>>>().map(|runs| study.bill(runs, Under::Nothing));
    let share = time
        .map(|time| format!(", and these launches take {} of a frame", study.percent(time)))
        .unwrap_or_default();
    let verdict = if is_gpu { "leave most of the GPU idle" } else { "are smaller than this device prefers" };
    let summary = format!("The work-groups of {kernels} {verdict}{share}.");
    let shapes = small.into_iter().map(|(_, text)| text).unique().take(3).join(" ");
    let evidence = format!("{shapes} What a better shape wins is unknown until it is measured.");
    let mut finding = study.finding(
        "small-work-group",
        time.map_or(Cost::Unknown, Cost::AtMost),
        &calls,
        summary,
        evidence,
    );
    if is_gpu {
        finding.severity = time.map_or(Severity::Problem, |time| study.severity(time));
    }
    let advice = Advice {
        switches: "local=auto",
        opencl: "Use groups of 64 to 256 work-items, such as 32x8, and round the global size up to them; or \
                 pass no local size.",
        opencv: "OpenCV chooses this shape itself. Compare the call on a Mat, which may be faster.",
    };
    vec![study.advise(finding, advice)]
}

/// Says what is wrong with a launch, if it fills at most half of the lanes.
fn description(study: &Study, seen: &Seen) -> Option<String> {
    let shape = study.capture.commands.shape(seen.command?)?;
    let Object::Kernel { name, group_multiple, .. } = study.object(seen.command?.kernel()?)? else {
        return None;
    };
    let items = |sizes: [u64; 3]| {
        sizes.iter().take(shape.dims.into()).fold(1u64, |all, &size| all.saturating_mul(size))
    };
    let (group, multiple) = (items(shape.local), u64::from(group_multiple));
    (group > 0 && group <= multiple / 2 && items(shape.global) >= FEWEST_GROUPS * multiple).then(|| {
        let (name, local) = (study.capture.text(name), shape.local_text().unwrap_or_default());
        format!(
            "`{name}` runs {} work-items in groups of {local}; the device prefers multiples of {multiple}.",
            shape.global_text()
        )
    })
}
