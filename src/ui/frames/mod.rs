//! The frame plot: where each frame's time went, and what each frame created.

mod columns;
mod counts;
mod draw;
mod words;

use eframe::egui::{PointerButton, Rect, Response, StrokeKind, Ui, Vec2, vec2};
use egui_plot::PlotTransform;
use serde::{Deserialize, Serialize};

use self::columns::{Column, Request};
use super::background::Derived;
use super::focus::Selection;
use super::panes::Tab;
use super::session::State;
use super::theme::palette;
use super::thumbnail::Thumbnail;
use super::{Action, Cx, widgets};
use crate::record::{Nanos, Producer, Span};

/// A live plot shows this much of the past…
const LIVE_NS: Nanos = 6_000_000_000;
/// …and for this long after a change of settings, some frames from before it too.
const CHANGE_NS: Nanos = 30_000_000_000;
const LEAST_FRAMES: f64 = 8.0;
const COLUMN_PX: f32 = 2.0;
const NUMBERS_PX: f32 = 15.0;
/// More frames than this are reduced in the background.
const MOST_INLINE_FRAMES: usize = 4_096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Shares,
    Busy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlotOptions {
    pub mode: Mode,
    pub show_idle: bool,
}

#[derive(Default)]
pub struct FramePlot {
    thumbnail: Thumbnail,
    /// The frames in sight. Frame n lies from n to n + 1.
    first: f64,
    width: f64,
    zoomed: bool,
    /// The timeline's view when the plot last followed it.
    followed: Span,
    columns: Derived<Request, Vec<Column>>,
}

impl FramePlot {
    pub fn show(&mut self, ui: &mut Ui, cx: &mut Cx, options: &mut PlotOptions) {
        self.place(cx);
        let request = Request::new(self.first, self.first + self.width, ui.available_width() / COLUMN_PX);
        let columns = if request.frames.len() <= MOST_INLINE_FRAMES {
            request.columns(cx.capture)
        } else {
            let columns = self.columns.get(cx.store, &request, |capture, request| request.columns(capture));
            columns.map_or(Vec::new(), |(_, columns)| columns.clone())
        };
        ui.spacing_mut().item_spacing.y = 3.0;
        words::header(ui, cx, options, &columns);
        if cx.capture.frames().is_empty() {
            let (state, is_building) = {
                let live = cx.store.live();
                (live.state.clone(), live.is_building)
            };
            let advice = match (state, cx.capture.begin.producer) {
                (State::Starting | State::Running, Producer::Engine) if is_building => {
                    let advice = "The driver is compiling them. The first time, that can take some seconds.";
                    return widgets::empty_state(ui, "Building the kernels…", advice);
                }
                (State::Starting | State::Running, Producer::Engine) => {
                    "The device and the source are starting."
                }
                (State::Starting | State::Running, Producer::Tracer) => {
                    "They appear once the program's calls repeat."
                }
                _ if cx.capture.threads.is_empty() => {
                    "Open a file, run the built-in pipeline, or trace a program."
                }
                _ => "The stream stopped before its first frame had ended.",
            };
            return widgets::empty_state(ui, "No frames yet", advice);
        }
        let (x, room) =
            (self.first..=self.first + self.width, ui.available_height() - counts::LEGEND_PX - NUMBERS_PX);
        let counts_px = (room * 0.3).clamp(40.0, 130.0);
        let times = draw::times(ui, cx.capture, &columns, x.clone(), *options, (room - counts_px).max(24.0));
        counts::legend(ui, &columns);
        let counts = counts::plot(ui, &columns, x, counts_px);
        overlay(ui, cx, &times.1, times.1.frame().union(*counts.1.frame()));
        for (response, transform) in [times, counts] {
            self.interact(ui, cx, response, &transform, &columns, options.mode);
        }
    }

    /// Keeps to the newest frames, or else to where the timeline has moved.
    fn place(&mut self, cx: &Cx) {
        let frames = cx.capture.frames();
        let Some((oldest, newest)) = frames.first().zip(frames.last()) else { return };
        let (start, end) = (f64::from(oldest.index), f64::from(newest.index) + 1.0);
        if !self.zoomed && (cx.focus.following || self.width == 0.0) {
            let recent = cx.capture.frames_in(Span::new(newest.span.end - LIVE_NS, Nanos::MAX)).len();
            let change = cx.capture.mark_of(newest.index).and_then(|mark| cx.capture.frame(mark.frame));
            let change =
                change.filter(|first| first.index > 0 && newest.span.end - first.span.end < CHANGE_NS);
            let recent = recent.max(change.map_or(0, |first| (newest.index - first.index) as usize * 4 / 3));
            self.width =
                if cx.live { recent.max(frames.len().min(120)).max(60) } else { frames.len().max(12) } as f64;
        }
        let middle = cx.focus.current_frame(cx.capture).map_or(end, |frame| f64::from(frame.index));
        let in_timeline = cx.capture.frames_in(cx.focus.view);
        if cx.focus.following {
            self.first = end - self.width;
        } else if self.followed != cx.focus.view
            && in_timeline.len() as f64 > self.width + 1.0
            && cx.focus.range.is_none()
        {
            (self.first, self.width) = (in_timeline[0].index.into(), in_timeline.len() as f64);
        } else if self.followed != cx.focus.view
            && !(self.first - 1.0..self.first + self.width).contains(&middle)
        {
            self.first = middle - self.width / 2.0;
        }
        self.width = self.width.clamp(LEAST_FRAMES, (end - start).max(60.0));
        self.first = self.first.min(end - self.width).max(start);
        self.followed = cx.focus.view;
    }

