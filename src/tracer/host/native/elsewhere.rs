//! On other processors than x86-64 and AArch64 native stacks are not unwound, and the report says so.

use std::io;
use std::path::PathBuf;

use super::activity::Sleeper;
use super::places::Stack;
use crate::record::{Nanos, Place};
use crate::tracer::ownership::Ownership;

pub const STACK_BYTES: usize = 0;

pub enum Frame {}

impl Frame {
    pub fn may_be_own(&self) -> bool {
        match *self {}
    }

    pub fn is_near(&self, _other: &Self) -> bool {
        match *self {}
    }
}

pub enum Probe {}

impl Probe {
    pub fn open(_tid: u32, _period: u32) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "their stacks are unwound only on x86-64 and AArch64"))
    }

    pub fn period(&self) -> u32 {
        match *self {}
    }

    pub fn sees_kernel(&self) -> bool {
        match *self {}
    }
}

pub struct Code;

impl Code {
    pub fn new(_pid: u32, _executable: Option<PathBuf>, _ownership: Ownership) -> Self {
        Self
    }

    pub fn of_sleeper(&mut self, _sleeper: Sleeper, _stack: &[u8], _now: Nanos) -> Option<Stack> {
        None
    }

    pub fn next_probed(&mut self, probe: &mut Probe, _now: Nanos) -> Option<(u64, Option<Stack>)> {
        match *probe {}
    }
}

pub struct Names;

impl Names {
    pub fn new(_ownership: Ownership) -> Self {
        Self
    }

    pub fn path(&mut self, _frames: &[Frame]) -> Option<(Place, Vec<String>)> {
        None
    }
}
