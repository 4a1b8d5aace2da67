//! The real window, on an X server of its own, with a real worker.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::remote::{Board, ENDLESS};
use crate::support::{Expect, POCL, Scratch, assert_accounted, rows, wait_until};

/// Killed when a test ends, however it does.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

struct Desktop {
    scratch: Scratch,
    display: String,
    _server: Running,
}

impl Desktop {
    /// Its file dialog answers at once with the path in the file `answer`.
    fn new() -> Self {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-screen", "0", "1000x600x24", "-nolisten", "tcp", "-noreset"]);
        let mut server = Running(server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let scratch = Scratch::new();
        scratch.write("zenity", "#!/bin/sh\ncat answer\n");
        std::fs::set_permissions(scratch.path("zenity"), PermissionsExt::from_mode(0o755)).unwrap();
        Self { scratch, display: format!(":{number}"), _server: server }
    }

    fn open(&self, arguments: &str) -> Running {
        let path = format!("{}:{}", self.scratch.path("").display(), std::env::var("PATH").unwrap());
        let mut command = self.scratch.clscope(arguments);
        command.env("DISPLAY", &self.display).env("PATH", path).env_remove("WAYLAND_DISPLAY");
        let window = Running(
            command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:").stdout(Stdio::null()).spawn().unwrap(),
        );
        // The first pass gives the window its full title.
        wait_until(|| self.xdotool("search --onlyvisible --name .-?.clscope$ windowfocus --sync"));
        window
    }

    fn xdotool(&self, arguments: &str) -> bool {
        let mut xdotool = Command::new("xdotool");
        xdotool.args(arguments.split(' ')).env("DISPLAY", &self.display).output().unwrap().status.success()
    }

    fn choose(&self, keys: &str, file: &str) {
        self.scratch.write("answer", format!("{}\n", self.scratch.path(file).display()));
        assert!(self.xdotool(&format!("key {keys}")));
    }

    fn spools(&self) -> Vec<PathBuf> {
        let files = std::fs::read_dir(self.scratch.path(".cache/clscope/recordings")).into_iter().flatten();
        files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "clscope").collect()
    }

    fn recorded_frames(&self) -> usize {
        let report =
            |spool: &PathBuf| self.scratch.clscope("report --csv -").arg(spool).output().unwrap().stdout;
        self.spools().first().map_or(0, |spool| rows(&report(spool)).len())
    }
}

