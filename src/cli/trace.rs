//! `clscope trace`

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::mpsc::Receiver;

use anyhow::{Context, anyhow};

use super::capture_file::Gate;
use super::framing::Framing;
use super::outputs::Outputs;
use super::overwrite::inputs_of;
use super::warn;
use crate::capture::{Capture, Recording};
use crate::record::Fix;
use crate::tracer::{Console, Launch, Stopper, Trace, TraceEvent};

/// The exit status of a failure that is ours and not the program's.
pub const FAILURE: i32 = 125;

#[derive(clap::Args)]
#[command(
    override_usage = "clscope trace [OPTIONS] -- <PROGRAM>...",
    after_help = "\
Examples:
  clscope trace -- python app.py
  clscope trace --live -- ./app input.mp4
  clscope trace --on pi@board -- ./app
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
    /// Run it on this machine, through your ssh. clscope must be installed there
    #[arg(long, value_name = "HOST")]
    on: Option<String>,
    #[command(flatten)]
    framing: Framing,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    outputs: Outputs,
}

pub fn run(args: Args) -> ! {
    let status = trace(args).unwrap_or_else(|error| {
        warn(&format!("error: {error:#}"));
        FAILURE
    });
    crate::tracer::repeat_interrupt(status);
    // An `ExitCode` holds 8 bits, and a status on Windows has 32.
    std::process::exit(status)
}

fn trace(args: Args) -> anyhow::Result<i32> {
    let outputs = &args.outputs;
    let launch = Launch {
        command: args.command,
        host: args.on,
        host_only: args.host_only,
        time_every: args.time_every,
        without_sites: args.sites == "off",
        own: args.own,
        fixes: args.fix,
        may_fix_later: args.live,
        console: if outputs.uses_stdout() { Console::StdoutToStderr } else { Console::Shared },
        ..Launch::default()
    };
    outputs.check(&inputs_of(&launch, &launch.fixes), None)?;
    let mut recording = Recording::new(outputs.capture_file(Gate::opened()));
    recording.capture.set_frame_on(args.framing.frame_on);
    if args.live {
        watch(&launch, recording, outputs)
    } else {
        let Trace { events, stopper, .. } = start(&launch)?;
        record(events, &stopper, recording, outputs, |_| {})
    }
}

fn start(launch: &Launch) -> anyhow::Result<Trace> {
    let trace = launch.start()?;
    // A program on this machine hears Ctrl-C itself.
    if launch.host.is_some() {
        let stopper = trace.stopper.clone();
        ctrlc::set_handler(move || stopper.interrupt())?;
    }
    Ok(trace)
}

/// Records on a thread, and passes every event on to the window.
#[cfg(feature = "gui")]
fn watch(launch: &Launch, recording: Recording, outputs: &Outputs) -> anyhow::Result<i32> {
    use crate::ui::{self, Start};

    const BACKLOG: usize = 4_096;
    let Trace { events, stopper, switches } =
        start(&Launch { pictures: Some(ui::first_pictures()), ..launch.clone() })?;
    let on = recording.capture.framing.on().clone();
    let (sender, passed_on) = std::sync::mpsc::sync_channel(BACKLOG);
    std::thread::scope(|scope| {
        let own_stopper = stopper.clone();
        let recorder = scope.spawn(move || {
            record(events, &own_stopper, recording, outputs, |event| drop(sender.send(event)))
        });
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
fn watch(_: &Launch, _: Recording, _: &Outputs) -> anyhow::Result<i32> {
    anyhow::bail!(
        "this clscope was built without its window: leave out --live, or pipe `--capture -` to one that has \
         it"
    )
}

fn record(
    events: Receiver<TraceEvent>,
    stopper: &Stopper,
    mut recording: Recording,
    outputs: &Outputs,
    pass_on: impl Fn(TraceEvent),
) -> anyhow::Result<i32> {
    let trim = |capture: &mut Capture| outputs.trim(capture);
    let mut has_reader = true;
    let mut outcome = Err(anyhow!("the recording broke off before the program had ended"));
    for event in events {
        match &event {
            TraceEvent::Stream(bytes) => {
                recording.defer(bytes.clone(), trim).context("the recording broke off")?
            }
            TraceEvent::Output(_) | TraceEvent::Reads(_) | TraceEvent::Picture(_) => {}
            &TraceEvent::Exited(status) => outcome = Ok(status),
            TraceEvent::Failed(error) => outcome = Err(anyhow!("{error}")),
        }
        // Behind ssh, this is the only sign that the user has gone.
        if has_reader
            && recording.write_error.as_ref().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
        {
            has_reader = false;
            warn("Nothing reads the capture any more, so the program is being ended.");
            stopper.stop();
        }
        let is_last = matches!(event, TraceEvent::Exited(_) | TraceEvent::Failed(_));
        pass_on(event);
        if is_last {
            break;
        }
    }
    recording.catch_up(trim).context("the recording broke off")?;
    if recording.ids().is_some() {
        recording.capture.close();
        outputs.finish(&recording.capture, true).and(outputs.check_capture(&mut recording))?;
    }
    outcome
}
