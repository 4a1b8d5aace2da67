//! Whose code a file holds, and what a library's function is called.
//!
//! Every cost is charged to the innermost line that is the user's own, so all that looks at a stack must agree
//! on which lines those are. This file uses only `std`, so that the tracer's library can share it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

const PACKAGE_FOLDERS: [&str; 2] = ["site-packages", "dist-packages"];
/// The names that prompts and notebooks give to what the user types.
const TYPED_BY_USER: [&str; 4] = ["<stdin", "<console", "<python-input-", "<ipython-input-"];

/// Shared libraries under these folders, or with these names, are not the user's own.
const LIBRARY_FOLDERS: [&str; 6] = ["/usr/", "/lib/", "/lib64/", "/opt/", "/nix/store/", "/snap/"];
/// On Windows these are folders at the top of a drive.
const WINDOWS_LIBRARY_FOLDERS: [&str; 4] = ["Windows", "Program Files", "Program Files (x86)", "ProgramData"];
/// Each may have `lib` before it.
const LIBRARY_NAMES: [&str; 15] = [
    "opencv",
    "OpenCL",
    "clscope",
    "gcc_s",
    "tbb",
    "gomp",
    "vcomp",
    "avcodec",
    "avfilter",
    "avutil",
    "avformat",
    "avdevice",
    "Halide",
    "OpenCvSharp",
    "cvextern",
];
/// The C and C++ runtimes, and what starts a thread.
const SYSTEM_NAMES: [&str; 12] = [
    "libc.so",
    "libpthread",
    "libstdc++",
    "ld-",
    "ntdll.",
    "kernel32.",
    "kernelbase.",
    "ucrtbase",
    "msvcr",
    "msvcp",
    "vcruntime",
    "libwinpthread",
];
const DOTNET_RUNTIMES: [&str; 4] = ["coreclr.dll", "clr.dll", "libcoreclr.so", "mono-2.0-bdwgc.dll"];
/// Nor is code in these namespaces, though it is often compiled into the user's executable.
const LIBRARY_NAMESPACES: [&str; 10] =
    ["cv", "cl", "std", "boost", "core", "alloc", "ocl", "ocl_core", "opencl3", "cl3"];
/// The interpreter, and what it calls foreign functions through.
const PYTHON_MACHINERY: [&str; 6] = ["python", "libpython", "_ctypes.", "_cffi_backend.", "libffi", "ffi-"];

/// Whose a Python file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    User,
    /// An installed package's.
    Package,
    /// The standard library's.
    Standard,
    /// It was compiled from a string, and has a made-up name such as `<string>`.
    Generated,
}

#[derive(Clone, Debug, Default)]
pub struct Ownership {
    /// Files and folders that are the user's own wherever they lie.
    own: Vec<PathBuf>,
}

impl Ownership {
    pub fn new(own: &[PathBuf]) -> Self {
        // A program may know a file by the name that was given, or by the one that links lead to.
        let mut spellings = Vec::new();
        for path in own {
            spellings.extend(std::path::absolute(path));
            spellings.extend(path.canonicalize());
        }
        Self { own: spellings }
    }

    /// Whether it is one of the paths that were given, or lies in one.
    pub fn is_claimed(&self, file: &Path) -> bool {
        let is_within = |file: &Path| self.own.iter().any(|own| file.starts_with(own));
        !self.own.is_empty() && (is_within(file) || file.canonicalize().is_ok_and(|real| is_within(&real)))
    }

    /// `file` is a code object's `co_filename`. This may look at the disk, so keep the answer.
    pub fn of_python(&self, file: &str) -> Owner {
        if file.starts_with("<frozen ") {
            Owner::Standard
        } else if TYPED_BY_USER.iter().any(|name| file.starts_with(name)) {
            Owner::User
        } else if file.starts_with('<') || is_made_up(file) {
            Owner::Generated
        } else if self.is_claimed(file.as_ref()) {
            Owner::User
        } else if installed_package(file).is_some() {
            Owner::Package
        } else if standard_module(file).is_some() || is_installed_command(file.as_ref()) {
            Owner::Standard
        } else {
            Owner::User
        }
    }

