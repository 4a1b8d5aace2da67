//! `clscope whatif`

mod pipeline;

use std::path::PathBuf;
use std::process::ExitCode;

use super::outputs::JsonReport;
use super::pipeline::PipelineArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clscope whatif --source clip.mp4 --ops 'gray,fast' --strategy opencv
  clscope whatif --scenario tiny-work-groups")]
pub struct Args {
    /// Write the figures as JSON (- is standard output)
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = JsonReport::check(args.json.as_deref())?;
    let (text, json) = pipeline::run(&args.pipeline)?;
    report.finish(&text, &json)?;
    Ok(ExitCode::SUCCESS)
}
