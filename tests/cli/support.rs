//! Runs the real binary in a scratch folder, and reads what it writes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub const CLSCOPE: &str = env!("CARGO_BIN_EXE_clscope");
/// Selects PoCL, whatever other drivers the machine has.
pub const POCL: &str = "portable";

/// The interpreter that has the packages of `tests/requirements.txt`.
pub fn python() -> PathBuf {
    std::env::var_os("CLSCOPE_TEST_PYTHON")
        .expect("run the tests with scripts/test, which sets up Python")
        .into()
}

/// A folder for one test. Commands run in it, so files can be named without a path.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// clscope's own folders are inside this one. PoCL's cache is shared by all tests, to save compiling.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("POCL_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("pocl"));
        for (variable, folder) in [
            ("XDG_CACHE_HOME", ".cache"),
            ("LOCALAPPDATA", ".cache"),
            ("XDG_CONFIG_HOME", ".config"),
            ("XDG_DATA_HOME", ".data"),
        ] {
            command.env(variable, self.path(folder));
        }
        command
    }

    /// `clscope` with these arguments, split at white space. Add others to the command.
    pub fn clscope(&self, arguments: &str) -> Command {
        let mut command = self.command(CLSCOPE);
        command.args(arguments.split_whitespace());
        command
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn csv(&self, name: &str) -> Vec<Row> {
        rows(&self.read(name))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }
}

pub trait Expect {
    /// Runs the command, and checks its exit status.
    fn exits(&mut self, status: i32) -> Output;

    /// Returns the standard output of a command that must succeed.
    fn succeeds(&mut self) -> String {
        String::from_utf8_lossy(&self.exits(0).stdout).into()
    }

    /// Checks for exit status 2 and a message with each of these parts.
    #[track_caller]
    fn fails_with(&mut self, parts: &[&str]) {
        let message = String::from_utf8_lossy(&self.exits(2).stderr).into_owned();
        assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in:\n{message}");
    }
}

impl Expect for Command {
    #[track_caller]
    fn exits(&mut self, status: i32) -> Output {
        let output = self.output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(status),
            "{self:?}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
    }
}

/// A CSV row by column name.
#[derive(Debug, PartialEq)]
pub struct Row(HashMap<String, String>);

impl Row {
    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    /// An empty cell is zero.
    pub fn number(&self, column: &str) -> f64 {
        Some(self.text(column)).filter(|text| !text.is_empty()).map_or(0.0, |text| text.parse().unwrap())
    }
}

pub fn rows(csv: &[u8]) -> Vec<Row> {
    csv::Reader::from_reader(csv).deserialize().map(|row| Row(row.unwrap())).collect()
}

/// Checks that the frames follow each other without a gap, and that each one's shares add up to its wall
/// time.
#[track_caller]
pub fn assert_accounted(frames: &[Row]) {
    let shares = [
        "compile", "objects", "upload", "kernel", "download", "sync", "api", "idle", "source", "host",
        "unknown",
    ];
    let mut start = 0.0;
    for frame in frames {
        let sum: f64 = shares.iter().map(|share| frame.number(&format!("{share}_ms"))).sum();
        assert!(
            (sum - frame.number("wall_ms")).abs() < 1e-6 && (frame.number("start_ms") - start).abs() < 1e-6,
            "{frame:?}"
        );
        start = frame.number("start_ms") + frame.number("wall_ms");
    }
}

/// Waits for another process to do something. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !done() {
        assert!(Instant::now() < deadline, "gave up waiting");
        std::thread::sleep(Duration::from_millis(20));
    }
}
