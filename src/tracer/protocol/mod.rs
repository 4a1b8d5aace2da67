//! The launcher's side of what it shares with the library, which compiles `facts.rs` and `layout.rs` too.

#[macro_use]
mod facts;
pub mod layout;
mod reader;

use crate::record::fix;
pub use facts::Activation;
pub use reader::{Fact, Facts, messages};
