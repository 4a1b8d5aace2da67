//! Image operations: their parameters, their launches on a device and their CPU references.

pub mod plan;
