//! The shared memory through which traced processes speak. It outlives them, however they end.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::MmapRaw;
use tempfile::TempDir;

use super::install::file_system;
use crate::record::Fix;
use crate::tracer::protocol::layout::{
    LIFT_FILE, OWN_FILE, PLAN_FILE, RING_EXTENSION, RING_OFFSET, RingHeader, SESSION_FILE, SessionHeader,
};
use crate::tracer::translate::Open;
use crate::tracer::{Launch, LiftRequest, picture_request};

const PREFIX: &str = "clscope-trace-";
const SHARED_MEMORY: &str = "/dev/shm";
/// Where there is less, as in a container, it is left to the program.
const AMPLE_BYTES: u128 = 256 << 20;

pub struct Session {
    folder: TempDir,
    map: MmapRaw,
    /// Its lock tells the library that we listen.
    _file: File,
    rings_opened: u32,
}

impl Session {
    pub fn new(launch: &Launch) -> io::Result<Self> {
        let is_ample = file_system(SHARED_MEMORY.as_ref())
            .is_ok_and(|found| u128::from(found.f_bavail) * u128::from(found.f_frsize) >= AMPLE_BYTES);
        let make_in = |parent: &Path| {
            remove_abandoned(parent);
            tempfile::Builder::new()
                .prefix(PREFIX)
                .permissions(PermissionsExt::from_mode(0o700))
                .tempdir_in(parent)
        };
        let in_memory = is_ample.then(|| make_in(SHARED_MEMORY.as_ref()).ok()).flatten();
        let folder = in_memory.map_or_else(|| make_in(&std::env::temp_dir()), Ok)?;
        let mut own = Vec::new();
        for path in &launch.own {
            own.extend(std::path::absolute(path)?.as_os_str().as_encoded_bytes());
            own.push(0);
        }
        fs::write(folder.path().join(OWN_FILE), own)?;
        let mut file = File::create_new(folder.path().join(SESSION_FILE))?;
        io::Write::write_all(&mut file, &[0; size_of::<SessionHeader>()])?;
        file.lock()?;
        let session = Self { folder, map: MmapRaw::map_raw(&file)?, _file: file, rings_opened: 0 };
        session.header().device_times.store((!launch.host_only).into(), Relaxed);
        session.header().sites.store((!launch.without_sites).into(), Relaxed);
        session.header().time_every.store(launch.bursts().unwrap_or(1), Relaxed);
        let tracks_objects = launch.may_fix_later || !launch.fixes.is_empty() || launch.lift.is_some();
        session.header().tracks_objects.store(tracks_objects.into(), Relaxed);
        session.header().checks_output.store(launch.check_output_in.is_some().into(), Relaxed);
        session.write_plan(&launch.fixes)?;
        if let Some(request) = &launch.lift {
            session.write_lift(request)?;
        }
        if let Some(request) = &launch.pictures {
            session.write_picture_request(request)?;
        }
        Ok(session)
    }

    pub fn write_plan(&self, fixes: &[Fix]) -> io::Result<()> {
        let mut plan = String::new();
        for mut fix in fixes.iter().cloned() {
            // The program may run in another folder.
            if let Fix::Source { file, .. } = &mut fix {
                *file = std::path::absolute(&file)?;
            }
            plan += &format!("{fix}\0");
        }
        self.publish(PLAN_FILE, plan.as_bytes(), &self.header().plans)
    }

    pub fn write_lift(&self, LiftRequest { kernel, launch, folder }: &LiftRequest) -> io::Result<()> {
        let mut request = std::path::absolute(folder)?.into_os_string();
        request.push(format!("\0{kernel}\0{launch}\0"));
        self.publish(LIFT_FILE, request.as_encoded_bytes(), &self.header().plans)
    }

    pub fn write_picture_request(&self, request: &picture_request::Request) -> io::Result<()> {
        self.publish(picture_request::FILE, request.text().as_bytes(), &self.header().picture_requests)
    }

