//! The worker process, in which all drivers and cameras are used, and the parent's handle on it.

mod client;
mod outbox;
mod protocol;
mod quarantine;
mod serve;
mod system;

pub use client::{
    Received, Remote, WORKER_ARGUMENT, Worker, WorkerError, leave_out_broken_drivers, list_cameras,
    list_devices, measure_limits,
};
pub(super) use outbox::Outbox;
pub use protocol::{
    Job, Launched, Launches, Length, Message, Order, Preview, PreviewHeader, PreviewRequest, Resume,
    StageInfo, WorkerEvent,
};
pub use serve::serve;
pub use system::own_executable;
