//! Makes a lifted launch of what the tracer's library has left.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;

use super::manifest::FORMAT;
use super::{Lifted, LiftedError, MANIFEST_FILE, Manifest, MemoryKind, Origin};
use crate::files;
use crate::ops::user::{Source, included};
use crate::picture::Element;
use crate::picture::npy;
use crate::tracer::lift_files as left;

pub(super) const SOURCE_FILE: &str = "kernel.cl";
pub(super) const ORIGINAL_FILE: &str = "original.cl";

#[derive(PartialEq)]
pub enum Answer {
    /// No process has reached the launch.
    None,
    /// The device has not made all the copies.
    Copying,
    Refused(String),
    Done,
}

/// How far the library has got with the request that names `folder`.
pub fn answer_in(folder: &Path) -> Answer {
    if let Ok(why) = fs::read_to_string(folder.join(left::REFUSAL)) {
        Answer::Refused(why)
    } else if fs::read(folder.join(left::DONE)).is_ok_and(|mark| mark.iter().any(|&byte| byte != 0)) {
        Answer::Done
    } else if folder.join(left::CLAIM).exists() {
        Answer::Copying
    } else {
        Answer::None
    }
}

/// Finds out, before the program runs, whether a launch can be saved there.
pub fn check_destination(folder: &Path) -> Result<(), LiftedError> {
    let unwritable = |cause| LiftedError::Write { path: folder.into(), cause };
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(LiftedError::InUse(folder.into()));
    }
    fs::create_dir_all(folder).map_err(unwritable)?;
    files::check_writable(&folder.join(MANIFEST_FILE)).map_err(unwritable)
}

/// A launch whose source has been saved, and whose memory and `launch.toml` have not.
pub struct Import<'a> {
    from: &'a Path,
    pub lifted: Lifted,
}

impl<'a> Import<'a> {
    pub fn begin(from: &'a Path, to: &Path, kernel: &str, origin: Origin) -> Result<Self, LiftedError> {
        let text = |name: &str| {
            let path = from.join(name);
            fs::read(&path)
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .map_err(|cause| LiftedError::Read { path, cause })
        };
        let described: Manifest = toml::from_str(&text(left::DESCRIPTION)?)
            .map_err(|error| LiftedError::Damaged { path: from.into(), why: error.to_string() })?;
        let includes = text(left::INCLUDES)?;
        let meanings = includes.split('\0').tuples();
        let meanings = meanings
            .filter_map(|(from, name, file)| Some((from.parse().ok()?, name, file.parse().ok()?)))
            .collect_vec();
        let names = file_names(&meanings);
        for (number, name) in &names {
            let text = text(&if *number == 0 { left::SOURCE.into() } else { left::included(*number) })?;
            let new_name = |wanted: &str| {
                let (.., file) = meanings.iter().find(|it| (it.0, it.1) == (*number, wanted))?;
                names.iter().find(|(number, _)| number == file).map(|(_, name)| name.as_str())
            };
            save(&to.join(name), |out| out.write_all(with_includes_renamed(&text, new_name).as_bytes()))?;
        }
        let original = Source::of_file(&to.join(SOURCE_FILE))?.text;
        save(&to.join(ORIGINAL_FILE), |out| out.write_all(original.as_bytes()))?;
        let manifest = Manifest {
            format: FORMAT,
            kernel: kernel.into(),
            source: SOURCE_FILE.into(),
            original: ORIGINAL_FILE.into(),
            options: without_include_folders(&text(left::OPTIONS)?, &original),
            device: text(left::DEVICE)?.trim().into(),
            origin: Some(origin),
            ..described
        };
        Ok(Self { from, lifted: Lifted { folder: to.into(), manifest } })
    }