fn children(parent: u32) -> Vec<String> {
    let tasks = std::fs::read_dir(format!("/proc/{parent}/task")).unwrap();
    let lists = tasks.filter_map(|task| std::fs::read_to_string(task.ok()?.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().map(String::from).collect()
}

#[test]
fn it_streams_outlives_its_worker_and_exports_one_recording() {
    let desktop = Desktop::new();
    let mut window =
        desktop.open(&format!("--device {POCL} --source scene:64x48 --ops gray --strategy opencv"));
    wait_until(|| desktop.recorded_frames() > 5);
    let libraries = std::fs::read_to_string(format!("/proc/{}/maps", window.0.id())).unwrap();
    assert!(!libraries.contains("libOpenCL") && !libraries.contains("libpocl"));

    wait_until(|| children(window.0.id()).len() == 1);
    Command::new("kill").arg("-KILL").args(children(window.0.id())).succeeds();
    wait_until(|| {
        desktop.scratch.clscope("report --json -").args(desktop.spools()).succeeds().contains("SIGKILL")
    });
    let before = desktop.recorded_frames();
    image::RgbImage::new(20, 10).save(desktop.scratch.path("still.png")).unwrap();
    desktop.choose("ctrl+o", "still.png");
    wait_until(|| desktop.recorded_frames() > before + 5);

    desktop.choose("ctrl+e", "frames.csv");
    wait_until(|| desktop.scratch.path("frames.csv").exists());
    let frames = desktop.scratch.csv("frames.csv");
    assert_accounted(&frames);
    let uploaded = [&frames[2], &frames[before + 3]].map(|frame| frame.number("upload_bytes"));
    assert_eq!(uploaded, [64.0 * 48.0 * 3.0, 20.0 * 10.0 * 3.0]);

    desktop.xdotool("key ctrl+q");
    assert!(window.0.wait().unwrap().success());
    assert!(desktop.spools().is_empty());
    assert_eq!(desktop.scratch.json(".config/clscope/window.json")["pipeline"]["ops"], "gray");
}

#[test]
fn a_killed_window_leaves_its_recording_and_no_worker() {
    let desktop = Desktop::new();
    let window = desktop.open("--device reference --source scene:64x48 --ops gray");
    wait_until(|| desktop.recorded_frames() > 5);
    let workers = children(window.0.id());
    drop(window);
    let has_ended =
        |pid| std::fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z"));
    wait_until(|| workers.iter().all(has_ended));
    assert!(desktop.recorded_frames() > 5);
}

#[test]
fn a_live_trace_writes_its_outputs_and_passes_on_the_status() {
    let desktop = Desktop::new();
    let program =
        format!("{} run --device {POCL} --source scene:64x48 --ops gray --frames 7", crate::support::CLSCOPE);
    desktop.scratch.write("program.sh", format!("{program}\nexit 3\n"));
    let mut window = desktop.open("trace --live --json report.json -- sh program.sh");
    wait_until(|| desktop.scratch.path("report.json").exists() && desktop.recorded_frames() > 0);
    assert_eq!(desktop.scratch.json("report.json")["totals"]["launches"], 7);
    desktop.xdotool("key ctrl+q");
    assert_eq!(window.0.wait().unwrap().code(), Some(3));
}

#[test]
fn closing_the_window_ends_a_program_on_a_board_and_gives_the_report() {
    let (desktop, board) = (Desktop::new(), Board::new());
    std::fs::copy(board.scratch.path("bin/ssh"), desktop.scratch.path("ssh")).unwrap();
    board.scratch.write("home/endless.sh", ENDLESS);
    let capture = board.scratch.path("c.clscope");
    let mut window = desktop.open(&format!(
        "trace --live --on board --json r.json --capture {} -- sh endless.sh",
        capture.display()
    ));
    board.await_frames();
    desktop.xdotool("key ctrl+q");
    assert_eq!(window.0.wait().unwrap().code(), Some(128 + libc::SIGTERM));
    wait_until(|| board.has_ended());
    assert!(desktop.scratch.json("r.json")["totals"]["launches"].as_u64() > Some(5));
}

#[test]
fn what_cannot_be_shown_is_refused_with_a_remedy() {
    let scratch = Scratch::new();
    let without_display = |arguments| {
        let mut command = scratch.clscope(arguments);
        command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
        command
    };
    without_display("").fails_with(&["cannot open a window", "clscope run"]);
    without_display("repot").fails_with(&["no file or command `repot`"]);
    without_display("gone.clscope").fails_with(&["gone.clscope"]);
    without_display("- --ops gray").fails_with(&["no pipeline options"]);
}

#[test]
fn the_last_good_kernel_runs_until_its_file_is_mended() {
    let desktop = Desktop::new();
    let scratch = &desktop.scratch;
    let save = |body: &str| {
        scratch.write("new", crate::own_kernels::INVERT.replace("BODY", body));
        std::fs::rename(scratch.path("new"), scratch.path("k.cl")).unwrap();
    };
    let recorded = |text: &str| {
        let holds = |spool: &PathBuf| String::from_utf8_lossy(&std::fs::read(spool).unwrap()).contains(text);
        wait_until(|| desktop.spools().iter().any(holds));
    };
    let goes_on = || {
        let before = desktop.recorded_frames();
        wait_until(|| desktop.recorded_frames() > before + 3);
    };
    save("1");
    let _window = desktop.open(&format!("--device {POCL} --source scene:64x48 --ops gray"));
    goes_on();
    desktop.choose("ctrl+o", "k.cl");
    recorded("kernel:file=k.cl");
    goes_on();
    save("unknown_name");
    recorded("last good kernel");
    goes_on();
    save("0; ((volatile global uchar *)(ulong)width)[x] = 1");
    recorded("reload k.cl");
    recorded("The chain was running your `kernel:file=k.cl`");
    // The new worker has never run the good text itself.
    save("another_unknown_name");
    recorded("another_unknown_name");
    goes_on();
    // Frames would go on with the last good kernel too, so the mended one has a name of its own.
    scratch.write("k.cl", crate::own_kernels::INVERT.replace("BODY", "2").replace("invert", "mended"));
    wait_until(|| {
        let report = scratch.clscope("report --json -").args(desktop.spools()).output().unwrap().stdout;
        let report: serde_json::Value = serde_json::from_slice(&report).unwrap_or_default();
        let is_running =
            |kernel: &serde_json::Value| kernel["name"] == "mended" && kernel["launches"].as_u64() > Some(3);
        report["kernels"].as_array().is_some_and(|kernels| kernels.iter().any(is_running))
    });
}

#[test]
fn pace_and_undo_start_stretches_and_a_failed_source_is_not_remembered() {
    let desktop = Desktop::new();
    let mut window = desktop.open("--device reference --source scene:64x48 --ops gray");
    let latest_settings = || {
        let report = desktop.scratch.clscope("report --csv -").args(desktop.spools()).output().unwrap();
        rows(&report.stdout).last().map(|frame| frame.text("settings").to_owned()).unwrap_or_default()
    };
    wait_until(|| latest_settings().ends_with("paced=on"));
    image::RgbImage::new(20, 10).save(desktop.scratch.path("still.png")).unwrap();
    desktop.choose("ctrl+o", "still.png");
    wait_until(|| latest_settings().contains("input=20x10"));
    desktop.xdotool("key ctrl+z");
    wait_until(|| latest_settings().contains("input=64x48"));
    desktop.xdotool("key p");
    wait_until(|| !latest_settings().contains("paced"));
    desktop.xdotool("key space");

    desktop.choose("ctrl+e", "frames.csv");
    wait_until(|| desktop.scratch.path("frames.csv").exists());
    let frames = desktop.scratch.csv("frames.csv");
    let mut stretches: Vec<_> = frames.iter().map(|frame| frame.text("stretch")).collect();
    stretches.dedup();
    assert_eq!(stretches, ["0", "1", "2", "3"]);
    for frame in &frames {
        assert!((frame.number("wall_ms") - frame.number("idle_ms") - frame.number("active_ms")).abs() < 1e-6);
        assert!(frame.text("device").contains("reference"));
    }

    desktop.scratch.write("broken.png", "no picture");
    desktop.choose("ctrl+o", "broken.png");
    wait_until(|| {
        desktop.scratch.clscope("report --json -").args(desktop.spools()).succeeds().contains("broken.png")
    });
    desktop.xdotool("key ctrl+q");
    assert!(window.0.wait().unwrap().success());
    let remembered = &desktop.scratch.json(".config/clscope/window.json")["pipeline"]["source"];
    assert_eq!(remembered, "scene:64x48:rgb");
}
