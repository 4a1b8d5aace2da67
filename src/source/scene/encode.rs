//! Turns premultiplied RGBA into any input format. YUV is BT.601 with limited range.

use crate::picture::{Format, Layout};

/// The colour, still premultiplied, so that stamping is the same sum for each byte of every format.
pub fn colours(layout: Layout, rgba: &[[u8; 4]]) -> Vec<u8> {
    match layout.format {
        Format::Rgb => pack(layout, rgba, |[r, g, b, _]| [r, g, b]),
        Format::Gray => pack(layout, rgba, |[r, g, b, _]| [(77 * r + 150 * g + 29 * b + 128) >> 8; 3]),
        _ => pack(layout, rgba, |[r, g, b, a]| {
            let cover = a + (a >> 7);
            [
                (66 * r + 129 * g + 25 * b + 16 * cover + 128) >> 8,
                (-38 * r - 74 * g + 112 * b + 128 * cover + 128) >> 8,
                (112 * r - 94 * g - 18 * b + 128 * cover + 128) >> 8,
            ]
        }),
    }
}

/// The opacity of each byte of [`colours`].
pub fn opacities(layout: Layout, rgba: &[[u8; 4]]) -> Vec<u8> {
    pack(layout, rgba, |[_, _, _, a]| [a; 3])
}

fn pack(layout: Layout, rgba: &[[u8; 4]], channels: impl Fn([i32; 4]) -> [i32; 3]) -> Vec<u8> {
    let (width, pixels) = (layout.width as usize, layout.pixels());
    let sample = |index: usize| {
        let [r, g, b, a] = rgba[index];
        channels([r as i32, g as i32, b as i32, a as i32])
    };
    let mut data = vec![0; layout.bytes()];
    match layout.format {
        Format::Gray => (0..pixels).for_each(|index| data[index] = sample(index)[0] as u8),
        Format::Yuyv | Format::Uyvy => {
            for (pair, bytes) in data.as_chunks_mut().0.iter_mut().enumerate() {
                let ([y0, u0, v0], [y1, u1, v1]) = (sample(2 * pair), sample(2 * pair + 1));
                let [y0, u, y1, v] = [y0 as u8, ((u0 + u1) / 2) as u8, y1 as u8, ((v0 + v1) / 2) as u8];
                *bytes = if layout.format == Format::Yuyv { [y0, u, y1, v] } else { [u, y0, v, y1] };
            }
        }
        Format::Nv12 | Format::I420 => {
            let (step, v_offset) = if layout.format == Format::Nv12 { (2, 1) } else { (1, pixels / 4) };
            for block in 0..pixels / 4 {
                let corner = block / (width / 2) * 2 * width + block % (width / 2) * 2;
                let (mut u_sum, mut v_sum) = (2, 2);
                for index in [corner, corner + 1, corner + width, corner + width + 1] {
                    let [y, u, v] = sample(index);
                    data[index] = y as u8;
                    (u_sum, v_sum) = (u_sum + u, v_sum + v);
                }
                data[pixels + block * step] = (u_sum / 4) as u8;
                data[pixels + block * step + v_offset] = (v_sum / 4) as u8;
            }
        }
        _ => {
            for (index, bytes) in data.as_chunks_mut().0.iter_mut().enumerate() {
                let [r, g, b] = sample(index);
                *bytes = [r as u8, g as u8, b as u8];
            }
        }
    }
    data
}
