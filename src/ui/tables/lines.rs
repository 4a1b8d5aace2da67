//! What each line of a traced program, or each op, costs: a table, and the source text beside it.

use std::collections::BTreeMap;
use std::path::Path;

use eframe::egui::{Align2, Label, Rect, Ui, vec2};

use super::sheet::{Cell, Query, Sheet, Target, number, text};
use super::view::{Kind, Table};
use crate::capture::{Capture, Share, SiteTotals};
use crate::record::{Nanos, Producer, SiteId, Span};
use crate::ui::background::Derived;
use crate::ui::listing::Listing;
use crate::ui::spotlight::Group;
use crate::ui::theme::{palette, small_font};
use crate::ui::{Cx, format, names, widgets};

const COST_MARGIN_PX: f32 = 62.0;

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

/// The steady frames within `span`, and their number. Without any, the whole of it counts as one.
fn steady_part(capture: &Capture, span: Span) -> (Span, u64) {
    let frames = capture.frames_in(span.intersect(Span::new(capture.detail_from, Nanos::MAX)));
    let steady = &frames[frames.iter().take_while(|frame| frame.warm_up).count()..];
    steady
        .first()
        .zip(steady.last())
        .map_or((span, 1), |(first, last)| (first.span.hull(last.span), steady.len() as u64))
}

fn rows(capture: &Capture, span: Span) -> impl Iterator<Item = Row> {
    let (span, frames) = steady_part(capture, span);
    let sites = (0..).map(SiteId).zip(capture.site_totals_in(span));
    sites.filter(|(_, totals)| totals.calls > 0).map(move |(id, totals)| Row { id, totals, frames })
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

pub struct Lines {
    table: Table,
    selected: Option<Target>,
    /// The text of a file, and whether it has changed since the recording began.
    source: Derived<String, Result<(Listing, bool), String>>,
    /// The cost of each line of a file.
    costs: Derived<(String, Span), BTreeMap<usize, Nanos>>,
}

impl Default for Lines {
    fn default() -> Self {
        let absent = "No call here has a known place. A trace made with --sites off has none.";
        let table = Table::new(Kind { noun: "place", absent, sort_by: "Cost", descending: true, build });
        Self { table, selected: None, source: Derived::default(), costs: Derived::default() }
    }
}

impl Lines {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        if cx.capture.sites.iter().any(|site| site.file.is_some()) {
            super::beside(ui, "source", 0.4, |ui| self.source(ui, cx));
        }
        let scope = cx.focus.scope(cx.capture).span;
        let title = if steady_part(cx.capture, scope).0 == scope { "In total" } else { "Per steady frame" };
        let click =
            self.table.show(ui, cx, None, &mut self.selected, |ui| drop(ui.label(widgets::title(ui, title))));
        self.selected = click.as_ref().map(|click| click.target.clone()).or(self.selected.take());
        super::follow(cx, click);
    }

    fn source(&mut self, ui: &mut Ui, cx: &Cx) {
        let Some(Target::Group(Group::Site(id))) = self.selected else { return };
        let site = cx.capture.site(id);
        let Some(file) = &site.file else {
            return widgets::empty_state(
                ui,
                "No source line",
                "Build the program with debug information (-g) to get its lines.",
            );
        };
        let costs = self.costs.get(
            cx.store,
            &(file.clone(), cx.focus.scope(cx.capture).span),
            |capture, (file, span)| {
                let mut costs = BTreeMap::new();
                for row in rows(capture, *span) {
                    let site = capture.site(row.id);
                    if let Some(line) = site.line.filter(|_| site.file.as_ref() == Some(file)) {
                        *costs.entry((line as usize).saturating_sub(1)).or_default() +=
                            row.totals.cost(row.id) / row.frames as Nanos;
                    }
                }
                costs
            },
        );
        let costs = costs.filter(|((of, _), _)| of == file).map(|(_, costs)| costs);
        let (listing, has_changed) =
            match self.source.get(cx.store, file, |capture, file| read(capture, file)) {
                Some((read, Ok(source))) if read == file => source,
                Some((read, Err(reason))) if read == file => {
                    return widgets::empty_state(ui, "The source cannot be shown", reason);
                }
                _ => return,
            };
        ui.horizontal(|ui| {
            ui.add(Label::new(widgets::title(ui, &listing.title)).truncate()).on_hover_text(file);
            if *has_changed {
                ui.colored_label(palette(ui).caution, "changed since the recording");
            }
        });
        let most = costs.and_then(|costs| costs.values().copied().max()).unwrap_or(1).max(1);
        let picked = site.line.map(|line| (line as usize).saturating_sub(1));
        listing.show(ui, picked, COST_MARGIN_PX, |ui, line, margin| {
            let Some(&cost) = costs.and_then(|costs| costs.get(&line)) else { return };
            let bar = Rect::from_min_size(
                margin.min,
                vec2((margin.width() * cost as f32 / most as f32).max(2.0), margin.height() - 1.0),
            );
            ui.painter().rect_filled(bar, 2, palette(ui).accent.gamma_multiply(0.35));
            ui.painter().text(
                margin.right_center() - vec2(3.0, 0.0),
                Align2::RIGHT_CENTER,
                format::time(cost),
                small_font(),
                palette(ui).strong,
            );
        });
    }
}

fn read(capture: &Capture, path: &str) -> Result<(Listing, bool), String> {
    let (text, has_changed) =
        capture.source_text(path).map_err(|error| format!("Cannot read {path}: {error}."))?;
    let name = format::file_name(Path::new(path));
    Ok((Listing::new(name.clone(), &name, &text), has_changed))
}
