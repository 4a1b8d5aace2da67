//! Which source to read, and how that is written on the command line.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{CameraFormat, CameraPixels};
use crate::files::with_home;
use crate::picture::{Format, Layout, LayoutError};

const SCENE: &str = "scene[:WxH[:FORMAT]], such as scene:1920x1080:yuyv";
const CAMERA: &str = "camera[:N[:WxH:FORMAT[:FPS]]], such as camera:0:640x480:yuyv:30";
const RAW: &str = "raw:WxH:FORMAT:PATH, such as raw:640x480:nv12:frames.yuv";
const DEFAULT_SCENE: Layout = Layout { format: Format::Rgb, width: 1280, height: 720 };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub enum SourceSpec {
    Scene(Layout),
    Camera {
        index: u32,
        format: Option<CameraFormat>,
    },
    /// An image, a folder of images or a video.
    Path(PathBuf),
    /// A file of frames without headers.
    Raw {
        layout: Layout,
        path: PathBuf,
    },
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SpecError {
    #[error("the source has no path: give scene, camera, or an image, video or folder")]
    Empty,
    #[error("`{found}` is not {expected}: write {usage}")]
    Part { found: String, expected: &'static str, usage: &'static str },
    #[error("{expected} is missing: write {usage}")]
    Missing { expected: &'static str, usage: &'static str },
    #[error("`{found}` is not a pixel format of this source: use one of {valid}")]
    Format { found: String, valid: String },
    #[error(transparent)]
    Layout(#[from] LayoutError),
}

impl Default for SourceSpec {
    fn default() -> Self {
        Self::Scene(DEFAULT_SCENE)
    }
}

impl SourceSpec {
    /// Parses a source whose path need not be UTF-8. `file:PATH` names a file called `scene` or `camera`.
    pub fn from_os(text: &OsStr) -> Result<Self, SpecError> {
        let (keyword, rest) = split_field(text);
        match (keyword.to_ascii_lowercase().as_str(), rest) {
            ("scene", None) => Ok(Self::default()),
            ("scene", Some(rest)) => scene(&rest.to_string_lossy()),
            ("camera", None) => Ok(Self::Camera { index: 0, format: None }),
            ("camera", Some(rest)) => camera(&rest.to_string_lossy()),
            ("raw", Some(rest)) => raw(rest),
            ("file", Some(rest)) => path(rest).map(Self::Path),
            _ => Ok(Self::Path(with_home(&path(text)?))),
        }
    }

    /// The text that [`Self::from_os`] reads back as this source.
    fn to_os(&self) -> OsString {
        let layout = |layout: &Layout| format!("{}x{}:{}", layout.width, layout.height, layout.format);
        let (prefix, path) = match self {
            Self::Scene(scene) => (format!("scene:{}", layout(scene)), None),
            Self::Camera { index, format: None } => (format!("camera:{index}"), None),
            Self::Camera { index, format: Some(format) } => (format!("camera:{index}:{format}"), None),
            Self::Raw { layout: raw, path } => (format!("raw:{}:", layout(raw)), Some(path)),
            Self::Path(path) => {
                let plain = Self::from_os(path.as_os_str()).as_ref() == Ok(self);
                (if plain { "" } else { "file:" }.to_owned(), Some(path))
            }
        };
        let mut text = OsString::from(prefix);
        text.extend(path.map(|path| path.as_os_str()));
        text
    }
}

/// Splits at the first colon.
fn split_field(text: &OsStr) -> (String, Option<&OsStr>) {
    let bytes = text.as_encoded_bytes();
    let Some(colon) = bytes.iter().position(|&byte| byte == b':') else {
        return (text.to_string_lossy().into_owned(), None);
    };
    // SAFETY: the bytes come from an `OsStr`, and are split straight after an ASCII character.
    let rest = unsafe { OsStr::from_encoded_bytes_unchecked(&bytes[colon + 1..]) };
    (String::from_utf8_lossy(&bytes[..colon]).into_owned(), Some(rest))
}

fn path(text: &OsStr) -> Result<PathBuf, SpecError> {
    if text.is_empty() { Err(SpecError::Empty) } else { Ok(text.into()) }
}

fn scene(text: &str) -> Result<SourceSpec, SpecError> {
    let (size, format) = text.split_once(':').unwrap_or((text, DEFAULT_SCENE.format.name()));
    Ok(SourceSpec::Scene(layout(size, format, SCENE)?))
}

fn raw(text: &OsStr) -> Result<SourceSpec, SpecError> {
    let (size, rest) = split_field(text);
    let (format, rest) = split_field(rest.unwrap_or_default());
    let layout = layout(&size, &format, RAW)?;
    Ok(SourceSpec::Raw { layout, path: with_home(&path(rest.unwrap_or_default())?) })
}

fn camera(text: &str) -> Result<SourceSpec, SpecError> {
    let number = |found: &str, expected| found.parse().map_err(|_| part(found, expected, CAMERA));
    let mut fields = text.splitn(4, ':');
    let index = number(fields.next().unwrap_or_default(), "a camera's number")?;
    let Some(found) = fields.next() else { return Ok(SourceSpec::Camera { index, format: None }) };
    let (width, height) = size(found, CAMERA)?;
    let pixels = named(fields.next().unwrap_or_default(), &CameraPixels::ALL, CameraPixels::name, CAMERA)?;
    let fps = fields.next().map(|found| number(found, "a whole number of frames per second")).transpose()?;
    Ok(SourceSpec::Camera { index, format: Some(CameraFormat { width, height, pixels, fps }) })
}

fn layout(sides: &str, format: &str, usage: &'static str) -> Result<Layout, SpecError> {
    let (width, height) = size(sides, usage)?;
    Ok(Layout::new(named(format, &Format::INPUTS, Format::name, usage)?, width, height)?)
}

fn size(text: &str, usage: &'static str) -> Result<(u32, u32), SpecError> {
    let sides = text.split_once(['x', 'X', '×']);
    let sides = sides.and_then(|(width, height)| Some((width.parse().ok()?, height.parse().ok()?)));
    sides.ok_or_else(|| part(text, "a size", usage))
}

/// Finds a pixel format by our name for it, or by the one that V4L2, Windows or ffmpeg uses.
fn named<T: Copy>(
    text: &str,
    choices: &[T],
    name: fn(T) -> &'static str,
    usage: &'static str,
) -> Result<T, SpecError> {
    let lower = text.to_ascii_lowercase();
    let wanted = match lower.as_str() {
        "" => return Err(part(text, "a pixel format", usage)),
        "yuy2" | "yuyv422" => "yuyv",
        "uyvy422" => "uyvy",
        "yu12" | "yuv420p" => "i420",
        "grey" => "gray",
        "rgb24" => "rgb",
        "mjpg" => "mjpeg",
        other => other,
    };
    choices.iter().copied().find(|&choice| name(choice) == wanted).ok_or_else(|| SpecError::Format {
        found: text.to_owned(),
        valid: choices.iter().copied().map(name).collect::<Vec<_>>().join(", "),
    })
}

fn part(found: &str, expected: &'static str, usage: &'static str) -> SpecError {
    match found {
        "" => SpecError::Missing { expected, usage },
        _ => SpecError::Part { found: found.to_owned(), expected, usage },
    }
}

impl FromStr for SourceSpec {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        Self::from_os(text.as_ref())
    }
}

impl fmt::Display for SourceSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_os().to_string_lossy())
    }
}

