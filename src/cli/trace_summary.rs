//! The parts of the summary that only a traced program has.

use itertools::Itertools;

use super::table::{and_more, row, shell_word, table};
use crate::capture::framing::kinds;
use crate::capture::{Basis, Capture, FrameOn, FrameSet, OtherCut, Share, SiteTotals, Stats, framing, sites};
use crate::record::{Missing, Nanos, Producer, SiteId};
use crate::units::{self, count, ms};
use crate::wording;
use crate::wording::SourceFiles;

const MOST_LINES: usize = 15;
const SOURCE_CHARACTERS: usize = 50;
const SHARES_PER_KIND: usize = 3;

/// What the frames were cut on, and what else they could be cut on.
pub fn framing(capture: &Capture) -> String {
    let Some(sentence) = wording::how_frames_are_cut(capture).filter(|_| !capture.frames().is_empty()) else {
        return String::new();
    };
    let flag = |on: &FrameOn| format!("--frame-on {}", shell_word(on));
    let sentence = match capture.framing.other_cut() {
        Some(OtherCut { on, frames: Some(frames) }) => {
            format!("{sentence}\nAnother cut is plausible: {} gives {frames} frames.", flag(on))
        }
        Some(OtherCut { on, frames: None }) => format!("{sentence}\nAnother cut is plausible: {}.", flag(on)),
        None if !capture.has_frames_found()
            && !matches!(capture.framing.on(), FrameOn::Auto | FrameOn::None) =>
        {
            let choices =
                framing::frame_on_choices(capture).into_iter().filter(|&(_, times)| times > 1).take(4);
            match choices.map(|(on, times)| format!("{on} ({times} times)")).join(", ") {
                choices if choices.is_empty() => sentence,
                choices => format!("{sentence} --frame-on could cut it on {choices}."),
            }
        }
        None => sentence,
    };
    sentence + "\n"
}

/// The figures of each kind of frame.
pub fn frame_kinds(capture: &Capture) -> String {
    let mut rows =
        vec![row([&"kind of frame", &"frames", &"median ms", &"p95 ms", &"largest shares, median ms"])];
    for kind in kinds::frame_kinds(capture) {
        let Some(wall) = Stats::of(kind.frames.iter().map(|frame| frame.wall())) else { continue };
        let median = |share| {
            Some((Stats::median_of(kind.frames.iter().filter_map(|frame| frame.share(share)))?, share))
        };
        let shares = Share::ALL.into_iter().filter_map(median).sorted().rev().take(SHARES_PER_KIND);
        let shares = shares.map(|(time, share)| format!("{} {}", share.name(), ms(time))).join(", ");
        rows.push(row([
            &wording::kind_of_frame(&kind.distinction),
            &wall.count,
            &ms(wall.median),
            &ms(wall.p95),
            &shares,
        ]));
    }
    if rows.len() > 1 { table("lrrrl", &rows) } else { String::new() }
}

/// The costliest lines of the program.
pub fn by_line(capture: &Capture, set: &FrameSet) -> String {
    if capture.begin.producer != Producer::Tracer {
        return String::new();
    }
    let (totals, covered) = match set.calls_in_memory() {
        (spans, frames @ 1..) if set.basis == Basis::Frames => {
            (sites::site_totals_over(capture, &spans), count(frames as u64, "steady frame"))
        }
        _ => (capture.site_totals.clone(), "the whole run".into()),
    };
    let mut sites: Vec<_> = (0..).map(SiteId).zip(&totals).filter(|(_, totals)| totals.calls > 0).collect();
    if sites.is_empty() {
        return String::new();
    }
    sites.sort_by_key(|&(id, totals)| std::cmp::Reverse(totals.cost(id).max(totals.device().unwrap_or(0))));
    let heading =
        ["line", "call", "calls", "cost", "device", "blocked", "mostly for", "builds", "objects", "moved"];
    let mut rows = vec![heading.map(String::from).to_vec()];
    let mut sources = SourceFiles::default();
    for &(id, totals) in sites.iter().take(MOST_LINES) {
        let site = capture.site(id);
        let text = sources.line(capture, site).unwrap_or_default().trim();
        let text = match text.char_indices().nth(SOURCE_CHARACTERS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.into(),
        };
        let mut cells = row([&site.place(), &site.function, &totals.calls]);
        cells.extend(figures(capture, id, totals).into_iter().chain([text.replace('\t', " ")]));
        rows.push(cells);
    }
    format!(
        "By line, in ms over {covered}. Cost is the time in the call, with each wait moved to the line that \
         caused it.\n{}{}{}",
        table("llrrrrlrrrl", &rows),
        and_more(sites.len(), MOST_LINES),
        inside_libraries(capture, sites.iter().map(|&(id, _)| id)),
    )
}

