//! Turns a process's messages into records: handles into ids, references into lifetimes, stamps into host
//! time.

mod calls;
mod handles;
mod parameters;
mod sites;
mod symbols;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::Launch;
use super::ownership::Ownership;
use super::protocol::{Fact, Facts};
use crate::record::{
    CommandId, Device, DeviceClock, DeviceId, DeviceKind, Encoder, Missing, Nanos, RawTimes, Site, SiteId,
    Span, TextId, Thread, ThreadId, Times,
};
use handles::Handles;
pub use sites::Exports;
use sites::{Binaries, Lacks, Sites};
pub use symbols::{demangled, short_name};

/// The record stream, and what all processes have in common there.
pub struct Stream {
    pub encoder: Encoder,
    /// The monotonic clock's reading when the recording began.
    origin: u64,
    /// Why a command without a ticket has no times.
    untimed: Missing,
    devices: Vec<(Device, DeviceId)>,
    sites: FxHashMap<Site, SiteId>,
    binaries: Binaries,
    pub lacks: Lacks,
    /// By a program's digest and a kernel's name.
    const_parameters: FxHashMap<(u64, TextId), u64>,
    pub calls: u64,
    pub commands: u64,
    /// The process and thread ids of the threads that have queued their first command.
    pub new_callers: Vec<(u32, u64)>,
    /// Calls that could not be understood, because the messages that they refer to were lost.
    pub lost: u64,
}

impl Stream {
    pub fn new(encoder: Encoder, origin: u64, launch: &Launch) -> Self {
        Self {
            encoder,
            origin,
            untimed: if launch.host_only { Missing::NotRequested } else { Missing::NotCollected },
            devices: Vec::new(),
            sites: FxHashMap::default(),
            binaries: Binaries::new(Ownership::new(&launch.own)),
            lacks: Lacks::default(),
            const_parameters: FxHashMap::default(),
            calls: 0,
            commands: 0,
            new_callers: Vec::new(),
            lost: 0,
        }
    }

    pub fn time(&self, monotonic_ns: u64) -> Nanos {
        /// More than a year. A message that a stray pointer has hit can say anything.
        const LATEST: u64 = 1 << 55;
        monotonic_ns.saturating_sub(self.origin).min(LATEST) as Nanos
    }

    fn span(&self, start: u64, end: u64) -> Span {
        Span::new(self.time(start), self.time(end.max(start)))
    }

    pub fn mentions_opencv(&self) -> bool {
        self.sites.keys().any(Site::is_opencv)
    }
}

struct DeviceState {
    id: DeviceId,
    clock: DeviceClock,
    /// Times that have arrived and are yet to be aligned.
    batch: Vec<RawTimes>,
}

/// A command whose times will follow.
struct Ticket {
    command: CommandId,
    call: Span,
    device: u64,
}

#[derive(Default)]
pub struct Process {
    pid: u32,
    lanes: FxHashMap<u32, ThreadId>,
    /// The system's ids of the threads that have yet to queue a command.
    idle_lanes: FxHashMap<ThreadId, u64>,
    devices: FxHashMap<u64, DeviceState>,
    handles: Handles,
    tickets: FxHashMap<u64, Ticket>,
    sites: Sites,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// The library sends paths as the system spells them on Unix, and in UTF-8 elsewhere.
fn path(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    text(bytes).into()
}

impl Process {
    pub fn new(pid: u32) -> Self {
        Self { pid, ..Self::default() }
    }