/// A source is stored as its command-line text, or as the system's bytes where that is not Unicode.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a source in quotes, such as \"scene:1280x720\" or \"clip.mp4\"")]
enum Written {
    Text(String),
    Bytes(OsString),
}

impl From<SourceSpec> for Written {
    fn from(spec: SourceSpec) -> Self {
        spec.to_os().into_string().map_or_else(Self::Bytes, Self::Text)
    }
}

impl TryFrom<Written> for SourceSpec {
    type Error = SpecError;

    fn try_from(written: Written) -> Result<Self, SpecError> {
        match written {
            Written::Text(text) => text.parse(),
            Written::Bytes(text) => Self::from_os(&text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_round_trips_as_text_and_json() {
        for (text, shown) in [
            ("scene", "scene:1280x720:rgb"),
            ("Scene:64X48:YUY2", "scene:64x48:yuyv"),
            ("camera", "camera:0"),
            ("camera:2:640x480:MJPG", "camera:2:640x480:mjpeg"),
            ("camera:2:640x480:nv12:30", "camera:2:640x480:nv12:30"),
            ("raw:4x2:nv12:C:\\a:b.yuv", "raw:4x2:nv12:C:\\a:b.yuv"),
            ("-a, \"b\": ü.png", "-a, \"b\": ü.png"),
            ("scene.png", "scene.png"),
            ("file:clip.mp4", "clip.mp4"),
            ("file:scene", "file:scene"),
            ("file:camera:x", "file:camera:x"),
            ("file:file:a", "file:file:a"),
            ("file:~/a", "file:~/a"),
        ] {
            let spec: SourceSpec = text.parse().unwrap();
            assert_eq!(spec.to_string(), shown);
            assert_eq!(shown.parse().as_ref(), Ok(&spec));
            assert_eq!(serde_json::to_value(&spec).unwrap(), shown);
            assert_eq!(serde_json::from_value::<SourceSpec>(shown.into()).unwrap(), spec);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_path_that_is_not_utf8_survives_json() {
        use std::os::unix::ffi::OsStrExt;
        let spec = SourceSpec::from_os(OsStr::from_bytes(b"raw:2x2:gray:caf\xe9")).unwrap();
        assert!(matches!(&spec, SourceSpec::Raw { path, .. } if path.as_os_str().as_bytes() == b"caf\xe9"));
        assert_eq!(serde_json::from_str::<SourceSpec>(&serde_json::to_string(&spec).unwrap()).unwrap(), spec);
    }

    #[test]
    fn mistakes_name_the_remedy() {
        for (text, expected) in [
            ("", "no path"),
            ("scene:yuyv", "`yuyv` is not a size: write scene[:WxH[:FORMAT]]"),
            ("scene:64x48:hsv", "use one of rgb, gray, yuyv, uyvy, nv12, i420"),
            ("scene:641x480:yuyv", "width must be even"),
            ("scene:0x4", "from 1 to 16384"),
            ("camera:front", "`front` is not a camera's number"),
            ("camera:0:640x480", "a pixel format is missing: write camera[:N"),
            ("camera:0:640x480:yuyv:29.97", "a whole number of frames"),
            ("raw:frames.yuv", "write raw:WxH:FORMAT:PATH"),
        ] {
            let message = text.parse::<SourceSpec>().unwrap_err().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }
}
