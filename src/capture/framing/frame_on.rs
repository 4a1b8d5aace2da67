//! The user's choice of what opens a frame.

use std::fmt;
use std::str::FromStr;

use crate::record::Site;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum FrameOn {
    #[default]
    Auto,
    /// Each launch of this kernel.
    Kernel(String),
    /// Each upload of this many bytes.
    Upload(u64),
    /// Each call of this OpenCL or library function. A wait ends a frame instead.
    Call(String),
    /// Each library call at this place. It has no spelling: it lines up the runs of one program.
    Site(Site),
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "write `kernel:NAME`, `upload:BYTES`, `call:NAME` or `auto`, such as `upload:921600` or `call:clFinish`"
)]
pub struct FrameOnError;

impl FromStr for FrameOn {
    type Err = FrameOnError;

    fn from_str(text: &str) -> Result<Self, FrameOnError> {
        match text.trim().split_once(':').map(|(what, which)| (what.trim(), which.trim())) {
            None if text.trim() == "auto" => Ok(Self::Auto),
            Some((_, "")) => Err(FrameOnError),
            Some(("kernel", name)) => Ok(Self::Kernel(name.into())),
            Some(("call", name)) => Ok(Self::Call(name.into())),
            Some(("upload", bytes)) => {
                bytes.replace([',', '_'], "").parse().map(Self::Upload).or(Err(FrameOnError))
            }
            _ => Err(FrameOnError),
        }
    }
}

impl fmt::Display for FrameOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Kernel(name) => write!(f, "kernel:{name}"),
            Self::Upload(bytes) => write!(f, "upload:{bytes}"),
            Self::Call(name) => write!(f, "call:{name}"),
            Self::Site(site) => site.fmt(f),
        }
    }
}
