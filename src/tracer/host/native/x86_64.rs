//! Registers and unwinding on x86-64.

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};

use super::binary::Bytes;
use super::{Frame, StackCopy};

pub type Unwinder = UnwinderX86_64<Bytes>;
pub type Cache = CacheX86_64;
pub type Registers = UnwindRegsX86_64;

/// The frame pointer, the stack pointer and the instruction pointer.
pub const PERF_REGISTERS: u64 = 0b111 << 6;
/// Stands for a frame pointer that is not known. It is no address, so unwinding fails where it is needed.
const UNKNOWN: u64 = 1 << 62;
/// A function makes room for its variables within this many bytes of its start.
const PROLOGUE_BYTES: usize = 64;

pub fn of_probed([frame_pointer, stack_pointer, address]: [u64; 3]) -> (u64, Registers) {
    (address, Registers::new(address, stack_pointer, frame_pointer))
}

pub fn of_sleeper(address: u64, stack_pointer: u64) -> Registers {
    Registers::new(address, stack_pointer, UNKNOWN)
}

/// Works out a sleeping thread's frame pointer, which the system does not give. False if it cannot.
///
/// Unoptimised code is unwound by that register, and so is all code on some distributions. It points just below
/// the function's return address. The function's variables may hold stale return addresses, so the search for the
/// true one starts above them; from there on the stack holds only registers that the function saved.
pub fn recover(
    registers: &mut Registers,
    frame: &Frame,
    stack: StackCopy,
    is_code: &dyn Fn(u64) -> bool,
) -> bool {
    const MOST_SAVED: u64 = 5;
    if registers.bp() != UNKNOWN {
        return false;
    }
    let Some(code) = frame.binary.function_up_to(frame.address) else { return false };
    let above_variables = registers.sp() + room_for_variables(code);
    // Up to two arguments may have been pushed for the call that is under way.
    for slot in (0..=MOST_SAVED + 2).map(|words| above_variables + 8 * words) {
        if slot % 16 == 0 && stack.word(slot + 8).is_some_and(is_code) {
            registers.set_bp(slot);
            return true;
        }
    }
    false
}

/// The operand of the first `sub rsp` at the start of a function, or 0.
fn room_for_variables(code: &[u8]) -> u64 {
    for start in 0..code.len().min(PROLOGUE_BYTES) {
        match code[start..] {
            [0x48, 0x83, 0xec, bytes, ..] => return bytes.into(),
            [0x48, 0x81, 0xec, a, b, c, d, ..] => return u32::from_le_bytes([a, b, c, d]).into(),
            // `add rsp, -128` is shorter than `sub rsp, 128`.
            [0x48, 0x83, 0xc4, 0x80, ..] => return 128,
            _ => {}
        }
    }
    0
}
