//! A capture in other programs' formats: CSV, JSON and Perfetto.

mod events;
mod frames;
mod json;
mod json_findings;
mod json_host;
mod json_kernels;
mod json_trace;
mod perfetto;
mod stretches;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use crate::capture::Capture;
use crate::files;
use crate::record::{Nanos, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    FramesCsv,
    EventsCsv,
    Json,
    Perfetto,
}

impl Kind {
    /// Whether it lists calls, and so needs all of a capture's detail in memory.
    pub fn needs_detail(self) -> bool {
        matches!(self, Self::EventsCsv | Self::Perfetto)
    }
}

/// Writes a whole file, or leaves the old one. It covers the calls during `span` and the frames wholly within
/// it. `progress` gets fractions from 0 to 1.
pub fn write(
    kind: Kind,
    capture: &Capture,
    span: Span,
    path: &Path,
    progress: &dyn Fn(f32),
) -> Result<(), files::WriteError> {
    files::replace(path, |out| write_to(kind, capture, span, out, progress))
        .map_err(files::WriteError::at(path))
}

pub fn write_to(
    kind: Kind,
    capture: &Capture,
    span: Span,
    out: &mut dyn Write,
    progress: &dyn Fn(f32),
) -> io::Result<()> {
    match kind {
        Kind::FramesCsv => frames::write(capture, span, out),
        Kind::EventsCsv => events::write(capture, span, out, progress),
        Kind::Json => json::write(capture, span, out),
        Kind::Perfetto => perfetto::write(capture, span, out, progress),
    }
}

/// Text for a CSV cell. An apostrophe keeps a spreadsheet from taking a name for a formula.
pub fn cell(text: &str) -> Cow<'_, str> {
    let formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if formula { format!("'{text}").into() } else { text.into() }
}

/// A cell with its quotes. Spreadsheets also split at semicolons and tabs, and what followed one could be taken for
/// a formula.
fn field(text: &str) -> Cow<'_, str> {
    let text = cell(text);
    if text.contains([',', ';', '\t', '"', '\r', '\n']) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text
    }
}

/// It leaves the quoting to [`field`].
fn csv_writer(out: &mut dyn Write) -> csv::Writer<&mut dyn Write> {
    csv::WriterBuilder::new().has_headers(false).quote_style(csv::QuoteStyle::Never).from_writer(out)
}

/// The csv crate's errors hide what kind of I/O failure they hold, and a closed pipe must be recognised.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// Reports progress through a capture's time, now and then.
fn ticker<'a>(capture: &Capture, span: Span, progress: &'a dyn Fn(f32)) -> impl FnMut(Nanos) + 'a {
    let span = span.intersect(Span::new(capture.detail_from, capture.now));
    let mut rows = 0u32;
    move |at| {
        rows = rows.wrapping_add(1);
        if rows.is_multiple_of(1 << 14) {
            progress((at - span.start) as f32 / span.duration().max(1) as f32);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_name_becomes_a_formula() {
        for name in ["=1+1", "+x", "-x", "@SUM(A1)", "\t=1", " =1"] {
            assert_eq!(super::cell(name), format!("'{name}"));
        }
        assert_eq!(super::cell("blur=5"), "blur=5");
    }
}
