//! Says what time was spent on.

use crate::capture::host::Unplaced;
use crate::capture::{Capture, SetUpKind, Share};
use crate::record::SiteId;

pub fn meaning_of(share: Share) -> &'static str {
    match share {
        Share::Kernel => "the device runs a kernel, fill or copy",
        Share::Upload => "data moves to the device",
        Share::Download => "data moves back to the host",
        Share::Compile => "a program is built, or compiled at its first launch",
        Share::Objects => "the host creates or releases OpenCL objects",
        Share::Unknown => "the host waits, and the device's times are missing",
        Share::Sync => "the host waits although the device is idle",
        Share::Api => "the host is in another OpenCL call",
        Share::Idle => "paused, paced, waiting for the camera, or doing clscope's own work",
        Share::Source => "waiting for the decoder, or copying the frame in",
        Share::Host => "the program's own code",
    }
}

pub fn set_up_activity(kind: SetUpKind) -> &'static str {
    match kind {
        SetUpKind::Builds => "building programs",
        SetUpKind::FirstLaunches => "compiling at first launches",
        SetUpKind::Contexts => "making contexts",
        SetUpKind::Drivers => "loading drivers",
        SetUpKind::Buffers => "making buffers",
    }
}

/// Such as `between app.c:17 and 15`.
pub fn where_unplaced(unplaced: &Unplaced, capture: &Capture) -> String {
    let place = |site: Option<SiteId>| site.map(|id| capture.site(id).place()).filter(|it| !it.is_empty());
    match (place(unplaced.after), place(unplaced.before)) {
        (Some(after), Some(before)) if after == before => format!("between the calls at {after}"),
        (Some(after), Some(before)) => match (after.rsplit_once(':'), before.rsplit_once(':')) {
            (Some((file, _)), Some((same, line))) if file == same => {
                format!("between {after} and {line}")
            }
            _ => format!("between {after} and {before}"),
        },
        (Some(after), None) => format!("after {after}"),
        (None, Some(before)) => format!("before {before}"),
        (None, None) => "outside OpenCL".into(),
    }
}
