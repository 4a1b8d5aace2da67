//! Experiments: change one thing, run it in turn with the original, check the output, and judge the times.
//!
//! [`Turns`] is the one scheduler and [`judge`] the one judge. Each kind of experiment only lists its variants and
//! runs one. A report is worded once, as a [`Page`] that the terminal and the window both draw.

mod batches;
pub mod bench;
mod closeness;
mod judge;
pub mod lift;
pub mod page;
pub mod pipeline;
pub mod program;
pub mod replay;
mod spread;
pub mod tune;
mod turns;

pub use batches::{BatchError, Batches};
use judge::judge;
pub use spread::Spread;
use turns::{Schedule, Tally, Timed, Turns};

/// How an experiment reports, and is stopped.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    /// Gets the fraction that is done, and what is being run.
    pub progress: &'a dyn Fn(f32, &str),
    /// Gets each result as it comes, in a sentence, where results take long.
    pub result: &'a dyn Fn(&str),
    /// Is asked several times a second.
    pub cancelled: &'a dyn Fn() -> bool,
}

/// How a variant's output compares with the original's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// Bit for bit.
    Same,
    /// Its floats are within rounding.
    Close,
    Differs,
    Unchecked,
}

impl Output {
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Close => "close",
            Self::Differs => "differs",
            Self::Unchecked => "unchecked",
        }
    }

    /// Whether a change with this output may be recommended.
    pub fn is_proven(self) -> bool {
        matches!(self, Self::Same | Self::Close)
    }
}
