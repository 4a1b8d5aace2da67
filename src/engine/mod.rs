//! Runs a chain of ops on a device under a strategy, and records every call that this takes.

mod assembler;
mod cl;
mod device;
mod error;
mod input;
mod inventory;
mod limits;
mod marks;
mod pipeline;
mod previews;
mod recorder;
pub mod replay;
mod runner;
mod settings;
mod signatures;
mod strategy;
mod tuned;
mod versions;
pub mod worker;

pub use inventory::{Inventory, REFERENCE, reference_device};
pub use limits::Limits;
pub use settings::{Playback, Settings};
pub use strategy::{SWITCHES, Strategy, Switch};
pub use tuned::TuningKey;
#[cfg(feature = "gui")]
pub use versions::Proven;
