//! Forwards the program's calls, and tells the launcher what they did.

mod bursts;
mod call;
mod callbacks;
pub mod functions;
mod host_memory;
pub mod loaders;
mod message;
mod output;
mod pictures;
pub mod process;
mod queues;
mod repeats;
pub mod sites;
pub mod thread;
mod times;
