//! The session that this process belongs to, and all that the library keeps for the process.
//!
//! A forked child abandons its parent's state, locks and all, and makes its own when it has something to say.

use std::fs::{self, File};

use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Mutex, OnceLock};

use crate::fixes::{Fixes, Layer};
use crate::layout::{
    LIFT_FILE, OWN_FILE, OpenCall, PLAN_FILE, RING_EXTENSION, RING_OFFSET, RingHeader, SESSION_FILE,
    SESSION_VARIABLE, SessionHeader,
};
use crate::observe::bursts::Bursts;
use crate::observe::functions::Known;
use crate::observe::host_memory::HostMemory;
use crate::observe::message::{Message, Priority};
use crate::observe::output::Output;
use crate::observe::pictures::Pictures;
use crate::observe::queues::Queues;
use crate::ownership::Ownership;
use crate::python::Python;
use crate::sys::loader::Loader;
use crate::sys::{self, lock, now, shared_file};

/// The first size for which there is room is taken.
const RING_BYTES: [usize; 2] = [16 << 20, 1 << 20];

static CURRENT: AtomicPtr<Process> = AtomicPtr::new(null_mut());
static UNRECORDED: AtomicBool = AtomicBool::new(false);

pub struct Session {
    pub folder: PathBuf,
    pub header: &'static SessionHeader,
    pub device_times: bool,
    time_every: u32,
    pub sites: bool,
    pub ownership: Ownership,
}

/// None if no launcher started this process or its ancestors.
pub fn session() -> Option<&'static Session> {
    extern "C" fn forked() {
        CURRENT.store(null_mut(), Release);
    }
    static SESSION: OnceLock<Option<Session>> = OnceLock::new();
    let join = || {
        let folder = PathBuf::from(std::env::var_os(SESSION_VARIABLE)?);
        let file = File::options().read(true).write(true).open(folder.join(SESSION_FILE)).ok()?;
        // SAFETY: the launcher made the file as large as the header, whose fields are all atomic.
        let header =
            unsafe { &*(shared_file::map(&file, size_of::<SessionHeader>())? as *const SessionHeader) };
        header.loaded.fetch_add(1, Relaxed);
        // SAFETY: `forked` does nothing that a forked child may not.
        unsafe { sys::in_forked_children(forked) };
        let (device_times, sites) = (header.device_times.load(Relaxed) != 0, header.sites.load(Relaxed) != 0);
        let own = fs::read(folder.join(OWN_FILE)).unwrap_or_default();
        let own = own.split(|&byte| byte == 0).filter(|path| !path.is_empty());
        let ownership = Ownership::new(&own.map(sys::path_from).collect::<Vec<_>>());
        let time_every = header.time_every.load(Relaxed);
        Some(Session { folder, header, device_times, time_every, sites, ownership })
    };
    SESSION.get_or_init(join).as_ref()
}

pub struct Process {
    pub session: &'static Session,
    pub header: &'static RingHeader,
    ring: Mutex<&'static mut [u8]>,
    numbers: AtomicU32,
    /// A bit for each loader that the launcher has been told of.
    pub named_loaders: AtomicU32,
    pub queues: Queues,
    pub known: Mutex<Known>,
    pub host_memory: HostMemory,
    /// None unless it is checked.
    pub output: Option<Output>,
    pub pictures: Pictures,
    /// None unless objects are tracked.
    fixes: Option<Fixes>,
    /// The launcher's count of plans, when we last read one.
    plans: AtomicU32,
    /// Whether commands get device times just now.
    pub is_timing: AtomicBool,
    /// None if they all do, or none does.
    bursts: Option<Mutex<Bursts>>,
    /// The places for open calls that threads have given back.
    free_open_calls: Mutex<Vec<&'static OpenCall>>,
}

