//! clscope shows where each frame's time goes in an OpenCL vision workload.

// What only the window or the tracer uses is left in a build without it. The full build finds what nothing
// uses.
#![cfg_attr(
    not(all(feature = "gui", target_os = "linux", target_env = "gnu")),
    allow(dead_code, unused_imports)
)]
#![cfg_attr(fuzzing, no_main)]

mod capture;
mod cli;
mod console;
mod diagnose;
mod engine;
mod experiment;
mod export;
mod files;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod libraries;
mod lifted;
mod machine;
mod ops;
mod parcel;
mod picture;
mod pipeline_file;
mod record;
mod source;
mod tracer;
#[cfg(feature = "gui")]
mod ui;
mod units;
mod wording;

fn main() -> std::process::ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == engine::worker::WORKER_ARGUMENT) {
        engine::worker::serve();
    }
    if std::env::args_os().nth(1).is_some_and(|first| first == tracer::remote::SERVE_ARGUMENT) {
        return tracer::remote::serve();
    }
    cli::main()
}
