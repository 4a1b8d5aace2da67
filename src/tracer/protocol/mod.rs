//! The launcher's side of what it shares with the library, which compiles all here but `reader.rs` too.

#[macro_use]
mod facts;
pub mod layout;
mod reader;
#[cfg(windows)]
pub mod windows;

use crate::record::fix;
pub use facts::Activation;
pub use reader::{Fact, Facts, messages};
