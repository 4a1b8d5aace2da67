//! The shared memory through which traced processes speak. It outlives them, however they end.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use memmap2::MmapRaw;
use tempfile::{TempDir, TempPath};

use super::system::{self, Liveness};
use crate::record::Fix;
use crate::tracer::protocol::layout::{
    LIFT_FILE, OWN_FILE, PLAN_FILE, RING_EXTENSION, RING_OFFSET, RingHeader, SESSION_FILE, SessionHeader,
};
use crate::tracer::translate::Open;
use crate::tracer::{Launch, LiftRequest, picture_request};

const PREFIX: &str = "clscope-trace-";

pub struct Session {
    map: MmapRaw,
    /// Its lock tells the library that we listen.
    _file: File,
    rings_opened: HashSet<PathBuf>,
    /// It is dropped last, since Windows keeps a file that is mapped.
    folder: TempDir,
}

impl Session {
    pub fn new(launch: &Launch) -> io::Result<Self> {
        let make_in = |parent: &Path| {
            remove_abandoned(parent);
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            builder.prefix(PREFIX).tempdir_in(parent)
        };
        let folder = match system::folder_in_memory().map(make_in) {
            Some(Ok(folder)) => folder,
            _ => make_in(&std::env::temp_dir())?,
        };
        let mut own = Vec::new();
        for path in &launch.own {
            own.extend(std::path::absolute(path)?.as_os_str().as_encoded_bytes());
            own.push(0);
        }
        fs::write(folder.path().join(OWN_FILE), own)?;
        let mut file = File::create_new(folder.path().join(SESSION_FILE))?;
        io::Write::write_all(&mut file, &[0; size_of::<SessionHeader>()])?;
        file.lock()?;
        let session =
            Self { folder, map: MmapRaw::map_raw(&file)?, _file: file, rings_opened: HashSet::new() };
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
        let mut rings = Vec::new();
        if self.header().rings.load(Acquire) as usize == self.rings_opened.len() {
            return rings;
        }
        for path in fs::read_dir(self.folder()).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|it| it == RING_EXTENSION)
                && !self.rings_opened.contains(&path)
                && let Ok(ring) = Ring::open(&path)
            {
                rings.push(ring);
                self.rings_opened.insert(path);
            }
        }
        rings
    }

    /// How many processes spoke without being heard.
    pub fn unheard(&self) -> u32 {
        let header = self.header();
        header.without_ring.load(Relaxed)
            + header.rings.load(Relaxed).saturating_sub(self.rings_opened.len() as u32)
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
    writer: Liveness,
    pub pid: u32,
    /// Removes the file where that could not be done at once.
    _path: TempPath,
}

impl Ring {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let map = MmapRaw::map_raw(&file)?;
        // From here on its memory is freed with its last user, even if we are killed.
        #[cfg(unix)]
        fs::remove_file(path)?;
        if !map.len().saturating_sub(RING_OFFSET).is_power_of_two() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        // SAFETY: as in `header`.
        let pid = unsafe { &*map.as_ptr().cast::<RingHeader>() }.pid.load(Relaxed) as u32;
        Ok(Self { map, writer: Liveness::new(file, pid), pid, _path: TempPath::try_from_path(path)? })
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

    /// Whether nothing more can be written.
    pub fn is_abandoned(&self) -> bool {
        self.writer.has_ended()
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
