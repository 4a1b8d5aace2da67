//! Tests through the real binary, on PoCL. They assert structure and results, never durations.

// Much of the support is for tests that run only on Linux.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod bench;
#[cfg(target_os = "linux")]
mod boards;
#[cfg(target_os = "linux")]
mod cameras;
mod diagnosis;
#[cfg(unix)]
mod engine_limits;
mod exports;
#[cfg(target_os = "linux")]
mod faults;
mod formats;
#[cfg(target_os = "linux")]
mod guide;
#[cfg(target_os = "linux")]
mod lift;
mod ops;
#[cfg(target_os = "linux")]
mod overwriting;
mod own_kernels;
mod own_kernels_signatures;
mod own_kernels_tune;
mod pipeline_files;
mod promises;
#[cfg(target_os = "linux")]
mod remote;
mod replay;
mod sources;
mod sources_images;
#[cfg(unix)]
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
mod trace_support;
#[cfg(target_os = "linux")]
mod trace_whatif;
#[cfg(all(feature = "gui", target_os = "linux"))]
mod window;
#[cfg(windows)]
mod windows;
