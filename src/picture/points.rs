//! The memory layout of a key point list, shared by kernels and the host.
//!
//! An 8-byte header (`u32` count, `u32` padding) comes first, then 8 bytes per point (`u16` x, `u16` y,
//! `u32` score), in the machine's byte order. The buffer has room for a point per pixel, so there is no
//! cap. Devices append in any order; [`key_points`] sorts.

use super::{Format, Layout};

const HEADER_BYTES: usize = 8;
const POINT_BYTES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct KeyPoint {
    pub x: u16,
    pub y: u16,
    pub score: u32,
}

pub fn list_bytes(count: usize) -> usize {
    HEADER_BYTES + count * POINT_BYTES
}

/// How many bytes of a buffer hold data. For key points, `start` must include the header.
pub fn used_bytes(layout: Layout, start: &[u8]) -> usize {
    match (layout.format, start.first_chunk()) {
        (Format::Points, Some(count)) => list_bytes(u32::from_ne_bytes(*count) as usize).min(layout.bytes()),
        _ => layout.bytes(),
    }
}

/// Makes `list` hold `points`. It must have room for them.
pub fn write_key_points(points: impl Iterator<Item = KeyPoint>, list: &mut [u8]) {
    let (header, body) = list.split_at_mut(HEADER_BYTES);
    let mut count = 0u32;
    for (slot, point) in body.chunks_exact_mut(POINT_BYTES).zip(points) {
        slot[..4].copy_from_slice(bytemuck::cast_slice(&[point.x, point.y]));
        slot[4..].copy_from_slice(&point.score.to_ne_bytes());
        count += 1;
    }
    header.copy_from_slice(bytemuck::cast_slice(&[count, 0]));
}

/// The points of a list, row by row and then left to right, which is OpenCV's order.
pub fn key_points(list: &[u8]) -> Vec<KeyPoint> {
    let Some((header, body)) = list.split_first_chunk::<HEADER_BYTES>() else { return Vec::new() };
    let count = u32::from_ne_bytes([header[0], header[1], header[2], header[3]]) as usize;
    let mut points: Vec<_> = body
        .chunks_exact(POINT_BYTES)
        .take(count)
        .map(|p| KeyPoint {
            x: u16::from_ne_bytes([p[0], p[1]]),
            y: u16::from_ne_bytes([p[2], p[3]]),
            score: u32::from_ne_bytes([p[4], p[5], p[6], p[7]]),
        })
        .collect();
    points.sort_unstable_by_key(|p| (p.y, p.x));
    points
}
