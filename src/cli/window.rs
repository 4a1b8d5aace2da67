//! `clscope [FILE]`: the window.

use std::ffi::OsString;
use std::process::ExitCode;

use super::pipeline::PipelineArgs;

#[derive(clap::Args)]
#[group(id = "window")]
pub struct Args {
    /// An image, video, folder, pipeline, capture or lifted launch to open, or - for a stream on standard input
    #[arg(value_name = "FILE", conflicts_with = "source")]
    file: Option<OsString>,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

#[cfg(feature = "gui")]
pub fn run(Args { file, mut pipeline }: Args) -> anyhow::Result<ExitCode> {
    use std::io::IsTerminal;

    use anyhow::{Context, ensure};

    use crate::source::SourceSpec;
    use crate::ui::{self, Start};

    let is_plain = pipeline == PipelineArgs::default();
    let start = match file {
        None if is_plain => Start::Pipeline(None),
        None if let Some(example) = pipeline.lifted_example() => Start::Example(example),
        Some(file) if crate::lifted::is_named_by(file.as_ref()) => {
            let device =
                pipeline.only_device().context("a lifted launch takes no pipeline options but --device")?;
            Start::Lifted(Box::new(crate::lifted::Lifted::open(file.as_ref())?), device)
        }
        Some(file) if file == "-" || ui::is_capture(file.as_ref()) => {
            ensure!(
                is_plain,
                "a capture has been run already, so it takes no pipeline options: leave them out"
            );
            if file == "-" {
                ensure!(
                    !std::io::stdin().is_terminal(),
                    "`-` shows a stream from a pipe, as in `ssh board clscope trace --capture - -- ./app | \
                     clscope -`"
                );
                Start::Stdin
            } else {
                std::fs::metadata(&file).with_context(|| format!("cannot open {}", file.display()))?;
                Start::Capture(file.into())
            }
        }
        file => {
            match file {
                Some(file) if crate::pipeline_file::is_pipeline(file.as_ref()) => {
                    pipeline.pipeline_file = Some(file.into())
                }
                file => pipeline.source = file.or(pipeline.source),
            }
            let file = pipeline.file()?;
            if let SourceSpec::Path(path) = &file.settings.source {
                ensure!(
                    path.exists(),
                    "there is no file or command `{}`: see `clscope --help`",
                    path.display()
                );
            }
            Start::Pipeline(Some(Box::new(file)))
        }
    };
    let has_no_console = crate::console::close_own();
    let shown = ui::open(start);
    if has_no_console && let Err(error) = &shown {
        ui::alert(&format!("{error:#}"));
    }
    shown?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(feature = "gui"))]
pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!(
        "this clscope was built without its window: use `clscope run`, or build it with the `gui` feature"
    )
}
