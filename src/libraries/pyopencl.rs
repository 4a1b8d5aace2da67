//! pyopencl.

use super::Topic;
use crate::record::Site;

/// Chooses the device of `create_some_context`.
pub const DEVICE_VARIABLE: &str = "PYOPENCL_CTX";
/// The switch of its disk cache of programs, with its values for off and for on.
pub const CACHE: (&str, &str, &str) = ("PYOPENCL_NO_CACHE", "1", "0");

pub fn made(site: &Site) -> bool {
    site.function.starts_with("pyopencl.")
}

/// None where the advice for plain OpenCL holds too.
pub fn advice(topic: Topic) -> Option<&'static str> {
    use Topic::*;
    Some(match topic {
        Leak => {
            "Something keeps each {} alive, such as a list that grows. Drop it, or make it once and reuse it."
        }
        Rebuild => {
            "Call Program(...).build() once, and keep the result and its context. pyopencl's disk cache only \
             shortens a build."
        }
        KernelChurn => {
            "Each `program.name` makes a new kernel object. Fetch it once, as in `kernel = program.name`, and \
             call that."
        }
        BufferChurn => {
            "Create buffers and arrays once and reuse them, or give arrays an allocator: \
             tools.MemoryPool(tools.ImmediateAllocator(queue))."
        }
        RoundTrip => {
            "Pass the buffer or array straight to the next kernel, without .get() or enqueue_copy between."
        }
        TinyTransfers => {
            "Gather the pieces in one contiguous numpy array, and move that with one enqueue_copy."
        }
        Polling => "Call event.wait(), which sleeps until the command has ended.",
        _ => return None,
    })
}
