//! Registers and unwinding on AArch64.

use framehop::aarch64::{CacheAarch64, PtrAuthMask, UnwindRegsAarch64, UnwinderAarch64};

use super::binary::Bytes;
use super::{Frame, StackCopy};

pub type Unwinder = UnwinderAarch64<Bytes>;
pub type Cache = CacheAarch64;
pub type Registers = UnwindRegsAarch64;

/// The frame pointer, the link register, the stack pointer and the program counter.
pub const PERF_REGISTERS: u64 = 0b1111 << 29;
/// The bits above these may hold a return address's signature.
const ADDRESS_BITS: PtrAuthMask = PtrAuthMask(u64::MAX >> 16);

pub fn of_probed([frame_pointer, link, stack_pointer, address]: [u64; 4]) -> (u64, Registers) {
    (address, Registers::new_with_ptr_auth_mask(ADDRESS_BITS, link, stack_pointer, frame_pointer))
}

/// The system does not give the other two registers. If the innermost function has not saved them, its stack
/// ends there and the line stays unknown.
pub fn of_sleeper(_address: u64, stack_pointer: u64) -> Registers {
    Registers::new_with_ptr_auth_mask(ADDRESS_BITS, 0, stack_pointer, 0)
}

pub fn recover(_: &mut Registers, _: &Frame, _: StackCopy, _is_code: &dyn Fn(u64) -> bool) -> bool {
    false
}
