//! The worker's side of the pipe. A thread of its own does the writing, so the engine never waits for it.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::protocol::Message;
use super::system;
use crate::engine::recorder::{Clock, SharedEncoder};
use crate::machine::Meter;
use crate::record::Nanos;

/// Records reach the parent this often, which is also the most that a crash can lose.
const PERIOD: Duration = Duration::from_millis(10);
/// What the worker's threads have used is recorded this often, and when it rests or wakes.
const METER_PERIOD: Nanos = 25_000_000;
/// If this much is waiting for a parent that does not read, the engine pauses rather than drop records.
const MOST_WAITING_BYTES: usize = 64 << 20;

enum Post {
    Message(Message),
    /// Answers when the records so far are written.
    Flush(Sender<()>),
    /// No records are coming until the next post.
    Rest,
    Wake,
}

pub struct Outbox {
    posts: Sender<Post>,
    encoder: SharedEncoder,
    writer: JoinHandle<()>,
}

impl Outbox {
    pub(super) fn new(pipe: File, encoder: SharedEncoder, clock: Clock) -> Self {
        let (posts, pending) = mpsc::channel();
        let records = encoder.clone();
        let writer = thread::spawn(move || {
            let mut pipe = BufWriter::new(pipe);
            let mut write = |message: Message| {
                if message.write(&mut pipe).and_then(|()| pipe.flush()).is_err() {
                    system::exit_with_children();
                }
            };
            let mut patience = PERIOD;
            let (mut meter, mut meter_due) = (Meter::of_worker(clock.now()), 0);
            loop {
                let post = pending.recv_timeout(std::mem::replace(&mut patience, PERIOD));
                let is_due = clock.now() >= meter_due && !matches!(post, Err(RecvTimeoutError::Disconnected));
                if is_due || matches!(post, Ok(Post::Rest | Post::Wake)) {
                    meter_due = clock.now() + METER_PERIOD;
                    record_usage(&mut meter, clock, &records);
                }
                let bytes = records.lock().take();
                if !bytes.is_empty() {
                    write(Message::Records(bytes));
                }
                match post {
                    Ok(Post::Message(message)) => write(message),
                    Ok(Post::Flush(done)) => drop(done),
                    Ok(Post::Rest) => patience = Duration::MAX,
                    Ok(Post::Wake) | Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        });
        Self { posts, encoder, writer }
    }

    fn post(&self, post: Post) {
        // The writer ends only with the process.
        self.posts.send(post).ok();
    }

    /// The message follows all records so far.
    pub fn send(&self, message: Message) {
        self.post(Post::Message(message));
    }

    pub fn is_overfull(&self) -> bool {
        self.encoder.lock().waiting_bytes() > MOST_WAITING_BYTES
    }

    /// Waits until the parent has been sent every record so far.
    pub fn flush(&self) {
        let (done, written) = mpsc::channel();
        self.post(Post::Flush(done));
        written.recv().ok();
    }

    /// Lets the writer sleep while `wait` does, so that a paused worker uses no CPU.
    pub fn rest<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.post(Post::Rest);
        let result = wait();
        self.post(Post::Wake);
        result
    }

    pub fn close(self) {
        drop(self.posts);
        self.writer.join().ok();
    }
}

fn record_usage(meter: &mut Meter, clock: Clock, encoder: &SharedEncoder) {
    // The engine needs the encoder for each call, so it is not held while the system is asked.
    let mut records = Vec::new();
    meter.read(clock.now(), &mut records);
    let mut encoder = encoder.lock();
    for record in &records {
        encoder.host(record);
    }
}
