//! Turns a native stack into a site: the program's own line, and the library function that it called.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Origin;
use super::debug_info::{DebugInfo, Function};
use super::exports::Exports;
use super::lacks::Lack;
use crate::record::Site;
use crate::tracer::ownership::{
    Ownership, file_name, is_dotnet_runtime, is_python_machinery, is_system_library,
};
use crate::tracer::translate::symbols::{demangled, freeing, is_destructor};

#[derive(Hash)]
pub struct NativeFrame {
    pub file: PathBuf,
    /// Of its return address.
    pub offset: u64,
    pub in_executable: bool,
}

#[derive(Default)]
pub struct NativeStack {
    site: Option<Site>,
    position: u64,
    lack: Option<Lack>,
    /// The innermost function that has a name, unless that is the user's own and they called OpenCL.
    pub inside: Option<Site>,
    /// Its site lies in code that `--own` names.
    pub is_claimed: bool,
    /// If a Python program made this stack: the outermost function in a plain shared library.
    pub called_from_python: Option<String>,
}

impl NativeStack {
    pub(super) fn origin(&self) -> Origin {
        let Self { site, position, lack, inside, .. } = self;
        Origin {
            site: site.clone(),
            position: *position,
            inside: inside.clone(),
            lack: lack.clone(),
            is_python: false,
        }
    }
}

/// The executables and shared libraries that stacks have passed through.
pub struct Binaries {
    ownership: Ownership,
    /// None for a file that cannot be read.
    debug: FxHashMap<PathBuf, Option<DebugInfo>>,
    exports: Exports,
}

impl Binaries {
    pub fn new(ownership: Ownership) -> Self {
        Self { ownership, debug: FxHashMap::default(), exports: Exports::default() }
    }

    pub fn resolve(&mut self, innermost_first: &[NativeFrame]) -> NativeStack {
        if innermost_first.iter().any(|frame| is_dotnet_runtime(&frame.file)) {
            return self.resolve_under_dotnet(innermost_first);
        }
        self.resolve_native(innermost_first)
    }

    /// The executable of a .NET program only starts the runtime. Native code that C# has called can still have lines.
    fn resolve_under_dotnet(&mut self, innermost_first: &[NativeFrame]) -> NativeStack {
        let is_native = |frame: &&NativeFrame| !is_dotnet_runtime(&frame.file) && !frame.in_executable;
        let native = innermost_first.iter().take_while(is_native).count();
        let mut stack = self.resolve_native(&innermost_first[..native]);
        if stack.site.as_ref().is_none_or(|site| site.line.is_none()) {
            stack = NativeStack { lack: Some(Lack::Managed), ..NativeStack::default() };
        }
        stack
    }

    fn resolve_native(&mut self, innermost_first: &[NativeFrame]) -> NativeStack {
        let mut stack = NativeStack {
            inside: self.innermost_named(innermost_first),
            called_from_python: self.called_from_python(innermost_first),
            ..NativeStack::default()
        };
        // The library's functions that were compiled into the user's binary, innermost first.
        let mut compiled_in = Vec::new();
        for (n, frame) in innermost_first.iter().enumerate() {
            if !self.ownership.is_own_binary(&frame.file, frame.in_executable) {
                compiled_in.clear();
                continue;
            }
            for function in self.functions(frame) {
                if !self.ownership.is_own_function(function.name.as_deref(), function.file.as_deref()) {
                    compiled_in.push(function.name.unwrap_or_default());
                    continue;
                }
                let called = match n.checked_sub(1).map(|n| &innermost_first[n]) {
                    Some(library) if compiled_in.is_empty() => self.public_name(library, frame, &function),
                    _ => outermost_call(&compiled_in),
                };
                let Function { name, file, line, .. } = function;
                let caller =
                    name.unwrap_or_else(|| format!("{}+{:#x}", file_name(&frame.file), frame.offset));
                stack.is_claimed = self.ownership.is_claimed(&frame.file);
                stack.lack = line.is_none().then(|| Lack::NoDebugInfo(file_name(&frame.file)));
                stack.position = FxBuildHasher.hash_one(&innermost_first[n..]);
                let function = if is_destructor(&called) { freeing(&called) } else { called };
                stack.site = Some(Site { function, caller: Some(caller), file, line });
                return stack;
            }
        }
        let outermost = innermost_first.iter().rfind(|frame| !is_system_library(&frame.file));
        stack.lack =
            outermost.map(|it| Lack::OnlyLibraries(file_name(&it.file), it.file.display().to_string()));
        stack
    }

