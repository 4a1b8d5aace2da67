//! Tracing through ssh, against a real sshd on loopback.

use std::ffi::OsStr;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};

use crate::support::{CLSCOPE, Expect, Scratch, python, wait_until};
use crate::trace_support::{counts, line_of, site};

/// Its home folder is `home` in the scratch folder, and `ssh board` reaches it.
pub struct Board {
    pub scratch: Scratch,
    sshd: Child,
}

impl Board {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        let folder = scratch.path("").display().to_string();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        for name in ["bin", "home/.cargo/bin"] {
            std::fs::create_dir_all(scratch.path(name)).unwrap();
        }
        std::os::unix::fs::symlink(CLSCOPE, scratch.path("home/.cargo/bin/clscope")).unwrap();
        for name in ["frames", "wasteful"] {
            scratch.compile(&format!("{name}.c"), &format!("home/{name}"), "-lOpenCL -pthread");
        }
        for key in ["host_key", "user_key"] {
            scratch.command("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", key]).succeeds();
        }
        let caches = env!("CARGO_TARGET_TMPDIR");
        let path = format!("{}:/usr/bin:/bin", python().parent().unwrap().display());
        let server = [
            format!("ListenAddress 127.0.0.1:{port}"),
            format!("HostKey {folder}host_key"),
            format!("AuthorizedKeysFile {folder}user_key.pub"),
            format!("SetEnv HOME={folder}home PATH={path} POCL_CACHE_DIR={caches}/pocl"),
            "Subsystem sftp /usr/lib/openssh/sftp-server".into(),
            "ForceCommand cd && eval \"$SSH_ORIGINAL_COMMAND\"".into(),
            "StrictModes no\nPidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
                .into(),
        ];
        scratch.write("sshd_config", server.join("\n"));
        scratch.write("known_hosts", [b"board ", &scratch.read("host_key.pub")[..]].concat());
        let client = [
            format!("HostName 127.0.0.1\nPort {port}\nHostKeyAlias board\nBatchMode yes"),
            format!(
                "IdentityFile {folder}user_key\nIdentitiesOnly yes\nUserKnownHostsFile {folder}known_hosts\n"
            ),
        ];
        scratch.write("ssh_config", client.join("\n"));
        for name in ["ssh", "scp"] {
            let wrapper = format!("bin/{name}");
            scratch
                .write(&wrapper, format!("#!/bin/sh\nexec /usr/bin/{name} -F {folder}ssh_config \"$@\"\n"));
            std::fs::set_permissions(scratch.path(wrapper), PermissionsExt::from_mode(0o755)).unwrap();
        }
        // Only root's sshd needs it, and only root may make it.
        std::fs::create_dir("/run/sshd").ok();
        let mut sshd = scratch.command("/usr/sbin/sshd");
        let sshd =
            sshd.args(["-D", "-E", "sshd.log", "-f"]).arg(scratch.path("sshd_config")).spawn().unwrap();
        wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { scratch, sshd }
    }

    pub fn reaching(&self, mut command: Command) -> Command {
        command.env(
            "PATH",
            format!("{}:{}", self.scratch.path("bin").display(), std::env::var("PATH").unwrap()),
        );
        command
    }

    fn trace(&self, options: &str, command: &[&dyn AsRef<OsStr>]) -> Command {
        self.reaching(self.scratch.trace(&format!("--on board {options}"), command))
    }

    /// The user's own pipeline, in which `$0` is clscope here.
    fn shell(&self, line: &str) -> Command {
        let mut shell = self.reaching(self.scratch.command("bash"));
        shell.args(["-c", line, CLSCOPE]);
        shell
    }

    /// Whether the program that [`ENDLESS`] has started is gone.
    pub fn has_ended(&self) -> bool {
        let pid = String::from_utf8(self.scratch.read("home/pid")).unwrap();
        std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
            .map_or(true, |stat| stat.contains(") Z "))
    }

    /// Presses Ctrl-C once the capture holds some frames, and waits for the program's end.
    fn interrupt(&self, mut command: Command) -> Output {
        // SAFETY: `signal` may be called before `exec`. Tests that run in the background inherit SIGINT as ignored.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
        let child = command.process_group(0).stderr(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        self.await_frames();
        // SAFETY: the call touches no memory.
        unsafe { libc::kill(-(child.id() as i32), libc::SIGINT) };
        let output = child.wait_with_output().unwrap();
        wait_until(|| self.has_ended());
        output
    }

    pub fn await_frames(&self) {
        wait_until(|| {
            let report = self.scratch.clscope("report c.clscope --json -").output().unwrap().stdout;
            serde_json::from_slice(&report).is_ok_and(|report| counts(&report)[3] > 5)
        });
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.sshd.kill().and_then(|()| self.sshd.wait()).unwrap();
    }
}

