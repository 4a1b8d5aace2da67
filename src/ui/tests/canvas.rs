//! Paints what the window has drawn, without a graphics driver, so that every machine gets the same picture.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use eframe::egui::epaint::{ImageData, Primitive, Vertex};
use eframe::egui::{ColorImage, Context, FullOutput, Rect, TextureId, TexturesDelta, pos2};
use image::RgbImage;

#[derive(Clone, Default)]
pub struct Canvas {
    textures: Rc<RefCell<HashMap<TextureId, ColorImage>>>,
}

impl egui_kittest::TestRenderer for Canvas {
    fn handle_delta(&mut self, delta: &mut TexturesDelta) {
        let mut textures = self.textures.borrow_mut();
        for (id, changes) in delta.set.drain() {
            for change in changes {
                let ImageData::Color(patch) = change.image;
                let Some([left, top]) = change.pos else {
                    textures.insert(id, (*patch).clone());
                    continue;
                };
                let texture = textures.get_mut(&id).unwrap();
                for (n, &texel) in patch.pixels().iter().enumerate() {
                    texture[(left + n % patch.width(), top + n / patch.width())] = texel;
                }
            }
        }
        delta.free.clear();
    }
}

impl Canvas {
    pub fn paint(&self, ctx: &Context, output: &FullOutput) -> RgbImage {
        let (screen, textures) = (ctx.content_rect(), self.textures.borrow());
        let mut image = RgbImage::new(screen.width() as u32, screen.height() as u32);
        for clipped in ctx.tessellate(output.shapes.clone(), 1.0) {
            let Primitive::Mesh(mesh) = clipped.primitive else { continue };
            for corners in mesh.triangles() {
                let corners = corners.map(|index| mesh.vertices[index as usize]);
                triangle(
                    &mut image,
                    corners,
                    &textures[&mesh.texture_id],
                    clipped.clip_rect.intersect(screen),
                );
            }
        }
        image
    }
}

fn triangle(image: &mut RgbImage, corners: [Vertex; 3], texture: &ColorImage, clip: Rect) {
    let points = corners.map(|corner| corner.pos);
    let bounds = Rect::from_points(&points).intersect(clip);
    for y in bounds.top() as u32..bounds.bottom().ceil() as u32 {
        for x in bounds.left() as u32..bounds.right().ceil() as u32 {
            // A little off the middle, so that no pixel lies on an edge and is painted twice.
            let at = pos2(x as f32 + 0.503, y as f32 + 0.507);
            let areas = [0, 1, 2].map(|n| (points[(n + 1) % 3] - at).dot((points[(n + 2) % 3] - at).rot90()));
            let weights = areas.map(|area| area / areas.iter().sum::<f32>());
            if !weights.iter().all(|&weight| weight >= 0.0) {
                continue;
            }
            let mixed =
                |value: &dyn Fn(&Vertex) -> f32| (0..3).map(|n| weights[n] * value(&corners[n])).sum::<f32>();
            let place = |axis: usize| {
                let side = texture.resolution()[axis];
                ((mixed(&|corner| corner.uv[axis]) * side as f32) as usize).min(side - 1)
            };
            let texel = texture[(place(0), place(1))];
            let ink = |channel: usize| {
                mixed(&|corner| corner.color[channel].into()) * f32::from(texel[channel]) / 255.0
            };
            let behind = 1.0 - ink(3) / 255.0;
            for (channel, level) in image[(x, y)].0.iter_mut().enumerate() {
                *level = (ink(channel) + f32::from(*level) * behind).round() as u8;
            }
        }
    }
}