    /// The files are named and typed after the arguments, as far as those are known by now.
    pub fn finish(self) -> Result<Lifted, LiftedError> {
        let Lifted { folder, mut manifest } = self.lifted;
        for number in 0..manifest.memory.len() {
            let bytes = manifest.memory[number].bytes;
            let element = match manifest.memory[number].kind {
                MemoryKind::Image { channel_type, .. } => Element::of_channel(channel_type),
                _ => manifest
                    .users_of(number)
                    .map(|(_, it)| Element::of_type(&it.type_name))
                    .all_equal_value()
                    .ok()
                    .flatten(),
            };
            manifest.memory[number].element = element.filter(|element| bytes.is_multiple_of(element.bytes()));
            let element = manifest.memory[number].element.unwrap_or(Element::Uchar);
            let shape = match manifest.picture_shape(number) {
                Some([rows, columns, 1]) => vec![rows, columns],
                Some(shape) => shape.into(),
                None => vec![bytes / element.bytes()],
            };
            let [before, after] = [false, true].map(|is_after| {
                let path = self.from.join(left::memory(number, is_after));
                fs::read(&path).map_err(|cause| LiftedError::Read { path, cause })
            });
            let (before, after) = (before?, after?);
            let keep = |when: &str, data: &[u8]| {
                // Names that differ only in their case are one file on some systems.
                let name = format!("{number}-{}-{when}.npy", manifest.name_of(number));
                save(&folder.join(&name), |out| npy::write(out, element.numpy_code(), &shape, data))
                    .map(|()| name)
            };
            let names =
                (keep("before", &before)?, (after != before).then(|| keep("after", &after)).transpose()?);
            (manifest.memory[number].before, manifest.memory[number].after) = names;
        }
        let text = toml::to_string(&manifest).map_err(io::Error::other);
        save(&folder.join(MANIFEST_FILE), |out| out.write_all(text?.as_bytes()))?;
        Ok(Lifted { folder, manifest })
    }
}

pub(super) fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), LiftedError> {
    files::replace(path, |out| write(out)).map_err(|cause| LiftedError::Write { path: path.into(), cause })
}

/// All files come to lie in one folder, each under its own name unless that is taken.
fn file_names(meanings: &[(usize, &str, usize)]) -> Vec<(usize, String)> {
    let mut names = vec![(0, SOURCE_FILE.to_owned())];
    for &(_, wanted, number) in
        meanings.iter().unique_by(|(.., number)| number).sorted_by_key(|(.., number)| number)
    {
        let name = Source::name_of(wanted.as_ref());
        let taken = names.iter().map(|(_, name)| name.as_str()).chain([ORIGINAL_FILE, MANIFEST_FILE]);
        let is_taken = taken.into_iter().any(|taken| taken.eq_ignore_ascii_case(&name));
        names.push((number, if is_taken { format!("{number}-{name}") } else { name }));
    }
    names
}

fn with_includes_renamed<'a>(text: &str, new_name: impl Fn(&str) -> Option<&'a str>) -> String {
    let renamed = |line: &str| {
        let (wanted, rest) =
            included(line.trim_start_matches('\u{feff}').trim_start().strip_prefix('#')?.trim_start())?;
        Some(format!("#include \"{}\"{rest}", new_name(wanted)?))
    };
    text.split_inclusive('\n').map(|line| renamed(line).unwrap_or_else(|| line.into())).collect()
}

/// The folders stay only for a source that still has includes, such as those that a macro names.
fn without_include_folders(options: &str, source: &str) -> String {
    if source.lines().any(|line| {
        line.trim_start().strip_prefix('#').is_some_and(|it| it.trim_start().starts_with("include"))
    }) {
        return options.into();
    }
    let mut is_quoted = false;
    let mut words = options
        .split(|c: char| {
            is_quoted ^= c == '"';
            c.is_whitespace() && !is_quoted
        })
        .filter(|word| !word.is_empty());
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match word.strip_prefix("-I") {
            Some("") => drop(words.next()),
            Some(_) => {}
            None => kept.push(word),
        }
    }
    kept.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_come_to_lie_beside_the_source() {
        let names =
            file_names(&[(0, "a/util.h", 1), (1, "../b/util.h", 2), (0, "kernel.cl", 3), (2, "util.h", 1)]);
        assert_eq!(
            names.iter().map(|(_, name)| name).collect_vec(),
            ["kernel.cl", "util.h", "2-util.h", "3-kernel.cl"]
        );
        let text = with_includes_renamed(" # include <a/util.h> // why\r\n#include \"gone.h\"\n", |name| {
            (name == "a/util.h").then_some("util.h")
        });
        assert_eq!(text, "#include \"util.h\" // why\r\n#include \"gone.h\"\n");
        let options = "-I \"my files\" -D A=1 -Iinclude -w";
        assert_eq!(without_include_folders(options, ""), "-D A=1 -w");
        assert_eq!(without_include_folders(options, "#include NAME"), options);
    }
}
