//! Video files, decoded by ffmpeg as a child process.

mod child;
mod probe;
pub(super) mod y4m;

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use self::child::{Ffmpeg, Outcome};
use self::probe::Probe;
use super::error::FileProblem;
use super::pool::Pool;
use super::{Next, Opened, Reader, SourceError, SourceInfo};
use crate::picture::{Format, Layout, Picture};

struct Video {
    path: PathBuf,
    probe: Probe,
    /// None once it has finished.
    ffmpeg: Option<Ffmpeg>,
    position: u64,
    notice: Option<String>,
    pool: Pool,
}

pub(super) fn open(path: &Path) -> Result<Opened, FileProblem> {
    let probe = Probe::of(path)?;
    let info =
        SourceInfo { ends: !probe.still, ..SourceInfo::of_file(path, probe.rate_fps, probe.frame_count) };
    let notice = probe.hdr.then(|| {
        format!(
            "`{}` is HDR video: it is reduced to 8 bits without tone mapping, and looks pale",
            path.display()
        )
    });
    let ffmpeg = Some(decode(path, &probe)?);
    Ok((
        info,
        Box::new(Video { path: path.to_owned(), probe, ffmpeg, position: 0, notice, pool: Pool::default() }),
    ))
}

/// Decodes an image that we cannot, if ffmpeg is there and has no complaint.
pub fn first_frame(path: &Path, has_full_range: bool) -> Option<Picture> {
    let levels = if has_full_range { ",scale=in_range=full" } else { "" };
    let mut ffmpeg = decode_with(path, &Probe::of(path).ok()?, levels).ok()?;
    let mut picture = Picture::zeroed(header(&mut ffmpeg.output)?);
    ffmpeg.output.read_exact(&mut picture.data).ok()?;
    ffmpeg.finish().complaint.is_none().then_some(picture)
}

fn decode(path: &Path, probe: &Probe) -> Result<Ffmpeg, FileProblem> {
    decode_with(path, probe, "")
}

/// Frames arrive as PNM, whose headers give the size after ffmpeg has turned the picture upright.
fn decode_with(path: &Path, probe: &Probe, more_filters: &str) -> Result<Ffmpeg, FileProblem> {
    let (pixels, codec) = if probe.gray { ("gray", "pgm") } else { ("rgb24", "ppm") };
    let rate_option = if probe.has_fps_mode { "-fps_mode" } else { "-vsync" };
    let (filters, stream) = (format!("setpts=N/TB{more_filters}"), format!("0:{}", probe.stream));
    // Each stored frame is passed on once, whatever its time stamp says.
    let once = ["-vf", &filters, rate_option, "passthrough"];
    let output = ["-map", &stream, "-pix_fmt", pixels, "-c:v", codec, "-f", "image2pipe", "pipe:1"];
    Ffmpeg::start("ffmpeg", path, &[&["-nostdin", "-nostats"], &once[..], &output].concat())
}

/// Reads `P6\nWIDTH HEIGHT\n255\n`. None at the end of the stream.
fn header(stream: &mut impl BufRead) -> Option<Layout> {
    let mut lines = stream.take(64).lines().map_while(Result::ok);
    let format = if lines.next()? == "P5" { Format::Gray } else { Format::Rgb };
    let (size, _white) = (lines.next()?, lines.next()?);
    let (width, height) = size.split_once(' ')?;
    Layout::new(format, width.parse().ok()?, height.parse().ok()?).ok()
}

impl Reader for Video {
    fn read(&mut self) -> Result<Next, SourceError> {
        if let Some(notice) = self.notice.take() {
            return Ok(Next::Notice(notice));
        }
        let Some(ffmpeg) = &mut self.ffmpeg else { return Ok(Next::End) };
        if let Some(layout) = header(&mut ffmpeg.output)
            && let (picture, Ok(())) = self.pool.fill(layout, |data, _| ffmpeg.output.read_exact(data))
        {
            self.position += 1;
            return Ok(Next::Frame(picture));
        }
        let Outcome { complaint, size_changed, .. } =
            self.ffmpeg.take().map(Ffmpeg::finish).unwrap_or_default();
        let cut = || y4m::is_cut(&self.path, self.position).then(|| "its last frame is not whole".to_owned());
        match (self.position, complaint.or_else(cut)) {
            (0, complaint) => {
                Err(FileProblem::Undecodable(complaint.unwrap_or("it has no frames".into())).at(&self.path))
            }
            (frames, Some(complaint)) => Ok(Next::Notice(format!(
                "`{}` is damaged or cut off ({complaint}): the {frames} frames that could be decoded were \
                 used",
                self.path.display()
            ))),
            (_, None) if size_changed => Ok(Next::Notice(format!(
                "`{}` changes its size or format midway: all its frames were brought to those of the first",
                self.path.display()
            ))),
            (_, None) => Ok(Next::End),
        }
    }

    fn rewind(&mut self) -> Result<(), SourceError> {
        self.ffmpeg = Some(decode(&self.path, &self.probe).map_err(|problem| problem.at(&self.path))?);
        self.position = 0;
        Ok(())
    }
}
