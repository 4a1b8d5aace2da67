//! `clscope [FILE]`: the window.

use std::ffi::OsString;
use std::process::ExitCode;

use super::pipeline::PipelineArgs;

#[derive(clap::Args)]
#[group(id = "window")]
pub struct Args {
    /// An image, video, folder, pipeline or capture to open, or - for a stream on standard input
    #[arg(value_name = "FILE", conflicts_with = "source")]
    file: Option<OsString>,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.pipeline.settings()?;
    anyhow::bail!(
        "this clscope was built without its window: use `clscope run`, or build it with the `gui` feature"
    )
}
