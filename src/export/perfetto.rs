//! Chrome's trace JSON, which ui.perfetto.dev opens: named lanes, counters, and flows from enqueue to
//! execution.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::ticker;
use crate::capture::{COUNT_COLUMNS, CallEntry, Capture, CommandEntry, Share, ThreadLane, first_launch};
use crate::record::{CommandId, Nanos, Span, status_name, to_ms};

/// Above every real process id. The frames get this one, and each device one of those after it.
const FRAMES_PID: u64 = 1 << 30;

struct Trace<'a> {
    out: &'a mut dyn Write,
    separator: &'static str,
}

/// A process and one of its threads, as the format calls a group of lanes and a lane.
type Lane = (u64, u64);

impl Trace<'_> {
    fn event(&mut self, event: &Value) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut *self.out, event)?)
    }

    fn name(&mut self, what: &str, (pid, tid): Lane, name: &str) -> io::Result<()> {
        self.event(&json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}}))
    }

    fn slice(
        &mut self,
        (pid, tid): Lane,
        span: Span,
        name: &str,
        category: &str,
        args: Value,
    ) -> io::Result<()> {
        let (ts, dur) = (micros(span.start), micros(span.duration()));
        self.event(&json!({
            "ph": "X",
            "name": name,
            "cat": category,
            "pid": pid,
            "tid": tid,
            "ts": ts,
            "dur": dur,
            "args": args,
        }))
    }
}

/// A thread may have several lanes, so they go by our ids and not the system's.
fn lane_of(thread: &ThreadLane) -> Lane {
    (thread.info.pid.into(), u64::from(thread.id.0) + 1)
}

fn micros(time: Nanos) -> f64 {
    time as f64 / 1e3
}

pub fn write(capture: &Capture, span: Span, out: &mut dyn Write, progress: &dyn Fn(f32)) -> io::Result<()> {
    out.write_all(b"{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n")?;
    let mut trace = Trace { out, separator: "" };
    write_frames(capture, span, &mut trace)?;
    for thread in &capture.threads {
        let lane = lane_of(thread);
        trace.name("process_name", lane, &thread.info.process_name)?;
        trace.name("thread_name", lane, &format!("{} ({})", thread.info.name, thread.info.tid))?;
        // They come first, so that each encloses an OpenCL call of the very same span.
        for invocation in thread.invocations_in(span) {
            let site = capture.site(invocation.site);
            trace.slice(
                lane,
                invocation.span,
                &site.function,
                "library",
                json!({"site": site.to_string()}),
            )?;
        }
    }
    let mut device_rows = DeviceRows::default();
    let mut tick = ticker(capture, span, progress);
    for (at, call) in capture.calls_in_order(span) {
        let lane = lane_of(&capture.threads[at.thread().index()]);
        let mut args = json!({
            "frame": capture.frame_of(call),
            "site": call.site().map(|id| capture.site(id).to_string()),
        });
        if call.status != 0 {
            args["status"] = status_name(call.status).into();
        }
        if let Some(missing) = capture.command_of(call).and_then(|command| command.stamps().err()) {
            args["no device times"] = missing.reason().into();
        }
        trace.slice(lane, call.span, call.api.name(), capture.call_share(call).name(), args)?;
        if let Some((id, command)) = call.command().zip(capture.command_of(call)) {
            device_rows.write(capture, &mut trace, (lane, call), (id, command))?;
        }
        tick(call.span.start);
    }
    trace.out.write_all(b"\n]}\n")
}

fn write_frames(capture: &Capture, span: Span, trace: &mut Trace) -> io::Result<()> {
    let lane = (FRAMES_PID, 1);
    trace.name("process_name", lane, "Frames")?;
    trace.name("thread_name", lane, "frames")?;
    for frame in capture.frames_in(span) {
        trace.slice(
            lane,
            frame.span,
            &format!("frame {}", frame.index),
            "frame",
            json!({"warm-up": frame.warm_up}),
        )?;
        let shares = Share::ALL
            .iter()
            .filter_map(|&share| Some((share.name().to_owned(), to_ms(frame.share(share)?).into())));
        let counts =
            COUNT_COLUMNS.iter().map(|(name, count)| ((*name).to_owned(), count(&frame.counts).into()));
        for (name, args) in
            [("ms", Value::Object(shares.collect())), ("per frame", Value::Object(counts.collect()))]
        {
            trace.event(&json!({"ph": "C", "name": name, "pid": FRAMES_PID, "ts": micros(frame.span.start), "args": args}))?;
        }
    }
    for mark in capture.marks.iter().filter(|mark| !mark.change.is_empty()) {
        if let Some(frame) = capture.frame(mark.frame).filter(|frame| span.hull(frame.span) == span) {
            let ts = micros(frame.span.start);
            trace.event(
                &json!({"ph": "i", "s": "p", "name": mark.change, "pid": FRAMES_PID, "tid": 1, "ts": ts}),
            )?;
        }
    }
    Ok(())
}

/// The format's lanes cannot hold slices that overlap, so a queue whose commands do gets more than one.
#[derive(Default)]
struct DeviceRows {
    /// For each queue lane, when each of its rows is free again.
    free_at: Vec<Vec<Nanos>>,
    named: BTreeSet<Lane>,
}

impl DeviceRows {
    fn write(
        &mut self,
        capture: &Capture,
        trace: &mut Trace,
        (host, call): (Lane, &CallEntry),
        (id, command): (CommandId, &CommandEntry),
    ) -> io::Result<()> {
        let number = usize::from(command.lane);
        let (Some(run), Some(queue)) = (command.run(), capture.commands.lanes.get(number)) else {
            return Ok(());
        };
        let compile = first_launch::inferred_compile(capture, id);
        self.free_at.resize_with(self.free_at.len().max(number + 1), Vec::new);
        let rows = &mut self.free_at[number];
        let row = rows.iter().position(|&free| free <= compile.unwrap_or(run).start).unwrap_or(rows.len());
        rows.resize(rows.len().max(row + 1), 0);
        rows[row] = run.end;

        let lane @ (pid, tid) =
            (FRAMES_PID + 1 + u64::from(queue.device.0), (number as u64 + 1) << 12 | row as u64);
        if self.named.insert(lane) {
            trace.name("process_name", lane, &capture.device(queue.device).name)?;
            let label = queue
                .label
                .map_or_else(|| format!("queue {number}"), |label| format!("{} queue", capture.text(label)));
            trace.name("thread_name", lane, &label)?;
        }
        if let Some(compile) = compile {
            trace.slice(lane, compile, "compile (inferred)", Share::Compile.name(), json!({}))?;
        }
        let args = match capture.commands.shape(command) {
            Some(shape) => json!({"global": shape.global_text(), "local": shape.local_text()}),
            None => json!({"bytes": command.bytes()}),
        };
        let name = capture.kernel_name(call).unwrap_or(call.api.name().trim_start_matches("clEnqueue"));
        trace.slice(lane, run, name, command.share().map_or("marker", Share::name), args)?;
        let flow = |phase, (pid, tid): Lane, at| {
            json!({
                "ph": phase,
                "bp": "e",
                "id": id.0,
                "name": "enqueue",
                "cat": "flow",
                "pid": pid,
                "tid": tid,
                "ts": micros(at),
            })
        };
        trace.event(&flow("s", host, call.span.start))?;
        trace.event(&flow("f", (pid, tid), run.start))
    }
}
