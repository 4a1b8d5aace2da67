//! clscope shows where each frame's time goes in an OpenCL vision workload.

mod capture;
mod engine;
mod ops;
mod picture;
mod record;
mod source;

fn main() {}
