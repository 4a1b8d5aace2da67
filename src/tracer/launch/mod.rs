//! The launcher: starts the program with the library in it, and follows it on a thread of its own.

mod linux;
mod listener;

use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use super::host::HostWatch;
use super::{Event, Launch, Stopper, Trace, TraceError};
use crate::record::{Begin, Producer};
use linux as system;
use listener::Listener;
pub use system::repeat_interrupt;
use system::{Program, Session, install, monotonic_ns};

/// A ring holds several times this much of the busiest program's calls.
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const QUEUED_EVENTS: usize = 512;

pub fn start(launch: &Launch) -> Result<Trace, TraceError> {
    let session = Session::new(launch)?;
    let environment = install::environment(launch, &install::unpack(session.folder())?, session.folder());
    let mut begin =
        Begin::now(Producer::Tracer, launch.command.iter().map(|word| word.display().to_string()).collect());
    begin.time_every = launch.bursts();
    let (stopper, origin) = (Stopper::default(), monotonic_ns());
    let program = Program::start(launch, environment, stopper.clone())?;
    let host = HostWatch::start(launch, program.id(), origin)?;
    let (sender, events) = sync_channel(QUEUED_EVENTS);
    let launch = launch.clone();
    let listen = move || follow(program, Listener::new(session, host, &begin, origin, &launch), &sender);
    std::thread::Builder::new().name("tracer".into()).spawn(listen)?;
    Ok(Trace { events, stopper })
}

fn follow(mut program: Program, mut listener: Listener, events: &SyncSender<Event>) {
    // If nobody reads any more, the program is still stopped when asked, and reaped.
    let send = |event| drop(events.send(event));
    let status = loop {
        let (began, bytes) = (Instant::now(), listener.listen());
        if !bytes.is_empty() {
            send(Event::Stream(bytes));
        }
        let status = program.wait(POLL_INTERVAL.saturating_sub(began.elapsed()));
        let ended = monotonic_ns();
        let lines = program.output.iter_mut().flat_map(|output| output.lines(status.is_some()));
        lines.map(Event::Output).for_each(send);
        if let Some(status) = status {
            send(Event::Stream(listener.finish(status, ended)));
            break status;
        }
    };
    drop(program);
    send(Event::Exited(status));
}
