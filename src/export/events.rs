//! The events CSV: a row per call, with its command's times on the host's clock.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use super::stretches::Stretches;
use super::{csv_writer, field, io_error, ticker};
use crate::capture::{CallEntry, Capture, ThreadLane};
use crate::record::{ApiClass, CommandKind, Nanos, Object, Span};

const HEADER: [&str; 22] = [
    "frame",
    "process",
    "thread",
    "queue",
    "call",
    "name",
    "site",
    "host_start_ns",
    "host_end_ns",
    "queued_ns",
    "submit_ns",
    "start_ns",
    "end_ns",
    "bytes",
    "global_size",
    "local_size",
    "status",
    "missing",
    "skipped",
    "device",
    "settings",
    "stretch",
];

#[derive(Serialize)]
struct Row<'a> {
    frame: Option<u32>,
    process: u32,
    thread: u64,
    queue: Option<u32>,
    call: &'a str,
    name: Option<Cow<'a, str>>,
    site: Option<&'a str>,
    host_start_ns: Nanos,
    host_end_ns: Nanos,
    queued_ns: Option<Nanos>,
    submit_ns: Option<Nanos>,
    start_ns: Option<Nanos>,
    end_ns: Option<Nanos>,
    bytes: Option<u64>,
    global_size: Option<String>,
    local_size: Option<String>,
    status: i32,
    missing: Option<Cow<'a, str>>,
    skipped: u8,
    device: &'a str,
    settings: &'a str,
    stretch: usize,
}

pub fn write(capture: &Capture, span: Span, out: &mut dyn Write, progress: &dyn Fn(f32)) -> io::Result<()> {
    let (mut csv, stretches) = (csv_writer(out), Stretches::of(capture));
    csv.write_record(HEADER).map_err(io_error)?;
    let sites: Vec<_> = capture.sites.iter().map(|site| field(&site.to_string()).into_owned()).collect();
    let mut tick = ticker(capture, span, progress);
    for (at, call) in capture.calls_in_order(span) {
        if !matches!(call.api.class(), ApiClass::Idle | ApiClass::Source) {
            csv.serialize(row(capture, &capture.threads[at.thread().index()], call, &sites, &stretches))
                .map_err(io_error)?;
            tick(call.span.start);
        }
    }
    csv.flush()
}

fn row<'a>(
    capture: &'a Capture,
    thread: &ThreadLane,
    call: &CallEntry,
    sites: &'a [String],
    stretches: &'a Stretches,
) -> Row<'a> {
    let command = capture.command_of(call);
    let stamps = command.and_then(|command| command.stamps().ok());
    let shape = command.and_then(|command| capture.commands.shape(command));
    let object = call.object().and_then(|id| capture.objects.get(id)).map(|entry| entry.object);
    let (object_queue, object_name, object_bytes) = match object {
        Some(Object::Queue { .. }) => (call.object(), None, None),
        Some(Object::Kernel { name, .. }) => (None, Some(capture.text(name)), None),
        Some(Object::Memory { bytes, .. }) if call.api.class() == ApiClass::Create => {
            (None, None, Some(bytes))
        }
        _ => (None, None, None),
    };
    let moves_bytes =
        command.filter(|command| !matches!(command.kind, CommandKind::Kernel | CommandKind::Marker));
    let frame = capture.frame_of(call);
    let stretch = stretches.number(frame);
    let lane = command.and_then(|command| capture.commands.lanes.get(usize::from(command.lane)));
    Row {
        frame,
        process: thread.info.pid,
        thread: thread.info.tid,
        queue: command.map(|command| command.queue).or(object_queue).map(|id| id.0),
        call: call.api.name(),
        name: capture.kernel_name(call).or(object_name).map(field),
        site: call.site().map(|id| &*sites[id.index()]),
        host_start_ns: call.span.start,
        host_end_ns: call.span.end,
        queued_ns: stamps.map(|stamps| stamps.queued),
        submit_ns: stamps.and_then(|stamps| stamps.submit),
        start_ns: stamps.map(|stamps| stamps.run.start),
        end_ns: stamps.map(|stamps| stamps.run.end),
        bytes: moves_bytes.map(|command| command.bytes()).or(object_bytes),
        global_size: shape.map(|shape| shape.global_text()),
        local_size: shape.and_then(|shape| shape.local_text()),
        status: call.status,
        missing: command.and_then(|command| command.stamps().err()).map(|missing| field(missing.reason())),
        skipped: call.is_skipped().into(),
        device: stretches.device(stretch, lane.map(|lane| lane.device)),
        settings: stretches.settings(stretch),
        stretch,
    }
}

#[cfg(test)]
mod tests {
    use crate::capture::testing::Script;
    use crate::record::{Missing, Span, Times};

    #[test]
    fn names_stay_one_cell_of_text_whatever_the_reader_splits_at() {
        for (name, written) in [
            ("größe", "größe"),
            ("=1+1", "'=1+1"),
            ("-a,\"b\"", r#""'-a,""b""""#),
            ("a;=1+1", "\"a;=1+1\""),
            ("a\t=1+1", "\"a\t=1+1\""),
            ("a\n=1+1", "\"a\n=1+1\""),
        ] {
            let (mut script, mut out) = (Script::new(), Vec::new());
            let kernel = script.kernel(name, (0, 1));
            let command = script.launch(kernel, (1, 2));
            script.encoder.times(Times { command, stamps: Err(Missing::Placeholders) });
            super::write(&script.capture(), Span::ALL, &mut out, &|_| {}).unwrap();
            assert!(String::from_utf8_lossy(&out).contains(&format!(",clEnqueueNDRangeKernel,{written},")));
            let launch = csv::Reader::from_reader(&out[..]).into_records().last().unwrap().unwrap();
            assert_eq!(
                [&launch[5], &launch[17]],
                [&crate::export::cell(name), Missing::Placeholders.reason()]
            );
        }
    }
}
