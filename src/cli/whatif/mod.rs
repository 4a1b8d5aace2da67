//! `clscope whatif`

mod pipeline;
mod program;

use std::path::PathBuf;
use std::process::ExitCode;

use super::outputs::JsonReport;
use super::pipeline::PipelineArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clscope whatif --source clip.mp4 --ops 'gray,fast' --strategy opencv
  clscope whatif --scenario tiny-work-groups
  clscope whatif -- python app.py")]
pub struct Args {
    /// Write the figures as JSON (- is standard output)
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    program: program::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = JsonReport::check(args.json.as_deref())?;
    if !args.program.command.is_empty() {
        anyhow::ensure!(args.pipeline == PipelineArgs::default(), "give a pipeline or a program, not both");
        let (text, json) = program::run(args.program)?;
        return report.finish(&text, &json).map(|()| ExitCode::SUCCESS);
    }
    let (text, json) = pipeline::run(&args.pipeline)?;
    report.finish(&text, &json)?;
    Ok(ExitCode::SUCCESS)
}
