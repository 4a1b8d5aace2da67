//! Paints a row's blocks: one mesh for all rectangles, and text only where it fits.

use std::borrow::Cow;

use eframe::egui::emath::GuiRounding;
use eframe::egui::text::{LayoutJob, TextWrapping};
use eframe::egui::{
    Align2, Color32, ColorImage, Context, Id, Mesh, Painter, Rangef, Rect, Stroke, StrokeKind, TextureHandle,
    TextureId, TextureOptions, pos2, vec2,
};

use super::blocks::{Block, Subject};
use super::scale::Scale;
use crate::capture::{Capture, Share};
use crate::record::{Span, State};
use crate::ui::theme::{Palette, ink_on, small_font};
use crate::ui::{format, names};

const HATCH_PX: usize = 8;
const LEAST_LABEL_PX: f32 = 34.0;
const DIMMED: f32 = 0.16;
/// Commands that run at the same time in one queue step down by this much.
const OVERLAP_STEP_PX: f32 = 5.0;

pub struct Brush<'a> {
    pub painter: Painter,
    pub palette: &'a Palette,
    pub capture: &'a Capture,
    pub scale: Scale,
}

impl Brush<'_> {
    /// Never less than a pixel wide, so that nothing vanishes.
    pub fn rect(&self, span: Span, y: Rangef) -> Rect {
        let density = self.painter.pixels_per_point();
        let [left, right] = [span.start, span.end].map(|time| self.scale.x(time).round_to_pixels(density));
        Rect::from_x_y_ranges(left..=right.max(left + 1.0), y)
    }

    /// Returns where each block went.
    pub fn blocks(&self, blocks: &[Block], y: Rangef) -> Vec<Rect> {
        let (mut solid, mut hatched) = (Mesh::default(), Mesh::with_texture(hatch(self.painter.ctx())));
        let (mut rects, mut labels, mut running) =
            (Vec::with_capacity(blocks.len()), Vec::<(_, Rect, _)>::new(), Vec::new());
        for block in blocks {
            running.retain(|&end| end > block.span.start + self.scale.length(1.0));
            let mut rect = self
                .rect(block.span, Rangef::new(y.min + running.len().min(2) as f32 * OVERLAP_STEP_PX, y.max));
            if let Some((_, covered, _)) = labels.last_mut().filter(|_| !running.is_empty()) {
                covered.max.x = covered.max.x.min(rect.left());
            }
            running.push(block.span.end);
            rects.push(rect);
            let has_failed = |at| self.capture.call(at).is_some_and(|call| call.status != 0);
            let failed = matches!(block.subject, Subject::Call(at) if has_failed(at));
            let colour = if failed { self.palette.problem } else { self.palette.share(block.share) };
            let strength = if block.lit { 1.0 } else { DIMMED };
            let shade = |amount: f32| self.palette.canvas.lerp_to_gamma(colour, amount * strength);
            if let Subject::Fold { fill, .. } = block.subject {
                solid.add_colored_rect(rect, shade(0.4));
                solid.add_colored_rect(
                    rect.with_min_y(rect.max.y - (fill * rect.height()).max(2.0)),
                    shade(1.0),
                );
                continue;
            }
            if rect.width() >= 4.0 {
                rect.max.x -= 1.0;
            }
            let lacks_core = matches!(block.subject, Subject::Host { state: State::Waiting, .. });
            let waits = (matches!(block.subject, Subject::Compile | Subject::Blind)
                || lacks_core
                || block.share == Share::Sync)
                && rect.width() >= 4.0;
            let fill = shade(if waits || matches!(block.subject, Subject::Site(_)) { 0.3 } else { 1.0 });
            solid.add_colored_rect(rect, fill);
            if waits {
                let shown = rect.intersect(self.painter.clip_rect());
                let uv = Rect::from_min_max(shown.min / HATCH_PX as f32, shown.max / HATCH_PX as f32);
                hatched.add_rect_with_uv(shown, uv, shade(0.58));
            }
            if rect.width() >= LEAST_LABEL_PX {
                labels.push((block, rect, fill));
            }
        }
        self.painter.add(solid);
        self.painter.add(hatched);
        for (block, rect, fill) in labels {
            let ink = if block.share == Share::Idle { self.palette.weak } else { ink_on(fill) };
            let time = Some(format::time(block.span.duration())).filter(|_| self.has_known_length(block));
            self.label(rect, &self.name(block), time, ink.gamma_multiply(if block.lit { 1.0 } else { 0.3 }));
        }
        rects
    }

    /// A site's block is made of the calls in view, so its length is known only if it ends in view too. The
    /// edges of a block of samples are known only to a sample.
    pub fn has_known_length(&self, block: &Block) -> bool {
        match block.subject {
            Subject::Site(_) => self.scale.view.hull(block.span) == self.scale.view,
            Subject::Host { .. } => false,
            _ => true,
        }
    }

    pub fn name(&self, block: &Block) -> Cow<'_, str> {
        let call = |at| self.capture.call(at);
        match block.subject {
            Subject::Call(at) => call(at).map_or("".into(), |call| names::call(self.capture, call)),
            Subject::Run(at) => call(at).map_or("".into(), |call| names::command(self.capture, call)),
            Subject::Site(id) => names::site(self.capture.site(id)).into(),
            Subject::Host { place, state } => super::host::name(self.capture, place, state).into(),
            Subject::Compile => "compile".into(),
            Subject::Blind => "unknown".into(),
            Subject::Fold { count, .. } => format!("{} spans in", format::count(count as u64)).into(),
        }
    }

    /// The name, and the detail too if there is room. Text stays in view when its block starts outside.
    pub fn label(&self, rect: Rect, name: &str, detail: Option<String>, ink: Color32) {
        let room = rect.intersect(self.painter.clip_rect()).shrink2(vec2(4.0, 0.0));
        if room.width() < 8.0 {
            return;
        }
        let mut job = LayoutJob::simple_singleline(name.into(), small_font(), ink);
        // Rounding lets a galley outlive a small zoom in the cache.
        job.wrap = TextWrapping::truncate_at_width((room.width().min(600.0) / 4.0).floor() * 4.0);
        let galley = self.painter.layout_job(job);
        let (used, top) = (galley.size().x + 6.0, rect.center().y - galley.size().y / 2.0);
        self.painter.galley(pos2(room.left(), top), galley, ink);
        if let Some(detail) =
            detail.filter(|detail| room.width() - used > 6.0 * detail.chars().count() as f32)
        {
            self.painter.text(
                pos2(room.left() + used, top),
                Align2::LEFT_TOP,
                detail,
                small_font(),
                ink.gamma_multiply(0.75),
            );
        }
    }

    /// A dimension line across a gap, with its length if that fits.
    pub fn idle(&self, gap: Span, y: f32) {
        let x = Rangef::new(self.scale.x(gap.start) + 1.0, self.scale.x(gap.end) - 1.0);
        let stroke = Stroke::new(1.0, self.palette.weak.gamma_multiply(0.6));
        self.painter.hline(x, y, stroke);
        for end in [x.min, x.max].into_iter().filter(|_| x.span() >= 6.0) {
            self.painter.vline(end, y - 3.0..=y + 3.0, stroke);
        }
        let shown = x.intersection(self.painter.clip_rect().x_range());
        if shown.span() >= 58.0 {
            let text = format!(
                "{}{}",
                if shown.span() >= 84.0 { "idle " } else { "" },
                format::time(gap.duration())
            );
            let text = self.painter.layout_no_wrap(text, small_font(), self.palette.weak);
            let rect = Rect::from_center_size(pos2(shown.center(), y), text.size());
            self.painter.rect_filled(rect.expand2(vec2(4.0, 0.0)), 0, self.palette.canvas);
            self.painter.galley(rect.min, text, self.palette.weak);
        }
    }

    /// Each command's wait in its queue, on one of three thin tracks below `y`.
    pub fn queueing(&self, blocks: &[Block], y: f32) {
        let waits = blocks.iter().filter(|block| block.lit).filter_map(|block| {
            let Subject::Run(at) = block.subject else { return None };
            Some((block.share, self.capture.command_of(self.capture.call(at)?)?.stamps().ok()?))
        });
        for (index, (share, stamps)) in waits.enumerate() {
            let [queued, started] = [stamps.queued, stamps.run.start].map(|time| self.scale.x(time));
            if started - queued >= 4.0 {
                let (stroke, track) =
                    (Stroke::new(1.0, self.palette.share(share)), y + 2.5 + (index % 3) as f32 * 3.0);
                self.painter.hline(queued..=started + 1.0, track, stroke);
                self.painter.vline(started + 0.5, y..=track, stroke);
                self.painter.circle_filled(pos2(queued, track), 1.8, stroke.color);
                if let Some(submit) = stamps.submit {
                    self.painter.vline(self.scale.x(submit), track - 2.5..=track + 2.5, stroke);
                }
            }
        }
    }

    pub fn outline(&self, rect: Rect, width: f32) {
        self.painter.rect_stroke(rect, 1, (width, self.palette.strong), StrokeKind::Outside);
    }
}

/// Diagonal stripes that tile.
fn hatch(ctx: &Context) -> TextureId {
    let id = Id::unique("hatch");
    let texture = ctx.data(|data| data.get_temp::<TextureHandle>(id)).unwrap_or_else(|| {
        let pixel = |at| {
            if (at % HATCH_PX + at / HATCH_PX) % HATCH_PX < 2 { Color32::WHITE } else { Color32::TRANSPARENT }
        };
        let image = ColorImage::new([HATCH_PX; 2], (0..HATCH_PX * HATCH_PX).map(pixel).collect());
        let texture = ctx.load_texture("hatch", image, TextureOptions::LINEAR_REPEAT);
        ctx.data_mut(|data| data.insert_temp(id, texture.clone()));
        texture
    });
    texture.id()
}
