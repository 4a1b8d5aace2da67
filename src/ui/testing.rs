//! Small recordings for the window's tests, and a sign of unfinished panels.

use std::cell::Cell;

use crate::capture::Capture;
use crate::capture::testing::Script;
use crate::record::{CommandKind, End, Mark, Site, State};

thread_local! {
    /// Set when a panel asks for a value that is still being worked out.
    pub static PANEL_WAITS: Cell<bool> = const { Cell::new(false) };
}

/// 40 frames of about a millisecond: an upload, two kernels and a finish. Frame 0 compiles for 100 ms,
/// `blur` is slow in frame 17, and from frame 30 on `erode` is no longer launched.
pub fn sample_stream() -> Vec<u8> {
    let mut script = Script::new();
    let site = script.encoder.site(&Site { function: "gaussian".into(), ..Site::default() });
    let (blur, erode) = (script.kernel("blur", (0, 60_000)), script.kernel("erode", (60_000, 100_000)));
    let mut now = 100_000;
    for frame in 0..40 {
        if frame % 30 == 0 {
            let change = if frame > 0 { "without erode" } else { "" }.into();
            script.encoder.mark(&Mark { frame, change, device: Some(script.device), ..Mark::default() });
        }
        let write = script.transfer(CommandKind::Write, false, (now + 10, now + 20));
        script.ran(write, now + 15, (now + 30, now + 130));
        script.site = Some(site);
        let (launch, mut end) =
            (script.launch(blur, (now + 40, now + 60)), now + if frame == 17 { 3_200 } else { 700 });
        script.ran(launch, now + 50, (now + 200, end));
        script.site = None;
        if frame < 30 {
            let launch = script.launch(erode, (now + 70, now + 90));
            script.ran(launch, now + 80, (end, end + 200));
            end += 200;
        }
        script.finish((now + 100, end + 50));
        now = end + 100;
        script.end_frame(now);
    }
    script.encoder.end(&End::default());
    script.encoder.take()
}

pub fn sample_capture() -> Capture {
    crate::capture::read(&sample_stream()[..], |_| {}).unwrap()
}

/// A traced program's 12 frames: line 2 of `file` uploads and launches `step` twice, and line 3 waits for
/// that.
pub fn sample_trace(file: &std::path::Path) -> Vec<u8> {
    let mut script = Script::trace();
    let [flow, mean] = [("cv2.flow", 2), ("cv2.mean", 3)].map(|(function, line)| {
        let file = Some(file.display().to_string());
        script.encoder.site(&Site { function: function.into(), file, line: Some(line), ..Site::default() })
    });
    let step = script.kernel("step", (0, 500));
    for now in (1..=12).map(|frame| frame * 1_000) {
        script.site = Some(flow);
        let write = script.transfer(CommandKind::Write, false, (now, now + 10));
        script.ran(write, now + 5, (now + 20, now + 50));
        for at in [20, 40] {
            let launch = script.launch(step, (now + at, now + at + 10));
            script.ran(launch, now + at + 5, (now + at * 10, now + at * 10 + 200));
        }
        script.site = Some(mean);
        let read = script.transfer(CommandKind::Read, true, (now + 100, now + 700));
        script.ran(read, now + 105, (now + 620, now + 680));
    }
    script.encoder.end(&End::default());
    script.encoder.take()
}

/// A traced program's 12 frames of 5 ms, in each of which it uploads, and then sleeps at line 11.
pub fn sleepy_trace() -> Vec<u8> {
    let mut script = Script::trace();
    script.watch();
    let nap = script.line(11, &["usleep", "nanosleep"]);
    for now in (0..=12).map(|frame| frame * 5_000) {
        let write = script.transfer(CommandKind::Write, true, (now, now + 100));
        script.ran(write, now + 5, (now + 20, now + 50));
        script.samples((now, now + 5_000), State::Sleeping, Some(nap));
    }
    script.encoder.end(&End::default());
    script.encoder.take()
}
