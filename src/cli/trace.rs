//! `clscope trace`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::Receiver;

use anyhow::{Context, bail};

use super::capture_file::Gate;
use super::framing::Framing;
use super::outputs::Outputs;
use super::warn;
use crate::capture::{Capture, Recording};
use crate::record::Fix;
use crate::tracer::{Console, Event, Launch};

/// The exit status of a failure that is ours and not the program's.
pub const FAILURE: u8 = 125;

#[derive(clap::Args)]
#[command(
    override_usage = "clscope trace [OPTIONS] -- <PROGRAM>...",
    after_help = "\
Examples:
  clscope trace -- python app.py
  clscope trace --live -- ./app input.mp4
  clscope trace --fix builds --fix buffers -- python app.py
  clscope trace --frame-on kernel:blur --capture run.clscope --csv frames.csv -- ./app

It exits with the program's status, or with 125 if it fails itself."
)]
pub struct Args {
    /// Watch in the window as the program runs. Closing the window ends the program
    #[arg(long)]
    live: bool,
    /// Record calls only, with no device times: the lightest touch
    #[arg(long)]
    host_only: bool,
    /// Take device times in bursts, for one part in N of the run: they slow small launches on some GPUs
    #[arg(
        long,
        value_name = "N",
        conflicts_with = "host_only",
        value_parser = clap::value_parser!(u32).range(1..=1_000_000)
    )]
    time_every: Option<u32>,
    /// Change this inside the program: builds, contexts, kernels, buffers, waits, local:KERNEL=16x16|driver,
    /// options:KERNEL=TEXT or source:KERNEL=FILE.cl; may be repeated
    #[arg(long, value_name = "FIX")]
    fix: Vec<Fix>,
    /// Whether to record the line that each call came from
    #[arg(
        long,
        value_name = "on|off",
        default_value = "on",
        value_parser = ["on", "off"],
        hide_possible_values = true
    )]
    sites: String,
    /// Count the code in this package or library as your own, though it is installed; may be repeated
    #[arg(long, value_name = "PATH")]
    own: Vec<PathBuf>,
    #[command(flatten)]
    framing: Framing,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(args: Args) -> ExitCode {
    let status = trace(args).unwrap_or_else(|error| {
        warn(&format!("error: {error:#}"));
        FAILURE
    });
    crate::tracer::repeat_interrupt(status.into());
    ExitCode::from(status)
}

fn trace(args: Args) -> anyhow::Result<u8> {
    let outputs = &args.outputs;
    // An output must not replace the program, nor a script or a video that it is given.
    outputs.check(&args.command.iter().map(PathBuf::from).collect::<Vec<_>>(), None)?;
    let launch = Launch {
        command: args.command,
        host_only: args.host_only,
        time_every: args.time_every,
        without_sites: args.sites == "off",
        own: args.own,
        fixes: args.fix,
        may_fix_later: args.live,
        console: if outputs.uses_stdout() { Console::StdoutToStderr } else { Console::Shared },
        ..Launch::default()
    };
    let mut recording = Recording::new(outputs.capture_file(Gate::opened()));
    recording.capture.set_frame_on(args.framing.frame_on);
    if args.live {
        watch(&launch, recording, outputs)
    } else {
        record(launch.start()?.events, recording, outputs, |_| {})
    }
}

/// Records on a thread, and passes every event on to the window.
#[cfg(feature = "gui")]
fn watch(launch: &Launch, recording: Recording, outputs: &Outputs) -> anyhow::Result<u8> {
    use crate::tracer::Trace;
    use crate::ui::{self, Start};

    const BACKLOG: usize = 4_096;
    let Trace { events, stopper, switches } =
        Launch { pictures: Some(ui::first_pictures()), ..launch.clone() }.start()?;
    let on = recording.capture.frame_on().clone();
    let (sender, passed_on) = std::sync::mpsc::sync_channel(BACKLOG);
    std::thread::scope(|scope| {
        let recorder =
            scope.spawn(move || record(events, recording, outputs, |event| drop(sender.send(event))));
        if let Err(error) = ui::open(Start::Trace(
            Trace { events: passed_on, stopper, switches },
            Box::new(launch.clone()),
            on,
        )) {
            warn(&format!("warning: {error:#}. The trace goes on without the window."));
        }
        recorder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(not(feature = "gui"))]
fn watch(_: &Launch, _: Recording, _: &Outputs) -> anyhow::Result<u8> {
    bail!(
        "this clscope was built without its window: leave out --live, or pipe `--capture -` to one that has \
         it"
    )
}

fn record(
    events: Receiver<Event>,
    mut recording: Recording,
    outputs: &Outputs,
    pass_on: impl Fn(Event),
) -> anyhow::Result<u8> {
    let trim = |capture: &mut Capture| outputs.trim(capture);
    for event in events {
        match &event {
            Event::Stream(bytes) => {
                recording.defer(bytes.clone(), trim).context("the recording broke off")?;
            }
            Event::Output(_) | Event::Reads(_) | Event::Picture(_) => {}
            &Event::Exited(status) => {
                pass_on(event);
                recording.catch_up(trim).context("the recording broke off")?;
                recording.capture.close();
                outputs.finish(&recording.capture, true).and(outputs.check_capture(&mut recording))?;
                return Ok(status as u8);
            }
        }
        pass_on(event);
    }
    bail!("the recording broke off before the program had ended")
}
