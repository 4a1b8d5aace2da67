//! Recognises the calling thread's stack in a few nanoseconds for each frame.
//!
//! Unwinding takes microseconds, so it is done once for each distinct stack, noting where each return address
//! is stored. A later call from the same stack position only checks that those places hold the same
//! addresses.
//!
//! All that is sound only on the thread's own stack, whose memory stays. A fiber's or a coroutine's can be freed
//! and made anew in another size, and may end in anything at all, on which an unwinder would crash. There we
//! look no further than the function that called us.

use crate::sys::unwind::{backtrace, own_stack};
use crate::sys::{Address, Map, is_ours};

pub const DEEPEST: usize = 48;
/// Past this many, all is forgotten, so that memory stays flat.
const MOST_CHECKS: usize = 1 << 16;

/// A function that waits for a call to return.
#[derive(Clone, Copy)]
pub struct Frame {
    pub returns_to: Address,
    /// Its stack pointer.
    pub pointer: Address,
}

#[inline(never)]
pub fn is_on_own_stack() -> bool {
    let (lowest, highest) = own_stack();
    (lowest..highest).contains(&(std::hint::black_box(&raw const lowest) as Address))
}

/// A place on the stack, and the return address that is expected there.
#[derive(Clone, Copy, PartialEq)]
struct Slot {
    at: Address,
    holds: Address,
}

#[derive(Clone, Copy)]
enum Step<T> {
    Check(u32),
    Known(T),
    Unknown,
}

struct Check<T> {
    slot: Slot,
    if_equal: Step<T>,
    otherwise: Step<T>,
}

/// A decision tree over the words of the stack.
///
/// Many stacks can reach us at the same position, so a position alone says little. Each `Check` compares one word with
/// a return address that some known stack had there. If it is equal, the next check is further out on that stack; if
/// not, it is the first in which another known stack differs. A path ends at the value of the stack that passed all
/// its checks, or at `Unknown`, where the new stack is unwound and its remaining checks are hung in.
pub struct StackCache<T> {
    /// The first step for each stack position and kind of call.
    first: Map<(Address, usize), Step<T>>,
    checks: Vec<Check<T>>,
}

impl<T> Default for StackCache<T> {
    fn default() -> Self {
        Self { first: Map::default(), checks: Vec::new() }
    }
}

impl<T: Copy> StackCache<T> {
    /// What `describe` made of this stack's innermost `depth` frames outside the library.
    #[inline(never)]
    pub fn get(
        &mut self,
        kind: usize,
        depth: usize,
        describe: impl FnOnce(&[Frame]) -> Option<T>,
    ) -> Option<T> {
        let key = (std::hint::black_box(&raw const kind) as Address, kind);
        let mut step = self.first.get(&key).copied().unwrap_or(Step::Unknown);
        loop {
            match step {
                Step::Known(value) => return Some(value),
                Step::Unknown => return self.learn(key, depth, describe),
                Step::Check(number) => {
                    let Check { slot, if_equal, otherwise } = self.checks[number as usize];
                    // SAFETY: the slot lies above this position. That is in the thread's own stack, or else in
                    // our own frames, which are as large as when the slot was noted.
                    let holds = unsafe { (slot.at as *const Address).read_volatile() };
                    step = if holds == slot.holds { if_equal } else { otherwise };
                }
            }
        }
    }

    #[cold]
    fn learn(
        &mut self,
        key: (Address, usize),
        depth: usize,
        describe: impl FnOnce(&[Frame]) -> Option<T>,
    ) -> Option<T> {
        let (depth, ceiling) = if is_on_own_stack() { (depth, own_stack().1) } else { (1, Address::MAX) };
        let mut walk = Walk { depth, floor: 0, ceiling, frames: Vec::new(), slots: Vec::new() };
        backtrace(&mut |frame| walk.visit(frame));
        let value = describe(&walk.frames)?;
        if self.checks.len() > MOST_CHECKS {
            *self = Self::default();
        }
        // Follow the checks that this stack shares with others, and hang the rest where they run out.
        let (mut step, mut slots) = (self.first.get(&key).copied().unwrap_or(Step::Unknown), &walk.slots[..]);
        let mut last = None;
        while let Step::Check(number) = step {
            let check = &self.checks[number as usize];
            let is_shared = slots.first() == Some(&check.slot);
            step = if is_shared { check.if_equal } else { check.otherwise };
            (slots, last) = (&slots[usize::from(is_shared)..], Some((number as usize, is_shared)));
        }
        let rest = slots.iter().rev().fold(Step::Known(value), |if_equal, &slot| {
            self.checks.push(Check { slot, if_equal, otherwise: Step::Unknown });
            Step::Check(self.checks.len() as u32 - 1)
        });
        match last {
            Some((number, true)) => self.checks[number].if_equal = rest,
            Some((number, false)) => self.checks[number].otherwise = rest,
            None => drop(self.first.insert(key, rest)),
        }
        Some(value)
    }
}

struct Walk {
    depth: usize,
    /// The stack pointer of the frame that was visited last.
    floor: Address,
    /// Where the stack ends.
    ceiling: Address,
    frames: Vec<Frame>,
    slots: Vec<Slot>,
}

impl Walk {
    /// Takes in the next frame outwards, and returns whether to go on.
    fn visit(&mut self, Frame { returns_to, pointer }: Frame) -> bool {
        /// Some processors sign a stored return address in its upper bits.
        const ADDRESS_BITS: u64 = (1 << 48) - 1;
        let floor = std::mem::replace(&mut self.floor, pointer);
        if self.frames.is_empty() && is_ours(returns_to) {
            return true;
        }
        // A frame that is not just above the last one lies on another stack, as behind a signal handler.
        if returns_to == 0 || floor == 0 || pointer < floor || pointer > self.ceiling {
            return false;
        }
        // SAFETY: the range is the frame of the function that this one called.
        let slot_at = |at| Slot { at, holds: unsafe { (at as *const Address).read_volatile() } };
        let mut slots = (floor..pointer).step_by(size_of::<Address>()).rev().map(slot_at);
        let Some(slot) = slots.find(|slot| slot.holds as u64 & ADDRESS_BITS == returns_to as u64) else {
            return false;
        };
        self.frames.push(Frame { returns_to, pointer });
        self.slots.push(slot);
        self.frames.len() < self.depth
    }
}