    /// The name by which the user's line knows the function that it called in a shared library.
    fn public_name(&mut self, library: &NativeFrame, user: &NativeFrame, line: &Function) -> String {
        // The function that was called may have jumped on to another, and left no frame.
        if let Some(name) = self.exports.imported_callee(&user.file, user.offset) {
            return demangled(&name);
        }
        if let Some(name) = self.symbol(library) {
            return name;
        }
        // A stripped library has no names for the methods of its hidden classes, but it has their classes'.
        match (self.exports.class_of_method(&library.file, library.call()), called_method(line)) {
            (Some(class), Some(method)) => format!("{class}::{method}"),
            (Some(class), None) => format!("{class}::(virtual method)"),
            (None, _) => file_name(&library.file),
        }
    }

    fn innermost_named(&mut self, innermost_first: &[NativeFrame]) -> Option<Site> {
        let frames = innermost_first.iter().take_while(|frame| !is_python_machinery(&frame.file));
        let mut functions = frames.flat_map(|frame| self.functions(frame));
        let Function { name, file, line, .. } = functions.find(|function| function.name.is_some())?;
        Some(Site { function: String::new(), caller: name, file, line })
    }

    fn called_from_python(&mut self, innermost_first: &[NativeFrame]) -> Option<String> {
        let interpreter = innermost_first.iter().position(|frame| is_python_machinery(&frame.file))?;
        let is_extension = |frame: &NativeFrame| {
            [".cpython-", ".abi3.", ".pyd"].iter().any(|it| file_name(&frame.file).contains(it))
        };
        let outermost = innermost_first[..interpreter].iter().rfind(|frame| !is_extension(frame))?;
        self.symbol(outermost).filter(|name| !is_destructor(name))
    }

    fn open(&mut self, path: &Path) -> Option<&DebugInfo> {
        self.debug.entry(path.into()).or_insert_with(|| DebugInfo::open(path)).as_ref()
    }

    fn symbol(&mut self, frame: &NativeFrame) -> Option<String> {
        let symbol = self.open(&frame.file)?.symbol(frame.call());
        #[cfg(windows)]
        let symbol =
            symbol.or_else(|| Some(demangled(&self.exports.exported_function(&frame.file, frame.call())?)));
        symbol
    }

    /// Innermost first, and at least one.
    fn functions(&mut self, frame: &NativeFrame) -> Vec<Function> {
        let mut functions = self.open(&frame.file).map_or(Vec::new(), |file| file.functions(frame.call()));
        let mut outermost = functions.pop().unwrap_or_default();
        outermost.name = self.symbol(frame).or(outermost.name);
        functions.push(outermost);
        functions
    }
}

impl NativeFrame {
    /// An address within the call instruction. The return address may belong to the next line.
    fn call(&self) -> u64 {
        self.offset.saturating_sub(1)
    }
}

/// The last of a library's functions, or the destructor that a smart pointer or a container has run.
fn outermost_call(innermost_first: &[String]) -> String {
    let is_standard = |name: &str| ["std::", "core::", "alloc::"].iter().any(|it| name.starts_with(it));
    let Some(outermost) = innermost_first.last() else { return String::new() };
    let mut destructors = innermost_first.iter().rev().filter(|name| is_destructor(name));
    if is_standard(outermost) {
        destructors
            .clone()
            .find(|name| !is_standard(name))
            .or(destructors.next())
            .unwrap_or(outermost)
            .clone()
    } else {
        outermost.clone()
    }
}

/// The method that a line of the user's source calls.
fn called_method(at: &Function) -> Option<String> {
    let file = at.file.as_deref().filter(|file| Path::new(file).is_file())?;
    let source = std::fs::read(file).ok()?;
    let line = source.split(|&byte| byte == b'\n').nth(at.line?.checked_sub(1)? as usize)?;
    method_in(&String::from_utf8_lossy(line), at.column).map(Into::into)
}

/// Compilers put a call's column at its method's name or its parenthesis, and count from 1.
fn method_in(line: &str, column: Option<u32>) -> Option<&str> {
    let mut methods = Vec::new();
    for (parenthesis, _) in line.match_indices('(') {
        let before = line[..parenthesis].trim_end();
        let receiver = before.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        if receiver.len() < before.len() && (receiver.ends_with("->") || receiver.ends_with('.')) {
            methods.push((receiver.len()..=parenthesis + 1, &before[receiver.len()..]));
        }
    }
    match (column, &methods[..]) {
        (Some(column), _) => {
            methods.iter().find(|(columns, _)| columns.contains(&(column as usize))).map(|it| it.1)
        }
        (None, [(_, only)]) => Some(only),
        (None, _) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::method_in;

    #[test]
    fn a_method_is_named_only_if_it_is_certain() {
        let line = "flow->calc(frames.at(0), next, out);";
        assert_eq!(method_in(line, Some(7)), Some("calc"));
        assert_eq!(method_in(line, Some(11)), Some("calc"));
        assert_eq!(method_in(line, Some(21)), Some("at"));
        assert_eq!(method_in(line, None), None);
        assert_eq!(method_in("model.apply (frame);", None), Some("apply"));
    }
}
