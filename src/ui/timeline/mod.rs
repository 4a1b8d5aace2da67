//! Host threads and device queues on one time axis, over the whole recording.

mod bar;
mod blocks;
mod fold;
mod host;
mod input;
mod links;
mod paint;
mod pointer;
mod rows;
mod ruler;
mod scale;

use eframe::egui::scroll_area::ScrollSource;
use eframe::egui::{Pos2, Rangef, Rect, Role, ScrollArea, Sense, Ui, UiBuilder, WidgetInfo, vec2};

pub use bar::search_id;

use self::blocks::{Block, Lens};
use self::input::Drag;
use self::paint::Brush;
use self::rows::Row;
use self::scale::Scale;
use super::background::Derived;
use super::focus::Selection;
use super::spotlight::{Matches, Spotlight};
use super::theme::palette;
use super::{Cx, format, widgets};
use crate::record::Span;

const MARGIN_PX: f32 = 112.0;
/// With this much room, as on a 4K screen without scaling, rows may grow further.
const TALL_PX: f32 = 500.0;
/// Spans narrower than this are folded.
const CELL_PX: f32 = 3.0;
/// With more blocks than this in a queue's row, their waiting lines would only be noise.
const MOST_WAITING_LINES: usize = 80;

#[derive(Default)]
pub struct Timeline {
    matches: Derived<Spotlight, Matches>,
    drag: Option<Drag>,
}

impl Timeline {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx) {
        if cx.capture.threads.is_empty() {
            return widgets::empty_state(
                ui,
                "No calls yet",
                "OpenCL calls appear here as soon as they are made.",
            );
        }
        let spotlight = cx.focus.spotlight.clone();
        let found = spotlight
            .as_ref()
            .and_then(|key| self.matches.get(cx.store, key, |capture, key| key.matches(capture)));
        let current = found.filter(|(key, _)| Some(key) == spotlight.as_ref()).map(|(_, matches)| matches);
        bar::show(ui, cx, current);
        if let Some(matches) = current {
            step_to_match(cx, matches);
        }

