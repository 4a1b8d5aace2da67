//! Traces on another machine. The user's ssh starts clscope there, and the two talk through its input and output.
//!
//! The command travels that way too, so no shell reads it, and the program is ended if the connection is.

mod client;
mod messages;
mod server;
mod ssh;

pub(super) use client::start;
pub use server::serve;

/// Makes clscope the far end. It is no part of the command line's interface.
pub const SERVE_ARGUMENT: &str = "--internal-remote";
