//! `clscope report`

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;

use super::capture_file::Gate;
use super::framing::{self, Framing};
use super::ignore_closed_pipe;
use super::outputs::{Outputs, is_stdio};
use super::piped::Piped;
use crate::capture::{self, Capture, Loading};

/// More than a capture's header.
const START_BYTES: u64 = 64;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clscope report run.clscope --csv frames.csv --perfetto timeline.json
  ssh board clscope trace --capture - -- ./app | clscope report -")]
pub struct Args {
    /// A capture file, or - for a stream on standard input
    #[arg(value_name = "CAPTURE")]
    input: PathBuf,
    #[command(flatten)]
    framing: Framing,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    args.outputs.check(std::slice::from_ref(&args.input), None)?;
    let loading =
        Loading { frame_on: args.framing.frame_on, detail_budget_bytes: args.outputs.detail_budget() };
    let capture = match args.outputs.capture_file(Gate::opened()) {
        None => open(&args.input, &loading)?,
        Some(copy) => copy_and_open(&args.input, copy, &loading).with_context(|| cannot_open(&args.input))?,
    };
    framing::check(&capture)?;
    args.outputs.finish(&capture, false)?;
    Ok(ExitCode::SUCCESS)
}

/// Opens a capture file, or standard input.
pub fn open(path: &Path, loading: &Loading) -> anyhow::Result<Capture> {
    let capture =
        if is_stdio(path) { loading.read(Piped::new(), |_| {}) } else { loading.load(path, |_| {}) };
    capture.with_context(|| cannot_open(path))
}

fn cannot_open(path: &Path) -> String {
    format!(
        "cannot open {}",
        if is_stdio(path) { "standard input".into() } else { path.display().to_string() }
    )
}

fn copy_and_open(
    path: &Path,
    to: Box<dyn Write + Send + Sync>,
    loading: &Loading,
) -> anyhow::Result<Capture> {
    let mut from: Box<dyn Read> =
        if is_stdio(path) { Box::new(Piped::new()) } else { Box::new(File::open(path)?) };
    // What does not even begin like a capture must not replace one.
    let mut start = Vec::new();
    from.by_ref().take(START_BYTES).read_to_end(&mut start)?;
    capture::read(&start[..], |_| {})?;

    Ok(loading.read(Tee { from: Box::new(io::Cursor::new(start).chain(from)), to }, |_| {})?)
}

/// Writes what is read through it.
struct Tee {
    from: Box<dyn Read>,
    to: Box<dyn Write + Send + Sync>,
}

impl Read for Tee {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.from.read(buffer)?;
        let copied = self.to.write_all(&buffer[..count]).and_then(|()| self.to.flush());
        ignore_closed_pipe(copied)
            .map(|()| count)
            .map_err(|error| io::Error::other(format!("its copy could not be written: {error}")))
    }
}
