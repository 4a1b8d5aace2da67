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
    log: JoinHandle<Outcome>,
}

#[derive(Default)]
pub struct Outcome {
    pub succeeded: bool,
    /// The first thing that went wrong.
    pub complaint: Option<String>,
    pub size_changed: bool,
}

struct Reaped(Child);

impl Ffmpeg {
    pub fn start(program: &'static str, path: &Path, options: &[&str]) -> Result<Self, FileProblem> {
        // With this prefix no name is read as an option or a URL, and the list keeps playlists off the
        // network.
        let mut input = OsString::from("file:");
        input.push(path);
        let mut command = Command::new(program);
        command
            .args(["-hide_banner", "-v", "level+info", "-protocol_whitelist", "file", "-i"])
            .arg(&input)
            .args(options);
        command.env("AV_LOG_FORCE_NOCOLOR", "1").env_remove("FFREPORT");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        crate::console::hide(&mut command);
        let failed = |cause| FileProblem::NoFfmpeg { program, cause };
        let mut child = Reaped(command.spawn().map_err(failed)?);
        let (stdout, stderr) = child.0.stdout.take().zip(child.0.stderr.take()).expect("both are piped");
        let subject = format!("{}: ", input.to_string_lossy());
        let log = thread::Builder::new().spawn(move || read_log(stderr, &subject)).map_err(failed)?;
        Ok(Self { output: BufReader::new(stdout), child, log })
    }

    pub fn finish(self) -> Outcome {
        let Self { output, mut child, log } = self;
        drop(output);
        let failure = match child.0.wait() {
            Ok(status) => (!status.success()).then(|| format!("ffmpeg ended with {status}")),
            Err(error) => Some(error.to_string()),
        };
        let logged = log.join().unwrap_or_default();
        Outcome { succeeded: failure.is_none(), complaint: logged.complaint.or(failure), ..logged }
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
fn read_log(log: impl Read, subject: &str) -> Outcome {
    let mut outcome = Outcome::default();
    for line in BufReader::new(log).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        // ffmpeg 7 and later say so. Earlier ones only show it, by counting the frames from 0 again.
        if line.contains("because video parameters changed") || line.contains("increasing dts to muxer") {
            outcome.size_changed = true;
        } else if outcome.complaint.is_none() {
            outcome.complaint = complaint_in(&line)
                .map(|it| it.trim_start_matches(subject).trim().trim_end_matches('.').into());
        }
    }
    outcome
}

fn complaint_in(line: &str) -> Option<&str> {
    let after = |level| line.split_once(level).map(|(_, message)| message);
    // The file's own tags are printed too, and may hold anything.
    if after("[info] ").is_some() {
        return None;
    }
    let corruption = after("[warning] ").filter(|message| message.contains("corrupt"));
    after("[error] ").or(after("[fatal] ")).or(corruption)
}
