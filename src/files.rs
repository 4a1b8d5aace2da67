//! Where clscope keeps files of its own, and how it writes any file safely.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot write {}: {cause}. Choose a file in a folder that exists, is writable and has room",
    path.display()
)]
pub struct WriteError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl WriteError {
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self { path: path.into(), cause }
    }
}

/// For what can be made again. Pass it, or a folder in it, to [`private_folder`] before use.
pub fn cache_folder() -> PathBuf {
    // `dirs` follows XDG_CACHE_HOME on Linux, but no variable on Windows.
    let named = std::env::var_os("LOCALAPPDATA").map(PathBuf::from);
    let named = named.filter(|folder| cfg!(windows) && folder.is_absolute());
    named.or_else(dirs::cache_dir).unwrap_or_else(std::env::temp_dir).join("clscope")
}

/// Puts the home folder in place of a leading `~`, which shells leave alone inside a word and in files.
pub fn with_home(path: &Path) -> PathBuf {
    let rest = path.strip_prefix("~").ok();
    rest.and_then(|rest| Some(dirs::home_dir()?.join(rest))).unwrap_or_else(|| path.into())
}

/// Makes sure that `path` is a folder in which only this user can write.
pub fn private_folder(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, MetadataExt};
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let found = fs::metadata(path)?;
        // SAFETY: geteuid has no preconditions.
        if found.uid() != unsafe { libc::geteuid() } || found.mode() & 0o022 != 0 {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "other users can write to it"));
        }
        Ok(())
    }
    #[cfg(not(unix))]
    fs::create_dir_all(path)
}

/// Writes a whole new file in place of `path`, or leaves the old one. A device or a pipe is written directly.
pub fn replace(path: &Path, write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out)?;
        out.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
    };
    match draft_for(path)? {
        None => fill(&create(path)?),
        Some((draft, target)) => {
            fill(draft.as_file())?;
            draft.persist(target).map(drop).map_err(|failed| failed.error)
        }
    }
}

/// Opens a file to be written from its start, unless the shell has opened it for us: `>>` must keep what it holds.
pub fn create(path: &Path) -> io::Result<File> {
    opened_for_us(path).unwrap_or_else(|| File::create(path))
}

#[cfg(unix)]
fn opened_for_us(path: &Path) -> Option<io::Result<File>> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::MetadataExt;
    let identity = |found: fs::Metadata| (found.dev(), found.ino());
    let wanted = identity(fs::metadata(path).ok().filter(fs::Metadata::is_file)?);
    for stream in [io::stdout().as_fd(), io::stderr().as_fd()] {
        if let Ok(file) = stream.try_clone_to_owned().map(File::from)
            && file.metadata().is_ok_and(|found| identity(found) == wanted)
        {
            return Some(Ok(file));
        }
    }
    let is_descriptor = path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd");
    is_descriptor.then(|| File::options().append(true).open(path))
}

#[cfg(not(unix))]
fn opened_for_us(_path: &Path) -> Option<io::Result<File>> {
    None
}

/// Finds out whether [`replace`] could start, without changing anything.
pub fn check_writable(path: &Path) -> io::Result<()> {
    draft_for(path).map(drop)
}

/// A temporary file, and the path to rename it to. None if `path` is to be written in place.
fn draft_for(path: &Path) -> io::Result<Option<(tempfile::NamedTempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    let target = match &existing {
        Some(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(found) if !found.is_file() || opened_for_us(path).is_some() => return Ok(None),
        // Follow links, and respect a file that has been made read-only.
        Some(_) => File::options().append(true).open(path).and_then(|_| path.canonicalize())?,
        None => path.into(),
    };
    let folder = target.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    let draft =
        tempfile::Builder::new().prefix(".clscope-").make_in(folder, |draft| File::create_new(draft))?;
    if let Some(found) = existing {
        draft.as_file().set_permissions(found.permissions())?;
    }
    Ok(Some((draft, target)))
}

/// Reads a text file as editors save it: UTF-8 with or without a BOM, UTF-16, or else Windows-1252 (which
/// holds Latin-1). Every line ends in `\n`.
pub fn read_text(path: &Path, most_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most_bytes {
        return Err(io::Error::other(format!("it is larger than the limit of {} KiB", most_bytes >> 10)));
    }
    // Without a BOM, UTF-16 shows in the zero byte of its first letter.
    let guess = match bytes[..] {
        [1..=255, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=255, ..] => encoding_rs::UTF_16BE,
        _ if std::str::from_utf8(&bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    let (text, ..) = guess.decode(&bytes);
    if text.contains('\0') {
        return Err(io::Error::other("it is not a text file"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
