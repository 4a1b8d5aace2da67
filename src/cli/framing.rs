//! The argument that says where a trace's frames begin.

use anyhow::ensure;

use crate::capture::{Capture, FrameOn, framing};
use crate::record::Producer;

#[derive(clap::Args)]
pub struct Framing {
    /// Cut a trace's frames on line:FILE:N, kernel:NAME, upload:BYTES or call:NAME, or have none
    #[arg(long, value_name = "WHAT", default_value = "auto")]
    pub frame_on: FrameOn,
}

/// For a finished capture, a choice that matches nothing is an error.
pub fn check(capture: &Capture) -> anyhow::Result<()> {
    let on = capture.framing.on();
    ensure!(
        *on == FrameOn::Auto || capture.begin.producer == Producer::Tracer,
        "--frame-on is for traces: a pipeline knows its frames"
    );
    let choices = || {
        framing::frame_on_choices(capture)
            .iter()
            .take(12)
            .map(|(on, _)| format!("{on}, "))
            .collect::<String>()
    };
    ensure!(
        capture.has_frames_found() || matches!(on, FrameOn::Auto | FrameOn::None),
        "nothing in the capture matches `{on}`. It has {}call:NAME",
        choices()
    );
    Ok(())
}
