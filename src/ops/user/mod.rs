//! The `kernel` op: any OpenCL C file, with its arguments bound by type and name.
//!
//! A [`Source`] is the file's text. A [`Table`] says what every argument and setting gets, and why. A
//! [`UserOp`] is a table with no open question, fixed to its input.

mod binding;
mod branches;
#[cfg(any(feature = "gui", test))]
mod copy;
mod expression;
mod form;
mod infer;
mod launch;
mod names;
mod parameter;
mod preprocess;
mod signature;
mod source;
mod table;
#[cfg(test)]
mod tests;
pub mod tokens;
mod usage;
mod values;

pub use branches::Branches;
#[cfg(any(feature = "gui", test))]
pub use copy::{EXAMPLES, copy_of_built_in};
pub(super) use launch::UserOp;
pub use parameter::{Description, Parameter, Space};
pub use preprocess::with_define;
pub use source::{MOST_SOURCE_BYTES, Source, included, with_places};
#[cfg(any(feature = "gui", test))]
pub use table::{Origin, Row, Table};
#[cfg(feature = "gui")]
pub use {signature::is_type, source::DEFAULT_MARK, tokens::Class, tokens::pieces};

use super::{OpError, OpSpec};

pub const NAME: &str = "kernel";
pub const SUMMARY: &str =
    "Runs a kernel from your own OpenCL C file; ARGUMENT=VALUE sets any of its arguments";

/// What the op takes besides the kernel's arguments.
pub const SETTINGS: [(&str, &str); 9] = [
    ("file", "The .cl file"),
    ("name", "The kernel, if the file has several"),
    (
        "in-format",
        "What it reads: gray, rgb, rgba, float, float4, yuyv, uyvy, nv12, i420, or any (gray or rgb)",
    ),
    ("out-format", "What it writes: gray, rgb, rgba, float, float4, weights, or same"),
    ("out-size", "The output's size, such as width/2 x height/2"),
    ("global", "How many work-items run, such as width/4 x height"),
    ("local", "The work-group size: auto, driver, or a size such as 16x16"),
    ("options", "Build options, such as -DRADIUS=2 -I include"),
    ("fill", "A value from 0 to 255 that every output byte gets before the launch"),
];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum KernelError {
    #[error("the kernel op needs a file: write kernel:file=blur.cl")]
    NoFile,
    #[error("cannot read the kernel file {path}: {cause}. Give file= the path of an OpenCL C text")]
    Read { path: String, cause: String },
    #[error(
        "{file} with what it includes is larger than the limit of {} KiB: leave out what the kernel does not use",
        MOST_SOURCE_BYTES >> 10
    )]
    TooLarge { file: String },
    #[error("{place}: error: {problem}")]
    Text { place: String, problem: String },
    #[error("{0} has no kernel: declare one as `kernel void name(...)`")]
    NoKernel(String),
    #[error("{file} has the kernels {kernels}: choose one with name=")]
    WhichKernel { file: String, kernels: String },
    #[error("the kernel `{kernel}` has no argument or setting `{key}`: it takes {valid}")]
    UnknownKey { kernel: String, key: String, valid: String },
    #[error("it is unclear how to run the kernel `{kernel}`:\n{questions}")]
    Unclear { kernel: String, questions: String },
    #[error("`{what}` of the kernel `{kernel}` cannot be '{value}': {why}")]
    Value { kernel: String, what: String, value: String, why: String },
    #[error("the kernel `{kernel}` reads {wanted}, but its input is {found}: {remedy}")]
    Input { kernel: String, wanted: String, found: String, remedy: String },
    #[error("the work-group size {local} does not fit the kernel `{kernel}`: {why}")]
    Local { kernel: String, local: String, why: String },
    #[error("`{0}` is OpenCL C, which the CPU reference cannot run: choose an OpenCL device")]
    NoReference(String),
    #[cfg(any(feature = "gui", test))]
    #[error("`{op}` cannot be copied into one kernel file, because {why}: choose another op")]
    Copy { op: String, why: &'static str },
}

/// The setting that a word names in any letter case.
fn setting_named(word: &str) -> Option<&'static str> {
    SETTINGS.iter().map(|setting| setting.0).find(|name| name.eq_ignore_ascii_case(word))
}

/// A setting in its own spelling, or else an argument as it was written.
pub(super) fn key_for(word: &str) -> String {
    setting_named(word).unwrap_or(word).to_owned()
}

/// What can be checked without reading the file.
pub(super) fn check(spec: &OpSpec) -> Result<(), OpError> {
    if let Some(name) = itertools::Itertools::duplicates(spec.params.iter().map(|(name, _)| name)).next() {
        return Err(OpError::Repeated { op: NAME.into(), name: name.clone() });
    }
    spec.file().map(drop).ok_or(KernelError::NoFile.into())
}
