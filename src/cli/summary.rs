//! The whole summary for people, which `run`, `trace` and `report` print with `--details`.

use itertools::Itertools;

use super::table::{and_more, printable, row, table, wrapped};
use super::trace_summary::{by_line, exit_status, extensions, frame_kinds, framing, tracer_cost};
use super::{findings, host_summary};
use crate::capture::{
    Basis, Capture, Frame, FrameSet, KernelRow, Share, Stats, by_shape, frame_set, kernels, outside_the_loop,
};
use crate::diagnose::{Diagnosis, Scope, diagnose, fix_calls};
use crate::record::{DeviceKind, Level, Missing, Nanos, Producer, Span};
use crate::units::{self, count, ms};

const MOST_ROWS: usize = 10;
const BAR_CELLS: f64 = 24.0;

pub fn summary(capture: &Capture) -> String {
    let (set, kernel_rows) =
        (frame_set::frame_set(capture, Span::ALL), kernels::kernel_table(capture, Span::ALL));
    let diagnosis = diagnose(capture, Scope::REPORT);
    let sections = [
        wrapped(&diagnosis.verdict, "", ""),
        findings::section(&diagnosis),
        heading(capture),
        frames(capture, &set) + &shares(&set),
        framing(capture) + &frame_kinds(capture) + &outside(capture, &set, &kernel_rows),
        kernels(kernel_rows),
        by_line(capture, &set),
        host_summary::by_line(capture, MOST_ROWS) + &host_summary::usage(capture),
        caveats(capture, &diagnosis) + &exit_status(capture) + &extensions(capture) + &tracer_cost(capture),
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
    if let Some(mark) = capture.pipeline_settings(None) {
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

pub fn frames(capture: &Capture, set: &FrameSet) -> String {
    let frames = count(capture.frame_count().into(), "frame");
    let Some((time, rate)) = set.time().zip(set.rate()) else { return frames + ".\n" };
    if set.basis == Basis::Run {
        return format!("The run takes {} ms.\n", ms(time));
    } else if set.is_warm_up {
        return format!("{frames}, all warm-up, at {} ms each.\n", ms(time));
    }
    let warm_up = units::duration(set.warm_up().map(Frame::active).sum());
    let p95 = Stats::of(set.undisturbed().map(Frame::active)).map_or(time, |stats| stats.p95);
    let mut text = format!(
        "{frames}, {} of them warm-up ({warm_up}). A frame takes {} ms (p95 {})",
        set.warm_up().count(),
        ms(time),
        ms(p95)
    );
    match set.mean(|frame| Some(frame.charged(Share::Idle))) {
        Some(idle) if idle > time / 100 && capture.begin.producer == Producer::Tracer => {
            text += &format!(", besides {} for the tracer's hashing: {rate:.1} frames/s", ms(idle))
        }
        Some(idle) if idle > time / 100 => {
            text += &format!(" and idles for {}: {rate:.1} frames/s", ms(idle))
        }
        _ => text += &format!(", at {rate:.1} frames/s"),
    }
    text + ".\n"
}

/// A row for each share that has time, or whose time is unknown.
fn shares(set: &FrameSet) -> String {
    let Some(wall) = set.mean(|frame| Some(frame.wall())) else { return String::new() };
    let p95_heading = if set.count() > 1 { "p95 ms" } else { "" };
    let mut rows = vec![row([&"share", &"ms", &p95_heading, &"of all"])];
    for share in Share::ALL {
        let stats = Stats::of(set.frames().filter_map(|frame| frame.share(share)));
        match set.mean(|frame| frame.share(share)).zip(stats) {
            None => rows.push(row([&share.name(), &"unknown"])),
            Some((mean, stats)) if stats.total > 0 => {
                let part = mean as f64 / wall.max(1) as f64;
                let bar = "█".repeat((part * BAR_CELLS).round() as usize);
                let p95 = if set.count() > 1 { ms(stats.p95) } else { String::new() };
                rows.push(row([&share.name(), &ms(mean), &p95, &format!("{:.1}%", part * 100.0), &bar]));
            }
            Some(_) => {}
        }
    }
    table("lrrrl", &rows)
}

/// The work of a trace that its frames' figures leave out.
pub fn outside(capture: &Capture, set: &FrameSet, kernels: &[KernelRow]) -> String {
    if capture.begin.producer != Producer::Tracer || set.basis == Basis::Run {
        return String::new();
    }
    let rows = outside_the_loop(kernels);
    let by_kernel = rows.iter().map(|row| (&row.kernel, row.times.map(|times| times.total))).into_group_map();
    let names = rows.iter().map(|row| &row.kernel).unique().map(|name| {
        match by_kernel[name].iter().copied().sum::<Option<Nanos>>() {
            Some(time) => format!("`{name}` ({})", units::duration(time)),
            None => format!("`{name}`"),
        }
    });
    match &names.collect_vec()[..] {
        [] => String::new(),
        names => format!("Outside the loop, the program runs {}.\n", units::listed(names)),
    }
}

fn kernels(kernels: Vec<KernelRow>) -> String {
    let shapes = by_shape(kernels);
    if shapes.is_empty() {
        return String::new();
    }
    let mut rows =
        vec![row([&"kernel", &"launches", &"total ms", &"median ms", &"p95 ms", &"global", &"local"])];
    for shape in shapes.iter().take(MOST_ROWS) {
        let time = |pick: fn(Stats) -> Nanos| shape.times.map_or("unknown".into(), |times| ms(pick(times)));
        let global = shape.shape.map(|shape| shape.global_text()).unwrap_or_default();
        let local = shape.shape.map(|it| it.local_text().unwrap_or("driver".into())).unwrap_or_default();
        let [total, median, p95] = [time(|t| t.total), time(|t| t.median), time(|t| t.p95)];
        let is_partial = shape.times.is_some_and(|times| (times.count as u64) < shape.launches);
        let total = if is_partial { format!("over {total}") } else { total };
        rows.push(row([&shape.kernel, &shape.launches, &total, &median, &p95, &global, &local]));
    }
    table("lrrrrrr", &rows) + &and_more(shapes.len(), MOST_ROWS)
}

/// What makes the numbers less than whole.
pub fn caveats(capture: &Capture, diagnosis: &Diagnosis) -> String {
    let mut lines = diagnosis.caveats.clone();
    let mut steady = capture.steady_frames().peekable();
    let spared = steady.peek().is_some() && steady.all(|frame| frame.hidden().is_some());
    let when = if spared { " outside the steady frames" } else { "" };
    for (why, &commands) in capture.missing.iter().filter(|(why, _)| **why != Missing::BetweenBursts) {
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
    lines.extend(capture.fixes.all_calls().iter().map(fix_calls));
    if capture.marks.len() > 1 {
        let changes = count(capture.marks.len() as u64 - 1, "change");
        lines.push(match capture.pipeline_settings(None) {
            Some(_) => format!(
                "The statistics span {changes} of settings or frame size; the verdict and the heading are for the last."
            ),
            None => format!("The statistics span {changes} of fixes; the findings are for the last."),
        });
    }
    if capture.detail_from > 0 {
        let from = units::duration(capture.detail_from);
        lines.push(format!("Calls before {from} have left memory: findings and lines cover the rest."));
    }
    let notes = capture.notes.iter().unique_by(|note| &note.text);
    lines.extend(notes.map(|note| match note.level {
        Level::Error => format!("Stopped: {}", note.text.lines().next().unwrap_or_default()),
        _ => note.text.clone(),
    }));
    lines.iter().map(|line| format!("{line}\n")).collect()
}
