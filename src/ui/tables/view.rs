//! Draws a sheet, with its filter, sorting and copying.

use eframe::egui::{Align, Atom, Button, Label, Layout, RichText, ScrollArea, Sense, TextEdit, Ui};
use egui_extras::{Column, TableBuilder};

use super::sheet::{Cell, Heading, Query, Sheet, Target};
use crate::capture::Capture;
use crate::record::Nanos;
use crate::ui::background::Derived;
use crate::ui::theme::palette;
use crate::ui::widgets::{self, Icon};
use crate::ui::{Cx, format};

const ROW_PX: f32 = 20.0;
const CHARACTER_PX: f32 = 6.9;
/// Rather than cut texts shorter than this, the table scrolls sideways.
const LEAST_TEXT_PX: u32 = 150;

/// What makes one table differ from another.
pub struct Kind {
    pub noun: &'static str,
    /// What to say if there are no rows.
    pub absent: &'static str,
    pub sort_by: &'static str,
    pub descending: bool,
    pub build: fn(&Capture, &Query) -> Sheet,
}

pub struct Table {
    kind: Kind,
    filter: String,
    sheet: Derived<Query, Sheet>,
}

/// A row that was clicked, and whether twice.
pub struct Click {
    pub target: Target,
    pub double: bool,
}

impl Table {
    pub fn new(kind: Kind) -> Self {
        Self { kind, filter: String::new(), sheet: Derived::default() }
    }

    /// An empty `selected` becomes the first row, if that is a group or a line. `controls` go before the filter.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        cx: &mut Cx,
        frame: Option<u32>,
        selected: &mut Option<Target>,
        controls: impl FnOnce(&mut Ui),
    ) -> Option<Click> {
        let Self { kind, filter, sheet } = self;
        let span = cx.focus.scope(cx.capture).span;
        let query =
            Query { span, frame, filter: filter.clone(), sort_by: kind.sort_by, descending: kind.descending };
        let sheet = sheet.get(cx.store, &query, kind.build).map(|(_, sheet)| sheet);
        ui.horizontal(|ui| {
            controls(ui);
            ui.add(TextEdit::singleline(filter).hint_text("Filter").desired_width(100.0))
                .accessible_name("Filter");
            let Some(sheet) = sheet else { return };
            if ui
                .button("Copy")
                .on_hover_text("Copy these rows for a spreadsheet, with times in nanoseconds")
                .clicked()
            {
                ui.ctx().copy_text(sheet.copied());
            }
            let since = Some(cx.capture.detail_from).filter(|&from| from > span.start && frame.is_none());
            summary(ui, sheet, kind.noun, since);
        });
        let sheet = sheet?;
        if sheet.lines.is_empty() {
            let advice = if filter.is_empty() { kind.absent } else { "Nothing matches the filter." };
            widgets::empty_state(ui, &format!("No {}s", kind.noun), advice);
            return None;
        }
        let is_listed = sheet.lines.iter().any(|line| Some(&line.target) == selected.as_ref());
        if !is_listed && matches!(sheet.lines[0].target, Target::Group(_) | Target::Line(_)) {
            *selected = Some(sheet.lines[0].target.clone());
        }
        let area = ScrollArea::horizontal().id_salt(kind.noun).auto_shrink(false);
        area.show(ui, |ui| grid(ui, kind, sheet, selected.as_ref())).inner
    }
}

/// How many rows there are. Where room is short, the tooltip has the rest.
fn summary(ui: &mut Ui, sheet: &Sheet, noun: &str, since: Option<Nanos>) {
    let shown = sheet.lines.len();
    let cut = (sheet.total > shown).then(|| format!("First {} of ", format::count(shown as u64)));
    let since = since.map(|from| format!(", from {} on", format::time(from)));
    let whole =
        [cut, Some(format::counted(sheet.total, noun)), since].into_iter().flatten().collect::<String>();
    if whole.len() as f32 * CHARACTER_PX <= ui.available_width() {
        ui.weak(whole);
    } else {
        let brief = RichText::new(format::counted(sheet.total, "row")).weak();
        ui.add(Label::new(brief).truncate()).on_hover_text(whole);
    }
}

