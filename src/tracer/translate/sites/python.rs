//! Turns a Python stack into a site.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Origin;
use super::lacks::Lack;
use super::native::NativeStack;
use crate::record::Site;
use crate::tracer::ownership::{Owner, installed_package, package_path, python_function};

pub struct PythonFrame {
    pub owner: Owner,
    pub line: u32,
    pub instruction: i32,
    pub file: String,
    pub name: String,
    /// The module that its function claims to be from, or empty.
    pub module: String,
}

pub struct PythonStack<'a> {
    /// Innermost first. If it has the user's line, that is the last.
    pub frames: Vec<PythonFrame>,
    pub has_users_line: bool,
    /// The functions of extension modules that the user's frame and the innermost frame have called, or empty.
    pub direct_hook: String,
    pub inner_hook: String,
    /// What lies beneath the innermost frame, if that has called no hook.
    pub native: Option<&'a NativeStack>,
}

impl PythonFrame {
    fn function(&self) -> String {
        let by_file = python_function(&self.file, &self.name);
        match self.module.split('.').next() {
            // A wrapper claims the name and the module of the function that it wraps.
            Some(package) if !package.is_empty() && !package.starts_with('_') && self.name != "<module>" => {
                let name = self.name.rsplit("<locals>.").next().unwrap_or_default();
                format!("{package}.{}", name.strip_suffix(".__init__").unwrap_or(name))
            }
            _ => by_file,
        }
    }

    fn site(&self, function: String, caller: String) -> Site {
        let (file, line) = (Some(self.file.clone()), (self.line > 0).then_some(self.line));
        Site { function, caller: Some(caller), file, line }
    }

    /// Whether its name says nothing, because it is a decorator's and not that of the decorated function.
    fn is_nameless_wrapper(&self) -> bool {
        let name = self.name.rsplit('.').next().unwrap_or_default();
        // Before 3.11, names do not show that a function is defined within another.
        self.name.contains("<locals>") || matches!(name, "wrapper" | "wrapped" | "inner" | "<lambda>")
    }

    fn is_destructor(&self) -> bool {
        self.name.ends_with("__del__") || (self.owner == Owner::Standard && self.file.ends_with("weakref.py"))
    }
}

impl PythonStack<'_> {
    pub fn origin(&self) -> Origin {
        if let Some(native) = self.native.filter(|native| native.is_claimed) {
            return native.origin();
        }
        let mut origin = Origin { is_python: true, ..Origin::default() };
        match self.frames.split_last() {
            Some((user, library)) if self.has_users_line => {
                origin.site = Some(user.site(self.called_function(library), user.name.clone()));
                origin.position = FxBuildHasher.hash_one(user.instruction);
                origin.inside = self.inside(library);
            }
            _ => {
                let outermost = self.frames.iter().rfind(|frame| frame.owner == Owner::Package);
                origin.lack = outermost.and_then(|frame| only_packages(&frame.file));
                origin.site = self.without_line();
            }
        }
        origin
    }

    /// What the user's line has called. Empty if the OpenCL function is all that is known.
    fn called_function(&self, library: &[PythonFrame]) -> String {
        if !self.direct_hook.is_empty() {
            return self.direct_hook.clone();
        }
        if let Some(destructor) = library.last().filter(|frame| frame.is_destructor()) {
            let class =
                destructor.function().strip_suffix(".__del__").map(|class| format!("{class} (freed)"));
            return class.unwrap_or_default();
        }
        let of_packages = || library.iter().rev().filter(|frame| frame.owner == Owner::Package);
        if let Some(frame) = of_packages().find(|frame| !frame.is_nameless_wrapper()) {
            return frame.function();
        }
        match (self.native_function(), of_packages().next()) {
            (native, Some(wrapper)) if native.is_empty() => wrapper.function(),
            (native, _) => native,
        }
    }

    /// What the innermost frame has called.
    fn native_function(&self) -> String {
        match self.native {
            Some(native) => native.called_from_python.clone().unwrap_or_default(),
            None => self.inner_hook.clone(),
        }
    }

    fn inside(&self, library: &[PythonFrame]) -> Option<Site> {
        match library.iter().find(|frame| frame.owner == Owner::Package) {
            Some(frame) => Some(frame.site(self.native_function(), frame.function())),
            None => self.native?.inside.clone(),
        }
    }

    /// For a stack of nothing but installed code: the innermost function, and what it has called.
    fn without_line(&self) -> Option<Site> {
        let frame = self.frames.iter().find(|frame| frame.owner == Owner::Package)?;
        Some(Site { function: self.native_function(), caller: Some(frame.function()), ..Site::default() })
    }
}

fn only_packages(file: &str) -> Option<Lack> {
    Some(Lack::OnlyLibraries(installed_package(file)?.into(), package_path(file)?.into()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tracer::ownership::Ownership;

    /// Each frame is a file, a name and a module, innermost first.
    fn origin(frames: &[[&str; 3]]) -> Origin {
        let frame = |&[file, name, module]: &[&str; 3]| {
            let file = file.replace('~', "/env/lib/python3.12/site-packages");
            let owner = Ownership::default().of_python(&file);
            PythonFrame { owner, line: 7, instruction: 0, file, name: name.into(), module: module.into() }
        };
        let frames: Vec<_> = frames.iter().map(frame).collect();
        let has_users_line = frames.last().is_some_and(|frame| frame.owner == Owner::User);
        let (direct_hook, inner_hook) = (String::new(), "pyopencl.Buffer".into());
        PythonStack { frames, has_users_line, direct_hook, inner_hook, native: None }.origin()
    }

    #[test]
    fn the_function_is_what_the_line_called() {
        let (user, push) = (["/app.py", "main", "__main__"], ["~/lib/memory.py", "push", "lib.memory"]);
        for (called, function) in [
            (["~/lib/filters.py", "blur", "lib.filters"], "lib.blur"),
            (["~/decorators/timing.py", "blur", "lib.filters"], "lib.blur"),
            (["~/lib/array.py", "Array.__init__", ""], "lib.Array"),
            (["~/lib/tools.py", "checked.<locals>.wrapper", "lib.tools"], "lib.push"),
            (["~/lib/__init__.py", "<module>", "lib"], "import lib"),
            (["~/lib/array.py", "Array.__del__", "lib.array"], "lib.Array (freed)"),
        ] {
            let origin = origin(&[push, called, user]);
            assert_eq!(origin.site.unwrap().to_string(), format!("{function} (/app.py:7)"));
            assert_eq!(origin.inside.unwrap().caller.as_deref(), Some("lib.push"));
        }
    }

    #[test]
    fn installed_code_alone_has_no_line() {
        let origin =
            origin(&[["~/lib/memory.py", "push", "lib.memory"], ["~/app/main.py", "main", "app.main"]]);
        assert_eq!(origin.site.unwrap().to_string(), "pyopencl.Buffer (lib.push)");
        let path = "/env/lib/python3.12/site-packages/app".into();
        assert_eq!(origin.lack, Some(Lack::OnlyLibraries("app".into(), path)));
    }
}