impl Process {
    /// None if nobody listens.
    #[inline]
    pub fn current() -> Option<&'static Self> {
        // SAFETY: only leaked boxes are stored there.
        unsafe { CURRENT.load(Acquire).as_ref() }.or_else(Self::start)
    }

    #[cold]
    fn start() -> Option<&'static Self> {
        let (session, began) = (session().filter(|_| !UNRECORDED.load(Relaxed))?, now());
        let abandoned =
            File::open(session.folder.join(SESSION_FILE)).is_ok_and(|file| file.try_lock_shared().is_ok());
        let path = session.folder.join(format!("{}-{began}", std::process::id()));
        let ring = RING_BYTES.into_iter().filter(|_| !abandoned).find_map(|bytes| make_ring(&path, bytes));
        let Some((header, ring)) = ring else {
            session.header.without_ring.fetch_add(1, Relaxed);
            UNRECORDED.store(true, Relaxed);
            return None;
        };
        session.header.rings.fetch_add(1, Release);
        Python::look_for();
        let is_in_bursts = session.device_times && session.time_every > 1;
        let process = Box::leak(Box::new(Self {
            session,
            header,
            ring: Mutex::new(ring),
            numbers: AtomicU32::new(1),
            named_loaders: AtomicU32::new(0),
            queues: Queues::default(),
            known: Mutex::default(),
            host_memory: HostMemory::default(),
            pictures: Pictures::default(),
            output: (session.header.checks_output.load(Relaxed) != 0).then(Output::new),
            fixes: (session.header.tracks_objects.load(Relaxed) != 0).then(|| Fixes::new(&header.fix_counts)),
            plans: AtomicU32::new(0),
            is_timing: AtomicBool::new(session.device_times),
            bursts: is_in_bursts.then(|| Mutex::new(Bursts::new(session.time_every))),
            free_open_calls: Mutex::default(),
        }));
        header.cost_ns.fetch_add(now() - began, Relaxed);
        // Of threads that race here, the losers leave a ring that stays empty.
        let _ = CURRENT.compare_exchange(null_mut(), process, AcqRel, Acquire);
        Self::current()
    }

    pub fn tracks_objects(&self) -> bool {
        self.fixes.is_some()
    }

    /// The fixes for one call, with the launcher's latest plan.
    #[inline]
    pub fn layer(&'static self, loader: &'static Loader) -> Option<Layer> {
        let layer = self.fixes.as_ref()?.layer(loader, super::callbacks::is_in_one());
        let plans = self.session.header.plans.load(Acquire);
        if self.plans.load(Relaxed) != plans && self.plans.swap(plans, Relaxed) != plans {
            let plan = fs::read_to_string(self.session.folder.join(PLAN_FILE)).unwrap_or_default();
            layer.follow(plan.split_terminator('\0').filter_map(|fix| fix.parse().ok()).collect());
            layer.take_lift_request(&fs::read(self.session.folder.join(LIFT_FILE)).unwrap_or_default());
        }
        Some(layer)
    }

    /// The program is about to hear that commands have ended, and may then change what they have brought.
    pub fn take_in_what_has_arrived(&self) {
        if let Some(output) = &self.output {
            output.hash_what_has_arrived(self);
        }
        self.pictures.send_what_has_arrived(self);
    }

    /// Whether it is not one that this process was forked from.
    pub fn is_current(&self) -> bool {
        std::ptr::eq(self, CURRENT.load(Acquire))
    }

    #[inline]
    pub fn update_bursts(&self, update: impl FnOnce(&mut Bursts)) {
        if let Some(bursts) = &self.bursts {
            let mut bursts = lock(bursts);
            update(&mut bursts);
            self.is_timing.store(bursts.is_timing(), Relaxed);
        }
    }

    /// A place where a lane can show its open call. None if all are taken.
    pub fn claim_open_call(&self, lane: u32) -> Option<&'static OpenCall> {
        let mut free = lock(&self.free_open_calls);
        let open = free.pop().or_else(|| {
            let used = self.header.open_calls_used.load(Relaxed);
            let open = self.header.open_calls.get(used as usize)?;
            self.header.open_calls_used.store(used + 1, Relaxed);
            Some(open)
        })?;
        open.lane.store(lane, Relaxed);
        Some(open)
    }

    pub fn give_back(&self, open: &'static OpenCall) {
        open.start.store(0, Release);
        lock(&self.free_open_calls).push(open);
    }

    /// A new number for a lane or a site. None is 0.
    pub fn number(&self) -> u32 {
        self.numbers.fetch_add(1, Relaxed)
    }

    /// Returns false, and counts the loss, if the launcher is too far behind.
    #[inline]
    pub fn send(&self, message: &Message) -> bool {
        let mut ring = lock(&self.ring);
        let room = match message.priority {
            Priority::Spare => ring.len() / 2,
            Priority::Usual => ring.len() / 4 * 3,
            Priority::Vital => ring.len(),
        };
        let start = self.header.written.load(Relaxed);
        let end = start + 4 + message.bytes.len() as u64;
        if end.wrapping_sub(self.header.read.load(Acquire)) > room as u64 {
            self.header.lost.fetch_add(1, Relaxed);
            return false;
        }
        copy_in(&mut ring, start, &(message.bytes.len() as u32).to_ne_bytes());
        copy_in(&mut ring, start + 4, &message.bytes);
        self.header.written.store(end, Release);
        true
    }
}

#[inline(always)]
fn copy_in(ring: &mut [u8], position: u64, bytes: &[u8]) {
    let at = position as usize & (ring.len() - 1);
    // The launcher has had these bytes last, and taking them back would stall the next lock.
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_ET0 }>(
            ring.as_ptr().wrapping_add(at + 512).cast(),
        );
    }
    if let Some(room) = ring.get_mut(at..at + bytes.len()) {
        room.copy_from_slice(bytes);
    } else {
        let (first, rest) = bytes.split_at(ring.len() - at);
        ring[at..].copy_from_slice(first);
        ring[..rest.len()].copy_from_slice(rest);
    }
}

fn make_ring(path: &Path, bytes: usize) -> Option<(&'static RingHeader, &'static mut [u8])> {
    let (file, address) = shared_file::create(path, RING_OFFSET + bytes)?;
    // The mapping keeps this lock for as long as the process lives.
    let _ = file.try_lock_shared();
    // SAFETY: the mapping is new, zeroed and never removed. The launcher reads only bytes that we have
    // published.
    let (header, ring) = unsafe {
        (
            &*(address as *const RingHeader),
            std::slice::from_raw_parts_mut((address + RING_OFFSET) as *mut u8, bytes),
        )
    };
    header.pid.store(std::process::id().into(), Relaxed);
    fs::rename(path, path.with_extension(RING_EXTENSION)).ok()?;
    Some((header, ring))
}

#[cfg(test)]
mod tests {
    use super::copy_in;

    #[test]
    fn bytes_wrap_around_the_end_of_the_ring() {
        let mut ring = [0; 8];
        copy_in(&mut ring, 8 + 6, &[1, 2, 3, 4]);
        assert_eq!(ring, [3, 4, 0, 0, 0, 0, 1, 2]);
    }
}
