//! Runs a program several times under different settings, in alternation, and compares the runs.

mod report;
mod sample;
mod variants;

use std::ffi::OsString;

pub use report::Report;

use super::Watch;
use crate::capture::FrameOn;
use crate::record::StreamError;
use crate::tracer::{Launch, TraceError};
use sample::{Framing, Sample};
use variants::Variant;

pub const USUAL_ROUNDS: u16 = 5;

pub struct Plan {
    pub launch: Launch,
    /// How many measured runs each variant gets.
    pub rounds: u16,
    /// Each of these variables makes a variant of its own.
    pub environment: Vec<(OsString, OsString)>,
    pub frame_on: FrameOn,
}

#[derive(Debug, thiserror::Error)]
pub enum RerunError {
    #[error(transparent)]
    Trace(#[from] TraceError),
    #[error(transparent)]
    Stream(#[from] StreamError),
    #[error("the program must run to its end without input, but it ended with status {status}{last_words}")]
    Failed { status: i32, last_words: String },
    #[error("stopped before any run had been measured")]
    Stopped,
}

/// If it is cancelled, the runs that were complete are reported.
pub fn run(plan: &Plan, watch: Watch) -> Result<Report, RerunError> {
    // The first run shows what kind of program it is, and fills the caches.
    (watch.progress)(0.0, "run 1: as it is");
    let (mut first, mut runs) = (sample::trace(plan, &Variant::first(), watch.cancelled)?, 1);
    let (variants, remarks) = variants::for_program(plan, &first);
    let mut framing = Framing::of(&mut first);
    drop(first);

    let unmeasured = (0..variants.len()).filter(|&n| variants[n].needs_warming).map(|n| (n, false));
    // Each round starts one variant later, so that none always follows the same other.
    let count = variants.len();
    let measured =
        (0..usize::from(plan.rounds)).flat_map(|round| (0..count).map(move |n| ((round + n) % count, true)));
    let order: Vec<_> = unmeasured.chain(measured).collect();
    let mut samples: Vec<Result<Vec<Sample>, String>> = variants.iter().map(|_| Ok(Vec::new())).collect();
    let mut stopped = false;
    for (position, &(n, is_measured)) in order.iter().enumerate() {
        let planned = runs + order[position..].iter().filter(|(n, _)| samples[*n].is_ok()).count();
        let Ok(so_far) = &mut samples[n] else { continue };
        (watch.progress)(
            runs as f32 / planned as f32,
            &format!("run {} of {planned}: {}", runs + 1, variants[n].name),
        );
        runs += 1;
        match sample::trace(plan, &variants[n], watch.cancelled) {
            Ok(mut capture) => match variants[n].ignored_by(&capture) {
                Some(reason) => samples[n] = Err(reason),
                None if is_measured => so_far.push(Sample::of(capture, framing.as_ref())),
                // A program that uses no device as it is has frames only on one.
                None => framing = framing.or_else(|| Framing::of(&mut capture)),
            },
            Err(RerunError::Stopped) => {
                stopped = true;
                break;
            }
            Err(RerunError::Failed { status, last_words }) if n > 0 => {
                samples[n] = Err(format!("it ended with status {status}{last_words}"));
            }
            Err(error) => return Err(error),
        }
    }
    Report::new(&variants, &samples, framing, remarks, stopped).ok_or(RerunError::Stopped)
}
