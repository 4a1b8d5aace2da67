//! Reads a source on a thread of its own, so that decoding stays out of the consumer's time.

mod replay;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use self::replay::Replay;
use super::camera::CameraProblem;
use super::{Next, Opened, Reader, SourceError, SourceInfo, SourceSpec};

/// How many frames are decoded ahead.
const DEPTH: usize = 3;
/// Cameras that wake up and adjust their exposure take a few seconds over the first frame.
const STALL: Duration = Duration::from_secs(10);
/// How long a dropped feed waits for its reader to finish a frame and reap ffmpeg.
const CLOSING: Duration = Duration::from_secs(1);
/// How often a waiting consumer looks for a stall.
const WATCH: Duration = Duration::from_secs(1);

type Item = Result<Next, SourceError>;

pub struct Feed {
    info: SourceInfo,
    shared: Arc<Shared>,
    /// Disconnects when the thread has dropped its reader.
    thread: Receiver<Result<SourceInfo, SourceError>>,
    /// The index of the camera, if it is one.
    camera: Option<u32>,
    replay: Replay,
    looping: bool,
    /// A pass is over, and the next has not begun.
    ended: bool,
}

struct Shared {
    state: Mutex<State>,
    /// Wakes the consumer.
    filled: Condvar,
    /// Wakes the reader.
    wanted: Condvar,
}

struct State {
    queue: VecDeque<Item>,
    /// The passes that the consumer has asked the reader for.
    passes: u64,
    /// One of the two sides has gone.
    closed: bool,
    last_delivery: Instant,
}

impl Feed {
    /// Returns once the first frame is ready, or a camera has started.
    pub fn open(spec: &SourceSpec, looping: bool) -> Result<Self, SourceError> {
        let camera = if let SourceSpec::Camera { index, .. } = spec { Some(*index) } else { None };
        let spec = spec.clone();
        Self::start(move || super::open(&spec), camera, looping)
    }

    fn start(
        open: impl FnOnce() -> Result<Opened, SourceError> + Send + 'static,
        camera: Option<u32>,
        looping: bool,
    ) -> Result<Self, SourceError> {
        let state = State { queue: VecDeque::new(), passes: 1, closed: false, last_delivery: Instant::now() };
        let shared =
            Arc::new(Shared { state: Mutex::new(state), filled: Condvar::new(), wanted: Condvar::new() });
        let (opened, thread) = mpsc::channel();
        let producer = Producer(Arc::clone(&shared));
        let work = move || match open().and_then(|opened| producer.prime(opened)) {
            Ok((info, mut reader)) => {
                let live = info.live;
                if opened.send(Ok(info)).is_ok()
                    && let Err(error) = producer.pump(reader.as_mut(), live)
                {
                    producer.push(Err(error), live);
                }
            }
            Err(error) => drop(opened.send(Err(error))),
        };
        thread::Builder::new().name("source".into()).spawn(work).map_err(SourceError::Thread)?;
        let info = match (thread.recv_timeout(camera.map_or(Duration::MAX, |_| STALL)), camera) {
            (Ok(info), _) => info?,
            (Err(RecvTimeoutError::Timeout), Some(index)) => return Err(stalled(index)),
            (Err(_), _) => return Err(SourceError::Stopped),
        };
        let replay = Replay::new(info.ends);
        Ok(Self { info, shared, thread, camera, replay, looping, ended: false })
    }

    pub fn info(&self) -> &SourceInfo {
        &self.info
    }

    /// Turning looping on also restarts a source that had ended.
    pub fn set_looping(&mut self, looping: bool) {
        self.looping = looping;
        if self.ended && looping {
            self.restart();
        }
    }

    /// Waits up to `timeout`; zero polls. An error is final.
    pub fn next(&mut self, timeout: Duration) -> Item {
        while !self.ended {
            match self.replay.next().map_or_else(|| self.receive(timeout), Ok)? {
                Next::End if self.looping || !self.info.ends => self.restart(),
                Next::End => self.ended = true,
                next => return Ok(next),
            }
        }
        Ok(Next::End)
    }

    fn restart(&mut self) {
        self.ended = false;
        if !self.replay.restart() {
            self.shared.lock().passes += 1;
            self.shared.wanted.notify_one();
        }
    }

    fn receive(&mut self, timeout: Duration) -> Item {
        let started = Instant::now();
        let mut state = self.shared.lock();
        loop {
            if let Some(item) = state.queue.pop_front() {
                drop(state);
                self.shared.wanted.notify_one();
                if let Ok(Next::Frame(picture)) = &item {
                    self.replay.keep(picture);
                }
                return item;
            }
            if state.closed {
                return Err(SourceError::Stopped);
            }
            if let Some(index) = self.camera.filter(|_| state.last_delivery.elapsed() > STALL) {
                return Err(stalled(index));
            }
            let left = timeout.saturating_sub(started.elapsed()).min(WATCH);
            if left.is_zero() {
                return Ok(Next::Pending);
            }
            state = self.shared.filled.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.shared.close();
        // A camera may have stalled, and is never waited for.
        if !self.info.live {
            // Either outcome is fine: a reader that is still blocked closes itself when it returns.
            let _ = self.thread.recv_timeout(CLOSING);
        }
    }
}

fn stalled(index: u32) -> SourceError {
    CameraProblem::Stalled(STALL.as_secs()).at(index)
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self) {
        self.lock().closed = true;
        self.filled.notify_one();
        self.wanted.notify_one();
    }
}

/// The thread's side. Dropping it, by a decoder's panic too, tells the consumer.
struct Producer(Arc<Shared>);

impl Producer {
    /// Reads up to the first frame, so that a file that has none fails to open.
    fn prime(&self, (info, mut reader): Opened) -> Result<Opened, SourceError> {
        self.0.lock().last_delivery = Instant::now();
        let mut ready = info.live;
        while !ready {
            let next = reader.read()?;
            ready = matches!(next, Next::Frame(_));
            self.push(Ok(next), false);
        }
        Ok((info, reader))
    }

    fn pump(&self, reader: &mut dyn Reader, live: bool) -> Result<(), SourceError> {
        let mut passes = 1;
        while self.wait_until(|state| live || state.queue.len() < DEPTH) {
            match reader.read()? {
                Next::End => {
                    self.push(Ok(Next::End), live);
                    if self.wait_until(|state| state.passes > passes) {
                        reader.rewind()?;
                    }
                    passes += 1;
                }
                Next::Notice(_) if passes > 1 => {}
                Next::Pending => {}
                next => self.push(Ok(next), live),
            }
        }
        Ok(())
    }

    /// False if the feed was dropped instead.
    fn wait_until(&self, ready: impl Fn(&State) -> bool) -> bool {
        let woken = self.0.wanted.wait_while(self.0.lock(), |state| !state.closed && !ready(state));
        !woken.unwrap_or_else(PoisonError::into_inner).closed
    }

    fn push(&self, item: Item, live: bool) {
        let mut state = self.0.lock();
        if live && matches!(item, Ok(Next::Frame(_))) {
            state.queue.retain(|stale| !matches!(stale, Ok(Next::Frame(_))));
        }
        state.queue.push_back(item);
        state.last_delivery = Instant::now();
        drop(state);
        self.0.filled.notify_one();
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.0.close();
    }
}
