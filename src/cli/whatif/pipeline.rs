//! `clscope whatif` for a pipeline.

use serde_json::{Value, json};

use crate::cli::outputs::JsonReport;
use crate::cli::pipeline::PipelineArgs;
use crate::cli::progress::{Otherwise, watched};
use crate::cli::table::{row, shell_quoted, table};
use crate::diagnose::whatif::{BreakEven, Output, Plan, Report, SizePoint, Trial, what_if};
use crate::engine::Limits;
use crate::record::to_ms;
use crate::units::{duration, ms};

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
    Ok((describe(&report), to_json(&report)))
}

fn verdict(trial: &Trial) -> Vec<String> {
    match &trial.result {
        Ok(result) => {
            let output = if trial.output == Output::Same { "same" } else { "differs" };
            row([&trial.label, &ms(result.after), &result.text(), &output])
        }
        Err(reason) => {
            row([&trial.label, &"", &format!("could not run: {}", reason.lines().next().unwrap_or_default())])
        }
    }
}

fn describe(report: &Report) -> String {
    let mut text = format!(
        "On {}, at {}, a frame takes {} ms as things are.\n",
        report.device.name,
        report.input,
        ms(report.baseline)
    );
    let rows: Vec<_> = report.trials.iter().chain(&report.cpu).map(verdict).collect();
    if !rows.is_empty() {
        text += &format!(
            "\n{}",
            table("lrll", &[vec![row([&"change", &"ms", &"measured", &"output"])], rows].concat())
        );
    }
    text.extend(report.skipped.iter().map(|reason| format!("  {reason}\n")));
    text += &match report.best.as_ref().and_then(|best| Some((best, best.result.as_ref().ok()?))) {
        Some((best, result)) => format!(
            "\nBest: {}. It takes {} ms, and {}.\n  --set {} --ops {}\n",
            best.label,
            ms(result.after),
            result.text(),
            best.settings.strategy,
            shell_quoted(&best.settings.ops),
        ),
        None => "\nNo change was measurably faster.\n".into(),
    };
    if let Some(break_even) = report.break_even() {
        let point = |point: &SizePoint| {
            row([
                &format!("{}x{}", point.layout.width, point.layout.height),
                &ms(point.device),
                &ms(point.cpu),
                &point.verdict(),
            ])
        };
        let rows: Vec<_> = std::iter::once(row([&"size", &"device ms", &"CPU ms"]))
            .chain(report.sizes.iter().map(point))
            .collect();
        text += "\nThe device at its best against clscope's own threaded CPU code, on the built-in scene:\n";
        text += &format!("{}{}\n", table("lrrl", &rows), break_even.text());
    }
    text + &report.limits.as_ref().map(|limits| against_limits(report, limits)).unwrap_or_default()
}

fn against_limits(report: &Report, limits: &Limits) -> String {
    let rate = |rate: f64| format!("{rate:.1} GB/s");
    let both = |pageable, pinned| {
        format!("{} pageable, {} pinned", rate(limits.rate(pageable)), rate(limits.rate(pinned)))
    };
    let mut rows = vec![
        row([&"empty launch and wait", &duration(limits.empty_launch)]),
        row([&"upload", &both(limits.upload_pageable, limits.upload_pinned)]),
        row([&"download", &both(limits.download_pageable, limits.download_pinned)]),
        row([&"copy kernel", &limits.copy_rate().map_or("unknown".into(), rate)]),
    ];
    let mut text = format!("\nThe device's limits, for one input frame:\n{}", table("ll", &rows));
    rows = vec![row([&"as things are", &"device time", &"rate"])];
    rows.extend(
        report
            .rates
            .iter()
            .map(|it| row([&it.name, &duration(it.time), &rate(it.gb_s()), &it.against(limits)])),
    );
    if rows.len() > 1 {
        text += &format!("\n{}", table("lrrl", &rows));
    }
    text
}

fn to_json(report: &Report) -> Value {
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
