//! What each line of a traced program, or each op, costs: a table, and the source text beside it.

use std::collections::BTreeMap;

use eframe::egui::Ui;

use super::host_lines::{self, HOST_LINES};
use super::sheet::{Cell, Query, Sheet, Target, number, text};
use super::source::Source;
use super::view::{Kind, Table};
use crate::capture::{Basis, Capture, Frame, Share, SiteTotals, frame_set, sites};
use crate::record::{Nanos, Producer, SiteId, Span};
use crate::ui::spotlight::Group;
use crate::ui::{Cx, format, names, widgets};

/// The tab opens on the host's lines if they take most of this many of the latest frames.
const FRAMES_TO_JUDGE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View {
    Calls,
    Host,
}

const VIEWS: [(View, &str, &str); 2] = [
    (View::Calls, "OpenCL calls", "What the lines that use OpenCL cost"),
    (View::Host, "Host code", "Where the time between OpenCL calls goes"),
];

struct Row {
    id: SiteId,
    totals: SiteTotals,
    frames: u64,
}

impl Row {
    fn time(&self, total: Nanos) -> Cell {
        Cell::Time(total / self.frames as Nanos)
    }

    fn count(&self, total: u64) -> Cell {
        Cell::Thousandths(total.saturating_mul(1_000) / self.frames)
    }
}

/// The steady frames within `span`, as the findings have them. Without any, the whole of it counts as one.
fn steady_part(capture: &Capture, span: Span) -> Option<(Vec<Span>, usize)> {
    let set = frame_set::frame_set(capture, span);
    Some(set.calls_in_memory())
        .filter(|&(_, frames)| frames > 0 && set.basis == Basis::Frames && !set.is_warm_up)
}

fn rows(capture: &Capture, span: Span) -> impl Iterator<Item = Row> {
    let (spans, frames) = steady_part(capture, span).unwrap_or((vec![span], 1));
    let sites = (0..).map(SiteId).zip(sites::site_totals_over(capture, &spans));
    sites.filter(|(_, totals)| totals.calls > 0).map(move |(id, totals)| Row {
        id,
        totals,
        frames: frames as u64,
    })
}

fn build(capture: &Capture, query: &Query) -> Sheet {
    let mut columns = vec![
        text("Function", "The op, or the library function that the program called.", |capture, row: &Row| {
            Cell::text(&capture.site(row.id).function)
        }),
        text("Line", "", |capture, row| names::place(capture.site(row.id)).map_or(Cell::Absent, Cell::Text)),
        number(
            "Cost",
            "Its host time, with each wait moved to the line whose work was waited for.",
            |_, row| row.time(row.totals.cost(row.id)),
        ),
        number("Device", "How long the device ran its commands.", |_, row| {
            row.totals.device().map_or(Cell::Absent, |time| row.time(time))
        }),
        number("Host", "Its time as a stopwatch around the line would give it.", |_, row| {
            row.time(row.totals.host)
        }),
        number("Blocked", "The part of its host time in which it waited for the device.", |_, row| {
            row.time(row.totals.blocked)
        }),
        text("Mostly for", "Whose work it waited for longest.", |capture, row| {
            match row.totals.mostly_blocked_for() {
                None => Cell::Absent,
                Some((site, _)) if site == row.id => Cell::text("its own"),
                Some((site, _)) => {
                    let site = capture.site(site);
                    Cell::Text(
                        names::place(site)
                            .filter(|_| site.line != capture.site(row.id).line)
                            .unwrap_or(site.function.clone()),
                    )
                }
            }
        }),
        number("Calls", "", |_, row| row.count(row.totals.calls)),
        number("Builds", "", |_, row| row.count(row.totals.counts.builds)),
        number("Objects", "The kernel objects and buffers that it created.", |_, row| {
            row.count(row.totals.counts.kernels_created + row.totals.counts.buffers_created)
        }),
        number(
            "Moved",
            "The bytes that it uploaded, downloaded or mapped.",
            |_, Row { totals: SiteTotals { counts, .. }, frames, .. }| {
                Cell::Bytes(
                    counts
                        .upload_bytes
                        .saturating_add(counts.download_bytes)
                        .saturating_add(counts.mapped_bytes)
                        / frames,
                )
            },
        ),
    ];
    if capture.begin.producer == Producer::Engine {
        columns.remove(1);
    }
    Sheet::build(capture, query, rows(capture, query.span), &columns, |row| {
        let is_on_device = row.totals.device().is_some_and(|time| time > row.totals.cost(row.id) / 2);
        (Target::Group(Group::Site(row.id)), if is_on_device { Share::Kernel } else { Share::Host })
    })
}