    /// Whether an executable or a shared library can hold the user's own functions.
    pub fn is_own_binary(&self, file: &Path, is_executable: bool) -> bool {
        if self.is_claimed(file) {
            return true;
        }
        if is_python_machinery(file) {
            return false;
        }
        let (name, text) = (file_name(file), file.to_string_lossy());
        let is_library = LIBRARY_FOLDERS.iter().any(|folder| file.starts_with(folder))
            || is_installed_on_windows(&text)
            || is_system_library(file)
            || LIBRARY_NAMES.iter().any(|start| name.trim_start_matches("lib").starts_with(start))
            || installed_package(&text).is_some()
            || standard_module(&text).is_some()
            || is_in_conda_environment(file);
        is_executable || !is_library
    }

    /// Whether a function in one of the user's binaries is their own too, and not a library's that was compiled
    /// in. `name` is demangled, and `source` is its file.
    pub fn is_own_function(&self, name: Option<&str>, source: Option<&str>) -> bool {
        if source.is_some_and(|source| self.is_claimed(source.as_ref())) {
            return true;
        }
        let namespace = name.and_then(|name| name.split_once("::")).map(|(first, _)| first);
        let is_installed = |source: &str| {
            source.starts_with("/usr/include/")
                || source.starts_with("/usr/local/include/")
                || is_installed_on_windows(source)
                || ["/.cargo/registry/", "/vcpkg/installed/", "/vcpkg_installed/"]
                    .iter()
                    .any(|folder| source.replace('\\', "/").contains(folder))
        };
        !namespace.is_some_and(|it| LIBRARY_NAMESPACES.contains(&it)) && !source.is_some_and(is_installed)
    }
}

/// Which frame of a Python stack has the user's line. The innermost comes first.
///
/// Generated code is mostly a library's wrapper, so the line that called it is preferred. But with `python -c`
/// the program itself is such code, at the bottom of the stack.
pub fn users_frame(owners: &[Owner]) -> Option<usize> {
    if let Some(innermost) = owners.iter().position(|&owner| owner == Owner::User) {
        return Some(innermost);
    }
    let generated = owners.iter().rev().take_while(|&&owner| owner == Owner::Generated).count();
    (generated > 0).then(|| owners.len() - generated)
}

/// A Python function of a library as its users know it, such as `gputools.gaussian_filter`. Packages mostly
/// offer their functions at the top, so the modules in between are left out.
pub fn python_function(file: &str, qualified_name: &str) -> String {
    let name = qualified_name.rsplit("<locals>.").next().unwrap_or(qualified_name);
    match (installed_package(file).or_else(|| standard_module(file)), name) {
        (Some(package), "<module>") => format!("import {package}"),
        (Some(package), _) => format!("{package}.{}", name.strip_suffix(".__init__").unwrap_or(name)),
        (None, _) => name.into(),
    }
}

/// Template engines name their code such as `memory:0x7f12`. Python makes a script's name absolute.
fn is_made_up(file: &str) -> bool {
    !file.contains(['/', '\\', '.'])
}

/// The top package that a file was installed with.
pub fn installed_package(file: &str) -> Option<&str> {
    package_path(file)?.rsplit(['/', '\\']).next()?.split('.').next()
}

/// The folder of that package, or its one file.
pub fn package_path(file: &str) -> Option<&str> {
    let mut paths = Vec::from_iter(file.match_indices(['/', '\\']).map(|(end, _)| &file[..end]));
    paths.push(file);
    let holds_packages =
        |path: &str| PACKAGE_FOLDERS.iter().any(|it| path.rsplit(['/', '\\']).next() == Some(it));
    if let Some(folder) = paths.iter().position(|path| holds_packages(path)) {
        return paths[folder + 1..].iter().copied().find(|path| !path.ends_with(".egg"));
    }
    // `pip install --target` puts packages anywhere, even beside the user's own.
    if standard_module(file).is_some() || !Path::new(file).with_file_name("__init__.py").exists() {
        return None;
    }
    paths.into_iter().rfind(|path| is_recorded(path.as_ref()) == Some(true))
}

