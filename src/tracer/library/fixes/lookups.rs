//! What the observer may ask of the tracked objects.

use super::{Argument, Layer};
use crate::sys::full_hash;
use crate::sys::handles::{Kernel, Memory};

impl Layer {
    pub fn hash_of_name(&self, kernel: Kernel) -> Option<u64> {
        self.with(|state| Some(full_hash(state.objects.kernels.get(&kernel)?.name.to_bytes(), 0)))
    }

    /// The nth of a kernel's arguments that are memory, and whether it lies in the program's own memory.
    pub fn memory_argument(&self, kernel: Kernel, n: usize) -> Result<(Memory, bool), &'static str> {
        self.with(|state| {
            let objects = &state.objects;
            let arguments = objects.kernels.get(&kernel).map_or(&[][..], |entry| &entry.arguments);
            let mut memories = arguments.iter().filter_map(|argument| match argument {
                Argument::Shared(1..) => Some(Err("it is shared virtual memory")),
                _ => {
                    let memory = argument.as_memory()?;
                    Some(Ok((memory, objects.memory.get(&memory)?.uses_host_memory)))
                }
            });
            memories.nth(n).unwrap_or(Err("this launch has fewer arguments"))
        })
    }
}
