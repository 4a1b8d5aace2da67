//! What ffprobe says about a file.

use std::path::Path;

use serde::Deserialize;

use super::child::Ffmpeg;
use crate::picture::{Format, Layout};
use crate::source::disk;
use crate::source::error::FileProblem;

/// ffmpeg would draw these as a scrolling terminal.
const TEXT_CODECS: [&str; 4] = ["ansi", "bintext", "idf", "xbin"];

pub struct Probe {
    /// The index of the stream to play.
    pub stream: u32,
    pub rate_fps: Option<f64>,
    pub frame_count: Option<u64>,
    /// An image of a kind that only ffmpeg decodes.
    pub still: bool,
    pub gray: bool,
    pub hdr: bool,
    /// Whether this ffmpeg is new enough for `-fps_mode`, which replaces `-vsync`.
    pub has_fps_mode: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    streams: Vec<Stream>,
    format: Container,
    library_versions: Vec<Library>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stream {
    index: u32,
    codec_type: String,
    codec_name: String,
    width: u32,
    height: u32,
    pix_fmt: String,
    color_transfer: String,
    avg_frame_rate: String,
    r_frame_rate: String,
    nb_frames: String,
    disposition: Disposition,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Disposition {
    attached_pic: u8,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    format_name: String,
}

#[derive(Deserialize)]
struct Library {
    name: String,
    major: u32,
}

impl Probe {
    pub fn of(path: &Path) -> Result<Self, FileProblem> {
        let head = disk::head(path)?;
        let brand = head.get(4..12).and_then(|bytes| bytes.strip_prefix(b"ftyp"));
        // Phones store these in tiles, of which ffmpeg gives one or none.
        if matches!(brand, Some(b"heic" | b"heix" | b"mif1")) {
            return Err(FileProblem::UnsupportedImage("HEIC".into()));
        }
        let report = report(path).map_err(|problem| match problem {
            FileProblem::Undecodable(cause) if brand.is_some() && cause.contains("moov atom") => {
                FileProblem::NoIndex
            }
            other => other,
        })?;
        let video = |stream: &&Stream| stream.codec_type == "video" && stream.disposition.attached_pic == 0;
        // An animated AVIF begins with a still for programs that cannot play it.
        let Some(stream) = report.streams.iter().filter(video).min_by_key(|stream| stream.nb_frames == "1")
        else {
            let audio = report.streams.iter().any(|stream| stream.codec_type == "audio");
            return Err(if audio { FileProblem::AudioOnly } else { undecodable("it has no video stream") });
        };
        if TEXT_CODECS.contains(&stream.codec_name.as_str()) {
            return Err(undecodable("it looks like text"));
        }
        if stream.width == 0 || stream.height == 0 {
            return Err(undecodable("no picture was found in it"));
        }
        Layout::new(Format::Rgb, stream.width, stream.height)?;
        let container = report.format.format_name;
        let still = (brand == Some(b"avif") && matches!(&*stream.nb_frames, "" | "1"))
            || container == "image2"
            || (container.ends_with("_pipe") && container != "jpeg_pipe");
        Ok(Self {
            stream: stream.index,
            rate_fps: rate(&stream.avg_frame_rate).or(rate(&stream.r_frame_rate)).filter(|_| !still),
            frame_count: stream.nb_frames.parse().ok().filter(|&frames| frames > 0),
            still,
            gray: ["gray", "ya"].iter().any(|kind| stream.pix_fmt.starts_with(kind)),
            hdr: matches!(stream.color_transfer.as_str(), "smpte2084" | "arib-std-b67"),
            has_fps_mode: report
                .library_versions
                .iter()
                .any(|lib| lib.name == "libavformat" && lib.major >= 60),
        })
    }
}

fn report(path: &Path) -> Result<Answer, FileProblem> {
    let entries = "stream=index,codec_type,codec_name,width,height,pix_fmt,color_transfer,avg_frame_rate,\
                   r_frame_rate,nb_frames:stream_disposition=attached_pic:format=format_name:\
                   library_version=name,major";
    let mut ffprobe = Ffmpeg::start("ffprobe", path, &["-of", "json", "-show_entries", entries])?;
    let report = serde_json::from_reader(&mut ffprobe.output);
    let outcome = ffprobe.finish();
    match outcome.complaint.filter(|_| !outcome.succeeded) {
        Some(complaint) => Err(FileProblem::Undecodable(complaint)),
        None => report.map_err(|error| undecodable(&format!("ffprobe's answer cannot be read: {error}"))),
    }
}

fn undecodable(cause: &str) -> FileProblem {
    FileProblem::Undecodable(cause.to_owned())
}

/// Reads `30000/1001`. Files without a rate give `0/0`, or the ticks of their clock.
fn rate(fraction: &str) -> Option<f64> {
    let (frames, seconds) = fraction.split_once('/')?;
    Some(frames.parse::<f64>().ok()? / seconds.parse::<f64>().ok()?).filter(|&fps| fps > 0.0 && fps < 1000.0)
}
