//! The parent's side of a worker. Nothing here loads a driver or opens a camera.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::protocol::{Job, Message, Order, Task, WorkerEvent};
use super::{quarantine, system};
use crate::engine::{Inventory, Limits};
use crate::lifted::Lifted;
use crate::source::CameraInfo;

/// The libraries that the `cl3` crate tries, in order.
const LIBRARY_VARIABLE: &str = "OPENCL_DYLIB_PATH";
/// The hidden first argument that makes the executable a worker.
pub const WORKER_ARGUMENT: &str = "--internal-worker";
/// A driver that has not listed its devices by now has hung.
const LISTING_TIMEOUT: Duration = Duration::from_secs(60);
/// Messages that may wait for the parent. Past this the worker holds on to its records.
const BACKLOG: usize = 256;
const LAST_LINES: usize = 6;
const LONGEST_LINE_BYTES: u64 = 4_096;

#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("cannot start clscope's worker process ({0}): close other programs and try again")]
    Spawn(io::Error),
    #[error(
        "the worker process {how}{}",
        if .last_output.is_empty() { String::new() } else { format!(", after printing:\n{}\n", .last_output) }
    )]
    Died { how: String, last_output: String },
    #[error(
        "a driver did not answer within {} s: run `clinfo` to see which one hangs",
        LISTING_TIMEOUT.as_secs()
    )]
    Hung,
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for WorkerError {
    fn from(cause: io::Error) -> Self {
        Self::Spawn(cause)
    }
}

/// What [`Worker::next`] found.
pub enum Received {
    Message(Message),
    Nothing,
    /// The process has ended, and every message has been delivered.
    Ended(Result<(), WorkerError>),
}

/// Sends orders to a worker from any thread, without ever blocking.
#[derive(Clone)]
pub struct Remote {
    orders: Sender<Order>,
    child: Arc<Mutex<Child>>,
}

impl Remote {
    /// An order to a worker that has ended is dropped; [`Worker::next`] reports the end.
    pub fn send(&self, order: Order) {
        self.orders.send(order).ok();
    }

    /// Ends a worker that no longer answers.
    pub fn kill(&self) {
        self.child.lock().unwrap_or_else(PoisonError::into_inner).kill().ok();
    }
}

/// A running worker. It is killed when this is dropped, and ends by itself if this process dies.
pub struct Worker {
    remote: Remote,
    /// None marks the end of the worker's own output.
    messages: Receiver<Option<Message>>,
    last_lines: VecDeque<String>,
    closed: bool,
}

impl Worker {
    pub fn start(job: Job) -> Result<Self, WorkerError> {
        Self::spawn(&Task::Stream(Box::new(job)))
    }

    pub fn replay(lifted: &Lifted, device: Option<String>) -> Result<Self, WorkerError> {
        let (folder, manifest) = (lifted.folder.clone().into(), lifted.manifest.clone().into());
        Self::spawn(&Task::Replay { device, folder, manifest })
    }

    pub(in crate::engine) fn spawn(task: &Task) -> Result<Self, WorkerError> {
        Self::spawn_with(task, quarantine::vendors().as_deref())
    }

