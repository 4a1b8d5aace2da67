//! Still images, animations and folders of images.

mod animation;
mod decode;
mod folder;
pub(super) mod jpeg;
mod tiffs;
mod tone;

use std::path::Path;
use std::sync::Arc;

use image::ImageFormat;

pub(super) use folder::{in_folder, open as open_folder};

use self::tone::Tone;
use super::error::FileProblem;
use super::{Next, Opened, Reader, SourceError, SourceInfo};

/// The format that a file's first bytes announce, if we decode it ourselves.
pub fn sniff(head: &[u8]) -> Option<ImageFormat> {
    let big_tiff = || tiffs::is_big(head).then_some(ImageFormat::Tiff);
    image::guess_format(head).ok().or_else(big_tiff).filter(|format| match format {
        // Two letters are a weak sign, which text and dumps also give.
        ImageFormat::Pnm => head.get(2).is_some_and(u8::is_ascii_whitespace),
        ImageFormat::Bmp => head.get(15..18) == Some(&[0; 3]),
        _ => format.reading_enabled(),
    })
}

struct Still(std::vec::IntoIter<Next>);

pub(super) fn open(path: &Path, format: ImageFormat) -> Result<Opened, FileProblem> {
    if let Some(animation) = animation::open(path, format)? {
        return Ok(animation);
    }
    let (picture, notices) = decode::still(path, &mut Tone::default())?;
    let items = notices.into_iter().map(Next::Notice).chain([Next::Frame(Arc::new(picture))]);
    let info = SourceInfo { ends: false, ..SourceInfo::of_file(path, None, None) };
    Ok((info, Box::new(Still(items.collect::<Vec<_>>().into_iter()))))
}

impl Reader for Still {
    fn read(&mut self) -> Result<Next, SourceError> {
        Ok(self.0.next().unwrap_or(Next::End))
    }
}
