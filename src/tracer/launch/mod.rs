//! The launcher: starts the program with the library in it, and follows it on a thread of its own.

mod linux;
mod listener;

use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use super::host::HostWatch;
use super::{Event, Launch, Stopper, Switches, Trace, TraceError};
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
    let (launch, switches) = (launch.clone(), Switches::default());
    let trace = Trace { events, stopper, switches: switches.clone() };
    let listen =
        move || follow(program, Listener::new(session, host, &begin, origin, &launch), &switches, &sender);
    std::thread::Builder::new().name("tracer".into()).spawn(listen)?;
    Ok(trace)
}

fn follow(mut program: Program, mut listener: Listener, switches: &Switches, events: &SyncSender<Event>) {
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
            send(Event::Stream(bytes));
        }
        listener.take_pictures().into_iter().for_each(send);
        let status = program.wait(POLL_INTERVAL.saturating_sub(began.elapsed()));
        let ended = monotonic_ns();
        let lines = program.output.iter_mut().flat_map(|output| output.lines(status.is_some()));
        lines.map(Event::Output).for_each(send);
        if let Some(status) = status {
            listener.finish(status, ended).into_iter().for_each(send);
            break status;
        }
    };
    drop(program);
    send(Event::Exited(status));
}
