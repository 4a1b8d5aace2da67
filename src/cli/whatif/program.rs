//! `clscope whatif -- PROGRAM`

use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::cli::framing::Framing;
use crate::cli::outputs::JsonReport;
use crate::cli::progress::{Otherwise, watched};
use crate::cli::table::{row, table};
use crate::cli::warn;
use crate::diagnose::Spread;
use crate::diagnose::rerun::{self, Plan, Report, USUAL_ROUNDS};
use crate::record::to_ms;
use crate::tracer::Launch;
use crate::units::{count, ms};

const MOST_LINES: usize = 20;

#[derive(clap::Args)]
#[group(id = "whatif-program")]
#[command(next_help_heading = "Your own program")]
#[command(group = clap::ArgGroup::new("for-program").args(["runs", "env", "own", "frame_on"]).multiple(true).requires("command"))]
pub struct Args {
    /// Measure each variant of the program N times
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

/// The text for people, and the same as JSON.
pub fn run(args: Args, output: &JsonReport) -> anyhow::Result<(String, Value)> {
    output.check(&args.command.iter().map(PathBuf::from).collect::<Vec<_>>(), None)?;
    warn(&format!(
        "This runs the program many times: once to see which variants apply, then {} of each. Ctrl-C stops.",
        count(args.runs.into(), "run")
    ));
    let plan = Plan {
        launch: Launch { command: args.command, own: args.own, ..Launch::default() },
        rounds: args.runs,
        environment: args.env,
        frame_on: args.framing.frame_on,
    };
    let report = watched(Otherwise::EachStep, |watch| rerun::run(&plan, watch))?;
    Ok((describe(&report), to_json(&report)))
}

fn to_json(report: &Report) -> Value {
    let spread = |time: Spread| {
        json!({
            "median": to_ms(time.median),
            "min": to_ms(time.least),
            "max": to_ms(time.most),
        })
    };
    let variants = report.outcomes.iter().map(|outcome| {
        json!({
            "name": outcome.variant,
            "environment": outcome.settings,
            "device": outcome.device,
            "runs": outcome.total.runs,
            "frame_ms": outcome.frame.map(spread),
            "start_up_ms": outcome.start_up.map(spread),
            "total_ms": spread(outcome.total),
        })
    });
    let lines = report.lines.iter().map(|line| {
        json!({
            "function": line.site.function,
            "file": line.site.file,
            "line": line.site.line,
            "device": report.lines_device,
            "on_device_ms": spread(line.on_device),
            "opencl_off_ms": spread(line.opencl_off),
            "verdict": line.verdict(),
        })
    });
    json!({
        "format": 1,
        "warm_up_frames": report.frames.map(|(warm_up, _)| warm_up),
        "steady_frames": report.frames.map(|(_, steady)| steady),
        "variants": Value::from_iter(variants),
        "lines": Value::from_iter(lines),
        "remarks": report.remarks,
    })
}

fn spread(time: Option<Spread>) -> String {
    time.map_or("unknown".into(), |time| {
        format!("{} ({} to {})", ms(time.median), ms(time.least), ms(time.most))
    })
}

fn describe(report: &Report) -> String {
    let base = &report.outcomes[0];
    let mut text = format!("As it is: {}.", base.device.as_deref().unwrap_or("no OpenCL device"));
    if let Some((warm_up, steady)) = report.frames {
        let [warm_up, steady] = [warm_up, steady].map(|frames| count(frames as u64, "frame"));
        text += &format!(" Start-up includes {warm_up}; a steady frame is the mean of the next {steady}.");
    }
    text += &format!(
        "\nTimes are in ms: the median of {}, and their range.\n\n",
        count(base.total.runs as u64, "run")
    );
    let mut rows = vec![row([&"variant", &"steady frame", &"", &"start-up", &"", &"whole run", &""])];
    for (n, outcome) in report.outcomes.iter().enumerate() {
        let mut cells = vec![outcome.variant.clone()];
        for (time, base) in [
            (outcome.frame, base.frame),
            (outcome.start_up, base.start_up),
            (Some(outcome.total), Some(base.total)),
        ] {
            let verdict = time.zip(base).filter(|_| n > 0).map(|(time, base)| time.verdict_against(base));
            cells.extend([spread(time), verdict.unwrap_or_default()]);
        }
        rows.push(cells);
    }
    text += &table("lrlrlrl", &rows);

    if let (Some(device), false) = (&report.lines_device, report.lines.is_empty()) {
        let unit = if report.frames.is_some() { "a steady frame" } else { "the whole run" };
        text += &format!("\nBy line, for {unit}. A wait is charged to the line whose work it waited for.\n");
        let mut rows = vec![row([&"line", &"call", &format!("on {device}"), &"OpenCL off"])];
        for line in report.lines.iter().take(MOST_LINES) {
            let [on, off] = [line.on_device, line.opencl_off].map(Some).map(spread);
            rows.push(row([&line.site.place(), &line.site.function, &on, &off, &line.verdict()]));
        }
        text += &table("llrrl", &rows);
        text += "These runs time each command, which some drivers charge several µs for.\n";
        text += "Moving one call to a Mat adds a download before it and an upload after it, unless its \
                 neighbours move too.\n";
    }
    let settings =
        report.outcomes[1..].iter().map(|outcome| row([&outcome.variant, &outcome.settings.join(" ")]));
    if report.outcomes.len() > 1 {
        text += &format!("\nThe variants set:\n{}", table("ll", &settings.collect::<Vec<_>>()));
    }
    report.remarks.iter().fold(text, |text, remark| text + remark + "\n")
}
