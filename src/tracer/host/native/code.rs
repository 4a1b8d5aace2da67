//! The code that a process has mapped, and unwinding its stacks through that.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use framehop::{FrameAddress, Module, Unwinder as _};

use super::binary::{Binary, VDSO};
use super::processor::{self, Cache, Registers, Unwinder};
use super::{Frame, Probe, StackCopy};
use crate::record::Nanos;
use crate::tracer::host::activity::Sleeper;
use crate::tracer::host::places::Stack;
use crate::tracer::ownership::Ownership;

const MOST_FRAMES: usize = 96;
/// The mappings are read again after this long if an address is in none of them, and else after the longer time,
/// since a library can take another's place.
const REREAD_AFTER: [Nanos; 2] = [20_000_000, 1_000_000_000];

pub struct Mapping {
    pub range: Range<u64>,
    pub path: PathBuf,
    offset: u64,
    /// None until a stack leads here. Then the binary and by how much it was moved, if it can be read.
    binary: Option<Option<(Arc<Binary>, u64)>>,
}

/// A line of `/proc/PID/maps`, if it maps code.
pub fn parse_mapping(line: &str) -> Option<Mapping> {
    let fields: Vec<_> = line.splitn(6, ' ').collect();
    let &[range, permissions, offset, _, _, path] = &fields[..] else { return None };
    let (start, end) = range.split_once('-').filter(|_| permissions.contains('x'))?;
    let [start, end, offset] = [start, end, offset].map(|hex| u64::from_str_radix(hex, 16).ok());
    Some(Mapping { range: start?..end?, path: path.trim_start().into(), offset: offset?, binary: None })
}

pub struct Code {
    pid: u32,
    executable: Option<PathBuf>,
    ownership: Ownership,
    /// In order.
    mappings: Vec<Mapping>,
    read_at: Option<Nanos>,
    unwinder: Unwinder,
    cache: Cache,
}

impl Code {
    pub fn new(pid: u32, executable: Option<PathBuf>, ownership: Ownership) -> Self {
        let (unwinder, cache) = (Unwinder::new(), Cache::new());
        Self { pid, executable, ownership, mappings: Vec::new(), read_at: None, unwinder, cache }
    }

    pub fn of_sleeper(&mut self, sleeper: Sleeper, stack: &[u8], now: Nanos) -> Option<Stack> {
        let registers = processor::of_sleeper(sleeper.address, sleeper.stack_pointer);
        self.unwind(sleeper.address, registers, StackCopy { start: sleeper.stack_pointer, bytes: stack }, now)
    }

    /// The probe's next sample: its time on the monotonic clock, and its stack.
    pub fn next_probed(&mut self, probe: &mut Probe, now: Nanos) -> Option<(u64, Option<Stack>)> {
        let probed = probe.take()?;
        let (address, registers) = processor::of_probed(probed.registers);
        let stack = StackCopy { start: registers.sp(), bytes: probed.stack };
        Some((probed.time, self.unwind(address, registers, stack, now)))
    }

    fn unwind(
        &mut self,
        address: u64,
        mut registers: Registers,
        stack: StackCopy,
        now: Nanos,
    ) -> Option<Stack> {
        let mut frames = Vec::new();
        let mut next = Some(FrameAddress::from_instruction_pointer(address));
        while let Some(address) = next.filter(|_| frames.len() < MOST_FRAMES) {
            // Generated code has no tables, and a guess at its caller could name the wrong line.
            let Some(frame) = self.frame_at(address.address_for_lookup(), now) else { break };
            let mut read = |at| stack.word(at).ok_or(());
            let mut caller = self.unwinder.unwind_frame(address, &mut registers, &mut self.cache, &mut read);
            let is_code = |address| self.position_of(address).is_some();
            if caller.is_err() && processor::recover(&mut registers, &frame, stack, &is_code) {
                caller = self.unwinder.unwind_frame(address, &mut registers, &mut self.cache, &mut read);
            }
            next = caller.ok().flatten().and_then(FrameAddress::from_return_address);
            frames.push(frame);
        }
        (!frames.is_empty()).then(|| Stack::Native(frames.into()))
    }

    fn position_of(&self, address: u64) -> Option<usize> {
        let position = self.mappings.partition_point(|mapping| mapping.range.end <= address);
        self.mappings.get(position)?.range.contains(&address).then_some(position)
    }

    fn frame_at(&mut self, address: u64, now: Nanos) -> Option<Frame> {
        let patience = REREAD_AFTER[usize::from(self.position_of(address).is_some())];
        if self.read_at.is_none_or(|at| now - at > patience) {
            self.read_mappings();
            self.read_at = Some(now);
        }
        let position = self.position_of(address)?;
        if self.mappings[position].binary.is_none() {
            self.mappings[position].binary = Some(self.load(position, address));
        }
        let (binary, moved_by) = self.mappings[position].binary.as_ref()?.as_ref()?;
        Some(Frame { binary: binary.clone(), address: address.wrapping_sub(*moved_by) })
    }

    fn load(&mut self, position: usize, address: u64) -> Option<(Arc<Binary>, u64)> {
        let Mapping { range, path, offset, .. } = &self.mappings[position];
        let is_executable = Some(path) == self.executable.as_ref();
        let may_be_own = path != Path::new(VDSO) && self.ownership.is_own_binary(path, is_executable);
        let binary = Binary::open(path, may_be_own)?;
        let moved_by = address.wrapping_sub(binary.address_of(address - range.start + offset)?);
        self.unwinder.add_module(Module::new(String::new(), range.clone(), moved_by, binary.tables.clone()));
        Some((Arc::new(binary), moved_by))
    }

    fn read_mappings(&mut self) {
        let text = std::fs::read(format!("/proc/{}/maps", self.pid)).unwrap_or_default();
        let mut mappings: Vec<_> = String::from_utf8_lossy(&text).lines().filter_map(parse_mapping).collect();
        // A process that has just ended has none, and its last samples still need the old ones.
        if mappings.is_empty() {
            return;
        }
        for old in self.mappings.drain(..).filter(|old| old.binary.is_some()) {
            match mappings.binary_search_by_key(&old.range.start, |new| new.range.start) {
                Ok(at) if mappings[at].range == old.range && mappings[at].path == old.path => {
                    mappings[at] = old
                }
                _ => self.unwinder.remove_module(old.range.start),
            }
        }
        self.mappings = mappings;
    }
}
