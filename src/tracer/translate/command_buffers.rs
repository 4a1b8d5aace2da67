//! Command buffers: commands that are recorded once and then run as one.
//!
//! A driver times a buffer only as a whole. If it holds one launch and nothing else, that is the launch's time.
//! Otherwise the buffer is a command of its own, and the launches in it are counted without times.

use smallvec::SmallVec;

use super::Stream;
use crate::record::{Api, Call, Command, CommandKind, MemoryUse, Missing, ObjectId, Shape, Span, Times};

pub struct Launch {
    pub kernel: Option<ObjectId>,
    pub shape: Option<Shape>,
    /// Its arguments as they were when it was recorded.
    pub memory: SmallVec<[MemoryUse; 4]>,
}

#[derive(Default)]
pub struct CommandBuffer {
    pub launches: Vec<Launch>,
    /// It also copies or fills.
    pub has_other_work: bool,
}

const ONLY_THE_END: &str = "PoCL stamps only the end of a command buffer. Its time is counted from when it was \
                            queued and the command before it had ended, so it includes the driver's delays.";
const ONLY_AS_A_WHOLE: &str = "A driver times a command buffer only as a whole, so the launches in one that \
                               holds several commands are counted, but have no times of their own.";

/// PoCL runs a buffer as ordinary commands and a marker, and gives the program the marker's event. Its stamps
/// would say that the buffer took no time. `free_since` is when nothing else stood in the buffer's way, if that
/// is known.
pub fn mend_stamps(
    [queued, submit, start, end]: [u64; 4],
    free_since: Option<u64>,
    stream: &mut Stream,
) -> Result<[u64; 4], Missing> {
    let began = free_since.unwrap_or(0).max(queued).min(start);
    if end.saturating_sub(start) >= start - began {
        return Ok([queued, submit, start, end]);
    }
    free_since.ok_or(Missing::NotProvided)?;
    stream.note_once(ONLY_THE_END);
    Ok([queued, began, began, end])
}

impl Launch {
    fn describe(&self, call: &mut Call) {
        call.object = self.kernel;
        if let Some(command) = &mut call.command {
            (command.kind, command.shape) = (CommandKind::Kernel, self.shape);
            command.memory.clone_from(&self.memory);
        }
    }
}

impl CommandBuffer {
    /// Completes the call that enqueues it. The launches that need records of their own get them first.
    pub fn run(&self, call: &mut Call, stream: &mut Stream) {
        if let ([only], false) = (&self.launches[..], self.has_other_work) {
            return only.describe(call);
        }
        let Some(command) = &mut call.command else { return };
        command.kind = CommandKind::Buffer;
        stream.note_once(ONLY_AS_A_WHOLE);
        for launch in &self.launches {
            let mut inner =
                Call::new(call.thread, Api::BufferedLaunch, Span::new(call.span.start, call.span.start));
            (inner.site, inner.command) = (call.site, Some(Command::new(CommandKind::Kernel, command.queue)));
            launch.describe(&mut inner);
            if let Some(id) = stream.encoder.call(&inner) {
                stream.encoder.times(Times { command: id, stamps: Err(Missing::InCommandBuffer) });
            }
        }
    }
}