/// The cost of each line of a file, by its number.
pub fn costs(capture: &Capture, file: &str, span: Span) -> BTreeMap<u32, Nanos> {
    let mut costs = BTreeMap::new();
    for row in rows(capture, span) {
        let site = capture.site(row.id);
        if let Some(line) = site.line.filter(|_| site.file.as_deref() == Some(file)) {
            *costs.entry(line).or_default() += row.totals.cost(row.id) / row.frames as Nanos;
        }
    }
    costs
}

pub struct Lines {
    /// None until there are frames to choose it by, or the user has chosen.
    view: Option<View>,
    /// For each view.
    tables: [(Table, Option<Target>); 2],
    source: Source,
}

impl Default for Lines {
    fn default() -> Self {
        let absent = "No call here has a known place. A trace made with --sites off has none.";
        let calls = Kind { noun: "place", absent, sort_by: "Cost", descending: true, build };
        let tables = [calls, HOST_LINES].map(|kind| (Table::new(kind), None));
        Self { view: None, tables, source: Source::default() }
    }
}

impl Lines {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        let is_trace = cx.capture.begin.producer == Producer::Tracer;
        self.view = self.view.or_else(|| costlier_view(cx.capture));
        let view = self.view.filter(|_| is_trace).unwrap_or(View::Calls);
        let (table, selected) = &mut self.tables[view as usize];
        if cx.capture.sites.iter().any(|site| site.file.is_some()) {
            super::beside(ui, "source", 0.4, |ui| match selected {
                Some(Target::Group(Group::Site(id))) => self.source.show(ui, cx, cx.capture.site(*id), view),
                Some(Target::Line(site)) => self.source.show(ui, cx, site, view),
                _ => {}
            });
        }
        let limits = match (view, &selected) {
            (View::Host, _) => host_lines::limits(cx.capture),
            (_, Some(Target::Group(Group::Site(id)))) => inside(cx.capture, *id),
            _ => String::new(),
        };
        if !limits.is_empty() {
            super::below(ui, "limits", |ui| drop(widgets::small(ui, limits)));
        }
        let scope = cx.focus.scope(cx.capture).span;
        let has_steady =
            !cx.capture.is_one_run() && cx.capture.frames_in(scope).iter().any(|frame| !frame.warm_up);
        let title = if has_steady { "Per frame" } else { "In total" };
        let mut chosen = view;
        let click = table.show(ui, cx, None, selected, |ui| {
            if is_trace {
                widgets::choice(ui, &mut chosen, &VIEWS);
            }
            ui.label(widgets::title(ui, title));
        });
        if let Some(click) = &click {
            *selected = Some(click.target.clone());
        }
        if chosen != view {
            self.view = Some(chosen);
        }
        super::follow(cx, click);
    }
}

/// Where a line's library made its OpenCL calls. Empty if the line made them itself.
fn inside(capture: &Capture, site: SiteId) -> String {
    let places = capture.traced.inside(site);
    let places: Vec<_> =
        places.iter().take(3).map(|it| format!("{} ({})", it.text(), format::time(it.time))).collect();
    if places.is_empty() {
        String::new()
    } else {
        format!("In the library, over the whole run: {}", places.join(", "))
    }
}

/// None while a live run has only warm-up frames.
fn costlier_view(capture: &Capture) -> Option<View> {
    let latest = capture.frames().iter().rev().take(FRAMES_TO_JUDGE);
    let is_all_warm_up = capture.end.is_some() && latest.clone().all(|frame| frame.warm_up);
    let frames: Vec<&Frame> = latest.filter(|frame| is_all_warm_up || !frame.warm_up).collect();
    let host: Nanos = frames.iter().map(|frame| frame.charged(Share::Host)).sum();
    let wall = frames.iter().map(|frame| frame.wall()).reduce(Nanos::saturating_add)?;
    Some(if host > wall / 2 && capture.host.has_samples() { View::Host } else { View::Calls })
}