fn grid(ui: &mut Ui, kind: &mut Kind, sheet: &Sheet, selected: Option<&Target>) -> Option<Click> {
    let widths = widths(&sheet.headings, ui.available_width() - 12.0, ui.spacing().item_spacing.x);
    let palette = palette(ui);
    ui.spacing_mut().item_spacing.y = 0.0;
    let mut table = TableBuilder::new(ui)
        .id_salt(kind.noun)
        .striped(true)
        .sense(Sense::click())
        .auto_shrink(false)
        .min_scrolled_height(0.0)
        .cell_layout(Layout::left_to_right(Align::Center));
    for &width in &widths {
        table = table.column(Column::exact(width).clip(true));
    }
    let aligned = |ui: &mut Ui, heading: &Heading, add: &mut dyn FnMut(&mut Ui)| {
        if heading.is_text {
            ui.add_space(6.0);
            add(ui);
        } else {
            ui.with_layout(Layout::right_to_left(Align::Center), add);
        }
    };
    let table = table.header(ROW_PX + 2.0, |mut row| {
        for heading in &sheet.headings {
            row.col(|ui| aligned(ui, heading, &mut |ui| sort_button(ui, heading, kind)));
        }
    });
    let mut click = None;
    table.body(|body| {
        body.rows(ROW_PX, sheet.lines.len(), |mut row| {
            let line = &sheet.lines[row.index()];
            row.set_selected(Some(&line.target) == selected);
            for (index, (cell, heading)) in line.cells.iter().zip(&sheet.headings).enumerate() {
                let (shown, room) = (cell.shown(), (widths[index] - padding(index)) / CHARACTER_PX);
                // The middle gives way, because a name ends with what tells it apart, such as a line number.
                let fitted = if heading.is_text {
                    format::shorten(&shown, room.round() as usize)
                } else {
                    shown.clone()
                };
                let text = RichText::new(&fitted);
                let text = if matches!(
                    cell,
                    Cell::Absent | Cell::Count(0) | Cell::Thousandths(0) | Cell::Time(0) | Cell::Bytes(0)
                ) {
                    text.weak()
                } else {
                    text
                };
                row.col(|ui| {
                    if index == 0 {
                        ui.add_space(4.0);
                        widgets::swatch(ui, palette.share(line.share));
                        ui.add_space(-6.0);
                    }
                    aligned(ui, heading, &mut |ui| {
                        let label = ui.add(Label::new(text.clone()).truncate());
                        if fitted != shown {
                            label.on_hover_text(&shown);
                        }
                    });
                });
            }
            let response = row.response();
            if response.clicked() {
                click = Some(Click { target: line.target.clone(), double: response.double_clicked() });
            }
        });
    });
    click
}

/// The first column has a swatch too.
fn padding(column: usize) -> f32 {
    if column == 0 { 30.0 } else { 12.0 }
}

/// Each column gets what its contents need. Where room is short, the longest texts give way first.
fn widths(headings: &[Heading], room: f32, spacing: f32) -> Vec<f32> {
    let with_cap = |cap: f32| {
        let width = move |(index, heading): (usize, &Heading)| {
            let text = (heading.longest as f32 * CHARACTER_PX + padding(index)).min(cap);
            text.max(heading.title.len() as f32 * CHARACTER_PX + 16.0).max(60.0)
        };
        headings.iter().enumerate().map(width)
    };
    let mut caps = (LEAST_TEXT_PX..=600).rev().step_by(10).map(|cap| cap as f32);
    let fitting = caps.find(|&cap| with_cap(cap).map(|width| width + spacing).sum::<f32>() <= room);
    with_cap(fitting.unwrap_or(LEAST_TEXT_PX as f32)).collect()
}

fn sort_button(ui: &mut Ui, heading: &Heading, kind: &mut Kind) {
    let is_sorted = kind.sort_by == heading.title;
    let arrow = if !is_sorted {
        Atom::default()
    } else if kind.descending {
        Icon::Down.atom()
    } else {
        Icon::Up.atom()
    };
    let title =
        RichText::new(heading.title).color(if is_sorted { palette(ui).strong } else { palette(ui).weak });
    let button = Button::new((title, arrow)).frame(false).gap(if is_sorted { 3.0 } else { 0.0 });
    if ui.add(button).on_hover_text(format!("{} Click to sort.", heading.help).trim()).clicked() {
        kind.descending = if is_sorted { !kind.descending } else { !heading.is_text };
        kind.sort_by = heading.title;
    }
}
