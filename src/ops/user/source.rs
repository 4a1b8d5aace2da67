//! A kernel file's text, with what it includes put in place.
//!
//! Drivers look for headers in their own ways, and their caches miss a changed one. So they get a single
//! text, whose `#line` directives keep the file names and line numbers of their messages right.

use std::path::{Path, PathBuf};

use super::preprocess::Options;
use super::tokens::{Class, pieces};
use super::{Description, KernelError, key_for};
use crate::files::read_text;
use crate::ops::OpSpec;

pub const MOST_SOURCE_BYTES: u64 = 1 << 20;
/// A comment that starts so holds a setting's or an argument's default. Spacing and letter case may differ.
#[cfg(any(feature = "gui", test))]
pub const DEFAULT_MARK: &str = "// clscope:";

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Source {
    pub text: String,
    /// The kernel's file, and then those that it includes.
    pub files: Vec<PathBuf>,
    /// The settings in the file's own comments.
    pub(super) defaults: Vec<(String, String)>,
    /// None until a driver has been asked.
    pub description: Option<Description>,
}

impl Source {
    pub fn read(spec: &OpSpec) -> Result<Self, KernelError> {
        let path = spec.file().ok_or(KernelError::NoFile)?;
        let text = read(path)?;
        let mut source = Self {
            text: String::new(),
            files: vec![path.into()],
            defaults: defaults(&text),
            description: None,
        };
        let folder = path.parent().unwrap_or(Path::new(""));
        let options = Options::parse(source.options(spec));
        let folders: Vec<_> = options.folders.iter().map(|named| folder.join(named)).collect();
        source.append(path, &text, &folders, &mut Vec::new())?;
        Ok(source)
    }

    /// A file whose includes lie beside it, and whose comments set nothing.
    pub fn of_file(path: &Path) -> Result<Self, KernelError> {
        let mut source =
            Self { text: String::new(), files: vec![path.into()], defaults: Vec::new(), description: None };
        source.append(path, &read(path)?, &[], &mut Vec::new())?;
        Ok(source)
    }

    pub fn name(&self) -> String {
        Self::name_of(&self.files[0])
    }

    /// What compilers call a file in their messages.
    pub fn name_of(path: &Path) -> String {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.replace(|c: char| c.is_control() || matches!(c, '"' | '\\' | '?'), "_")
    }

    pub(super) fn default(&self, key: &str) -> Option<&str> {
        self.defaults.iter().rfind(|(name, _)| name == key).map(|(_, value)| &**value)
    }

    /// What the op says about a setting, or else what the file does.
    pub fn stated<'a>(&'a self, spec: &'a OpSpec, key: &str) -> Option<&'a str> {
        spec.get(key).or(self.default(key))
    }

    pub fn options<'a>(&'a self, spec: &'a OpSpec) -> &'a str {
        self.stated(spec, "options").unwrap_or_default()
    }

    pub fn described(&self, description: Description) -> Self {
        Self { description: Some(description), ..self.clone() }
    }

    pub fn driver_options(&self, spec: &OpSpec) -> String {
        Options::parse(self.options(spec)).for_driver()
    }

    /// Such as `blur.cl:12`, for an offset in the text.
    pub fn place(&self, offset: usize) -> String {
        place_of_line(&self.text, self.text[..offset].matches('\n').count()).unwrap_or_else(|| self.name())
    }

