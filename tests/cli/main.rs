//! Tests through the real binary, on PoCL. They assert structure and results, never durations.

mod bench;
mod diagnosis;
#[cfg(unix)]
mod engine_limits;
mod exports;
mod faults;
mod formats;
#[cfg(target_os = "linux")]
mod lift;
mod ops;
mod pipeline_files;
mod promises;
mod replay;
mod sources;
mod sources_images;
mod sources_video;
mod strategies;
mod support;
#[cfg(target_os = "linux")]
mod trace;
#[cfg(target_os = "linux")]
mod trace_advice;
#[cfg(target_os = "linux")]
mod trace_findings;
#[cfg(target_os = "linux")]
mod trace_fixes;
#[cfg(target_os = "linux")]
mod trace_frames;
#[cfg(target_os = "linux")]
mod trace_gaps;
#[cfg(target_os = "linux")]
mod trace_harm;
#[cfg(target_os = "linux")]
mod trace_host;
#[cfg(target_os = "linux")]
mod trace_host_findings;
#[cfg(target_os = "linux")]
mod trace_lines;
#[cfg(target_os = "linux")]
mod trace_programs;
#[cfg(target_os = "linux")]
mod trace_support;
#[cfg(target_os = "linux")]
mod trace_whatif;
#[cfg(all(feature = "gui", target_os = "linux"))]
mod window;
mod workbench;
mod workbench_signatures;
mod workbench_tune;
