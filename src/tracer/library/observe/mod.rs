//! Forwards the program's calls, and tells the launcher what they did.

mod call;
mod callbacks;
pub mod functions;
pub mod loaders;
mod message;
pub mod process;
mod queues;
pub mod sites;
pub mod thread;
