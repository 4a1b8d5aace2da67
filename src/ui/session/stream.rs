//! Takes in a record stream from a pipe.

use std::io::{self, Read};
use std::sync::{Arc, mpsc};
use std::thread;

use super::{State, Store};

const PIECE_BYTES: usize = 64 << 10;
/// Pieces that may wait while a query holds the recording, before the producer is held up.
const BACKLOG: usize = 1_024;

/// Feeds the store until the stream ends. Returns why it ended, if not in order.
pub fn follow(mut stream: impl Read + Send + 'static, store: &Arc<Store>) -> Result<(), String> {
    let (sender, pieces) = mpsc::sync_channel(BACKLOG);
    thread::spawn(move || {
        let mut buffer = vec![0; PIECE_BYTES];
        loop {
            let piece = match stream.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map(|count| buffer[..count].to_vec()),
            };
            if sender.send(piece).is_err() {
                return;
            }
        }
    });
    let outcome = pieces.into_iter().try_for_each(|piece| {
        let piece = piece.map_err(|error| format!("cannot read the stream: {error}"))?;
        store.feed(&piece).map_err(|error| error.to_string())?;
        store.live().state = State::Running;
        Ok(())
    });
    let has_begun = store.write(|recording| {
        recording.capture.close();
        recording.ids().is_some()
    });
    outcome.and(has_begun.then_some(()).ok_or("the stream ended before its first record".into()))
}
