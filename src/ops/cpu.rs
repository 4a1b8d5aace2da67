//! What the CPU references share: threads, the widest vectors that the processor has, and borders.
//!
//! A reference is plain loops over rows, which the compiler vectorises. Those loops must be inlined into
//! [`bands`] to be compiled for AVX2, hence the `#[inline(always)]` on its closures and their helpers.

use std::ops::Range;

use rayon::prelude::*;

use super::planner::Border;
use crate::picture::View;

/// Few enough rows for a band's working copies to stay in cache.
const BAND_ROWS: usize = 32;

/// How many values a block holds. Loops over a block keep a filter's sums in registers from tap to tap.
pub const BLOCK: usize = 64;

/// Splits `output` into bands of rows, and has `work` fill each, on all cores.
pub fn bands<T: Send, R: Send>(
    output: &mut [T],
    row_len: usize,
    work: impl Fn(Range<usize>, &mut [T]) -> R + Sync,
) -> Vec<R> {
    let band = |(index, band): (usize, &mut [T])| {
        let rows = index * BAND_ROWS..index * BAND_ROWS + band.len() / row_len;
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { with_avx2(&work, rows, band) };
        }
        work(rows, band)
    };
    output.par_chunks_mut(row_len * BAND_ROWS).enumerate().map(band).collect()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn with_avx2<T, R>(work: &impl Fn(Range<usize>, &mut [T]) -> R, rows: Range<usize>, band: &mut [T]) -> R {
    work(rows, band)
}

impl Border {
    /// The position in `0..len` that stands for `index`, or `None` for the constant.
    fn source(self, index: isize, len: usize) -> Option<usize> {
        let last = len as isize - 1;
        match self {
            _ if (0..=last).contains(&index) => Some(index as usize),
            Self::Constant(_) => None,
            Self::Reflect if last > 0 => Some((last - (index.rem_euclid(2 * last) - last).abs()) as usize),
            Self::Reflect | Self::Replicate => Some(index.clamp(0, last) as usize),
        }
    }
}

/// A copy of some rows with a border round them, so that a filter's loops need no special cases.
pub struct Padded {
    data: Vec<u8>,
    stride: usize,
    row_bytes: usize,
    channels: usize,
}

impl Padded {
    /// For a square window of `size` whose middle lies on the pixel.
    pub fn centred(picture: View, rows: Range<usize>, size: usize, border: Border) -> Self {
        Self::new(picture, rows, [size; 2], [size / 2; 2], border)
    }

    /// For a window of `size` whose `anchor` lies on the pixel.
    pub fn new(
        picture: View,
        rows: Range<usize>,
        size: [usize; 2],
        anchor: [usize; 2],
        border: Border,
    ) -> Self {
        let (channels, row_bytes) = (picture.layout.channels(), picture.layout.row_bytes());
        let (width, height) = (picture.layout.width as usize, picture.layout.height as usize);
        let stride = row_bytes + (size[0] - 1) * channels;
        let outside = if let Border::Constant(value) = border { value } else { 0 };
        let mut data = Vec::with_capacity(stride * (rows.len() + size[1] - 1) + BLOCK);
        for y in rows.start..rows.end + size[1] - 1 {
            let Some(y) = border.source(y as isize - anchor[1] as isize, height) else {
                data.resize(data.len() + stride, outside);
                continue;
            };
            let row = picture.row(y);
            let pad = |data: &mut Vec<u8>, columns: Range<isize>| {
                for x in columns.map(|x| border.source(x, width)) {
                    data.extend((0..channels).map(|c| x.map_or(outside, |x| row[x * channels + c])));
                }
            };
            pad(&mut data, -(anchor[0] as isize)..0);
            data.extend_from_slice(row);
            pad(&mut data, width as isize..(width + size[0] - 1 - anchor[0]) as isize);
        }
        data.extend([0; BLOCK]);
        Self { data, stride, row_bytes, channels }
    }

    /// A row's worth of bytes, from pixel `x` of row `y`, both counted from the border's corner.
    #[inline(always)]
    pub fn at(&self, x: usize, y: usize) -> &[u8] {
        &self.data[y * self.stride + x * self.channels..][..self.row_bytes]
    }

    /// The block that starts `byte` bytes into row `y`. It may run past the row's end.
    #[inline(always)]
    pub fn block(&self, byte: usize, y: usize) -> &[u8; BLOCK] {
        self.data[y * self.stride + byte..].first_chunk().expect("a block of slack follows the last row")
    }

    /// Row `y` with its border.
    #[inline(always)]
    pub fn whole_row(&self, y: usize) -> &[u8] {
        &self.data[y * self.stride..][..self.stride]
    }
}

/// Sets each of `into` to `f` of itself and its partner in `from`.
#[inline(always)]
pub fn fold_row<A: Copy, B: Copy>(into: &mut [A], from: &[B], f: impl Fn(A, B) -> A) {
    for (a, &b) in into.iter_mut().zip(from) {
        *a = f(*a, b);
    }
}

/// Fills `row` with the block that `block_at` gives for each position.
#[inline(always)]
pub fn fill_blocks<T: Copy>(row: &mut [T], block_at: impl Fn(usize) -> [T; BLOCK]) {
    let (blocks, rest) = row.as_chunks_mut();
    for (index, block) in blocks.iter_mut().enumerate() {
        *block = block_at(index * BLOCK);
    }
    if !rest.is_empty() {
        rest.copy_from_slice(&block_at(blocks.len() * BLOCK)[..rest.len()]);
    }
}

/// Calls `visit` with the index of each byte that is not 0, passing quickly over the rest.
#[inline(always)]
pub fn for_each_set(row: &[u8], mut visit: impl FnMut(usize)) {
    let (words, rest) = row.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let mut bits = u64::from_le_bytes(word);
        while bits != 0 {
            let byte = bits.trailing_zeros() / 8;
            visit(index * 8 + byte as usize);
            bits &= !(0xff << (byte * 8));
        }
    }
    (row.len() - rest.len()..row.len()).filter(|&x| row[x] != 0).for_each(visit);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reflection_repeats_when_the_window_is_wider_than_the_picture() {
        let sources = |len| (-4..6).map(|i| Border::Reflect.source(i, len).unwrap()).collect::<Vec<_>>();
        assert_eq!(sources(3), [0, 1, 2, 1, 0, 1, 2, 1, 0, 1]);
        assert_eq!(sources(1), [0; 10]);
    }
}