        let whole = ui.available_rect_before_wrap();
        let area = whole.with_min_x(whole.left() + MARGIN_PX);
        let header = area.with_max_y(area.top() + ruler::AXIS_PX + ruler::FRAMES_PX);
        let response = ui.interact(area, ui.make_persistent_id("timeline"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Timeline lanes"));
        input::handle(ui, cx, &response, header, &mut self.drag);

        let scale = Scale::new(cx.focus.view, area.left(), area.width());
        let brush = Brush { painter: ui.painter_at(area), palette: palette(ui), capture: cx.capture, scale };
        let matches = found.map(|(_, matches)| matches);
        let lens = Lens { capture: cx.capture, view: scale.view, cell: scale.length(CELL_PX), matches };
        brush.painter.rect_filled(area, 4, brush.palette.canvas);
        head(ui, cx, &brush, whole, header);

        let lanes = whole.with_min_y(header.bottom() + 3.0);
        let pointer = response.hover_pos().filter(|_| self.drag.is_none());
        let scroll = if matches!(self.drag, Some(Drag::Pan(_))) { response.drag_delta().y } else { 0.0 };
        let hovered = ui.scope_builder(UiBuilder::new().max_rect(lanes), |ui| {
            let area = ScrollArea::vertical().auto_shrink(false).animated(false).min_scrolled_height(0.0);
            let rows = |ui: &mut Ui| {
                if scroll != 0.0 {
                    ui.scroll_with_delta(vec2(0.0, scroll));
                }
                let brush = Brush { painter: brush.painter.with_clip_rect(lanes), ..brush };
                show_rows(ui, cx, &brush, &lens, pointer.filter(|&pointer| lanes.contains(pointer)))
            };
            area.scroll_source(ScrollSource::SCROLL_BAR | ScrollSource::MOUSE_WHEEL).show(ui, rows).inner
        });
        ruler::forgotten(&brush, area.with_min_y(header.bottom()));
        if let Some(range) = cx.focus.range {
            ruler::range(&brush, range, area);
        }
        if let Some(pointer) = pointer {
            pointer::handle(cx, &brush, response, pointer, header, hovered.inner);
        }
    }
}

fn step_to_match(cx: &mut Cx, matches: &Matches) {
    let Some(by) = cx.focus.pending_step.take() else { return };
    let selected = match cx.focus.selection {
        Some(Selection::Call(at)) => cx.capture.call(at).map(|call| (call.span.start, at.position())),
        _ => None,
    };
    let from = if by == 0 { (cx.focus.view.end, 0) } else { selected.unwrap_or((cx.focus.view.start, 0)) };
    if let Some(at) = matches.next(cx.capture, from, by > 0) {
        cx.focus.reveal(cx.capture, Selection::Call(at));
    }
}

fn head(ui: &Ui, cx: &Cx, brush: &Brush, whole: Rect, header: Rect) {
    let (axis, frames) = header.split_top_bottom_at_y(header.top() + ruler::AXIS_PX);
    let base = ruler::axis(brush, axis);
    ruler::frames(brush, frames.y_range(), whole.bottom(), cx.focus.selected_frame());
    let margin = Brush { painter: ui.painter_at(whole.with_max_x(header.left())), ..*brush };
    let in_margin = |rect: Rect| Rect::from_x_y_ranges(whole.left()..=header.left(), rect.y_range());
    if base != 0 {
        margin.label(in_margin(axis), &format!("at {}", format::exact_time(base)), None, brush.palette.weak);
    }
    margin.label(in_margin(frames), "Frames", None, brush.palette.strong);
}

/// Returns the block under the pointer.
fn show_rows(ui: &mut Ui, cx: &Cx, brush: &Brush, lens: &Lens, pointer: Option<Pos2>) -> Option<Block> {
    ui.spacing_mut().item_spacing.y = 0.0;
    let (mut bands, mut prepared) = (Vec::new(), Vec::new());
    let rows = Row::all(cx.capture, lens.view);
    let needed: f32 = rows.iter().flat_map(|row| row.heights(cx.capture)).sum();
    // In steps, so that a row coming or going seldom changes the others.
    let most = if ui.available_height() < TALL_PX { 1.4 } else { 2.0 };
    let stretch = ((ui.available_height() / needed * 5.0).floor() / 5.0).clamp(0.8, most);
    for row in rows {
        let [above, height, below] = row.heights(cx.capture);
        let height = (height * stretch).round().max(14.0);
        let (rect, response) =
            ui.allocate_exact_size(vec2(MARGIN_PX, above + height + below), Sense::hover());
        let band = Rangef::new(rect.top() + above, rect.bottom() - below);
        bands.push((row, band));
        if ui.is_rect_visible(rect) {
            let (title, help) = row.names(cx.capture);
            let is_main = row.is_heading(cx.capture);
            let (indent, ink) = if is_main { (0.0, brush.palette.strong) } else { (8.0, brush.palette.weak) };
            let margin = Brush { painter: ui.painter_at(rect), ..*brush };
            margin.label(Rect::from_x_y_ranges(rect.left() + indent..=rect.right(), band), &title, None, ink);
            response.on_hover_text(help);
            prepared.push((row, band, lens.blocks(row)));
        }
    }

    let spans_of = |wanted: Row| {
        let spans = |blocks: &[Block]| blocks.iter().map(|block| block.span).collect();
        let shown = prepared.iter().find(|(row, ..)| *row == wanted);
        shown.map_or_else(|| spans(&lens.blocks(wanted)), |(.., blocks)| spans(blocks))
    };
    let (mut hovered, width) = (None, brush.painter.clip_rect().x_range());
    for (row, band, blocks) in &prepared {
        match *row {
            Row::Device(device) => {
                brush.painter.hline(width, band.min - 4.5, (1.0, brush.palette.line));
                for gap in lens.idle_gaps(device, spans_of) {
                    brush.idle(gap, band.center().round() + 0.5);
                }
            }
            Row::Queue(lane) if cx.capture.commands.lanes[lane].near(Span::ALL).is_empty() => {
                if let Some(reason) = cx.capture.missing.keys().next() {
                    let text = format!("Device times are missing: {}", reason.reason());
                    brush.label(Rect::from_x_y_ranges(width, *band), &text, None, brush.palette.caution);
                }
            }
            Row::Queue(_) if blocks.len() <= MOST_WAITING_LINES => brush.queueing(blocks, band.max),
            _ => {}
        }
        let rects = brush.blocks(blocks, *band);
        if let Some(pointer) = pointer.filter(|pointer| band.contains(pointer.y)) {
            let nearest = blocks
                .iter()
                .zip(rects)
                .rev()
                .min_by_key(|(_, rect)| rect.distance_to_pos(pointer).ceil() as u32);
            if let Some((block, rect)) = nearest.filter(|(_, rect)| rect.distance_to_pos(pointer) <= 3.0) {
                brush.outline(rect, 1.0);
                hovered = Some(*block);
            }
        }
    }
    if let Some(Selection::Call(at)) = cx.focus.selection {
        links::draw(brush, at, |wanted| bands.iter().find(|(row, _)| *row == wanted).map(|&(_, band)| band));
    }
    hovered
}