    pub fn read(&mut self, mut facts: Facts, stream: &mut Stream) {
        while let Some(fact) = facts.next() {
            match fact {
                Fact::Call { .. } => return self.read_call(fact, facts, stream),
                Fact::Times { ticket, ended_by, queued, submit, start, end } => {
                    self.add_times(ticket, stream.time(ended_by), Ok([queued, submit, start, end]));
                }
                Fact::NoTimes { ticket, failed } => {
                    self.add_times(
                        ticket,
                        0,
                        Err(if failed { Missing::CommandFailed } else { Missing::NotProvided }),
                    );
                }
                Fact::Lane { lane, tid, nested, name, process } => {
                    let name = text(name) + if nested { " (callbacks)" } else { "" };
                    let maps =
                        std::fs::read_to_string(format!("/proc/{}/maps", self.pid)).unwrap_or_default();
                    let opencv = maps.contains("/libopencv_") || maps.contains("/cv2.");
                    let thread = Thread { pid: self.pid, tid, process_name: text(process), opencv, name };
                    let id = stream.encoder.thread(&thread);
                    self.lanes.insert(lane, id);
                    self.idle_lanes.insert(id, tid);
                }
                Fact::Device { handle, .. } => self.add_device(handle, describe_device(fact), stream),
                Fact::Invocation { lane, site, start, end, activation, witness } => {
                    if let Some(&thread) = self.lanes.get(&lane) {
                        self.sites.step(thread, site, stream.span(start, end), (activation, witness), stream);
                    }
                }
                _ => self.sites.define(fact, stream),
            }
        }
    }

    fn add_device(&mut self, handle: u64, device: Device, stream: &mut Stream) {
        if self.devices.contains_key(&handle) {
            return;
        }
        // Another process has the same device under another handle. Two alike in this process are two
        // devices.
        let is_taken = |id| self.devices.values().any(|known| known.id == id);
        let shared =
            stream.devices.iter().find(|(other, id)| *other == device && !is_taken(*id)).map(|it| it.1);
        let id = shared.unwrap_or_else(|| {
            let id = stream.encoder.device(&device);
            stream.devices.push((device, id));
            id
        });
        self.devices.insert(handle, DeviceState { id, clock: DeviceClock::default(), batch: Vec::new() });
    }

    fn add_times(&mut self, ticket: u64, ended_by: Nanos, stamps: Result<[u64; 4], Missing>) {
        if let Some(Ticket { command, call, device }) = self.tickets.remove(&ticket)
            && let Some(device) = self.devices.get_mut(&device)
        {
            device.batch.push(RawTimes { command, call, ended_by, stamps });
        }
    }

    /// Writes the device times that have arrived, and what else has been held back long enough by `now`.
    pub fn flush(&mut self, now: Nanos, stream: &mut Stream) {
        self.sites.flush(now, stream);
        for DeviceState { clock, batch, .. } in self.devices.values_mut() {
            clock.align(batch, |times| stream.encoder.times(times));
            batch.clear();
        }
    }

    /// The process will say no more.
    pub fn end(&mut self, stream: &mut Stream) {
        self.sites.end(stream);
        let mut open: Vec<_> = self.tickets.drain().map(|(_, ticket)| ticket.command).collect();
        open.sort_unstable();
        for command in open {
            stream.encoder.times(Times { command, stamps: Err(Missing::NotCollected) });
        }
    }
}

fn describe_device(fact: Fact) -> Device {
    let Fact::Device {
        kind,
        compute_units,
        max_work_group,
        global_bytes,
        allocation_bytes,
        local_bytes,
        constant_bytes,
        shares_memory,
        name,
        platform,
        vendor,
        version,
        driver,
        ..
    } = fact
    else {
        return Device::default();
    };
    let known = |number: u64| (number != u64::MAX).then_some(number);
    let [name, platform, vendor, version, driver] =
        [name, platform, vendor, version, driver].map(|bytes| text(bytes.trim_ascii()));
    Device {
        name,
        kind: DeviceKind::from_bits(kind),
        platform,
        vendor,
        version,
        driver,
        compute_units: compute_units.try_into().ok(),
        max_work_group: known(max_work_group),
        global_memory_bytes: known(global_bytes),
        max_allocation_bytes: known(allocation_bytes),
        local_memory_bytes: known(local_bytes),
        constant_memory_bytes: known(constant_bytes),
        shared_memory: known(shares_memory).map(|flag| flag != 0),
    }
}
