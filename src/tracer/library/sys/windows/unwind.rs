//! Walks the calling thread's stack, by the tables that every 64-bit module has for exceptions.

use crate::sys::Address;
use crate::sys::stack::Frame;

/// A `CONTEXT`: the processor's registers.
#[repr(C, align(16))]
struct Registers([usize; 154]);

const STACK_POINTER: usize = 19;
const INSTRUCTION_POINTER: usize = 31;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn IsThreadAFiber() -> i32;
    safe fn GetCurrentThreadStackLimits(lowest: &mut Address, highest: &mut Address);
    safe fn RtlCaptureContext(registers: &mut Registers);
    fn RtlLookupFunctionEntry(address: Address, base: &mut Address, history: Address) -> Address;
    fn RtlVirtualUnwind(
        handlers: u32,
        base: Address,
        address: Address,
        entry: Address,
        registers: &mut Registers,
        handler_data: &mut Address,
        frame: &mut Address,
        saved_at: Address,
    ) -> Address;
}

/// The lowest and the highest address of the stack that the thread was given. Both are 0 in a fiber.
pub fn own_stack() -> (Address, Address) {
    let (mut lowest, mut highest) = (0, 0);
    if IsThreadAFiber() == 0 {
        GetCurrentThreadStackLimits(&mut lowest, &mut highest);
    }
    (lowest, highest)
}

/// Passes the frames to `visit`, innermost first, for as long as it returns true.
#[inline(never)]
pub fn backtrace(visit: &mut dyn FnMut(Frame) -> bool) {
    let mut registers = Registers([0; 154]);
    RtlCaptureContext(&mut registers);
    loop {
        let (returns_to, pointer) = (registers.0[INSTRUCTION_POINTER], registers.0[STACK_POINTER]);
        if !visit(Frame { returns_to, pointer }) {
            return;
        }
        let mut base = 0;
        // SAFETY: the registers are those of a frame of this stack, and the entry is its function's.
        unsafe {
            // A function that calls others has an entry, unless it was generated without one.
            let entry @ 1.. = RtlLookupFunctionEntry(returns_to, &mut base, 0) else { return };
            RtlVirtualUnwind(0, base, returns_to, entry, &mut registers, &mut 0, &mut 0, 0);
        }
    }
}