    /// `count` is what the library watches for a new file of that name.
    fn publish(&self, name: &str, bytes: &[u8], count: &AtomicU32) -> io::Result<()> {
        let draft = self.folder().join(name).with_extension("new");
        fs::write(&draft, bytes)?;
        fs::rename(draft, self.folder().join(name))?;
        count.fetch_add(1, Release);
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn header(&self) -> &SessionHeader {
        // SAFETY: the mapping is aligned, as large as the header, and used only through its atomic fields.
        unsafe { &*self.map.as_ptr().cast() }
    }

    /// The rings of processes that have begun to speak since the last call.
    pub fn new_rings(&mut self) -> Vec<Ring> {
        if self.header().rings.load(Acquire) == self.rings_opened {
            return Vec::new();
        }
        let paths = fs::read_dir(self.folder()).into_iter().flatten().flatten().map(|entry| entry.path());
        let paths = paths.filter(|path| path.extension().is_some_and(|it| it == RING_EXTENSION));
        let rings: Vec<_> = paths.filter_map(|path| Ring::open(&path).ok()).collect();
        self.rings_opened += rings.len() as u32;
        rings
    }

    /// How many processes spoke without being heard.
    pub fn unheard(&self) -> u32 {
        let header = self.header();
        header.without_ring.load(Relaxed) + header.rings.load(Relaxed).saturating_sub(self.rings_opened)
    }
}

/// Removes the folders of launchers that were killed.
fn remove_abandoned(parent: &Path) {
    /// A younger one may be about to be locked.
    const OLD_SECONDS: u64 = 60;
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())) {
        let path = entry.path().join(SESSION_FILE);
        let age = path
            .metadata()
            .ok()
            .filter(|found| found.is_file())
            .and_then(|found| found.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age.as_secs() > OLD_SECONDS)
            && File::open(&path).is_ok_and(|file| file.try_lock().is_ok())
        {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

pub struct Ring {
    map: MmapRaw,
    file: File,
    pub pid: u32,
}

impl Ring {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let map = MmapRaw::map_raw(&file)?;
        // From here on its memory is freed with its last user, even if we are killed.
        fs::remove_file(path)?;
        if !map.len().saturating_sub(RING_OFFSET).is_power_of_two() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut ring = Self { map, file, pid: 0 };
        ring.pid = ring.header().pid.load(Relaxed) as u32;
        Ok(ring)
    }

    pub fn header(&self) -> &RingHeader {
        // SAFETY: the mapping is aligned, larger than the header, and that is used only through atomic
        // fields.
        unsafe { &*self.map.as_ptr().cast() }
    }

    /// The calls that the process's lanes are in.
    pub fn open_calls(&self) -> Vec<Open> {
        let (header, mut calls) = (self.header(), Vec::new());
        for open in header.open_calls.iter().take(header.open_calls_used.load(Relaxed) as usize) {
            let start = open.start.load(Acquire);
            let [lane, api, site] = [&open.lane, &open.api, &open.site].map(|field| field.load(Acquire));
            if start != 0 && open.start.load(Relaxed) == start {
                calls.push(Open { lane, api: api as u8, site, start });
            }
        }
        calls
    }

    /// Whether nothing more can be written. Either sign alone can mislead, in a sandbox or a container.
    pub fn is_abandoned(&self) -> bool {
        // SAFETY: signal 0 is not sent; it only asks whether the process exists.
        self.file.try_lock().is_ok() && unsafe { libc::kill(self.pid as i32, 0) } != 0
    }

    /// Moves all the whole messages that the ring holds to the end of `bytes`.
    pub fn drain(&self, bytes: &mut Vec<u8>) {
        let (header, size) = (self.header(), self.map.len() - RING_OFFSET);
        let (read, written) = (header.read.load(Relaxed), header.written.load(Acquire));
        // A program with a stray pointer can have put anything in the header.
        let length = written.wrapping_sub(read).min(size as u64) as usize;
        let start = read as usize % size;
        let before_wrap = length.min(size - start);
        for (at, length) in [(start, before_wrap), (0, length - before_wrap)] {
            // SAFETY: the range lies in the mapping, and the library leaves it alone until `read` has moved.
            bytes.extend(unsafe {
                std::slice::from_raw_parts(self.map.as_ptr().add(RING_OFFSET + at), length)
            });
        }
        header.read.store(written, Release);
    }
}
