//! What the two ends say to each other: each message is JSON and a run of bytes, both as parcels.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::parcel::{put, take};
use crate::picture::Hints;
use crate::record::{Fix, Nanos, SiteId};
use crate::tracer::picture_request::Request;
use crate::tracer::{Console, Launch, Stop};

/// The far end's first line is this and its `VERSION`. A shell's start-up files may print before it.
pub const GREETING: &str = "clscope remote protocol ";
/// To be raised with any change in this file that the other end would not understand.
pub const VERSION: &str = "1";

#[derive(Serialize, Deserialize)]
pub enum Order {
    Start(Box<Job>),
    Fixes(Vec<SentFix>),
    /// A request's text.
    Pictures(String),
    Stop(Stop),
    /// With bytes for the program, or none at the end. The next is sent once this has been taken, so that a program
    /// which reads nothing keeps no other order waiting.
    Input,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// These three come with bytes.
    Stream,
    Stdout,
    Stderr,
    Line(String),
    /// With the picture's bytes, unless there is a refusal.
    Picture {
        request: u32,
        pick: usize,
        site: Option<SiteId>,
        refusal: Option<String>,
        hints: Hints,
        cost: Nanos,
    },
    InputTaken,
    Failed(String),
    Exited(i32),
}

pub fn send(out: &mut impl Write, message: &impl Serialize, bytes: &[u8]) -> io::Result<()> {
    put(out, &serde_json::to_vec(message)?)?;
    put(out, bytes)?;
    out.flush()
}

pub fn receive<T: DeserializeOwned>(input: &mut impl Read) -> io::Result<(T, Vec<u8>)> {
    Ok((serde_json::from_slice(&take(input)?)?, take(input)?))
}

/// An argument or a path. serde's own form for those can be read only on the same kind of system.
#[derive(Serialize, Deserialize)]
struct Word(Vec<u8>);

impl Word {
    fn of(text: impl AsRef<OsStr>) -> Self {
        Self(text.as_ref().as_encoded_bytes().into())
    }

    fn text(self) -> OsString {
        #[cfg(unix)]
        return std::os::unix::ffi::OsStringExt::from_vec(self.0);
        #[cfg(not(unix))]
        String::from_utf8_lossy(&self.0).into_owned().into()
    }

    fn path(self) -> PathBuf {
        crate::files::with_home(self.text().as_ref())
    }
}

/// A fix as it is written, and the source that it names, which lies on the near end.
#[derive(Serialize, Deserialize)]
pub struct SentFix(String, Option<Vec<u8>>);

impl SentFix {
    pub fn of(fix: &Fix) -> Self {
        let source = if let Fix::Source { file, .. } = fix { std::fs::read(file).ok() } else { None };
        Self(fix.to_string(), source)
    }

    /// Leaves the source in `folder`, under a name that changes when it does.
    pub fn unpack(self, folder: &Path) -> io::Result<Fix> {
        let mut fix = self.0.parse().map_err(io::Error::other)?;
        if let (Fix::Source { file, .. }, Some(source)) = (&mut fix, self.1) {
            *file = folder.join(format!("{:08x}.cl", crc32fast::hash(&source)));
            std::fs::write(file, source)?;
        }
        Ok(fix)
    }
}

/// The part of a [`Launch`] that can be carried out on another machine.
#[derive(Serialize, Deserialize)]
pub struct Job {
    command: Vec<Word>,
    folder: Option<Word>,
    environment: Vec<(Word, Word)>,
    host_only: bool,
    time_every: Option<u32>,
    without_sites: bool,
    own: Vec<Word>,
    is_captured: bool,
    fixes: Vec<SentFix>,
    may_fix_later: bool,
    pictures: Option<String>,
}

impl Job {
    pub fn of(launch: &Launch) -> Self {
        Self {
            command: launch.command.iter().map(Word::of).collect(),
            folder: launch.folder.as_ref().map(Word::of),
            environment: launch
                .environment
                .iter()
                .map(|(name, value)| (Word::of(name), Word::of(value)))
                .collect(),
            host_only: launch.host_only,
            time_every: launch.time_every,
            without_sites: launch.without_sites,
            own: launch.own.iter().map(Word::of).collect(),
            is_captured: launch.console == Console::Captured,
            fixes: launch.fixes.iter().map(SentFix::of).collect(),
            may_fix_later: launch.may_fix_later,
            pictures: launch.pictures.as_ref().map(Request::text),
        }
    }

    /// `sources` is a folder for the files that came with the fixes.
    pub fn unpack(self, sources: &Path) -> io::Result<Launch> {
        let mut words = self.command.into_iter();
        // `~/app` is in the home folder here. The arguments stay as they are.
        let program = words.next().map(|word| word.path().into_os_string());
        Ok(Launch {
            command: program.into_iter().chain(words.map(Word::text)).collect(),
            folder: self.folder.map(Word::path),
            environment: self
                .environment
                .into_iter()
                .map(|(name, value)| (name.text(), value.text()))
                .collect(),
            host_only: self.host_only,
            time_every: self.time_every,
            without_sites: self.without_sites,
            own: self.own.into_iter().map(Word::path).collect(),
            console: if self.is_captured { Console::Captured } else { Console::Shared },
            fixes: self.fixes.into_iter().map(|fix| fix.unpack(sources)).collect::<io::Result<_>>()?,
            may_fix_later: self.may_fix_later,
            pictures: self.pictures.as_deref().and_then(Request::parse),
            ..Launch::default()
        })
    }
}