/// A shell whose child never ends by itself.
pub const ENDLESS: &str = "./wasteful endless & echo $! >pid; wait";

#[test]
fn a_program_on_a_board_is_traced_as_if_it_were_here() {
    let board = Board::new();
    let output = board.trace("", &[&"./frames", &"fail"]).exits(7);
    assert_eq!(
        (&output.stdout[..], counts(&board.scratch.traced())),
        (&b"result 20\n"[..], [10, 1, 1, 20, 2])
    );

    board.scratch.write("triple.cl", "kernel void scale(global float *a) { a[get_global_id(0)] *= 3; }");
    assert_eq!(board.trace("--fix source:scale=triple.cl", &[&"~/wasteful"]).succeeds(), "24\n");
    site(&board.scratch.traced(), "clBuildProgram", line_of("wasteful.c", "build"));
}

#[test]
fn arguments_input_and_output_arrive_intact() {
    let board = Board::new();
    let words = [&b"two words"[..], b"", b"it's \"$HOME\" `id` \\", b"a\nb", b"*", b"~/x", b"gr\xf6\xdfe"]
        .map(OsStr::from_bytes);
    let mut trace = board.trace("", &[&"sh", &"-c", &r#"printf '%s\0' "$@"; cat; echo remark >&2"#, &"sh"]);
    let input: Vec<u8> = (0..300_000u32).map(|n| (n % 251) as u8).collect();
    board.scratch.write("input", &input);
    let output = trace.args(words).stdin(std::fs::File::open(board.scratch.path("input")).unwrap()).exits(0);
    let mut expected = Vec::new();
    for word in words {
        expected.write_all(&[word.as_bytes(), b"\0"].concat()).unwrap();
    }
    assert!(output.stdout == [expected, input].concat() && output.stderr.starts_with(b"remark\n"));
}

#[test]
fn ctrl_c_ends_the_program_there_and_gives_the_report() {
    let board = Board::new();
    let output = board.interrupt(
        board.trace("--capture c.clscope", &[&"sh", &"-c", &"echo $$ >pid; exec ./wasteful endless"]),
    );
    assert_eq!(output.status.code(), Some(130));
    assert!(
        counts(&board.scratch.traced())[3] > 5 && String::from_utf8_lossy(&output.stderr).contains("rebuild")
    );
}

#[test]
fn a_program_does_not_outlive_a_clscope_that_is_killed_here() {
    let board = Board::new();
    let mut trace = board.trace("--capture c.clscope", &[&"sh", &"-c", &ENDLESS]).spawn().unwrap();
    board.await_frames();
    trace.kill().and_then(|()| trace.wait()).unwrap();
    wait_until(|| board.has_ended());
}

#[test]
fn ctrl_c_ends_a_pipe_from_a_board_likewise() {
    let board = Board::new();
    let line = format!(
        r#"ssh board ".cargo/bin/clscope trace --capture - -- sh -c '{}'" | "$0" report - --capture c.clscope"#,
        ENDLESS.replace('$', "\\$")
    );
    let output = board.interrupt(board.shell(&line));
    assert!(String::from_utf8_lossy(&output.stdout).contains("rebuild"), "{output:?}");
}

#[test]
fn a_stream_that_a_terminal_has_mangled_is_named_as_such() {
    let board = Board::new();
    let line = r#"ssh -qtt board '.cargo/bin/clscope trace --capture - -- ./wasteful' | "$0" report -"#;
    board.shell(line).fails_with(&["is a terminal", "leave out -t"]);
    let line = r#""$0" trace --capture home/c -- home/wasteful; ssh -qtt board cat c >c; "$0" report c"#;
    board.shell(line).fails_with(&["passed through a terminal", "ssh -t"]);
    let line = r#"ssh board 'echo Welcome; .cargo/bin/clscope trace --capture - -- true' >c; "$0" report c"#;
    board.shell(line).fails_with(&["other text comes before", "--on"]);
}

#[test]
fn a_trace_that_cannot_start_there_says_why() {
    let mut board = Board::new();
    let complaint =
        |board: &Board| String::from_utf8(board.trace("", &[&"./absent"]).exits(125).stderr).unwrap();
    assert!(complaint(&board).contains("cannot trace on board: cannot start `./absent`"));
    std::fs::remove_file(board.scratch.path("home/.cargo/bin/clscope")).unwrap();
    assert!(complaint(&board).contains("clscope is not installed there"));
    board.sshd.kill().and_then(|()| board.sshd.wait()).unwrap();
    assert!(complaint(&board).contains("Connection refused. Check that `ssh board true` works"));
}
