//! The library that is loaded into traced programs. It uses only `std`; `build.rs` compiles it.
//!
//! It forwards every OpenCL call to the loader that the program chose, and writes what it saw to a ring in
//! shared memory. It starts no thread, never waits for the device or the launcher, and holds no lock across a
//! call into a driver. Whatever can be worked out elsewhere is left to the launcher.
//!
//! Functions that take an `Address` from the program are `unsafe` on one condition, which the program has
//! promised by making the call: that the arguments are valid as the OpenCL specification demands.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[macro_use]
#[path = "../protocol/facts.rs"]
mod facts;
#[path = "../../record/fingerprint.rs"]
mod fingerprint;
#[path = "../protocol/layout.rs"]
mod layout;

/// Public because the library has a use for only a part of it.
#[path = "../../record/api.rs"]
pub mod api;
mod attach;
mod observe;
mod python;
mod sys;
