//! `clscope whatif -- PROGRAM`

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::cli::framing::Framing;
use crate::cli::outputs::JsonReport;
use crate::cli::progress::{Otherwise, watched};
use crate::cli::table::page;
use crate::cli::warn;
use crate::diagnose::Verdict;
use crate::experiment::Spread;
use crate::experiment::program::{self, Outcome, Plan, ProgramReport, Sample, USUAL_ROUNDS, spread};
use crate::record::{Fix, FixCalls, to_ms};
use crate::tracer::Launch;

#[derive(clap::Args)]
#[group(id = "whatif-program")]
#[command(next_help_heading = "Your own program")]
#[command(group = clap::ArgGroup::new("for-program").args(["fix", "seconds", "runs", "env", "own", "frame_on"]).multiple(true).requires("command"))]
pub struct Args {
    /// Try this in place of what the findings suggest, written as for `trace --fix`; may be repeated
    #[arg(long, value_name = "FIX")]
    fix: Vec<Fix>,
    /// For a program that does not end by itself: switch fixes on and off for this long, within one run
    #[arg(long = "for", value_name = "SECONDS", conflicts_with = "env", value_parser = some_seconds)]
    seconds: Option<Duration>,
    /// Time each variant of the program at least N times; noise brings more
    #[arg(
        long,
        value_name = "N",
        default_value_t = USUAL_ROUNDS,
        value_parser = clap::value_parser!(u16).range(1..=1_000)
    )]
    runs: u16,
    /// Also try the program with this variable set; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    env: Vec<(OsString, OsString)>,
    /// Count the code in this package or library as your own, though it is installed; may be repeated
    #[arg(long, value_name = "PATH")]
    own: Vec<PathBuf>,
    #[command(flatten)]
    framing: Framing,
    /// The program and its arguments. It is run many times, without input
    #[arg(value_name = "PROGRAM", last = true)]
    pub command: Vec<OsString>,
}

fn assignment(text: &str) -> Result<(OsString, OsString), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE")
}

fn some_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (1.0..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give from 1 to 86400 seconds")
}

/// The text for people, and the same as JSON.
pub fn run(args: Args, output: &JsonReport) -> anyhow::Result<(String, Value)> {
    let launch = Launch { command: args.command, own: args.own, ..Launch::default() };
    output.check(&crate::cli::overwrite::inputs_of(&launch, &args.fix), None)?;
    if args.seconds.is_none() {
        warn(
            "This runs the program many times, without input. Ctrl-C stops, and reports what is known by then.",
        );
    }
    let plan = Plan {
        launch,
        rounds: args.runs,
        environment: args.env,
        fixes: args.fix,
        frame_on: args.framing.frame_on,
        within_one_run: args.seconds,
    };
    let report = watched(Otherwise::EachStep, |watch| program::run(&plan, watch))?;
    Ok((format!("\n{}", page(&[report.details_page(), report.answer_page()].concat())), to_json(&report)))
}

fn range(time: Spread) -> Value {
    json!({ "median": to_ms(time.median), "min": to_ms(time.least), "max": to_ms(time.most) })
}

fn variant(name: &str, device: Option<&String>, runs: &[Arc<Sample>], outcome: Option<&Outcome>) -> Value {
    let calls = outcome.map_or(&[][..], |outcome| &outcome.calls);
    let refusals = calls.iter().flat_map(|calls| &calls.refused);
    json!({
        "name": name,
        "environment": outcome.map(Outcome::settings).unwrap_or_default(),
        "fix": Value::from_iter(outcome.iter().flat_map(|outcome| &outcome.variant.fixes).map(Fix::to_string)),
        "applied": calls.iter().map(|calls| calls.applied).sum::<u64>(),
        "refused": calls.iter().map(FixCalls::refused_calls).sum::<u64>(),
        "refusals": Value::from_iter(refusals.map(|(reason, calls)| json!({ "reason": reason, "calls": calls }))),
        "output": outcome.map(|outcome| outcome.check.output.name()),
        "output_detail": outcome.map(|outcome| &outcome.check.detail),
        "verdict": outcome.and_then(Outcome::verdict).map(Verdict::name),
        "device": runs.first().filter(|run| run.total.is_some()).map_or(device, |run| run.device.as_ref()),
        "runs": runs.len(),
        "frame_ms": spread(runs, Sample::frame).map(range),
        "start_up_ms": spread(runs, Sample::start_up).map(range),
        "total_ms": spread(runs, |run| run.total).map(range),
    })
}

fn to_json(report: &ProgramReport) -> Value {
    let device = report.device.as_ref();
    let tried = |outcome: &Outcome| variant(&outcome.variant.name, device, &outcome.runs, Some(outcome));
    let original = variant(report.original_name(), device, &report.original, None);
    let variants = [original].into_iter().chain(report.outcomes.iter().map(tried));
    let lines = report.lines.iter().map(|line| {
        json!({
            "function": line.site.function,
            "file": line.site.file,
            "line": line.site.line,
            "device": report.lines_device,
            "on_device_ms": range(line.on_device),
            "opencl_off_ms": range(line.opencl_off),
            "verdict": line.verdict(),
        })
    });
    json!({
        "format": 1,
        "verdict": report.diagnosis.verdict,
        "warm_up_frames": report.frames.map(|(warm_up, _)| warm_up),
        "steady_frames": report.frames.map(|(_, steady)| steady),
        "variants": Value::from_iter(variants),
        "best": report.best().map(tried),
        "lines": Value::from_iter(lines),
        "replay": report.replay.as_ref().map(crate::cli::replay::to_json),
        "remarks": report.remarks,
    })
}
