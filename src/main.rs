//! clscope shows where each frame's time goes in an OpenCL vision workload.

mod ops;
mod picture;
mod source;

fn main() {}
