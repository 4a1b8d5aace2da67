//! Smooth-edged shapes in the scene's own units. Colours are 0xRRGGBB.

use tiny_skia::{
    Color, FillRule, GradientStop, LinearGradient, Paint, Path, PathBuilder, Pixmap, Point, Rect, SpreadMode,
    Transform,
};

use crate::picture::Layout;

pub struct Canvas {
    pixmap: Pixmap,
    transform: Transform,
}

impl Canvas {
    /// A clear canvas, with `scale` pixels to the unit and the origin at the pixel `origin`.
    pub fn new(size: Layout, scale: [f32; 2], origin: [f32; 2]) -> Self {
        Self {
            pixmap: Pixmap::new(size.width, size.height).expect("a layout is neither empty nor huge"),
            transform: Transform::from_row(scale[0], 0.0, 0.0, scale[1], origin[0], origin[1]),
        }
    }

    /// Premultiplied pixels.
    pub fn rgba(&self) -> &[[u8; 4]] {
        self.pixmap.data().as_chunks().0
    }

    /// Covers the whole canvas with colours that blend from one height, 0 to 1, to the next.
    pub fn wash(&mut self, stops: &[(f32, u32)]) {
        let stops = stops.iter().map(|&(at, rgb)| GradientStop::new(at, colour(rgb))).collect();
        let (width, height) = (self.pixmap.width() as f32, self.pixmap.height() as f32);
        let (top, bottom) = (Point::zero(), Point::from_xy(0.0, height));
        if let Some(shader) = LinearGradient::new(top, bottom, stops, SpreadMode::Pad, Transform::identity())
            && let Some(all) = Rect::from_xywh(0.0, 0.0, width, height)
        {
            let paint = Paint { shader, anti_alias: false, ..Paint::default() };
            self.pixmap.fill_rect(all, &paint, Transform::identity(), None);
        }
    }

    pub fn rect(&mut self, rgb: u32, [x, y, width, height]: [f32; 4]) {
        self.fill(rgb, Rect::from_xywh(x, y, width, height).map(PathBuilder::from_rect));
    }

    pub fn oval(&mut self, rgb: u32, [x, y]: [f32; 2], [half_width, half_height]: [f32; 2]) {
        let bounds = Rect::from_ltrb(x - half_width, y - half_height, x + half_width, y + half_height);
        self.fill(rgb, bounds.and_then(PathBuilder::from_oval));
    }

    pub fn polygon(&mut self, rgb: u32, corners: &[[f32; 2]]) {
        let mut path = PathBuilder::new();
        path.move_to(corners[0][0], corners[0][1]);
        for &[x, y] in &corners[1..] {
            path.line_to(x, y);
        }
        path.close();
        self.fill(rgb, path.finish());
    }

    fn fill(&mut self, rgb: u32, path: Option<Path>) {
        let mut paint = Paint::default();
        paint.set_color(colour(rgb));
        if let Some(path) = path {
            self.pixmap.fill_path(&path, &paint, FillRule::Winding, self.transform, None);
        }
    }
}

fn colour(rgb: u32) -> Color {
    let [_, red, green, blue] = rgb.to_be_bytes();
    Color::from_rgba8(red, green, blue, 255)
}
