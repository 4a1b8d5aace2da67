//! The summary for people that `run`, `trace` and `report` print.

use itertools::Itertools;

use super::table::{and_more, printable, row, table};
use super::trace_summary::{by_line, framing, tracer_cost};
use super::{findings, host_summary};
use crate::capture::{Capture, Frame, Pace, Share, Stats};
use crate::record::{DeviceKind, Level, Nanos, Span};
use crate::units::{self, count, ms};

const MOST_ROWS: usize = 10;
const BAR_CELLS: f64 = 24.0;

pub fn summary(capture: &Capture) -> String {
    let sections = [
        heading(capture),
        frames(capture),
        framing(capture),
        kernels(capture),
        by_line(capture),
        host_summary::by_line(capture, MOST_ROWS) + &host_summary::usage(capture),
        findings::section(capture),
        caveats(capture) + &tracer_cost(capture),
    ];
    printable(&sections.iter().filter(|section| !section.is_empty()).join("\n"))
}

fn heading(capture: &Capture) -> String {
    let mut rows = Vec::new();
    if !capture.begin.command.is_empty() {
        rows.push(row([&"Program", &capture.begin.command.join(" ")]));
    }
    if let Some(device) = capture.main_device() {
        let kind = if device.kind == DeviceKind::Reference {
            String::new()
        } else {
            format!("{}, ", device.kind.name())
        };
        rows.push(row([&"Device", &format!("{} ({kind}{})", device.name, device.platform)]));
    }
    if let Some(mark) = capture.marks.last() {
        let input =
            if mark.source.contains(&mark.input) { String::new() } else { format!(" ({})", mark.input) };
        rows.push(row([&"Source", &(mark.source.clone() + &input)]));
        rows.push(row([
            &"Stages",
            &if mark.stages.is_empty() { "none".into() } else { mark.stages.join(" → ") },
        ]));
        rows.push(row([
            &"In effect",
            &mark.switches.iter().map(|(name, value)| format!("{name}={value}")).join(" "),
        ]));
    }
    let totals = capture.totals;
    let counts = [
        (totals.builds, "build"),
        (totals.kernels_created, "kernel object"),
        (totals.buffers_created, "buffer"),
        (totals.launches, "launch"),
        (totals.syncs, "wait"),
    ];
    rows.push(row([&"In all", &counts.map(|(number, noun)| count(number, noun)).join(", ")]));
    let moved =
        [(totals.upload_bytes, "up"), (totals.download_bytes, "down"), (totals.mapped_bytes, "mapped")];
    let moved = moved
        .iter()
        .filter(|(bytes, _)| *bytes > 0)
        .map(|&(bytes, way)| format!("{} {way}", units::bytes(bytes)))
        .join(", ");
    rows.extend((!moved.is_empty()).then(|| row([&"Moved", &moved])));
    table("ll", &rows).lines().map(|line| line[2..].to_owned() + "\n").collect()
}

fn frames(capture: &Capture) -> String {
    let (warm_up, steady): (Vec<&Frame>, Vec<&Frame>) =
        capture.frames().iter().partition(|frame| frame.warm_up);
    let warm_up_time = units::duration(warm_up.iter().map(|frame| frame.active()).sum());
    let mut text = count(capture.frame_count().into(), "frame");
    match Stats::of(steady.iter().map(|frame| frame.active())) {
        _ if warm_up.is_empty() && steady.is_empty() => text + ".\n",
        None => {
            text + &format!(", all warm-up ({warm_up_time}). Where its time went:\n")
                + &shares(&warm_up, Pace { window: 1 })
        }
        Some(active) => {
            let wall: Nanos = steady.iter().map(|frame| frame.wall()).sum();
            let pace = Pace::of(steady.iter().copied());
            let usual = pace.median(steady.iter().map(|frame| frame.active())).unwrap_or(active.median);
            let rate = steady.len() as f64 * 1e9 / wall.max(1) as f64;
            text += &format!(", {} of them warm-up ({warm_up_time}). ", warm_up.len());
            text += &format!(
                "A steady frame takes {} ms (p95 {}), at {rate:.1} frames/s",
                ms(usual),
                ms(active.p95)
            );
            if let Some(latency) = Stats::of(steady.iter().filter_map(|frame| frame.latency)) {
                text += &format!(", with a latency of {} ms", ms(latency.median));
            }
            if pace.window > 1 {
                let window = pace.window;
                text += &format!(
                    ".\nFrames in flight end in bursts, so these medians are of means over {window} frames"
                );
            }
            text + ".\n" + &shares(&steady, pace)
        }
    }
}

