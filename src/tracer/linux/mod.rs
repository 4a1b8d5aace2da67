//! The launcher: starts the program with the library in it, and follows it on a thread of its own.

mod output;
mod program;

use std::sync::mpsc::{SendError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use super::{Event, Launch, Stopper, Trace, TraceError};
use crate::record::{Begin, Encoder, End, Producer};
use program::Program;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const QUEUED_EVENTS: usize = 512;

pub fn start(launch: &Launch) -> Result<Trace, TraceError> {
    let command = launch.command.iter().map(|word| word.display().to_string()).collect();
    let encoder = Encoder::new(&Begin::now(Producer::Tracer, command));
    let stopper = Stopper::default();
    let program = Program::start(launch, Vec::new(), stopper.clone())?;
    let (sender, events) = sync_channel(QUEUED_EVENTS);
    std::thread::Builder::new().name("tracer".into()).spawn(move || follow(program, encoder, &sender))?;
    Ok(Trace { events, stopper })
}

fn follow(
    mut program: Program,
    mut encoder: Encoder,
    events: &SyncSender<Event>,
) -> Result<(), SendError<Event>> {
    let started = Instant::now();
    loop {
        let status = program.poll();
        for line in program.output.iter_mut().flat_map(|output| output.lines(status.is_some())) {
            events.send(Event::Output(line))?;
        }
        if let Some(status) = status {
            encoder.end(&End {
                at: started.elapsed().as_nanos() as i64,
                exit_status: Some(status),
                ..End::default()
            });
            events.send(Event::Stream(encoder.take()))?;
            return events.send(Event::Exited(status));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}
