//! A queued command, from the host's side.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use opencl3::event::*;
use smallvec::SmallVec;

use super::{ClResult, Handle, HostMemory};
use crate::engine::recorder::Recorder;
use crate::record::{Api, CommandId, Missing, Nanos, ObjectId, RawTimes, Span};

pub struct Event {
    pub(super) handle: Handle,
    pub(super) id: CommandId,
    pub(super) queue: ObjectId,
    pub(super) call: Span,
    pub(super) recorder: Rc<Recorder>,
    /// Host memory that the command may touch until it ends.
    pub(super) keeps: RefCell<SmallVec<[Rc<HostMemory>; 2]>>,
    /// A time by which it is known to have ended.
    pub(super) ended_by: Cell<Option<Nanos>>,
}

impl Event {
    /// Returns at once, without a call, if the command is known to have ended.
    pub fn wait(&self) -> ClResult<()> {
        if self.ended_by.get().is_none() {
            let wait = || wait_for_events(&[self.handle]);
            self.recorder.cl(Api::WaitForEvents, wait, |call| call.waits_for.push(self.id))?;
            self.has_ended(self.recorder.now());
        }
        Ok(())
    }

    pub(super) fn has_ended(&self, by: Nanos) {
        self.ended_by.set(self.ended_by.get().or(Some(by)));
        self.keeps.take();
    }

    /// The command must have ended by `now`.
    pub(super) fn raw_times(&self, now: Nanos) -> RawTimes {
        self.has_ended(now);
        let stamp = |name| {
            let stamp = self
                .recorder
                .query(Api::GetEventProfilingInfo, || get_event_profiling_info(self.handle, name));
            stamp.map(u64::from).map_err(|_| Missing::NotProvided)
        };
        let stamps = || {
            Ok([
                stamp(CL_PROFILING_COMMAND_QUEUED)?,
                stamp(CL_PROFILING_COMMAND_SUBMIT)?,
                stamp(CL_PROFILING_COMMAND_START)?,
                stamp(CL_PROFILING_COMMAND_END)?,
            ])
        };
        RawTimes {
            command: self.id,
            call: self.call,
            ended_by: self.ended_by.get().unwrap_or(now),
            stamps: stamps(),
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // Only after a failure is a command dropped early. Its memory must not be freed under it.
        if !self.keeps.borrow().is_empty() {
            self.wait().ok();
        }
        // SAFETY: this holds the only reference to the event.
        self.recorder.query(Api::ReleaseEvent, || unsafe { release_event(self.handle) }).ok();
    }
}
