//! A moving thing, held as runs of bytes in the frame's own format.

use std::ops::Range;

use super::art::Actor;
use super::canvas::Canvas;
use super::encode;
use crate::picture::Layout;
use crate::source::planes::{Plane, planes};

/// Frames from one crest of a balloon's path to the next.
const BOB_FRAMES: u64 = 360;

pub struct Sprite {
    /// YUV can only be moved by pairs of pixels, so odd columns and rows have drawings of their own.
    drawings: [[Drawing; 2]; 2],
    width_px: i64,
    /// From just outside the left edge to just outside the right one.
    course_px: i64,
    start_px: i64,
    px_per_frame: i64,
    top_px: f32,
    bob_px: f32,
}

struct Drawing {
    colours: Vec<u8>,
    opacities: Vec<u8>,
    runs: Vec<Run>,
}

/// Neighbouring bytes of one row that are all opaque, or all on an edge.
struct Run {
    plane: usize,
    row: i64,
    column: i64,
    bytes: Range<usize>,
    opaque: bool,
}

impl Sprite {
    pub fn new(actor: &Actor, frame: Layout, scale: [f32; 2]) -> Self {
        let side = |axis: usize| ((actor.size[axis] * scale[axis]) as u32 + 2).next_multiple_of(2);
        let layout = Layout { format: frame.format, width: side(0), height: side(1) };
        let course_px = i64::from(frame.width + layout.width);
        let speed = (actor.speed.abs() * scale[0]).round().max(1.0).copysign(actor.speed);
        Self {
            drawings: [0.0, 1.0].map(|y| {
                [0.0, 1.0].map(|x| {
                    let mut canvas = Canvas::new(layout, scale, [x, y]);
                    (actor.draw)(&mut canvas, actor.colour);
                    Drawing::new(layout, canvas.rgba())
                })
            }),
            width_px: layout.width.into(),
            course_px,
            start_px: (actor.start * course_px as f32) as i64,
            px_per_frame: speed as i64,
            top_px: actor.top * scale[1],
            bob_px: actor.bob * scale[1],
        }
    }

    pub fn stamp(&self, frame: u64, planes: &[Plane], data: &mut [u8]) {
        self.visit(frame, planes, |drawing, opaque, from, to| {
            let (colours, target) = (&drawing.colours[from.clone()], &mut data[to]);
            if opaque {
                return target.copy_from_slice(colours);
            }
            for ((byte, &colour), &opacity) in target.iter_mut().zip(colours).zip(&drawing.opacities[from]) {
                *byte = colour.saturating_add((u16::from(*byte) * u16::from(255 - opacity) / 255) as u8);
            }
        });
    }

    /// Takes back what [`Self::stamp`] did for this frame.
    pub fn erase(&self, frame: u64, planes: &[Plane], backdrop: &[u8], data: &mut [u8]) {
        self.visit(frame, planes, |_, _, _, to| data[to.clone()].copy_from_slice(&backdrop[to]));
    }

    /// Gives the visible part of each run: whether it is opaque, its bytes, and their place in the frame.
    fn visit(
        &self,
        frame: u64,
        planes: &[Plane],
        mut each: impl FnMut(&Drawing, bool, Range<usize>, Range<usize>),
    ) {
        let travelled = (frame % self.course_px as u64) as i64 * self.px_per_frame;
        let x = (self.start_px + travelled).rem_euclid(self.course_px) - self.width_px;
        let turn = ((frame + self.start_px as u64) % BOB_FRAMES) as f32 / BOB_FRAMES as f32;
        let y = (self.top_px + self.bob_px * (turn * std::f32::consts::TAU).sin()).round() as i64;
        let drawing = &self.drawings[(y & 1) as usize][(x & 1) as usize];
        for run in &drawing.runs {
            let plane = &planes[run.plane];
            let row = (y >> 1) * plane.pair_rows as i64 + run.row;
            let left = (x >> 1) * plane.pair_bytes as i64 + run.column;
            let (start, end) = (left.max(0), (left + run.bytes.len() as i64).min(plane.row_bytes as i64));
            if start < end && (0..plane.rows as i64).contains(&row) {
                let from = run.bytes.start + (start - left) as usize;
                let to = plane.offset + row as usize * plane.row_bytes + start as usize;
                let length = (end - start) as usize;
                each(drawing, run.opaque, from..from + length, to..to + length);
            }
        }
    }
}

impl Drawing {
    fn new(layout: Layout, rgba: &[[u8; 4]]) -> Self {
        let opacities = encode::opacities(layout, rgba);
        let mut runs = Vec::new();
        for (index, plane) in planes(layout).into_iter().enumerate() {
            for row in 0..plane.rows {
                let row_start = plane.offset + row * plane.row_bytes;
                let mut start = row_start;
                let alike = |a: &u8, b: &u8| (*a == 0) == (*b == 0) && (*a == 255) == (*b == 255);
                for run in opacities[row_start..][..plane.row_bytes].chunk_by(alike) {
                    if run[0] > 0 {
                        let (column, bytes) = ((start - row_start) as i64, start..start + run.len());
                        runs.push(Run {
                            plane: index,
                            row: row as i64,
                            column,
                            bytes,
                            opaque: run[0] == 255,
                        });
                    }
                    start += run.len();
                }
            }
        }
        Self { colours: encode::colours(layout, rgba), opacities, runs }
    }
}
