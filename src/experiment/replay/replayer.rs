//! A worker that holds a lifted launch. A crash or an endless kernel ends only the worker, and another is started.

use std::time::{Duration, Instant};

use crate::capture::Stats;
use crate::engine::replay::{Code, Groups, Reply, Request};
use crate::engine::worker::{Message, Order, Received, Worker, WorkerError, WorkerEvent};
use crate::lifted::{Lifted, LiftedError, Shape};
use crate::ops::user::Description;
use crate::record::Nanos;

const OTHER_ANSWER: &str = "the worker gave another answer";
const FIRST_PATIENCE: Duration = Duration::from_secs(120);
/// Once the launch's own time is known, a request may take this many times as long as that did, and this much more.
const PATIENCE_FACTOR: u32 = 20;
const LEAST_PATIENCE: Duration = Duration::from_secs(10);
/// One timed run is the median of launches that take about this long together.
const RUN_NS: Nanos = 10_000_000;
const MOST_LAUNCHES: Nanos = 9;

#[derive(Debug, thiserror::Error)]
pub enum ReplayError {
    #[error(transparent)]
    Files(#[from] LiftedError),
    #[error(transparent)]
    Worker(#[from] WorkerError),
    #[error("`{kernel}` cannot be run on {device}, because {why}")]
    CannotRun { kernel: String, device: String, why: String },
    #[error("stopped before the launch had been measured")]
    Stopped,
}

/// The inner error says why one variant cannot be run.
pub type Attempt<T> = Result<Result<T, String>, ReplayError>;

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub code: Code,
    pub shape: Shape,
}

/// For each memory object, its bytes if a launch has changed them.
pub type Changes = Vec<Option<Vec<u8>>>;

pub struct Replayer<'a> {
    pub lifted: Lifted,
    /// Its name.
    pub device: String,
    wanted_device: Option<String>,
    worker: Option<Worker>,
    patience: Duration,
    is_cancelled: &'a dyn Fn() -> bool,
}

impl<'a> Replayer<'a> {
    pub fn start(
        lifted: &Lifted,
        device: Option<String>,
        is_cancelled: &'a dyn Fn() -> bool,
    ) -> Result<Self, ReplayError> {
        let (lifted, patience) = (lifted.clone(), FIRST_PATIENCE);
        let mut replayer = Self {
            lifted,
            device: String::new(),
            wanted_device: device,
            worker: None,
            patience,
            is_cancelled,
        };
        replayer.worker = Some(replayer.new_worker()?);
        Ok(replayer)
    }

    fn new_worker(&mut self) -> Result<Worker, ReplayError> {
        let mut worker = Worker::replay(&self.lifted, self.wanted_device.clone())?;
        if let (Reply::Ready { device }, _) =
            self.listen(&mut worker, FIRST_PATIENCE)?.map_err(WorkerError::Failed)?
        {
            self.device = device;
        }
        Ok(worker)
    }

    fn listen(&self, worker: &mut Worker, patience: Duration) -> Attempt<(Reply, Changes)> {
        let (started, mut changes) = (Instant::now(), vec![None; self.lifted.manifest.memory.len()]);
        while started.elapsed() < patience {
            if (self.is_cancelled)() {
                return Err(ReplayError::Stopped);
            }
            match worker.next(Duration::from_millis(50)) {
                Received::Message(Message::Memory(number, bytes)) if number < changes.len() => {
                    changes[number] = Some(bytes)
                }
                Received::Message(Message::Event(WorkerEvent::Replay(reply))) => {
                    return Ok(Ok((reply, changes)));
                }
                Received::Message(Message::Event(WorkerEvent::Failed(why))) => return Ok(Err(why)),
                Received::Ended(outcome) => {
                    return Ok(Err(outcome
                        .err()
                        .map_or("the worker ended early".into(), |it| it.to_string().trim_end().into())));
                }
                Received::Message(_) | Received::Nothing => {}
            }
        }
        Ok(Err(format!("it had not ended after {} s", patience.as_secs())))
    }

    fn ask(&mut self, request: Request) -> Attempt<(Reply, Changes)> {
        let mut worker = self.worker.take().map_or_else(|| self.new_worker(), Ok)?;
        worker.remote().send(Order::Replay(Box::new(request)));
        let answer = self.listen(&mut worker, self.patience)?;
        self.worker = answer.is_ok().then_some(worker);
        Ok(answer.and_then(|answer| if let Reply::Refused(why) = answer.0 { Err(why) } else { Ok(answer) }))
    }

    /// `taken` is what building and checking the launch as it is has taken.
    pub fn limit_patience(&mut self, taken: Duration) {
        self.patience = LEAST_PATIENCE + taken * PATIENCE_FACTOR;
    }

    pub fn code_of(&self, source: String) -> Code {
        Code {
            source,
            options: self.lifted.manifest.options.clone(),
            kernel: self.lifted.manifest.kernel.clone(),
        }
    }

    pub fn variant_of(&self, source: String) -> Variant {
        Variant { code: self.code_of(source), shape: self.lifted.manifest.shape.clone() }
    }

    /// For a variant without which nothing can be measured.
    pub fn needed<T>(&self, attempt: Result<T, String>) -> Result<T, ReplayError> {
        let (kernel, device) = (self.lifted.manifest.kernel.clone(), self.device.clone());
        attempt.map_err(|why| ReplayError::CannotRun { kernel, device, why })
    }

    pub fn describe(&mut self, code: &Code) -> Attempt<Description> {
        Ok(self.ask(Request::Describe(code.clone()))?.and_then(|(reply, _)| match reply {
            Reply::Described(description) => Ok(description),
            _ => Err(OTHER_ANSWER.into()),
        }))
    }

    pub fn check(&mut self, variant: &Variant, zeroed: &[usize]) -> Attempt<(Changes, Groups)> {
        let Variant { code, shape } = variant.clone();
        Ok(self.ask(Request::Check { code, shape, zeroed: zeroed.into() })?.and_then(|answer| match answer {
            (Reply::Checked(groups), changes) => Ok((changes, groups)),
            _ => Err(OTHER_ANSWER.into()),
        }))
    }

    /// `expected` is about how long a launch takes.
    pub fn time(&mut self, variant: &Variant, expected: Nanos) -> Attempt<Nanos> {
        let Variant { code, shape } = variant.clone();
        let launches = (RUN_NS / expected.max(1)).clamp(1, MOST_LAUNCHES) as u32;
        Ok(self.ask(Request::Time { code, shape, launches })?.and_then(|(reply, _)| {
            let times = if let Reply::Times(times) = reply { times } else { Vec::new() };
            Stats::median_of(times).filter(|&time| time > 0).ok_or("the device gives no times".into())
        }))
    }
}