    fn interact(
        &mut self,
        ui: &Ui,
        cx: &mut Cx,
        response: Response,
        transform: &PlotTransform,
        columns: &[Column],
        mode: Mode,
    ) {
        let frame_at = |pointer| transform.value_from_position(pointer).x;
        let frames_per_px = transform.dvalue_dpos()[0];
        // The frames hold still from the press on, so that the click lands on the one that was meant.
        cx.focus.following &= !response.is_pointer_button_down_on();
        let dragged = ui.input(|input| input.pointer.press_origin()).zip(response.interact_pointer_pos());
        if let Some((from, to)) = dragged.filter(|_| response.dragged_by(PointerButton::Primary)) {
            let frames = cx.capture.frames();
            let span = |pointer| {
                frames[((frame_at(pointer) - f64::from(frames[0].index)) as usize).min(frames.len() - 1)].span
            };
            let range = span(from).hull(span(to));
            (cx.focus.range, cx.focus.selection) = (Some(range), None);
            cx.focus.fit(range);
        } else if response.dragged() {
            self.first -= f64::from(response.drag_delta().x) * frames_per_px;
        }
        let Some(at) = response.hover_pos().map(frame_at) else { return };
        let (wheel, pinch) = ui.input(|input| (input.smooth_scroll_delta, input.zoom_delta()));
        if wheel != Vec2::ZERO || pinch != 1.0 {
            let factor =
                (f64::from(-wheel.y * 0.005).exp() / f64::from(pinch)).max(LEAST_FRAMES / self.width);
            self.first = at - (at - self.first) * factor - f64::from(wheel.x) * frames_per_px;
            (self.width, self.zoomed) = (self.width * factor, true);
            cx.focus.following &= wheel.x == 0.0;
            ui.ctx().request_repaint();
        }
        let Some(column) = columns.iter().find(|column| column.frames.contains(&(at as u32))) else { return };
        if response.clicked() {
            cx.focus.reveal(cx.capture, Selection::Frame(column.slowest));
        }
        if response.double_clicked() {
            cx.actions.push(Action::ShowTab(Tab::Timeline));
        }
        if !response.dragged() {
            response.on_hover_ui_at_pointer(|ui| {
                words::tooltip(ui, cx.capture, column, mode);
                self.thumbnail.show_large(ui, cx, column.slowest);
            });
        }
    }
}

/// Shades what is outside the range, and marks the frames that the timeline shows.
fn overlay(ui: &Ui, cx: &Cx, transform: &PlotTransform, rect: Rect) {
    let (painter, palette) = (ui.painter_at(rect.expand2(vec2(0.0, 4.0))), palette(ui));
    let over = |span: Span| {
        let frames = cx.capture.frames_touching(span);
        let [left, right] = [frames.first()?.index, frames.last()?.index + 1]
            .map(|edge| transform.position_from_point_x(edge.into()));
        Some(Rect::from_x_y_ranges(left..=right, rect.y_range()))
    };
    if let Some(inside) = cx.focus.range.and_then(over) {
        for (outside, edge) in [
            (rect.with_max_x(inside.left()), inside.left()),
            (rect.with_min_x(inside.right()), inside.right()),
        ] {
            painter.rect_filled(outside, 0, palette.canvas.gamma_multiply(0.6));
            painter.vline(edge, rect.y_range(), (1.0, palette.accent));
        }
    }
    // Without the margin that a fitted view has.
    let (view, margin) = (cx.focus.view, cx.focus.view.duration() / 24);
    if let Some(shown) =
        over(Span::new(view.start + margin, view.end - margin)).filter(|_| !cx.focus.following)
    {
        painter.rect_filled(
            Rect::from_x_y_ranges(shown.x_range().expand(1.0), rect.top() - 1.0..=rect.top() + 2.0),
            1,
            palette.accent,
        );
    }
    if let Some(selected) = cx.focus.selected_frame().and_then(|index| over(cx.capture.frame(index)?.span)) {
        painter.rect_stroke(selected, 0, (1.0, palette.strong), StrokeKind::Outside);
    }
}
