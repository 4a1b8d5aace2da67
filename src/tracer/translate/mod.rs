//! Turns a process's messages into records: handles into ids, references into lifetimes, stamps into host
//! time.

mod calls;
mod command_buffers;
mod handles;
mod open_calls;
mod parameters;
mod pictures;
mod reads;
mod scalars;
mod sites;
mod symbols;

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::ownership::Ownership;
use super::protocol::{Fact, Facts};
use super::{Launch, Read, Snapshot};
use crate::libraries::opencv;
use crate::record::{
    CommandId, Device, DeviceClock, DeviceId, DeviceKind, Encoder, Hashing, Level, Missing, Nanos, Note,
    ObjectId, RawTimes, Site, SiteId, Span, TextId, Thread, ThreadId, Times, TraceRecord,
};
use command_buffers::CommandBuffer;
use handles::Handles;
pub use open_calls::Open;
use parameters::Parameters;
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
    checks_output: bool,
    pub lacks: Lacks,
    /// By a program's digest and a kernel's name.
    parameters: FxHashMap<(u64, TextId), Parameters>,
    scalars: scalars::Written,
    noted: FxHashSet<&'static str>,
    pub calls: u64,
    pub commands: u64,
    /// The process and thread ids of the threads that have queued their first command.
    pub new_callers: Vec<(u32, u64)>,
    /// Calls that could not be understood, because the messages that they refer to were lost.
    pub lost: u64,
    pub reads: Vec<Read>,
    /// Where the pictures' files are. None if no picture is wanted.
    picture_folder: Option<PathBuf>,
    pub pictures: Vec<Snapshot>,
    /// The log of a replacement that did not build has been noted.
    has_failed_replacement: bool,
}

impl Stream {
    pub fn new(encoder: Encoder, origin: u64, launch: &Launch, session_folder: &Path) -> Self {
        Self {
            encoder,
            origin,
            untimed: match launch.bursts() {
                Some(_) => Missing::BetweenBursts,
                None if launch.host_only => Missing::NotRequested,
                None => Missing::NotCollected,
            },
            devices: Vec::new(),
            sites: FxHashMap::default(),
            binaries: Binaries::new(Ownership::new(&launch.own)),
            checks_output: launch.check_output_in.is_some(),
            lacks: Lacks::default(),
            parameters: FxHashMap::default(),
            scalars: scalars::Written::default(),
            noted: FxHashSet::default(),
            calls: 0,
            commands: 0,
            new_callers: Vec::new(),
            lost: 0,
            reads: Vec::new(),
            picture_folder: launch.pictures.as_ref().map(|_| session_folder.into()),
            pictures: Vec::new(),
            has_failed_replacement: false,
        }
    }

    pub fn time(&self, monotonic_ns: u64) -> Nanos {
        /// More than a year. A message that a stray pointer has hit can say anything.
        const LATEST: u64 = 1 << 55;
        monotonic_ns.saturating_sub(self.origin).min(LATEST) as Nanos
    }

    fn note_once(&mut self, text: &'static str) {
        if self.noted.insert(text) {
            self.encoder.note(&Note { at: 0, level: Level::Info, text: text.into() });
        }
    }

    fn note_hashing(&mut self, thread: ThreadId, start: u64, end: u64) {
        /// A shorter one is like the tracer's other work around a call, and not worth a record.
        const LEAST_NS: Nanos = 10_000;
        let Span { start, end } = self.span(start, end);
        if end - start >= LEAST_NS {
            self.encoder.trace(&TraceRecord::Hashing(Hashing { thread, start, end }));
        }
    }

    fn span(&self, start: u64, end: u64) -> Span {
        Span::new(self.time(start), self.time(end.max(start)))
    }

    pub fn mentions_opencv(&self) -> bool {
        self.sites.keys().any(opencv::made)
    }
}

struct DeviceState {
    id: DeviceId,
    is_pocl: bool,
    clock: DeviceClock,
    /// Times that have arrived and are yet to be aligned.
    batch: Vec<RawTimes>,
}

