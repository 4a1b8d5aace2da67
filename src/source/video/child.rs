//! Runs ffmpeg or ffprobe on one file, and never leaves it behind.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::{self, JoinHandle};

use crate::source::error::FileProblem;

pub struct Ffmpeg {
    /// Closed before the child is waited for, which would otherwise block on a full pipe.
    pub output: BufReader<ChildStdout>,
    child: Reaped,
    log: JoinHandle<Option<String>>,
}

pub struct Outcome {
    pub succeeded: bool,
    /// The first thing that went wrong.
    pub complaint: Option<String>,
}

struct Reaped(Child);

impl Ffmpeg {
    pub fn start(program: &'static str, path: &Path, options: &[&str]) -> Result<Self, FileProblem> {
        // With this prefix no name is read as an option or a URL, and the list keeps playlists off the
        // network.
        let mut input = OsString::from("file:");
        input.push(path);
        let mut command = Command::new(program);
        command.args(["-v", "level+warning", "-protocol_whitelist", "file", "-i"]).arg(&input).args(options);
        command.env("AV_LOG_FORCE_NOCOLOR", "1").env_remove("FFREPORT");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        crate::console::hide(&mut command);
        let failed = |cause| FileProblem::NoFfmpeg { program, cause };
        let mut child = Reaped(command.spawn().map_err(failed)?);
        let (stdout, stderr) = child.0.stdout.take().zip(child.0.stderr.take()).expect("both are piped");
        let subject = format!("{}: ", input.to_string_lossy());
        let log = thread::Builder::new().spawn(move || first_complaint(stderr, &subject)).map_err(failed)?;
        Ok(Self { output: BufReader::new(stdout), child, log })
    }

    pub fn finish(self) -> Outcome {
        let Self { output, mut child, log } = self;
        drop(output);
        let failure = match child.0.wait() {
            Ok(status) => (!status.success()).then(|| format!("ffmpeg ended with {status}")),
            Err(error) => Some(error.to_string()),
        };
        Outcome { succeeded: failure.is_none(), complaint: log.join().ok().flatten().or(failure) }
    }
}

impl Drop for Reaped {
    fn drop(&mut self) {
        // Both fail only if the child has gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Reads the log to its end, so that the child never blocks on it.
fn first_complaint(log: impl Read, subject: &str) -> Option<String> {
    let mut first = None;
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        first = first.or_else(|| {
            let line = String::from_utf8_lossy(&line);
            let after = |level| line.split_once(level).map(|(_, message)| message);
            let corruption = after("[warning] ").filter(|message| message.contains("corrupt"));
            let message = after("[error] ").or(after("[fatal] ")).or(corruption)?;
            Some(message.trim_start_matches(subject).trim().trim_end_matches('.').to_owned())
        });
    }
    first
}
