//! Measures one op of a chain on its own: as it is, beside a variant, or in every work-group size.

mod pictures;
mod probe;
mod sweep;
mod variants;

pub use pictures::{Deviation, Unwritten};
pub use sweep::{Cell, Define, Outcome, Sweep, Tuning, tune};
pub use variants::{Measured, Variants, compare_variants, variant_of};

use std::time::Duration;

use super::{BatchError, Schedule, Watch};
use crate::engine::Settings;
use crate::ops::OpSpec;

const SCHEDULE: Schedule = Schedule { least_rounds: 5, most_rounds: 15, budget: Duration::from_secs(10) };

#[derive(Debug, thiserror::Error)]
pub enum TuneError {
    #[error(transparent)]
    Batch(#[from] BatchError),
    #[error(
        "a frame did not end within {0} s: the kernel may never end. If it only needs longer, raise \
         --timeout"
    )]
    Timeout(f64),
    #[error("`{0}` launches no kernel here: choose another op, or an OpenCL device")]
    NoKernel(String),
    #[error(
        "this device's driver gives no usable timestamps, so a kernel cannot be timed: choose another device"
    )]
    NoTimes,
    #[error(
        "`{0}` gives different results for the same frame, so a wrong variant could not be told from a \
         right one: look for a race, or a read outside the picture"
    )]
    Unsteady(String),
    #[error(
        "-D values are for your own kernels, and `{0}` is built in: copy it in the window's Editor first"
    )]
    BuiltIn(String),
    #[error(
        "that makes {0} builds, and the limit is {most}: try fewer -D values at a time",
        most = sweep::MOST_BUILDS
    )]
    TooMany(usize),
    #[error(
        "cannot remember the result in {folder}: {0}",
        folder = crate::engine::TuningKey::folder().display()
    )]
    Remember(std::io::Error),
}

/// An op in its pipeline.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub settings: Settings,
    /// Its place in the chain.
    pub index: usize,
    /// How long one run may take. None waits as long as any experiment does.
    pub timeout: Option<Duration>,
}

impl Subject {
    pub fn op(&self) -> &OpSpec {
        &self.settings.ops.0[self.index]
    }
}
