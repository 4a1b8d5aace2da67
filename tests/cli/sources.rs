//! The scene, dumps, paths and cameras, and the helpers for the other kinds of source.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use image::{DynamicImage, Rgb, RgbImage};

use crate::support::{Expect, Scratch};

/// What a source delivered.
pub struct Seen {
    pub last: DynamicImage,
    pub frames: usize,
    pub said: String,
}

/// Passes a source through unchanged, apart from the conversion of YUV.
pub fn reading(scratch: &Scratch, source: impl AsRef<OsStr>, more: &str) -> Command {
    let mut command = scratch
        .clscope(&format!("run --device reference --ops null --save-output seen.png --csv seen.csv {more}"));
    command.arg(OsString::from_iter([OsStr::new("--source="), source.as_ref()]));
    command
}

#[track_caller]
pub fn see(scratch: &Scratch, source: impl AsRef<OsStr>, more: &str) -> Seen {
    let output = reading(scratch, source, more).exits(0);
    Seen {
        last: image::load_from_memory(&scratch.read("seen.png")).unwrap(),
        frames: scratch.csv("seen.csv").len(),
        said: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
    }
}

impl Seen {
    /// `tolerance` is for the mean difference of a sample.
    #[track_caller]
    pub fn assert_shows(&self, expected: &RgbImage, tolerance: f64, case: &str) {
        let seen = self.last.to_rgb8();
        assert_eq!(seen.dimensions(), expected.dimensions(), "{case}");
        let sum: f64 = seen.iter().zip(expected.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        let mean = sum / seen.len() as f64;
        assert!(mean <= tolerance, "{case}: samples differ by {mean} on average");
    }

    #[track_caller]
    pub fn assert_said(&self, part: &str) {
        assert_eq!(self.said.matches(part).count(), 1, "expected `{part}` once in:\n{}", self.said);
    }
}

/// Saturated and smooth, and unlike itself however it is turned or mirrored.
pub fn card(width: u32, height: u32) -> RgbImage {
    RgbImage::from_fn(width, height, |x, y| Rgb([(x * 255 / width) as u8, (y * 255 / height) as u8, 40]))
}

#[track_caller]
pub fn ffmpeg(scratch: &Scratch, arguments: &str) {
    scratch.command("ffmpeg").args(["-v", "error", "-y"]).args(arguments.split_whitespace()).exits(0);
}

#[test]
fn the_scene_is_one_picture_in_every_format_and_on_every_run() {
    let scratch = Scratch::new();
    let rgb = see(&scratch, "scene:320x180", "--frames 9").last;
    for format in ["rgb", "yuyv", "uyvy", "nv12", "i420"] {
        let tolerance = if format == "rgb" { 0.0 } else { 5.0 };
        see(&scratch, format!("scene:320x180:{format}"), "--frames 9").assert_shows(
            &rgb.to_rgb8(),
            tolerance,
            format,
        );
    }
    see(&scratch, "scene:320x180:gray", "--frames 9").assert_shows(&rgb.grayscale().to_rgb8(), 7.0, "gray");
    assert!(see(&scratch, "scene:320x180", "--frames 10").last != rgb);
    let tiny = see(&scratch, "scene:1x1", "");
    assert_eq!((tiny.frames, tiny.last.width()), (300, 1));
}

#[test]
#[cfg_attr(windows, ignore = "it needs ffmpeg")]
fn dumps_of_every_format_show_their_picture() {
    let scratch = Scratch::new();
    card(64, 48).save(scratch.path("card.png")).unwrap();
    for format in ["rgb24", "yuyv422", "uyvy422", "nv12", "yuv420p"] {
        ffmpeg(&scratch, &format!("-loop 1 -i card.png -frames:v 3 -pix_fmt {format} -f rawvideo dump.yuv"));
        let seen = see(&scratch, format!("raw:64x48:{format}:dump.yuv"), "");
        seen.assert_shows(&card(64, 48), 2.0, format);
        assert_eq!(seen.frames, 3);
    }
    see(&scratch, "raw:64x48:yuyv:dump.yuv", "--frames 5").assert_said("its last 1536 bytes are left out");
    reading(&scratch, "raw:640x480:nv12:dump.yuv", "").fails_with(&["has 13824 bytes", "takes 460800"]);
    reading(&scratch, "dump.yuv", "").fails_with(&["no header", "raw:WxH:FORMAT:PATH"]);
}

#[cfg(target_os = "linux")]
#[test]
fn any_name_is_a_name() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = Scratch::new();
    card(16, 8).save(scratch.path("card.png")).unwrap();
    ffmpeg(&scratch, "-i card.png -c:v png card.mkv");
    let names: [&[u8]; 5] =
        [b"-y", "a b, \"c\": 'ü' $d.x".as_bytes(), b"concat:a|b", b"50%d.mkv", b"caf\xe9"];
    for original in ["card.png", "card.mkv"] {
        for name in names.map(OsStr::from_bytes) {
            std::fs::copy(scratch.path(original), scratch.path(name)).unwrap();
            see(&scratch, name, "--frames 1").assert_shows(&card(16, 8), 0.0, &format!("{name:?}"));
        }
    }
    let saved = OsStr::from_bytes(b"caf\xe9.png");
    let mut run =
        scratch.clscope("run --device reference --ops null --frames 1 --source=~/card.png --save-output");
    run.arg(saved).env("HOME", scratch.path("")).exits(0);
    assert!(image::open(scratch.path(saved)).unwrap().into_rgb8() == card(16, 8));
    scratch.write("scene", scratch.read("card.png"));
    see(&scratch, "file:scene", "--frames 1").assert_shows(&card(16, 8), 0.0, "a file called scene");
}

#[test]
#[cfg_attr(windows, ignore = "it needs ffmpeg")]
fn what_is_no_source_is_refused_with_the_reason() {
    let scratch = Scratch::new();
    scratch.write("empty.png", "");
    scratch.write("notes.txt", "BMW, P1 and other words\n".repeat(200));
    for (source, parts) in [
        ("scen:64x48", &["`scen:64x48` does not exist", "scene[:WxH[:FORMAT]]"][..]),
        ("scene:64x48:hsv", &["`hsv`", "rgb, gray, yuyv"]),
        ("scene:65x48:yuyv", &["width must be even"]),
        ("scene:99999x1", &["from 1 to 16384"]),
        ("empty.png", &["is empty"]),
        ("notes.txt", &["is not an image or a video", "raw:WxH:FORMAT:PATH"]),
        ("camera:9999", &["camera 9999 does not exist"]),
    ] {
        reading(&scratch, source, "").fails_with(parts);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_instead_of_waited_for() {
    let scratch = Scratch::new();
    scratch.command("mkfifo").arg("pipe.mp4").exits(0);
    reading(&scratch, "pipe.mp4", "").fails_with(&["is not an ordinary file"]);
}
