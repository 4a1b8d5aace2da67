//! A file per rule or family of rules. `docs/reference/rules.md` lists them.

mod api_error;
mod bad_timestamps;
mod bound;
mod build_options;
mod churn;
mod cpu_fallback;
mod drift;
mod hidden_wait;
mod host_asleep;
mod late_compile;
mod leak;
pub mod machine_busy;
mod no_device_work;
mod no_overlap;
mod page_faults;
mod polling;
mod rebuild;
mod redundant_upload;
mod round_trip;
mod set_up;
mod slow_transfer;
mod small_work_group;
mod stuck;
mod sync_per_op;
mod tiny_transfers;

use super::Finding;
use super::study::Study;

/// In the order in which they bill: where two could claim an instant, the first is its cause. The limits come
/// after all causes, and so keep only what none explains.
pub const ALL: &[fn(&mut Study) -> Vec<Finding>] = &[
    stuck::check,
    no_device_work::check,
    api_error::check,
    leak::check,
    rebuild::check,
    churn::contexts,
    churn::kernels,
    set_up::check,
    late_compile::check,
    cpu_fallback::check,
    round_trip::check,
    redundant_upload::check,
    tiny_transfers::check,
    churn::buffers,
    page_faults::check,
    polling::check,
    sync_per_op::check,
    build_options::check,
    small_work_group::check,
    host_asleep::survey,
    drift::check,
    slow_transfer::check,
    no_overlap::check,
    host_asleep::check,
    machine_busy::check,
    bound::check,
    hidden_wait::check,
    bad_timestamps::check,
];
