//! The far end: traces the program that it is told to, and passes on all that comes of it.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::Duration;

use super::messages::{self, GREETING, Order, Reply, SentFix, VERSION};
use crate::tracer::picture_request::Request;
use crate::tracer::{Console, Snapshot, Stopper, Switches, TraceError, TraceEvent};

const PIECE_BYTES: usize = 64 << 10;
/// How long the program's last output is waited for. A child that outlives it may keep the pipes open.
const LINGER: Duration = Duration::from_secs(1);

pub fn serve() -> ExitCode {
    let greeted = writeln!(io::stdout(), "\n{GREETING}{VERSION}");
    if let Err(error) = greeted.map_err(TraceError::from).and_then(|()| trace()) {
        reply(&Reply::Failed(error.to_string()), &[]);
    }
    ExitCode::SUCCESS
}

/// If the connection is gone, the thread that reads the orders notices, and ends the program.
fn reply(message: &Reply, bytes: &[u8]) {
    messages::send(&mut io::stdout().lock(), message, bytes).ok();
}

fn trace() -> Result<(), TraceError> {
    let (Order::Start(job), _) = messages::receive(&mut io::stdin())? else { return Ok(()) };
    let sources = tempfile::tempdir()?;
    let launch = job.unpack(sources.path())?;
    let ((input, input_pieces), (done, all_done)) = (channel::<Vec<u8>>(), channel::<()>());
    let mut pipes = None;
    if launch.console == Console::Shared {
        let ((stdin, mut to_stdin), (from_stdout, stdout), (from_stderr, stderr)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        pipes = Some([stdin.into(), stdout.into(), stderr.into()]);
        thread::spawn(move || {
            for piece in input_pieces {
                if piece.is_empty() || to_stdin.write_all(&piece).is_err() {
                    break;
                }
                reply(&Reply::InputTaken, &[]);
            }
        });
        for (pipe, kind) in [(from_stdout, Reply::Stdout), (from_stderr, Reply::Stderr)] {
            let done = done.clone();
            thread::spawn(move || {
                relay(pipe, &kind);
                drop(done);
            });
        }
    }
    drop(done);
    let trace = launch.start_with(pipes)?;
    let (stopper, switches, folder) = (trace.stopper, trace.switches, sources.path().to_owned());
    thread::spawn(move || obey(&stopper, &switches, &input, &folder));
    for event in trace.events {
        match event {
            TraceEvent::Stream(bytes) => reply(&Reply::Stream, &bytes),
            TraceEvent::Output(line) => reply(&Reply::Line(line), &[]),
            TraceEvent::Picture(snapshot) => {
                let Snapshot { request, pick, site, bytes, hints, cost } = *snapshot;
                let refusal = bytes.as_ref().err().cloned();
                reply(
                    &Reply::Picture { request, pick, site, refusal, hints, cost },
                    &bytes.unwrap_or_default(),
                );
            }
            TraceEvent::Reads(_) => {}
            TraceEvent::Failed(error) => return Err(error),
            TraceEvent::Exited(status) => {
                // This ends when both relays have dropped their senders.
                all_done.recv_timeout(LINGER).ok();
                reply(&Reply::Exited(status), &[]);
            }
        }
    }
    Ok(())
}

fn relay(mut pipe: impl Read, kind: &Reply) {
    let mut piece = vec![0; PIECE_BYTES];
    while let Ok(count @ 1..) = pipe.read(&mut piece) {
        reply(kind, &piece[..count]);
    }
}

fn obey(stopper: &Stopper, switches: &Switches, input: &Sender<Vec<u8>>, sources: &Path) {
    while let Ok((order, bytes)) = messages::receive(&mut io::stdin()) {
        match order {
            Order::Start(_) => {}
            Order::Fixes(fixes) => {
                match fixes.into_iter().map(|fix: SentFix| fix.unpack(sources)).collect() {
                    Ok(fixes) => switches.set(fixes),
                    Err(error) => {
                        reply(&Reply::Line(format!("clscope: the fixes could not be changed: {error}")), &[])
                    }
                }
            }
            Order::Pictures(text) => switches.ask_for_pictures(Request::parse(&text).unwrap_or_default()),
            Order::Stop(stop) => stopper.request(stop),
            Order::Input => drop(input.send(bytes)),
        }
    }
    stopper.stop();
}
