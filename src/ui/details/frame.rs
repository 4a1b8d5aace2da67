//! Where one frame's time went, or the average steady frame's.

use eframe::egui::{
    Align, Align2, Layout, Rect, RichText, Role, Sense, TextStyle, Ui, WidgetInfo, pos2, vec2,
};

use crate::capture::{Capture, Frame, Share, Stats, frame_set};
use crate::record::{Nanos, Span};
use crate::ui::background::Derived;
use crate::ui::theme::{palette, small_font, strong_font};
use crate::ui::thumbnail::Thumbnail;
use crate::ui::widgets::{self, fact};
use crate::ui::{Cx, format};
use crate::wording;

const THUMBNAIL_PX: f32 = 48.0;

type Shares = [Option<Nanos>; Share::ALL.len()];

struct Average {
    time: Nanos,
    shares: Shares,

    /// How single frames vary. None for a run.
    single: Option<Stats>,
}

fn average(capture: &Capture, span: &Span) -> Option<Average> {
    let set = frame_set::frame_set(capture, *span);
    Some(Average {
        time: set.time()?,
        shares: Share::ALL.map(|share| set.mean(|frame| frame.share(share))),
        single: Stats::of(set.frames().map(Frame::active)).filter(|stats| stats.count > 1),
    })
}

#[derive(Default)]
pub struct FrameDetails {
    average: Derived<Span, Option<Average>>,
    thumbnail: Thumbnail,
}

impl FrameDetails {
    pub fn average(&mut self, ui: &mut Ui, cx: &Cx) {
        let Some((_, Some(average))) = self.average.get(cx.store, &cx.focus.scope(cx.capture).span, average)
        else {
            return;
        };
        ui.add_space(6.0);
        ui.label(widgets::title(ui, "Where the time goes"));
        breakdown(ui, average.time, &average.shares);
        if let Some(single) = average.single {
            let slowest = format::time(single.p95);
            widgets::small(ui, format!("One frame in 20 takes over {slowest}."));
        }
    }

    pub fn one(&mut self, ui: &mut Ui, cx: &Cx, frame: &Frame) {
        ui.horizontal(|ui| {
            let remark = match (frame.warm_up, frame.disturbed) {
                (true, _) => "warm-up",
                (_, true) => "slowed by copying a picture",
                _ => "",
            };
            total(ui, frame.active(), remark);
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let small = self.thumbnail.show(ui, cx, frame.index, THUMBNAIL_PX);
                small.map(|small| small.on_hover_ui(|ui| self.thumbnail.show_large(ui, cx, frame.index)));
            });
        });
        breakdown(ui, frame.active(), &Share::ALL.map(|share| frame.share(share)));
        let counts = frame.counts;
        widgets::facts(ui, "frame", |ui| {
            fact(ui, "Wall time", format::time(frame.wall()))
                .on_hover_text("From the end of the frame before, idle time included.");
            fact(ui, "Latency", format::known_time(frame.latency))
                .on_hover_text("From its first enqueue to the end of its last command.");
            fact(ui, "Host blocked", format::time(frame.blocked))
                .on_hover_text("How long its calls waited for the device.");
            fact(ui, "Overlapped", format::known_time(frame.hidden()))
                .on_hover_text("Device time during which the host was not waiting.");
            let numbers = [
                ("Launches", counts.launches),
                ("Waits", counts.syncs),
                ("Builds", counts.builds),
                ("New kernel objects", counts.kernels_created),
                ("New buffers", counts.buffers_created),
            ];
            for (name, count) in numbers {
                fact(ui, name, format::count(count));
            }
            let moved = [
                ("Uploaded", counts.upload_bytes),
                ("Downloaded", counts.download_bytes),
                ("Mapped", counts.mapped_bytes),
            ];
            for (name, bytes) in moved.into_iter().filter(|&(_, bytes)| bytes > 0) {
                fact(ui, name, format::bytes(bytes));
            }
        });
    }
}

fn total(ui: &mut Ui, time: Nanos, caption: &str) {
    ui.label(RichText::new(format::time(time)).font(strong_font(19.0)).color(palette(ui).strong));
    ui.weak(caption);
}

/// A bar for each share, largest first.
fn breakdown(ui: &mut Ui, total: Nanos, shares: &Shares) {
    let palette = palette(ui);
    let mut rows: Vec<_> = Share::ALL
        .into_iter()
        .zip(*shares)
        .filter(|&(share, time)| share != Share::Idle && time != Some(0))
        .collect();
    rows.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (share, time) in rows {
            let (rect, response) =
                ui.allocate_exact_size(vec2(ui.available_width() - 4.0, 19.0), Sense::hover());
            let part = time.unwrap_or(0) as f32 / total.max(1) as f32;
            let (painter, font, y) = (ui.painter(), TextStyle::Body.resolve(ui.style()), rect.center().y);
            let track = Rect::from_x_y_ranges(rect.left() + 68.0..=rect.right() - 104.0, y - 5.0..=y + 5.0);
            painter.text(rect.left_center(), Align2::LEFT_CENTER, share.name(), font.clone(), palette.text);
            painter.rect_filled(
                track.with_max_x(track.left() + time.map_or(0.0, |_| (track.width() * part).max(2.0))),
                2,
                palette.share(share),
            );
            painter.text(
                pos2(rect.right() - 38.0, y),
                Align2::RIGHT_CENTER,
                format::known_time(time),
                font,
                palette.text,
            );
            let percent = if time.is_none() {
                String::new()
            } else if part < 0.005 {
                "<1%".into()
            } else {
                format!("{:.0}%", part * 100.0)
            };
            painter.text(rect.right_center(), Align2::RIGHT_CENTER, percent, small_font(), palette.weak);
            response.widget_info(|| {
                WidgetInfo::labeled(
                    Role::Label,
                    true,
                    format!("{}: {}", share.name(), format::known_time(time)),
                )
            });
            response.on_hover_text(format!("{}: {}.", share.name(), wording::meaning_of(share)));
        }
    });
}
