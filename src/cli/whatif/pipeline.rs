//! `clscope whatif` for a pipeline.

use serde_json::{Value, json};

use crate::cli::outputs::JsonReport;
use crate::cli::pipeline::PipelineArgs;
use crate::cli::progress::{Otherwise, watched};
use crate::cli::table::page;
use crate::experiment::Output;
use crate::experiment::pipeline::{BreakEven, PipelineReport, Plan, Trial, what_if};
use crate::record::to_ms;

/// Returns the report for people, and as JSON.
pub fn run(args: &PipelineArgs, output: &JsonReport) -> anyhow::Result<(String, Value)> {
    let file = args.file()?;
    output.check(&args.inputs(&file.settings), None)?;
    let extra = file
        .fix
        .filter(|fix| fix.settings != file.settings)
        .map(|fix| ("the pipeline's own fix".into(), fix.settings));
    let plan = Plan { settings: file.settings, extra: extra.into_iter().collect() };
    let report = watched(Otherwise::Nothing, |watch| what_if(&plan, watch))?;
    Ok((page(&[report.changes_page(), report.sizes_page(), report.limits_page()].concat()), to_json(&report)))
}

fn to_json(report: &PipelineReport) -> Value {
    let trial = |trial: &Trial| {
        let result = trial.result.as_ref().ok();
        json!({
            "change": trial.label,
            "frame_ms": result.map(|result| to_ms(result.after)),
            "gain_ms": result.map(|result| to_ms(-result.change())),
            "spread_ms": result.map(|result| to_ms(result.spread)),
            "significant": result.map(|result| result.is_real()),
            "verdict": result.map(|result| result.verdict().name()),
            "same_output": result.map(|_| trial.output == Output::Same),
            "error": trial.result.as_ref().err(),
            "set": trial.settings.strategy,
            "ops": trial.settings.ops,
        })
    };
    let sizes = report.sizes.iter().map(|point| {
        json!({
            "width": point.layout.width,
            "height": point.layout.height,
            "device_ms": to_ms(point.device),
            "cpu_ms": to_ms(point.cpu),
        })
    });
    json!({
        "format": 1,
        "device": report.device.name,
        "frame_ms": to_ms(report.baseline),
        "trials": Value::from_iter(report.trials.iter().map(trial)),
        "best": report.best.as_ref().map(trial),
        "cpu": report.cpu.as_ref().map(trial),
        "sizes": Value::from_iter(sizes),
        "break_even_pixels": if let Some(BreakEven::From { pixels }) = report.break_even() { Some(pixels) } else { None },
        "remarks": report.skipped,
        "limits": report.limits.as_ref().map(|limits| json!({
            "bytes": limits.bytes,
            "empty_launch_ms": to_ms(limits.empty_launch),
            "upload_pageable_ms": to_ms(limits.upload_pageable),
            "upload_pinned_ms": to_ms(limits.upload_pinned),
            "download_pageable_ms": to_ms(limits.download_pageable),
            "download_pinned_ms": to_ms(limits.download_pinned),
            "copy_ms": limits.copy.map(to_ms),
        })),
    })
}
