//! The worker process, in which all drivers and cameras are used, and the parent's handle on it.

mod client;
mod protocol;
mod system;

pub use client::{Heard, Remote, WORKER_ARGUMENT, Worker, WorkerError, list_cameras, list_devices};
pub use protocol::{Event, Job, Length, Message, Order, Preview, PreviewRequest, Resume, StageInfo};
