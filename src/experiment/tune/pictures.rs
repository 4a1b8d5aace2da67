//! Where two results differ.

use std::fmt;

use crate::picture::{Format, Layout, Picture};

/// For each pixel, the largest difference in any channel. None if the two cannot be laid over each other.
fn errors(a: &Picture, b: &Picture) -> Option<Vec<f32>> {
    let floats = |picture: &Picture| bytemuck::pod_collect_to_vec::<u8, [f32; 2]>(&picture.data);
    let distance =
        |a: f32, b: f32| if a.to_bits() == b.to_bits() { 0.0 } else { (a - b).abs().min(f32::MAX) };
    let channels = a.layout.channels();
    let largest =
        |(a, b): (&[u8], &[u8])| a.iter().zip(b).map(|(a, b)| a.abs_diff(*b)).max().unwrap_or(0).into();
    match a.layout.format {
        _ if a.layout != b.layout => None,
        Format::Gray | Format::Rgb => {
            Some(a.data.chunks(channels).zip(b.data.chunks(channels)).map(largest).collect())
        }
        Format::Weights => Some(
            floats(a)
                .iter()
                .zip(floats(b))
                .map(|(a, b)| distance(a[0], b[0]).max(distance(a[1], b[1])))
                .collect(),
        ),
        _ => None,
    }
}

#[derive(Clone, Debug)]
pub struct Deviation {
    pub pixels: usize,
    /// In levels from 0 to 255, or in weights.
    pub largest: f32,
    pub largest_at: [usize; 2],
    /// Black where the two agree, and from dark red to white up to the largest error.
    pub picture: Picture,
}

impl Deviation {
    pub fn between(a: &Picture, b: &Picture) -> Option<Self> {
        let (errors, width) = (errors(a, b)?, a.layout.width as usize);
        let (at, &largest) = errors.iter().enumerate().rev().max_by(|a, b| a.1.total_cmp(b.1))?;
        let colour = |&error: &f32| {
            let heat = if error > 0.0 { 0.6 + 2.4 * (error / largest) } else { 0.0 };
            [0.0, 1.0, 2.0].map(|from| ((heat - from) * 255.0) as u8)
        };
        Some(Self {
            pixels: errors.iter().filter(|&&error| error > 0.0).count(),
            largest,
            largest_at: [at % width, at / width],
            picture: Picture {
                layout: a.layout.with_format(Format::Rgb),
                data: errors.iter().flat_map(colour).collect(),
            },
        })
    }
}

fn share(pixels: usize, layout: Layout) -> String {
    format!("{pixels} of {} pixels ({:.2}%)", layout.pixels(), 100.0 * pixels as f64 / layout.pixels() as f64)
}

impl fmt::Display for Deviation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pixels, largest, largest_at: [x, y], picture } = self;
        match pixels {
            0 => f.write_str("The outputs are the same."),
            _ => write!(
                f,
                "{} differ. The largest error is {largest}, at x {x}, y {y}.",
                share(*pixels, picture.layout)
            ),
        }
    }
}

/// The pixels that show what the output held before the launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unwritten {
    pub pixels: usize,
    /// The first and last column, and the first and last row, that have any.
    bounds: [[usize; 2]; 2],
    layout: Layout,
}

impl Unwritten {
    /// From two runs whose outputs were filled with different values first.
    pub fn between(a: &Picture, b: &Picture) -> Option<Self> {
        let (mut found, width) =
            (Self { pixels: 0, bounds: [[usize::MAX, 0]; 2], layout: a.layout }, a.layout.width as usize);
        for (at, _) in errors(a, b)?.into_iter().enumerate().filter(|&(_, error)| error > 0.0) {
            found.pixels += 1;
            for (bounds, place) in found.bounds.iter_mut().zip([at % width, at / width]) {
                *bounds = [bounds[0].min(place), bounds[1].max(place)];
            }
        }
        Some(found)
    }

    /// None if every pixel was written.
    pub fn warning(self) -> Option<String> {
        let ([[left, right], [top, bottom]], share) = (self.bounds, share(self.pixels, self.layout));
        (self.pixels > 0).then(|| {
            format!(
                "{share} were never written, within x {left} to {right} and y {top} to {bottom}. Check the \
                 global size and the kernel's early returns."
            )
        })
    }
}
