//! Animated GIF, PNG and WebP.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use image::codecs::{gif::GifDecoder, png::PngDecoder, webp::WebPDecoder};
use image::{AnimationDecoder, Frames, ImageFormat};

use super::decode::{check_size, limits};
use super::tone::Tone;
use crate::source::error::FileProblem;
use crate::source::{Next, Opened, Reader, SourceError, SourceInfo};

/// Browsers show frames that ask for 10 ms or less for this long, and files rely on it.
const UNSTATED_DELAY: Duration = Duration::from_millis(100);

struct Animation {
    path: PathBuf,
    format: ImageFormat,
    frames: Option<Frames<'static>>,
    position: u64,
}

/// None if the file is a still image.
pub(super) fn open(path: &Path, format: ImageFormat) -> Result<Option<Opened>, FileProblem> {
    let Some(mut opening) = frames(path, format)? else { return Ok(None) };
    let (Some(Ok(first)), Some(_)) = (opening.next(), opening.next()) else { return Ok(None) };
    let stated = Duration::from(first.delay());
    let delay = if stated > Duration::from_millis(10) { stated } else { UNSTATED_DELAY };
    let animation = Animation { path: path.to_owned(), format, frames: frames(path, format)?, position: 0 };
    Ok(Some((SourceInfo::of_file(path, Some(1.0 / delay.as_secs_f64()), None), Box::new(animation))))
}

fn frames(path: &Path, format: ImageFormat) -> Result<Option<Frames<'static>>, FileProblem> {
    let file = BufReader::new(File::open(path)?);
    Ok(match format {
        ImageFormat::Gif => {
            let mut decoder = GifDecoder::new(file)?;
            check_size(&decoder)?;
            image::ImageDecoder::set_limits(&mut decoder, limits())?;
            Some(decoder.into_frames())
        }
        ImageFormat::Png => {
            let decoder = PngDecoder::with_limits(file, limits())?;
            check_size(&decoder)?;
            if decoder.is_apng()? { Some(decoder.apng()?.into_frames()) } else { None }
        }
        ImageFormat::WebP => {
            let decoder = WebPDecoder::new(file)?;
            check_size(&decoder)?;
            decoder.has_animation().then(|| decoder.into_frames())
        }
        _ => None,
    })
}

impl Reader for Animation {
    fn read(&mut self) -> Result<Next, SourceError> {
        match self.frames.as_mut().and_then(Iterator::next) {
            Some(Ok(frame)) => {
                self.position += 1;
                Ok(Next::Frame(Arc::new(Tone::default().picture(frame.into_buffer().into()).0)))
            }
            Some(Err(error)) if self.position == 0 => Err(FileProblem::from(error).at(&self.path)),
            Some(Err(error)) => {
                self.frames = None;
                let error = FileProblem::from(error).at(&self.path);
                Ok(Next::Notice(format!("stopped after frame {}, because {error}", self.position)))
            }
            None if self.position == 0 => Err(FileProblem::Empty.at(&self.path)),
            None => Ok(Next::End),
        }
    }

    fn rewind(&mut self) -> Result<(), SourceError> {
        self.frames = frames(&self.path, self.format).map_err(|problem| problem.at(&self.path))?;
        self.position = 0;
        Ok(())
    }
}
