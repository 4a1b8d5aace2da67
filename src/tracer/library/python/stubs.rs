//! Numbered entry points, because CPython does not tell a native function which one it is.
//!
//! Each stub puts its number in the sixth argument register, which none of CPython's conventions uses. Windows
//! has only four such registers. There the number shares the first with its pointer, which needs only 48 bits.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::Object;
use crate::sys::Address;

pub const AVAILABLE: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
/// OpenCV with all its extra modules has about a quarter as many functions and methods.
const COUNT: usize = 1 << 15;
const STUB_BYTES: usize = 16;

/// Runs a hooked function, which is its second argument.
pub type Around = fn(&'static Hook, &dyn Fn() -> Object) -> Object;

pub struct Hook {
    pub(super) real: Address,
    /// Such as `cv2.UMat.get`.
    pub name: String,
    pub(super) around: Around,
}

static HOOKS: [AtomicPtr<Hook>; COUNT] = [const { AtomicPtr::new(std::ptr::null_mut()) }; COUNT];
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

/// A function to stand in for `hook.real`. Half of them are kept for those that are sure to matter.
pub fn claim(hook: Hook, matters: bool) -> Option<Address> {
    if !matters && CLAIMED.load(Relaxed) >= COUNT / 2 {
        return None;
    }
    let number = CLAIMED.fetch_add(1, Relaxed);
    HOOKS.get(number)?.store(Box::into_raw(Box::new(hook)), Release);
    Some((stubs as *const () as Address).next_multiple_of(STUB_BYTES) + number * STUB_BYTES)
}

extern "C" fn dispatch(a: Address, b: Address, c: Address, d: Address, e: Address, number: u32) -> Address {
    type Real = extern "C" fn(Address, Address, Address, Address, Address) -> Address;
    // SAFETY: only a claimed stub comes here. Arguments and results travel in registers, so the real function
    // finds the ones that it takes, and an `int` that it returns comes through.
    let (hook, real) = unsafe {
        let hook = &*HOOKS[number as usize].load(Acquire);
        (hook, std::mem::transmute::<Address, Real>(hook.real))
    };
    (hook.around)(hook, &|| real(a, b, c, d, e))
}

#[cfg(windows)]
extern "C" fn unpack(packed: Address, b: Address, c: Address, d: Address, e: Address) -> Address {
    dispatch(packed >> 16, b, c, d, e, packed as u16 as u32)
}

macro_rules! stubs {
    ($target:ident: $($instruction:literal),*) => {
        #[unsafe(naked)]
        extern "C" fn stubs() {
            std::arch::naked_asm!(
                ".set .Lclscope_stub, 0", ".rept {count}", ".balign {bytes}",
                $($instruction,)*
                ".set .Lclscope_stub, .Lclscope_stub + 1", ".endr",
                count = const COUNT, bytes = const STUB_BYTES, dispatch = sym $target,
            )
        }
    };
}

#[cfg(windows)]
stubs!(unpack: "shl rcx, 16", "mov cx, offset .Lclscope_stub", "jmp {dispatch}");
#[cfg(all(unix, target_arch = "x86_64"))]
stubs!(dispatch: "endbr64", "mov r9d, offset .Lclscope_stub", "jmp {dispatch}");
#[cfg(target_arch = "aarch64")]
stubs!(dispatch: "hint 34", "mov w5, #.Lclscope_stub", "b {dispatch}");
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
use dispatch as stubs;
