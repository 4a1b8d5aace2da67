//! `clscope replay`, and `clscope tune` for a lifted launch.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value, json};

use super::outputs::JsonReport;
use super::progress::{Otherwise, watched};
use super::table::page;
use crate::experiment::page::Block;
use crate::experiment::replay::tuning::{self, Candidate, Sweep};
use crate::experiment::replay::{self, ReplayReport, Trial, compare_edit, edit_sentence, program_command};
use crate::lifted::{EXAMPLES, Example, Lifted, MANIFEST_FILE, size_text};
use crate::record::{Fix, to_ms};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clscope replay blur
  clscope replay blur --device cpu --json blur.json
  clscope replay --scenario costly-built-in")]
pub struct Args {
    /// A folder that `clscope lift` has made
    #[arg(value_name = "DIR", required_unless_present = "example")]
    folder: Option<PathBuf>,
    /// Replay an example in its place
    #[arg(value_name = "NAME", conflicts_with = "folder", value_parser = EXAMPLES.map(|it| it.name), long = "scenario")]
    example: Option<String>,
    /// An index, or part of a name, from `clscope devices` [default: the launch's own, or else the first GPU]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    #[command(flatten)]
    report: JsonReport,
}

fn open(folder: &Path, output: &JsonReport) -> anyhow::Result<Lifted> {
    let lifted = Lifted::open(folder)?;
    let manifest = &lifted.manifest;
    let data = manifest.memory.iter().flat_map(|memory| memory.after.iter().chain([&memory.before]));
    let names = data.chain([&manifest.source, &manifest.original]).map(String::as_str).chain([MANIFEST_FILE]);
    let files = names
        .map(|name| lifted.folder.join(name))
        .chain(super::overwrite::with_headers(&lifted.source_path()));
    output.check(&files.collect::<Vec<_>>(), None)?;
    Ok(lifted)
}

pub fn run(Args { folder, example, device, report: output }: Args) -> anyhow::Result<ExitCode> {
    let example = example.as_deref().and_then(Example::named).map(|example| {
        let folder = tempfile::tempdir()?;
        example.open_in(folder.path())?;
        anyhow::Ok(folder)
    });
    let example = example.transpose()?;
    let lifted = open(&example.as_ref().map(|it| it.path().into()).or(folder).unwrap_or_default(), &output)?;
    let (report, edit) = watched(Otherwise::Nothing, |watch| {
        let report = replay::run(&lifted, device.clone(), watch)?;
        let edit = report.is_edited.then(|| compare_edit(&lifted, device, watch)).transpose()?;
        anyhow::Ok((report, edit))
    })?;
    let (mut blocks, mut fixes, mut json) =
        ([report.answer(), report.figures()].concat(), report.fixes(), to_json(&report));
    if let Some(edit) = edit {
        blocks.insert(0, Block::Answer(edit_sentence(&edit), None));
        fixes.insert(0, lifted.source_fix());
        json["edit"] = json!({
            "original_ms": to_ms(edit.difference.before),
            "kernel_ms": to_ms(edit.difference.after),
            "output": edit.check.output.name(),
            "verdict": edit.difference.verdict().name(),
        });
    }
    blocks.extend(program_command(&lifted, &fixes));
    output.finish(&page(&blocks), &json).map(|()| ExitCode::SUCCESS)
}

pub fn to_json(report: &ReplayReport) -> Value {
    let kernel = &report.lifted.manifest.kernel;
    let trial = |trial: &Trial| {
        json!({
            "change": trial.change.name(),
            "kernel_ms": to_ms(trial.difference.after),
            "output": trial.check.output.name(),
            "output_detail": trial.check.detail,
            "verdict": trial.difference.verdict().name(),
            "lines": trial.lines,
            "fix": trial.change.fix(kernel).as_ref().map(Fix::to_string),
        })
    };
    json!({
        "format": 1,
        "verdict": report.verdict(),
        "kernel": kernel,
        "device": report.device,
        "kernel_ms": to_ms(report.time),
        "output": report.check.output.name(),
        "output_detail": report.check.detail,
        "gb_s": report.rate(),
        "copy_gb_s": report.copy_rate(),
        "empty_launch_ms": report.limits.as_ref().map(|limits| to_ms(limits.empty_launch)),
        "trials": Value::from_iter(report.trials.iter().map(trial)),
        "edit": null,
        "remarks": report.remarks,
    })
}

pub fn tune(
    folder: &Path,
    device: Option<String>,
    sweep: &Sweep,
    output: &JsonReport,
) -> anyhow::Result<ExitCode> {
    let lifted = open(folder, output)?;
    let dimensions = lifted.manifest.shape.global.len();
    if let Some(size) = sweep.sizes.iter().find(|size| ![0, dimensions].contains(&size.len())) {
        anyhow::bail!(
            "the launch is {}, so {} does not fit: give {dimensions} sides",
            lifted.manifest.shape.text(),
            size_text(size)
        );
    }
    let tuning = watched(Otherwise::Nothing, |watch| tuning::run(&lifted, device, sweep, watch))?;
    let candidate = |Candidate { defines, screened, .. }: &Candidate| {
        json!({
            "local": size_text(&screened.size),
            "defines": defines,
            "kernel_ms": screened.result.as_ref().ok().map(|(time, _)| to_ms(*time)),
            "output": screened.result.as_ref().ok().map(|(_, check)| check.output.name()),
            "error": screened.result.as_ref().err(),
        })
    };
    let best = tuning.best.as_ref().map(|(n, trial)| {
        let mut best = candidate(&tuning.candidates[*n]);
        best["kernel_ms"] = to_ms(trial.difference.after).into();
        best
    });
    let json = json!({
        "format": 1,
        "kernel": lifted.manifest.kernel,
        "device": tuning.device,
        "kernel_ms": to_ms(tuning.time),
        "output": tuning.check.output.name(),
        "best": best,
        "fix": Value::from_iter(tuning.fixes().iter().map(Fix::to_string)),
        "candidates": Value::from_iter(tuning.candidates.iter().map(candidate)),
    });
    output.finish(&page(&tuning.page()), &json).map(|()| ExitCode::SUCCESS)
}
