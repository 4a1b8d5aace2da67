//! One picture on screen: its texture, and the values and key points drawn over it.

use eframe::egui::{
    Align2, Color32, ColorImage, Context, Mesh, Painter, Pos2, Rect, Shape, TextureFilter, TextureHandle,
    TextureOptions, Vec2, pos2, vec2,
};

use itertools::Itertools;

use super::pixels::Pixels;
use crate::picture::KeyPoint;
use crate::ui::format;
use crate::ui::theme::{ink_on, small_font};

/// No texture is larger, whatever the picture's size.
const MOST_TEXELS: u32 = 1_600;
/// From this many points to a pixel, each shows its values.
const VALUES_FROM_PX: f32 = 40.0;
/// More key points than this are drawn as dots.
const MOST_RINGS: usize = 1_500;
const POINT: Color32 = Color32::from_rgb(0x3c, 0xff, 0x8c);

/// The part of a picture that was last sampled, and from which preview.
#[derive(Default)]
pub struct Pane(Option<(([u32; 4], u64), TextureHandle)>);

impl Pane {
    /// `place` is where the whole picture lies, which after zooming is mostly outside the painter's clip.
    /// `version` must change when the picture does.
    pub fn paint(&mut self, painter: &Painter, picture: &dyn Pixels, version: u64, place: Rect) {
        let crop @ [left, top, right, bottom] = visible(picture.size(), place, painter.clip_rect());
        if left >= right || top >= bottom {
            return;
        }
        let pixel = pixel_size(picture.size(), place);
        let texture = match &mut self.0 {
            Some((sampled, texture)) if *sampled == (crop, version) => texture,
            stale => &mut stale.insert(((crop, version), upload(painter.ctx(), picture, crop, pixel.x))).1,
        };
        let at = |x: u32, y: u32| place.min + vec2(x as f32, y as f32) * pixel;
        let whole = Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0));
        painter.image(
            texture.id(),
            Rect::from_min_max(at(left, top), at(right, bottom)),
            whole,
            Color32::WHITE,
        );
    }
}

fn pixel_size([width, height]: [u32; 2], place: Rect) -> Vec2 {
    place.size() / vec2(width as f32, height as f32)
}

/// The left, top, right and bottom of the pixels that show.
fn visible(size: [u32; 2], place: Rect, clip: Rect) -> [u32; 4] {
    let [from, to] = [clip.min, clip.max].map(|corner| (corner - place.min) / pixel_size(size, place));
    [from.x as u32, from.y as u32, (to.x.ceil() as u32).min(size[0]), (to.y.ceil() as u32).min(size[1])]
}

fn upload(
    ctx: &Context,
    picture: &dyn Pixels,
    [left, top, right, bottom]: [u32; 4],
    pixel_px: f32,
) -> TextureHandle {
    let (width, height) = (right - left, bottom - top);
    let step = width.max(height).div_ceil(MOST_TEXELS) as usize;
    let size = [width, height].map(|side| (side as usize).div_ceil(step));
    let image = match picture.as_rgb() {
        Some(rgb) if size == picture.size().map(|side| side as usize) => ColorImage::from_rgb(size, rgb),
        _ => {
            let row = |y| (left as usize..right as usize).step_by(step).map(move |x| picture.rgb_at(x, y));
            let pixels = (top as usize..bottom as usize).step_by(step).flat_map(row);
            ColorImage::new(size, pixels.map(|[r, g, b]| Color32::from_rgb(r, g, b)).collect())
        }
    };
    let options = match pixel_px * step as f32 {
        3.0.. => TextureOptions::NEAREST,
        0.6.. => TextureOptions::LINEAR,
        // Thin lines would break up.
        _ => TextureOptions::LINEAR.with_mipmap_mode(Some(TextureFilter::Linear)),
    };
    ctx.load_texture("picture", image, options)
}

pub fn paint_values(painter: &Painter, picture: &dyn Pixels, place: Rect) {
    let (pixel, [left, top, right, bottom]) =
        (pixel_size(picture.size(), place), visible(picture.size(), place, painter.clip_rect()));
    if pixel.x < VALUES_FROM_PX {
        return;
    }
    let grid = (1.0, Color32::from_rgba_unmultiplied(128, 128, 128, 90));
    let shown = place.intersect(painter.clip_rect());
    let corner = |x: u32, y: u32| place.min + vec2(x as f32, y as f32) * pixel;
    painter.extend((left..right).map(|x| Shape::vline(corner(x, 0).x, shown.y_range(), grid)));
    painter.extend((top..bottom).map(|y| Shape::hline(shown.x_range(), corner(0, y).y, grid)));
    for (x, y) in (top..bottom).flat_map(|y| (left..right).map(move |x| (x as usize, y as usize))) {
        let (middle, [r, g, b]) =
            (place.min + vec2(x as f32 + 0.5, y as f32 + 0.5) * pixel, picture.rgb_at(x, y));
        painter.text(
            middle,
            Align2::CENTER_CENTER,
            picture.values(x, y).iter().map(|value| short(value)).join("\n"),
            small_font(),
            ink_on(Color32::from_rgb(r, g, b)),
        );
    }
}

/// A float's full digits would not fit in its pixel. The caption has them.
fn short(value: &str) -> String {
    match value.parse::<f64>() {
        Ok(number) if value.len() > 6 && (0.01..1e4).contains(&number.abs()) => format::number(number),
        Ok(number) if value.len() > 6 => format!("{number:.1e}"),
        _ => value.into(),
    }
}

pub fn paint_points(painter: &Painter, points: &[KeyPoint], size: [u32; 2], place: Rect) {
    let pixel = pixel_size(size, place);
    let places = points
        .iter()
        .map(|point| place.min + vec2(f32::from(point.x) + 0.5, f32::from(point.y) + 0.5) * pixel);
    let shown: Vec<_> = places.filter(|&at| painter.clip_rect().contains(at)).collect();
    if shown.len() <= MOST_RINGS {
        painter.extend(
            shown.into_iter().map(|at| Shape::circle_stroke(at, (pixel.x * 1.5).max(2.0), (1.0, POINT))),
        );
    } else {
        let mut dots = Mesh::default();
        for at in shown {
            dots.add_colored_rect(Rect::from_center_size(at, Vec2::splat(pixel.x.max(1.5))), POINT)
        }
        painter.add(dots);
    }
}
