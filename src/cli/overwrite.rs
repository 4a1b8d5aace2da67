//! Keeps an output from destroying an input or another output. Files are compared by identity, since one file can have
//! many names.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::bail;
use same_file::Handle;

use crate::files;
use crate::ops::user::Source;
use crate::record::Fix;
use crate::tracer::Launch;

pub fn is_stdio(path: &Path) -> bool {
    path == Path::new("-")
}

#[derive(PartialEq)]
enum Identity {
    File(Handle),
    /// It is not there yet.
    New(PathBuf),
    /// Standard output, unless that is a file.
    Stream,
}

/// None for a pipe or a device, which can take any number of writers.
fn file_of(handle: std::io::Result<Handle>) -> Option<Identity> {
    let is_file = |file: &File| file.metadata().is_ok_and(|found| found.is_file());
    handle.ok().filter(|handle| is_file(handle.as_file())).map(Identity::File)
}

fn identity(path: &Path) -> Option<Identity> {
    match path.metadata() {
        // Opening a named pipe would wait for its other end.
        Ok(found) if !found.is_file() => None,
        Ok(_) => file_of(Handle::from_path(path)),
        Err(_) => {
            let path = std::path::absolute(path).ok()?;
            Some(Identity::New(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
        }
    }
}

/// Refuses, before anything runs, outputs that could not be written or would overwrite an input or each other.
/// Standard input always counts as an input.
pub fn check<'a>(outputs: impl Iterator<Item = &'a Path>, inputs: &[PathBuf]) -> anyhow::Result<()> {
    let mut taken = Vec::new();
    for path in outputs {
        let output = if is_stdio(path) {
            file_of(Handle::stdout()).or(Some(Identity::Stream))
        } else {
            files::check_writable(path).map_err(files::WriteError::at(path))?;
            identity(path)
        };
        if output.is_none() {
            continue;
        }
        if taken.contains(&output) {
            bail!("two outputs go to `{}`: give each a file of its own", path.display());
        }
        if file_of(Handle::stdin()) == output || inputs.iter().any(|input| identity(input) == output) {
            let name = if is_stdio(path) { "standard output".into() } else { path.display().to_string() };
            bail!("{name} is an input, and would be overwritten: choose another name");
        }
        taken.push(output);
    }
    Ok(())
}

/// A kernel file and its headers.
pub fn with_headers(file: &Path) -> Vec<PathBuf> {
    Source::of_file(file).map_or(vec![file.into()], |source| source.files)
}

/// The files that a program may read, as far as its command and the fixes tell.
pub fn inputs_of(launch: &Launch, fixes: &[Fix]) -> Vec<PathBuf> {
    let mut inputs = Vec::new();
    for fix in fixes {
        if let Fix::Source { file, .. } = fix {
            inputs.extend(with_headers(file));
        }
    }
    if launch.host.is_some() {
        return inputs;
    }
    inputs.extend(launch.program_file());
    for word in &launch.command {
        inputs.push(word.into());
        // A name can be part of a word, as in `--input=FILE`, `-iFILE`, `@FILE` or a shell's command line.
        let text = word.to_string_lossy();
        let values = text.split_once('=').map(|(_, value)| value).into_iter();
        let after_letter = text.strip_prefix('-').and_then(|option| option.get(1..));
        let parts = text.split(|c: char| c.is_whitespace() || "=,;@<\"'".contains(c));
        inputs.extend(values.chain(after_letter).chain(parts).map(PathBuf::from).filter(|it| it.is_file()));
    }
    inputs
}
