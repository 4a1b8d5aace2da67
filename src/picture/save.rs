//! Results as files: PNG to look at, NumPy's `.npy` for the exact values.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use image::codecs::png::PngEncoder;
use image::{ExtendedColorType, ImageEncoder};

use super::{Format, KeyPoint, Raster, Thumbnail, View, key_points, npy, thumbnail};
use crate::files;

#[derive(Debug, thiserror::Error)]
pub enum SaveError {
    #[error("cannot tell how to save {0}: end the name with .png (a picture) or .npy (exact values)")]
    Extension(PathBuf),
    #[error("cannot write {path} ({cause}): choose a file in a folder that exists and is writable")]
    Write { path: PathBuf, cause: io::Error },
}

enum FileType {
    Png,
    Npy,
}

fn file_type(path: &Path) -> Result<FileType, SaveError> {
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "png" => Ok(FileType::Png),
        Some(extension) if extension == "npy" => Ok(FileType::Npy),
        _ => Err(SaveError::Extension(path.to_owned())),
    }
}

/// Finds out before a run whether its result could be saved there.
pub fn check_save_path(path: &Path) -> Result<(), SaveError> {
    file_type(path)?;
    files::check_writable(path).map_err(|cause| SaveError::Write { path: path.to_owned(), cause })
}

/// Writes the whole file or leaves the old one. In a PNG, key points are drawn over `backdrop`.
pub fn save(view: View, backdrop: Option<View>, path: &Path) -> Result<(), SaveError> {
    let file_type = file_type(path)?;
    files::replace(path, |out| match file_type {
        FileType::Png => write_png(view, backdrop, out),
        FileType::Npy => write_npy(view, out),
    })
    .map_err(|cause| SaveError::Write { path: path.to_owned(), cause })
}

/// A PNG shows it as the window does. A `.npy` file has its numbers, and its channels in the program's order.
pub fn save_raster(raster: &Raster, path: &Path) -> Result<(), SaveError> {
    let (file_type, [width, height], form) = (file_type(path)?, raster.size(), raster.form);
    files::replace(path, |out| match file_type {
        FileType::Png => {
            let rgb: Vec<_> =
                (0..height).flat_map(|y| (0..width).flat_map(move |x| raster.rgb_at(x, y))).collect();
            let encoder = PngEncoder::new(out);
            encoder
                .write_image(&rgb, width as u32, height as u32, ExtendedColorType::Rgb8)
                .map_err(io::Error::other)
        }
        FileType::Npy => {
            let shape = &[height, width, form.channels][..if form.channels > 1 { 3 } else { 2 }];
            npy::write(out, form.element.numpy_code(), shape, raster.bytes())
        }
    })
    .map_err(|cause| SaveError::Write { path: path.to_owned(), cause })
}

fn write_png(view: View, backdrop: Option<View>, out: impl Write) -> io::Result<()> {
    let encode = |data: &[u8], width, height, colour| {
        PngEncoder::new(out).write_image(data, width, height, colour).map_err(io::Error::other)
    };
    let layout = view.layout;
    if layout.format == Format::Gray {
        return encode(&view.data[..layout.bytes()], layout.width, layout.height, ExtendedColorType::L8);
    }
    let has_points = layout.format == Format::Points;
    let mut picture = thumbnail(backdrop.filter(|_| has_points).unwrap_or(view), u32::MAX);
    if has_points {
        for point in key_points(view.data) {
            draw_ring(&mut picture, point, [layout.width, layout.height]);
        }
    }
    encode(&picture.rgb, picture.width, picture.height, ExtendedColorType::Rgb8)
}

/// `found_in` is the size of the picture that the point belongs to, which a resize may have changed.
fn draw_ring(picture: &mut Thumbnail, point: KeyPoint, found_in: [u32; 2]) {
    let scaled = |at: u16, from: u32, to: u32| (2 * u32::from(at) + 1) * to / (2 * from);
    let (x, y) = (scaled(point.x, found_in[0], picture.width), scaled(point.y, found_in[1], picture.height));
    for ring_y in y.saturating_sub(3)..(y + 4).min(picture.height) {
        for ring_x in x.saturating_sub(3)..(x + 4).min(picture.width) {
            if (8..=10).contains(&(ring_x.abs_diff(x).pow(2) + ring_y.abs_diff(y).pow(2))) {
                picture.rgb.as_chunks_mut().0[(ring_y * picture.width + ring_x) as usize] = [0, 255, 0];
            }
        }
    }
}

fn write_npy(view: View, out: impl Write) -> io::Result<()> {
    let (width, height) = (view.layout.width as usize, view.layout.height as usize);
    let converted: Vec<u8>;
    let (element, shape, data) = match view.layout.format {
        Format::Gray => ("u1", vec![height, width], &view.data[..view.layout.bytes()]),
        Format::Weights => ("f4", vec![height, width, 2], &view.data[..view.layout.bytes()]),
        Format::Points => {
            let points = key_points(view.data);
            let fields = points.iter().flat_map(|p| [p.x.into(), p.y.into(), p.score as i32]);
            converted = fields.flat_map(i32::to_ne_bytes).collect();
            ("i4", vec![points.len(), 3], &converted[..])
        }
        _ => {
            converted = thumbnail(view, u32::MAX).rgb;
            ("u1", vec![height, width, 3], &converted[..])
        }
    };
    npy::write(out, element, &shape, data)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::picture::{Layout, Picture, write_key_points};

    #[test]
    fn key_points_are_drawn_where_the_backdrop_has_them() {
        let mut points = Picture::zeroed(Layout::new(Format::Points, 10, 10).unwrap());
        write_key_points([KeyPoint { x: 4, y: 0, score: 9 }].into_iter(), &mut points.data);
        let backdrop = Picture { layout: Layout::new(Format::Gray, 20, 20).unwrap(), data: vec![7; 400] };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("points.PNG");
        save(points.view(), Some(backdrop.view()), &path).unwrap();
        let saved = image::open(&path).unwrap().into_rgb8();
        assert_eq!([saved[(9, 1)].0, saved[(12, 1)].0, saved[(9, 4)].0], [[7; 3], [0, 255, 0], [0, 255, 0]]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn bad_paths_are_found_before_the_run() {
        let folder = tempfile::tempdir().unwrap();
        assert!(matches!(check_save_path(&folder.path().join("a.jpg")), Err(SaveError::Extension(_))));
        assert!(matches!(check_save_path(&folder.path().join("no/a.png")), Err(SaveError::Write { .. })));
        check_save_path(&folder.path().join("a.npy")).unwrap();
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
