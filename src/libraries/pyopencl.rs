//! pyopencl.

use crate::record::Site;

/// Chooses the device of `create_some_context`.
pub const DEVICE_VARIABLE: &str = "PYOPENCL_CTX";
/// The switch of its disk cache of programs, with its values for off and for on.
pub const CACHE: (&str, &str, &str) = ("PYOPENCL_NO_CACHE", "1", "0");

pub fn made(site: &Site) -> bool {
    site.function.starts_with("pyopencl.")
}
