//! The argument that says where a trace's frames begin.

use anyhow::ensure;

use crate::capture::{Capture, FrameOn};
use crate::record::Producer;

#[derive(clap::Args)]
pub struct Framing {
    /// Cut a trace's frames on kernel:NAME, upload:BYTES or call:NAME
    #[arg(long, value_name = "WHAT", default_value = "auto")]
    pub frame_on: FrameOn,
}

impl Framing {
    /// Cuts a finished capture anew. A choice that matches nothing is an error.
    pub fn apply(self, capture: &mut Capture) -> anyhow::Result<()> {
        let on = self.frame_on;
        if on == FrameOn::Auto {
            return Ok(());
        }
        ensure!(
            capture.begin.producer == Producer::Tracer,
            "--frame-on is for traces: a pipeline knows its frames"
        );
        capture.set_frame_on(on.clone());
        let choices = || {
            capture.frame_on_choices().iter().take(12).map(|(on, _)| format!("{on}, ")).collect::<String>()
        };
        ensure!(
            capture.has_frames_found(),
            "nothing in the capture matches `{on}`. It has {}call:NAME",
            choices()
        );
        Ok(())
    }
}
