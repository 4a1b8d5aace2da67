//! Image operations: their parameters, their launches on a device and their CPU references.
//!
//! A [`Chain`] is text that the user edits. [`resolve`] turns it into [`Stage`]s for one input layout.
//!
//! On CPU devices the kernels work in vectors of 16, and only the work-items at the sides handle borders. On GPUs a
//! per-pixel work-item takes 16 pixels in aligned loads, and a window 4 bytes, with one path for all so that no
//! group waits for its sides. Blurs, median, rectangles and Canny take a strip of rows, and share each row's work
//! among its outputs. Windows use no local memory, so they work with any work-group size.

mod bilateral;
mod blur;
mod bytes16;
mod canny;
mod chain;
mod cpu;
mod edge_weights;
mod equalize;
mod error;
mod fast;
mod kind;
mod median;
mod morphology;
mod null;
mod pixel;
pub mod plan;
mod planner;
mod resize;
mod sobel;
mod stage;
pub mod user;
mod yuv;

pub use chain::{Chain, OpSpec};
pub use error::OpError;
pub use kind::{OpKind, Param, ParamKind};
pub use stage::{Stage, misplaced, resolve};

use crate::picture::{Layout, View};
use plan::{Plan, Target};

/// Every op, in the order in which lists show them.
pub const KINDS: &[OpKind] = &[
    yuv::YUV,
    pixel::GRAY,
    pixel::RGB,
    pixel::THRESHOLD,
    equalize::EQUALIZE,
    resize::RESIZE,
    blur::GAUSSIAN,
    blur::BOX,
    median::MEDIAN,
    bilateral::BILATERAL,
    morphology::DILATE,
    morphology::ERODE,
    morphology::OPEN,
    morphology::CLOSE,
    sobel::SOBEL,
    canny::CANNY,
    fast::FAST,
    edge_weights::EDGE_WEIGHTS,
    null::NULL,
];

/// An op with its parameters settled. Its input is always of a format that its [`OpKind`] takes.
trait Op: Send + Sync {
    fn output(&self, input: Layout) -> Layout {
        input
    }

    fn plan(&self, input: Layout, target: &Target) -> Plan;

    /// Computes on the CPU what the plan computes on a device. `output` holds stale data.
    fn reference(&self, input: View, output: &mut [u8]);

    /// What the op does to each pixel, if it needs no other pixel and so can share a launch.
    fn pixel_step(&self) -> Option<pixel::PixelStep> {
        None
    }
}
