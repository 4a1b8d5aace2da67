//! Tests through the real binary, on PoCL. They assert structure and results, never durations.

mod exports;
mod faults;
mod strategies;
mod support;
