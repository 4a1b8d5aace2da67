//! What a program's source says about whether its build can be reused: its includes, and a few of its words.
//!
//! No preprocessor runs here. Every include counts, whatever condition it is under, and so does every file that its
//! name could mean.

use std::path::{Path, PathBuf};

use super::objects::Recipe;
use crate::fix::Refusal;
use crate::sys::full_hash;
use crate::sys::path_from;

const MOST_FILES: usize = 1_000;

#[derive(Clone)]
pub struct Included {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Default)]
pub struct Includes {
    /// Numbered from 1. The source itself is 0.
    pub files: Vec<Included>,
    /// The file that has an include, the name there, and the file that a compiler would take for it.
    pub meanings: Vec<(usize, Vec<u8>, usize)>,
}

#[derive(Default)]
pub struct Sources {
    /// The source and the included files, without comments. For binaries, their bytes.
    code: Vec<u8>,
    is_source: bool,
    pub includes: Includes,
    /// Why a later build of the same may give something else.
    pub objection: Option<Refusal>,
}

impl Sources {
    pub fn read(recipe: &Recipe, options: &[u8]) -> Self {
        let Some(source) = recipe.source() else {
            return Self { code: recipe.parts.concat(), ..Self::default() };
        };
        let mut sources = Self { is_source: true, ..Self::default() };
        let (words, mut folders) = (split_options(options), Vec::new());
        for (n, word) in words.iter().enumerate() {
            match word.strip_prefix(b"-I") {
                Some([]) => folders.extend(words.get(n + 1).map(|folder| path_from(folder))),
                Some(folder) => folders.push(path_from(folder)),
                // These name files in other ways.
                None if word.starts_with(b"-i") || word.starts_with(b"@") => {
                    sources.objection = Some(Refusal::IncludesUnknown);
                }
                None => {}
            }
        }
        sources.add(source, 0, Path::new(""), &folders);
        sources.code.extend(options);
        let is_later_language =
            words.iter().any(|word| word.starts_with(b"-cl-std=") && !word.starts_with(b"-cl-std=CL1"));
        if ["__TIME__", "__DATE__", "__TIMESTAMP__"].into_iter().any(|word| contains(&sources.code, word)) {
            sources.objection = Some(Refusal::BuildTime);
        } else if is_later_language && may_have_variables(&sources.code) {
            sources.objection = Some(Refusal::ProgramVariables);
        }
        sources
    }

    fn add(&mut self, text: &[u8], own_number: usize, own_folder: &Path, folders: &[PathBuf]) {
        let code = without_comments(text);
        for name in code.split(|&byte| byte == b'\n').filter_map(included_name) {
            let Some(name) = name.filter(|_| self.includes.files.len() < MOST_FILES) else {
                self.objection = Some(Refusal::IncludesUnknown);
                continue;
            };
            // Only some compilers look in the current folder, so that comes last.
            let places = [own_folder].into_iter().filter(|_| own_number > 0);
            let places = places.chain(folders.iter().map(PathBuf::as_path));
            let paths = places
                .chain([Path::new("")])
                .filter_map(|folder| folder.join(path_from(name)).canonicalize().ok());
            let mut meant = None;
            for path in paths.filter(|path| path.is_file()) {
                meant = meant.or(self.add_file(&path, folders));
            }
            self.includes.meanings.extend(meant.map(|file| (own_number, name.into(), file)));
        }
        self.code.extend(code);
        self.code.push(b'\n');
    }

    /// Returns its number.
    fn add_file(&mut self, path: &Path, folders: &[PathBuf]) -> Option<usize> {
        if let Some(known) = self.includes.files.iter().position(|file| file.path == path) {
            return Some(known + 1);
        }
        let bytes = std::fs::read(path).ok()?;
        self.includes.files.push(Included { path: path.into(), bytes: bytes.clone() });
        let number = self.includes.files.len();
        self.add(&bytes, number, path.parent()?, folders);
        Some(number)
    }

    pub fn includes_hash(&self) -> u64 {
        let parts = self
            .includes
            .files
            .iter()
            .flat_map(|file| [file.path.as_os_str().as_encoded_bytes(), &file.bytes]);
        parts.fold(0, |seed, part| full_hash(part, seed))
    }

    pub fn may_print(&self) -> bool {
        self.objection == Some(Refusal::IncludesUnknown) || contains(&self.code, "printf")
    }

    /// Whether it is source in which, or in whose options, a kernel's name comes up.
    pub fn names(&self, kernel: &str) -> bool {
        self.is_source && words(&self.code).any(|word| word == kernel.as_bytes())
    }
}

pub fn has_includes(source: &[u8]) -> bool {
    source.split(|&byte| byte == b'\n').any(|line| included_name(line).is_some())
}

fn contains(text: &[u8], word: &str) -> bool {
    text.windows(word.len()).any(|window| window == word.as_bytes())
}

fn words(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    code.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').filter(|word| !word.is_empty())
}

