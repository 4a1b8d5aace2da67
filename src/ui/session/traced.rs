//! A traced program, and the thread that takes in its records and output.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::{Answer, State, Store, WantedPictures};
use crate::tracer::{Launch, Stopper, Switches, Trace, TraceEvent};

pub struct Traced {
    pub stopper: Stopper,
    pub switches: Switches,
    /// How to run it again.
    pub launch: Launch,
    /// The pictures that it was asked for as it started.
    pub first_wish: WantedPictures,
    thread: Option<JoinHandle<()>>,
}

impl Traced {
    pub fn new(
        store: Arc<Store>,
        Trace { events, stopper, switches }: Trace,
        launch: Launch,
        first_wish: WantedPictures,
    ) -> Self {
        let listen = move || {
            let mut fed = Ok(());
            store.live().state = State::Running;
            for event in events {
                match event {
                    TraceEvent::Stream(bytes) => {
                        fed = fed.and_then(|()| store.feed(&bytes).map_err(|error| error.to_string()))
                    }
                    TraceEvent::Output(line) => store.print(line),
                    TraceEvent::Picture(snapshot) => {
                        let answer = Answer::from(*snapshot);
                        store.update(|live| {
                            // Many processes can answer while nobody looks.
                            live.answers.retain(|old| old.pick != answer.pick);
                            live.answers.push(answer);
                        });
                    }
                    TraceEvent::Reads(_) => {}
                    TraceEvent::Exited(_) => break,
                    TraceEvent::Failed(error) => {
                        fed = Err(error.to_string());
                        break;
                    }
                }
            }
            store.write(|recording| recording.capture.close());
            store.update(|live| live.state = fed.map_or_else(State::Died, |()| State::Ended));
        };
        Self { stopper, switches, launch, first_wish, thread: Some(thread::spawn(listen)) }
    }

    /// The tracer kills a program that ignores the request, so this returns within seconds.
    pub fn stop_and_wait(&mut self) {
        if let Some(thread) = self.thread.take().filter(|thread| !thread.is_finished()) {
            self.stopper.stop();
            thread.join().ok();
        }
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        if self.thread.as_ref().is_some_and(|thread| !thread.is_finished()) {
            self.stopper.stop();
        }
    }
}
