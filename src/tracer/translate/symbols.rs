//! Turns a native stack into a site: the program's own line, and the library function that it called.

use std::path::{Path, PathBuf};

use addr2line::Loader;
use rustc_hash::FxHashMap;

use crate::record::Site;

/// Shared libraries under these folders, or with these names, are not the user's own.
const LIBRARY_FOLDERS: [&str; 6] = ["/usr/", "/lib/", "/lib64/", "/opt/", "/nix/store/", "/snap/"];
const LIBRARY_NAMES: [&str; 8] =
    ["libopencv", "libOpenCL", "libclscope", "libc.so", "libstdc++", "libtbb", "libgomp", "libav"];
/// Nor is code in these namespaces, though it is often compiled into the user's executable.
const LIBRARY_NAMESPACES: [&str; 10] =
    ["cv", "cl", "std", "boost", "core", "alloc", "ocl", "ocl_core", "opencl3", "cl3"];

pub struct StackFrame {
    pub file: PathBuf,
    /// Of its return address.
    pub offset: u64,
    pub in_executable: bool,
}

/// A function on the stack. One frame can hold several, inlined into each other.
struct Function {
    name: Option<String>,
    file: Option<String>,
    line: Option<u32>,
}

#[derive(Default)]
pub struct Symbols {
    /// None for a file that cannot be read.
    files: FxHashMap<PathBuf, Option<Loader>>,
}

impl Symbols {
    /// None if no frame is the program's. `function` is empty if the program called OpenCL itself.
    pub fn site(&mut self, innermost_first: &[StackFrame]) -> Option<Site> {
        let (mut library_frame, mut library_function) = (None, None);
        for frame in innermost_first {
            if !frame.in_executable && is_library_file(&frame.file) {
                (library_frame, library_function) = (Some(frame), None);
                continue;
            }
            for Function { name, file, line } in self.functions(frame) {
                let namespace =
                    name.as_deref().and_then(|name| name.split_once("::")).map(|(first, _)| first);
                if namespace.is_some_and(|it| LIBRARY_NAMESPACES.contains(&it))
                    || file.as_deref().is_some_and(|file| file.starts_with("/usr/include/"))
                {
                    library_function = name;
                    continue;
                }
                let function = library_function.or_else(|| {
                    let frame = library_frame?;
                    Some(self.symbol(frame).unwrap_or_else(|| file_name(&frame.file)))
                });
                let caller =
                    name.unwrap_or_else(|| format!("{}+{:#x}", file_name(&frame.file), frame.offset));
                return Some(Site {
                    function: function.unwrap_or_default(),
                    caller: Some(caller),
                    file,
                    line,
                });
            }
        }
        None
    }

    fn open(&mut self, path: &Path) -> Option<&Loader> {
        self.files.entry(path.into()).or_insert_with(|| Loader::new(path).ok()).as_ref()
    }

    fn symbol(&mut self, frame: &StackFrame) -> Option<String> {
        let symbol = self.open(&frame.file)?.find_symbol(frame.call())?;
        Some(short_name(&addr2line::demangle_auto(symbol.into(), None)))
    }

    /// Innermost first, and at least one.
    fn functions(&mut self, frame: &StackFrame) -> Vec<Function> {
        let mut functions = Vec::new();
        if let Some(mut found) = self.open(&frame.file).and_then(|file| file.find_frames(frame.call()).ok()) {
            while let Ok(Some(inlined)) = found.next() {
                functions.push(Function {
                    name: inlined.function.and_then(|function| Some(short_name(&function.demangle().ok()?))),
                    file: inlined.location.as_ref().and_then(|location| location.file).map(Into::into),
                    line: inlined.location.and_then(|location| location.line),
                });
            }
        }
        let mut outermost = functions.pop().unwrap_or(Function { name: None, file: None, line: None });
        outermost.name = self.symbol(frame).or(outermost.name);
        functions.push(outermost);
        functions
    }
}

impl StackFrame {
    /// An address within the call instruction. The return address may belong to the next line.
    fn call(&self) -> u64 {
        self.offset.saturating_sub(1)
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

fn is_library_file(path: &Path) -> bool {
    let name = file_name(path);
    LIBRARY_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || LIBRARY_NAMES.iter().any(|start| name.starts_with(start))
}

/// A demangled name without its return type, template arguments and parameters.
pub fn short_name(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let (mut short, mut depth) = (String::new(), 0u32);
    // Rust writes a trait's method as `<Type as Trait>::method`.
    let name = match name
        .strip_prefix('<')
        .and_then(|rest| Some((rest.split_once(" as ")?.0, rest.rsplit_once('>')?.1)))
    {
        Some((kind, method)) => format!("{kind}{method}"),
        None => name,
    };
    for (at, c) in name.char_indices() {
        match c {
            _ if depth == 0 && short.ends_with("operator") && !c.is_alphanumeric() => {
                let symbol = &name[at..];
                short += &symbol
                    [..symbol[c.len_utf8()..].find('(').map_or(symbol.len(), |end| end + c.len_utf8())];
                break;
            }
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth > 0 => {}
            // What follows a dot names a part of the function that the compiler split off.
            '(' | '[' | '.' => break,
            ' ' => short.clear(),
            _ => short.push(c),
        }
    }
    if short.is_empty() { name } else { short }
}

#[cfg(test)]
mod tests {
    use super::short_name;

    #[test]
    fn names_lose_their_types() {
        for (long, short) in [
            ("cv::GaussianBlur(cv::_InputArray const&, cv::Size_<int>, double)", "cv::GaussianBlur"),
            ("std::vector<int, std::allocator<int> > app::find<cv::UMat>(cv::UMat const&)", "app::find"),
            ("(anonymous namespace)::step(int) [clone .constprop.0]", "step"),
            ("cv::UMat::operator=(cv::UMat const&)", "cv::UMat::operator="),
            ("app::Filter::operator()(int) const", "app::Filter::operator()"),
            ("<opencl3::kernel::Kernel as core::ops::drop::Drop>::drop", "opencl3::kernel::Kernel::drop"),
            ("main.cold", "main"),
        ] {
            assert_eq!(short_name(long), short);
        }
    }
}
