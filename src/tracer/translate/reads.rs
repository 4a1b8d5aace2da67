//! For the output check: joins each read's hash to its command, and to what is known of its type.

use super::{Process, Stream};
use crate::record::{Command, CommandId, CommandKind};
use crate::tracer::Read;

/// Either can come first, because another thread may see the bytes arrive.
pub enum Half {
    Asked { command: CommandId, float_bytes: Option<u8> },
    Arrived { hash: u64, kept_at: u64 },
}

impl Process {
    /// `kernel` is the handle of what the command launches, and `read` the number of what it brings to the host.
    pub(super) fn note_command(
        &mut self,
        (id, command): (CommandId, &Command),
        kernel: u64,
        read: Option<u64>,
        stream: &mut Stream,
    ) {
        let floats_in = |n: usize| self.floats.get(&command.memory.get(n)?.object).copied();
        if let Some(number) = read {
            return self.join(number, Half::Asked { command: id, float_bytes: floats_in(0) }, stream);
        }
        let written = match (command.kind, &command.memory[..]) {
            (CommandKind::Kernel, _) => self.handles.written_types(kernel),
            (CommandKind::Copy, [_, to]) => vec![(to.object, floats_in(0))],
            _ => Vec::new(),
        };
        for (memory, float_bytes) in written {
            match float_bytes {
                Some(bytes) => self.floats.insert(memory, bytes),
                None => self.floats.remove(&memory),
            };
        }
    }

    pub(super) fn note_arrival(&mut self, number: u64, hash: u64, kept_at: u64, stream: &mut Stream) {
        self.join(number, Half::Arrived { hash, kept_at }, stream);
    }

    fn join(&mut self, number: u64, half: Half, stream: &mut Stream) {
        match (self.reads.remove(&number), half) {
            (Some(Half::Asked { command, float_bytes }), Half::Arrived { hash, kept_at })
            | (Some(Half::Arrived { hash, kept_at }), Half::Asked { command, float_bytes }) => {
                let kept = (kept_at != u64::MAX).then_some((self.pid, kept_at));
                stream.reads.push(Read { command, hash, kept, float_bytes });
            }
            (_, half) => drop(self.reads.insert(number, half)),
        }
    }
}
