//! A lifted launch: a folder with a program's source, one launch of it, and its memory before and after.

mod examples;
mod import;
mod manifest;

use std::io;
use std::path::{Component, Path, PathBuf};

pub use crate::record::fix::size_text;

pub use examples::{EXAMPLES, Example};
pub use import::{Answer, Import, answer_in, check_destination};
pub use manifest::{Argument, Given, Manifest, Memory, MemoryKind, Origin, Shape, bytes_of};

use crate::files;
use crate::ops::user::{KernelError, Source};
use crate::picture::npy;
use crate::record::Fix;
use crate::tracer::lift_files::MOST_BYTES;

pub const MANIFEST_FILE: &str = "launch.toml";
const MOST_MANIFEST_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum LiftedError {
    #[error("{} holds no lifted launch, for it has no {MANIFEST_FILE}: make one with `clscope lift`", .0.display())]
    NotLifted(PathBuf),
    #[error("{} has format {format}, which is newer than this clscope: update clscope", path.display())]
    Newer { path: PathBuf, format: i64 },
    #[error("{} is damaged: {why}. Mend it, or lift the launch again", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error("cannot read {}: {cause}. Copy the whole folder, or lift the launch again", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}. Choose a folder that can be written to, and has room", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} is not an empty folder. Choose another, so that nothing in it is lost", .0.display())]
    InUse(PathBuf),
    #[error(transparent)]
    Source(#[from] KernelError),
}

#[derive(Clone, Debug)]
pub struct Lifted {
    pub folder: PathBuf,
    pub manifest: Manifest,
}

/// Whether a path is the folder of a lifted launch, or its `launch.toml`.
#[cfg(feature = "gui")]
pub fn is_named_by(path: &Path) -> bool {
    let has_original = || path.with_file_name(import::ORIGINAL_FILE).is_file();
    is_lifted(path) || (path.ends_with(MANIFEST_FILE) && has_original())
}

fn is_lifted(folder: &Path) -> bool {
    folder.join(MANIFEST_FILE).is_file()
}

impl Lifted {
    /// `path` is the folder, or its `launch.toml`.
    pub fn open(path: &Path) -> Result<Self, LiftedError> {
        let folder = path.parent().filter(|_| path.ends_with(MANIFEST_FILE)).unwrap_or(path);
        if !is_lifted(folder) {
            return Err(LiftedError::NotLifted(path.into()));
        }
        let path = folder.join(MANIFEST_FILE);
        let text = files::read_text(&path, MOST_MANIFEST_BYTES)
            .map_err(|cause| LiftedError::Read { path: path.clone(), cause })?;
        let damaged = |why: String| LiftedError::Damaged { path: path.clone(), why };
        let unreadable = |error: toml::de::Error| damaged(error.to_string().trim_end().into());
        let table: toml::Table = text.parse().map_err(unreadable)?;
        match table.get("format").and_then(toml::Value::as_integer) {
            Some(format) if format > manifest::FORMAT.into() => {
                return Err(LiftedError::Newer { path, format });
            }
            Some(_) => {}
            None => return Err(damaged("it has no `format`".into())),
        }
        let manifest: Manifest = toml::from_str(&text).map_err(unreadable)?;
        if let Some(why) = manifest.fault().or_else(|| fault_in_files(&manifest)) {
            return Err(damaged(why));
        }
        Ok(Self { folder: folder.into(), manifest })
    }

    pub fn source_path(&self) -> PathBuf {
        self.folder.join(&self.manifest.source)
    }

    /// What builds the kernel from its file inside the program.
    pub fn source_fix(&self) -> Fix {
        let file = std::path::absolute(self.source_path()).unwrap_or_else(|_| self.source_path());
        Fix::Source { kernel: self.manifest.kernel.clone(), file }
    }

    /// As it is now, with any edits.
    pub fn source(&self) -> Result<Source, LiftedError> {
        Ok(Source::of_file(&self.source_path())?)
    }

    /// As it ran.
    pub fn original(&self) -> Result<String, LiftedError> {
        let path = self.folder.join(&self.manifest.original);
        files::read_text(&path, 2 * crate::ops::user::MOST_SOURCE_BYTES)
            .map_err(|cause| LiftedError::Read { path, cause })
    }

    pub fn before(&self) -> Result<Vec<Vec<u8>>, LiftedError> {
        self.manifest.memory.iter().map(|memory| self.read(&memory.before, memory)).collect()
    }

    /// None for the memory that the launch left as it was.
    pub fn after(&self) -> Result<Vec<Option<Vec<u8>>>, LiftedError> {
        let read = |memory: &Memory| memory.after.as_ref().map(|name| self.read(name, memory)).transpose();
        self.manifest.memory.iter().map(read).collect()
    }

    fn read(&self, name: &str, memory: &Memory) -> Result<Vec<u8>, LiftedError> {
        let path = self.folder.join(name);
        let mut file =
            std::fs::read(&path).map_err(|cause| LiftedError::Read { path: path.clone(), cause })?;
        let Some(start) = npy::data_start(&file).filter(|start| file.len() - start == memory.bytes) else {
            let why = format!("it is not a NumPy array of {} bytes in C's order", memory.bytes);
            return Err(LiftedError::Damaged { path, why });
        };
        file.drain(..start);
        Ok(file)
    }
}

fn fault_in_files(manifest: &Manifest) -> Option<String> {
    if manifest.memory.iter().map(|memory| memory.bytes as u128).sum::<u128>() > MOST_BYTES.into() {
        return Some(format!("its memory is over the limit of {} MiB", MOST_BYTES >> 20));
    }
    let data = manifest.memory.iter().flat_map(|memory| memory.after.iter().chain([&memory.before]));
    let is_inside = |name: &&String| {
        !name.is_empty() && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
    };
    let outside = data.chain([&manifest.source, &manifest.original]).find(|name| !is_inside(name))?;
    Some(format!("`{outside}` names no file inside its folder"))
}
