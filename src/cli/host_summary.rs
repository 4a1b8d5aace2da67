//! The parts of the summary on the host: its time by line, and what its threads used.

use super::table::{and_more, table};
use crate::capture::host::{HostReport, Split, Used};
use crate::capture::{Capture, host};
use crate::record::{Nanos, Span, State};
use crate::units::{count, duration, ms};
use crate::wording::SourceFiles;

const SOURCE_CHARACTERS: usize = 44;
const FUNCTION_CHARACTERS: usize = 48;
/// Less than this part of a frame is not worth a row.
const LEAST_DIVISOR: Nanos = 100;

/// The `most` lines on which the host spends its time outside OpenCL. Empty if that is next to none.
pub fn by_line(capture: &Capture, most: usize) -> String {
    let Some(report) = host::host_report(capture, Span::ALL).filter(|_| capture.host.has_samples()) else {
        return String::new();
    };
    let (host, least) = (&report.time, report.frame_time / LEAST_DIVISOR);
    let mut sources = SourceFiles::default();
    let mut rows = Vec::new();
    for line in host.lines.iter().filter(|line| line.time.total() > least) {
        let source = sources.line(capture, &line.site).unwrap_or_default().trim().replace('\t', " ");
        let texts = [line.site.place(), shortened(&line.functions(), FUNCTION_CHARACTERS)];
        rows.push((line.time, texts, line.asleep_for, shortened(&source, SOURCE_CHARACTERS)));
    }
    let has_unplaced = host.unplaced.iter().any(|gap| gap.time.total() > least);
    for gap in host.unplaced.iter().filter(|gap| gap.time.total() > least) {
        rows.push((
            gap.time,
            ["unknown".into(), crate::wording::where_unplaced(gap, capture)],
            gap.asleep_for,
            String::new(),
        ));
    }
    if rows.is_empty() {
        return String::new();
    }
    rows.sort_by_key(|(time, ..)| std::cmp::Reverse(time.total()));
    let heading = ["line", "hottest function", "running", "asleep", "for", "no core", "not seen", ""];
    let mut cells = vec![heading.map(String::from).to_vec()];
    for (time, texts, asleep_for, source) in rows.iter().take(most).cloned() {
        cells.push(texts.into_iter().chain(figures(time, asleep_for)).chain([source]).collect());
    }
    let over = if report.frames > 1 { "a steady frame" } else { "the run" };
    let mut text = format!(
        "Outside OpenCL the host spends {} of {over}. By line, in ms:\n",
        duration(host.total.total())
    );
    text += &without_empty_columns("llrrlrrl", cells);
    text += &and_more(rows.len(), most);
    if let Some(watch) = capture.host.watch.as_ref().filter(|_| has_unplaced) {
        // The graver ones are among the notes.
        for limit in watch.limits.iter().filter(|&limit| capture.notes.iter().all(|note| note.text != *limit))
        {
            text += &format!("{limit}\n");
        }
    }
    text
}

/// A sentence on the two lines that hold most of the host's time, if they hold a tenth of a frame.
pub fn costliest_lines(capture: &Capture) -> String {
    let Some(report) = host::host_report(capture, Span::ALL) else { return String::new() };
    let notable = report.time.lines.iter().take(2).filter(|line| line.time.total() > report.frame_time / 10);
    let lines = notable.map(|line| format!("{} at {}", duration(line.time.total()), line.site.short()));
    match lines.collect::<Vec<_>>().join(" and ") {
        lines if lines.is_empty() => lines,
        lines => format!("Outside OpenCL, the host spends {lines}."),
    }
}

fn figures(time: Split, asleep_for: Option<State>) -> [String; 5] {
    let shown = |time: Nanos| if time > 0 { ms(time) } else { String::new() };
    let reason = asleep_for.map_or("", State::name).into();
    [shown(time.cpu), shown(time.asleep), reason, shown(time.waiting), shown(time.unknown)]
}

fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// The first row is the heading.
fn without_empty_columns(align: &str, mut rows: Vec<Vec<String>>) -> String {
    let mut align = align.to_owned();
    for column in (0..align.len()).rev() {
        if rows[1..].iter().all(|row| row[column].is_empty()) {
            align.remove(column);
            for row in &mut rows {
                row.remove(column);
            }
        }
    }
    table(&align, &rows)
}

/// What all the program's threads used, the driver's too, and who else had the cores.
pub fn usage(capture: &Capture) -> String {
    let Some((watch, report)) = capture.host.watch.as_ref().zip(host::host_report(capture, Span::ALL)) else {
        return String::new();
    };
    if report.threads.is_empty() {
        return String::new();
    }
    let mut all = Used::default();
    for &(_, used) in &report.threads {
        all.add(used);
    }
    let mut text = format!(
        "In {}, {} ran for {}",
        if report.frames > 1 { "a steady frame" } else { "the run" },
        count(report.threads.len() as u64, "thread"),
        duration(all.cpu)
    );
    if watch.knows_waiting {
        text += &format!(", waited {} for a core", duration(all.waiting));
    }
    if watch.fault_cost.is_some() {
        text += &format!(", with {}", count(all.faults.round() as u64, "page fault"));
    }
    format!("{text}. {}\n", others(&report))
}

fn others(report: &HostReport) -> String {
    match report.crowding {
        Some(crowding) => {
            let cores = count(crowding.cores.into(), "core");
            let mut text =
                format!("Other programs used {:.1} of {cores}", crowding.cores_of(crowding.others));
            if crowding.cores_of(crowding.stolen) >= 0.1 {
                text += &format!(", and the hypervisor {:.1}", crowding.cores_of(crowding.stolen));
            }
            text + "."
        }
        None => "What other programs used is unknown.".into(),
    }
}
