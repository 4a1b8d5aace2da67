//! Shows what a frame was looking at.

use eframe::egui::{ColorImage, Image, Response, TextureHandle, TextureOptions, Ui};

use super::{Cx, widgets};

/// The frame whose picture was last shown, and its texture.
#[derive(Default)]
pub struct Thumbnail(Option<(u32, TextureHandle)>);

impl Thumbnail {
    /// The frame's own picture or else the nearest, no higher than `height_px`. None if no frame has one.
    pub fn show(&mut self, ui: &mut Ui, cx: &Cx, frame: u32, height_px: f32) -> Option<Response> {
        let (nearest, texture) = self.load(ui, cx, frame)?;
        let image = Image::new(texture).max_height(height_px).corner_radius(4);
        let response = ui.add(image.alt_text(format!("The input of frame {nearest}")));
        if nearest != frame {
            widgets::small(ui, format!("frame {nearest}"));
        }
        Some(response)
    }

    pub fn show_large(&mut self, ui: &mut Ui, cx: &Cx, frame: u32) {
        let Some((nearest, texture)) = self.load(ui, cx, frame) else { return };
        let caption = if nearest == frame {
            format!("The input of frame {frame}")
        } else {
            format!("The input of frame {nearest}, the nearest with a picture")
        };
        ui.add(Image::new(texture).corner_radius(4).alt_text(&caption));
        widgets::small(ui, caption);
    }

    fn load(&mut self, ui: &Ui, cx: &Cx, frame: u32) -> Option<(u32, &TextureHandle)> {
        let live = cx.store.live();
        let (nearest, small) = live.thumbnails.nearest(frame)?;
        self.0.take_if(|(shown, _)| *shown != nearest);
        let (_, texture) = self.0.get_or_insert_with(|| {
            let image = ColorImage::from_rgb([small.width as usize, small.height as usize], &small.rgb);
            (nearest, ui.ctx().load_texture("thumbnail", image, TextureOptions::LINEAR))
        });
        Some((nearest, texture))
    }
}
