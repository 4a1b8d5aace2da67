//! The launcher: starts the program with the library in it, and follows it on a thread of its own.

mod listener;
mod output;
mod program;
mod session;
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::process::Stdio;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use super::host::HostWatch;
use super::{Launch, Stopper, Switches, Trace, TraceError, TraceEvent};
use crate::record::{Begin, Producer};

use listener::Listener;
use program::TracedProgram;
use session::Session;
use system::monotonic_ns;
pub use system::repeat_interrupt;

/// A ring holds several times this much of the busiest program's calls.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const QUEUED_EVENTS: usize = 512;

/// `pipes` are the program's input, output and errors, in place of the launch's console.
pub fn start(launch: &Launch, pipes: Option<[Stdio; 3]>) -> Result<Trace, TraceError> {
    let session = Session::new(launch)?;
    let mut begin =
        Begin::now(Producer::Tracer, launch.command.iter().map(|word| word.display().to_string()).collect());
    begin.time_every = launch.bursts();
    let (stopper, origin) = (Stopper::default(), monotonic_ns());
    let program = TracedProgram::start(launch, &session, pipes, stopper.clone())?;
    let host = HostWatch::start(launch, program.id(), origin)?;
    let (sender, events) = sync_channel(QUEUED_EVENTS);
    let (launch, switches) = (launch.clone(), Switches::default());
    let trace = Trace { events, stopper, switches: switches.clone() };
    let listen =
        move || follow(program, Listener::new(session, host, &begin, origin, &launch), &switches, &sender);
    std::thread::Builder::new().name("tracer".into()).spawn(listen)?;
    Ok(trace)
}

fn follow(
    mut program: TracedProgram,
    mut listener: Listener,
    switches: &Switches,
    events: &SyncSender<TraceEvent>,
) {
    // If nobody reads any more, the program is still stopped when asked, and reaped.
    let send = |event| drop(events.send(event));
    let status = loop {
        let requests = switches.take();
        if let Some(fixes) = requests.fixes {
            listener.switch_to(&fixes);
        }
        if let Some(request) = requests.lift {
            listener.lift(&request);
        }
        if let Some(request) = requests.pictures {
            listener.ask_for_pictures(&request);
        }
        let (began, bytes) = (Instant::now(), listener.listen());
        if !bytes.is_empty() {
            send(TraceEvent::Stream(bytes));
        }
        listener.take_pictures().into_iter().for_each(send);
        let status = program.wait(POLL_INTERVAL.saturating_sub(began.elapsed()));
        let ended = monotonic_ns();
        let lines = program.output.iter_mut().flat_map(|output| output.lines(status.is_some()));
        lines.map(TraceEvent::Output).for_each(send);
        if let Some(status) = status {
            listener.finish(status, ended).into_iter().for_each(send);
            break status;
        }
    };
    drop(program);
    send(TraceEvent::Exited(status));
}
