//! A file per rule or family of rules. `docs/findings.md` describes each.

mod api_error;
mod bad_timestamps;
mod bound;
mod churn;
mod cpu_fallback;
mod drift;
mod hidden_wait;
mod leak;
mod no_device_work;
mod rebuild;
mod round_trip;
mod small_work_group;
mod sync_per_op;
mod transfers;
mod warm_up;

use super::Finding;
use super::study::Study;

/// In the order in which they bill: where two could claim an instant, the first is its cause.
pub const ALL: &[fn(&mut Study) -> Vec<Finding>] = &[
    no_device_work::check,
    api_error::check,
    leak::check,
    rebuild::check,
    churn::check,
    cpu_fallback::check,
    round_trip::check,
    sync_per_op::check,
    small_work_group::check,
    bound::check,
    transfers::check,
    hidden_wait::check,
    drift::check,
    bad_timestamps::check,
    warm_up::check,
];
