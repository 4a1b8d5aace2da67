//! `clscope bench`

use std::process::ExitCode;
use std::time::Duration;

use indicatif::ProgressBar;

use super::outputs::JsonReport;
use super::pipeline::PipelineArgs;
use super::table::{row, table};

use crate::engine::Settings;
use crate::experiment::bench::{Bench, BenchReport, STANDARD_CHAIN, Time};
use crate::units;

const DEFAULT_SOURCE: &str = "scene:1920x1080:yuyv";

#[derive(clap::Args)]
#[command(after_help = "\
Without --ops, every op is timed, and then a standard chain. The default source is 1080p YUYV.

Examples:
  clscope bench
  clscope bench --device nvidia --ops 'gray,canny' --json bench.json")]
pub struct Args {
    /// How long each batch of frames lasts. Longer is steadier
    #[arg(
        long,
        value_name = "MS",
        default_value_t = 150,
        value_parser = clap::value_parser!(u64).range(1..=10_000)
    )]
    batch_ms: u64,
    #[command(flatten)]
    report: JsonReport,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut settings = args.pipeline.settings()?;
    let defaults = Settings::default();
    let all_ops = args.pipeline.ops.is_none() && settings.ops == defaults.ops;
    if all_ops {
        settings.ops = STANDARD_CHAIN.parse()?;
    }
    if args.pipeline.source.is_none() && settings.source == defaults.source {
        settings.source = DEFAULT_SOURCE.parse()?;
    }
    args.report.check(&args.pipeline.inputs(&settings), None)?;

    let bar = ProgressBar::new_spinner();
    let progress = |name: &str| bar.set_message(format!("timing {name}"));
    let report = Bench::run(settings, all_ops, Duration::from_millis(args.batch_ms), &progress);
    bar.finish_and_clear();
    let report = report?;

    args.report.finish(&describe(&report), &report)?;
    Ok(ExitCode::SUCCESS)
}

fn shown(time: Time) -> String {
    time.0.map_or("-".into(), units::duration)
}

fn times_of(time: Time, limit: Time) -> String {
    match (time.0, limit.0) {
        (Some(time), Some(limit @ 1..)) => format!("{:.1}", time as f64 / limit as f64),
        _ => "-".into(),
    }
}

fn describe(report: &BenchReport) -> String {
    let BenchReport {
        device_details: device, reference_details: reference, input, limits, ops, chain, ..
    } = report;
    let mut text = format!("{} ({}), {input}. Medians; - is not measured.\n", device.name, device.platform);
    if let Some(limits) = limits {
        let transfer = |name: &str, time: Time| {
            let rate = time.0.map(|time| format!("{:.1} GB/s", limits.bytes as f64 / time.max(1) as f64));
            row([&name, &shown(time), &rate.unwrap_or_default()])
        };
        let rows = [
            transfer("upload, pinned", limits.upload_pinned_us),
            transfer("upload, pageable", limits.upload_pageable_us),
            transfer("download, pinned", limits.download_pinned_us),
            transfer("download, pageable", limits.download_pageable_us),
            row([&"empty launch", &shown(limits.empty_launch_us)]),
        ];
        text += &format!(
            "\nLimits for {}, each with its wait\n{}",
            units::bytes(limits.bytes),
            table("lrr", &rows)
        );
    }

    let header = row([&"op", &"input", &"with wait", &"device", &"copy", &"x copy", &"reference"]);
    let rows = ops.iter().map(|op| {
        let [wall, on_device, copy, reference] =
            [op.wall_us, op.device_us, op.copy_us, op.reference_us].map(shown);
        row([&op.op, &op.input, &wall, &on_device, &copy, &times_of(op.device_us, op.copy_us), &reference])
    });
    let rows: Vec<_> = std::iter::once(header).chain(rows).collect();
    text += &format!("\nOps, on data that is on the device\n{}", table("llrrrrr", &rows));

    // Where memory is shared, frames are not uploaded, so the upload limits nothing.
    let against_upload =
        limits.as_ref().filter(|_| device.shared_memory != Some(true)).map_or(String::new(), |limits| {
            format!("{} x the pinned upload", times_of(chain.preloaded_us, limits.upload_pinned_us))
        });
    let recording = chain.recording_percent.map_or("-".into(), |percent| format!("{percent:+.1}%"));
    let rows = [
        row([&"frames preloaded", &shown(chain.preloaded_us), &against_upload]),
        row([&"frames copied from ordinary memory", &shown(chain.copied_us)]),
        row([&"preloaded, with fuse=off", &shown(chain.unfused_us)]),
        row([&"preloaded, as reference", &shown(chain.reference_us)]),
        row([&"cost of recording", &recording]),
    ];
    text += &format!("\nPer frame: {}\n{}", chain.stages.join(", "), table("lrl", &rows));
    text + &format!(
        "\ncopy is a kernel that only moves as many bytes as the op reads and writes.\nreference is {}.\n",
        reference.platform
    )
}
