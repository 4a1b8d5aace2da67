//! Tooltips and clicks on the timeline.

use eframe::egui::{CursorIcon, Pos2, Rect, Response, Ui};

use super::blocks::{Block, SAMPLES, Subject};
use super::paint::Brush;
use super::ruler::AXIS_PX;
use crate::capture::lookup;
use crate::record::Site;
use crate::ui::focus::Selection;
use crate::ui::spotlight::{Group, Spotlight};
use crate::ui::{Action, Cx, format, names, widgets};

pub fn handle(
    cx: &mut Cx,
    brush: &Brush,
    response: Response,
    pointer: Pos2,
    header: Rect,
    hovered: Option<Block>,
) {
    let (capture, time) = (cx.capture, brush.scale.time(pointer.x));
    if pointer.y < header.top() + AXIS_PX {
        let tip =
            format!("{}\nDrag to limit tables, findings and exports to a range.", format::exact_time(time));
        response.on_hover_cursor(CursorIcon::ResizeColumn).on_hover_text_at_pointer(tip);
        return;
    }
    let frame = lookup::frame_at(capture, time).filter(|_| header.contains(pointer));
    if response.clicked() {
        match (frame, hovered.map(|block| (block.subject, block.span))) {
            (Some(frame), _) => cx.focus.select(Selection::Frame(frame.index)),
            (_, Some((Subject::Call(at) | Subject::Run(at), _))) => {
                cx.focus.select(Selection::Call(at));
                cx.actions.push(Action::ShowResultOfCall(at));
            }
            (_, Some((Subject::Host { place: Some(place), .. }, _))) => {
                let (own, _) = capture.host.path(place);
                cx.open_source(&Site { file: own.file.clone(), line: own.line, ..Site::default() });
            }
            (_, Some((Subject::Site(site), _))) => {
                let span = cx.focus.scope(capture).span;
                cx.focus.spotlight =
                    Some(Spotlight::Occurrences { group: Group::Site(site), span, times: None });
                cx.focus.following = false;
                cx.actions.push(Action::ShowResultOfGroup(Group::Site(site)));
                cx.open_source(capture.site(site));
            }
            (_, Some((_, span))) => cx.focus.fit(span),
            (None, None) => cx.focus.selection = None,
        }
    }
    let span = frame.map(|frame| lookup::extent(capture, frame)).or(hovered.map(|block| block.span));
    if let Some(span) = span.filter(|_| response.double_clicked()) {
        cx.focus.fit(span);
    }
    if let Some(block) = hovered {
        response.on_hover_ui_at_pointer(|ui| tooltip(ui, brush, &block));
    }
}

fn tooltip(ui: &mut Ui, brush: &Brush, block: &Block) {
    ui.horizontal(|ui| {
        widgets::swatch(ui, brush.palette.share(block.share));
        ui.label(widgets::title(ui, brush.name(block)));
        if brush.has_known_length(block) {
            ui.label(format::time(block.span.duration()));
        }
    });
    let mut lines = Vec::new();
    match block.subject {
        Subject::Fold { count, fill } => {
            let about = if count > SAMPLES { "an estimated " } else { "" };
            lines.push(format!("They fill {about}{:.0}% of that time. Click to zoom in.", fill * 100.0));
        }
        Subject::Compile => {
            lines.push("A build, or compilation inferred from a first launch's late start.".into())
        }
        Subject::Blind => lines.push("A command without device times may have run here.".into()),
        Subject::Host { state, place } => {
            lines
                .push(format!("The thread {} here. This is sampled, so its edges are rough.", state.doing()));
            lines.extend(place.map(|_| "Click to see the line.".into()));
        }
        Subject::Site(site) => {
            let and_line = if brush.capture.site(site).file.is_some() { ", and to see the line" } else { "" };
            lines.push(format!("Click to pick out all its calls{and_line}."));
        }
        Subject::Call(at) | Subject::Run(at) => {
            let Some(call) = brush.capture.call(at) else { return };
            if block.subject == Subject::Call(at) {
                lines.extend(
                    call.command().map(|_| format!("Queues {}", names::command(brush.capture, call))),
                );
                lines.extend(call.is_sync().then(|| "The host waits here. Click to see what for.".into()));
            }
            lines.extend(call.site().map(|site| format!("From {}", names::site(brush.capture.site(site)))));
        }
    }
    for line in lines {
        ui.weak(line);
    }
}
