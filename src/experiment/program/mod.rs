//! Experiments on the user's own program: fixes inside it, and changes to its environment.
//!
//! It is traced once, to see what applies. Each variant then gets an untimed run, which checks its output and fills
//! the caches, and timed runs in turn with the program as it is. The most promising goes first, and alone.

mod kernel;
mod live;
mod local_sizes;
mod output;
mod page;
mod report;
mod run;
mod runner;
mod sample;
mod variants;

use std::ffi::OsString;
use std::time::Duration;

pub use report::{Outcome, ProgramReport, spread};
pub(super) use run::Run;
pub use sample::Sample;

use super::Watch;
use crate::capture::FrameOn;
use crate::record::{Fix, StreamError};
use crate::tracer::{Launch, TraceError};
use runner::VariantRunner;
use variants::Variant;

pub const USUAL_ROUNDS: u16 = 3;

#[derive(Clone)]
pub struct Plan {
    pub launch: Launch,
    /// The least number of timed runs that each variant gets.
    pub rounds: u16,
    /// Each of these variables makes a variant of its own.
    pub environment: Vec<(OsString, OsString)>,
    /// These are tried, alone and together, in place of what the program's findings and libraries suggest.
    pub fixes: Vec<Fix>,
    pub frame_on: FrameOn,
    /// The program does not end by itself, and is measured for this long within one run.
    pub within_one_run: Option<Duration>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    #[error(transparent)]
    Trace(#[from] TraceError),
    #[error(transparent)]
    Stream(#[from] StreamError),
    #[error("cannot keep the program's output for the check: {0}. Point TMPDIR at a folder that has room")]
    Files(#[from] std::io::Error),
    #[error("the program must run to its end without input, but it ended with status {status}{last_words}")]
    Failed { status: crate::record::ExitStatus, last_words: String },
    #[error("it had not ended after {} s", .0.as_secs())]
    TooLong(Duration),
    #[error(
        "no steady frames came, so there is nothing to measure within one run. Look at `clscope trace`, and give \
         --frame-on if its frames are wrong{last_words}"
    )]
    NoFrames { last_words: String },
    #[error(
        "stopped before any run had been measured. If the program does not end by itself, give --for SECONDS"
    )]
    Stopped,
}

/// If it is cancelled, the runs that were complete are reported.
pub fn run(plan: &Plan, watch: Watch) -> Result<ProgramReport, ProgramError> {
    for fix in &plan.fixes {
        crate::tracer::check_fix(fix)?;
    }
    if let Some(time) = plan.within_one_run {
        return live::run(plan, time, watch);
    }
    let mut runner = VariantRunner::start(plan, watch)?;
    match try_everything(&mut runner, plan) {
        Ok(()) => {}
        Err(ProgramError::Stopped) => {
            runner.report.remarks.push("It was stopped early, so not all was tried.".into())
        }
        Err(error) => return Err(error),
    }
    runner.finish()
}

fn try_everything(runner: &mut VariantRunner, plan: &Plan) -> Result<(), ProgramError> {
    let mut variants = std::mem::take(&mut runner.planned);
    let cold = variants.pop_if(|variant| variant.runs_once);
    let first = variants.drain(..variants.len().min(1)).collect();
    runner.try_out(first, 0.05..0.3)?;
    if plan.fixes.is_empty() {
        variants.extend(kernel::replay_costliest(runner, &variants)?);
        variants.extend(local_sizes::most_promising(runner, &variants)?);
    }
    if !variants.is_empty() {
        runner.try_out(variants, 0.35..0.8)?;
    }
    if let Some(together) = Variant::together(&runner.report.outcomes, !plan.fixes.is_empty()) {
        runner.try_out(vec![together], 0.8..0.95)?;
    }
    if let Some(cold) = cold {
        runner.try_out(vec![cold], 0.95..1.0)?;
    }
    Ok(())
}