/// Where the libraries of the costliest lines made their OpenCL calls.
fn inside_libraries(capture: &Capture, sites: impl Iterator<Item = SiteId>) -> String {
    const MOST_EACH: usize = 3;
    let mut rows = vec![row([&"line", &"in the library", &"OpenCL calls", &"ms"])];
    let with_places =
        sites.map(|id| (id, capture.traced.inside(id))).filter(|(_, places)| !places.is_empty());
    for (id, places) in with_places.take(MOST_EACH) {
        for inside in places.iter().take(MOST_EACH) {
            rows.push(row([&capture.site(id).place(), &inside.text(), &inside.calls, &ms(inside.time)]));
        }
    }
    if rows.len() == 1 {
        return String::new();
    }
    format!("\nInside the libraries, over the whole run:\n{}", table("llrr", &rows))
}

fn figures(capture: &Capture, id: SiteId, totals: &SiteTotals) -> [String; 7] {
    let time = |time: Nanos| if time > 0 { ms(time) } else { String::new() };
    let number = |number: u64, show: fn(u64) -> String| if number > 0 { show(number) } else { String::new() };
    let cause = totals.mostly_blocked_for().map(|(other, _)| match capture.site(other) {
        _ if other == id => "itself".into(),
        other if other.file == capture.site(id).file && other.line.is_some() => {
            format!("{} at {}", other.function, other.line.unwrap_or_default())
        }
        other => format!("{} at {}", other.function, other.place()),
    });
    let counts = totals.counts;
    [
        ms(totals.cost(id)),
        totals.device().map_or("unknown".into(), time),
        time(totals.blocked),
        cause.unwrap_or_default(),
        number(counts.builds, |builds| builds.to_string()),
        number(counts.kernels_created + counts.buffers_created, |objects| objects.to_string()),
        number(
            counts.upload_bytes.saturating_add(counts.download_bytes).saturating_add(counts.mapped_bytes),
            units::bytes,
        ),
    ]
}

/// Empty if the program ended well.
pub fn exit_status(capture: &Capture) -> String {
    match capture.end.as_ref().and_then(|end| end.exit_status).map(crate::record::ExitStatus) {
        Some(status) if let Some(cause) = status.cause() => {
            format!("The program ended with status {status}, as from {cause}.\n")
        }
        Some(status) if status.0 != 0 => format!("The program ended with status {status}.\n"),
        _ => String::new(),
    }
}

/// The functions of extensions that the program has, and whose calls are not recorded.
pub fn extensions(capture: &Capture) -> String {
    match capture.traced.extensions().map(|extension| &extension.name).join(", ") {
        names if names.is_empty() => names,
        names => format!("The program asked for functions whose calls are not recorded: {names}.\n"),
    }
}

/// What watching cost the program.
pub fn tracer_cost(capture: &Capture) -> String {
    let Some(end) = capture.end.as_ref() else { return String::new() };
    let mut text = String::new();
    if let Some(cost) = end.tracer_cost.filter(|&cost| cost > 0) {
        let part = cost as f64 * 100.0 / end.at.max(1) as f64;
        text += &format!("The tracer took {} of the program's time ({part:.1}%)", units::duration(cost));
        if let Some(sites) = end.sites_cost.filter(|&cost| cost > 0) {
            text += &format!(", {} of it for call sites", units::duration(sites));
        }
        text += if capture.missing.contains_key(&Missing::NotRequested) {
            ".\n"
        } else {
            ". The driver's own cost of timing commands is on top; --host-only avoids it.\n"
        };
    }
    text
}
