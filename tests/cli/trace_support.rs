//! Builds and traces the programs in `tests/programs`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Expect, Scratch, assert_accounted, python};

pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name)
}

/// The folder of NVIDIA's loader, which has no layers. It is published only for x86-64.
pub fn loader_without_layers() -> Option<PathBuf> {
    let find =
        "import glob, site; print(*glob.glob(site.getsitepackages()[0] + '/nvidia/*/lib/libOpenCL.so.1'))";
    let file = || Command::new(python()).args(["-c", find]).succeeds();
    cfg!(target_arch = "x86_64").then(|| Path::new(file().trim()).parent().unwrap().into())
}

/// The number of the line of a program that ends with this comment.
pub fn line_of(name: &str, comment: &str) -> u64 {
    let text = std::fs::read_to_string(program(name)).unwrap();
    text.lines().position(|line| line.ends_with(&format!(" {comment}"))).unwrap() as u64 + 1
}

/// The report's row for a function at a line.
#[track_caller]
pub fn site<'a>(report: &'a Value, function: &str, line: u64) -> &'a Value {
    let sites = report["sites"].as_array().unwrap();
    let found = sites.iter().find(|site| site["function"] == function && site["line"] == line);
    found.unwrap_or_else(|| panic!("no {function} at line {line} in {sites:#?}"))
}

pub fn finding<'a>(report: &'a Value, rule: &str) -> Option<&'a Value> {
    report["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] == rule)
}

/// The first finding that is about the program: tests keep each other from the cores.
pub fn first_finding(report: &Value) -> &Value {
    report["findings"].as_array().unwrap().iter().find(|finding| finding["rule"] != "machine-busy").unwrap()
}

/// Whether a field of a report or a finding holds this text.
pub fn says(value: &Value, field: &str, text: &str) -> bool {
    value[field].as_str().unwrap().contains(text)
}

/// Frames, builds, kernel objects, launches and buffers.
pub fn counts(report: &Value) -> [u64; 5] {
    let [builds, kernels, launches, buffers] =
        ["builds", "kernels_created", "launches", "buffers_created"].map(|name| &report["totals"][name]);
    [&report["frames"], builds, kernels, launches, buffers].map(|count| count.as_u64().unwrap())
}

impl Scratch {
    /// Compiles a program of `tests/programs` into this folder.
    pub fn compile(&self, source: &str, output: &str, options: &str) {
        let mut compiler = self.command(if source.ends_with(".cpp") { "c++" } else { "cc" });
        compiler
            .arg(program(source))
            .args(["-g", "-O2", "-o", output])
            .args(options.split_whitespace())
            .succeeds();
    }

    /// A scratch folder that holds `frames.c`, compiled.
    pub fn with_frames() -> Self {
        let scratch = Self::new();
        scratch.compile("frames.c", "frames", "-lOpenCL -pthread");
        scratch
    }

    /// A scratch folder that holds `loops.c`, compiled.
    pub fn with_loops() -> Self {
        let scratch = Self::new();
        scratch.compile("loops.c", "loops", "-lOpenCL -pthread");
        scratch
    }

    /// A scratch folder that holds `wasteful.c`, compiled.
    pub fn with_wasteful() -> Self {
        let scratch = Self::new();
        scratch.compile("wasteful.c", "wasteful", "-lOpenCL");
        scratch
    }

    /// A scratch folder that holds `odd.c`, compiled.
    pub fn with_odd() -> Self {
        let scratch = Self::new();
        scratch.compile("odd.c", "odd", "-lOpenCL -pthread");
        scratch
    }

    /// `clscope trace`, with the outputs that [`Scratch::traced`] reads, and libraries pointed at PoCL.
    pub fn trace(&self, options: &str, command: &[&dyn AsRef<OsStr>]) -> Command {
        let mut trace =
            self.clscope(&format!("trace {options} --json r.json --csv f.csv --events-csv e.csv --"));
        trace.args(command).envs(LIBRARY_SETTINGS);
        trace
    }

    /// The report of the last trace, which must be whole and add up.
    #[track_caller]
    pub fn traced(&self) -> Value {
        let report = self.json("r.json");
        assert_accounted(&self.csv("f.csv"));
        assert_eq!((&report["lost_records"], &report["cut_off"]), (&0.into(), &false.into()));
        report
    }

    /// How often the last trace recorded a call.
    pub fn calls_of(&self, name: &str) -> usize {
        self.csv("e.csv").iter().filter(|row| row.text("call") == name).count()
    }
}

pub const ALL_FIVE: &str = "--fix builds --fix contexts --fix kernels --fix buffers --fix waits";

pub const LIBRARY_SETTINGS: [(&str, &str); 4] = [
    ("OPENCV_OPENCL_DEVICE", "Portable:CPU:"),
    ("OPENCV_OPENCL_CACHE_ENABLE", "0"),
    ("PYOPENCL_CTX", "portable"),
    ("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/"),
];
