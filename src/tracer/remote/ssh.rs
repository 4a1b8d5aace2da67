//! The user's ssh as a child process, and why it has failed.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use super::SERVE_ARGUMENT;

/// A command that ssh runs has not been through the files that put these on the path.
const PLACES: &str =
    r#"clscope "$HOME/.cargo/bin/clscope" "$HOME/.local/bin/clscope" "$HOME/bin/clscope" "$HOME/clscope""#;
const NOT_FOUND: i32 = 97;
/// As for any mistake on its command line.
const TOO_OLD: i32 = 2;
const SSH_FAILED: i32 = 255;
/// How long it is given to end by itself.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Ssh {
    child: Child,
    /// What it and the far end's shell say, in lines.
    pub remarks: Receiver<String>,
}

impl Ssh {
    /// Without `has_console` it cannot ask for a password, unless through a helper of its own.
    pub fn start(host: &str, has_console: bool) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let mut command = Command::new("ssh");
        keep_from_interrupts(&mut command, has_console);
        // The login shell may be any, so it gets one word in single quotes.
        let script = format!(
            "sh -c 'for it in {PLACES}; do command -v \"$it\" >/dev/null && exec \"$it\" {SERVE_ARGUMENT}; done; \
             exit {NOT_FOUND}'"
        );
        command.args(["-T", "--", host, &script]);
        log::debug!("running {command:?}");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = pipes.expect("all three are piped");
        let (sender, remarks) = channel();
        thread::spawn(move || {
            for line in BufReader::new(errors).split(b'\n').map_while(Result::ok) {
                sender.send(String::from_utf8_lossy(&line).trim_end().into()).ok();
            }
        });
        Ok((Self { child, remarks }, input, output))
    }

    /// Its exit status, if it ends by itself within a moment. Otherwise it is ended.
    pub fn finish(&mut self) -> Option<i32> {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            if let Some(status) = self.child.try_wait().ok()? {
                return status.code();
            }
            thread::sleep(Duration::from_millis(10));
        }
        self.end();
        None
    }

    pub fn end(&mut self) {
        // After SIGTERM it puts the terminal back as it was before it asked for a password.
        #[cfg(unix)]
        // SAFETY: `kill` touches no memory, and the id is still our child's because it has not been reaped.
        unsafe {
            libc::kill(self.child.id() as i32, libc::SIGTERM)
        };
        #[cfg(not(unix))]
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Why clscope never answered, given ssh's exit status and the last that it said.
pub fn explain(host: &str, status: Option<i32>, last_remark: &str) -> String {
    match status {
        Some(NOT_FOUND) => {
            "clscope is not installed there. Put it on the path, or in ~/.cargo/bin, ~/.local/bin or ~/bin"
                .into()
        }
        Some(TOO_OLD) => "its clscope is too old for --on: install this version there".into(),
        Some(SSH_FAILED) => {
            format!("{}. Check that `ssh {host} true` works", last_remark.trim_end_matches('.'))
        }
        _ => format!("clscope did not start there. {last_remark} Check that it was built for that machine"),
    }
}

/// The connection must outlast a Ctrl-C, to bring the end of the trace. A group of its own would cost ssh the terminal,
/// on which it asks for passwords.
#[cfg(unix)]
fn keep_from_interrupts(command: &mut Command, _has_console: bool) {
    // SAFETY: these calls may be made between `fork` and `exec`, and `set` is valid once it has been emptied.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            let mut set = std::mem::zeroed();
            libc::sigemptyset(&mut set);
            libc::sigaddset(&mut set, libc::SIGINT);
            libc::sigprocmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
            Ok(())
        });
    }
}

/// The connection must outlast a Ctrl-C, to bring the end of the trace.
#[cfg(windows)]
fn keep_from_interrupts(command: &mut Command, has_console: bool) {
    use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;
    if has_console {
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    } else {
        // It would wait for a password in a console that nobody sees.
        crate::console::hide(command.args(["-o", "BatchMode=yes"]));
    }
}
