//! Runs a chain of ops on a device under a strategy, and records every call that this takes.

mod inventory;
mod settings;
mod strategy;
pub mod worker;

pub use inventory::{Inventory, REFERENCE, reference_device};
pub use settings::{Playback, Settings};
pub use strategy::{SWITCHES, Strategy, StrategyError, Switch};