/// Whether an installer's record beside it lists it.
fn is_recorded(package: &Path) -> Option<bool> {
    static BY_FOLDER: Mutex<BTreeMap<PathBuf, BTreeSet<String>>> = Mutex::new(BTreeMap::new());
    let (folder, mut by_folder) = (package.parent()?, BY_FOLDER.lock().ok()?);
    let names = by_folder.entry(folder.into()).or_insert_with(|| recorded_packages(folder));
    Some(names.contains(&file_name(package)))
}

fn recorded_packages(folder: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.path().extension().is_some_and(|it| it == "dist-info") {
            let record = std::fs::read_to_string(entry.path().join("RECORD")).unwrap_or_default();
            names.extend(record.lines().filter_map(|line| Some(line.split_once('/')?.0.to_owned())));
        }
    }
    names
}

/// The module of the standard library that a file belongs to. That lies in a folder such as `lib/python3.12`.
fn standard_module(file: &str) -> Option<&str> {
    if let Some(frozen) = file.strip_prefix("<frozen ") {
        return frozen.split(['.', '>']).next();
    }
    let parts: Vec<_> = file.split(['/', '\\']).collect();
    let is_home = |lib: &str, python: &str| {
        let version = python.strip_prefix("python3").unwrap_or_default().trim_start_matches('.');
        matches!(lib, "lib" | "lib64") && version.starts_with(|c: char| c.is_ascii_digit())
    };
    if let Some(three) = parts.windows(3).find(|three| is_home(three[0], three[1])) {
        return three[2].split('.').next();
    }
    // On Windows nothing in the path tells it from a folder of the user's that is called the same.
    let (home, module) = file.rsplit_once("\\Lib\\").or_else(|| file.rsplit_once("\\lib\\"))?;
    Path::new(home).join("Lib/os.py").exists().then(|| module.split(['\\', '.']).next())?
}

fn is_installed_on_windows(file: &str) -> bool {
    let top = file.split_once(":\\").and_then(|(_, rest)| rest.split('\\').next());
    top.is_some_and(|top| WINDOWS_LIBRARY_FOLDERS.iter().any(|folder| folder.eq_ignore_ascii_case(top)))
}

pub fn is_system_library(file: &Path) -> bool {
    let name = file_name(file).to_lowercase();
    SYSTEM_NAMES.iter().any(|start| name.starts_with(start))
}

pub fn is_dotnet_runtime(file: &Path) -> bool {
    DOTNET_RUNTIMES.contains(&&*file_name(file).to_lowercase())
}

/// Whether it is one of the scripts that installers put beside the interpreter, to start a package.
fn is_installed_command(file: &Path) -> bool {
    // On Windows they are archives with a launcher in front.
    if file.ends_with("__main__.py") && file.parent().and_then(Path::extension).is_some_and(|it| it == "exe")
    {
        return true;
    }
    let folder = file.parent().filter(|folder| folder.ends_with("bin"));
    file.extension().is_none() && folder.is_some_and(|folder| folder.join("python3").exists())
}

fn is_in_conda_environment(library: &Path) -> bool {
    let has_records = |folder: &Path| {
        (folder.ends_with("lib") && folder.join("../conda-meta").exists())
            || (folder.ends_with("Library/bin") && folder.join("../../conda-meta").exists())
    };
    library.parent().is_some_and(has_records)
}

