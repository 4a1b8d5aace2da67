//! Native stacks: copied by a perf event or read from a sleeping thread, unwound, and named.

mod binary;
mod code;
mod names;
mod probe;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;

use std::sync::Arc;

pub use code::Code;
pub use names::Names;
pub use probe::Probe;

/// This much of a stack is read. It has to reach only as far as the program's innermost own function.
pub const STACK_BYTES: usize = 32 << 10;

pub struct Frame {
    binary: Arc<binary::Binary>,
    /// Within the instruction that runs or calls, as the binary's own tables count.
    address: u64,
}

impl Frame {
    pub fn may_be_own(&self) -> bool {
        self.binary.may_be_own
    }

    /// Within the length of a small loop.
    pub fn is_near(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.binary, &other.binary) && self.address.abs_diff(other.address) < 48
    }
}

/// A copy of the top of a stack.
#[derive(Clone, Copy)]
struct StackCopy<'a> {
    start: u64,
    bytes: &'a [u8],
}

impl StackCopy<'_> {
    fn word(self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        Some(u64::from_ne_bytes(*self.bytes.get(offset..)?.first_chunk()?))
    }
}
