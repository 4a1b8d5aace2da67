//! `clscope tune`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow};
use itertools::Itertools;
use serde_json::{Value, json};

use super::outputs::JsonReport;
use super::pipeline::PipelineArgs;
use super::progress::{Otherwise, watched};
use super::table::{shell_quoted, table};
use crate::engine::worker::Launches;
use crate::experiment::replay::tuning;
use crate::experiment::tune::{
    Cell, Define, Measured, Outcome, Subject, Sweep, Tuning, Unwritten, Variants, compare_variants, tune,
    variant_of,
};
use crate::ops::OpSpec;
use crate::ops::plan::LocalSize;
use crate::picture::{check_save_path, save};
use crate::record::fix::parse_size;
use crate::record::to_ms;
use crate::units::{count, duration, ms};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clscope tune --ops edge-weights
  clscope tune --ops kernel:file=blur.cl -D ROWS=1,2,4
  clscope tune --ops kernel:file=blur.cl --against options=-cl-fast-relaxed-math
  clscope tune lifted-blur")]
pub struct Args {
    /// A lifted launch, to tune in place of an op
    #[arg(value_name = "DIR", conflicts_with_all = ["op", "against"])]
    folder: Option<PathBuf>,
    /// Which op of the chain, counted from 1 [default: the last of your own kernels, or else the last op]
    #[arg(long, value_name = "N")]
    op: Option<usize>,
    /// Also try these values of a macro, such as ROWS=1,2,4
    #[arg(short = 'D', long, value_name = "NAME=VALUES")]
    define: Vec<Define>,
    /// Try only these work-group sizes, such as 8x8,32x4,driver
    #[arg(long, value_name = "SIZES", value_delimiter = ',')]
    sizes: Vec<String>,
    /// Instead of a sweep, run the op in turn with another op, or with these parameters changed
    #[arg(long, value_name = "OP", conflicts_with_all = ["define", "sizes"])]
    against: Option<String>,
    /// Write where the two outputs differ as a picture (.png)
    #[arg(long, value_name = "FILE", requires = "against")]
    save_difference: Option<PathBuf>,
    #[command(flatten)]
    report: JsonReport,
    /// Give up on a variant after this long; 0 waits up to five minutes for each call
    #[arg(long, value_name = "SECONDS", default_value_t = 60.0, value_parser = super::run::seconds)]
    timeout: f64,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

fn size(text: &String) -> anyhow::Result<LocalSize> {
    let size = LocalSize::parse(text.trim()).filter(|size| *size != LocalSize::Auto);
    size.with_context(|| format!("--sizes cannot hold `{text}`: give a size such as 16x16, or driver"))
}

fn run_lifted(folder: &Path, args: &Args) -> anyhow::Result<ExitCode> {
    let device =
        args.pipeline.only_device().context("a lifted launch takes no pipeline options but --device")?;
    let size =
        |text: &String| parse_size(text.trim()).map_err(|why| anyhow!("--sizes cannot hold `{text}`: {why}"));
    let sweep = tuning::Sweep {
        sizes: args.sizes.iter().map(size).try_collect()?,
        defines: args.define.iter().map(|define| (define.0.clone(), define.1.clone())).collect(),
    };
    super::replay::tune(folder, device, &sweep, &args.report)
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(folder) = &args.folder {
        return run_lifted(folder, &args);
    }
    let sizes = args.sizes.iter().map(size).try_collect()?;
    let settings = args.pipeline.settings()?;
    args.report.check(&args.pipeline.inputs(&settings), args.save_difference.as_deref())?;
    args.save_difference.as_deref().map(check_save_path).transpose()?;
    let ops = &settings.ops.0;
    let index = match args.op {
        Some(number) => number.checked_sub(1).filter(|&index| index < ops.len()),
        None => ops.iter().rposition(OpSpec::is_kernel).or(ops.len().checked_sub(1)),
    };
    let index = index.with_context(|| {
        format!("the chain has {}: name one with --ops and --op", count(ops.len() as u64, "op"))
    })?;
    let subject = Subject {
        settings,
        index,
        timeout: (args.timeout > 0.0).then(|| Duration::from_secs_f64(args.timeout)),
    };
    let other = args.against.map(|text| variant_of(subject.op(), &text)).transpose()?;
    let doing = || format!("cannot measure `{}`", subject.op().label());
    let (text, json) = if let Some(other) = &other {
        let variants = watched(Otherwise::Nothing, |watch| compare_variants(&subject, Some(other), watch))
            .with_context(|| format!("{} against `{}`", doing(), other.label()))?;
        if let Some(path) = &args.save_difference {
            let deviation = variants.deviation.as_ref().context(
                "the outputs are not pictures of one size and format, so there is no difference picture",
            )?;
            save(deviation.picture.view(), None, path)?;
        }
        (describe_variants(&variants) + &line(variants.busy.as_deref()), variants_json(&variants))
    } else {
        let sweep = Sweep { sizes, defines: args.define };
        let tuning =
            watched(Otherwise::Nothing, |watch| tune(&subject, &sweep, watch)).with_context(doing)?;
        (describe_tuning(&subject, &tuning) + &line(tuning.busy.as_deref()), tuning_json(&subject, &tuning))
    };
    args.report.finish(&text, &json).map(|()| ExitCode::SUCCESS)
}

fn line(remark: Option<&str>) -> String {
    remark.map(|remark| format!("{remark}\n")).unwrap_or_default()
}

fn describe_tuning(subject: &Subject, tuning: &Tuning) -> String {
    let (op, launch) = (subject.op(), tuning.launches.kernels.iter().map(|kernel| kernel.shape()).join("; "));
    let mut text = format!(
        "On {}, `{}` takes {} as it is ({launch}).\n",
        tuning.device.name,
        op.label(),
        duration(tuning.time)
    );
    text.extend(tuning.notes.iter().map(|note| format!("{note}\n")));
    text.extend(tuning.unwritten.and_then(Unwritten::warning).map(|unwritten| format!("{unwritten}\n")));
    let [widths, heights] = tuning.axes();
    for cells in tuning.maps() {
        let entry = |local| match cells.iter().find(|cell| cell.local == local).map(|cell| &cell.outcome) {
            Some(Outcome::Time(time)) => ms(time * 1_000),
            Some(Outcome::ChangesOutput) => "wrong".into(),
            Some(Outcome::Failed(_)) => "fails".into(),
            None => String::new(),
        };
        let mut rows =
            vec![["µs".into()].into_iter().chain(widths.iter().map(|x| format!("{x}x"))).collect()];
        let line = |&y: &usize| {
            [format!("x{y}")]
                .into_iter()
                .chain(widths.iter().map(|&x| entry(LocalSize::Fixed([x, y]))))
                .collect()
        };
        rows.extend(heights.iter().map(line));
        rows.extend(Some(vec!["driver".into(), entry(LocalSize::Driver)]).filter(|row| !row[1].is_empty()));
        text += &format!("\n{}\n{}", cells[0].defines, table(&"r".repeat(widths.len() + 2), &rows))
            .replace("\n\n", "\n");
    }
    text.push('\n');
    if tuning.cells.iter().any(|cell| cell.outcome == Outcome::ChangesOutput) {
        text += "Those marked `wrong` change the output, and are rejected.\n";
    }
    let failure = |cell: &Cell| {
        if let Outcome::Failed(why) = &cell.outcome {
            Some(format!("{} fails: {}\n", cell.name(), why.trim_end()))
        } else {
            None
        }
    };
    text.extend(tuning.cells.iter().find_map(failure));
    text += &format!("{}\n", tuning.verdict());
    if let Some(best) = tuning.best.map(|(n, _)| &tuning.cells[n].op).filter(|best| *best != op) {
        text += &format!("Write the op as {}\n", shell_quoted(best));
    }
    text
}

fn describe_variants(variants: &Variants) -> String {
    let mut text = format!("On {}, in alternation on the same frame:\n", variants.device.name);
    for (letter, side) in ["A", "B"].iter().zip(&variants.sides) {
        let rows: Vec<_> = side
            .facts(variants.copy_gb_s)
            .into_iter()
            .map(|(name, value)| vec![name.into(), value])
            .collect();
        text += &format!("\n{letter}: {}\n{}", side.op.label(), table("ll", &rows));
        text.extend(side.unwritten.and_then(Unwritten::warning).map(|unwritten| format!("  {unwritten}\n")));
    }
    text + &format!("\n{}\n", variants.verdict().join("\n"))
}

fn kernels_json(launches: &Launches) -> Vec<Value> {
    let kernels = launches.kernels.iter().map(|kernel| {
        json!({
            "name": kernel.name, "global": kernel.global, "local": kernel.local,
            "private_bytes": kernel.limits.private_bytes, "local_bytes": kernel.limits.local_bytes,
            "group_multiple": kernel.limits.group_multiple,
        })
    });
    kernels.collect()
}

fn tuning_json(subject: &Subject, tuning: &Tuning) -> Value {
    let cell = |cell: &Cell| {
        let rejected = match &cell.outcome {
            Outcome::Time(_) => None,
            Outcome::ChangesOutput => Some("it changes the output"),
            Outcome::Failed(why) => Some(&**why),
        };
        json!({
            "defines": cell.defines,
            "local": cell.local.text(),
            "kernel_ms": cell.time().map(to_ms),
            "rejected": rejected,
        })
    };
    let best = tuning.best.map(|(n, gain)| {
        let Cell { op, local, .. } = &tuning.cells[n];
        json!({
            "op": op.to_string(),
            "local": local.text(),
            "before_ms": to_ms(gain.before),
            "after_ms": to_ms(gain.after),
            "spread_ms": to_ms(gain.spread),
        })
    });
    json!({
        "format": 1,
        "device": tuning.device.name,
        "op": subject.op().to_string(),
        "kernel_ms": to_ms(tuning.time),
        "kernels": kernels_json(&tuning.launches),
        "unwritten_pixels": tuning.unwritten.map(|unwritten| unwritten.pixels),
        "trials": tuning.cells.iter().map(cell).collect::<Vec<_>>(), "best": best,
    })
}

fn variants_json(variants: &Variants) -> Value {
    let side = |side: &Measured| {
        json!({
            "op": side.op.to_string(),
            "kernel_ms": to_ms(side.time.median),
            "range_ms": ([side.time.least, side.time.most].map(to_ms)),
            "gb_s": side.rate_gb_s(),
            "kernels": kernels_json(&side.launches),
            "unwritten_pixels": side.unwritten.map(|unwritten| unwritten.pixels),
        })
    };
    let (difference, deviation) = (variants.difference, variants.deviation.as_ref());
    json!({
        "format": 1,
        "device": variants.device.name,
        "copy_gb_s": variants.copy_gb_s,
        "variants": variants.sides.iter().map(side).collect::<Vec<_>>(),
        "change_ms": difference.map(|found| to_ms(found.change())),
        "spread_ms": difference.map(|found| to_ms(found.spread)),
        "significant": difference.map(|found| found.is_real()),
        "verdict": difference.map(|found| found.verdict().name()),
        "differing_pixels": deviation.map(|found| found.pixels),
        "largest_error": deviation.map(|found| found.largest),
    })
}
