//! `clscope compare`

use std::path::PathBuf;
use std::process::ExitCode;

use super::outputs::{DETAIL_BUDGET_BYTES, is_stdio};
use super::table::{and_more, printable, row, table};
use super::{print, report, warn};
use crate::capture::{Basis, Loading};
use crate::diagnose::{Compared, Comparison, Side, compare};
use crate::record::Nanos;
use crate::units::{self, ms};

/// The exit status of a gate that fails.
const GATE_FAILED: u8 = 1;
const MOST_KERNELS: usize = 12;
const BINS: usize = 48;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  clscope compare before.clscope after.clscope
  clscope compare before.clscope after.clscope --fail-above 10")]
pub struct Args {
    /// The capture from before
    #[arg(value_name = "A")]
    before: PathBuf,
    /// The capture from after
    #[arg(value_name = "B")]
    after: PathBuf,
    /// Exit with status 1 if B's frames, or its run, take more than this much longer than A's
    #[arg(long, value_name = "PERCENT", allow_negative_numbers = true, value_parser = percent)]
    fail_above: Option<f64>,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent: &f64| percent.is_finite())
        .ok_or("give a percentage, such as 10")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(
        !(is_stdio(&args.before) && is_stdio(&args.after)),
        "only one capture can come from standard input"
    );
    let loading = Loading { detail_budget_bytes: Some(DETAIL_BUDGET_BYTES), ..Loading::default() };
    let captures = [report::open(&args.before, &loading)?, report::open(&args.after, &loading)?];
    let comparison = compare(captures.each_ref().map(Side::whole))?;
    let mut text = String::new();
    for (n, (name, path)) in [("A", &args.before), ("B", &args.after)].into_iter().enumerate() {
        let device = captures[n].main_device().map_or("no device", |device| &device.name);
        let frames = match comparison.frame_times[n].len() {
            1 if comparison.basis == Basis::Run => "the whole run".into(),
            frames => units::count(frames as u64, "steady frame"),
        };
        let cut = if captures[n].is_cut_off() { ", cut off" } else { "" };
        let lost = if captures[n].lost_records > 0 { ", with records lost" } else { "" };
        text += &format!("{name}  {}: {frames} on {device}{cut}{lost}\n", path.display());
    }
    print(&printable(&(text + &describe(&comparison))))?;
    match args.fail_above.zip(comparison.frame.percent()) {
        Some((limit, percent)) if percent > limit => {
            let what = if comparison.basis == Basis::Run { "run takes" } else { "frames take" };
            let noise = if comparison.frame.is_real() || comparison.basis == Basis::Run {
                ""
            } else {
                " That is within the noise: record more frames."
            };
            warn(&format!(
                "Failed: B's {what} {percent:+.1}% against A's, and the limit is {limit}%.{noise}"
            ));
            Ok(ExitCode::from(GATE_FAILED))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn describe(comparison: &Comparison) -> String {
    let frame = comparison.frame;
    let (what, unit, histograms) = match comparison.basis {
        Basis::Frames => ("A frame", "per frame", histograms(&comparison.frame_times)),
        Basis::Run => ("The run", "in all", String::new()),
    };
    let times = |heading: &str, absent: &str, rows: &[Compared]| {
        let line = |compared: &Compared| {
            let [a, b] = compared.times.map(|time| time.map_or(absent.into(), ms));
            row([
                &compared.name,
                &a,
                &b,
                &compared.difference.map(|difference| difference.text()).unwrap_or_default(),
            ])
        };
        let lines: Vec<_> = std::iter::once(row([&heading, &"A ms", &"B ms"]))
            .chain(rows.iter().take(MOST_KERNELS).map(line))
            .collect();
        if rows.is_empty() {
            String::new()
        } else {
            format!("\n{}{}", table("lrrl", &lines), and_more(rows.len(), MOST_KERNELS))
        }
    };
    let count = |&(name, means): &(&str, [f64; 2])| {
        let [a, b] = means.map(|mean| {
            if name.ends_with("bytes") {
                units::bytes(mean as u64)
            } else {
                format!("{}", (mean * 10.0).round() / 10.0)
            }
        });
        row([&name, &a, &b])
    };
    let counts: Vec<_> =
        std::iter::once(row([&unit, &"A", &"B"])).chain(comparison.counts.iter().map(count)).collect();
    format!(
        "\n{what} takes {} ms in A and {} ms in B: {}.\n",
        ms(frame.before),
        ms(frame.after),
        comparison.text()
    ) + &histograms
        + &times("share", "unknown", &comparison.shares)
        + &times("median launch", "-", &comparison.kernels)
        + "\n"
        + &table("lrr", &counts)
}

/// Both sides' frame times on one logarithmic axis.
fn histograms(times: &[Vec<Nanos>; 2]) -> String {
    let all = || times.iter().flatten().map(|&time| time.max(1));
    let (Some(low), Some(high)) = (all().min(), all().max()) else { return String::new() };
    let line = |name: &str, times: &[Nanos]| {
        let mut bins = [0usize; BINS];
        for &time in times {
            let position = (time.max(1) as f64 / low as f64).ln() / (high as f64 / low as f64).ln();
            bins[((position * BINS as f64) as usize).min(BINS - 1)] += 1;
        }
        let most = bins.into_iter().fold(1, usize::max);
        let bars: String = bins
            .iter()
            .map(|count| [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(count * 8).div_ceil(most)])
            .collect();
        format!("  {name} |{bars}|\n")
    };
    let (low_text, high_text) = (format!("{} ms", ms(low)), format!("{} ms", ms(high)));
    line("A", &times[0])
        + &line("B", &times[1])
        + &format!("    {low_text}{high_text:>0$}\n", BINS + 2 - low_text.len())
}
