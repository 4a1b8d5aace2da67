//! The library that is loaded into traced programs. It uses only `std`; `build.rs` compiles it.
//!
//! It forwards every OpenCL call to the loader that the program chose, and writes what it saw to a ring in
//! shared memory. It starts no thread, never waits for the launcher, waits for the device only where a fix owes the
//! program a wait, and holds no lock across a call into a driver.
//! Whatever can be worked out elsewhere is left to the launcher.
//!
//! | Folder | Its job |
//! | --- | --- |
//! | `attach` | The ways by which a program's calls reach us |
//! | `observe` | Forwarding and recording them |
//! | `fixes` | Changing what they do, and lifting a launch, if the launcher asks for that |
//! | `python` | The interpreter's stack and its extension modules |
//! | `sys` | The operating system, raw memory, the native stack and the OpenCL libraries |
//!
//! Each uses only those below it.

#![cfg(can_trace)]

#[macro_use]
#[path = "../protocol/facts.rs"]
pub mod facts;
#[path = "../../record/fingerprint.rs"]
mod fingerprint;
#[path = "../protocol/layout.rs"]
mod layout;
#[path = "../lift_files.rs"]
mod lift_files;
#[cfg(windows)]
#[path = "../protocol/windows.rs"]
mod windows;

// These are public because the library has a use for only a part of them.
#[path = "../../record/api.rs"]
pub mod api;
#[path = "../../record/fix.rs"]
pub mod fix;
#[path = "../ownership.rs"]
pub mod ownership;
#[path = "../picture_request.rs"]
pub mod picture_request;

mod attach;
mod fixes;
mod observe;
mod python;
mod sys;
