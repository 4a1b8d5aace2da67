//! Walks the calling thread's stack, with the unwinder that exceptions use.

use std::cell::Cell;
use std::ffi::c_int;

use crate::sys::Address;
use crate::sys::stack::Frame;

/// The lowest and the highest address of the stack that the thread was given. Both are 0 if they are unknown.
pub fn own_stack() -> (Address, Address) {
    /// A main thread without a limit is said to own all down to the next mapping, which may yet grow.
    const LARGEST: usize = 1 << 30;
    thread_local!(static BOUNDS: Cell<Option<(Address, Address)>> = const { Cell::new(None) });
    unsafe extern "C" {
        safe fn pthread_self() -> Address;
        fn pthread_getattr_np(thread: Address, attributes: &mut [u64; 16]) -> c_int;
        fn pthread_attr_getstack(attributes: &[u64; 16], lowest: &mut Address, bytes: &mut usize) -> c_int;
        fn pthread_attr_destroy(attributes: &mut [u64; 16]) -> c_int;
    }
    BOUNDS.get().unwrap_or_else(|| {
        let (mut attributes, mut lowest, mut bytes) = ([0; 16], 0, 0);
        // SAFETY: the array is larger than a `pthread_attr_t`, and is used only once it has been filled.
        unsafe {
            if pthread_getattr_np(pthread_self(), &mut attributes) == 0 {
                pthread_attr_getstack(&attributes, &mut lowest, &mut bytes);
                pthread_attr_destroy(&mut attributes);
            }
        }
        let bounds = (lowest + bytes.saturating_sub(LARGEST), lowest + bytes);
        BOUNDS.set(Some(bounds));
        bounds
    })
}

/// Passes the frames to `visit`, innermost first, for as long as it returns true.
pub fn backtrace(mut visit: &mut dyn FnMut(Frame) -> bool) {
    extern "C" fn step(context: Address, visit: Address) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 5;
        // SAFETY: the unwinder has passed us its context, and the address that we gave it.
        let ((returns_to, pointer), visit) =
            unsafe { (position(context), &mut *(visit as *mut &mut dyn FnMut(Frame) -> bool)) };
        if visit(Frame { returns_to, pointer }) { GO_ON } else { STOP }
    }
    // SAFETY: `visit` outlives the call.
    unsafe { _Unwind_Backtrace(step, &raw mut visit as Address) };
}

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(Address, Address) -> c_int, walk: Address) -> c_int;
}

/// A frame's instruction and stack pointers.
#[cfg(not(target_arch = "arm"))]
unsafe fn position(context: Address) -> (Address, Address) {
    unsafe extern "C" {
        fn _Unwind_GetIP(context: Address) -> Address;
        fn _Unwind_GetCFA(context: Address) -> Address;
    }
    // SAFETY: the caller passes an unwinder's context.
    unsafe { (_Unwind_GetIP(context), _Unwind_GetCFA(context)) }
}

#[cfg(target_arch = "arm")]
unsafe fn position(context: Address) -> (Address, Address) {
    unsafe extern "C" {
        fn _Unwind_VRS_Get(
            context: Address,
            class: c_int,
            register: u32,
            form: c_int,
            value: &mut Address,
        ) -> c_int;
    }
    let (mut address, mut top) = (0, 0);
    // SAFETY: the caller passes an unwinder's context.
    unsafe {
        (_Unwind_VRS_Get(context, 0, 15, 0, &mut address), _Unwind_VRS_Get(context, 0, 13, 0, &mut top))
    };
    (address, top)
}
