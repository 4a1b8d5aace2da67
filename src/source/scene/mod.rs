//! The built-in scene: a street with traffic and balloons.
//!
//! Everything is drawn and converted to the frame's format once. A frame then only repairs the parts of a
//! recycled buffer where things were, and stamps them where they are now, which costs less than a copy.

mod art;
mod canvas;
mod encode;
mod sprite;

use self::canvas::Canvas;
use self::sprite::Sprite;
use super::planes::{Plane, planes};
use super::pool::Pool;
use super::{Next, Opened, Reader, SourceError, SourceInfo};
use crate::picture::Layout;

const RATE_FPS: f64 = 60.0;

struct Scene {
    layout: Layout,
    planes: Vec<Plane>,
    backdrop: Vec<u8>,
    sprites: Vec<Sprite>,
    pool: Pool,
    frame: u64,
}

pub(super) fn open(layout: Layout) -> Result<Opened, SourceError> {
    let layout = Layout::new(layout.format, layout.width, layout.height)?;
    let name = "scene".to_owned();
    let info = SourceInfo { name, rate_fps: Some(RATE_FPS), frame_count: None, ends: false, live: false };
    Ok((info, Box::new(Scene::new(layout))))
}

impl Scene {
    fn new(layout: Layout) -> Self {
        let (width, height) = (layout.width as f32, layout.height as f32);
        // A wider frame shows more of the street. Only extreme shapes stretch it.
        let street = (art::HEIGHT * width / height).clamp(art::HEIGHT, 3.0 * art::HEIGHT);
        let scale = [width / street, height / art::HEIGHT];
        let mut canvas = Canvas::new(layout, scale, [0.0, 0.0]);
        art::backdrop(&mut canvas, street);
        Self {
            layout,
            planes: planes(layout),
            backdrop: encode::colours(layout, canvas.rgba()),
            sprites: art::ACTORS.iter().map(|actor| Sprite::new(actor, layout, scale)).collect(),
            pool: Pool::default(),
            frame: 0,
        }
    }
}

impl Reader for Scene {
    fn read(&mut self) -> Result<Next, SourceError> {
        let (picture, ()) = self.pool.fill(self.layout, |data, previous| {
            match previous {
                Some(frame) => {
                    for s in &self.sprites {
                        s.erase(frame, &self.planes, &self.backdrop, data);
                    }
                }
                None => data.copy_from_slice(&self.backdrop),
            }
            for sprite in &self.sprites {
                sprite.stamp(self.frame, &self.planes, data);
            }
        });
        self.frame += 1;
        Ok(Next::Frame(picture))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::picture::{Format, Picture};

    fn frame(scene: &mut Scene) -> Arc<Picture> {
        let Ok(Next::Frame(picture)) = scene.read() else { panic!("the scene has only frames") };
        picture
    }

    #[test]
    fn recycled_buffers_give_the_same_frames_as_new_ones() {
        for format in Format::INPUTS {
            for (width, height) in [(1, 1), (2, 2), (33, 21), (64, 36), (500, 2), (2, 500)] {
                let Ok(layout) = Layout::new(format, width, height) else { continue };
                let (mut fresh, mut recycling) = (Scene::new(layout), Scene::new(layout));
                let expected: Vec<_> = (0..80).map(|_| frame(&mut fresh)).collect();
                let mut held = Vec::new();
                for (index, expected) in expected.iter().enumerate() {
                    held.push(frame(&mut recycling));
                    assert!(held.last() == Some(expected), "{layout}, frame {index}");
                    held.drain(..held.len().saturating_sub(index % 5));
                }
                assert_eq!(expected[0].data.len(), layout.bytes());
                assert!(height != 36 || expected.windows(2).all(|pair| pair[0] != pair[1]), "{layout} moves");
            }
        }
    }

    #[test]
    fn a_buffer_that_is_free_is_used_again() {
        let mut scene = Scene::new(Layout { format: Format::Rgb, width: 16, height: 16 });
        let first = frame(&mut scene).data.as_ptr();
        assert_eq!(
            scene.pool.fill(scene.layout, |data, previous| (data.as_ptr(), previous)).1,
            (first, Some(0))
        );
    }
}
