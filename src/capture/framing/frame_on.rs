//! The user's choice of what opens a frame.

use std::fmt;
use std::str::FromStr;

use crate::record::Site;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum FrameOn {
    #[default]
    Auto,
    /// The whole run is one frame.
    None,
    /// Each launch of this kernel.
    Kernel(String),
    /// Each upload of this many bytes.
    Upload(u64),
    /// Each call of this OpenCL or library function. A wait ends a frame instead.
    Call(String),
    /// Each time that the program comes to this line. The file is a path, or the end of one.
    Line(String, u32),
    /// Each library call at this place. It has no spelling: it lines up the runs of one program.
    Site(Site),
}

impl FrameOn {
    /// The line of a site, if it has one.
    pub fn line_of(site: &Site) -> Option<Self> {
        Some(Self::Line(site.file_name()?.into(), site.line?))
    }

    pub(super) fn is_line_of(&self, site: &Site) -> bool {
        let (Self::Line(wanted, line), Some(file)) = (self, &site.file) else { return false };
        let folder = file.strip_suffix(wanted.trim_start_matches("./"));
        site.line == Some(*line) && folder.is_some_and(|it| it.is_empty() || it.ends_with(['/', '\\']))
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "write `line:FILE:N`, `kernel:NAME`, `upload:BYTES`, `call:NAME`, `none` or `auto`, such as \
     `line:app.py:12` or `call:clFinish`"
)]
pub struct FrameOnError;

impl FromStr for FrameOn {
    type Err = FrameOnError;

    fn from_str(text: &str) -> Result<Self, FrameOnError> {
        match text.trim().split_once(':').map(|(what, which)| (what.trim(), which.trim())) {
            None if text.trim() == "auto" => Ok(Self::Auto),
            None if text.trim() == "none" => Ok(Self::None),
            Some((_, "")) => Err(FrameOnError),
            Some(("kernel", name)) => Ok(Self::Kernel(name.into())),
            Some(("call", name)) => Ok(Self::Call(name.into())),
            Some(("upload", bytes)) => {
                bytes.replace([',', '_'], "").parse().map(Self::Upload).or(Err(FrameOnError))
            }
            Some(("line", place)) => match place.rsplit_once(':').map(|(file, line)| (file, line.parse())) {
                Some((file, Ok(line @ 1..))) if !file.is_empty() => Ok(Self::Line(file.into(), line)),
                _ => Err(FrameOnError),
            },
            _ => Err(FrameOnError),
        }
    }
}

impl fmt::Display for FrameOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::None => f.write_str("none"),
            Self::Kernel(name) => write!(f, "kernel:{name}"),
            Self::Upload(bytes) => write!(f, "upload:{bytes}"),
            Self::Call(name) => write!(f, "call:{name}"),
            Self::Line(file, line) => write!(f, "line:{file}:{line}"),
            Self::Site(site) => site.fmt(f),
        }
    }
}
