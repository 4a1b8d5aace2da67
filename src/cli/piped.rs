//! A capture on standard input. Ctrl-C reaches the whole pipeline, and must not cost the report of what has arrived.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use super::interrupt;

const PIECE_BYTES: usize = 1 << 20;
/// After Ctrl-C the stream has this long to end by itself. A second one ends it at once.
const GRACE: Duration = Duration::from_secs(5);

pub struct Piped {
    pieces: Receiver<io::Result<Vec<u8>>>,
    piece: Cursor<Vec<u8>>,
    interrupted_at: Option<Instant>,
}

impl Piped {
    pub fn new() -> Self {
        interrupt::watch();
        let (sender, pieces) = sync_channel(1);
        std::thread::spawn(move || {
            let mut buffer = vec![0; PIECE_BYTES];
            loop {
                let piece = match io::stdin().read(&mut buffer) {
                    Ok(0) => return,
                    read => read.map(|count| buffer[..count].to_vec()),
                };
                if sender.send(piece).is_err() {
                    return;
                }
            }
        });
        Self { pieces, piece: Cursor::default(), interrupted_at: None }
    }

    fn is_given_up(&mut self) -> bool {
        match interrupt::count() {
            0 => false,
            1 => self.interrupted_at.get_or_insert_with(Instant::now).elapsed() > GRACE,
            _ => true,
        }
    }
}

impl Read for Piped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.position() == self.piece.get_ref().len() as u64 && !self.is_given_up() {
            match self.pieces.recv_timeout(Duration::from_millis(100)) {
                Ok(piece) => self.piece = Cursor::new(piece?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.piece.read(buffer)
    }
}
