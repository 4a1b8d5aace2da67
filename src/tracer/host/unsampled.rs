//! Takes the sampler's place on Windows, and says that there is none.

use std::io;

use super::Launch;
use crate::record::{Encoder, Level, Nanos, Note};

const NOTE: &str = "On Windows the host's threads are not sampled. So the time between OpenCL calls has no lines, and \
    sleep, page faults and a busy machine are unknown.";

pub struct HostWatch {
    owes_note: bool,
}

impl HostWatch {
    pub fn start(launch: &Launch, _pid: u32, _origin: u64) -> io::Result<Self> {
        Ok(Self { owes_note: !launch.without_sampling })
    }

    pub fn follow(&self, _pid: u32, _tid: u64) {}

    pub fn write(&mut self, encoder: &mut Encoder) {
        if std::mem::take(&mut self.owes_note) {
            encoder.note(&Note { at: 0, level: Level::Info, text: NOTE.into() });
        }
    }

    pub fn finish(self, _at: Nanos, _encoder: &mut Encoder) {}
}
