//! Puts the embedded library on disk, and into the program's environment.

use std::ffi::{CString, OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::files;
use crate::tracer::Launch;
use crate::tracer::protocol::layout::SESSION_VARIABLE;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libclscope_tracer.so"));

/// Where the library now is.
///
/// The user's cache comes first, because it outlasts the trace: a process that the program leaves behind
/// would otherwise complain of a missing library whenever it started another.
pub fn unpack(session_folder: &Path) -> io::Result<PathBuf> {
    let name = format!("libclscope_tracer-{:08x}.so", crc32fast::hash(LIBRARY));
    let lasting =
        [Some(files::cache_folder()), dirs::runtime_dir().map(|it| it.join("clscope"))].into_iter().flatten();
    let mut failure = None;
    for folder in lasting.chain([session_folder.into()]) {
        match unpack_to(&folder, &name) {
            Ok(path) => return Ok(path),
            Err(error) => failure = Some(io::Error::other(format!("{}: {error}", folder.display()))),
        }
    }
    Err(failure.expect("a folder was tried"))
}

fn unpack_to(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let path = folder.join(name);
    if path.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte)) {
        return Err(io::Error::other("LD_PRELOAD cannot name a path with a space, `:` or `$`"));
    }
    files::private_folder(folder)?;
    if file_system(folder)?.f_flag & libc::ST_NOEXEC != 0 {
        return Err(io::Error::other("its file system does not allow programs"));
    }
    if !fs::read(&path).is_ok_and(|bytes| bytes == LIBRARY) {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(LIBRARY)?;
        file.persist(&path)?;
    }
    Ok(path)
}

pub fn file_system(path: &Path) -> io::Result<libc::statvfs64> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: all zeros is a valid `statvfs64`, and `path` is a C string.
    unsafe {
        let mut found = std::mem::zeroed();
        if libc::statvfs64(path.as_ptr(), &mut found) == 0 {
            Ok(found)
        } else {
            Err(io::Error::last_os_error())
        }
    }
}

/// The variables that attach the library. What the user has put in them stays.
pub fn environment(launch: &Launch, library: &Path, session_folder: &Path) -> Vec<(&'static str, OsString)> {
    let current = |name| launch.variable(name).filter(|value| !value.is_empty());
    let join =
        |parts: [Option<OsString>; 2]| parts.into_iter().flatten().collect::<Vec<_>>().join(OsStr::new(":"));
    let library = Some(library.as_os_str().to_owned());
    vec![
        (SESSION_VARIABLE, session_folder.into()),
        // In both lists, this is the end that is nearest to the program.
        ("LD_PRELOAD", join([library.clone(), current("LD_PRELOAD")])),
        ("OPENCL_LAYERS", join([current("OPENCL_LAYERS"), library])),
        // AddressSanitizer would refuse to start behind a preloaded library.
        ("ASAN_OPTIONS", join([Some("verify_asan_link_order=0".into()), current("ASAN_OPTIONS")])),
    ]
}

/// The system finds it, so that it sees its name as it was given.
pub fn program(launch: &Launch) -> OsString {
    launch.command[0].clone()
}
