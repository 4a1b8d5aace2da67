//! Puts the embedded library on disk, and finds the program that it is to go into.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files;
use crate::tracer::Launch;
use crate::tracer::protocol::layout::SESSION_VARIABLE;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/clscope_tracer.dll"));

/// Where the library now is. It cannot go with the session's folder, since Windows keeps a DLL that is loaded.
pub fn unpack(_session_folder: &Path) -> io::Result<PathBuf> {
    let folder = files::cache_folder();
    let path = folder.join(format!("clscope_tracer-{:08x}.dll", crc32fast::hash(LIBRARY)));
    let is_there = || fs::read(&path).is_ok_and(|bytes| bytes == LIBRARY);
    let write = || {
        files::private_folder(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(LIBRARY)?;
        file.persist(&path).map(drop).map_err(io::Error::from)
    };
    // Another clscope may have been quicker, and have it loaded already.
    if !is_there()
        && let Err(error) = write()
        && !is_there()
    {
        return Err(io::Error::other(format!("{}: {error}", folder.display())));
    }
    Ok(path)
}

/// The variables that attach the library. What the user has put in them stays.
pub fn environment(launch: &Launch, library: &Path, session_folder: &Path) -> Vec<(&'static str, OsString)> {
    let mut layers = Vec::from_iter(launch.variable("OPENCL_LAYERS").filter(|value| !value.is_empty()));
    // This is the end that is nearest to the program.
    layers.push(library.into());
    vec![(SESSION_VARIABLE, session_folder.into()), ("OPENCL_LAYERS", layers.join(OsStr::new(";")))]
}

/// Left to itself, Windows would look beside clscope first, and never in the program's folder.
pub fn program(launch: &Launch) -> OsString {
    launch.program_file().map_or_else(|| launch.command[0].clone(), Into::into)
}