    fn spawn_with(task: &Task, vendors: Option<&Path>) -> Result<Self, WorkerError> {
        let task = serde_json::to_string(task).map_err(io::Error::from)?;
        let mut command = Command::new(system::own_executable()?);
        command.arg(WORKER_ARGUMENT).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.envs(vendors.map(|folder| (quarantine::VENDORS_VARIABLE, folder)));
        // On many boards the driver is the only OpenCL library, and has no version in its name.
        if cfg!(target_os = "linux") && std::env::var_os(LIBRARY_VARIABLE).is_none() {
            command.env(LIBRARY_VARIABLE, "libOpenCL.so.1;libOpenCL.so");
        }
        system::detach(&mut command);
        let mut child = command.spawn()?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three were piped")
        };
        let (orders, pending) = mpsc::channel::<Order>();
        thread::spawn(move || {
            let orders = pending.iter().filter_map(|order| serde_json::to_string(&order).ok());
            std::iter::once(task).chain(orders).try_for_each(|line| stdin.write_all((line + "\n").as_bytes()))
        });
        let (sender, messages) = mpsc::sync_channel(BACKLOG);
        let printed = sender.clone();
        thread::spawn(move || forward_lines(stderr, &printed));
        thread::spawn(move || {
            let mut stdout = BufReader::with_capacity(1 << 16, stdout);
            while Message::read(&mut stdout).is_ok_and(|message| sender.send(Some(message)).is_ok()) {}
            sender.send(None).ok();
        });
        let remote = Remote { orders, child: Arc::new(Mutex::new(child)) };
        Ok(Self { remote, messages, last_lines: VecDeque::new(), closed: false })
    }

    pub fn remote(&self) -> &Remote {
        &self.remote
    }

    pub fn next(&mut self, timeout: Duration) -> Received {
        // A dying worker's last words may trail its records. Its own children can keep that pipe open.
        let patience = if self.closed { Duration::from_millis(200) } else { timeout };
        match self.messages.recv_timeout(patience) {
            Ok(Some(message)) => {
                if let Message::Printed(line) = &message {
                    self.last_lines.truncate(LAST_LINES - 1);
                    self.last_lines.push_front(line.clone());
                }
                Received::Message(message)
            }
            Ok(None) => {
                self.closed = true;
                self.next(timeout)
            }
            Err(RecvTimeoutError::Timeout) if !self.closed => Received::Nothing,
            Err(_) => Received::Ended(self.outcome()),
        }
    }

    fn outcome(&mut self) -> Result<(), WorkerError> {
        let deadline = Instant::now() + Duration::from_secs(5);
        let status = loop {
            if let Some(status) =
                self.remote.child.lock().unwrap_or_else(PoisonError::into_inner).try_wait()?
            {
                break status;
            }
            if Instant::now() > deadline {
                self.remote.kill();
            }
            thread::sleep(Duration::from_millis(1));
        };
        if status.success() {
            return Ok(());
        }
        let last_output = self.last_lines.iter().rev().cloned().collect::<Vec<_>>().join("\n");
        Err(WorkerError::Died { how: system::describe_exit(status), last_output })
    }

    /// Waits for the one answer of a short task.
    pub(in crate::engine) fn answer<T>(
        mut self,
        pick: impl Fn(WorkerEvent) -> Option<T>,
    ) -> Result<T, WorkerError> {
        let deadline = Instant::now() + LISTING_TIMEOUT;
        loop {
            match self.next(deadline.saturating_duration_since(Instant::now())) {
                Received::Message(Message::Event(WorkerEvent::Failed(text))) => {
                    return Err(WorkerError::Failed(text));
                }
                Received::Message(Message::Event(event)) => {
                    if let Some(answer) = pick(event) {
                        return Ok(answer);
                    }
                }
                Received::Message(_) => {}
                Received::Nothing => return Err(WorkerError::Hung),
                Received::Ended(outcome) => {
                    return Err(outcome
                        .err()
                        .unwrap_or(WorkerError::Failed("the worker gave no answer".into())));
                }
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.remote.kill();
        // A process that is stuck in a driver can take long to die, so it is reaped elsewhere.
        let child = self.remote.child.clone();
        thread::spawn(move || {
            while child.lock().is_ok_and(|mut child| child.try_wait().is_ok_and(|status| status.is_none())) {
                thread::sleep(Duration::from_millis(20));
            }
        });
    }
}

fn forward_lines(output: impl Read, sender: &SyncSender<Option<Message>>) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while (&mut output).take(LONGEST_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
        if sender.send(Some(Message::Printed(String::from_utf8_lossy(&line).trim_end().into()))).is_err() {
            return;
        }
        line.clear();
    }
}

/// Lists the OpenCL devices in a worker of its own. Blocks while the drivers load.
///
/// A driver that crashes as it loads is named, and kept from every later worker.
pub fn list_devices() -> Result<Inventory, WorkerError> {
    let list = |vendors: Option<&Path>| {
        Worker::spawn_with(&Task::ListDevices, vendors)?
            .answer(|event| if let WorkerEvent::Devices(found) = event { Some(found) } else { None })
    };
    list(None).or_else(|error| match quarantine::isolate(|folder| list(Some(folder)).is_ok()) {
        Ok(problems) if !problems.is_empty() => {
            let mut inventory = list(quarantine::vendors().as_deref())?;
            inventory.problems.extend(problems);
            Ok(inventory)
        }
        _ => Err(error),
    })
}

/// After a worker died while the drivers were loading: leaves out those that crash, and names them.
pub fn leave_out_broken_drivers() -> Vec<String> {
    let problems = list_devices().map(|inventory| inventory.problems).unwrap_or_default();
    quarantine::vendors().map(|_| problems).unwrap_or_default()
}

/// Lists the cameras in a worker of its own. Blocks meanwhile.
pub fn list_cameras() -> Result<Vec<CameraInfo>, WorkerError> {
    Worker::spawn(&Task::ListCameras)?
        .answer(|event| if let WorkerEvent::Cameras(found) = event { Some(found) } else { None })
}

/// Measures a device's limits for transfers of `bytes`, in a worker of its own. Blocks for a second or two.
pub fn measure_limits(device: Option<String>, bytes: usize) -> Result<Limits, WorkerError> {
    Worker::spawn(&Task::MeasureLimits { device, bytes })?
        .answer(|event| if let WorkerEvent::Limits(found) = event { Some(found) } else { None })
}
