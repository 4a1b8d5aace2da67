//! What is known of the libraries through which programs use OpenCL: their names, the variables that they
//! read, and how advice is worded for their users. Each has a file.

mod opencl;
pub mod opencv;
pub mod pyopencl;
mod topic;

pub use topic::Topic;

use crate::record::Site;

/// Who makes an OpenCL call, which decides what the program's author can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Library {
    /// The program itself.
    None,
    /// A library of which nothing more is known.
    Other,
    PyOpenCl,
    OpenCv,
}

impl Library {
    pub fn of(site: &Site) -> Self {
        let is_opencl = site.function.strip_prefix("cl").is_some_and(|it| it.starts_with(char::is_uppercase));
        // OpenCL's C++ bindings are OpenCL by other names.
        if opencv::made(site) {
            Self::OpenCv
        } else if pyopencl::made(site) {
            Self::PyOpenCl
        } else if is_opencl || site.function.starts_with("cl::") {
            Self::None
        } else {
            Self::Other
        }
    }

    /// What its user should do. `subject` is what the topic is about, where it needs one.
    pub fn advice(self, topic: Topic, subject: &str) -> String {
        let own = match self {
            Self::OpenCv => opencv::advice(topic),
            Self::PyOpenCl => pyopencl::advice(topic),
            Self::None | Self::Other => None,
        };
        own.unwrap_or_else(|| opencl::advice(topic)).replace("{}", subject)
    }
}

/// Where a library call gets a program's next picture from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    Video,
    File,
}

pub fn input_kind(site: &Site) -> Option<InputKind> {
    opencv::input_kind(&site.function)
}

/// The variables with which libraries build from source, and do not load the binaries of an earlier run.
pub const WITHOUT_BINARY_CACHES: [(&str, &str); 2] =
    [(opencv::CACHE.0, opencv::CACHE.1), (pyopencl::CACHE.0, pyopencl::CACHE.1)];