/// Whether a binary is the Python interpreter, or ctypes or cffi.
pub fn is_python_machinery(file: &Path) -> bool {
    let name = file_name(file);
    let rest = PYTHON_MACHINERY.iter().find_map(|start| name.strip_prefix(start));
    // `python3.12` is, and `python_host` is not.
    rest.is_some_and(|rest| !name.starts_with("python") || !rest.starts_with(['_', '-']))
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_files_have_their_owners() {
        let ownership = Ownership::new(&["/env/lib/python3.12/site-packages/mine".into()]);
        for (file, owner) in [
            ("/home/me/app.py", Owner::User),
            ("/home/me/python3/lib/app.py", Owner::User),
            ("<stdin>", Owner::User),
            ("app.py", Owner::User),
            ("memory:0x7fdb18cb7b50", Owner::Generated),
            ("/env/lib/python3.12/site-packages/mine/a.py", Owner::User),
            ("/env/lib/python3.12/site-packages/mine2/a.py", Owner::Package),
            ("/usr/lib/python3/dist-packages/six.py", Owner::Package),
            ("/usr/lib/python3.11/concurrent/futures/thread.py", Owner::Standard),
            ("<frozen importlib._bootstrap>", Owner::Standard),
            ("<pyopencl invoker for 'add'>", Owner::Generated),
        ] {
            assert_eq!(ownership.of_python(file), owner, "{file}");
        }
    }

    #[test]
    fn a_package_is_installed_wherever_a_record_lists_it() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, text).unwrap();
            path.display().to_string()
        };
        write("tool-1.0.dist-info/RECORD", "tool/inner/__init__.py,,\n");
        let files = ["tool/inner/__init__.py", "mine/__init__.py", "app.py"].map(|name| write(name, ""));
        let owners = files.each_ref().map(|file| Ownership::default().of_python(file));
        assert_eq!(owners, [Owner::Package, Owner::User, Owner::User]);
        assert_eq!(python_function(&files[0], "run"), "tool.run");
    }

    #[test]
    fn generated_code_is_the_users_only_if_it_is_the_program() {
        use Owner::*;
        assert_eq!(users_frame(&[Generated, Package, User, Package, User]), Some(2));
        assert_eq!(users_frame(&[Generated, Package, Generated, Generated]), Some(2));
        assert_eq!(users_frame(&[Generated, Package, Standard]), None);
    }

    #[test]
    fn functions_are_named_by_their_top_package() {
        let file = "/env/lib/python3.12/site-packages/gputools/convolve/filters.py";
        assert_eq!(python_function(file, "gaussian_filter"), "gputools.gaussian_filter");
        assert_eq!(python_function(file, "OCLArray.__init__"), "gputools.OCLArray");
        assert_eq!(python_function(file, "<module>"), "import gputools");
        assert_eq!(python_function("/usr/lib/python3.9/json/decoder.py", "decode"), "json.decode");
    }

    #[test]
    fn binaries_and_what_is_compiled_into_them_have_their_owners() {
        let ownership = Ownership::new(&["/opt/mine".into()]);
        for (file, is_executable, is_own) in [
            ("/usr/bin/ffmpeg", true, true),
            ("/home/me/python_host", true, true),
            ("/home/me/libfilters.so", false, true),
            ("/opt/mine/libfilters.so", false, true),
            ("/opt/other/libfilters.so", false, false),
            ("/home/me/env/bin/python3.12", true, false),
            ("/home/me/env/lib/python3.12/site-packages/halide/halide_.so", false, false),
        ] {
            assert_eq!(ownership.is_own_binary(file.as_ref(), is_executable), is_own, "{file}");
        }
        assert!(!ownership.is_own_binary(r"C:\WINDOWS\System32\nvopencl64.dll".as_ref(), false));
        assert!(!ownership.is_own_binary("D:/app/opencv_world4110.dll".as_ref(), false));
        assert!(!ownership.is_own_function(Some("run"), Some(r"C:\Program Files (x86)\Kit\cl.hpp")));
        assert!(ownership.is_own_function(Some("app::step"), Some("/home/me/app.cpp")));
        assert!(!ownership.is_own_function(Some("cl::Buffer::Buffer"), None));
        assert!(!ownership.is_own_function(Some("run"), Some("/usr/include/viennacl/ocl/enqueue.hpp")));
    }
}
