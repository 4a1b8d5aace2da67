//! The files that commands write, and the text for people that goes with them.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::capture_file::{CaptureFile, Gate};
use super::overwrite::check;
pub use super::overwrite::is_stdio;

use super::{brief, ignore_closed_pipe, print, print_json, summary, warn};
use crate::capture::{Capture, Recording};
use crate::export::{self, Kind};
use crate::files;
use crate::record::Span;

/// Without an export that lists calls, the oldest leave memory past this.
pub const DETAIL_BUDGET_BYTES: usize = 224 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "Outputs (- is standard output)")]
pub struct Outputs {
    /// A row per frame
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// A row per call
    #[arg(long, value_name = "FILE")]
    events_csv: Option<PathBuf>,
    /// Totals, statistics, sites and findings
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// A timeline for ui.perfetto.dev
    #[arg(long, value_name = "FILE")]
    perfetto: Option<PathBuf>,
    /// Everything, written as it happens, for `report`, `compare` and the window
    #[arg(long, value_name = "FILE.clscope")]
    capture: Option<PathBuf>,
    /// Print every finding, and the time by share, kernel and line, not only the verdict
    #[arg(long)]
    details: bool,
}

/// Whether standard output is a terminal that changes what is written to it.
fn mangles_bytes() -> bool {
    #[cfg(unix)]
    // SAFETY: all zeros is a valid `termios`, which the call fills.
    unsafe {
        let mut settings: libc::termios = std::mem::zeroed();
        libc::tcgetattr(libc::STDOUT_FILENO, &mut settings) == 0 && settings.c_oflag & libc::OPOST != 0
    }
    #[cfg(not(unix))]
    io::IsTerminal::is_terminal(&io::stdout())
}

impl Outputs {
    fn exports(&self) -> impl Iterator<Item = (Kind, &Path)> {
        let all = [
            (Kind::FramesCsv, &self.csv),
            (Kind::EventsCsv, &self.events_csv),
            (Kind::Json, &self.json),
            (Kind::Perfetto, &self.perfetto),
        ];
        all.into_iter().filter_map(|(kind, path)| Some((kind, path.as_deref()?)))
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.exports().map(|(_, path)| path).chain(self.capture.as_deref())
    }

    pub fn uses_stdout(&self) -> bool {
        self.paths().any(is_stdio)
    }

    /// Checks these outputs, and `another` that the command writes too, as [`check`] does.
    pub fn check(&self, inputs: &[PathBuf], another: Option<&Path>) -> anyhow::Result<()> {
        if self.capture.as_deref().is_some_and(is_stdio) && mangles_bytes() {
            bail!(
                "standard output is a terminal, which would mangle the capture. Through ssh, leave out -t; \
                 otherwise pipe it, or name a file"
            );
        }
        check(self.paths().chain(another), inputs)
    }

    /// Where `--capture` goes.
    pub fn capture_file(&self, gate: Gate) -> Option<Box<dyn Write + Send + Sync>> {
        Some(match self.capture.as_deref()? {
            path if is_stdio(path) => Box::new(io::stdout()),
            path => Box::new(CaptureFile::new(path.into(), gate)),
        })
    }

    /// None if an export needs every call.
    pub fn detail_budget(&self) -> Option<usize> {
        (!self.exports().any(|(kind, _)| kind.needs_detail())).then_some(DETAIL_BUDGET_BYTES)
    }

    /// Keeps a long recording within memory, as far as the exports allow.
    pub fn trim(&self, capture: &mut Capture) {
        if let Some(budget) = self.detail_budget() {
            capture.trim_detail(budget);
        }
    }

    /// Writes the exports and then the summary. One that fails does not keep the others from being written.
    pub fn finish(&self, capture: &Capture, summary_to_stderr: bool) -> anyhow::Result<()> {
        let write = |(kind, path): (Kind, &Path)| -> anyhow::Result<()> {
            if !is_stdio(path) {
                return Ok(export::write(kind, capture, Span::ALL, path, &|_| {})?);
            }
            let mut out = BufWriter::new(io::stdout().lock());
            let written =
                export::write_to(kind, capture, Span::ALL, &mut out, &|_| {}).and_then(|()| out.flush());
            ignore_closed_pipe(written).context("cannot write to standard output")
        };
        let written: Vec<_> = self.exports().map(write).collect();
        let summary = if self.details { summary::summary(capture) } else { brief::brief(capture) };
        if summary_to_stderr || self.uses_stdout() {
            warn(summary.trim_end());
        } else {
            print(&summary)?;
        }
        written.into_iter().collect()
    }

    /// Fails if the capture file stopped growing before the recording did.
    pub fn check_capture(&self, recording: &mut Recording) -> anyhow::Result<()> {
        match recording.write_error.take().zip(self.capture.clone()) {
            Some((cause, path)) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(files::WriteError { path, cause }).context("the capture holds only the start of the run")
            }
            _ => Ok(()),
        }
    }
}

/// The `--json` of a command whose result is one report.
#[derive(clap::Args)]
pub struct JsonReport {
    /// Write the figures as JSON (- is standard output)
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl JsonReport {
    /// As [`Outputs::check`].
    pub fn check(&self, inputs: &[PathBuf], another: Option<&Path>) -> anyhow::Result<()> {
        check(self.json.as_deref().into_iter().chain(another), inputs)
    }

    /// Prints `text` for people, and writes `json` if it was asked for.
    pub fn finish(&self, text: &str, json: &impl serde::Serialize) -> anyhow::Result<()> {
        if self.json.as_deref().is_some_and(is_stdio) {
            warn(text.trim_end());
            return print_json(json);
        }
        print(text)?;
        let Some(path) = &self.json else { return Ok(()) };
        let written = files::replace(path, |out| {
            serde_json::to_writer_pretty(&mut *out, json).map_err(Into::into).and_then(|()| writeln!(out))
        });
        Ok(written.map_err(files::WriteError::at(path))?)
    }
}
