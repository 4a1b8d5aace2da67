//! Small pictures of what frames were looking at, within a memory budget.

use std::collections::BTreeMap;

use crate::picture::{Thumbnail, View, thumbnail};
use crate::record::Nanos;

const SIDE: u32 = 160;
const BUDGET_BYTES: usize = 32_000_000;

#[derive(Default)]
pub struct Thumbnails {
    by_frame: BTreeMap<u32, Thumbnail>,
    bytes: usize,
}

impl Thumbnails {
    /// Past the budget, the quicker half of the older half goes, so that slow frames keep theirs longest.
    pub fn insert(&mut self, frame: u32, picture: View, time_of: impl Fn(u32) -> Option<Nanos>) {
        let small = thumbnail(picture, SIDE);
        self.bytes += small.rgb.len();
        self.bytes -= self.by_frame.insert(frame, small).map_or(0, |old| old.rgb.len());
        if self.bytes > BUDGET_BYTES {
            let mut older: Vec<_> = self.by_frame.keys().copied().take(self.by_frame.len() / 2).collect();
            older.sort_by_key(|&frame| time_of(frame));
            for frame in &older[..older.len() / 2] {
                self.bytes -= self.by_frame.remove(frame).map_or(0, |old| old.rgb.len());
            }
        }
    }

    /// That frame's, or else the nearest one's.
    pub fn nearest(&self, frame: u32) -> Option<(u32, &Thumbnail)> {
        let around = [self.by_frame.range(..=frame).next_back(), self.by_frame.range(frame..).next()];
        around.into_iter().flatten().map(|(&at, small)| (at, small)).min_by_key(|(at, _)| at.abs_diff(frame))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::{Format, Layout, Picture};

    #[test]
    fn the_budget_holds_and_slow_frames_keep_their_pictures() {
        let picture = Picture::zeroed(Layout::new(Format::Gray, SIDE, SIDE).unwrap());
        let mut thumbnails = Thumbnails::default();
        for frame in 0..600 {
            thumbnails.insert(frame, picture.view(), |frame| Some(if frame == 7 { 900 } else { 1 }));
            assert!(thumbnails.bytes <= BUDGET_BYTES);
        }
        assert_eq!([7, 8, 599].map(|frame| thumbnails.nearest(frame).unwrap().0), [7, 7, 599]);
    }
}