/// A row for each share that has time, or whose time is unknown.
fn shares(frames: &[&Frame], pace: Pace) -> String {
    let wall: Nanos = frames.iter().map(|frame| frame.wall()).sum();
    let mut rows = vec![row([&"share", &"median ms", &"p95 ms", &"of all"])];
    for share in Share::ALL {
        let times = frames.iter().filter_map(|frame| frame.share(share));
        match Stats::of(times.clone()).zip(pace.median(times)) {
            None => rows.push(row([&share.name(), &"unknown"])),
            Some((stats, median)) if stats.total > 0 => {
                let part = stats.total as f64 / wall.max(1) as f64;
                let bar = "█".repeat((part * BAR_CELLS).round() as usize);
                rows.push(row([
                    &share.name(),
                    &ms(median),
                    &ms(stats.p95),
                    &format!("{:.1}%", part * 100.0),
                    &bar,
                ]));
            }
            Some(_) => {}
        }
    }
    table("lrrrl", &rows)
}

fn kernels(capture: &Capture) -> String {
    let kernels = capture.kernel_table(Span::new(0, Nanos::MAX));
    let mut rows =
        vec![row([&"kernel", &"launches", &"total ms", &"median ms", &"p95 ms", &"global", &"local"])];
    for kernel in kernels.iter().take(MOST_ROWS) {
        let time = |pick: fn(Stats) -> Nanos| kernel.times.map_or("unknown".into(), |times| ms(pick(times)));
        let global = kernel.shape.map(|shape| shape.global_text()).unwrap_or_default();
        let local =
            kernel.shape.map(|shape| shape.local_text().unwrap_or("driver".into())).unwrap_or_default();
        let [total, median, p95] = [time(|t| t.total), time(|t| t.median), time(|t| t.p95)];
        let is_partial = kernel.times.is_some_and(|times| (times.count as u64) < kernel.launches);
        let total = if is_partial { format!("over {total}") } else { total };
        rows.push(row([&kernel.name, &kernel.launches, &total, &median, &p95, &global, &local]));
    }
    if kernels.is_empty() {
        String::new()
    } else {
        table("lrrrrrr", &rows) + &and_more(kernels.len(), MOST_ROWS)
    }
}

/// What makes the numbers less than whole.
fn caveats(capture: &Capture) -> String {
    let mut lines = Vec::new();
    let mut steady = capture.steady_frames().peekable();
    let spared = steady.peek().is_some() && steady.all(|frame| frame.hidden().is_some());
    let when = if spared { " outside the steady frames" } else { "" };
    for (why, &commands) in &capture.missing {
        lines.push(format!("No device times for {}{when}: {}.", count(commands, "command"), why.reason()));
    }
    if capture.lost_records > 0 {
        lines.push(format!(
            "{} could not be kept, so counts and times are too low.",
            count(capture.lost_records, "record")
        ));
    }
    if capture.is_cut_off() {
        lines.push("The capture is cut off: it holds everything up to its last whole record.".into());
    }
    if capture.marks.len() > 1 {
        let changes = count(capture.marks.len() as u64 - 1, "change");
        lines.push(format!(
            "The statistics span {changes} of settings or frame size; the heading shows the last."
        ));
    }
    if capture.detail_from > 0 {
        let from = units::duration(capture.detail_from);
        lines.push(format!(
            "Calls before {from} have left memory: the kernel table and findings cover the rest."
        ));
    }
    let notes = capture.notes.iter().unique_by(|note| &note.text);
    lines.extend(notes.map(|note| match note.level {
        Level::Error => format!("Stopped: {}", note.text.lines().next().unwrap_or_default()),
        _ => note.text.clone(),
    }));
    lines.iter().map(|line| format!("{line}\n")).collect()
}