/// Splits at spaces outside of double quotes, and drops the quotes.
fn split_options(options: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), Vec::new(), false);
    for &byte in options {
        match byte {
            b'"' => is_quoted = !is_quoted,
            _ if byte.is_ascii_whitespace() && !is_quoted => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}

/// Joins continued lines too.
fn without_comments(mut text: &[u8]) -> Vec<u8> {
    let (mut code, mut quote) = (Vec::with_capacity(text.len()), None);
    let after =
        |text: &[u8], end: &[u8]| text.windows(end.len()).position(|it| it == end).map(|at| at + end.len());
    loop {
        text = match text {
            [] => return code,
            [b'\\', b'\n', rest @ ..] | [b'\\', b'\r', b'\n', rest @ ..] => rest,
            [b'\\', escaped, rest @ ..] if quote.is_some() => {
                code.extend([b'\\', *escaped]);
                rest
            }
            [b'/', b'/', rest @ ..] if quote.is_none() => {
                &rest[after(rest, b"\n").map_or(rest.len(), |at| at - 1)..]
            }
            [b'/', b'*', rest @ ..] if quote.is_none() => {
                code.push(b' ');
                &rest[after(rest, b"*/").unwrap_or(rest.len())..]
            }
            [byte, rest @ ..] => {
                quote = match (quote, *byte) {
                    (_, b'\n') => None,
                    (None, b'"' | b'\'') => Some(*byte),
                    (Some(open), byte) if byte == open => None,
                    _ => quote,
                };
                code.push(*byte);
                rest
            }
        };
    }
}

/// None unless the line includes a file or asks for one. Then None if its name is not written out.
fn included_name(line: &[u8]) -> Option<Option<&[u8]>> {
    let directive =
        line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii_start().strip_prefix(b"#")?;
    if contains(directive, "__has_include") {
        return Some(None);
    }
    let (name, end) = match directive.trim_ascii_start().strip_prefix(b"include")?.trim_ascii_start() {
        [b'"', rest @ ..] => (rest, b'"'),
        [b'<', rest @ ..] => (rest, b'>'),
        _ => return Some(None),
    };
    Some(name.split(|&byte| byte == end).next())
}

/// Whether a statement outside of functions may declare a variable that is not constant, or one inside a static.
fn may_have_variables(code: &[u8]) -> bool {
    let lines = code.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii_start().starts_with(b"#"));
    let (mut outside, mut inside, mut depth) = (Vec::new(), Vec::new(), 0u32);
    for &byte in lines.flat_map(|line| line.iter().chain(b" ")) {
        match byte {
            // A function's body ends its statement.
            b'{' if depth == 0 && outside.trim_ascii_end().ends_with(b")") => {
                outside.extend(b";");
                depth = 1;
            }
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            _ if depth > 0 => inside.push(byte),
            _ => outside.push(byte),
        }
    }
    let is_harmless = |statement: &[u8]| {
        let words: Vec<_> = words(statement).collect();
        let is_function = statement.trim_ascii_end().ends_with(b")") && !statement.contains(&b'=');
        is_function
            || matches!(
                words[..],
                [] | [b"typedef", ..]
                    | [b"struct" | b"enum" | b"union"]
                    | [b"struct" | b"enum" | b"union", _]
            )
            || (words.iter().any(|word| matches!(*word, b"const" | b"constant" | b"__constant"))
                && !statement.contains(&b'*'))
    };
    let mut statements = outside.split(|&byte| byte == b';');
    // What follows the last is the options.
    statements.next_back();
    words(&inside).any(|word| word == b"static") || !statements.all(is_harmless)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str, options: &str) -> Sources {
        Sources::read(&Recipe::new(vec![source.into()], Vec::new()), options.as_bytes())
    }

    #[test]
    fn what_could_build_differently_next_time_is_not_kept() {
        for (source, options, objection) in [
            ("// #include NAME __TIME__\nkernel void k() { \"/*\"; }", "", None),
            ("\"/*\"\n# /* */ include \\\n NAME", "", Some(Refusal::IncludesUnknown)),
            ("kernel void k() {}", "-D SEED=__TIME__", Some(Refusal::BuildTime)),
            ("global int calls; kernel void k() {}", "-cl-std=CL2.0", Some(Refusal::ProgramVariables)),
            ("int a[] = {1, 2};", "-cl-std=CL3.0", Some(Refusal::ProgramVariables)),
            ("kernel void k() { static global int n; }", "-cl-std=CL2.0", Some(Refusal::ProgramVariables)),
            (
                "struct s { int a; }; constant int c[] = {1}; int f(int); static int f(int a) { return a; }",
                "-cl-std=CL2.0",
                None,
            ),
        ] {
            assert_eq!(read(source, options).objection, objection, "{source}");
        }
    }

    #[test]
    fn includes_are_followed_through_folders_and_each_other() {
        let folder = std::env::temp_dir().join(format!("clscope includes {}", std::process::id()));
        std::fs::create_dir_all(folder.join("sub")).unwrap();
        std::fs::write(folder.join("sub/a.h"), "#include \"b.h\"\n#include <sub/a.h>").unwrap();
        let with = |text| {
            std::fs::write(folder.join("sub/b.h"), text).unwrap();
            read("#include <sub/a.h>", &format!("-w -I \"{}\"", folder.display()))
        };
        let (first, second) = (with("void k();"), with("void k() { printf(\"\"); }"));
        std::fs::remove_dir_all(&folder).unwrap();
        assert_ne!(first.includes_hash(), second.includes_hash());
        assert_eq!(
            (first.includes.files.len(), first.names("k"), first.may_print(), second.may_print()),
            (2, true, false, true)
        );
    }
}
