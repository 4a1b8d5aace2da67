//! `clscope whatif`

mod pipeline;
mod program;

use std::process::ExitCode;

use super::outputs::JsonReport;
use super::pipeline::PipelineArgs;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clscope whatif --source clip.mp4 --ops 'gray,fast' --strategy opencv
  clscope whatif --scenario tiny-work-groups
  clscope whatif -- python app.py
  clscope whatif --fix local:blur=32x8 -- ./app input.mp4
  clscope whatif --for 20 -- python camera_loop.py")]
pub struct Args {
    #[command(flatten)]
    report: JsonReport,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    program: program::Args,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (text, json) = if args.program.command.is_empty() {
        pipeline::run(&args.pipeline, &args.report)?
    } else {
        anyhow::ensure!(args.pipeline == PipelineArgs::default(), "give a pipeline or a program, not both");
        program::run(args.program, &args.report)?
    };
    args.report.finish(&text, &json).map(|()| ExitCode::SUCCESS)
}
