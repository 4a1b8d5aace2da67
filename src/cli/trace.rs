//! `clscope trace`

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, bail};

use super::outputs::Outputs;
use super::warn;
use crate::capture::{FrameOn, Recording};
use crate::tracer::{Console, Event, Launch};

/// The exit status of a failure that is ours and not the program's.
pub const FAILURE: u8 = 125;

#[derive(clap::Args)]
pub struct Args {
    /// Record calls only, with no device times: the lightest touch
    #[arg(long)]
    host_only: bool,
    /// Whether to record the line that each call came from
    #[arg(long, value_name = "on|off", default_value = "on", value_parser = ["on", "off"], hide_possible_values = true)]
    sites: String,
    #[command(flatten)]
    framing: Framing,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    outputs: Outputs,
}

#[derive(clap::Args)]
pub struct Framing {
    /// Cut a trace's frames on kernel:NAME, upload:BYTES or call:NAME
    #[arg(long, value_name = "WHAT", default_value = "auto")]
    pub frame_on: FrameOn,
}

pub fn run(args: Args) -> ExitCode {
    ExitCode::from(trace(args).unwrap_or_else(|error| {
        warn(&format!("error: {error:#}"));
        FAILURE
    }))
}

fn trace(args: Args) -> anyhow::Result<u8> {
    let outputs = &args.outputs;
    // An output must not replace the program, nor a script or a video that it is given.
    args.command.iter().try_for_each(|word| outputs.check(Some(word.as_ref())))?;
    let launch = Launch {
        command: args.command,
        host_only: args.host_only,
        without_sites: args.sites == "off",
        console: if outputs.uses_stdout() { Console::StdoutToStderr } else { Console::Shared },
        ..Launch::default()
    };
    let mut recording = Recording::new(outputs.capture_file()?);
    recording.capture.set_frame_on(args.framing.frame_on);
    for event in launch.start()?.events {
        match event {
            Event::Stream(bytes) => {
                recording.feed(&bytes).context("the recording broke off")?;
                recording.capture.refresh();
                outputs.trim(&mut recording.capture);
            }
            Event::Output(_) => {}
            Event::Exited(status) => {
                recording.capture.close();
                outputs.finish(&recording.capture, true).and(outputs.check_capture(&mut recording))?;
                return Ok(status as u8);
            }
        }
    }
    bail!("the recording broke off before the program had ended")
}
