//! The frame CSV: a row per frame.

use std::io::{self, Write};

use super::stretches::Stretches;
use super::{csv_writer, io_error};
use crate::capture::{COUNT_COLUMNS, Capture, TIME_COLUMNS};
use crate::record::{Nanos, Span};

const LAST_COLUMNS: [&str; 6] = ["warm_up", "device", "settings", "stretch", "active_ms", "disturbed"];

pub fn write(capture: &Capture, span: Span, out: &mut dyn Write) -> io::Result<()> {
    let (mut csv, stretches) = (csv_writer(out), Stretches::of(capture));
    let header = ["frame", "start_ms"].into_iter().chain(TIME_COLUMNS.map(|(name, _)| name));
    csv.write_record(header.chain(COUNT_COLUMNS.map(|(name, _)| name)).chain(LAST_COLUMNS))
        .map_err(io_error)?;
    for frame in capture.frames_in(span) {
        let stretch = stretches.number(Some(frame.index));
        let row = [frame.index.to_string(), exact_ms(frame.span.start)]
            .into_iter()
            .chain(TIME_COLUMNS.iter().map(|(_, time)| time(frame).map(exact_ms).unwrap_or_default()))
            .chain(COUNT_COLUMNS.iter().map(|(_, count)| count(&frame.counts).to_string()))
            .chain([
                u8::from(frame.warm_up).to_string(),
                stretches.devices_of(frame),
                stretches.settings(stretch).into(),
                stretch.to_string(),
                exact_ms(frame.active()),
                u8::from(frame.disturbed).to_string(),
            ]);
        csv.write_record(row).map_err(io_error)?;
    }
    csv.flush()
}

/// Every digit, so that the shares add up in the file as they do in the capture.
fn exact_ms(time: Nanos) -> String {
    format!("{}.{:06}", time / 1_000_000, time % 1_000_000)
}
