//! Runs a program several times under different settings, in alternation, and compares the runs.

mod report;
mod sample;
mod variants;

use std::ffi::OsString;

pub use report::{Report, Spread};

use crate::capture::FrameOn;
use crate::record::{Device, StreamError};
use crate::tracer::{Launch, TraceError};
use sample::{Framing, Sample};
use variants::Variant;

pub struct Plan {
    pub launch: Launch,
    /// How many measured runs each variant gets.
    pub rounds: usize,
    /// Each of these variables makes a variant of its own.
    pub environment: Vec<(OsString, OsString)>,
    /// The devices that the program could be moved to.
    pub devices: Vec<Device>,
    pub frame_on: FrameOn,
}

/// Told before each run.
pub struct Progress<'a> {
    pub runs_done: usize,
    /// None until the first run has shown which variants apply.
    pub runs_planned: Option<usize>,
    pub variant: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub enum WhatIfError {
    #[error(transparent)]
    Trace(#[from] TraceError),
    #[error(transparent)]
    Stream(#[from] StreamError),
    #[error("the program must run to its end without input, but it ended with status {status}{last_words}")]
    Failed { status: i32, last_words: String },
    #[error("stopped before any run had been measured")]
    Stopped,
}

/// `is_stopped` is asked several times a second. After a stop, the runs that were complete are reported.
pub fn run(
    plan: &Plan,
    mut progress: impl FnMut(Progress),
    is_stopped: impl Fn() -> bool,
) -> Result<Report, WhatIfError> {
    let mut runs_done = 0;
    let mut trace = |variant: &Variant, runs_planned| {
        progress(Progress { runs_done, runs_planned, variant: &variant.name });
        runs_done += 1;
        sample::trace(plan, variant, &is_stopped)
    };
    // The first run shows what kind of program it is, and fills the caches.
    let mut first = trace(&Variant::first(), None)?;
    let (variants, remarks) = variants::for_program(plan, &first);
    let mut framing = Framing::of(&mut first);
    drop(first);

    let unmeasured = (0..variants.len()).filter(|&n| variants[n].needs_warming).map(|n| (n, false));
    // Each round starts one variant later, so that none always follows the same other.
    let count = variants.len();
    let measured = (0..plan.rounds).flat_map(|round| (0..count).map(move |n| ((round + n) % count, true)));
    let order: Vec<_> = unmeasured.chain(measured).collect();
    let mut samples: Vec<Result<Vec<Sample>, String>> = variants.iter().map(|_| Ok(Vec::new())).collect();
    let mut stopped = false;
    for (position, &(n, is_measured)) in order.iter().enumerate() {
        let ran = order[..position].iter().filter(|(n, _)| samples[*n].is_ok()).count();
        let planned = 1
            + ran
            + samples.iter().filter(|it| it.is_err()).count()
            + order[position..].iter().filter(|(n, _)| samples[*n].is_ok()).count();
        let Ok(so_far) = &mut samples[n] else { continue };
        match trace(&variants[n], Some(planned)) {
            Ok(mut capture) => match variants[n].ignored_by(&capture) {
                Some(reason) => samples[n] = Err(reason),
                None if is_measured => so_far.push(Sample::of(capture, framing.as_ref())),
                // A program that uses no device as it is has frames only on one.
                None => framing = framing.or_else(|| Framing::of(&mut capture)),
            },
            Err(WhatIfError::Stopped) => {
                stopped = true;
                break;
            }
            Err(WhatIfError::Failed { status, last_words }) if n > 0 => {
                samples[n] = Err(format!("it ended with status {status}{last_words}"));
            }
            Err(error) => return Err(error),
        }
    }
    Report::new(&variants, &samples, framing, remarks, stopped).ok_or(WhatIfError::Stopped)
}
