//! The progress of an experiment, which Ctrl-C cancels.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::table::{printable, wrapped};
use super::{interrupt, warn};
use crate::experiment::Watch;

const STEPS: u64 = 1_000;

pub fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

/// What to show where standard error is no terminal.
#[derive(PartialEq)]
pub enum Otherwise {
    Nothing,
    /// For work of a few long steps.
    EachStep,
}

/// Shows a bar while `work` runs.
pub fn watched<T>(otherwise: Otherwise, work: impl FnOnce(Watch) -> T) -> T {
    interrupt::watch();
    let bar = ProgressBar::new(STEPS).with_style(style("{bar:30} {percent}%  {elapsed}  {wide_msg}"));
    bar.enable_steady_tick(Duration::from_secs(1));
    let progress = |fraction: f32, doing: &str| {
        if bar.is_hidden() && otherwise == Otherwise::EachStep {
            warn(&printable(doing));
        }
        bar.set_position((fraction * STEPS as f32) as u64);
        bar.set_message(printable(doing));
    };
    let announce = |text: &str| bar.suspend(|| warn(wrapped(&printable(text), "", "  ").trim_end()));
    let result =
        work(Watch { progress: &progress, result: &announce, cancelled: &|| interrupt::count() > 0 });
    bar.finish_and_clear();
    result
}