/// A command whose times will follow.
struct Ticket {
    command: CommandId,
    call: Span,
    device: u64,
    queue: ObjectId,
    /// It runs a command buffer.
    is_buffer: bool,
    /// Nothing but the command before it in its queue can hold it up.
    follows_queue: bool,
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
    command_buffers: FxHashMap<u64, CommandBuffer>,
    /// The device's stamp of the latest end in each queue, once there are command buffers.
    queue_ends: FxHashMap<ObjectId, u64>,
    /// The functions of extensions that have been reported as unrecorded.
    extensions: FxHashSet<String>,
    /// The user events that have not been set.
    user_events: FxHashSet<u64>,
    /// What is known so far of the reads that the output check is waiting to hear more of, by their numbers.
    reads: FxHashMap<u64, reads::Half>,
    /// The memory that was last written as floats, and the bytes of each. Only the output check follows that.
    floats: FxHashMap<ObjectId, u8>,
    pictures: pictures::Pictures,
    /// When its open calls were last written.
    open_calls_at: Nanos,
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
                    self.add_times(ticket, stream.time(ended_by), Ok([queued, submit, start, end]), stream);
                }
                Fact::NoTimes { ticket, failed } => {
                    self.add_times(
                        ticket,
                        0,
                        Err(if failed { Missing::CommandFailed } else { Missing::NotProvided }),
                        stream,
                    );
                }
                Fact::Lane { lane, tid, nested, name, process, libraries } => {
                    let name = text(name) + if nested { " (callbacks)" } else { "" };
                    let libraries = if cfg!(windows) {
                        text(libraries)
                    } else {
                        std::fs::read_to_string(format!("/proc/{}/maps", self.pid)).unwrap_or_default()
                    };
                    let opencv = opencv::is_among(&libraries);
                    self.pictures.is_opencv |= opencv;
                    let thread = Thread { pid: self.pid, tid, process_name: text(process), opencv, name };
                    log::debug!(
                        "process {} ({}) calls OpenCL on thread {tid}",
                        self.pid,
                        thread.process_name
                    );
                    let id = stream.encoder.thread(&thread);
                    self.lanes.insert(lane, id);
                    self.idle_lanes.insert(id, tid);
                }
                Fact::Loader { file } => {
                    log::debug!("process {} reaches OpenCL through {}", self.pid, text(file))
                }
                Fact::Arrived { number, hash, kept_at } => self.note_arrival(number, hash, kept_at, stream),
                Fact::Pictured { number, start, end, refusal } => {
                    self.note_copy(number, stream.span(start, end), refusal, stream)
                }
                Fact::Device { handle, .. } => self.add_device(handle, describe_device(fact), stream),
                Fact::Invocation { lane, site, start, end, activation, witness } => {
                    if let Some(&thread) = self.lanes.get(&lane) {
                        let span = stream.span(start, end);
                        self.sites.step(thread, site, None, span, (activation, witness), stream);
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
        let is_pocl = device.platform == "Portable Computing Language";
        let is_taken = |id| self.devices.values().any(|known| known.id == id);
        let shared =
            stream.devices.iter().find(|(other, id)| *other == device && !is_taken(*id)).map(|it| it.1);
        let id = shared.unwrap_or_else(|| {
            let id = stream.encoder.device(&device);
            stream.devices.push((device, id));
            id
        });
        self.devices
            .insert(handle, DeviceState { id, is_pocl, clock: DeviceClock::default(), batch: Vec::new() });
    }

    fn add_times(
        &mut self,
        ticket: u64,
        ended_by: Nanos,
        mut stamps: Result<[u64; 4], Missing>,
        stream: &mut Stream,
    ) {
        let Some(ticket) = self.tickets.remove(&ticket) else { return };
        let Some(device) = self.devices.get_mut(&ticket.device) else { return };
        if device.is_pocl
            && !self.command_buffers.is_empty()
            && let Ok(given @ [.., end]) = stamps
        {
            let last_end = self.queue_ends.insert(ticket.queue, end).unwrap_or(0);
            if ticket.is_buffer {
                stamps =
                    command_buffers::mend_stamps(given, ticket.follows_queue.then_some(last_end), stream);
            }
        }
        device.batch.push(RawTimes { command: ticket.command, call: ticket.call, ended_by, stamps });
    }

    /// Writes the device times that have arrived, and what else has been held back long enough by `now`.
    pub fn flush(&mut self, now: Nanos, stream: &mut Stream) {
        self.sites.flush(now, stream);
        self.pictures.flush(now, stream);
        for DeviceState { clock, batch, .. } in self.devices.values_mut() {
            clock.align(batch, |times| stream.encoder.times(times));
            batch.clear();
        }
    }

    /// The process will say no more.
    pub fn end(&mut self, stream: &mut Stream) {
        self.sites.end(stream);
        self.pictures.flush(Nanos::MAX, stream);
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