    /// `barred` holds the files that are being included, and those that ask to be included only once.
    fn append(
        &mut self,
        path: &Path,
        text: &str,
        folders: &[PathBuf],
        barred: &mut Vec<PathBuf>,
    ) -> Result<(), KernelError> {
        let (name, own) = (Self::name_of(path), path.canonicalize().unwrap_or_else(|_| path.into()));
        barred.push(own.clone());
        self.text += &format!("#line 1 \"{name}\"\n");
        let directives: Vec<_> = pieces(text).filter(|piece| piece.2 == "#").map(|piece| piece.1).collect();
        let (mut offset, mut only_once) = (0, false);
        for (number, line) in (1..).zip(text.split('\n')) {
            let is_code = directives.binary_search(&(offset + line.len() - line.trim_start().len())).is_ok();
            let directive =
                line.trim_start().strip_prefix('#').filter(|_| is_code).unwrap_or_default().trim();
            offset += line.len() + 1;
            let near = path.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
            // A header that is not found is left to the compiler: it may be in a branch that is not taken.
            let found = included(directive).and_then(|(wanted, rest)| {
                Some((near.map(|folder| folder.join(wanted)).find(|header| header.is_file())?, rest))
            });
            if let Some((header, rest)) = found {
                if !header.canonicalize().is_ok_and(|header| barred.contains(&header)) {
                    self.files.extend((!self.files.contains(&header)).then(|| header.clone()));
                    self.append(&header, &read(&header)?, folders, barred)?;
                }
                self.text += &format!("#line {number} \"{name}\"\n{rest}");
            } else if directive.split_whitespace().eq(["pragma", "once"]) {
                only_once = true;
            } else {
                self.text += line;
            }
            self.text.push('\n');
            // A compiler skips the `#line` directives of a branch that it does not take.
            if self.files.len() > 1 && ["else", "endif"].contains(&directive) {
                self.text += &format!("#line {} \"{name}\"\n", number + 1);
            }
            if self.text.len() as u64 > MOST_SOURCE_BYTES {
                return Err(KernelError::TooLarge { file: self.name() });
            }
        }
        barred.retain(|file| only_once || *file != own);
        Ok(())
    }
}

/// The file and line that a line of a program, counted from 0, came from.
fn place_of_line(program: &str, index: usize) -> Option<String> {
    let marked = |(at, line): (usize, &str)| {
        let (number, name) = line.strip_prefix("#line ")?.split_once(' ')?;
        Some(format!(
            "{}:{}",
            name.trim_matches('"'),
            number.parse::<usize>().ok()?.saturating_add(index - at - 1)
        ))
    };
    program.split('\n').take(index).enumerate().filter_map(marked).last()
}

/// NVIDIA's compiler ignores `#line`, and counts the lines of the whole program as `<kernel>:N`.
pub fn with_places(log: &str, program: &str) -> String {
    let placed = |line: &str| {
        let (number, rest) = line.strip_prefix("<kernel>:")?.split_once(':')?;
        Some(format!("{}:{rest}", place_of_line(program, number.parse::<usize>().ok()?.checked_sub(1)?)?))
    };
    itertools::join(log.lines().map(|line| placed(line).unwrap_or(line.into())), "\n")
}

/// Code that was copied from a web page has no-break spaces, which compilers refuse without naming them.
fn read(path: &Path) -> Result<String, KernelError> {
    read_text(path, MOST_SOURCE_BYTES)
        .map(|text| text.replace('\u{a0}', " "))
        .map_err(|cause| KernelError::Read { path: path.display().to_string(), cause: cause.to_string() })
}

/// The header that a directive names, and the rest of its line.
pub fn included(directive: &str) -> Option<(&str, &str)> {
    directive.strip_prefix("include")?.trim_start().strip_prefix(['"', '<'])?.split_once(['"', '>'])
}

fn defaults(text: &str) -> Vec<(String, String)> {
    let default = |comment: &str| {
        let (mark, rest) = comment.split_once(':')?;
        let (key, value) = rest.strip_suffix("*/").unwrap_or(rest).split_once('=')?;
        let is_ours = mark.trim_start_matches(['/', '*']).trim().eq_ignore_ascii_case("clscope");
        is_ours.then(|| (key_for(key.trim()), value.trim().to_owned()))
    };
    pieces(text).filter(|piece| piece.0 == Class::Comment).filter_map(|piece| default(piece.2)).collect()
}
